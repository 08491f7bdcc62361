"""Two simulated arms side by side, each from sim.launch.py."""

import contextlib
import os
import pty
import signal
import termios

import numpy as np
import pytest
from ament_index_python import get_packages_with_prefixes
from geometry_msgs.msg import TwistStamped
from rcl_interfaces.srv import GetParameters
from support.launched import executable, launched, started
from support.ros_graph import Probe

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.msg import ServoStatus, SimState
from grasp_planner.ros.convert.shapes import placed_message
from grasp_planner.ros.convert.standard import pose_from_message, seconds_from_message, twist_message
from grasp_planner.srv import PlanGrasps


class Side:
    def __init__(self, probe, namespace, launch):
        self.probe, self.launch = probe, launch
        self.states = probe.record(SimState, f"{namespace}/sim_arm/state", 1)
        self.statuses = probe.record(ServoStatus, f"{namespace}/diff_ik/status", 1)
        self.twists = probe.connected_publisher(TwistStamped, f"{namespace}/diff_ik/delta_twist_cmds")
        self.wait_until_idle()

    @property
    def position(self):
        return pose_from_message(self.states[-1].grasp_pose)[:3, 3]

    def wait_until_idle(self):
        self.statuses.clear()
        self.probe.wait_for(lambda: self.statuses and self.statuses[-1].state == "idle", "diff_ik to be idle")
        seen = len(self.states)
        self.probe.wait_for(lambda: len(self.states) > seen + 5, "the simulator's state")

    def move(self, twist, distance):
        start, message = self.position, TwistStamped(twist=twist_message(np.array(twist)))
        timer = self.probe.create_timer(0.02, lambda: self.twists.publish(message))
        self.probe.wait_for(lambda: np.linalg.norm(self.position - start) > distance, "the tool to move")
        self.probe.destroy_timer(timer)
        self.wait_until_idle()
        return (self.position - start) / np.linalg.norm(self.position - start)


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    overrides = tmp_path_factory.mktemp("launch") / "params.yaml"
    overrides.write_text(
        "/**/diff_ik: {ros__parameters: {rate: 50}}\n/**/sim_arm: {ros__parameters: {rate: 50}}"
    )
    with (
        contextlib.closing(Probe()) as probe,
        launched("sim.launch.py", namespace="left", params_file=overrides, rviz=True) as left,
        launched(
            "sim.launch.py", namespace="right", params_file=overrides, robot="ur5e", respawn=True
        ) as right,
    ):
        yield Side(probe, "left", left), Side(probe, "right", right)
        assert (left.interrupt(), right.interrupt()) == (0, 0)
        assert "process has died" not in left.output


def test_each_arm_follows_only_its_own_twists(sides):
    for moving, still in (sides, sides[::-1]):
        before = still.position
        assert moving.move([0, 0.05, 0, 0, 0, 0], 0.02) == pytest.approx([0, 1, 0], abs=0.03)
        assert still.position == pytest.approx(before, abs=1e-4)


def test_a_params_file_overrides_the_preset(sides):
    request = GetParameters.Request(names=["rate", "base_frame"])
    rate, base = sides[0].probe.call(GetParameters, "left/diff_ik/get_parameters", request).values
    assert (rate.integer_value, base.string_value) == (50, "panda_link0")


def test_the_scorer_plans_for_the_launched_robots_gripper(sides):
    too_wide_for_a_panda = Obstacle("block", Box([0.081] * 3), spatial.pose([0.45, 0, 0.1]))
    request = PlanGrasps.Request(object=placed_message(too_wide_for_a_panda, ""), mass=0.2, check_reach=True)
    panda, ur5e = (
        side.probe.call(PlanGrasps, f"{name}/grasp_scorer/plan_grasps", request)
        for side, name in zip(sides, ("left", "right"), strict=True)
    )
    assert (bool(panda.grasps), bool(ur5e.grasps), list(ur5e.warnings)) == (False, True, [])


def test_it_says_so_when_rviz_is_missing(sides):
    assert ("RViz is not installed" in sides[0].launch.output) == (
        "rviz2" not in get_packages_with_prefixes()
    )


def test_the_keyboard_moves_the_tool_and_closes_the_gripper_and_gives_the_terminal_back(sides):
    side, (keyboard, terminal) = sides[0], pty.openpty()
    settings, start = termios.tcgetattr(terminal), side.position

    def hold(keys, until):
        timer = side.probe.create_timer(0.05, lambda: os.write(keyboard, keys))
        side.probe.wait_for(until, f"the effect of {keys}")
        side.probe.destroy_timer(timer)

    with started(executable("teleop_keyboard"), "--ros-args", "-r", "__ns:=/left", stdin=terminal) as teleop:
        side.probe.wait_for(lambda: "Hold a key" in teleop.output)
        hold(b"F", lambda: side.position[2] < start[2] - 0.02)
        # With the left arrow, which is no key of ours.
        hold(b"c\x1b[D", lambda: side.states[-1].gripper_width < 0.07)
        side.wait_until_idle()
        assert side.position[:2] == pytest.approx(start[:2], abs=0.001)
        assert teleop.interrupt() == 0
    assert termios.tcgetattr(terminal) == settings


def test_with_respawn_a_killed_simulator_comes_back_and_the_arm_moves_again(sides):
    side = sides[1]
    (pid,) = side.launch.pids("sim_arm")
    before = seconds_from_message(side.states[-1].header.stamp)
    os.kill(pid, signal.SIGKILL)
    side.probe.wait_for(lambda: seconds_from_message(side.states[-1].header.stamp) < before, "a new clock")
    side.wait_until_idle()
    assert side.move([0, 0, 0.05, 0, 0, 0], 0.02) == pytest.approx([0, 0, 1], abs=0.03)
