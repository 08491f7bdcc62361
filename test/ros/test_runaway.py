"""A watchdog that starts beside an arm whose sender has died already."""

import contextlib

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from support.launched import executable, started
from support.ros_graph import Probe


def test_an_arm_that_runs_on_an_old_command_is_ramped_to_rest():
    settings = "__ns:=/runaway", "-p", "command_topic:=commands", "-p", "joints:=[b, a]"
    with (
        started(executable("command_watchdog"), "--ros-args", "-r", *settings),
        contextlib.closing(Probe(namespace="runaway")) as driver,
    ):
        commands = driver.record(Float64MultiArray, "commands")
        states = driver.create_publisher(JointState, "joint_states", 1)
        driver.wait_for(lambda: driver.count_publishers("commands"), "the watchdog")
        driver.create_timer(0.01, lambda: states.publish(JointState(name=["a", "b"], velocity=[1.0, -0.5])))
        driver.wait_for(lambda: commands and not any(commands[-1].data), "zeros")
    ramp = np.array([command.data for command in commands])
    assert ramp[0, 1] > 0.8 and np.allclose(ramp[:, 0], -ramp[:, 1] / 2)
    assert -0.11 < np.diff(ramp[:, 1]).min() <= np.diff(ramp[:, 1]).max() <= 0
