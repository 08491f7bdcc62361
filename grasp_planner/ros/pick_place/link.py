"""What pick_place hears of the robot, and how a goal waits for it.

The robot's streams are read only when they are looked at. Every wait is against real time, since a dead
simulator takes its clock with it.
"""

import math
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from rclpy.task import Future
from sensor_msgs.msg import JointState

from grasp_planner.motion import State, Status
from grasp_planner.msg import ServoStatus
from grasp_planner.options import Options, option
from grasp_planner.pick_place import Outcome, Stop
from grasp_planner.robot import RobotPreset
from grasp_planner.ros.runtime.queues import OnDemandClock, queue, waiting_messages
from grasp_planner.spatial import Array

_FRESH = 0.5  # s of real time for which a message counts
_POLL = 0.01  # s between looks
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # a lost one holds up no other


@dataclass(frozen=True, kw_only=True)
class LinkOptions(Options):
    rate: float = option(
        50.0, "How often a running goal looks at the arm and the hand.", unit="Hz", low=20, high=500
    )
    silence_timeout: float = option(4.0, "How long the driver or the servo may be silent.", unit="s", above=0)
    response_timeout: float = option(
        10.0, "How long to wait for a part to appear or answer.", unit="s", above=0
    )


class Link:
    def __init__(self, node: Node, robot: RobotPreset, options: LinkOptions) -> None:
        self.node, self.robot, self.options = node, robot, options
        self.stop_reason: Callable[[], str] = str
        self.motion: Future | None = None  # the result of the one that is under way
        self._news = threading.Event()
        # Each joint is read from one topic: a merged one repeats it late, or as a placeholder.
        self._topics = dict.fromkeys(robot.joints, robot.driver.joint_states_topic)
        self._topics |= dict.fromkeys(robot.gripper.joints, robot.gripper.joint_states_topic)
        self._others = tuple(name for other in robot.neighbours for name in other.all_joints)
        self._topics |= dict.fromkeys(self._others, "joint_states")
        self._positions = dict.fromkeys(self._topics, 0.0)
        self._heard = dict.fromkeys(self._positions, -math.inf)
        self.status, self._status_heard = ServoStatus(), -math.inf
        self._time = -math.inf
        clock = OnDemandClock(node)
        self.now, self.stamp, self._lock = clock.now, clock.stamp, threading.Lock()
        self._joint_queues = {
            topic: queue(node, JointState, topic, qos_profile_sensor_data)
            for topic in set(self._topics.values())
        }
        self._statuses = queue(node, ServoStatus, "diff_ik/status", _NEWEST)
        self._looked_at = -math.inf

    @property
    def q(self) -> Array:
        self._look()
        return np.array([self._positions[name] for name in self.robot.joints])

    @property
    def positions(self) -> Mapping[str, float]:
        """Of the arm's and the hand's joints, as last heard."""
        return self._positions

    @property
    def others(self) -> Mapping[str, float]:
        """Those of a cell's other arms."""
        return {name: self._positions[name] for name in self._others}

    @property
    def servo_status(self) -> Status:
        status = self.status
        return Status(
            State(status.state or "waiting"), dict(zip(status.reasons, status.details, strict=False))
        )

    def connect(self, absent_part: Callable[[], Stop | None]) -> None:
        """Begin a goal: wait until every part is there."""
        self._time = -math.inf
        self.wait_out(lambda: self.silent_part() or absent_part(), self.options.response_timeout)

    def listen(self) -> float:
        """The time, once every part has been heard lately."""
        outage, since = self.silent_part(), self.now()
        self.wait_out(self.silent_part, self.options.silence_timeout)
        previous, self._time = self._time, self.now()
        if outage and self.motion and self._time - since > _FRESH:
            raise outage  # it is back, but the move was broken off
        if self._time < previous - _FRESH:
            raise Stop(Outcome.DRIVER_UNAVAILABLE, "the clock jumped back; did the simulator restart?")
        return self._time

    def pass_period(self) -> None:
        """Wait for one period, or until `motion` has ended."""
        early, start = Stop(Outcome.DRIVER_UNAVAILABLE, "the clock has stopped"), self.now()
        due, motion = start + 0.9 / self.options.rate, self.motion

        def is_early() -> Stop | None:
            return early if start <= self.now() < due and not (motion and motion.done()) else None

        self.wait_out(is_early, self.options.silence_timeout)
        self.listen()

    def result_of(self, reply: Future, late: Stop) -> Any:
        """Raises `late` if it does not come within `response_timeout`."""
        reply.add_done_callback(self.announce)
        self.wait_out(lambda: None if reply.done() else late, self.options.response_timeout)
        return reply.result()

    def check_stop(self) -> None:
        if reason := self.stop_reason():
            raise Stop(Outcome.CANCELED, reason)

    def announce(self, _: object = None) -> None:
        self._news.set()

    def wait_out(self, fault: Callable[[], Stop | None], timeout: float) -> None:
        """Until there is no fault. If there still is one after `timeout`, raise it."""
        deadline = time.monotonic() + timeout
        while True:
            self._news.clear()
            self.check_stop()
            if (stop := fault()) is None:
                return
            if time.monotonic() > deadline:
                raise stop
            self._news.wait(_POLL)

    def silent_part(self) -> Stop | None:
        self._look()
        oldest = time.monotonic() - _FRESH
        for outcome, joints in (
            (Outcome.DRIVER_UNAVAILABLE, self.robot.joints + self._others),
            (Outcome.GRIPPER_UNAVAILABLE, self.robot.gripper.joints),
        ):
            if silent := [name for name in joints if self._heard[name] < oldest]:
                return Stop(outcome, f"no joint states for {', '.join(silent)} on {self._topics[silent[0]]}")
        if self._status_heard < oldest:
            return Stop(Outcome.SERVO_UNAVAILABLE, "nothing on diff_ik/status")
        return None

    def _look(self) -> None:
        """A message counts as heard at the look before, since it may have waited that long."""
        with self._lock:
            now = time.monotonic()
            if now < self._looked_at + _POLL / 2:
                return
            since, self._looked_at = self._looked_at, now
            for topic, waiting in self._joint_queues.items():
                for message in waiting_messages(waiting):
                    for name, position in zip(message.name, message.position, strict=False):
                        if self._topics.get(name) == topic and math.isfinite(position):
                            self._positions[name], self._heard[name] = position, since
            for status in waiting_messages(self._statuses):
                self.status, self._status_heard = status, since
