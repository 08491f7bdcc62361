"""One step of differential IK: a twist or a jog in, joint velocities within every limit out."""

import math
from collections.abc import Sequence

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.motion.constraints import CONSTRAINTS, Clearance, Constraint, SpeedNorm
from grasp_planner.motion.options import AXES, DiffIKOptions
from grasp_planner.motion.solver import braking
from grasp_planner.motion.solver.closed_form import CLOSED_FORMS
from grasp_planner.motion.solver.singularity import escape_velocity
from grasp_planner.motion.solver.step_solver import Solution as Solution
from grasp_planner.motion.solver.step_solver import StepSolver
from grasp_planner.motion.solver.task import SINGULAR, linearize, new_tracking
from grasp_planner.motion.status import Reason
from grasp_planner.motion.step import JointState, Step, joint_task
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.spatial import Array

_STILL = 1e-9  # a command smaller than this is zero


class DiffIK:
    """Each method takes finite joint positions `q`, the last step's velocities `v`, and a duration in s.

    It remembers nothing of earlier steps, and serves one thread at a time. Everything is compiled or loaded
    when it is made. `extra_constraints` are `Constraint` classes to apply after those of `CONSTRAINTS`.
    Set `coasting` to the seconds that would pass before a stop began, if the steps ceased,
    and `may_touch` to the names of the bodies that a twist may bring the hand against.
    Raises `InputError` if the arm has fewer joints than `options.axes`, or if an array has the wrong length.
    """

    coasting = 0.0
    may_touch: frozenset[str] = frozenset()

    def __init__(
        self,
        arm: Arm,
        options: DiffIKOptions | None = None,
        collision: CollisionModel | None = None,
        extra_constraints: Sequence[type[Constraint]] = (),
    ) -> None:
        self.arm = arm
        self.options = options = options or DiffIKOptions()
        extra_constraints = tuple(extra_constraints)
        self._given = arm, options, collision, extra_constraints
        self._axes = np.array([index for index, axis in enumerate(AXES) if axis in options.axes])
        names, count = arm.joint_names, len(arm.joint_names)
        if count < len(self._axes):
            raise InputError(
                f"{count} joints cannot track {len(self._axes)} axes; "
                f"set axes to at most {count} of {', '.join(AXES)}"
            )
        if strays := [
            each
            for each in extra_constraints
            if not (isinstance(each, type) and issubclass(each, Constraint))
        ]:
            raise InputError(f"extra_constraints: expected subclasses of Constraint, got {strays[0]!r}")
        constraints = (
            constraint(arm, options, collision) for constraint in (*CONSTRAINTS, *extra_constraints)
        )
        self._constraints = [constraint for constraint in constraints if constraint.applies()]
        self._slowing = [
            each for each in self._constraints if type(each).stop_time is not Constraint.stop_time
        ]
        self._on_checked_path = [
            each for each in self._constraints if not isinstance(each, Clearance | SpeedNorm)
        ]
        if (speed := SpeedNorm(arm, options.on_trajectories(), collision)).applies():
            self._on_checked_path.append(speed)

        self._q, self._v = np.zeros((2, count))
        state = JointState(self._q, self._v, braking.limit_records(arm.limits, options.joint_margin))
        tracking = new_tracking(arm.chain, state, options)
        self._tracking = tracking.value
        self._twist = tracking.value.twist
        self._linearize = tracking.bind(linearize)
        self._closed_form, task = CLOSED_FORMS.get(options.method), tracking.value.task
        if self._closed_form:  # its answer is followed as a jog is, but within the singularity guard
            task = joint_task(count)._replace(A=task.A, upper=task.upper)
        self._twist_solver = StepSolver(names, state, task)
        self._joint_solver = StepSolver(names, state, joint_task(count))
        self._warm_up(collision)

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), self._given

    def track(self, q: Array, v: Array, twist: Array, dt: float) -> Solution:
        """Follow `twist`, at the tool point in the base's axes, as fast as the limits allow."""
        try:
            self._q[...], self._v[...], self._twist[...] = q, v, twist
        except ValueError:
            raise self._length_error() from None
        constraints, step = self._constraints, None
        needed = self._constraints_stop_time(q, v) if self._slowing else 0.0
        speed, conditioning, time_to_stop, top_speed, damping_scale = self._linearize(needed, dt)
        if not _STILL < speed < math.inf:
            return self.brake(q, v, dt)
        if constraints:
            J = self._tracking.J_tool.copy()
            step = Step(q, v, dt, time_to_stop, J, twist, top_speed, self.coasting, self.may_touch)
        if conditioning >= SINGULAR and not self._closed_form:
            return self._twist_solver.solve(constraints, step, dt, damping_scale, top_speed)

        J, V, v_null, *_ = self._tracking.task
        escape = (
            escape_velocity(self.arm, self._q, self._axes, V[self._axes]) if conditioning < SINGULAR else None
        )
        if self._closed_form:
            wanted = self._closed_form(J[self._axes], V[self._axes], self.options) + v_null
            self._twist_solver.task.V[...] = wanted = wanted if escape is None else escape
            if wanted @ wanted < _STILL**2:
                return Solution(self.brake(q, v, dt).velocity, 0.0, lambda: {Reason.SINGULARITY: ""})
            solution = self._twist_solver.solve(constraints, step, dt)
            return solution._replace(speed_fraction=float(V @ J @ solution.velocity / (V @ V)))
        if escape is not None:
            v_null[...], damping_scale = escape, self._tracking.damping_scale
        return self._twist_solver.solve(constraints, step, dt, damping_scale, top_speed, escape is not None)

    def jog(self, q: Array, v: Array, velocity: Array, dt: float) -> Solution:
        """Follow joint velocities, in their proportions. Singularities do not hinder this."""
        if not _STILL < math.hypot(*velocity.tolist()) < math.inf:
            return self.brake(q, v, dt)
        self._load(q, v, velocity)
        step = self._joint_step(q, v, velocity, dt, self.stop_time(q, v), self.coasting)
        return self._joint_solver.solve(self._constraints, step, dt)

    def follow(self, q: Array, v: Array, velocity: Array, dt: float) -> Solution:
        """Take a step along a path that is known to be free, and so may come nearer than the clearance."""
        self._load(q, v, velocity)
        time_to_stop = self.stop_time(q, v)
        bounds = self._joint_solver.bounds(time_to_stop, dt)
        velocity = np.minimum(np.maximum(velocity, bounds.hard_lower), bounds.hard_upper)
        step = self._joint_step(q, v, velocity, dt, time_to_stop)
        q_stop = q + velocity * (dt + time_to_stop / 2)
        for constraint in self._on_checked_path:
            rows = constraint.rows(step)
            is_violated = rows and (rows.A @ velocity > rows.upper + _STILL).any()
            if is_violated or constraint.objection(step, velocity, q_stop):
                if not velocity.any():
                    return self.brake(q, v, dt)
                self._load(q, v, velocity)
                return self._joint_solver.solve(self._on_checked_path, step, dt)
        return Solution(velocity, 1.0)

    def brake(self, q: Array, v: Array, dt: float) -> Solution:
        """Slow all joints together, as hard as the limits allow."""
        if not v.any():
            return Solution(np.zeros_like(v), 1.0)
        self._load(q, v, v)
        return Solution(self._joint_solver.bounds(self.stop_time(q, v), dt).brake.copy(), 1.0)

    def stop_time(self, q: Array, v: Array) -> float:
        """The seconds that braking takes, within the limits of acceleration and torque."""
        return max(
            braking.least_stop_time(v, self.arm.limits.acceleration), self._constraints_stop_time(q, v)
        )

    def _constraints_stop_time(self, q: Array, v: Array) -> float:
        longest = 0.0
        for constraint in self._slowing:
            longest = max(longest, constraint.stop_time(q, v))
        return longest

    def _load(self, q: Array, v: Array, velocity: Array) -> None:
        try:
            self._q[...], self._v[...], self._joint_solver.task.V[...] = q, v, velocity
        except ValueError:
            raise self._length_error() from None

    def _length_error(self) -> InputError:
        return InputError(f"expected {len(self._q)} joint positions and velocities, and 6 numbers in a twist")

    def _joint_step(
        self, q: Array, v: Array, velocity: Array, dt: float, time_to_stop: float, coasting: float = 0.0
    ) -> Step:
        J = self.arm.jacobian(q + v * (dt / 2))
        return Step(q, v, dt, time_to_stop, J, J @ velocity, coasting=coasting)

    def _warm_up(self, collision: CollisionModel | None) -> None:
        """Load or compile the constraints' kernels now, and not in the middle of a motion."""
        q = self.arm.random_positions(np.random.default_rng(0))
        self.track(q, np.zeros(len(q)), np.ones(6), 1e-9)
        if collision:
            collision.first_collision(np.array([q, q]), collision.limits_from(q, 0.0, 0.0))
