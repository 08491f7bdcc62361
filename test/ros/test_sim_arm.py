"""sim_arm by itself, against what ros2_control and the grippers' drivers do."""

import contextlib
import functools
import types

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration
from control_msgs.action import GripperCommand, ParallelGripperCommand
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from sensor_msgs.msg import JointState, PointCloud2
from sensor_msgs_py.point_cloud2 import read_points_numpy
from std_msgs.msg import Float64MultiArray, String
from support.launched import executable, started
from support.ros_graph import Probe
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint
from visualization_msgs.msg import MarkerArray

from grasp_planner import spatial
from grasp_planner.documents.shipped import locate
from grasp_planner.msg import SimState
from grasp_planner.robot import Arm, load_robot
from grasp_planner.ros.convert.standard import LATCHED, pose_from_message, seconds_from_message
from grasp_planner.ros.runtime.frames import Frames, UnknownFrameError
from grasp_planner.ros.sim_arm import lockstep
from grasp_planner.srv import ResetSim

PANDA = load_robot("panda")
# A post puts the block between the fingers of the arm at home.
POST = """
obstacles: [{{name: post, box: [0.02, 0.02, 0.1], position: [{x}, {y}, {post}]}}]
objects: [{{name: 1st block, box: [0.03, 0.04, 0.04], mass: 0.1, position: [{x}, {y}, {z}]}}]
"""


class Simulated(Probe):
    def __init__(self, name):
        remaps = [word for topic in ("tf", "tf_static") for word in ("-r", f"/{topic}:={topic}")]
        self.arguments = ["--ros-args", *remaps, "-r", "/clock:=clock", "-r", f"__ns:=/{name}"]
        super().__init__(cli_args=self.arguments)
        self.joints = self.record(JointState, "joint_states", 1)
        self.states = self.record(SimState, "sim_arm/state", 1)

    @property
    def q(self):
        return np.array(self.joints[-1].position[:-1])

    def reset(self, seed=0):
        reply = self.call(ResetSim, "sim_arm/reset", ResetSim.Request(seed=seed))
        stamp = seconds_from_message(reply.state.header.stamp)
        for messages in (self.joints, self.states):
            self.wait_for(lambda m=messages: m and seconds_from_message(m[-1].header.stamp) > stamp)
        return reply.state

    def send(self, topic, message):
        known = (publisher for publisher in self.publishers if publisher.topic == topic)
        (next(known, None) or self.connected_publisher(type(message), topic)).publish(message)


@contextlib.contextmanager
def simulated(name, **parameters):
    with contextlib.closing(Simulated(name)) as sim:
        words = [
            word for item in {"rate": 100, **parameters}.items() for word in ("-p", "{}:={}".format(*item))
        ]
        with started(executable("sim_arm"), *sim.arguments, *words) as sim.node:
            yield sim
            assert sim.node.interrupt() == 0


@pytest.fixture(scope="module")
def running():
    with simulated("three", scene="three_objects", real_time_factor=2) as sim:
        yield sim


@pytest.fixture
def sim(running):
    running.reset()
    return running


def trajectory(names, positions, velocity=0.0):
    point = JointTrajectoryPoint(
        positions=positions,
        velocities=[velocity] * len(positions),
        time_from_start=Duration(nanosec=300_000_000),
    )
    return JointTrajectory(joint_names=names, points=[point])


def test_one_velocity_command_stays_in_force_through_bad_commands(sim):
    sim.send("forward_velocity_controller/commands", Float64MultiArray(data=[0.02] + [0.0] * 6))
    sim.wait_for(lambda: sim.q[0] > 0.002)
    names, home = list(PANDA.joints), PANDA.home.tolist()
    for topic, message, reason in [
        ("forward_velocity_controller/commands", Float64MultiArray(data=[np.nan] * 7), "must be finite"),
        ("forward_position_controller/commands", Float64MultiArray(data=[0.0] * 6), "must be 7 numbers"),
        (
            "joint_trajectory_controller/joint_trajectory",
            trajectory(names[1:], home[1:]),
            "exactly the joints",
        ),
        ("joint_trajectory_controller/joint_trajectory", trajectory(names, home, 0.1), "end at rest"),
    ]:
        sim.send(topic, message)
        timer = sim.create_timer(0.1, functools.partial(sim.send, topic, message))  # the warning is throttled
        sim.wait_for(lambda reason=reason: reason in sim.node.output, reason)
        sim.destroy_timer(timer)
    assert sim.joints[-1].velocity[0] == pytest.approx(0.02, abs=1e-3)


def test_positions_and_trajectories_in_any_joint_order_are_followed(sim):
    goal = PANDA.home + np.linspace(0.01, 0.07, 7)
    sim.send(
        "joint_trajectory_controller/joint_trajectory", trajectory(PANDA.joints[::-1], goal[::-1].tolist())
    )
    sim.wait_for(lambda: np.abs(sim.q - goal).max() < 1e-3, "the trajectory's end")
    sim.send("forward_position_controller/commands", Float64MultiArray(data=PANDA.home.tolist()))
    sim.wait_for(lambda: np.abs(sim.q - PANDA.home).max() < 1e-3, "the position")


def test_a_reset_is_seeded_and_never_turns_the_clock_back(sim):
    first, other, again = (sim.reset(seed) for seed in (1, 2, 1))
    assert first.objects == again.objects != other.objects
    assert [item.bin for item in other.objects] == ["source"] * 3
    assert seconds_from_message(again.header.stamp) > seconds_from_message(other.header.stamp)


def test_tf_the_description_the_poses_and_the_cloud_agree(sim):
    frames, brick = Frames(sim), pose_from_message(sim.states[-1].objects[0].pose)
    descriptions = sim.record(String, "robot_description", LATCHED)
    scenes = sim.record(MarkerArray, "sim_arm/scene", LATCHED)
    poses = sim.record(PoseStamped, "sim_arm/objects/brick/pose")
    clouds = sim.record(PointCloud2, "sim_arm/points", 1)
    sim.wait_for(lambda: descriptions and scenes and poses and clouds)

    def has_tf():
        with contextlib.suppress(UnknownFrameError):
            return frames.lookup("world", "grasp_frame").any()

    sim.wait_for(has_tf, "TF")

    arm = Arm(descriptions[0].data, PANDA.base_frame, "grasp_frame")
    assert frames.lookup("world", "grasp_frame") == pytest.approx(arm.tool_pose(sim.q), abs=1e-4)
    assert frames.lookup("world", "brick") == pytest.approx(brick, abs=1e-3)
    assert pose_from_message(poses[-1].pose) == pytest.approx(brick, abs=1e-3)
    assert {"table", "source/floor", "brick"} <= {marker.ns for marker in scenes[0].markers}
    in_brick = spatial.transform_points(spatial.invert(brick), read_points_numpy(clouds[0]))
    depth = ([0.0375, 0.025, 0.025] - np.abs(in_brick)).min(axis=1)
    assert (np.abs(depth) < 0.001).sum() > 1000 and depth.max() < 0.003
    for subscription in list(sim.subscriptions)[2:]:
        sim.destroy_subscription(subscription)


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_a_gripper_that_stalls_aborts_its_goal_and_keeps_squeezing(tmp_path, name):
    robot, is_franka = load_robot(name), name == "panda"
    x, y, z = Arm(robot.description(), robot.base_frame, "grasp_frame").tool_pose(robot.home)[:3, 3]
    (tmp_path / "post.yaml").write_text(POST.format(x=x, y=y, z=z - 0.01, post=z - 0.08))
    with simulated(name, robot=locate("robot", name), scene=tmp_path / "post.yaml") as sim:
        client = ActionClient(
            sim, GripperCommand if is_franka else ParallelGripperCommand, robot.gripper.action
        )
        sim.wait_for(client.server_is_ready, "the gripper")

        def send(position, effort):
            goal = GripperCommand.Goal() if is_franka else ParallelGripperCommand.Goal()
            if is_franka:
                goal.command.position, goal.command.max_effort = position, effort
            else:
                goal.command.position, goal.command.effort = [position], [effort]
            return sim.result_of(client.send_goal_async(goal))

        closed, opened = (0.0, 0.04) if is_franka else (0.7929, 0.0)
        assert not send(np.nan, 40.0).accepted
        for force in (40.0, 60.0):
            effort = force if is_franka else (force - 20) / 215 * 235
            ending = sim.result_of(send(closed, effort).get_result_async())
            assert (ending.status, ending.result.stalled) == (GoalStatus.STATUS_ABORTED, True)
            sim.wait_for(
                lambda force=force: sim.states and abs(sim.states[-1].pad_force - force) < 1, "the force"
            )
        assert robot.gripper.width(sim.joints[-1].position[-1]) == pytest.approx(0.04, abs=5e-4)

        if is_franka:  # a width where one finger's position belongs
            assert sim.result_of(send(0.08, 40.0).get_result_async()).status == GoalStatus.STATUS_ABORTED
        ending = sim.result_of(send(opened, 40.0).get_result_async())
        assert (ending.status, ending.result.reached_goal) == (GoalStatus.STATUS_SUCCEEDED, True)


def test_a_robot_with_no_model_ends_the_node_with_its_reason():
    with started(executable("sim_arm"), "--ros-args", "-p", "robot:=fr3") as node:
        assert node.process.wait(60) == 2
        assert "cannot be simulated" in node.output and "Traceback" not in node.output


def test_the_clock_waits_for_a_late_command_of_a_stream_but_not_for_ever(monkeypatch):
    real = [0.0]
    monkeypatch.setattr(lockstep, "time", types.SimpleNamespace(monotonic=lambda: real[0]))
    stream, slow = lockstep.Lockstep(), lockstep.Lockstep()
    for step in (0, 1, 1, 2):
        stream.note_command(0.01 * step)
        slow.note_command(0.1 * step)
    assert (stream.must_wait(0.03), stream.must_wait(0.05), slow.must_wait(0.3)) == (False, True, False)
    stream.note_command(0.05)
    assert (stream.must_wait(0.06), stream.must_wait(0.08)) == (False, True)
    real[0] += 0.3
    assert not stream.must_wait(0.08)
