"""One goal of `pick_place`, from its sending to its result.

It speaks the action's own services. rclpy's `ActionClient` cannot cancel a goal once Ctrl-C has ended its
context, and waits for ever on a node that has died.
"""

import contextlib
import threading
import time
import uuid
from typing import Any

from action_msgs.msg import GoalInfo, GoalStatus
from action_msgs.srv import CancelGoal
from rcl_interfaces.srv import GetParameterTypes
from rclpy.task import Future
from unique_identifier_msgs.msg import UUID

from grasp_planner.client.connection import POLL, Connection, NodeUnavailable
from grasp_planner.errors import GraspPlannerError
from grasp_planner.pick_place import Outcome

SILENCE = 10.0  # s after which a node counts as dead
_PING_PERIOD = 1.0  # s


class Result:
    """The action's result, with all of its fields, such as `message` and `holding`, and an `outcome`."""

    def __init__(self, fields: Any) -> None:
        self._fields = fields
        self.outcome = next(each for each in Outcome if getattr(fields, each.name) == fields.error_code)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_fields"), name)

    def __repr__(self) -> str:
        return f"Result({self.outcome}: {self.message})"


class GoalFailed(GraspPlannerError):
    """A goal ended with any `outcome` but success. `holding` says whether the hand still holds an object."""

    def __init__(self, outcome: Outcome, message: str, holding: bool, result: Result | None = None) -> None:
        super().__init__(f"{outcome}: {message}")
        self.outcome, self.message, self.holding, self.result = outcome, message, holding, result


class GoalTimedOut(GoalFailed, TimeoutError):
    """A goal ran past its time-out, and has been cancelled."""


class Task:
    """A goal that has been started. `feedback` is its newest, with a `phase`, or None before the first."""

    def __init__(self, connection: Connection, name: str, kind: Any, goal: Any, timeout: float) -> None:
        self.feedback: Any = None
        self._connection, self._service, self._types = connection, f"pick_place/{name}/_action", kind.Impl
        self._id, self._goal = UUID(uuid=list(uuid.uuid4().bytes)), goal
        self._timeout, self._began, self._is_late = timeout, time.monotonic(), False
        self._ended = threading.Event()
        self._ending: Result | NodeUnavailable | None = None
        self._heard, self._is_accepted, self._is_cancelled = self._began, False, False

    def start(self) -> None:
        request = self._types.SendGoalService.Request(goal_id=self._id, goal=self._goal)
        reply = self._connection.send(
            self._types.SendGoalService, f"{self._service}/send_goal", request, SILENCE
        )
        self._heard = time.monotonic()
        reply.add_done_callback(self._on_accepted)

    def done(self) -> bool:
        """Whether `result` would return or raise at once."""
        return self._ended.is_set()

    def result(self) -> Result:
        """Wait for the end. Raises `GoalFailed` or `NodeUnavailable`. Ctrl-C cancels the goal first."""
        try:
            while not self._ended.wait(POLL) and self._connection.is_open:
                pass
        finally:
            self.cancel()
        if not isinstance(result := self._ending, Result):
            raise result or NodeUnavailable("ROS was shut down, and the goal was cancelled")
        if result.outcome is Outcome.SUCCEEDED:
            return result
        if self._is_late and result.outcome is Outcome.CANCELED:
            raise GoalTimedOut(result.outcome, f"it took over {self._timeout:g} s", result.holding, result)
        raise GoalFailed(result.outcome, result.message, result.holding, result)

    def cancel(self) -> None:
        """Stop the arm, and wait until the goal has ended. The hand keeps what it holds."""
        if self.done():
            return
        self._is_cancelled, deadline = True, time.monotonic() + SILENCE
        while self._connection.is_open and not self.done() and time.monotonic() < deadline:
            with contextlib.suppress(NodeUnavailable, RuntimeError):  # the context may end meanwhile
                self._ask_to_cancel(self._connection, 0.0)
            self._ended.wait(_PING_PERIOD / 4)
        if not self.done() and not self._connection.is_open:
            with contextlib.closing(Connection(self._connection.node.get_namespace())) as fresh:
                while time.monotonic() < deadline and not self.done():
                    self._ask_to_cancel(fresh, SILENCE).add_done_callback(lambda _: self._ended.set())
                    self._ended.wait(_PING_PERIOD)

    def hear(self, message: Any) -> None:
        if bytes(message.goal_id.uuid) == bytes(self._id.uuid):
            self.feedback = message.feedback

    def watch(self) -> None:
        """Call it each second, on the connection's thread."""
        now, connection = time.monotonic(), self._connection
        self._is_late |= now > self._began + self._timeout and not self._is_cancelled
        with contextlib.suppress(NodeUnavailable):
            if self._is_late or now > self._heard + SILENCE:
                self._ask_to_cancel(connection, 0.0)
            service, request = "pick_place/get_parameter_types", GetParameterTypes.Request()
            connection.send(GetParameterTypes, service, request, 0.0).add_done_callback(self._on_ping)
        if now > self._heard + SILENCE:
            self._end(NodeUnavailable(f"pick_place has not answered for {SILENCE:g} s"))

    def _on_accepted(self, _: Future) -> None:
        self._is_accepted = True
        self._ask_for_result()

    def _on_ping(self, _: Future) -> None:
        """After a gap it may be a new node, which does not know the goal and will say so."""
        silence, self._heard = time.monotonic() - self._heard, time.monotonic()
        if silence > 1.5 * _PING_PERIOD or not self._is_accepted:
            self._ask_for_result()

    def _ask_for_result(self) -> None:
        kind = self._types.GetResultService
        client = self._connection.client(kind, f"{self._service}/get_result")
        client.call_async(kind.Request(goal_id=self._id)).add_done_callback(self._on_result)

    def _on_result(self, reply: Future) -> None:
        if reply.result().status != GoalStatus.STATUS_UNKNOWN:
            self._end(Result(reply.result().result))
        elif self._is_accepted or time.monotonic() > self._began + 2 * SILENCE:
            self._end(NodeUnavailable("pick_place does not know the goal; did it restart?"))

    def _ask_to_cancel(self, connection: Connection, patience: float) -> Future:
        request = CancelGoal.Request(goal_info=GoalInfo(goal_id=self._id))
        return connection.send(CancelGoal, f"{self._service}/cancel_goal", request, patience)

    def _end(self, ending: Result | NodeUnavailable) -> None:
        self._ending = self._ending or ending
        self._ended.set()
