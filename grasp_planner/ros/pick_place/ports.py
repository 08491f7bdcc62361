"""The arm, the hand, the scorer and the traffic, as the executor takes them, over ROS."""

import math
import os
import time
from collections.abc import Mapping, Sequence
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
from grasp_planner.motion import Compliance, ContactPolicy, Ending
from grasp_planner.motion.touch.contact import USUAL_POLICY
from grasp_planner.msg import CompliantCommand, ServoStatus
from grasp_planner.pick_place import Follow, MotionEnd, Outcome, Score, Stop
from grasp_planner.pick_place.execution.ports import NEAR_ENOUGH, ArmReading
from grasp_planner.robot.hands import HandReading
from grasp_planner.ros.clients.hand import connect
from grasp_planner.ros.convert.contacts import score_request
from grasp_planner.ros.convert.standard import point_message, seconds_from_message, wrench_from_message
from grasp_planner.ros.convert.touch import compliance_message, weight_from_message
from grasp_planner.ros.convert.trajectories import trajectory_message
from grasp_planner.ros.convert.turns import cells_message, positions_from_message, positions_message
from grasp_planner.ros.convert.world import body_message
from grasp_planner.ros.diff_ik.claims import ENDING_CODES, TOKEN_PREFIX
from grasp_planner.ros.pick_place.link import Link
from grasp_planner.spatial import Array
from grasp_planner.srv import ClaimArm, ScoreGrasps, SetPayload, TakeTurns
from grasp_planner.world.finger_grip import Posture
from grasp_planner.world.overlay import Overlay
from grasp_planner.world.traffic import LEASE, Outlook, Turn

_HEARTBEAT = 0.05  # s
_AT_REST, _REST_TIME = 0.005, 0.1  # an arm that moves less than this far in this long has stopped


class RosArm:
    """An `ArmPort`. From `claim` to `release`, diff_ik takes no other sender's commands."""

    def __init__(self, link: Link) -> None:
        self._link, node = link, link.node
        self._token = TOKEN_PREFIX + os.urandom(4).hex()
        self._claimed: tuple[Overlay, ContactPolicy] | None = None  # what diff_ik has
        self.units = np.ones(len(link.robot.joints))
        """The arm's, once its description is known."""
        self._is_complying = False
        self._weighing_since = math.inf
        self._accepted: Future | None = None
        self._moving_at, self._refusal = 0.0, ""
        self._claims = node.create_client(ClaimArm, "diff_ik/_claim")
        self._trajectories = ActionClient(node, FollowJointTrajectory, "diff_ik/follow_joint_trajectory")
        self._payloads = node.create_client(SetPayload, "diff_ik/set_payload")
        self._commands = node.create_publisher(CompliantCommand, "diff_ik/_compliant_cmds", 1)
        beats = node.create_publisher(String, "diff_ik/_heartbeat", 1)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._heart = node.create_timer(
            _HEARTBEAT, lambda: beats.publish(String(data=self._token)), clock=steady, autostart=False
        )

    def absence(self) -> Stop | None:
        is_there = self._claims.service_is_ready() and self._payloads.service_is_ready()
        is_there = is_there and self._trajectories.server_is_ready()
        if is_there and self._link.status.state != ServoStatus.WAITING:
            return None
        return Stop(Outcome.SERVO_UNAVAILABLE, f"diff_ik is not ready: it is {self._link.servo_status}")

    def claim(self, overlay: Overlay, contact: ContactPolicy = USUAL_POLICY) -> str:
        """Returns "", or why not, as when another sender has the arm."""
        self._heart.reset()
        self._claimed, request = None, self._request(overlay)
        request.max_force, request.stop_at = contact.max_force or 0.0, contact.stop_at or 0.0
        request.pressing, request.during = contact.pressing, np.array(contact.during)
        request.may_touch = sorted(contact.may_touch)
        reply = _call(self._link, self._claims, request, Outcome.SERVO_UNAVAILABLE)
        self._claimed = (overlay, contact) if reply.success else None
        return "" if reply.success else str(reply.message)

    def release(self, overlay: Overlay) -> Future:
        """`overlay` has what the hand holds. This never waits or raises."""
        self._heart.cancel()
        self._claimed = None
        return self._claims.call_async(self._request(overlay, release=True))

    def read(self) -> ArmReading:
        now, q, status = self._link.listen(), self._link.q, self._link.status
        # An older weight is the last object's.
        is_fresh = seconds_from_message(status.header.stamp) > self._weighing_since
        weight = next(map(weight_from_message, status.weight), None) if is_fresh else None
        return ArmReading(
            now,
            q,
            next(map(wrench_from_message, status.wrench), None),
            status.least_force or math.inf,
            weight,
            self._link.others,
        )

    def start_weighing(self) -> None:
        _call(self._link, self._payloads, SetPayload.Request(weigh=True), Outcome.SERVO_UNAVAILABLE)
        self._weighing_since = seconds_from_message(self._link.status.header.stamp)

    def set_payload(self, mass: float, p_GM: Array) -> None:
        self._payloads.call_async(SetPayload.Request(mass=float(mass), center_of_mass=point_message(p_GM)))

    def comply(self, step: Follow, compliance: Compliance) -> MotionEnd | None:
        if refusal := self._claim_for(step):
            return MotionEnd(Ending.INTERRUPTED, refusal)
        self._is_complying = True
        self._commands.publish(compliance_message(compliance))
        self._link.pass_period()
        return MotionEnd.of(self._link.servo_status)

    def _claim_for(self, step: Follow) -> str:
        is_same = (
            self._claimed and self._claimed[0] is step.margins.overlay and self._claimed[1] == step.contact
        )
        return "" if is_same else self.claim(step.margins.overlay, step.contact)

    def start(self, step: Follow, is_exact: bool) -> None:
        self._refusal = self._claim_for(step)
        if self._refusal:
            return
        goal = FollowJointTrajectory.Goal(
            trajectory=trajectory_message(step.trajectory, self._link.robot.joints)
        )
        if not is_exact:
            goal.goal_tolerance = [
                JointTolerance(name=name, position=NEAR_ENOUGH * unit)
                for name, unit in zip(self._link.robot.joints, self.units.tolist(), strict=True)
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
            return MotionEnd(Ending.INTERRUPTED, self._refusal)
        link, ended = self._link, self._link.motion
        assert ended is not None
        link.pass_period()
        if link.status.state not in (ServoStatus.IDLE, ServoStatus.WAITING):
            self._moving_at = time.monotonic()
        if not ended.done():
            if time.monotonic() - self._moving_at > link.options.response_timeout:
                raise Stop(Outcome.SERVO_UNAVAILABLE, "diff_ik has lost the trajectory; did it restart?")
            return None
        result = ended.result()
        ending = next((each for each, code in ENDING_CODES.items() if code == result.error_code), None)
        if result.error_code >= FollowJointTrajectory.Result.SUCCESSFUL:
            self._link.motion = None
            return MotionEnd(ending or Ending.ARRIVED, result.error_string)
        self._claimed = None  # the claim may have lapsed
        words = result.error_string if ending else f"{result.error_string}; diff_ik is {link.servo_status}"
        return MotionEnd(ending or Ending.INTERRUPTED, words)

    def halt(self) -> None:
        link, ended, accepted = self._link, self._link.motion, self._accepted
        if self._is_complying:
            self._is_complying, ended = False, Future()
            self._commands.publish(compliance_message(Compliance(axes=())))
            ended.set_result(None)
        elif ended is None or accepted is None:
            return
        elif not ended.done():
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
        self._commanded: Posture | None = None

    def absence(self) -> Stop | None:
        return Stop(Outcome.GRIPPER_UNAVAILABLE, why) if (why := self._client.absence()) else None

    def check_cap(self, max_grip_force: float | None) -> None:
        """Raises `Stop` for a limit that the driver would not keep."""
        if (
            max_grip_force
            and max_grip_force < self._link.robot.gripper.max_force
            and self._client.ignores_force
        ):
            raise Stop(
                Outcome.GRIPPER_UNAVAILABLE, f"max_grip_force cannot be applied: {self._client.ignores_force}"
            )

    def command(self, width: Posture, force: float) -> None:
        self._commanded = width
        self._client.command(width, force)

    def read(self) -> HandReading:
        return self.reading_at(self._link.listen())

    def reading_at(self, now: float) -> HandReading:
        """As last heard."""
        positions, client = self._link.positions, self._client
        joints = self._link.robot.gripper.posture_in(positions)
        return HandReading(now, client.width(positions), client.is_busy, self._commanded, joints)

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


class RosTraffic:
    """A `TrafficPort`, through the world node."""

    def __init__(self, link: Link) -> None:
        self._link, self._client = link, link.node.create_client(TakeTurns, "world/_turns")
        renewal = TakeTurns.Request(verb=TakeTurns.Request.ADVANCE, arm=link.robot.arm)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._renewing = link.node.create_timer(
            LEASE / 6, lambda: self._client.call_async(renewal), clock=steady, autostart=False
        )

    def absence(self) -> Stop | None:
        is_there = self._client.service_is_ready()
        return None if is_there else Stop(Outcome.WORLD_UNAVAILABLE, f"no service at {self._client.srv_name}")

    def look(self, arm: str) -> Outlook:
        reply = self._ask(verb=TakeTurns.Request.LOOK, arm=arm)
        return Outlook(reply.ticket, positions_from_message(reply.ends))

    def reserve(self, arm: str, cells: np.ndarray, end: Mapping[str, float]) -> None:
        self._renewing.reset()
        self._ask(
            verb=TakeTurns.Request.RESERVE, arm=arm, cells=cells_message(cells), end=positions_message(end)
        )

    def advance(self, arm: str, rest: np.ndarray | None = None, entering: np.ndarray | None = None) -> Turn:
        request = {"cells": cells_message(rest), "next": cells_message(entering)}
        return Turn(self._ask(verb=TakeTurns.Request.ADVANCE, arm=arm, **request).answer)

    def release(self, arm: str) -> None:
        self._renewing.cancel()
        self._client.call_async(TakeTurns.Request(verb=TakeTurns.Request.RELEASE, arm=arm))

    def _ask(self, **fields: Any) -> Any:
        return _call(self._link, self._client, TakeTurns.Request(**fields), Outcome.WORLD_UNAVAILABLE)


def _call(link: Link, client: Client, request: Any, outcome: Outcome) -> Any:
    reply = client.call_async(request)
    try:
        return link.result_of(reply, Stop(outcome, f"{client.srv_name} did not answer"))
    finally:
        client.remove_pending_request(reply)
