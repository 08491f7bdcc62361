"""One world under every node of sim.launch.py, through goals and restarts."""

import contextlib
import copy
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from geometry_msgs.msg import TwistStamped
from rclpy.action import ActionClient
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool
from support.launched import launched
from support.pick_client import PickClient
from support.shapes import open_bin
from visualization_msgs.msg import MarkerArray

from grasp_planner import spatial
from grasp_planner.action import MoveTo, Pick, PickPlace, Place
from grasp_planner.geometry import Box, Mesh, Obstacle, PointCloud
from grasp_planner.msg import Body, ContactCandidate, Load, PlacedShape, ServoStatus, WorldState
from grasp_planner.ros.convert.shapes import placed_message
from grasp_planner.ros.convert.standard import LATCHED, pose_from_message, stamped_pose_message, twist_message
from grasp_planner.srv import EvaluateGrasps, PlanGrasps, ScoreGrasps, UpdateObstacles

SCENE_BODIES = 11
BRICK = PlacedShape(name="brick")


def box(name, position, size=0.05, frame=""):
    return placed_message(Obstacle(name, Box([size] * 3), spatial.pose(position)), frame)


class Cell(PickClient):
    def __init__(self, launch):
        super().__init__()
        self.launch = launch
        self.worlds = self.record(WorldState, "world/state", LATCHED)
        self.statuses = self.record(ServoStatus, "diff_ik/status", 1)
        self.markers = {
            n: self.record(MarkerArray, f"{n}/markers", LATCHED)
            for n in ("world", "pick_place", "grasp_scorer")
        }
        self.twists = self.create_publisher(TwistStamped, "diff_ik/delta_twist_cmds", 1)
        self.actions = {
            kind.Goal: ActionClient(self, kind, f"pick_place/{name}")
            for kind, name in (
                (MoveTo, "move_to"),
                (Pick, "pick"),
                (Place, "place"),
                (PickPlace, "pick_place"),
            )
        }

    names = property(lambda self: [body.name for body in self.worlds[-1].bodies])

    def update(self, **change):
        return self.call(UpdateObstacles, "world/update", UpdateObstacles.Request(**change))

    def send(self, goal):
        self.action = self.actions[type(goal)]
        self.wait_for(self.action.server_is_ready)
        return self.start(goal)

    def do(self, goal, code=0):
        result = self.finish(self.send(goal)).result
        assert result.error_code == code, result.message
        return result

    def status_when(self, condition):
        self.statuses.clear()
        return self.wait_for(
            lambda: self.statuses and condition(self.statuses[-1]) and self.statuses[-1], "a status"
        )

    @contextlib.contextmanager
    def sending(self, twist):
        timer = self.create_timer(
            0.02, lambda: self.twists.publish(TwistStamped(twist=twist_message(np.array(twist))))
        )
        yield
        self.destroy_timer(timer)

    def kill(self, node):
        """Until the launch has started another."""
        before = self.launch.pids(node)
        os.kill(before[-1], signal.SIGKILL)
        self.wait_for(lambda: self.launch.pids(node) != before, f"{node} to be started again")
        self.statuses.clear()


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    return tmp_path_factory.mktemp("records")


@pytest.fixture(scope="module")
def running(records):
    (params := records / "params.yaml").write_text(
        f"pick_place: {{ros__parameters: {{record_dir: {records}}}}}"
    )
    with (
        launched("sim.launch.py", respawn=True, real_time_factor=2, params_file=params) as launch,
        contextlib.closing(Cell(launch)) as cell,
    ):
        yield cell
        assert launch.interrupt() == 0
        assert "Traceback" not in launch.output


@pytest.fixture
def cell(running):
    """With the brick as the only body beside the scene's."""
    running.goal = running.fresh_goal(1)
    running.wait_for(
        lambda: running.worlds and not any(b.state == Body.HELD for b in running.worlds[-1].bodies)
    )
    extra = [body.name for body in running.worlds[-1].bodies if body.owner != "scene"]
    assert running.update(remove=extra, add=[running.goal.object]).success
    running.status_when(lambda status: (status.state, status.obstacle_count) == ("idle", SCENE_BODIES + 1))
    return running


def test_an_update_is_whole_or_nothing_and_reaches_the_servo_and_the_markers(cell):
    refused = cell.update(add=[box("post", [1, 0, 0]), box("lost", [0, 0, 0], frame="nowhere")])
    assert not refused.success and "nowhere" in refused.message and "post" not in refused.names
    tool = pose_from_message(cell.next_state().grasp_pose)[:3, 3]
    tote = Obstacle("tote", open_bin("sheets", [0.4, 0.4, 0.1]), spatial.pose(tool - [0, 0, 0.15]))
    added = [placed_message(tote, ""), *(box("leg", [0, 0, z], frame="panda_link1") for z in (2, 3))]
    while not (reply := cell.update(add=added)).success:  # until TF has reached the world node
        assert "panda_link1" in reply.message
    assert list(reply.names)[-3:] == ["tote", "leg", "leg"]
    with cell.sending([0, 0, -0.2, 0, 0, 0]):
        assert "tote" in cell.status_when(lambda status: status.state == "blocked").details[-1]
    # Down inside it, with the fingertips off its floor. A starved servo may use up some of its clearance.
    assert tool[2] - 0.14 < cell.next_state().grasp_pose.position.z < tool[2] - 0.125
    assert cell.worlds[-1].bodies[-1].pose.position.z == pytest.approx(3.333)
    assert [marker.ns for marker in cell.markers["world"][-1].markers[1:]] == cell.names


@pytest.mark.parametrize("kind", ["cloud", "mesh"])
def test_a_shape_that_travels_in_pieces_counts_for_the_next_goal_and_for_the_servo(cell, kind):
    X_WG, ring = pose_from_message(cell.next_state().grasp_pose), trimesh.creation.torus(0.05, 0.03, 250, 100)
    points = trimesh.sample.sample_surface(ring, 100_000, seed=0)[0]
    shape = PointCloud(points) if kind == "cloud" else Mesh(ring.vertices, ring.faces)
    X_WO = spatial.pose(X_WG[:3, 3] - [0.05, 0, 0.1])
    assert cell.update(add=[placed_message(Obstacle("ring", shape, X_WO), "")]).success
    inside = MoveTo.Goal(pose=stamped_pose_message(spatial.pose([0, 0, -0.1]) @ X_WG, ""))
    assert "ring" in cell.do(inside, MoveTo.Result.NO_MOTION).message
    with cell.sending([0, 0, -0.1, 0, 0, 0]):
        assert "ring" in cell.status_when(lambda status: status.state == "blocked").details[-1]


def test_a_failed_goal_is_recorded_and_fails_alike_without_ros(cell, records):
    assert cell.update(add=[box("crate", [0.45, 0.225, 0.11], 0.2)]).success
    cell.status_when(lambda status: status.obstacle_count == SCENE_BODIES + 2)
    goal = copy.deepcopy(cell.goal)
    goal.obstacles, goal.place_pose.pose.position.x = [box("lid", [0.45, 0, 1.5])], 1.6
    before = set(records.glob("*.goal.zip"))
    result = cell.do(goal, PickPlace.Result.NO_MOTION)
    (record,) = set(records.glob("*.goal.zip")) - before
    script = "import sys; sys.modules['rclpy'] = None; from grasp_planner.cli.main import main; main()"
    command = [sys.executable, "-c", script, "replay", record, "--json"]
    reply = json.loads(subprocess.check_output(command, env=os.environ | {"AMENT_PREFIX_PATH": ""}))
    assert (reply["replayed"], reply["ending"]) == (result.message, f"no_motion: {result.message}")
    assert "pick_place" in record.name and record.with_suffix(".html").exists()


def test_grasps_go_out_to_moveit_as_poses_of_the_flange(cell):
    published = cell.record(pytest.importorskip("moveit_msgs.msg").Grasp, "grasp_scorer/moveit_grasps")
    request = PlanGrasps.Request(object=BRICK, mass=0.2, max_grasps=2)
    # The first replies may come before the subscription is known to the scorer.
    reply = cell.wait_for(
        lambda: (r := cell.call(PlanGrasps, "grasp_scorer/plan_grasps", request)) and published and r
    )
    theirs = published[0]
    ours = reply.grasps[int(theirs.id)]
    X_WG, X_WF = pose_from_message(ours.pose.pose), pose_from_message(theirs.grasp_pose.pose)
    X_FG = spatial.pose([0, 0, 0.1034], spatial.rotation_from_rpy([0, 0, -np.pi / 4]))  # Franka's figures
    assert pytest.approx(X_WG) == X_WF @ X_FG
    assert theirs.pre_grasp_approach.direction.vector.z == pytest.approx(X_WG[2, 2])
    assert theirs.grasp_posture.joint_names == ["panda_finger_joint1"]
    (closed,), (opened,) = theirs.grasp_posture.points, theirs.pre_grasp_posture.points
    assert [*closed.positions, *closed.effort, *opened.positions] == pytest.approx([0, 30, ours.opening / 2])


def test_the_scorer_follows_the_world_and_judges_a_detectors_poses(cell):
    planned = cell.call(PlanGrasps, "grasp_scorer/plan_grasps", PlanGrasps.Request(object=BRICK, mass=0.2))
    good, X_WG = planned.grasps[0], pose_from_message(planned.grasps[0].pose.pose)
    poses = [good.pose, stamped_pose_message(X_WG @ spatial.pose([0, 0, -0.1]), "")]
    request = EvaluateGrasps.Request(object=BRICK, mass=0.2, grasps=poses)

    def evaluate():
        return cell.call(EvaluateGrasps, "grasp_scorer/evaluate_grasps", request).grasps

    holds, misses = evaluate()
    assert (holds.outcome, misses.outcome, misses.reason) == ("holds", "no_contact", "it closed on nothing")
    assert holds.grasp.required_force == pytest.approx(good.required_force, rel=0.02)
    cell.update(add=[box("lid", spatial.transform_points(X_WG, np.array([0, 0, -0.08])), 0.02)])
    assert evaluate()[0].outcome == "hits_obstacle"

    in_its_own_frame = PlanGrasps.Request(object=box("", [0, 0, 0]), mass=0.2, check_reach=False)
    reply = cell.call(PlanGrasps, "grasp_scorer/plan_grasps", in_its_own_frame)
    assert reply.grasps and list(reply.warnings) == ["the object is inside table, which was ignored"]


def test_a_goals_obstacles_last_as_long_as_it_does_and_a_rival_is_ignored_and_told(cell):
    cell.update(remove=["brick"])
    cell.goal.obstacles = [box("table", [0.45, 0, 0.04], 0.01), box("table", [0, 0.5, 0.5])]
    handle = cell.send(cell.goal)
    cell.reach("pre_pick")
    with cell.sending([0, 0.3, -0.3, 0, 0, 0]):
        cell.reach("clearance")
        assert (
            cell.status_when(lambda status: "other_sender" in status.reasons).obstacle_count
            == SCENE_BODIES + 2
        )
        assert [body.name for body in cell.worlds[-1].bodies if body.state == Body.HELD] == ["the object"]
        cell.reach("release")
    assert cell.finish(handle).result.message == "placed, on attempt 1"
    assert "placed_0" in cell.update().names
    cell.status_when(lambda status: status.obstacle_count == SCENE_BODIES + 1)
    cell.wait_for(lambda: [body.owner for body in cell.worlds[-1].bodies][SCENE_BODIES:] == ["placed"])
    assert not cell.next_state().collisions
    lay_at = pose_from_message(cell.goal.object.pose.pose)[:3, 3]
    for node in ("grasp_scorer", "pick_place"):
        contacts = next(marker for marker in cell.markers[node][-1].markers if marker.ns == "contacts")
        np.testing.assert_allclose(pose_from_message(contacts.pose)[:3, 3], lay_at, atol=1e-6)


def test_a_move_is_previewed_made_canceled_and_refused_by_name(cell):
    turned = MoveTo.Goal(joints=JointState(name=["panda_joint1"], position=[0.6]), plan_only=True)
    before = cell.next_state().grasp_pose.position
    (step,) = cell.do(turned).plan
    assert step.trajectory.points[-1].positions[0] == pytest.approx(0.6)
    assert cell.next_state().grasp_pose.position.y == pytest.approx(before.y, abs=1e-4)
    cell.wait_for(lambda: "path" in [marker.ns for marker in cell.markers["pick_place"][-1].markers])

    turned.plan_only, turned.speed = False, 0.02
    handle = cell.send(turned)
    cell.wait_for(lambda: cell.state.grasp_pose.position.y > before.y + 0.002, "the arm to move")
    handle.cancel_goal_async()
    assert cell.finish(handle).result.error_code == MoveTo.Result.CANCELED
    turned.joints.name = ["joint1"]
    assert "did you mean 'panda_joint1'" in cell.do(turned, MoveTo.Result.INVALID_GOAL).message
    assert "exactly one of" in cell.do(MoveTo.Goal(), MoveTo.Result.INVALID_GOAL).message


def test_a_scored_grasp_is_run_and_nothing_is_forgotten_as_each_node_restarts(cell):
    planned = cell.call(PlanGrasps, "grasp_scorer/plan_grasps", PlanGrasps.Request(object=BRICK, mass=0.2))
    candidates = [ContactCandidate(contacts=grasp.contacts) for grasp in planned.grasps[:5]]
    request = ScoreGrasps.Request(
        object_pose=cell.goal.object.pose, candidates=candidates, load=Load(mass=0.2)
    )
    scored = cell.call(ScoreGrasps, "grasp_scorer/score_grasps", request).grasps
    cell.do(Pick.Goal(object=BRICK, mass=0.2, planned_grasps=planned.grasps[:1], plan_only=True))
    assert cell.do(Pick.Goal(object=BRICK, mass=0.2, scored_grasps=scored)).holding
    assert "own" in cell.update(add=[box("own", [0, 0.5, 0.5])]).names
    cell.call(SetBool, "diff_ik/pause", SetBool.Request(data=True))
    cell.wait_for(lambda: cell.worlds[-1].paused, "the world to note the pause")
    known, history = sorted(cell.names), cell.worlds[-1].history

    cell.kill("world")
    cell.wait_for(lambda: history in cell.worlds[-1].continues and cell.worlds[-1].paused, "the pause")
    assert sorted(cell.names) == known
    assert {status.obstacle_count for status in cell.wait_for(lambda: cell.statuses)} == {SCENE_BODIES + 1}

    before = cell.next_state().grasp_pose.position.z
    with cell.sending([0, 0, -0.2, 0, 0, 0]):
        cell.kill("diff_ik")
        assert (
            cell.status_when(lambda status: list(status.reasons) == ["paused"]).obstacle_count
            == SCENE_BODIES + 1
        )
    assert cell.next_state().grasp_pose.position.z == pytest.approx(before, abs=1e-3)
    cell.call(SetBool, "diff_ik/pause", SetBool.Request(data=False))

    cell.kill("pick_place")
    with contextlib.closing(Cell(cell.launch)) as later:  # it has never known the dead server
        result = later.do(Place.Goal(place_pose=cell.goal.place_pose, allow_turn=True))
        later.wait_for(lambda: later.state.objects[0].bin == "target", "the brick to rest")
        later.wait_for(lambda: later.worlds and all(b.state != Body.HELD for b in later.worlds[-1].bodies))
        (brick,), state = (body for body in later.worlds[-1].bodies if body.name == "brick"), later.state
    assert (brick.state, result.holding, list(state.collisions)) == (Body.FREE, False, [])
    assert brick.pose.position.y == pytest.approx(state.objects[0].pose.position.y, abs=0.003)
