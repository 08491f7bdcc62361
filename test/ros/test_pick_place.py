"""Whole picks over ROS, on the processes that sim.launch.py starts."""

import math
import os
import signal
import unittest

import launch_testing
import launch_testing.actions
import launch_testing.asserts
import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from ament_index_python import get_package_share_path
from launch.actions import IncludeLaunchDescription
from support.pick_client import PickClient

import launch
from grasp_planner.action import PickPlace
from grasp_planner.ros.convert.standard import pose_from_message, seconds_from_message

Result = PickPlace.Result


@pytest.mark.launch_test
def generate_test_description():
    sim = IncludeLaunchDescription(
        str(get_package_share_path("grasp_planner") / "launch/sim.launch.py"),
        launch_arguments={"robot": "ur5e"}.items(),
    )
    return launch.LaunchDescription([sim, launch_testing.actions.ReadyToTest()])


class TestPickPlace(unittest.TestCase):
    def setUp(self):
        self.client = PickClient()
        self.addCleanup(self.client.close)

    def let_pass(self, seconds):
        """Returns the simulator's states before and after."""
        client = self.client
        first = client.next_state()
        until = seconds_from_message(first.header.stamp) + seconds
        client.wait_for(lambda: seconds_from_message(client.state.header.stamp) > until)
        return first, client.state

    def assert_arm_stays_still(self):
        before, after = (pose_from_message(state.grasp_pose) for state in self.let_pass(0.3))
        np.testing.assert_allclose(before, after, atol=1e-3)

    def end_with_frozen(self, node, proc_info, phase, thaw_after=None):
        """SIGSTOP is death as the others see it, and yet the node can still exit cleanly afterwards."""
        pid = next(proc_info[p].pid for p in proc_info.processes() if p.name.startswith(node))
        goal = self.client.fresh_goal(3)
        handle = self.client.start(goal) if phase else None
        if phase:
            self.client.reach(phase)
        if thaw_after:
            self.let_pass(0.4)  # so that the motion has begun
        os.kill(pid, signal.SIGSTOP)
        try:
            if thaw_after:
                self.let_pass(thaw_after)
                os.kill(pid, signal.SIGCONT)
            return self.client.finish(handle or self.client.start(goal)).result
        finally:
            os.kill(pid, signal.SIGCONT)

    def test_bad_goals_get_reasons_and_the_next_is_picked_and_placed(self):
        client = self.client
        for cause, spoil in {
            "mass": lambda goal: setattr(goal, "mass", -1.0),
            "friction": lambda goal: setattr(goal, "friction", math.nan),
            "place_pose": lambda goal: setattr(goal.place_pose.pose.position, "x", math.nan),
            "nowhere": lambda goal: setattr(goal.object.pose.header, "frame_id", "nowhere"),
        }.items():
            spoil(goal := client.fresh_goal(1))
            result = client.finish(client.start(goal)).result
            assert (result.error_code, cause in result.message) == (Result.INVALID_GOAL, True), result.message

        goal = client.fresh_goal(1)
        goal.allow_turn = False
        ended = client.finish(client.start(goal))
        assert (ended.status, ended.result.error_code) == (GoalStatus.STATUS_SUCCEEDED, 0), (
            ended.result.message
        )
        assert " ".join(client.phases).endswith(
            "pick grasp post_pick clearance pre_place place release post_place"
        )
        assert ended.result.required_force >= goal.mass * 9.81 / (2 * goal.friction)
        client.wait_for(lambda: client.state.objects[0].bin == "target", "the brick to rest")
        ended_at, wanted = (
            pose_from_message(p) for p in (client.state.objects[0].pose, goal.place_pose.pose)
        )
        assert np.linalg.norm((ended_at - wanted)[:3, 3]) < 0.005
        assert not client.state.collisions

    def test_a_cancel_stops_the_arm_and_keeps_hold(self):
        client = self.client
        goal = client.fresh_goal(2)
        handle = client.start(goal)
        client.reach("pre_pick")
        phases = client.phases
        assert client.finish(client.start(goal)).result.error_code == Result.BUSY
        client.wait_for(lambda: "clearance" in phases, "the carry")
        handle.cancel_goal_async()
        ended = client.finish(handle)
        assert (ended.status, ended.result.error_code) == (GoalStatus.STATUS_CANCELED, Result.CANCELED)
        assert ended.result.holding
        self.assert_arm_stays_still()
        assert client.state.objects[0].pose.position.z > 0.08
        assert client.state.pad_force > 10
        assert client.finish(client.start(goal)).result.error_code == Result.STILL_HOLDING

    def test_a_dead_scorer_ends_the_goal(self, proc_info):
        assert self.end_with_frozen("grasp_scorer", proc_info, None).error_code == Result.SCORER_UNAVAILABLE

    def test_a_dead_servo_ends_the_goal_and_the_arm_stops(self, proc_info):
        assert self.end_with_frozen("diff_ik", proc_info, "pre_pick").error_code == Result.SERVO_UNAVAILABLE
        self.assert_arm_stays_still()

    def test_a_servo_that_comes_back_is_still_named_as_the_cause(self, proc_info):
        result = self.end_with_frozen("diff_ik", proc_info, "pre_pick", thaw_after=2.0)
        assert result.error_code == Result.SERVO_UNAVAILABLE

    def test_a_dead_driver_ends_the_goal(self, proc_info):
        assert self.end_with_frozen("sim_arm", proc_info, "pre_pick").error_code == Result.DRIVER_UNAVAILABLE


@launch_testing.post_shutdown_test()
class TestExit(unittest.TestCase):
    def test_every_node_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
