"""The limits beyond each joint's own.

To add one, write a `Constraint`, and pass it in `extra_constraints` or list it in `CONSTRAINTS`.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from grasp_planner.jit import kernel
from grasp_planner.motion.options import AXES, DiffIKOptions
from grasp_planner.motion.solver.braking import REACTION_TIME, STOPPING_RATIO
from grasp_planner.motion.solver.linalg import largest
from grasp_planner.motion.status import Reason
from grasp_planner.motion.step import Rows, Step
from grasp_planner.motion.touch.contact import touchable
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.robot.collision.model import NearPairs
from grasp_planner.spatial import Array

_ROUNDING = 1e-6  # m


class Constraint(ABC):
    """A limit on joint velocities. The status reports `reason` while it holds the arm back.

    A step calls `stop_time`, then `rows` and `objection` unless the arm is only braking.
    """

    reason: str

    def __init__(self, arm: Arm, options: DiffIKOptions, collision: CollisionModel | None) -> None:
        self.arm, self.options, self.collision = arm, options, collision

    @abstractmethod
    def rows(self, step: Step) -> Rows | None:
        """Linear bounds on the next velocity. They need not be feasible: each gives way to braking."""

    def applies(self) -> bool:
        """Whether this arm and these options call for it."""
        return True

    def stop_time(self, q: Array, v: Array) -> float:
        """The fewest seconds in which it lets the arm stop."""
        return 0.0

    def objection(self, step: Step, v: Array, q_stop: Array) -> str | None:
        """What taking `v` and then braking to `q_stop` would violate, which linear rows can miss."""
        return None


class Torque(Constraint):
    """Joint torques, by the URDF's inertias."""

    reason = Reason.JOINT_TORQUE
    _state = b""  # that the dynamics were last found for

    def applies(self) -> bool:
        return self.options.limit_torque and self.arm.has_inertias and min(self.arm.limits.torque) < math.inf

    def stop_time(self, q: Array, v: Array) -> float:
        self._find_dynamics(q, v)
        return self._stop_time

    def rows(self, step: Step) -> Rows | None:
        self._find_dynamics(step.q, step.v)
        if not self._can_bind:
            return None
        M, bias, names = self._M, self._bias, self.arm.joint_names
        coasting, impulse = M @ step.v - bias * step.dt, self.arm.limits.torque * step.dt
        upper = np.concatenate([impulse + coasting, impulse - coasting])
        return Rows(np.concatenate([M, -M]), upper, lambda row: names[row % len(names)])

    def _find_dynamics(self, q: Array, v: Array) -> None:
        if (state := q.tobytes() + v.tobytes()) != self._state:
            limits, v = self.arm.limits, v.astype(float)
            self._M, self._bias = M, bias = self.arm.dynamics(q, v)
            self._stop_time, self._can_bind = _torque_margin(M, bias, v, limits.torque, limits.acceleration)
            self._state = state


_LEAST_TORQUE = (
    0.1  # of the limit, for braking: an arm that the model says cannot hold itself up must stop too
)


@kernel
def _torque_margin(M: Array, bias: Array, v: Array, torque: Array, acceleration: Array) -> tuple[float, bool]:
    """The time to stop within the torque limits, and whether any permitted acceleration reaches one."""
    time_to_stop, can_bind = 0.0, False
    for i in range(len(v)):
        momentum, worst = 0.0, abs(bias[i])
        for k in range(len(v)):
            momentum += M[i, k] * v[k]
            worst += abs(M[i, k]) * acceleration[k]
        margin = max(torque[i] + (bias[i] if momentum > 0 else -bias[i]), _LEAST_TORQUE * torque[i])
        time_to_stop, can_bind = max(time_to_stop, abs(momentum) / margin), can_bind or worst > torque[i]
    return time_to_stop, can_bind


class SpeedNorm(Constraint):
    """Tangent planes to the ball of speeds, where the command points and where the tool is going."""

    reason = Reason.CARTESIAN_SPEED
    _NEAR = 0.5  # of the limit. A slower motion needs no row, which keeps the usual step short.

    def applies(self) -> bool:
        return min(self.options.max_linear_speed, self.options.max_angular_speed) < np.inf

    def rows(self, step: Step) -> Rows | None:
        commanded, moving = step.twist.tolist(), step.J.dot(step.v).tolist()
        linear, angular = self.options.max_linear_speed, self.options.max_angular_speed
        if max(math.hypot(*commanded), math.hypot(*moving)) <= self._NEAR * min(linear, angular):
            return None
        A, upper, names = [], [], []
        for name, part, limit in (("linear", slice(0, 3), linear), ("angular", slice(3, 6), angular)):
            for velocity in (commanded[part], moving[part]):
                speed = math.hypot(*velocity)
                if speed > self._NEAR * limit:
                    A.append(velocity @ step.J[part] / speed)
                    upper.append(limit)
                    names.append(name)
        return Rows(np.array(A), np.array(upper), names.__getitem__) if A else None


class SpeedComponents(Constraint):
    """Each of the twist's six components, in the base's axes."""

    reason = Reason.CARTESIAN_SPEED

    def applies(self) -> bool:
        return bool(self.options.max_twist)

    def rows(self, step: Step) -> Rows:
        return Rows(
            np.concatenate([step.J, -step.J]), np.array(self.options.max_twist * 2), (AXES * 2).__getitem__
        )


class Workspace(Constraint):
    """A box for the tool point."""

    reason = Reason.WORKSPACE
    _FACES = ("least x", "least y", "least z", "greatest x", "greatest y", "greatest z")
    _TOLERANCE = 5e-4  # m past a face. With none, the curve of any stop would halt a motion along it.

    def applies(self) -> bool:
        return bool(self.options.workspace)

    def rows(self, step: Step) -> Rows:
        A = np.concatenate([-step.J[:3], step.J[:3]])
        return Rows(A, step.approach_limits(self._distances_at(step.q), A), self._FACES.__getitem__)

    def objection(self, step: Step, v: Array, q_stop: Array) -> str | None:
        then = self._distances_at(q_stop)
        if then.min() >= -self._TOLERANCE:
            return None
        excess = np.minimum(self._distances_at(step.q) - 1e-7, -self._TOLERANCE) - then
        return self._FACES[excess.argmax()] if excess.max() > 0 else None

    def _distances_at(self, q: Array) -> Array:
        p_BT, box = self.arm.tool_pose(q)[:3, 3], self.options.workspace
        return np.concatenate([p_BT - box[:3], box[3:] - p_BT])


class Clearance(Constraint):
    """The distance of each pair of bodies."""

    reason = Reason.COLLISION
    collision: CollisionModel
    _LEVER = 2.0  # m: about how far a body moves when every joint turns by one radian
    _STRAIGHT = 0.03  # rad: over a shorter stop, bodies move straight to within a millimetre
    _KEPT = 0.5  # of the smaller clearance, after any stop. All of it would halt a slide along a surface.
    _cached: tuple[Step, NearPairs] | None = None

    def __init__(self, arm: Arm, options: DiffIKOptions, collision: CollisionModel | None) -> None:
        super().__init__(arm, options, collision)
        self._top_acceleration = self._LEVER * float(arm.limits.acceleration.max())  # of any body, in m/s²
        self._allowance = (1 - self._KEPT) * min(options.clearance, options.self_clearance)

    def applies(self) -> bool:
        return self.collision is not None

    def rows(self, step: Step) -> Rows | None:
        near = self._near(step)
        if not len(near.pairs):
            return None
        A, names = -near.gradients, self.collision.pair_namer()
        return Rows(A, step.approach_limits(near.spare, A), lambda row: " and ".join(names(near.pairs[row])))

    def objection(self, step: Step, v: Array, q_stop: Array) -> str | None:
        pair = self._when_braking(step, q_stop)
        if pair is None and step.coasting:
            pair = self._when_coasting(step, q_stop + v * step.coasting)
        return None if pair is None else " and ".join(self.collision.pair_names(pair))

    def _near(self, step: Step) -> NearPairs:
        """The pairs that could need a row."""
        if self._cached is None or self._cached[0] is not step:
            horizon, options = (step.stop_time / 2 + REACTION_TIME + step.dt) / STOPPING_RATIO, self.options
            within, sweep = self._top_acceleration * step.dt * horizon, step.v * horizon
            near = self.collision.near(step.q, options.clearance, options.self_clearance, within, sweep)
            self._cached = step, self._forbidden(step, near)
        return self._cached[1]

    def _forbidden(self, step: Step, near: NearPairs) -> NearPairs:
        if not step.may_touch:
            return near
        kept = ~touchable(self.collision, near.pairs, step.may_touch)
        return NearPairs(*(column[kept] for column in near))

    def _when_coasting(self, step: Step, q_stop: Array) -> int | None:
        """A tool that skims a surface curves into it, if the joints keep their speeds. It must not touch."""
        then = self._forbidden(step, self.collision.near(q_stop, 0.0, 0.0))
        return (
            _first_nearer(self.collision.near(step.q, 0.0, 0.0), then, -_ROUNDING)
            if len(then.pairs)
            else None
        )

    def _when_braking(self, step: Step, q_stop: Array) -> int | None:
        near, path = self._near(step), q_stop - step.q
        length = largest(path)
        if length < self._STRAIGHT and (not len(near.pairs) or self._is_predicted_clear(near, path)):
            return None
        for ratio in (1.0, 0.5) if length > 4 * self._STRAIGHT else (1.0,):
            then = self.collision.near(
                step.q + ratio * path, self.options.clearance, self.options.self_clearance
            )
            if (pair := _first_nearer(near, self._forbidden(step, then), -self._allowance)) is not None:
                return pair
        return None

    def _is_predicted_clear(self, near: NearPairs, path: Array) -> bool:
        predicted = min((near.spare + near.gradients.dot(path)).tolist())
        return predicted >= -self._allowance / 2 and not self.collision.any_concave(near.pairs)


def _first_nearer(now: NearPairs, then: NearPairs, least: float) -> int | None:
    """A pair whose margin falls below `least`, and below what it is now."""
    margins = dict(zip(now.pairs.tolist(), now.spare.tolist(), strict=True))
    for pair, margin in zip(then.pairs.tolist(), then.spare.tolist(), strict=True):
        if margin < min(least, margins.get(pair, 0.0) - _ROUNDING):
            return int(pair)
    return None


CONSTRAINTS: list[type[Constraint]] = [Torque, SpeedNorm, SpeedComponents, Workspace, Clearance]
