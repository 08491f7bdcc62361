"""The arm still stops after the wall clock is stepped. libfaketime steps it for these processes alone."""

import os
import signal
import tempfile
import unittest
from pathlib import Path

import launch_ros.actions
import launch_testing.actions
import numpy as np
import pytest
from support.servo_driver import Driver, diff_ik

import launch

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)


@pytest.mark.launch_test
def generate_test_description():
    offset = tempfile.NamedTemporaryFile("w", buffering=1)  # noqa: SIM115
    offset.write("+0\n")
    faked = {
        "LD_PRELOAD": str(FAKETIME or ""),
        "FAKETIME_TIMESTAMP_FILE": offset.name,
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
    }
    servo = diff_ik("stepped", {"joint_state_timeout": 5.0}, additional_env=faked)
    watchdog = launch_ros.actions.Node(
        package="grasp_planner",
        executable="command_watchdog",
        namespace="stepped",
        parameters=[{"command_topic": "commands"}],
        additional_env=faked,
    )
    actions = [servo, watchdog, launch_testing.actions.ReadyToTest()]
    return launch.LaunchDescription(actions), {"servo": servo, "offset": offset}


class TestWallClock(unittest.TestCase):
    def test_the_servo_and_the_watchdog_stop_the_arm_after_the_clock_is_set_back(self, servo, offset):
        if FAKETIME is None:
            self.skipTest("libfaketime is not installed")
        driver = Driver("stepped", lockstep=False)
        self.addCleanup(driver.close)
        driver.describe()
        driver.wait_for(lambda: driver.count_publishers("commands") == 2, "the watchdog")
        for hours, is_killed in ((1, False), (2, True)):
            forward = driver.twist([0, 0.05, 0, 0, 0, 0])
            driver.run_until(lambda _: np.abs(driver.plant.v).max() > 0.05, forward)
            Path(offset.name).write_text(f"-{hours}h\n")
            before = driver.statuses[-1].header.stamp.sec
            driver.run_until(lambda status, at=before: status.header.stamp.sec < at - 3000, forward)
            driver.run_until(lambda _: np.abs(driver.plant.v).max() > 0.05, forward)
            if is_killed:
                os.kill(servo.process_details["pid"], signal.SIGKILL)
            driver.wait_for(lambda: driver.step() or not driver.plant.v.any(), "rest")
