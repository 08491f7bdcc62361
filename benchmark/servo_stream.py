"""How evenly the real joint_trajectory_controller moves under diff_ik's stream, at 0.5 rad/s.

    ./run python benchmark/servo_stream.py

The mock hardware reports a fixed distance behind each command, which is how lag looks at a steady speed.
"""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from control_msgs.msg import JointJog, JointTrajectoryControllerState

from grasp_planner.msg import ServoStatus
from grasp_planner.robot import load_robot
from grasp_planner.ros.convert.standard import seconds_from_message

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test"))
from support.launched import started
from support.real_arms import REAL_ARMS
from support.ros2_control import ros2_control
from support.ros_graph import Probe

SPEED, TRAVEL, RATE = 0.5, 2.0, 500  # rad/s, rad, and Hz of the controller
NODE = "from grasp_planner.ros.diff_ik.node import main; main()"
WITHOUT_FIRST_POINT = (
    "from grasp_planner.motion import Servo; Servo.waypoints = lambda _, command: command.waypoints(0.1); "
)
REAL, HOME = REAL_ARMS["fr3"], load_robot("fr3").home
JOINT = next(iter(REAL.joints))


def speeds(lag, code):
    """Of the controller's set point, from each of its reports to the next, once the joint is up to speed."""
    parameters = {
        "output": "trajectory",
        "rate": 100,
        "command_timeout": 1.0,  # this process is busy reading, and may be late with a jog
        "command_topic": REAL.topic("fr3_arm_controller"),
        "joint_states_topic": REAL.states_topic,
    }
    words = [word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")]
    with (
        tempfile.TemporaryDirectory() as folder,
        ros2_control(REAL, HOME, Path(folder), lag_offset=lag * SPEED, rate=RATE),
        started(sys.executable, "-c", code, "--ros-args", *words),
        contextlib.closing(Probe()) as probe,
    ):
        statuses = probe.record(ServoStatus, "diff_ik/status", 1)
        probe.wait_for(lambda: statuses and statuses[-1].state == ServoStatus.IDLE, "diff_ik")
        probe.destroy_subscription(next(iter(probe.subscriptions)))
        states = probe.record(JointTrajectoryControllerState, "fr3_arm_controller/controller_state")
        jogs = probe.connected_publisher(JointJog, "diff_ik/delta_joint_cmds")
        probe.create_timer(0.02, lambda: jogs.publish(JointJog(joint_names=[JOINT], velocities=[SPEED])))
        probe.wait_for(lambda: states and position(states[-1]) > TRAVEL, "the joint to travel")
    times = np.array([seconds_from_message(state.header.stamp) for state in states])
    q = np.array([position(state) for state in states])
    return (np.diff(q) / np.diff(times))[q[:-1] > 0.2]


def position(state):
    return state.reference.positions[state.joint_names.index(JOINT)]


def main():
    os.environ.pop("ROS_STATIC_PEERS", None)
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(50 + os.getpid() % 50))
    print("| Stream | Lag | Least | p1 | p99 | Greatest | Within 10% |\n|---|---|---|---|---|---|---|")
    runs = [("diff_ik's", lag, NODE) for lag in (0.0, 0.02, 0.05)]
    for name, lag, code in [*runs, ("With no first point", 0.02, WITHOUT_FIRST_POINT + NODE)]:
        with contextlib.redirect_stdout(None):
            found = speeds(lag, code)
        figures = " | ".join(f"{speed:.2f}" for speed in np.percentile(found, [0, 1, 99, 100]))
        share = np.mean(np.abs(found - SPEED) <= 0.1 * SPEED)
        print(f"| {name} | {lag * 1000:.0f} ms | {figures} | {share:.1%} of {len(found):,} |")


if __name__ == "__main__":
    main()
