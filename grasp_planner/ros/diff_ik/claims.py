"""A goal of pick_place has the arm to itself, for as long as that node is heard."""

import time
from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import String

from grasp_planner.errors import InputError
from grasp_planner.motion import ContactPolicy, Ending, Servo
from grasp_planner.motion.touch.contact import USUAL_POLICY
from grasp_planner.ros.convert.world import body_from_message
from grasp_planner.ros.diff_ik.surroundings import Surroundings
from grasp_planner.ros.runtime.side_thread import SideThread
from grasp_planner.srv import ClaimArm
from grasp_planner.world import World
from grasp_planner.world.overlay import Overlay

TOKEN_PREFIX = "c1a1aed0"  # marks the ids of a claimant's trajectories, also once its claim has lapsed
# A claimant's trajectory tells how it ended by these codes, which the standard action leaves unused.
ENDING_CODES = {Ending.TOUCHED: 1, Ending.CONTACT: -101, Ending.BLOCKED: -102, Ending.SENSOR_FAULT: -103}
_SILENT = 0.25  # s of real time without a heartbeat, after which its motion stops
_LAPSE = 2.0  # s, after which the arm is free for others


class Claims:
    def __init__(
        self, node: Node, side: SideThread, surroundings: Surroundings, servo: Callable[[], Servo | None]
    ) -> None:
        self._side, self._surroundings, self._servo = side, surroundings, servo
        self.token, self._heard = "", 0.0
        self.contact = USUAL_POLICY  # of the claimant's next trajectory
        # Best effort: a reliable reader would hold back every later beat until a lost one came again.
        node.create_subscription(String, "~/_heartbeat", self._on_heartbeat, qos_profile_sensor_data)
        side.node.create_service(ClaimArm, node.resolve_service_name("~/_claim"), self._on_claim)

    def watch(self) -> None:
        """On the main thread, at each tick."""
        if self.token and (silence := time.monotonic() - self._heard) > _SILENT:
            if servo := self._servo():
                servo.stop_trajectory("its sender has gone silent")
            if silence > _LAPSE:
                self._reserve("")
                self._side.soon(self._drop_overlay)

    def _on_heartbeat(self, message: String) -> None:
        if message.data == self.token:
            self._heard = time.monotonic()

    def _on_claim(self, request: ClaimArm.Request, response: ClaimArm.Response) -> ClaimArm.Response:
        try:
            overlay = Overlay(tuple(map(body_from_message, request.bodies)), tuple(request.hidden))
            overlay.over(self._surroundings.follower.world)  # refuses too many bodies
            limits = {name: getattr(request, name) or None for name in ("max_force", "stop_at")}
            contact = ContactPolicy(
                pressing=request.pressing,
                during=(request.during[0], request.during[1]),
                may_touch=frozenset(request.may_touch),
                **limits,
            )
            self._side.on_main(lambda: self._take(request.token, request.release))
        except InputError as error:
            return ClaimArm.Response(message=str(error))
        self._surroundings.overlay, self.contact = overlay, contact
        if request.release:
            self._drop_overlay()
        else:
            self._surroundings.refresh()
        return ClaimArm.Response(success=True)

    def _take(self, token: str, release: bool) -> None:
        if (servo := self._servo()) is None:
            raise InputError("there is no robot description yet")
        if token != self.token and (self.token or servo.is_in_use):
            raise InputError("another sender has the arm")
        if release:
            servo.stop_trajectory("its goal has ended")
        self._reserve("" if release else token)

    def _reserve(self, token: str) -> None:
        self.token, self._heard = token, time.monotonic()
        if servo := self._servo():
            servo.is_reserved = bool(token)

    def _drop_overlay(self) -> None:
        """With no world node to say what the hand holds, the goal's last word on that stands."""
        surroundings = self._surroundings
        if not self.token and surroundings.overlay:
            held = None if surroundings.follower.is_shared else World(surroundings.overlay.bodies).held
            surroundings.overlay = Overlay((held,)) if held else None
            surroundings.follower.catch_up()
            surroundings.refresh()
