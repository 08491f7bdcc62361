"""The safety state around the solver: which command is in force, when to stop, and when to fall silent."""

import dataclasses
import math
from collections.abc import Callable, Sequence

from numpy.typing import ArrayLike

from grasp_planner import spatial, values
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.motion.constraints import Constraint
from grasp_planner.motion.following.execution import Ending, Execution, Tolerances
from grasp_planner.motion.following.follower import Follower
from grasp_planner.motion.following.handover import Handover, TrajectoryController
from grasp_planner.motion.following.validation import Admitted, admit, check_start
from grasp_planner.motion.options import ServoOptions
from grasp_planner.motion.servo.commands import Command, JogCommand, PoseCommand, TwistCommand, checked
from grasp_planner.motion.servo.feedback import JointFeedback
from grasp_planner.motion.servo.output import JointCommand, Waypoint
from grasp_planner.motion.servo.reflex import alarm, sensor_fault
from grasp_planner.motion.servo.report import summary
from grasp_planner.motion.servo.stream import REST_TIME, Stream
from grasp_planner.motion.servo.watchdog import WatchdogOptions
from grasp_planner.motion.solver.diff_ik import DiffIK
from grasp_planner.motion.solver.step_solver import Solution
from grasp_planner.motion.status import Reason, State, Status
from grasp_planner.motion.touch.admittance import Compliance, CompliantCommand
from grasp_planner.motion.touch.contact import USUAL_POLICY, ContactPolicy
from grasp_planner.motion.touch.residual import MOVING, RESTING, TOUCHING
from grasp_planner.motion.touch.retreat import Retreat
from grasp_planner.motion.touch.sense import Touch
from grasp_planner.motion.trajectory import Trajectory
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.robot.limits import USUAL_JERK_TIME
from grasp_planner.spatial import Array

_STALL = 0.1  # s between steps, or three periods if that is more. By then the watchdog may have acted.
_JUMP_CONFIRMED = 0.2  # s for which reports that jumped must last, at rest, to be believed
_WATCHDOG_DELAY = WatchdogOptions().timeout + 2 / WatchdogOptions().rate
_OTHER_SENDER_SHOWN = 0.5  # s for which the status tells of a command that was ignored
_PRESSING = {Reason.CONTACT, Reason.NOT_FOLLOWING, Reason.SATURATED_WRENCH}  # faults that a retreat answers


class Servo:
    """Feed it joint states and commands as they arrive, and call `step` at the rate. Times are in seconds.

    A bad command raises nothing: it ends the one in force, and `status` says why.
    One sender has the arm at a time: while a trajectory runs, or `is_reserved` is set, commands are ignored.
    Set `has_watchdog` while a watchdog guards the output, and pass its stops to `note_watchdog_stop`.
    Set `controller` while a trajectory controller's action is there, and trajectories go to that whole.
    Give `touch` the readings of any force sensor, and contact then stops the arm.
    """

    def __init__(
        self,
        arm: Arm,
        options: ServoOptions | None = None,
        collision: CollisionModel | None = None,
        extra_constraints: Sequence[type[Constraint]] = (),
    ) -> None:
        self.arm, self.collision = arm, collision
        self.options = options or ServoOptions()
        self.solver = DiffIK(arm, self.options, collision, extra_constraints)
        self.touch = Touch(arm, self.options, collision)
        self._holds: dict[str, str] = {}
        self.has_watchdog = self.is_reserved = False
        self._speed_scale = 1.0
        self._execution: Follower | Handover | None = None
        self._retreat: Retreat | None = None
        self._coasting_policy = USUAL_POLICY  # of the last motion, until the arm is at rest
        self.controller: TrajectoryController | None = None
        self.last_error: Exception | None = None
        self._forget(-math.inf)

    def _forget(self, now: float) -> None:
        self._now, self._is_unsteady = now, False
        self._arrival = self._other_sender_heard = -math.inf
        self.abandon_trajectory("the clock was set back")
        self._feedback = JointFeedback(self.arm)
        self._stream = Stream(self.arm, self.options, self._feedback)
        self._command: Command | CompliantCommand | None = None
        self._ended: dict[str, str] = {}
        self._latched: dict[str, str] = {}  # faults that last until the sender lets go
        self._solution: Solution | None = None

    def set_output(self, output: str) -> None:
        """Change the form of command. Raises `InputError` unless the servo is silent."""
        if not self.is_silent:
            raise InputError("the output cannot change while the arm is being commanded")
        self.options = dataclasses.replace(self.options, output=output)
        self.abandon_trajectory("the controller has changed")
        self._stream = Stream(self.arm, self.options, self._feedback)

    @property
    def is_silent(self) -> bool:
        """At rest and sending nothing, so that another sender can take over."""
        return self._is_quiet and not self._is_moving

    @property
    def _is_quiet(self) -> bool:
        """Nothing is streamed, though the controller may have a goal."""
        return self._now >= self._stream.silent_from

    @property
    def _is_moving(self) -> bool:
        return self._stream.reference.is_moving or self._handover is not None

    @property
    def _handover(self) -> Handover | None:
        """The trajectory that the controller is running."""
        execution = self._execution
        return execution if isinstance(execution, Handover) and not execution.is_at_rest else None

    @property
    def is_in_use(self) -> bool:
        """A trajectory runs, or a command is moving the arm."""
        return bool(self._execution or self._retreat or self._stream.reference.is_moving)

    @property
    def speed_scale(self) -> float:
        """From 0 to 1. It slows any motion along its path, and may be set at any time."""
        return self._speed_scale

    @speed_scale.setter
    def speed_scale(self, scale: float) -> None:
        values.check_range(values.as_number(scale), 0, 1)
        self._speed_scale = float(scale)

    @property
    def warnings(self) -> tuple[str, ...]:
        """The guards that this robot's description leaves off."""
        torque = self.arm.warnings if self.options.limit_torque else ()
        return torque + self.touch.warnings + (self.collision.warnings if self.collision else ())

    @property
    def measured_positions(self) -> Array | None:
        """The last that were believed, or None until every joint has been reported."""
        return self._feedback.positions if self._feedback.complete_at > -math.inf else None

    def update_joints(
        self, names: Sequence[str], positions: Sequence[float] | Array, now: float, stamp: float = 0.0
    ) -> bool:
        """A report of any joints, in any order. Joints outside the arm go to the collision model.

        `stamp` is when it was measured, and zero means now. Returns False if it was of no use or set aside.
        """
        self._notice_rewind(now)
        resting_at = None if self._is_moving else self._stream.reference.q
        others = self._feedback.update(names, positions, now, stamp, resting_at)
        if others and self.collision:
            self.collision.set_joints(others)
        return others is not None

    def note_watchdog_stop(self, now: float) -> None:
        """The watchdog has brought the arm to rest while steps were missed."""
        self._stream.watchdog_stopped = now - self._now > self._stream.longest_step

    def command_twist(self, twist: ArrayLike, now: float, frame: str = "", stamp: float = 0.0) -> None:
        """A twist at the tool point, in the axes of one of `arm.frames`. A zero `stamp` means now."""
        if self._admit(now, stamp, frame):
            try:
                self._command = TwistCommand(checked(twist, 6, "the twist"), frame or self.arm.base_frame)
            except InputError as error:
                self.refuse(Reason.INVALID_COMMAND, str(error), now)

    def command_jog(
        self, names: Sequence[str], velocities: ArrayLike, now: float, stamp: float = 0.0
    ) -> None:
        """Velocities for some of the arm's joints. The others stay still."""
        if self._admit(now, stamp):
            try:
                self._command = JogCommand.of(names, velocities, self.arm.joint_names)
            except InputError as error:
                self.refuse(Reason.INVALID_COMMAND, str(error), now)

    def command_pose(self, X_FT: ArrayLike, now: float, frame: str = "", stamp: float = 0.0) -> None:
        """A target for the tool, in one of `arm.frames` as it is now. It too must be repeated."""
        if self._admit(now, stamp, frame):
            try:
                X_FT = spatial.as_pose(X_FT, "the pose target")
                checked(X_FT[:3, 3], 3, "the pose target")
                q = self._stream.reference.q if self._stream.reference.is_moving else self._feedback.positions
                X_BF = self.arm.frame_pose(frame or self.arm.base_frame, q)
                self._command = PoseCommand(X_BF @ X_FT, self.options)
            except InputError as error:
                self.refuse(Reason.INVALID_COMMAND, str(error), now)

    def command_compliant(
        self, compliance: Compliance, now: float, stamp: float = 0.0, is_owner: bool = False
    ) -> None:
        """Yield, or press, along some axes. It too must be repeated. `is_owner` passes `is_reserved`."""
        if self._admit(now, stamp, is_owner=is_owner):
            if isinstance(self._command, CompliantCommand):
                self._command.compliance = compliance
            else:
                self._command = CompliantCommand(compliance, self.touch)

    def follow(
        self,
        trajectory: Trajectory | Admitted,
        now: float,
        tolerances: Tolerances | None = None,
        contact: ContactPolicy = USUAL_POLICY,
    ) -> Execution:
        """Start a trajectory. What it returns tells how it goes and ends, and can stop it.

        One that has been admitted has its own `contact`.
        Raises `InputError` if it breaks a limit or collides, or if the arm is elsewhere, in use or halted.
        """
        self._notice_rewind(now)
        if faults := self._faults(now):
            raise InputError(f"the servo is {Status(State.HALTED, faults)}")
        if self.is_in_use:
            raise InputError("another sender is moving the arm")
        q = self._feedback.positions
        if isinstance(trajectory, Trajectory):
            trajectory = admit(trajectory, q, self.arm, self.options, self.collision, contact=contact)
        check_start(trajectory.trajectory, q, self.arm)
        self._command, self._ended = None, {}
        watched = trajectory, (tolerances or Tolerances()).for_each_joint(self.arm), self.collision
        if fault := sensor_fault(self.touch, trajectory.contact):
            refused = Execution(*watched)
            fault.end(refused, self.touch)
            refused.is_at_rest, refused.must_back_off = True, False
            return refused
        # Only the stream is smoothed, so a jerk limit below the usual one needs that.
        if self.controller and self.arm.limits.jerk_time <= USUAL_JERK_TIME + 1e-9:
            self._execution = Handover(*watched, self.controller, self._stream.guard, self.options)
        else:
            self._execution = Follower(*watched, self.options.max_lag)
        return self._execution

    def stop_trajectory(self, message: str) -> None:
        """Brake along the path of any that runs. `message` is the reason that it will give."""
        if self._execution:
            self._execution.stop(message)

    def abandon_trajectory(self, message: str) -> None:
        """End any that runs at once. The arm then brakes as after any other command."""
        if self._execution:
            self._execution.abandon(message)
            self._execution.must_back_off = False
        self._execution = self._retreat = None

    def refuse(self, reason: str, detail: str, now: float) -> None:
        """Note a command that cannot be used. The arm stops, and the reason stands until the next command."""
        if not self._has_other_sender(now):
            self._command, self._arrival, self._ended = None, now, {reason: detail}

    def hold(self, reason: str, active: bool = True, detail: str = "") -> None:
        """Stop the arm and ignore commands for as long as `reason`, such as a pause, is active."""
        if active:
            self._holds[reason], self._command = detail, None
            if reason == Reason.PAUSED:
                self._stream.reference.trust_readings()
                self._feedback.is_frozen = False
        else:
            self._holds.pop(reason, None)

    def fail(self, error: Exception) -> None:
        """Something that the servo depends on has raised. The arm stops until the sender lets go."""
        self._latched[Reason.INTERNAL_ERROR] = repr(error)

    def step(self, now: float) -> JointCommand | None:
        """What to send to the arm, or None to send nothing.

        An exception in the solver or a constraint stops the arm, and is kept in `last_error`.
        """
        self._notice_rewind(now)
        stream, elapsed = self._stream, now - self._now
        if elapsed <= 0 or (self.is_stalled(now) and stream.is_waking(now, self._now, self.has_watchdog)):
            return None
        was_quiet, self._now, self._solution, self._is_unsteady = self._is_quiet, now, None, False
        dt = stream.period if was_quiet or elapsed > stream.longest_step else elapsed
        try:
            wanted = self._solve(now, elapsed, dt, was_quiet)
        except Exception as error:
            self.fail(error)
            self.abandon_trajectory(f"{Reason.INTERNAL_ERROR} ({error!r})")
            self.last_error = error
            wanted = None if was_quiet else stream.guard.braking(stream.reference.q, dt)
        if wanted is None:
            return None
        command = stream.send(wanted, dt, now)
        self._heed_guard()
        return command

    def waypoints(self, command: JointCommand) -> list[Waypoint]:
        """The last step's command for a trajectory controller, as `JointCommand.waypoints` describes it."""
        stop_time = self.solver.stop_time(command.position, command.velocity)
        stream = self._stream
        return command.waypoints(
            stop_time, stream.velocity_before, self._feedback.shares_clock, stream.last_step
        )

    @property
    def status(self) -> Status:
        """As of the last step."""
        now, reference = self._now, self._stream.reference
        scale = self._speed_scale * (1.0 if self._is_quiet else reference.speed_factor)
        state, reasons, fraction = summary(self._faults(now) | self._ended, self._solution, scale)
        if not self._is_quiet and (joints := reference.not_following()):
            reasons.setdefault(Reason.NOT_FOLLOWING, ", ".join(joints))
        if self._solution and self._speed_scale < 1:
            reasons[Reason.SPEED_SCALE] = f"{self._speed_scale:g}"
        if self.touch.fault:
            reasons.setdefault(self.touch.fault, "")
        if self._is_unsteady:
            reasons[Reason.UNSTEADY_JOINT_STATES] = "the arm must be still before commands start"
        if now - self._other_sender_heard < _OTHER_SENDER_SHOWN:
            reasons[Reason.OTHER_SENDER] = "commands are ignored while a trajectory or a goal has the arm"
        heard = self._arrival, self._feedback.complete_at
        ages = [max(now - time, 0.0) if time > -math.inf else math.inf for time in heard]
        return Status(state, reasons, fraction, *ages)

    def is_stalled(self, now: float) -> bool:
        """Whether the last step is so long past that its command, if still unsent, must be dropped."""
        return now - self._now > max(_STALL, 3 * self._stream.period)

    def _solve(self, now: float, elapsed: float, dt: float, was_quiet: bool) -> Array | None:
        """The velocity that is wanted, or None to send nothing."""
        stream = self._stream
        if self._command and now - self._arrival > self.options.command_timeout + 1e-9:
            self._command, self._ended = None, {Reason.COMMAND_TIMEOUT: ""}
        if isinstance(self._execution, Follower) and not was_quiet and elapsed > _STALL + stream.longest_step:
            self.abandon_trajectory(f"the servo stalled for {elapsed:.2f} s")
        self._review_feedback(now)
        self._feel(now)
        if faults := self._faults(now):
            self.stop_trajectory(message := f"the servo is {Status(State.HALTED, faults)}")
            if self._retreat and faults.keys() - _PRESSING:
                self.abandon_trajectory(message)
        is_shut_out = faults or (self.is_reserved and not isinstance(self._command, CompliantCommand))
        command = self._retreat or self._execution or (None if is_shut_out else self._command)
        if isinstance(command, Handover):
            if was_quiet:
                self._watch_handover(command, now, min(elapsed, stream.longest_step))
            command = None
        if was_quiet and command is None:
            return None
        if was_quiet or (command and not stream.reference.has_started):
            self._is_unsteady = not stream.may_start(now)
            if self._is_unsteady:
                if self._execution and self._execution.ending and not self._retreat:
                    self.abandon_trajectory(self._execution.message)
                return None
            stream.start(now)
        else:
            coasted = stream.go_on(now, elapsed, dt, self.solver.stop_time)
            if isinstance(command, Follower):
                command.skip(coasted)
            if (stuck := stream.reference.stuck()) and Reason.NOT_FOLLOWING not in self._latched:
                self._latched[Reason.NOT_FOLLOWING] = joints = ", ".join(stuck)
                if self._execution:
                    self._execution.stop(f"the arm is not following: {joints}", Ending.BLOCKED)
                elif not self._retreat:
                    self._back_off(stream.guard.trail)
        if self._heed_guard():
            return None

        self.solver.coasting = _WATCHDOG_DELAY if self.has_watchdog else 0.0
        scale = self._speed_scale * stream.reference.speed_factor
        q, v = stream.reference.q + stream.guard.lead, stream.guard.unsmoothed
        if command is None:
            return self.solver.brake(q, v, dt).velocity
        if isinstance(command, Retreat):
            stream.keep_up(now)
            return self._go_back(command, q, v, dt)
        if isinstance(command, Follower):
            self._solution = command.solve(self.solver, q, v, self._feedback.positions, scale, dt)
            if command.is_at_rest:
                self._finish(command, stream.guard.trail)
        else:
            self.solver.may_touch = command.contact.may_touch
            self._solution = command.solve(self.solver, q, v, scale, dt)
        stream.keep_up(now)
        return self._solution.velocity

    def _feel(self, now: float) -> None:
        """Bring `touch` up to date, and stop the motion in force if it says so."""
        touch, execution, feedback = self.touch, self._execution, self._feedback
        command = execution or (None if self._latched else self._command)
        if command or not self._stream.reference.is_moving:
            self._coasting_policy = command.contact.once_ended if command else USUAL_POLICY
        policy, force = command.contact if command else self._coasting_policy, 0.0
        is_due = not execution or policy.during[0] <= execution.time <= policy.during[1]
        is_backing_off = self._retreat or (execution and execution.must_back_off)
        if touch.is_present and feedback.complete_at > -math.inf:
            handover = execution and self._handover
            v = handover.velocity(now) if handover else self._stream.guard.velocity
            is_moving = self._stream.reference.is_moving or (command and command.moves)
            is_compliant = isinstance(command, CompliantCommand)
            mode = TOUCHING if is_backing_off or is_compliant else MOVING if is_moving else RESTING
            is_sought = is_due and bool(policy.stop_at)
            touch.step(feedback.position_list, v, now, feedback.complete_at, mode, is_sought)
            if mode == RESTING:
                return
            force = command.force if isinstance(command, CompliantCommand) else touch.force
        if is_backing_off or not (found := alarm(touch, policy, force, is_due)):
            return
        if execution:
            found.end(execution, touch)
            if execution.ending in (Ending.CONTACT, Ending.SENSOR_FAULT):
                self._ended = {found.reason: found.detail}
        elif found.reason not in self._latched:
            self._latched[found.reason] = found.detail
            if found.backs_off and self._stream.reference.is_moving:
                self._back_off(self._stream.guard.trail)

    def _finish(self, execution: Execution, trail: Callable[[], Array]) -> None:
        """A trajectory has come to rest."""
        if execution.must_back_off:
            self._back_off(trail, execution.contact.stop_at if execution.ending is Ending.TOUCHED else None)
        else:
            self._execution = None

    def _back_off(self, trail: Callable[[], Array], kept_force: float | None = None) -> None:
        self._retreat = Retreat(trail, kept_force or self.touch.least_force / 2, kept_force is not None)

    def _go_back(self, retreat: Retreat, q: Array, v: Array, dt: float) -> Array:
        touch, execution = self.touch, self._execution
        is_blocked = Reason.NOT_FOLLOWING in self._latched or (
            execution and execution.ending is Ending.BLOCKED
        )
        force = touch.force if touch.is_present and not touch.fault and not is_blocked else None
        velocity = retreat.solve(self.solver, q, v, self._feedback.positions, force, dt).velocity
        if retreat.is_done:
            self.abandon_trajectory("")
        return velocity

    def _heed_guard(self) -> bool:
        """Whether it has had to step in."""
        guard = self._stream.guard
        violation, guard.violation = guard.violation, ""
        if violation:
            self._latched[Reason.UNSAFE_COMMAND] = violation
            self.abandon_trajectory(f"{Reason.UNSAFE_COMMAND} ({violation})")
        return bool(violation)

    def _watch_handover(self, handover: Handover, now: float, dt: float) -> None:
        self._solution = handover.step(self.solver, self._feedback, self._speed_scale, now, dt)
        # The next command starts from a measurement, once the arm has had time to stop.
        if handover.is_at_rest:
            self._finish(handover, handover.trail)
            self._stream = Stream(self.arm, self.options, self._feedback)
            reference = self._stream.reference
            reference.q, reference.moved_at = handover.set_point, now

    def _faults(self, now: float) -> dict[str, str]:
        """Each of these stops the arm."""
        unfit = self._feedback.faults(now, self.options.joint_state_timeout, self._is_moving)
        return self._holds | self._latched | unfit

    def _review_feedback(self, now: float) -> None:
        """A stop for bad feedback lasts until the sender lets go, so the arm never starts by itself."""
        feedback, reference = self._feedback, self._stream.reference
        is_confirmed = now - feedback.doubted_since > _JUMP_CONFIRMED
        if not (self._latched or is_confirmed) or self._is_moving:
            return
        is_let_go = not (self._execution or self._retreat or (self._command and self._command.moves))
        if is_let_go and self.is_silent:
            self._latched = {}
        # To a position controller, a jump that is wrongly believed is a lunge. So that takes a pause.
        is_agreed = Reason.PAUSED in self._holds or (is_let_go and self.options.output == "velocity")
        may_believe = is_agreed or reference.moved_at < feedback.doubted_since
        if may_believe and is_confirmed and feedback.believe_doubted():
            self._stream.move_to_measured(now)

    def _has_other_sender(self, now: float, is_owner: bool = False) -> bool:
        is_taken = self._execution is not None or (self.is_reserved and not is_owner)
        if is_taken:
            self._other_sender_heard = now
        return is_taken

    def _admit(self, now: float, stamp: float, frame: str = "", is_owner: bool = False) -> bool:
        self._notice_rewind(now)
        if self._has_other_sender(now, is_owner):
            return False
        if stamp and not abs(stamp - now) <= self.options.max_stamp_skew:
            side = "ahead of" if stamp > now else "behind"
            self.refuse(Reason.STAMP_SKEW, f"the stamp is {abs(stamp - now):.1f} s {side} the clock", now)
        elif frame and frame not in self.arm.frames:
            self.refuse(Reason.UNKNOWN_FRAME, str(unknown_name("frame", frame, self.arm.frames)), now)
        else:
            self._arrival, self._ended = now, {}
            return not self._holds
        return False

    def _notice_rewind(self, now: float) -> None:
        if now < self._now:
            was_silent = self.is_silent
            self._forget(now)
            if not was_silent and self.options.output == "velocity":
                self._stream.silent_from = now + REST_TIME  # the controller may still hold a velocity
