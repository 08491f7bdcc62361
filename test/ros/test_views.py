"""`~/find_objects`, planning on a view, and `~/clear_bin`, beside sim.launch.py and its camera."""

import array
import contextlib
import copy
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from rclpy.action import ActionClient
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from support.launched import launched
from support.pick_client import PickClient
from support.views import TABLE, camera_at, depth_inside, depth_of, solid
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from grasp_planner.action import ClearBin
from grasp_planner.geometry import PointCloud
from grasp_planner.msg import PlacedShape, WorldState
from grasp_planner.perception.lens import unproject
from grasp_planner.ros.convert.shapes import cloud_message
from grasp_planner.ros.convert.standard import (
    LATCHED,
    pose_from_message,
    time_message,
    transform_message,
    vector_from_message,
)
from grasp_planner.ros.convert.views import image_messages
from grasp_planner.srv import FindObjects, PlanGrasps, UpdateObstacles

SCENE = Path(__file__).resolve().parents[1] / "pick_place" / "scenes" / "small_heap.yaml"
BASE = "panda_link0"


class Cell(PickClient):
    def __init__(self, launch):
        super().__init__()
        self.launch = launch
        self.worlds = self.record(WorldState, "world/state", LATCHED)
        self.clearing = ActionClient(self, ClearBin, "pick_place/clear_bin")

    def picture(self):
        images, infos = [], []
        taps = [
            self.create_subscription(Image, "camera/depth/image_rect_raw", images.append, 1),
            self.create_subscription(CameraInfo, "camera/depth/camera_info", infos.append, 1),
        ]
        self.wait_for(lambda: images and infos, "the camera")
        for tap in taps:
            self.destroy_subscription(tap)
        return {"depth": images[-1], "camera_info": infos[-1]}

    def find(self, **fields):
        return self.call(FindObjects, "grasp_scorer/find_objects", FindObjects.Request(**fields))

    def plan(self, **fields):
        return self.call(PlanGrasps, "grasp_scorer/plan_grasps", PlanGrasps.Request(**fields))

    def fresh(self, ask, **fields):
        """Until the scorer has heard of the robot and of the world, and TF has the frame's stamp."""

        def answer():
            reply = ask(**self.picture(), **fields)
            return reply.success and not any("robot" in w or "world" in w for w in reply.warnings) and reply

        return self.wait_for(answer, "a usable frame")

    def seen_names(self):
        return {body.name for state in self.worlds[-1:] for body in state.bodies if "object" in body.name}

    def clear(self, **fields):
        self.wait_for(self.clearing.server_is_ready, "clear_bin")
        return self.finish(self.result_of(self.clearing.send_goal_async(ClearBin.Goal(**fields)))).result


@pytest.fixture(scope="module")
def cell():
    # In real time, since a faster clock leaves a late message less of the gripper's time-out.
    with launched("sim.launch.py", scene=SCENE) as launch, contextlib.closing(Cell(launch)) as client:
        yield client


def test_the_objects_and_the_bin_are_found_but_not_the_robot_and_the_world_has_them(cell):
    reply = cell.fresh(cell.find)
    centers = np.array([vector_from_message(found.center_of_mass) for found in reply.objects])
    assert np.abs(centers[:, :2] - [0.47, -0.22]).max() < 0.05
    assert sorted(reply.containers[0].primitive.dimensions) == pytest.approx([0.08, 0.32, 0.42], abs=0.01)
    boxes = cell.record(Detection3DArray, "grasp_scorer/detections", LATCHED)
    found = [(each.object.name, each.box_pose, each.box_size) for each in reply.objects]
    cell.wait_for(
        lambda: boxes and [(d.id, d.bbox.center, d.bbox.size) for d in boxes[-1].detections] == found
    )
    cell.wait_for(lambda: cell.seen_names() == {found.object.name for found in reply.objects}, "the world")


def test_the_reply_comes_after_the_world_has_the_view_or_else_says_so(cell):
    assert not cell.fresh(cell.find).warnings
    picture, world = cell.picture(), cell.launch.pids("world")[-1]
    os.kill(world, signal.SIGSTOP)
    try:
        assert list(cell.find(**picture).warnings) == ["the world node has not yet taken in this view"]
    finally:
        os.kill(world, signal.SIGCONT)
    names = [found.object.name for found in cell.fresh(cell.find).objects]
    assert cell.call(UpdateObstacles, "world/update", UpdateObstacles.Request(remove=names)).success


def test_the_best_grasp_of_the_heap_is_on_what_lies_on_top(cell):
    reply = cell.fresh(cell.plan, any_object=True)
    assert reply.grasps[0].width == pytest.approx(0.035, abs=0.005)
    assert reply.max_masses[0] > reply.masses[0] > 0.08
    assert "no mass was given" in reply.warnings[-1]


@pytest.mark.parametrize("form", ["16UC1", "32FC1", "cloud", "mask"])
def test_a_camera_that_has_moved_since_is_read_at_the_frames_own_stamp(cell, form):
    block = solid((-0.33, -0.27), (-0.32, -0.28), (0, 0.06))
    large = solid((-0.2, -0.1), (-0.4, -0.35), (0, 0.08))
    then, now = (camera_at((x, -0.5, 0.5), (x, -0.3, 0)) for x in (-0.3, -0.1))
    moves = [
        TransformStamped(
            header=Header(stamp=time_message(t), frame_id=BASE),
            child_frame_id="wrist",
            transform=transform_message(camera.X_WC),
        )
        for t, camera in ((1e6, then), (1e6 + 1, now))
    ]
    header = Header(stamp=time_message(1e6), frame_id="wrist")
    z = depth_of([TABLE, block, *[large] * (form == "mask")], then)
    points = unproject(z, then.sensor.K)
    fields = dict(
        zip(
            ("depth", "camera_info"),
            image_messages(np.nan_to_num(z, posinf=0), then.sensor.K, header),
            strict=True,
        )
    )
    if form == "32FC1":
        image = fields["depth"]
        image.encoding = form
        image.step = 4 * image.width
        image.data = array.array("B", z.astype("<f4").tobytes())
    elif form == "cloud":
        fields = {"object": PlacedShape(cloud=cloud_message(PointCloud(points.reshape(-1, 3)), header))}
    elif form == "mask":
        is_block = depth_inside(points @ then.X_WC[:3, :3].T + then.X_WC[:3, 3], block) > -0.002
        fields["mask"] = Image(height=240, width=320, step=320, encoding="mono8", data=is_block.tobytes())
    tf = cell.connected_publisher(TFMessage, "/tf")

    def planned():
        tf.publish(TFMessage(transforms=moves))
        return cell.plan(check_reach=False, **fields).grasps

    assert depth_inside(pose_from_message(cell.wait_for(planned)[0].pose.pose)[:3, 3], block) > 0


def spoiled(picture, fault):
    image, info = map(copy.deepcopy, picture.values())
    depths = np.frombuffer(image.data, "<u2").astype("<f4")
    if fault in ("nan", "millimetres"):
        data = (depths * (np.nan if fault == "nan" else 1)).tobytes()
        image.encoding, image.step, image.data = "32FC1", 4 * image.width, array.array("B", data)
    image.header.stamp = time_message(5e6 if fault == "stamp" else 0)
    if frame := {"frame": "nowhere", "stamp": "panda_hand"}.get(fault):
        image.header.frame_id = info.header.frame_id = frame
    info.width *= 1 + (fault == "size")
    image.encoding = "rgb8" if fault == "encoding" else image.encoding
    image.data = image.data[:-7] if fault == "short" else image.data
    return (
        {} if fault == "empty" else {"depth": image, "camera_info": CameraInfo() if fault == "info" else info}
    )


def test_a_bad_view_is_refused_with_its_cause(cell):
    picture = cell.picture()
    for fault, cause in {
        "empty": "give either",
        "nan": "zero or NaN",
        "millimetres": "not in metres",
        "frame": "unknown frame 'nowhere'",
        "stamp": "at the stamp",
        "size": "its CameraInfo is for 960×360",
        "info": "needs its camera_info",
        "encoding": "16UC1",
        "short": "do not fit",
    }.items():
        reply = cell.find(**spoiled(picture, fault))
        assert not reply.success
        assert cause in reply.message


def test_clear_bin_empties_the_bin_and_the_world_forgets_the_objects(cell):
    refused = cell.clear(source="source", destination="taget")
    assert (refused.error_code, refused.attempts) == (ClearBin.Result.INVALID_GOAL, 0)
    assert "did you mean 'target'" in refused.message
    result = cell.clear(source="source", destination="target")
    assert (result.error_code, result.cleared, result.holding) == (ClearBin.Result.SUCCEEDED, 2, False), (
        result.message
    )
    cell.wait_for(lambda: [item.bin for item in cell.next_state().objects] == ["target"] * 2, "both to rest")
    assert not cell.next_state().collisions
    cell.wait_for(lambda: not cell.seen_names(), "the world")
