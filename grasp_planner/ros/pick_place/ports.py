"""The arm, the hand and the scorer, as the executor takes them, over ROS."""

import os
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTolerance
from rclpy.action import ActionClient
from rclpy.client import Client
from rclpy.clock import Clock, ClockType
from rclpy.task import Future
from std_msgs.msg import String
from unique_identifier_msgs.msg import UUID

from grasp_planner.mechanics import Candidate, Load
from grasp_planner.motion.following.execution import Ending
from grasp_planner.msg import ServoStatus
from grasp_planner.pick_place import Follow, MotionEnd, Outcome, Score, Stop
from grasp_planner.pick_place.execution.ports import NEAR_ENOUGH, ArmReading
from grasp_planner.robot.hands import HandReading
from grasp_planner.ros.clients.hand import connect
from grasp_planner.ros.convert.contacts import score_request
from grasp_planner.ros.convert.trajectories import trajectory_message
from grasp_planner.ros.convert.world import body_message
from grasp_planner.ros.diff_ik.claims import TOKEN_PREFIX
from grasp_planner.ros.pick_place.link import Link
from grasp_planner.spatial import Array
from grasp_planner.srv import ClaimArm, ScoreGrasps
from grasp_planner.world.overlay import Overlay

_HEARTBEAT = 0.05  # s
_AT_REST, _REST_TIME = 0.005, 0.1  # an arm that moves less than this far in this long has stopped


class RosArm:
    """An `ArmPort`. From `claim` to `release`, diff_ik takes no other sender's commands."""

    def __init__(self, link: Link) -> None:
        self._link, node = link, link.node
        self._token = TOKEN_PREFIX + os.urandom(4).hex()
        self._overlay: Overlay | None = None  # that diff_ik has
        self._accepted: Future | None = None
        self._moving_at, self._refusal = 0.0, ""
        self._claims = node.create_client(ClaimArm, "diff_ik/_claim")
        self._trajectories = ActionClient(node, FollowJointTrajectory, "diff_ik/follow_joint_trajectory")
        beats = node.create_publisher(String, "diff_ik/_heartbeat", 1)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._heart = node.create_timer(
            _HEARTBEAT, lambda: beats.publish(String(data=self._token)), clock=steady, autostart=False
        )

    def absence(self) -> Stop | None:
        is_there = self._claims.service_is_ready() and self._trajectories.server_is_ready()
        if is_there and self._link.status.state != ServoStatus.WAITING:
            return None
        return Stop(Outcome.SERVO_UNAVAILABLE, f"diff_ik is not ready: it is {self._link.servo_status}")

    def claim(self, overlay: Overlay) -> str:
        """Returns "", or why not, as when another sender has the arm."""
        self._heart.reset()
        self._overlay = None
        reply = _call(self._link, self._claims, self._request(overlay), Outcome.SERVO_UNAVAILABLE)
        self._overlay = overlay if reply.success else None
        return "" if reply.success else str(reply.message)

    def release(self, overlay: Overlay) -> Future:
        """`overlay` has what the hand holds. This never waits or raises."""
        self._heart.cancel()
        self._overlay = None
        return self._claims.call_async(self._request(overlay, release=True))

    def read(self) -> ArmReading:
        return ArmReading(self._link.listen(), self._link.q)

    def start(self, step: Follow, is_exact: bool) -> None:
        self._refusal = "" if step.margins.overlay is self._overlay else self.claim(step.margins.overlay)
        if self._refusal:
            return
        goal = FollowJointTrajectory.Goal(
            trajectory=trajectory_message(step.trajectory, self._link.robot.joints)
        )
        if not is_exact:
            goal.goal_tolerance = [
                JointTolerance(name=name, position=NEAR_ENOUGH) for name in self._link.robot.joints
            ]
        name = UUID(uuid=list(bytes.fromhex(self._token) + os.urandom(8)))
        self._link.motion = ended = Future()
        self._accepted = accepted = Future()

        def on_accepted(reply: Future) -> None:
            accepted.set_result(reply.result())
            reply.result().get_result_async().add_done_callback(
                lambda got: ended.set_result(got.result().result)
            )

        ended.add_done_callback(self._link.announce)
        self._on_node_thread(
            lambda: self._trajectories.send_goal_async(goal, goal_uuid=name).add_done_callback(on_accepted)
        )
        self._moving_at = time.monotonic()

    def advance(self) -> MotionEnd | None:
        if self._refusal:
            return MotionEnd(Ending.STOPPED, self._refusal)
        link, ended = self._link, self._link.motion
        assert ended is not None
        link.pass_period()
        if link.status.state not in (ServoStatus.IDLE, ServoStatus.WAITING):
            self._moving_at = time.monotonic()
        if not ended.done():
            if time.monotonic() - self._moving_at > link.options.response_timeout:
                raise Stop(Outcome.SERVO_UNAVAILABLE, "diff_ik has lost the trajectory; did it restart?")
            return None
        if ended.result().error_code != FollowJointTrajectory.Result.SUCCESSFUL:
            self._overlay = None  # the claim may have lapsed
            return MotionEnd(Ending.STOPPED, f"{ended.result().error_string}; diff_ik is {link.servo_status}")
        self._link.motion = None
        return MotionEnd(Ending.ARRIVED, "arrived")

    def halt(self) -> None:
        link, ended, accepted = self._link, self._link.motion, self._accepted
        if ended is None or accepted is None:
            return
        if not ended.done():
            self._on_node_thread(
                lambda: accepted.add_done_callback(lambda _: accepted.result().cancel_goal_async())
            )
        deadline = time.monotonic() + link.options.silence_timeout
        q, since = link.q, link.now()
        while time.monotonic() < deadline and not (
            (ended.done() or link.silent_part()) and link.now() > since + _REST_TIME
        ):
            time.sleep(1 / link.options.rate)
            if np.abs(link.q - q).max() > _AT_REST:
                q, since = link.q, link.now()
        self._link.motion = None

    def _request(self, overlay: Overlay, release: bool = False) -> ClaimArm.Request:
        bodies = [body_message(body) for body in overlay.bodies]
        return ClaimArm.Request(token=self._token, release=release, bodies=bodies, hidden=overlay.hidden)

    def _on_node_thread(self, function: Any) -> None:
        """An action client may not be used from two threads."""
        assert self._link.node.executor is not None
        self._link.node.executor.create_task(function)


class RosHand:
    """A `HandPort`."""

    def __init__(self, link: Link) -> None:
        self._link, self._client = link, connect(link.node, link.robot.gripper)
        self._commanded: float | None = None

    def absence(self) -> Stop | None:
        return Stop(Outcome.GRIPPER_UNAVAILABLE, why) if (why := self._client.absence()) else None

    @property
    def width(self) -> float:
        return self._client.width(self._link.positions)

    def command(self, width: float, force: float) -> None:
        self._commanded = width
        self._client.command(width, force)

    def read(self) -> HandReading:
        return HandReading(self._link.listen(), self.width, self._client.is_busy, self._commanded)

    def wait(self) -> None:
        self._link.pass_period()


class RosScorer:
    def __init__(self, link: Link) -> None:
        self._link, self._client = link, link.node.create_client(ScoreGrasps, "grasp_scorer/score_grasps")
        self.position: Array = np.zeros(3)  # of the object, where the scorer draws its markers

    def absence(self) -> Stop | None:
        if self._client.service_is_ready():
            return None
        return Stop(Outcome.SCORER_UNAVAILABLE, f"no service at {self._client.srv_name}")

    def score(self, candidates: Sequence[Candidate], load: Load, max_force: float) -> list[Score]:
        request = score_request(candidates, load, max_force, self.position)
        reply = _call(self._link, self._client, request, Outcome.SCORER_UNAVAILABLE)
        if not reply.success:
            raise Stop(Outcome.INVALID_GOAL, f"the scorer refused it: {reply.message}")
        return [Score(g.index, g.feasible, g.required_force, g.reason) for g in reply.grasps]


def _call(link: Link, client: Client, request: Any, outcome: Outcome) -> Any:
    reply = client.call_async(request)
    try:
        return link.result_of(reply, Stop(outcome, f"{client.srv_name} did not answer"))
    finally:
        client.remove_pending_request(reply)
