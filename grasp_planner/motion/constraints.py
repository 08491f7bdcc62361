"""The limits beyond each joint's own. To add one, write a `Constraint` and list it in `CONSTRAINTS`."""

import math
from abc import ABC, abstractmethod

import numpy as np

from grasp_planner.jit import kernel
from grasp_planner.motion.braking import REACTION_TIME, ROOM_USED
from grasp_planner.motion.options import AXES, DiffIKOptions
from grasp_planner.motion.status import Reason
from grasp_planner.motion.step import Rows, Step
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.spatial import Array


class Constraint(ABC):
    """Each step calls `stop_time`, then `rows` unless the arm is only braking, then `objection`."""

    reason: str

    def __init__(self, arm: Arm, options: DiffIKOptions, collision: CollisionModel | None) -> None:
        self.arm, self.options, self.collision = arm, options, collision

    @abstractmethod
    def applies(self) -> bool:
        """Whether this arm and these options call for it."""

    @abstractmethod
    def rows(self, step: Step) -> Rows | None:
        """Linear bounds on the next velocity. They need not be feasible: each gives way to braking."""

    def stop_time(self, q: Array, v: Array) -> float:
        """The least time in which it lets the arm stop."""
        return 0.0

    def objection(self, step: Step, v: Array, q_stop: Array) -> str | None:
        """What taking `v` and then braking to `q_stop` would violate, which linear rows can miss."""
        return None


class Torque(Constraint):
    reason = Reason.JOINT_TORQUE

    def applies(self) -> bool:
        return self.options.limit_torque and self.arm.has_inertias and min(self.arm.limits.torque) < math.inf

    def stop_time(self, q: Array, v: Array) -> float:
        self._M, self._bias = self.arm.dynamics(q, v)
        limits = self.arm.limits
        time_to_stop, self._can_bind = _torque_room(
            self._M, self._bias, v, limits.torque, limits.acceleration
        )
        return time_to_stop

    def rows(self, step: Step) -> Rows | None:
        if not self._can_bind:
            return None
        M, limits, names = self._M, self.arm.limits, self.arm.joint_names
        coasting, impulse = M @ step.v - self._bias * step.dt, limits.torque * step.dt
        upper = np.concatenate([impulse + coasting, impulse - coasting])
        return Rows(np.concatenate([M, -M]), upper, lambda row: names[row % len(names)])


@kernel
def _torque_room(M: Array, bias: Array, v: Array, torque: Array, acceleration: Array) -> tuple[float, bool]:
    """The time to stop within the torque limits, and whether any permitted acceleration reaches one."""
    time_to_stop, can_bind = 0.0, False
    for i in range(len(v)):
        momentum, worst = 0.0, abs(bias[i])
        for k in range(len(v)):
            momentum += M[i, k] * v[k]
            worst += abs(M[i, k]) * acceleration[k]
        # An arm that the model says cannot hold itself up must still brake.
        headroom = max(torque[i] + (bias[i] if momentum > 0 else -bias[i]), 0.1 * torque[i])
        time_to_stop, can_bind = max(time_to_stop, abs(momentum) / headroom), can_bind or worst > torque[i]
    return time_to_stop, can_bind


class SpeedNorm(Constraint):
    """Tangent planes to the ball of speeds, where the command points and where the tool is going."""

    reason = Reason.CARTESIAN_SPEED

    def applies(self) -> bool:
        return min(self.options.max_linear_speed, self.options.max_angular_speed) < np.inf

    def rows(self, step: Step) -> Rows | None:
        commanded, moving = step.twist.tolist(), step.J.dot(step.v).tolist()
        A, upper, names = [], [], []
        for name, part, limit in (
            ("linear", slice(0, 3), self.options.max_linear_speed),
            ("angular", slice(3, 6), self.options.max_angular_speed),
        ):
            for velocity in (commanded[part], moving[part]):
                speed = math.hypot(*velocity)
                if speed > 0.5 * limit:
                    A.append(velocity @ step.J[part] / speed)
                    upper.append(limit)
                    names.append(name)
        return Rows(np.array(A), np.array(upper), names.__getitem__) if A else None


class SpeedComponents(Constraint):
    reason = Reason.CARTESIAN_SPEED

    def applies(self) -> bool:
        return bool(self.options.max_twist)

    def rows(self, step: Step) -> Rows:
        return Rows(
            np.concatenate([step.J, -step.J]), np.array(self.options.max_twist * 2), (AXES * 2).__getitem__
        )


class Workspace(Constraint):
    reason = Reason.WORKSPACE
    _FACES = ("least x", "least y", "least z", "greatest x", "greatest y", "greatest z")
    _TOLERANCE = 5e-4  # m

    def applies(self) -> bool:
        return bool(self.options.workspace)

    def rows(self, step: Step) -> Rows:
        self._distances = self._distances_at(step.q)
        A = np.concatenate([-step.J[:3], step.J[:3]])
        return Rows(A, step.approach_limits(self._distances, A), self._FACES.__getitem__)

    def objection(self, step: Step, v: Array, q_stop: Array) -> str | None:
        excess = np.minimum(self._distances - 1e-7, -self._TOLERANCE) - self._distances_at(q_stop)
        return self._FACES[excess.argmax()] if excess.max() > 0 else None

    def _distances_at(self, q: Array) -> Array:
        p_BT, box = self.arm.tool_pose(q)[:3, 3], self.options.workspace
        return np.concatenate([p_BT - box[:3], box[3:] - p_BT])


class Clearance(Constraint):
    reason = Reason.COLLISION
    collision: CollisionModel
    _LEVER = 2.0  # m: about how far a body moves when every joint turns by one radian
    _STRAIGHT = 0.03  # rad: over a shorter stop, bodies move straight to within a millimetre
    _KEPT = 0.5  # of the smaller clearance, at the end of any stop

    def applies(self) -> bool:
        return self.collision is not None

    def rows(self, step: Step) -> Rows | None:
        horizon = (step.stop_time / 2 + REACTION_TIME + step.dt) / ROOM_USED
        within = self._LEVER * max(self.arm.limits.acceleration.tolist()) * step.dt * horizon
        clearances = self.options.clearance, self.options.self_clearance
        self._near = near = self.collision.near(step.q, *clearances, within, step.v * horizon)
        if not len(near.pairs):
            return None
        A, names = -near.gradients, self.collision.pair_namer()
        return Rows(A, step.approach_limits(near.spare, A), lambda row: " and ".join(names(near.pairs[row])))

    def objection(self, step: Step, v: Array, q_stop: Array) -> str | None:
        return self._when_braking(step, q_stop) or self._when_coasting(step, q_stop + v * step.coasting)

    def _when_coasting(self, step: Step, q_stop: Array) -> str | None:
        """A tool that skims a surface curves into it, if the joints keep their speeds. It must not touch."""
        if not step.coasting or not len((then := self.collision.near(q_stop, 0.0, 0.0)).pairs):
            return None
        near = self.collision.near(step.q, 0.0, 0.0)
        now = dict(zip(near.pairs.tolist(), near.spare.tolist(), strict=True))
        for pair, distance in zip(then.pairs.tolist(), then.spare.tolist(), strict=True):
            if distance < min(now.get(pair, 0.0), 0.0) - 1e-6:
                return " and ".join(self.collision.pair_names(pair))
        return None

    def _when_braking(self, step: Step, q_stop: Array) -> str | None:
        clearance, self_clearance = self.options.clearance, self.options.self_clearance
        given = (1 - self._KEPT) * min(clearance, self_clearance)
        path = q_stop - step.q
        length = max(map(abs, path.tolist()))
        predicted = min((self._near.spare + self._near.gradients.dot(path)).tolist(), default=0.0)
        is_predictable = length < self._STRAIGHT and not self.collision.any_concave(self._near.pairs)
        if is_predictable and predicted >= -given / 2:
            return None
        now = dict(zip(self._near.pairs.tolist(), self._near.spare.tolist(), strict=True))
        for share in (1.0, 0.5) if length > 4 * self._STRAIGHT else (1.0,):
            then = self.collision.near(step.q + share * path, clearance, self_clearance)
            for pair, spare in zip(then.pairs.tolist(), then.spare.tolist(), strict=True):
                if spare < min(-given, now.get(pair, 0.0) - 1e-6):
                    return " and ".join(self.collision.pair_names(pair))
        return None


CONSTRAINTS: list[type[Constraint]] = [Torque, SpeedNorm, SpeedComponents, Workspace, Clearance]
