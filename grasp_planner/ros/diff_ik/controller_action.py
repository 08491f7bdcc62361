"""A trajectory controller's action, as the servo takes it. All of it runs on the node's own thread."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from grasp_planner.motion.following.handover import ControllerState
from grasp_planner.motion.servo.output import Waypoint
from grasp_planner.ros.convert.standard import seconds_from_message
from grasp_planner.ros.diff_ik.messages import waypoints_message
from grasp_planner.ros.runtime.safety_clock import SafetyClock

_OLDEST_FEEDBACK = 0.1  # s; an older stamp is from another clock


class ControllerAction:
    """A `TrajectoryController`. Set `joint_names` before the first goal."""

    def __init__(self, node: Node, name: str, clock: SafetyClock) -> None:
        self.client, self._clock = ActionClient(node, FollowJointTrajectory, name), clock
        self.joint_names: Sequence[str] = ()
        self.state: ControllerState | None = None
        self.result: str | None = None
        self._accepted: ClientGoalHandle | None = None
        self._goals, self._canceled = 0, 0  # how many have been sent, and up to which they are canceled

    @property
    def is_running(self) -> bool:
        return self._goals > 0 and self.result is None

    def send(self, waypoints: list[Waypoint], now: float) -> None:
        self.state = self.result = None
        self._goals = number = self._goals + 1
        trajectory = waypoints_message(waypoints, self.joint_names, self._clock.to_stamp(now))
        reply = self.client.send_goal_async(
            FollowJointTrajectory.Goal(trajectory=trajectory),
            feedback_callback=lambda message: self._on_feedback(number, message.feedback),
        )
        reply.add_done_callback(lambda done: self._on_reply(number, done.result()))

    def cancel(self) -> None:
        self._canceled = self._goals
        if self._accepted:
            self._accepted.cancel_goal_async()

    def _on_reply(self, number: int, handle: ClientGoalHandle) -> None:
        if handle.accepted:
            self._accepted = handle
            handle.get_result_async().add_done_callback(lambda done: self._on_result(number, done))
            if number <= self._canceled:
                handle.cancel_goal_async()
        elif number == self._goals:
            self.cancel()  # the goal that this was to replace would run on
            self.result = "it rejected the goal; is it active, and does it drive exactly these joints?"

    def _on_result(self, number: int, done: Future) -> None:
        if number == self._goals:
            ended, self._accepted = done.result(), None
            is_success = ended.status == GoalStatus.STATUS_SUCCEEDED and not ended.result.error_code
            self.result = (
                "" if is_success else ended.result.error_string or "it ended the goal with no reason"
            )

    def _on_feedback(self, number: int, feedback: Any) -> None:
        names, points = list(feedback.joint_names), (feedback.desired, feedback.actual)
        is_whole = sorted(names) == sorted(self.joint_names) and all(
            len(p.positions) == len(names) for p in points
        )
        if number != self._goals or not is_whole:
            return
        positions = np.array([p.positions for p in points])[:, [names.index(n) for n in self.joint_names]]
        now, stamp = self._clock.now(), self._clock.from_stamp(seconds_from_message(feedback.header.stamp))
        if np.isfinite(positions).all():
            self.state = ControllerState(stamp if 0 <= now - stamp < _OLDEST_FEEDBACK else now, *positions)
