"""The executor's view of the robot, over ROS.

Callbacks run on the node's thread. The `Cell` methods run on the goal's thread and wait for them, always
against real time, since a dead simulator takes its clock with it.
"""

import functools
import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import TwistStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from grasp_planner.mechanics import Candidate, Load
from grasp_planner.msg import ServoStatus
from grasp_planner.options import Options, option
from grasp_planner.pick_place import Outcome, PickGoal, Progress, Reading, Score, Stop
from grasp_planner.robot import RobotPreset
from grasp_planner.ros.convert.standard import LATCHED, twist_message
from grasp_planner.ros.gripper_client import GripperClient
from grasp_planner.ros.pick_place.messages import score_request
from grasp_planner.spatial import Array
from grasp_planner.srv import ScoreGrasps

_FRESH = 0.5  # s of real time for which a message counts
_POLL = 0.05  # s between looks at what no callback announces
_AT_REST, _REST_TIME = 2e-4, 0.1  # an arm that moves less than this far in this long has stopped


@dataclass(frozen=True, kw_only=True)
class CellOptions(Options):
    rate: float = option(50.0, "How often twists are sent.", unit="Hz", low=20, high=500)
    silence_timeout: float = option(4.0, "How long the driver or the servo may be silent.", unit="s", above=0)
    response_timeout: float = option(
        10.0, "How long to wait for a part to appear or answer.", unit="s", above=0
    )


@dataclass
class GoalHooks:
    """What differs from one goal to the next."""

    stop_reason: Callable[[], str]
    observe: Callable[[PickGoal], PickGoal | None]
    report: Callable[[Progress], None]


class RosCell:
    hooks: GoalHooks

    def __init__(self, node: Node, robot: RobotPreset, options: CellOptions) -> None:
        self.period = 1 / options.rate
        self._node, self._robot, self._options = node, robot, options
        self._news = threading.Event()
        # Each joint is read from one topic: a merged one repeats it late, or as a placeholder.
        self._topics = dict.fromkeys(robot.joints, robot.driver.joint_states_topic)
        self._topics[robot.gripper.joint] = robot.gripper.joint_states_topic
        self._positions = dict.fromkeys(self._topics, 0.0)
        self._heard = dict.fromkeys(self._positions, -math.inf)
        self._status, self._status_heard = ServoStatus(), -math.inf
        self._urdf, self._time, self._due = "", 0.0, 0.0
        self._twists = node.create_publisher(TwistStamped, "diff_ik/delta_twist_cmds", 1)
        self._scorer = node.create_client(ScoreGrasps, "grasp_scorer/score_grasps")
        self._gripper = GripperClient(node, robot.gripper)
        for topic in set(self._topics.values()):
            on_joints = functools.partial(self._on_joints, topic)
            node.create_subscription(JointState, topic, on_joints, qos_profile_sensor_data)
        node.create_subscription(ServoStatus, "diff_ik/status", self._on_status, QoSProfile(depth=1))
        node.create_subscription(String, "robot_description", self._on_description, LATCHED)

    def connect(self) -> str:
        """Wait until every part is there, and return the robot's description."""
        self._time = self._due = -math.inf
        self._await(lambda: self._silent_part() or self._absent_part(), self._options.response_timeout)
        return self._urdf

    def read(self) -> Reading:
        self._await(self._silent_part, self._options.silence_timeout)
        previous, self._time = self._time, self._now()
        if self._time < previous - _FRESH:
            raise Stop(Outcome.DRIVER_UNAVAILABLE, "the clock jumped back; did the simulator restart?")
        width = self._robot.gripper.width(self._positions[self._robot.gripper.joint])
        return Reading(self._time, self._joint_positions(), width, self._gripper.is_busy)

    def move(self, V_WG_W: Array) -> Reading:
        self._send(V_WG_W)
        early = Stop(Outcome.DRIVER_UNAVAILABLE, "the clock has stopped")
        self._due = self._time + 0.9 * self.period
        self._await(
            lambda: early if self._time <= self._now() < self._due else None, self._options.silence_timeout
        )
        outage, since = self._silent_part(), self._now()
        reading = self.read()
        if outage and V_WG_W.any() and reading.time - since > _FRESH:
            raise outage  # it is back, but the move was broken off
        return reading

    def halt(self) -> None:
        deadline = time.monotonic() + self._options.silence_timeout
        q, since = self._joint_positions(), self._now()
        while self._now() < since + _REST_TIME and time.monotonic() < deadline:
            self._send(np.zeros(6))
            time.sleep(self.period)
            if np.abs(self._joint_positions() - q).max() > _AT_REST:
                q, since = self._joint_positions(), self._now()

    def servo_status(self) -> str:
        status = self._status
        causes = [
            f"{why} ({detail})" if detail else why
            for why, detail in zip(status.reasons, status.details, strict=False)
        ]
        return f"{status.state}: {'; '.join(causes)}" if causes else str(status.state)

    def grip(self, width: float, force: float) -> None:
        self._gripper.command(width, force)

    def score(self, candidates: Sequence[Candidate], load: Load, max_force: float) -> list[Score]:
        reply = self._scorer.call_async(score_request(candidates, load, max_force))
        reply.add_done_callback(lambda _: self._news.set())
        late = Stop(Outcome.SCORER_UNAVAILABLE, f"{self._scorer.srv_name} did not answer")
        try:
            self._await(lambda: None if reply.done() else late, self._options.response_timeout)
        finally:
            self._scorer.remove_pending_request(reply)
        if not reply.result().success:
            raise Stop(Outcome.INVALID_GOAL, f"the scorer refused it: {reply.result().message}")
        return [Score(g.index, g.feasible, g.required_force, g.reason) for g in reply.result().grasps]

    def observe(self, goal: PickGoal) -> PickGoal | None:
        return self.hooks.observe(goal)

    def report(self, progress: Progress) -> None:
        self.hooks.report(progress)

    def _await(self, fault: Callable[[], Stop | None], timeout: float) -> None:
        """Until there is no fault. If there still is one after `timeout`, raise it."""
        deadline = time.monotonic() + timeout
        while True:
            self._news.clear()
            if reason := self.hooks.stop_reason():
                raise Stop(Outcome.CANCELED, reason)
            if (stop := fault()) is None:
                return
            if time.monotonic() > deadline:
                raise stop
            self._news.wait(_POLL)

    def _silent_part(self) -> Stop | None:
        oldest = time.monotonic() - _FRESH
        for outcome, joints in (
            (Outcome.DRIVER_UNAVAILABLE, self._robot.joints),
            (Outcome.GRIPPER_UNAVAILABLE, [self._robot.gripper.joint]),
        ):
            if silent := [name for name in joints if self._heard[name] < oldest]:
                return Stop(outcome, f"no joint states for {', '.join(silent)} on {self._topics[silent[0]]}")
        if self._status_heard < oldest:
            return Stop(Outcome.SERVO_UNAVAILABLE, "nothing on diff_ik/status")
        return None

    def _absent_part(self) -> Stop | None:
        if not self._urdf:
            return Stop(Outcome.DRIVER_UNAVAILABLE, "nothing on robot_description")
        if self._status.state == ServoStatus.WAITING or not self._twists.get_subscription_count():
            return Stop(Outcome.SERVO_UNAVAILABLE, f"diff_ik is not ready: it is {self.servo_status()}")
        if not self._gripper.is_connected():
            return Stop(Outcome.GRIPPER_UNAVAILABLE, f"no action server at {self._robot.gripper.action}")
        if not self._scorer.service_is_ready():
            return Stop(Outcome.SCORER_UNAVAILABLE, f"no service at {self._scorer.srv_name}")
        return None

    def _send(self, V_WG_W: Array) -> None:
        message = TwistStamped(twist=twist_message(V_WG_W))
        message.header.frame_id = self._robot.base_frame
        self._twists.publish(message)

    def _now(self) -> float:
        return float(self._node.get_clock().now().nanoseconds * 1e-9)

    def _joint_positions(self) -> Array:
        return np.array([self._positions[name] for name in self._robot.joints])

    def _on_joints(self, topic: str, message: JointState) -> None:
        now = time.monotonic()
        for name, position in zip(message.name, message.position, strict=False):
            if self._topics.get(name) == topic and math.isfinite(position):
                self._positions[name], self._heard[name] = position, now
        if not self._news.is_set() and self._now() >= self._due:
            self._news.set()

    def _on_status(self, message: ServoStatus) -> None:
        self._status, self._status_heard = message, time.monotonic()

    def _on_description(self, message: String) -> None:
        self._urdf = message.data
