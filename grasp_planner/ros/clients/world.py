"""A node's own copy of the world, kept in step with the world node when there is one."""

import functools
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import UInt8MultiArray

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.options import Options, option
from grasp_planner.robot import RobotPreset
from grasp_planner.ros.clients.large_bodies import LargeBodies
from grasp_planner.ros.convert.standard import LATCHED
from grasp_planner.ros.convert.world import edit_request
from grasp_planner.ros.convert.world_state import StateReader
from grasp_planner.ros.runtime.parameters import declare_options
from grasp_planner.ros.runtime.queues import waiting_messages
from grasp_planner.spatial import Array
from grasp_planner.srv import EditWorld
from grasp_planner.world import World
from grasp_planner.world.arms import ArmsView
from grasp_planner.world.edit import Edit
from grasp_planner.world.sharing import Replica

_RETRY_PERIOD = 0.5  # s
_PATIENCE = 4  # retry periods to wait for an answer, before asking again
_DELIVERY_WAIT = 3.0  # s


@dataclass(frozen=True, kw_only=True)
class FollowerOptions(Options):
    require_world: bool = option(False, "Wait for the world node. Else it is followed only if it is there.")
    arm: str = option("", "The name of this node's arm, in a cell of several that share the world.")


class WorldFollower:
    """A `WorldPort`, which any thread may use.

    `locate(frame)` gives a frame's pose in the one that the node works in, or raises `InputError`.
    `host` takes the callbacks in place of `node`, and `on_change` is called from them.
    A node that grips things gives its `robot`.
    """

    def __init__(
        self,
        node: Node,
        locate: Callable[[str], Array],
        on_change: Callable[[], None] = lambda: None,
        host: Node | None = None,
        robot: RobotPreset | None = None,
    ) -> None:
        options = declare_options(node, FollowerOptions, arm=robot.arm if robot else "")
        self._is_required = options.require_world or bool(options.arm)
        tool = (robot.flange_frame, robot.X_FG) if robot else ()
        self._view = ArmsView(options.arm, *tool) if options.arm else None
        self._locate, self._on_change, self._host = locate, on_change, host or node
        self._replica, self._lock = Replica(), threading.RLock()
        self._unread: UInt8MultiArray | None = None
        self._reader = StateReader(LargeBodies(self._host, node.resolve_service_name("world/_body")).fetch)
        self._X_FW, self._fault, self._was_missing = np.eye(4), "", ""
        self._asked: list[Future] = []
        self._waited = 0
        self._news = Future()
        self._topic = node.resolve_topic_name("world/state")
        topic, service = f"{self._topic}/_packed", node.resolve_service_name("world/_edit")
        group = MutuallyExclusiveCallbackGroup()  # its own, since the node's callbacks may await `delivered`
        self._states = self._host.create_subscription(
            UInt8MultiArray, topic, self._on_state, LATCHED, callback_group=group
        )
        self._edits = self._host.create_client(EditWorld, service, callback_group=group)
        self._host.create_timer(_RETRY_PERIOD, self._retry, group, Clock(clock_type=ClockType.STEADY_TIME))

    @property
    def world(self) -> World:
        return self._view.own(self._replica.world) if self._view else self._replica.world

    @property
    def paused(self) -> bool:
        return self._replica.paused

    @property
    def speed_scale(self) -> float | None:
        return self._replica.speed_scale

    @property
    def is_shared(self) -> bool:
        """Whether a world node has been heard."""
        return self._replica.state is not None

    @property
    def missing(self) -> str:
        """Why `world` may lack something that the world node knows, or "" if it does not."""
        topic = self._topic
        is_due = not self.is_shared and (self._is_required or self._host.count_publishers(topic))
        return self._fault or (f"nothing on {topic}" if is_due else "")

    def edit(self, edit: Edit) -> None:
        """Raises `InputError` if there would be too many bodies."""
        with self._lock:
            self._replica.edit(self._view.shared(edit) if self._view else edit)
            self._send()

    async def delivered(self) -> bool:
        """Wait until any world node has published every edit, so that a caller's next request finds them.

        Returns False after a few seconds without that. The edits are still sent later.
        """
        deadline = time.monotonic() + _DELIVERY_WAIT
        while self._replica.unsent and (self.is_shared or self.missing):
            if time.monotonic() > deadline:
                return False
            if self._news.done():
                self._news = Future()
            await self._news
        return True

    def catch_up(self) -> None:
        """Read a state that has come but has not had its turn, as when a request follows an update."""
        for message in waiting_messages(self._states):
            self._unread = message
        self._read()

    def _on_state(self, message: UInt8MultiArray) -> None:
        self._unread = message
        self._read()

    def _read(self) -> None:
        if (message := self._unread) is None:
            return
        try:
            state, X_WF = self._reader.read(message, self._locate)
        except InputError as error:
            self._fault = f"the world cannot be used: {error}"
        else:
            with self._lock:
                self._unread, self._fault, self._X_FW = None, "", spatial.invert(X_WF)
                self._replica.hear(state)
                if self._replica.lost:
                    self._send()
        self._on_change()

    def _retry(self) -> None:
        self._read()
        with self._lock:
            self._waited += 1
            if self._waited > _PATIENCE or all(reply.done() for reply in self._asked):
                self._send()
        self._news.set_result(None)
        if (missing := self.missing) != self._was_missing:
            self._was_missing = missing
            self._on_change()

    def _send(self) -> None:
        """Whatever the world node lacks. Sending it twice does no harm."""
        lost, unsent = self._replica.lost, self._replica.unsent
        if not (lost or unsent) or not self.is_shared or not self._edits.service_is_ready():
            return
        for reply in self._asked:
            self._edits.remove_pending_request(reply)
        self._asked, self._waited = [], 0
        if lost:
            request = edit_request(lost.as_edit(), self._X_FW, lost.history, lost.world.version)
            self._asked.append(self._edits.call_async(request))
        if unsent:
            self._asked.append(self._edits.call_async(edit_request(unsent, self._X_FW)))
            self._asked[-1].add_done_callback(functools.partial(self._on_reply, unsent))

    def _on_reply(self, edit: Edit, reply: Future) -> None:
        if reply.result() and reply.result().success:
            with self._lock:
                self._replica.note_done(edit, reply.result().history, reply.result().version)
            self._news.set_result(None)
            self._on_change()
