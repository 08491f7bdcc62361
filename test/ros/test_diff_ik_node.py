"""diff_ik as real processes on simulated time: an arm for each form of output, and one for a joystick."""

import functools
import sys
import time
import unittest
from pathlib import Path

import launch_testing
import launch_testing.actions
import launch_testing.asserts
import numpy as np
import pytest
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointJog
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, TransformStamped
from launch_ros.actions import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Header, String
from std_srvs.srv import SetBool
from support.arms import description
from support.launched import started
from support.servo_driver import ARM, HOME, PERIOD, Driver, diff_ik
from tf2_ros import StaticTransformBroadcaster
from trajectory_msgs.msg import JointTrajectory

import launch
from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.ros.convert.shapes import placed_message
from grasp_planner.ros.convert.standard import stamped_pose_message, transform_message
from grasp_planner.ros.convert.trajectories import point_message
from grasp_planner.srv import UpdateObstacles

OUTPUTS = ("velocity", "position", "trajectory")
FORWARD = [0.1, 0, 0, 0, 0, 0]
X_BC = spatial.pose(ARM.tool_pose(HOME)[:3, 3] + [0.3, 0.4, 0], spatial.rotation_from_rpy([0.4, -0.7, 2.0]))


@pytest.mark.launch_test
def generate_test_description():
    nodes = [
        diff_ik(output, {"output": output, "use_sim_time": True}, remappings=[("/clock", "clock")])
        for output in OUTPUTS
    ]
    nodes.append(
        Node(
            package="grasp_planner",
            executable="world",
            namespace="velocity",
            parameters=[{"world_frame": ARM.base_frame}],
        )
    )
    joystick = {"command_in_type": "unitless", "rate": 100, "use_sim_time": True}
    nodes.append(diff_ik("joystick", joystick, remappings=[("/clock", "clock")]))
    return launch.LaunchDescription([*nodes, launch_testing.actions.ReadyToTest()])


def details(status):
    return dict(zip(status.reasons, status.details, strict=True))


def follow(driver, points, names=ARM.joint_names):
    """Starts a goal of (time, positions), and returns a function that steps until its result."""
    trajectory = JointTrajectory(
        joint_names=names, points=[point_message(t, q, np.empty(0)) for t, q in points]
    )
    driver.wait_for(driver.trajectories.server_is_ready)
    sent = driver.trajectories.send_goal_async(FollowJointTrajectory.Goal(trajectory=trajectory))
    handle = driver.result_of(sent)
    ended = handle.get_result_async()
    return handle, lambda: driver.run_until(lambda _: ended.done()) and ended.result().result


class TestDiffIK(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.drivers = {output: Driver(output, output, lag=0.04) for output in OUTPUTS}
        cls.arm = arm = cls.drivers["velocity"]
        cls.camera = StaticTransformBroadcaster(arm)
        header = Header(frame_id=ARM.base_frame)
        cls.camera.sendTransform(
            TransformStamped(header=header, child_frame_id="camera", transform=transform_message(X_BC))
        )
        arm.report = lambda: None
        cls.waits = [arm.run_until(lambda status: "no_subscriber" not in status.reasons)]
        arm.descriptions.publish(String(data="<robot"))
        cls.waits.append(arm.run_until(lambda status: "no_description" not in status.reasons))
        for driver in cls.drivers.values():
            driver.describe()
        cls.waits.append(arm.run_until(lambda status: "invalid_description" not in status.reasons))
        arm.report = arm.report_plainly
        arm.run_until(lambda status: status.state == "tracking", arm.twist([0] * 6, "camera"))

    @classmethod
    def tearDownClass(cls):
        for driver in cls.drivers.values():
            driver.close()

    def setUp(self):
        self.arm.settle()
        self.start = self.arm.tool

    def assert_ramped_to_rest_then_silent(self, send=lambda: None):
        arm = self.arm
        arm.run(0.6, send)
        velocities = np.array(arm.commands)
        assert np.abs(velocities).max() > 0.15
        assert np.abs(np.diff(velocities, axis=0)).max() <= 5 * PERIOD + 1e-6
        assert not velocities[-1].any()
        arm.run(0.2, send)
        assert len(arm.commands) == len(velocities)

    def test_it_says_what_it_is_waiting_for(self):
        assert {status.state for status in self.waits} == {"waiting"}
        assert "/velocity/robot_description" in details(self.waits[0])["no_description"]
        assert "not valid XML" in details(self.waits[1])["invalid_description"]
        assert "elbow_joint" in details(self.waits[2])["no_joint_states"]

    def test_it_says_when_no_controller_listens(self):
        driver = self.drivers["position"]
        driver.settle()
        subscription = next(s for s in driver.subscriptions if s.topic_name.endswith("/commands"))
        driver.destroy_subscription(subscription)
        driver.is_listening = False
        status = driver.run_until(lambda status: "no_subscriber" in status.reasons)
        driver.create_subscription(subscription.msg_type, "commands", subscription.callback, 1000)
        driver.is_listening = True
        driver.run_until(lambda status: "no_subscriber" not in status.reasons)
        assert status.state == "waiting" and "/position/commands" in details(status)["no_subscriber"]

    def test_a_twist_in_a_tf_frame_moves_along_that_frame(self):
        self.arm.run(1.0, self.arm.twist([0.05, 0, 0, 0, 0, 0], "camera"))
        self.arm.run(0.4, self.arm.twist([0] * 6))
        np.testing.assert_allclose((self.arm.tool - self.start)[:3, 3], 0.05 * X_BC[:3, 0], atol=0.002)

    def test_each_input_fault_ramps_to_rest_with_its_own_reason(self):
        arm, forward = self.arm, self.arm.twist(FORWARD)
        faults = {
            "command_timeout": lambda: None,
            "invalid_command": arm.twist([np.nan, 0, 0, 0, 0, 0]),
            "unknown_frame": arm.twist(FORWARD, "nowhere"),
            "paused": forward,
            "stale_joint_states": forward,
        }
        for reason, send in faults.items():
            arm.settle()
            arm.run(0.3, forward)
            if reason == "paused":
                assert arm.call(SetBool, "diff_ik/pause", SetBool.Request(data=True)).success
            if reason == "stale_joint_states":
                arm.report = lambda: None
            self.assert_ramped_to_rest_then_silent(send)
            assert list(arm.statuses[-1].reasons) == [reason]
            arm.call(SetBool, "diff_ik/pause", SetBool.Request(data=False))

    def test_it_carries_on_after_the_clock_is_set_back(self):
        self.arm.run(0.3, self.arm.twist(FORWARD))
        self.arm.now -= 50
        self.arm.plant.push(HOME - self.arm.plant.q)
        self.arm.run_until(lambda status: status.state == "idle")
        self.arm.run(0.3)
        assert not self.arm.commands[-1].any()
        assert self.arm.run(0.3, self.arm.twist(FORWARD)).state == "tracking"

    def test_distance_is_right_despite_lag_in_every_output_form(self):
        for output, driver in self.drivers.items():
            driver.settle()
            # An idle node is on standby, and the clock may run several steps before it has woken.
            driver.run_until(lambda status: status.state == "tracking", driver.twist([0] * 6))
            driver.run(2.0, driver.twist([0, 0.05, 0, 0, 0, 0]))
            driver.run(0.4, driver.twist([0] * 6))
            np.testing.assert_allclose(
                (driver.tool - self.start)[:3, 3], [0, 0.1, 0], atol=0.002, err_msg=output
            )

    def test_rotation_in_any_frame_keeps_the_tool_point_still(self):
        for frame, R_BF in (
            ("base_link", np.eye(3)),
            ("tool0", ARM.frame_pose("tool0", HOME)[:3, :3]),
            ("camera", X_BC[:3, :3]),
        ):
            self.arm.settle()
            self.arm.run(1.0, self.arm.twist([0, 0, 0, 0.3, 0, 0], frame))
            self.arm.run(0.4, self.arm.twist([0] * 6))
            moved = spatial.pose_error(self.start, self.arm.tool)
            assert np.linalg.norm(moved[:3]) < 0.001
            np.testing.assert_allclose(moved[3:], 0.3 * R_BF[:, 0], atol=0.02)

    def test_untidy_joint_states_give_the_same_motion_until_one_joint_goes_silent(self):
        arm, rng = self.arm, np.random.default_rng(0)
        best_effort = arm.connected_publisher(JointState, "joint_states", qos_profile_sensor_data)

        def report(joints):
            for publisher, part in zip(
                (arm.states, best_effort), np.array_split(rng.permutation(joints), 2), strict=True
            ):
                names = [*(ARM.joint_names[joint] for joint in part), "conveyor"]
                publisher.publish(
                    JointState(name=names, position=[*arm.plant.q[part], 7.0], velocity=[np.nan] * len(names))
                )

        arm.report = lambda: report(range(6))
        arm.run(1.0, arm.twist(FORWARD))
        twist = ARM.jacobian(arm.plant.q) @ arm.commands[-1]
        np.testing.assert_allclose(twist, FORWARD, atol=0.003)
        arm.report = lambda: report(range(5))
        self.assert_ramped_to_rest_then_silent(arm.twist(FORWARD))
        assert details(arm.statuses[-1]) == {"stale_joint_states": "wrist_3_joint"}

    def test_a_jog_moves_only_the_named_joint(self):
        jogs = self.arm.connected_publisher(JointJog, "diff_ik/delta_joint_cmds")
        jog = JointJog(joint_names=["wrist_2_joint"], velocities=[0.4])
        self.arm.run_until(lambda status: status.state == "tracking", lambda: jogs.publish(jog))
        self.arm.run(2 * PERIOD, lambda: jogs.publish(jog))
        np.testing.assert_allclose(self.arm.commands[-1], [0, 0, 0, 0, 0.4, 0], atol=0.005)

    def test_the_gamepad_example_moves_the_tool_only_while_its_button_is_held(self):
        arm, example = self.arm, Path(__file__).resolve().parents[2] / "examples/gamepad.py"

        def report(button):
            return lambda: pad.publish(Joy(axes=[0, 0.5, 0, 0, -0.25, 0], buttons=[0, 0, 0, 0, button]))

        with started(sys.executable, str(example), "--ros-args", "-r", "__ns:=/velocity"):
            pad = arm.connected_publisher(Joy, "joy")
            arm.run_until(lambda _: arm.commands and np.abs(arm.commands[-1]).max() > 0.15, report(1))
            twist = ARM.jacobian(arm.plant.q) @ arm.commands[-1]
            np.testing.assert_allclose(twist / twist[0], [1, 0, -0.5, 0, 0, 0], atol=0.02)
            arm.run_until(lambda status: status.state == "idle", report(0))

    def test_a_pose_target_in_a_tf_frame_is_reached(self):
        X_BT = self.start @ spatial.pose([0.03, -0.02, 0.02], spatial.rotation_from_rpy([0.1, 0, 0.2]))
        targets = self.arm.connected_publisher(PoseStamped, "diff_ik/pose_target_cmds")
        target = stamped_pose_message(spatial.invert(X_BC) @ X_BT, "camera")
        self.arm.run_until(
            lambda _: np.abs(self.arm.tool - X_BT).max() < 2e-4, lambda: targets.publish(target)
        )

    def test_a_trajectory_is_followed_in_every_output_form_and_slowed_as_it_runs(self):
        for output, driver in self.drivers.items():
            driver.settle()
            self.addCleanup(driver.set_speed_scale, 1)
            _, finish = follow(driver, [(1.5, HOME + 0.3)])
            driver.run_until(lambda _, driver=driver: driver.plant.v[0] > 0.2)
            assert not driver.set_speed_scale(1.5).successful and driver.set_speed_scale(0.25).successful
            assert driver.run(0.3).speed_scale == 0.25
            before = driver.plant.q[0]
            driver.run(0.2)
            assert 0.03 < (driver.plant.q[0] - before) / 0.2 < 0.08
            assert np.ptp(driver.plant.q - HOME) < 1e-3
            driver.set_speed_scale(1)
            assert finish().error_code == FollowJointTrajectory.Result.SUCCESSFUL
            np.testing.assert_allclose(driver.plant.q, HOME + 0.3, atol=1e-3, err_msg=output)

    def test_a_bad_trajectory_is_refused_with_its_reason_and_moves_nothing(self):
        folded = HOME + np.eye(6)[2] * 1.6
        for points, names, code, words in (
            ([(0.2, HOME + 0.5)], ARM.joint_names, -1, "breaks the limit"),
            ([(5.0, folded)], ARM.joint_names, -1, "would hit"),
            ([(1.0, HOME * np.nan)], ARM.joint_names, -1, "finite"),
            ([(0.0, HOME + 1), (2.0, HOME)], ARM.joint_names, -1, "starts"),
            ([(1.0, HOME[:5])], ARM.joint_names[:5], -2, "exactly"),
        ):
            result = follow(self.arm, points, names)[1]()
            assert (result.error_code, words in result.error_string) == (code, True), result.error_string
        assert not self.arm.commands

    def test_a_trajectory_has_the_arm_until_it_is_canceled(self):
        arm = self.arm
        handle, finish = follow(arm, [(3.0, HOME + 0.3)])
        arm.run_until(lambda status: status.state == "tracking")
        arm.run_until(lambda status: "other_sender" in status.reasons, arm.twist(FORWARD))
        assert "another sender" in follow(arm, [(3.0, HOME)])[1]().error_string
        handle.cancel_goal_async()
        assert finish().error_string == "canceled"
        arm.run(0.2)
        assert np.ptp(arm.plant.q - HOME) < 1e-3 and arm.plant.q[0] < HOME[0] + 0.29 and not arm.plant.v.any()

    def test_a_bad_description_is_refused_and_erases_nothing(self):
        arm, board = self.arm, Box([0.6, 0.6, 0.02])
        shelf = placed_message(Obstacle("shelf", board, spatial.pose(self.start[:3, 3] - [0, 0, 0.08])), "")
        update = functools.partial(arm.call, UpdateObstacles, "world/update")
        assert update(UpdateObstacles.Request(add=[shelf])).success
        arm.run_until(lambda status: status.obstacle_count == 1)  # the stepped clock outruns the update
        for text, is_bad in (("<robot", True), (description("ur5e") + " ", False)):
            arm.descriptions.publish(String(data=text))
            arm.run_until(lambda status, is_bad=is_bad: ("invalid_description" in status.reasons) == is_bad)
            status = arm.run_until(lambda status: status.state == "blocked", arm.twist([0, 0, -0.1, 0, 0, 0]))
            assert "shelf" in details(status)["collision"]
        assert update(UpdateObstacles.Request(clear=True)).success
        arm.run_until(lambda status: not status.obstacle_count)

    def test_an_obstacle_blocks_until_it_is_removed(self):
        arm, down = self.arm, self.arm.twist([0, 0, -0.1, 0, 0, 0])
        diagnostics = arm.record(DiagnosticArray, "/diagnostics")

        def update(**fields):
            return arm.call(UpdateObstacles, "world/update", UpdateObstacles.Request(**fields))

        shelf = Obstacle("shelf", Box([0.2, 0.2, 0.02]), spatial.pose(self.start[:3, 3] - [0, 0, 0.08]))
        refused = update(add=[placed_message(shelf, "base_link"), placed_message(shelf, "nowhere")])
        assert not refused.success and "nowhere" in refused.message and not refused.names
        assert list(update(add=[placed_message(shelf, "base_link")]).names) == ["shelf"]
        arm.run_until(lambda status: status.obstacle_count == 1)
        status = arm.run_until(lambda status: status.state == "blocked", down)
        assert "shelf" in details(status)["collision"] and status.obstacle_count == 1
        assert arm.tool[2, 3] > self.start[2, 3] - 0.06

        def blocked(_):
            return [
                d.status[0]
                for d in diagnostics
                if "shelf" in d.status[0].message and "blocked" in d.status[0].message
            ]

        arm.run_until(blocked, down)
        assert blocked(None)[0].level == DiagnosticStatus.WARN
        assert not update(remove=["shelve"]).success
        assert update(remove=["shelf"]).success
        arm.run_until(lambda status: not status.obstacle_count)
        assert arm.run(0.3, down).state == "tracking"


class TestMoveItServoClient(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.arm = Driver("joystick")
        cls.jogs = cls.arm.connected_publisher(JointJog, "diff_ik/delta_joint_cmds")
        cls.arm.describe()

    @classmethod
    def tearDownClass(cls):
        cls.arm.close()

    def setUp(self):
        self.arm.settle()

    def jog(self):
        self.jogs.publish(JointJog(joint_names=["wrist_2_joint"], velocities=[-1.0]))

    def reach_speed(self, send):
        self.arm.run_until(lambda status: status.state == "tracking", send)
        self.arm.run(3 * PERIOD, send)
        return self.arm.commands[-1]

    def test_unitless_commands_are_scaled_and_one_past_the_sticks_range_is_refused(self):
        v = self.reach_speed(self.arm.twist([0.25, 0, 0, 0, 0, -0.25]))
        np.testing.assert_allclose(ARM.jacobian(self.arm.plant.q) @ v, [0.1, 0, 0, 0, 0, -0.2], atol=0.003)
        status = self.arm.run_until(
            lambda status: status.state == "halted", self.arm.twist([0, 1.5, 0, 0, 0, 0])
        )
        assert "within ±1" in details(status)["invalid_command"]
        self.arm.settle()
        np.testing.assert_allclose(self.reach_speed(self.jog), [0, 0, 0, 0, -0.5, 0], atol=0.006)

    def test_pause_servo_pauses_and_resumes(self):
        for is_paused, state in ((True, "halted"), (False, "tracking")):
            assert self.arm.call(SetBool, "diff_ik/pause_servo", SetBool.Request(data=is_paused)).success
            status = self.arm.run_until(
                lambda status, state=state: status.state == state, self.arm.twist(FORWARD)
            )
            assert ("paused" in status.reasons) == is_paused

    def test_after_a_long_rest_it_takes_a_twist_or_a_trajectory_at_once(self):
        def rest():
            until = time.monotonic() + 1.2  # the node is then on standby
            self.arm.run_until(lambda _: time.monotonic() > until)

        rest()
        assert self.reach_speed(self.arm.twist(FORWARD)).any()
        self.arm.settle()
        rest()
        assert (
            follow(self.arm, [(0.5, HOME + 0.05)])[1]().error_code == FollowJointTrajectory.Result.SUCCESSFUL
        )

    def test_with_a_command_type_chosen_the_other_kinds_are_ignored(self):
        """Its name sorts last, since no call takes the choice back."""
        switch = pytest.importorskip("moveit_msgs.srv").ServoCommandType

        def choose(kind):
            return self.arm.call(
                switch, "diff_ik/switch_command_type", switch.Request(command_type=kind)
            ).success

        assert choose(switch.Request.JOINT_JOG) and not choose(7)
        assert self.arm.run(0.2, self.arm.twist(FORWARD)).state == "idle" and not self.arm.commands
        assert self.reach_speed(self.jog)[4] < -0.49
        assert choose(switch.Request.TWIST)
        self.arm.run_until(lambda status: status.state == "idle", self.jog)


@launch_testing.post_shutdown_test()
class TestExit(unittest.TestCase):
    def test_every_node_exits_cleanly_although_its_clock_has_stopped(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
