"""One step of differential IK: a twist or a jog in, joint velocities within every limit out."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.motion import braking, qp, task
from grasp_planner.motion.binding import binding_limits
from grasp_planner.motion.constraints import CONSTRAINTS, Clearance, Constraint, SpeedNorm
from grasp_planner.motion.methods import CLOSED_FORMS
from grasp_planner.motion.options import AXES, DiffIKOptions
from grasp_planner.motion.singularity import escape_velocity
from grasp_planner.motion.status import Reason
from grasp_planner.motion.step import Rows, Step
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.spatial import Array

FULL_SPEED = 0.99
_STILL = 1e-9  # a command smaller than this is zero
_SINGULAR = 1e-3  # conditioning below which the Jacobian no longer shows the way out
_LINK_LENGTH = 0.3  # m: the scale on which the Jacobian changes, which sets the damping
_NEAR_SINGULAR = 0.15  # conditioning below which motion away from the singularity is damped less


class Solution(NamedTuple):
    """`reasons()` names the limits that held the speed back. It is worked out only when asked for."""

    velocity: Array
    speed_fraction: float
    reasons: Callable[[], dict[str, str]] = dict


class DiffIK:
    """Each method takes positions `q` and the last velocities `v`, as finite float arrays, and a duration.

    Set `coasting` to the seconds that would pass before a stop began, if the steps ceased.
    """

    coasting = 0.0

    def __init__(
        self, arm: Arm, options: DiffIKOptions | None = None, collision: CollisionModel | None = None
    ) -> None:
        self.arm = arm
        self.options = options = options or DiffIKOptions()
        self._axes = np.array([index for index, axis in enumerate(AXES) if axis in options.axes])
        count = len(arm.joint_names)
        if count < len(self._axes):
            raise InputError(
                f"{count} joints cannot track {len(self._axes)} axes; "
                f"set axes to at most {count} of {', '.join(AXES)}"
            )
        limits = arm.limits
        self._limits = limits.table(options.joint_margin)
        self._caution = _LINK_LENGTH / float(limits.acceleration.min())
        self._identity, self._zeros = np.eye(count), np.zeros(count)
        constraints = (constraint(arm, options, collision) for constraint in CONSTRAINTS)
        self._constraints = [constraint for constraint in constraints if constraint.applies()]
        self._on_checked_path = [
            each for each in self._constraints if not isinstance(each, Clearance | SpeedNorm)
        ]
        if (speed := SpeedNorm(arm, options.on_trajectories(), collision)).applies():
            self._on_checked_path.append(speed)
        self._warm_up(collision)

    def track(self, q: Array, v: Array, twist: Array, dt: float) -> Solution:
        """Follow `twist`, at the tool point in the base's axes, as fast as the limits allow."""
        options, coupling = self.options, self.arm.coupling
        V = twist if len(self._axes) == 6 else twist[self._axes]
        if not _STILL < math.hypot(*V.tolist()) < math.inf:
            return self.brake(q, v, dt)
        # The Jacobian at the middle of the step makes integrating the answer second-order accurate.
        J_chain, time_to_stop = self.arm.chain_jacobian(q + v * (dt / 2)), self.stop_time(q, v)
        margin = options.singularity_margin
        J, v_null, conditioning, is_leaving, guard, upper, top_speed = task.analyze(
            J_chain, coupling, self._axes, V, q, v, self._limits, options.centering, margin, time_to_stop, dt
        )
        if options.method in CLOSED_FORMS:
            top_speed = math.inf
        step = Step(
            q, v, dt, time_to_stop, J if V is twist else J_chain @ coupling, twist, top_speed, self.coasting
        )
        blocks: list[tuple[str, Rows]] = []
        escape = None
        if conditioning < _SINGULAR:
            escape = escape_velocity(self.arm, q, self._axes, V)
        elif margin:
            blocks.append((Reason.SINGULARITY, Rows(guard, upper, _no_detail)))

        if options.method in CLOSED_FORMS:
            wanted = CLOSED_FORMS[options.method](J, V, options) + v_null if escape is None else escape
            if wanted @ wanted < _STILL**2:
                return Solution(self.brake(q, v, dt).velocity, 0.0, lambda: {Reason.SINGULARITY: ""})
            solution = self._solve(step, self._identity, wanted, self._zeros, 0.0, blocks)
            return solution._replace(speed_fraction=float(V @ J @ solution.velocity / (V @ V)))
        if escape is not None:
            return self._solve(step, J, V, escape, self._caution, blocks, may_veer=True)
        share = min(1.0, 0.01 + (conditioning / _NEAR_SINGULAR) ** 3) if is_leaving else 1.0
        return self._solve(step, J, V, v_null, share * self._caution, blocks)

    def jog(self, q: Array, v: Array, velocity: Array, dt: float) -> Solution:
        """Follow joint velocities, in their proportions. Singularities do not hinder this."""
        if not _STILL < math.hypot(*velocity.tolist()) < math.inf:
            return self.brake(q, v, dt)
        J = self.arm.jacobian(q + v * (dt / 2))
        step = Step(q, v, dt, self.stop_time(q, v), J, J @ velocity, coasting=self.coasting)
        return self._solve(step, self._identity, velocity, self._zeros, 0.0, [])

    def follow(self, q: Array, v: Array, velocity: Array, dt: float) -> Solution:
        """Take a step along a path that is known to be free, and so may come nearer than the clearance."""
        J, time_to_stop = self.arm.jacobian(q + v * (dt / 2)), self.stop_time(q, v)
        bounds = braking.joint_bounds(q, v, self._limits, time_to_stop, dt)
        velocity = np.minimum(np.maximum(velocity, bounds[3]), bounds[4])
        step, q_stop = Step(q, v, dt, time_to_stop, J, J @ velocity), q + velocity * (dt + time_to_stop / 2)
        for constraint in self._on_checked_path:
            rows = constraint.rows(step)
            if (rows and (rows.A @ velocity > rows.upper + _STILL).any()) or constraint.objection(
                step, velocity, q_stop
            ):
                if not velocity.any():
                    return self.brake(q, v, dt)
                return self._solve(
                    step, self._identity, velocity, self._zeros, 0.0, [], constraints=self._on_checked_path
                )
        return Solution(velocity, 1.0)

    def brake(self, q: Array, v: Array, dt: float) -> Solution:
        """Slow all joints together, as hard as the limits allow."""
        if not v.any():
            return Solution(np.zeros_like(v), 1.0)
        return Solution(braking.joint_bounds(q, v, self._limits, self.stop_time(q, v), dt)[2], 1.0)

    def stop_time(self, q: Array, v: Array) -> float:
        longest = braking.stop_time(v, self.arm.limits.acceleration)
        for constraint in self._constraints:
            longest = max(longest, constraint.stop_time(q, v))
        return longest

    def _warm_up(self, collision: CollisionModel | None) -> None:
        """Load or compile every kernel now, and not in the middle of a motion."""
        q = self.arm.random_positions(np.random.default_rng(0))
        self.track(q, self._zeros, np.ones(6), 1e-9)
        self.jog(q, self._zeros, self._zeros + 1.0, 1e-9)
        self.brake(q, self._zeros + 1.0, 0.01)
        braking.approach_limits(q, q, 0.0, 0.01)
        if collision:
            collision.first_collision(np.array([q, q]), collision.limits_from(q, 0.0, 0.0))
        qp.is_veering(q, q, self._identity, self._zeros + 1.0)

    def _solve(
        self,
        step: Step,
        J: Array,
        V: Array,
        v_null: Array,
        caution: float,
        blocks: list[tuple[str, Rows]],
        may_veer: bool = False,
        constraints: list[Constraint] | None = None,
    ) -> Solution:
        constraints = self._constraints if constraints is None else constraints
        for constraint in constraints:
            if rows := constraint.rows(step):
                blocks.append((constraint.reason, rows))
        A, b = self._stack(blocks)
        problem, bounds, v, fraction = qp.prepare(
            J, V, step.q, step.v, v_null, caution, step.top_speed, self._limits, A, b, step.stop_time, step.dt
        )
        multipliers = self._zeros
        if math.isnan(fraction) or may_veer:
            answer, multipliers = qp.solve(problem, bounds[2])
            if answer is None:
                return Solution(bounds[2], 0.0, lambda: {Reason.SOLVER_FAILED: ""})
            v, fraction = answer, qp.settle(answer, J, V, bounds, may_veer)
            if not may_veer and qp.is_veering(step.v, v, J, V):
                v = qp.brake_on_line(problem, J, V, v, bounds)
                fraction = float(V @ J @ v / (V @ V))
        if constraints:
            time_to_stop = max(step.stop_time, braking.stop_time(v, self.arm.limits.acceleration))
            q_stop = step.q + v * (step.dt + time_to_stop / 2)
            for constraint in constraints:
                if detail := constraint.objection(step, v, q_stop):
                    objection = {constraint.reason: detail}
                    return Solution(bounds[2], float(V @ J @ bounds[2] / (V @ V)), objection.copy)
        if fraction >= FULL_SPEED:
            return Solution(v, fraction)
        return Solution(v, fraction, lambda: binding_limits(self.arm, step, v, bounds, blocks, multipliers))

    def _stack(self, blocks: list[tuple[str, Rows]]) -> tuple[Array, Array]:
        if len(blocks) == 1:
            return np.ascontiguousarray(blocks[0][1].A), blocks[0][1].upper
        if not blocks:
            return self._identity[:0], self._zeros[:0]
        A = np.concatenate([rows.A for _, rows in blocks])
        return np.ascontiguousarray(A), np.concatenate([rows.upper for _, rows in blocks])


def _no_detail(row: int) -> str:
    return ""
