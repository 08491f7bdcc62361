"""diff_ik's timing, CPU and memory, beside a bare rclpy node with the same topics.

./run python benchmark/servo_node.py timing    taking turns, with joint states at 250 Hz and 1 kHz
./run python benchmark/servo_node.py memory    ten minutes at the default rate
"""

import contextlib
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import domain_coordinator
import numpy as np
import psutil
import rclpy
from control_msgs.msg import JointJog
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Float64MultiArray, String
from tf2_msgs.msg import TFMessage

from grasp_planner.motion.servo.watchdog import stops_topic
from grasp_planner.msg import ServoStatus
from grasp_planner.robot import load_robot
from grasp_planner.ros.convert.standard import LATCHED, twist_message
from grasp_planner.ros.runtime.spinning import run_node

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test"))

RATE, FAST_REPORTS, ROUNDS, ROUND_SECONDS = 250, 1000, 6, 2.0
COMMANDS = "forward_velocity_controller/commands"


class BareNode(Node):
    """Hears and sends what diff_ik does, and computes nothing."""

    def __init__(self):
        super().__init__("diff_ik")
        for message_type, topic in (
            (JointState, "joint_states"),
            (TwistStamped, "~/delta_twist_cmds"),
            (JointJog, "~/delta_joint_cmds"),
            (PoseStamped, "~/pose_target_cmds"),
            (Empty, stops_topic(COMMANDS)),
            (TFMessage, "/tf"),
            (TFMessage, "/tf_static"),
            (String, "robot_description"),
        ):
            self.create_subscription(message_type, topic, lambda _: None, qos_profile_sensor_data)
        self.commands = self.create_publisher(Float64MultiArray, COMMANDS, 1)
        self.statuses = self.create_publisher(ServoStatus, "~/status", 10)
        self.ticks = 0
        self.create_timer(1 / RATE, self.tick)

    def tick(self):
        self.commands.publish(Float64MultiArray(data=[0.0] * 7))
        self.ticks += 1
        if self.ticks % (RATE // 50) == 0:
            self.statuses.publish(ServoStatus(state="tracking"))


class Driver(Node):
    """A Panda that integrates its commands, and an operator who draws circles at 100 Hz."""

    def __init__(self, report_rate):
        super().__init__("driver")
        self.robot = load_robot("panda")
        self.q, self.v, self.moved_at = self.robot.home.copy(), np.zeros(7), time.time()
        self.sent_at, self.first_motion, self.is_circling = [], None, True
        self.spinner = SingleThreadedExecutor()
        self.spinner.add_node(self)
        self.create_publisher(String, "robot_description", LATCHED).publish(
            String(data=self.robot.description())
        )
        self.states = self.create_publisher(JointState, "joint_states", 10)
        self.twists = self.create_publisher(TwistStamped, "diff_ik/delta_twist_cmds", 1)
        self.create_subscription(Float64MultiArray, COMMANDS, self.on_command, 1000)
        self.reporter, self.reports = self.create_timer(1 / report_rate, self.report), 0
        self.create_timer(0.01, self.circle)

    def on_command(self, message, info):
        self.v = np.array(message.data)
        self.sent_at.append(info["source_timestamp"] * 1e-9)
        if self.first_motion is None and self.v.any():
            self.first_motion = info["received_timestamp"] * 1e-9

    def report(self):
        before, self.moved_at = self.moved_at, time.time()
        self.q, self.reports = self.q + self.v * (self.moved_at - before), self.reports + 1
        self.states.publish(JointState(name=self.robot.joints, position=self.q.tolist()))

    def circle(self):
        if self.is_circling:
            angle = 2 * time.time()
            self.send([0, 0.1 * np.cos(angle), 0.1 * np.sin(angle), 0, 0, 0.2 * np.sin(angle)])

    def send(self, twist):
        self.twists.publish(TwistStamped(twist=twist_message(np.array(twist, dtype=float))))

    def spin(self, seconds, until=lambda: False):
        end = time.time() + seconds
        while time.time() < end and not until():
            self.spinner.spin_once()


@contextlib.contextmanager
def running(name, driver, rate):
    if name == "bare":
        command = [sys.executable, __file__, "bare"]
    else:
        command = [
            sys.executable,
            "-c",
            "from grasp_planner.ros.diff_ik.node import main; main()",
            "--ros-args",
        ]
        command += ["--log-level", "error", "-p", f"rate:={rate}", "-p", "tool_frame:=grasp_frame"]
    driver.sent_at.clear()
    driver.q, driver.v = driver.robot.home.copy(), np.zeros(7)
    with subprocess.Popen(command) as process:
        try:
            driver.spin(120, until=lambda: len(driver.sent_at) > rate)
            yield psutil.Process(process.pid)
        finally:
            process.terminate()
    driver.spin(0.3)


def latencies(driver):
    """From publishing a twist at rest to receiving the first command that moves."""
    driver.is_circling, found, rng = False, [], np.random.default_rng(0)
    for trial in range(100):
        driver.send(np.zeros(6))
        driver.spin(1.0, until=lambda: not driver.v.any())
        driver.spin(0.02)
        time.sleep(rng.uniform(0, 1 / RATE))
        driver.first_motion, start = None, time.time()
        driver.send([0.01 * (-1) ** trial, 0, 0, 0, 0, 0])
        driver.spin(1.0, until=lambda: driver.first_motion)
        found.append((driver.first_motion or np.inf) - start)
    driver.is_circling = True
    return 1e3 * np.array(found)


def timing():
    driver, periods, cpu, reports = Driver(RATE), defaultdict(list), defaultdict(list), defaultdict(list)
    for name in ("bare", "diff_ik") * 2:
        with running(name, driver, RATE) as process:
            for case in [(name, RATE), (name, FAST_REPORTS)] * (ROUNDS // 2):
                driver.reporter.timer_period_ns = 10**9 // case[1]
                driver.spin(0.2)
                driver.sent_at.clear()
                process.cpu_percent()
                before = driver.reports
                driver.spin(ROUND_SECONDS)
                cpu[case].append(process.cpu_percent())
                reports[case].append((driver.reports - before) / ROUND_SECONDS)
                periods[case] += (1e3 * np.diff(driver.sent_at)).tolist()
            if name == "diff_ik":
                driver.reporter.timer_period_ns = 10**9 // RATE
                delays = latencies(driver)
    print("| Node | Joint states | Commands | p99 period | CPU |\n|---|---|---|---|---|")
    for case, values in periods.items():
        rates = f"{np.mean(reports[case]):.0f} Hz | {1e3 / np.mean(values):.1f} Hz"
        print(f"| {case[0]} | {rates} | {np.percentile(values, 99):.2f} ms | {np.mean(cpu[case]):.1f}% |")
    print(f"twist to command: median {np.median(delays):.2f} ms, p95 {np.percentile(delays, 95):.2f} ms")
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def memory():
    driver = Driver(50)
    with running("diff_ik", driver, 250) as process:
        for minute in range(11):
            print(
                f"minute {minute}: {process.memory_info().rss / 2**20:.2f} MiB, "
                f"{len(driver.sent_at)} commands",
                flush=True,
            )
            driver.spin(60 * (minute < 10))


if __name__ == "__main__":
    if sys.argv[1:] == ["bare"]:
        sys.exit(run_node(BareNode))
    if sys.argv[1:] not in (["timing"], ["memory"]):
        sys.exit(__doc__)
    with domain_coordinator.domain_id() as domain:
        os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
        os.environ.pop("ROS_STATIC_PEERS", None)
        rclpy.init()
        {"timing": timing, "memory": memory}[sys.argv[1]]()
