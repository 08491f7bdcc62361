"""A real world node, fed with detections and with MoveIt's messages."""

import contextlib

import numpy as np
import pytest
from geometry_msgs.msg import Point32, Pose, TransformStamped, Vector3
from rclpy.qos import qos_profile_sensor_data
from shape_msgs.msg import Plane, SolidPrimitive
from std_msgs.msg import Header
from support.detections import detection
from support.launched import executable, started
from support.ros_graph import Probe
from tf2_ros import StaticTransformBroadcaster
from vision_msgs.msg import Detection3DArray

from grasp_planner import spatial
from grasp_planner.msg import WorldState
from grasp_planner.ros.convert.detections import detected_pose
from grasp_planner.ros.convert.standard import LATCHED, pose_from_message, pose_message, transform_message
from grasp_planner.ros.optional import HAS_MOVEIT

if HAS_MOVEIT:
    from moveit_msgs.msg import AttachedCollisionObject, CollisionObject, PlanningScene
    from moveit_msgs.srv import GetPlanningScene

    from grasp_planner.ros.convert.moveit import object_from_message

needs_moveit = pytest.mark.skipif(not HAS_MOVEIT, reason="moveit_msgs is not installed")
CUBE = SolidPrimitive(type=SolidPrimitive.BOX, dimensions=[0.1, 0.1, 0.1])
QUARTER_TURN = spatial.rotation_from_rpy([0, 0, np.pi / 2])


class Cell(Probe):
    def __init__(self, node):
        super().__init__(namespace="inputs")
        self.node, self.states = node, self.record(WorldState, "world/state", LATCHED)
        self._tf = StaticTransformBroadcaster(self)

    def place_frame(self, name, X_WF):
        header = Header(frame_id="base")
        self._tf.sendTransform(
            TransformStamped(header=header, child_frame_id=name, transform=transform_message(X_WF))
        )

    def bodies(self, owner):
        found = (b for state in self.states[-1:] for b in state.bodies if b.owner == owner)
        return sorted((b.name, *pose_from_message(b.pose)[:3, 3].round(6).tolist()) for b in found)

    def shows(self, owner, *expected):
        self.wait_for(lambda: self.bodies(owner) == sorted(expected), f"the bodies {expected}")


@pytest.fixture(scope="module")
def cell():
    arguments = (
        "--ros-args",
        "-r",
        "__ns:=/inputs",
        "-p",
        "world_frame:=base",
        "-p",
        "min_detection_score:=0.5",
    )
    with started(executable("world"), *arguments) as node, contextlib.closing(Cell(node)) as cell:
        yield cell
        assert node.interrupt() == 0
        assert "Traceback" not in node.output


def at(*position, rotation=None):
    return pose_message(spatial.pose(position, rotation))


def test_each_message_of_detections_replaces_the_last(cell):
    cell.place_frame("camera", spatial.pose([1, 0, 0], QUARTER_TURN))
    publisher = cell.create_publisher(Detection3DArray, "world/detections", qos_profile_sensor_data)

    @contextlib.contextmanager
    def sending(*detections):
        message = Detection3DArray(header=Header(frame_id="camera"), detections=detections)
        timer = cell.create_timer(0.03, lambda: publisher.publish(message))
        yield
        cell.destroy_timer(timer)

    with sending(
        detection("cup", 0.9, [0.2, 0, 0]), detection("cup", 0.2, [0, 0, 1]), detection("", 0, [0, 0, 2], "7")
    ):
        cell.shows("detections", ("cup_0", 1, 0.2, 0), ("7", 1, 0, 2))
    with sending(detection("cup", 0.9, [0.201, 0, 0])):  # within the tolerance
        cell.shows("detections", ("cup_0", 1, 0.2, 0))
    flat = detection("plate", 0.9, [0, 0, 0])
    flat.bbox.size = Vector3()
    with sending(flat):
        cell.wait_for(lambda: "plate_0: a body needs the lengths of bbox.size" in cell.node.output)
    assert cell.bodies("detections") == [("cup_0", 1, 0.2, 0)]
    with sending():
        cell.shows("detections")


def test_the_likeliest_detection_that_is_wanted_gives_the_objects_pose():
    cups = [detection("cup", score, [score, 0, 0]) for score in (0.6, 0.8)]
    cups[1].results[0].pose.pose = at(5, 0, 0)
    message = Detection3DArray(
        header=Header(frame_id="camera"), detections=[*cups, detection("box", 0.9, [2, 0, 0], "b")]
    )
    assert [detected_pose(message, wanted).pose.position.x for wanted in ("", "cup", "b")] == [2, 5, 2]
    assert (detected_pose(message).header.frame_id, detected_pose(message, "mug")) == ("camera", None)


def thing(name, operation="ADD", frame="base", pose=None, cubes=()):
    return CollisionObject(
        header=Header(frame_id=frame),
        id=name,
        operation=getattr(CollisionObject, operation),
        pose=pose or Pose(),
        primitives=[CUBE] * len(cubes),
        primitive_poses=[at(*position) for position in cubes],
    )


@needs_moveit
def test_collision_objects_are_added_extended_moved_and_removed(cell):
    publisher = cell.connected_publisher(CollisionObject, "collision_object", 100)
    publisher.publish(thing("rack", pose=at(1, 0, 0, rotation=QUARTER_TURN), cubes=[(0.5, 0, 0)]))
    publisher.publish(thing("rack", "APPEND", cubes=[(1, 0, 1)]))
    publisher.publish(thing("crate", cubes=[(0, 2, 0)]))
    cell.shows("moveit", ("rack", 1, 0.5, 0), ("rack", 1, 0, 1), ("crate", 0, 2, 0))
    publisher.publish(thing("ghost", "MOVE"))
    publisher.publish(thing("rack", "MOVE", pose=at(3, 0, 0)))
    publisher.publish(thing("crate", "MOVE", pose=at(0, 3, 0)))  # its one shape's pose had become its own
    cell.shows("moveit", ("rack", 3.5, 0, 0), ("rack", 3, 0, 1), ("crate", 0, 3, 0))
    assert "'ghost' was refused: it cannot move" in cell.node.output

    publisher.publish(thing("rack", "REMOVE"))
    publisher.publish(thing("late", frame="fixture", cubes=[(0, 0, 1)]))
    cell.wait_for(lambda: "'late' waits" in cell.node.output)
    cell.place_frame("fixture", spatial.pose([4, 0, 0]))
    cell.shows("moveit", ("crate", 0, 3, 0), ("late", 4, 0, 1))
    publisher.publish(thing("", "REMOVE"))
    cell.shows("moveit")


@needs_moveit
def test_an_attached_object_rides_on_its_link_and_is_left_where_it_is_detached(cell):
    publisher = cell.connected_publisher(AttachedCollisionObject, "attached_collision_object", 100)
    cell.place_frame("wrist", spatial.pose([0, 0, 2]))
    rod = thing("rod", frame="wrist", cubes=[(0, 0, 0.5)])
    publisher.publish(AttachedCollisionObject(link_name="wrist", object=rod, touch_links=["hand"]))
    cell.shows("moveit", ("rod", 0, 0, 0.5))
    (body,) = [each for each in cell.states[-1].bodies if each.name == "rod"]
    assert (body.state, body.link, list(body.touch_links)) == (body.ATTACHED, "wrist", ["hand"])

    def is_detached():
        publisher.publish(AttachedCollisionObject(object=thing("rod", "REMOVE")))
        return cell.bodies("moveit") == [("rod", 0, 0, 2.5)]

    cell.wait_for(is_detached, "the rod to be detached")
    cell.connected_publisher(CollisionObject, "collision_object", 100).publish(thing("rod", "REMOVE"))
    cell.shows("moveit")


@needs_moveit
def test_the_whole_scene_is_asked_for_and_then_followed(cell):
    def scene(*objects, is_diff):
        message = PlanningScene(is_diff=is_diff)
        message.world.collision_objects = objects
        return message

    def answer(request, response):
        assert request.components.components & 16
        return GetPlanningScene.Response(scene=scene(thing("table", cubes=[(0, 0, -1)]), is_diff=False))

    cell.create_service(GetPlanningScene, "get_planning_scene", answer)
    cell.shows("moveit", ("table", 0, 0, -1))
    publisher = cell.connected_publisher(PlanningScene, "monitored_planning_scene")
    publisher.publish(scene(thing("post", cubes=[(1, 0, 0)]), is_diff=True))
    cell.shows("moveit", ("table", 0, 0, -1), ("post", 1, 0, 0))
    version = cell.states[-1].version
    publisher.publish(scene(is_diff=True))  # only the robot has moved
    publisher.publish(scene(thing("wall", cubes=[(2, 0, 0)]), is_diff=False))
    cell.shows("moveit", ("wall", 2, 0, 0))
    assert cell.states[-1].version == version + 1


@needs_moveit
def test_a_cone_a_prism_and_a_plane_get_shapes_that_hold_them():
    cone, prism = SolidPrimitive(type=4, dimensions=[0.4, 0.1]), SolidPrimitive(type=5, dimensions=[0.2])
    prism.polygon.points = [Point32(x=x, y=y) for x, y in ((0.0, 0.0), (1.0, 0.0), (0.0, 0.5))]
    found = object_from_message(
        CollisionObject(primitives=[cone, prism], planes=[Plane(coef=[-2.0, 0.0, 0.0, 3.0])])
    )
    corners = [spatial.transform_points(X_OS, shape.bounds) for shape, X_OS in found.parts]
    assert corners[0] == pytest.approx(np.array([[-0.1, -0.1, -0.2], [0.1, 0.1, 0.2]]))
    assert corners[1] == pytest.approx(np.array([[0, 0, -0.1], [1, 0.5, 0.1]]))
    assert sorted(corners[2][:, 0]) == pytest.approx([1.5, 1.51])
