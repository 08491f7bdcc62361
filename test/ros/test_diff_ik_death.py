"""The arm stops however diff_ik ends, and moves again once it is respawned. These run in real time."""

import os
import signal
import sys
import unittest

import launch_ros.actions
import launch_testing.actions
import numpy as np
import pytest
from support.servo_driver import SETTINGS, Driver, diff_ik

import launch

FORWARD = [0, 0.1, 0, 0, 0, 0]
PATIENT = {"command_timeout": 5.0, "joint_state_timeout": 5.0, "max_acceleration": 1.0}
FAULTY_NODE = """
import signal, sys
from grasp_planner.motion import DiffIK, Servo
from grasp_planner.ros.diff_ik.node import main

def freeze_in_mid_step(*arguments, track=DiffIK.track):
    DiffIK.track = track
    signal.raise_signal(signal.SIGSTOP)
    return track(*arguments)

def mend(*_, track=DiffIK.track, update_joints=Servo.update_joints):
    DiffIK.track, Servo.update_joints = track, update_joints

signal.signal(signal.SIGUSR1, lambda *_: setattr(DiffIK, "track", None))
signal.signal(signal.SIGALRM, lambda *_: setattr(Servo, "update_joints", None))
signal.signal(signal.SIGCONT, mend)
signal.signal(signal.SIGUSR2, lambda *_: setattr(DiffIK, "track", freeze_in_mid_step))
sys.exit(main())
"""
RAISE, RAISE_IN_CALLBACK, FREEZE, MEND = signal.SIGUSR1, signal.SIGALRM, signal.SIGUSR2, signal.SIGCONT


def faulty_diff_ik(namespace):
    return launch_ros.actions.Node(
        executable=sys.executable,
        arguments=["-c", FAULTY_NODE],
        namespace=namespace,
        parameters=[SETTINGS | PATIENT],
        respawn=True,
    )


@pytest.mark.launch_test
def generate_test_description():
    nodes = {
        "alone": faulty_diff_ik("alone"),
        "guarded": faulty_diff_ik("guarded"),
        "unguarded": diff_ik("unguarded", PATIENT),
        "tailed": diff_ik("tailed", PATIENT | {"output": "trajectory"}),
    }
    watchdog = launch_ros.actions.Node(
        package="grasp_planner",
        executable="command_watchdog",
        namespace="guarded",
        parameters=[{"command_topic": "commands", "max_acceleration": 1.0}],
    )
    exits = {}
    on_exit = launch.event_handlers.OnProcessExit(on_exit=lambda event, _: exits.update({event.pid: event}))
    actions = [
        launch.actions.RegisterEventHandler(on_exit),
        *nodes.values(),
        watchdog,
        launch_testing.actions.ReadyToTest(),
    ]
    return launch.LaunchDescription(actions), {"nodes": nodes, "exits": exits}


class TestDeath(unittest.TestCase):
    def driver(self, namespace, output="velocity"):
        driver = Driver(namespace, output, lockstep=False)
        self.addCleanup(driver.close)
        driver.describe()
        return driver

    def get_moving(self, driver):
        driver.commands.clear()
        driver.statuses.clear()
        driver.run_until(
            lambda status: status.state == "tracking" and np.abs(driver.plant.v).max() > 0.1,
            driver.twist(FORWARD),
        )

    def await_ramp_to_rest(self, driver):
        """Twists keep coming, so only the end of diff_ik can be what stops the arm."""
        driver.commands.clear()

        def is_at_rest():
            driver.step(driver.twist(FORWARD))
            return any(not command.any() for command in driver.commands)

        driver.wait_for(is_at_rest, "zeros on the wire")
        speeds = [np.abs(command).max() for command in driver.commands]
        assert len({speed for speed in speeds if 0 < speed < 0.1}) >= 2, f"not a ramp: {speeds}"

    def test_a_signal_or_an_exception_ends_in_a_ramp_to_zero_and_only_the_signal_ends_the_node(
        self, nodes, exits
    ):
        driver = self.driver("alone")
        for number in (signal.SIGINT, RAISE, RAISE_IN_CALLBACK, signal.SIGTERM):
            self.get_moving(driver)
            pid = nodes["alone"].process_details["pid"]
            os.kill(pid, number)
            self.await_ramp_to_rest(driver)
            if number in (RAISE, RAISE_IN_CALLBACK):
                driver.run_until(lambda status: "internal_error" in status.reasons, driver.twist(FORWARD))
                os.kill(pid, MEND)
                driver.run_until(lambda status: status.state == "tracking", driver.twist([0] * 6))
                assert pid not in exits
            else:
                assert driver.wait_for(lambda pid=pid: exits.get(pid), "the process to end").returncode == 0

    def assert_no_jolt_on_waking(self, driver, pid):
        seen = len(driver.commands)
        os.kill(pid, signal.SIGCONT)
        driver.wait_for(lambda: driver.step(driver.twist(FORWARD)) or len(driver.commands) > seen + 10)
        assert np.abs(np.diff(driver.commands[seen - 1 :], axis=0)).max() < 0.1

    def test_with_no_watchdog_a_servo_that_froze_goes_on_at_the_speed_that_the_arm_kept(self, nodes):
        driver = self.driver("unguarded")
        self.get_moving(driver)
        pid, start = nodes["unguarded"].process_details["pid"], driver.tool[1, 3]
        os.kill(pid, signal.SIGSTOP)
        driver.wait_for(lambda: driver.step(driver.twist(FORWARD)) or driver.tool[1, 3] > start + 0.03)
        self.assert_no_jolt_on_waking(driver, pid)

    def test_the_watchdog_stops_an_arm_whose_servo_froze_or_was_killed(self, nodes):
        driver = self.driver("guarded")
        driver.wait_for(lambda: driver.count_publishers("commands") == 2, "the watchdog")
        driver.run_until(lambda status: status.state == "idle")
        for number in (FREEZE, signal.SIGKILL):
            self.get_moving(driver)
            pid = nodes["guarded"].process_details["pid"]
            os.kill(pid, number)
            self.await_ramp_to_rest(driver)
            if number == FREEZE:
                self.assert_no_jolt_on_waking(driver, pid)
        self.get_moving(driver)

    def test_the_last_trajectory_stops_the_arm_by_itself(self, nodes):
        driver = self.driver("tailed", "trajectory")
        self.get_moving(driver)
        os.kill(nodes["tailed"].process_details["pid"], signal.SIGKILL)
        driver.wait_for(lambda: driver.step() or not driver.plant.v.any(), "rest")
        *_, (_, _, moving), (duration, _, last) = driver.commands[-1]
        assert moving.any() and not last.any()
        assert duration == pytest.approx(0.05 + np.abs(moving).max() / 1.0, abs=0.021)
