"""The `~/follow_joint_trajectory` action. It runs on the side thread."""

import math
import traceback
from collections.abc import Callable, Sequence

import numpy as np
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTolerance
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from grasp_planner.errors import InputError, unknown_name
from grasp_planner.motion import Servo
from grasp_planner.motion.following.execution import Ending, Execution, Tolerances
from grasp_planner.motion.following.validation import admit
from grasp_planner.motion.touch.contact import USUAL_POLICY
from grasp_planner.ros.convert.standard import seconds_from_message, time_message
from grasp_planner.ros.convert.trajectories import WrongJointsError, point_message, trajectory_from_message
from grasp_planner.ros.diff_ik.claims import ENDING_CODES, TOKEN_PREFIX, Claims
from grasp_planner.ros.runtime.safety_clock import SafetyClock
from grasp_planner.ros.runtime.side_thread import SideThread
from grasp_planner.spatial import Array

Result = FollowJointTrajectory.Result

_FEEDBACK_PERIOD = 0.05  # s


class _StampError(InputError):
    pass


class TrajectoryServer:
    """Every goal is accepted, so that a refusal can give its reason. `wake` is called before one starts."""

    def __init__(
        self,
        node: Node,
        side: SideThread,
        claims: Claims,
        servo: Callable[[], Servo | None],
        clock: SafetyClock,
        wake: Callable[[], None],
    ) -> None:
        self._side, self._claims, self._servo, self._clock = side, claims, servo, clock
        self._wake = wake
        self._running: tuple[ServerGoalHandle, Execution, Future] | None = None
        self._open_goals, self._told_at = 0, -math.inf
        self._server = ActionServer(
            side.node,
            FollowJointTrajectory,
            node.resolve_topic_name("~/follow_joint_trajectory"),
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=10,
        )

    @property
    def is_idle(self) -> bool:
        return not self._open_goals

    def watch(self, now: float) -> None:
        """On the main thread, after each step."""
        if self._running is None:
            return
        handle, follower, ended = self._running
        if follower.is_done:
            self._running = None
            self._side.soon(lambda: ended.set_result(None))
        elif handle.is_cancel_requested:
            follower.stop("canceled")
        elif not 0 <= now - self._told_at < _FEEDBACK_PERIOD and not _token(handle).startswith(TOKEN_PREFIX):
            self._told_at = now
            self._side.soon(lambda: self._tell(handle, follower))

    async def _execute(self, handle: ServerGoalHandle) -> FollowJointTrajectory.Result:
        self._open_goals += 1
        try:
            follower, ended = self._start(handle)
            await ended
            assert follower.ending is not None
            code, message = _code(follower, _token(handle).startswith(TOKEN_PREFIX)), follower.message
        except InputError as error:
            codes = {WrongJointsError: Result.INVALID_JOINTS, _StampError: Result.OLD_HEADER_TIMESTAMP}
            code, message = codes.get(type(error), Result.INVALID_GOAL), str(error)
        except Exception as error:  # rclpy would answer with the code for success
            self._side.node.get_logger().error(traceback.format_exc())
            code, message = Result.INVALID_GOAL, repr(error)
        finally:
            self._open_goals -= 1
        if code >= Result.SUCCESSFUL:
            handle.succeed()
        else:
            (handle.canceled if handle.is_cancel_requested else handle.abort)()
        return Result(error_code=code, error_string=message)

    def _start(self, handle: ServerGoalHandle) -> tuple[Execution, Future]:
        goal, token, servo = handle.request, _token(handle), self._servo()
        if servo is None or (q := servo.measured_positions) is None:
            raise InputError("not ready: there is no robot description or no joint state yet")
        if goal.multi_dof_trajectory.points:
            raise InputError("multi_dof_trajectory must be empty")
        stamp, names = seconds_from_message(goal.trajectory.header.stamp), servo.arm.joint_names
        if stamp and abs(stamp - self._clock.stamp()) > servo.options.max_stamp_skew:
            raise _StampError(
                f"the stamp is {stamp - self._clock.stamp():+.1f} s from the clock; zero means now"
            )

        def check_sender() -> None:
            if self._claims.token != token * token.startswith(TOKEN_PREFIX):
                raise InputError(
                    "a goal of pick_place has the arm" if self._claims.token else "its claim has lapsed"
                )
            if servo.is_in_use or self._running:
                raise InputError("another sender is moving the arm")

        check_sender()
        trajectory = trajectory_from_message(goal.trajectory, names, q)
        defaults = Tolerances().for_each_joint(servo.arm)
        tolerances = Tolerances(
            _tolerances(goal.path_tolerance, names, defaults.path),
            _tolerances(goal.goal_tolerance, names, defaults.goal),
            _tolerances(goal.goal_tolerance, names, defaults.arrival),
            seconds_from_message(goal.goal_time_tolerance) or defaults.goal_time,
        )
        # pick_place plans to the preset's limits, which this node's parameters may have lowered.
        is_claimant = token == self._claims.token
        contact = self._claims.contact if is_claimant else USUAL_POLICY
        admitted = admit(trajectory, q, servo.arm, servo.options, servo.collision, is_claimant, contact)

        def begin() -> tuple[Execution, Future]:
            self._wake()
            check_sender()
            if servo is not self._servo():
                raise InputError("the robot description has changed")
            self._running = handle, servo.follow(admitted, self._clock.now(), tolerances), Future()
            return self._running[1:]

        return self._side.on_main(begin)

    def _tell(self, handle: ServerGoalHandle, follower: Execution) -> None:
        servo, time = self._servo(), follower.time
        if handle.is_active and servo and (q := servo.measured_positions) is not None:
            desired, none = follower.trajectory.positions(time), np.empty(0)
            feedback = FollowJointTrajectory.Feedback(
                joint_names=servo.arm.joint_names,
                desired=point_message(time, desired, none),
                actual=point_message(time, q, none),
                error=point_message(time, servo.arm.difference(desired, q), none),
            )
            feedback.header.stamp = time_message(self._clock.stamp())
            handle.publish_feedback(feedback)


def _code(execution: Execution, is_claimant: bool) -> int:
    if is_claimant and execution.ending in ENDING_CODES:
        return ENDING_CODES[execution.ending]
    if execution.ending is Ending.ARRIVED:
        return int(Result.SUCCESSFUL)
    is_short = execution.ending is Ending.BLOCKED and execution.is_at_end
    return int(Result.GOAL_TOLERANCE_VIOLATED if is_short else Result.PATH_TOLERANCE_VIOLATED)


def _token(handle: ServerGoalHandle) -> str:
    return bytes(handle.goal_id.uuid[:8]).hex()


def _tolerances(given: Sequence[JointTolerance], names: Sequence[str], default: Array | float) -> Array:
    """As control_msgs defines them: zero keeps the default, and a negative one lifts it."""
    tolerances = np.full(len(names), default)
    for tolerance in given:
        if tolerance.name not in names:
            raise unknown_name("joint", tolerance.name, names)
        if tolerance.position:
            tolerances[names.index(tolerance.name)] = (
                tolerance.position if tolerance.position > 0 else math.inf
            )
    return tolerances
