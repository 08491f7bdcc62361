"""A compliant move: on the chosen axes, velocity = (wanted wrench − applied wrench) / damping.

The loop is stable, and as quick as the sensor's lag allows, when the damping is `RESPONSE_TIME` times the
contact's stiffness. So the stiffness is measured as it goes, from the change of force over the recent
travel. Until a force and a travel show otherwise, the contact counts as the stiffest there is.
"""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial, values
from grasp_planner.errors import InputError
from grasp_planner.motion.options import AXES
from grasp_planner.motion.servo.commands import checked
from grasp_planner.motion.solver.diff_ik import DiffIK, Solution
from grasp_planner.motion.touch.contact import (
    RESPONSE_TIME,
    STIFFEST,
    ContactPolicy,
    approach_speed,
    positive,
)
from grasp_planner.motion.touch.sense import Touch
from grasp_planner.spatial import Array

# Each for the three axes of force, and the three of moment.
_MOST_DAMPING = RESPONSE_TIME * np.repeat([STIFFEST, 100.0], 3)  # N·s/m and N·m·s/rad
_LEAST_DAMPING = np.repeat([150.0, 1.5], 3)
_INERTIA = np.repeat([4.0, 0.03], 3)  # virtual. Without it, the tool's own inertia would feed back.
_NOISE = np.repeat([0.1, 0.01], 3)  # of `Touch.least_force`: the error of a change of force
_FELT = np.repeat([0.2, 0.03], 3)  # of it: the least wrench that is no error of the zero
_TOP_SPEED = np.repeat([0.25, 0.75], 3)  # m/s and rad/s
_WINDOW = 0.06  # s over which the stiffness is measured
_LAGS = (0.02, 0.05)  # s from a command to the force that it causes, at least and at most
_SOFTENING = 0.025  # s in which the damping may fall by a factor of e. It rises at once.


@dataclass(frozen=True, eq=False, kw_only=True)
class Compliance:
    """A twist and a wrench at the point P of the tool, in the axes F. Raises `InputError` for a bad value."""

    twist: ArrayLike = (0.0,) * 6
    """m/s and rad/s, added on every axis."""
    wrench: ArrayLike = (0.0,) * 6
    """N and N·m that the tool should apply, on the `axes` that yield."""
    axes: tuple[str, ...] = AXES[:3]
    p_TP: ArrayLike = (0.0, 0.0, 0.0)
    R_BF: ArrayLike = field(default_factory=lambda: np.eye(3))
    max_force: float = 80.0
    """N. Above it the arm stops and backs off. It presses no faster than `approach_speed` of this."""
    stiffness: ArrayLike = ()
    """Of the contact on each axis, in N/m and N·m/rad. With none, it is measured."""
    may_touch: frozenset[str] = frozenset()
    """The names of the bodies that the hand and what it holds may touch."""
    contact: ContactPolicy = field(init=False)

    def __post_init__(self) -> None:
        axes = (self.axes,) if isinstance(self.axes, str) else self.axes
        stiffness = checked(self.stiffness, 6 if np.size(self.stiffness) else 0, "the stiffness")
        R_BF = spatial.as_array(self.R_BF, (3, 3), "R_BF")
        contact = ContactPolicy(max_force=positive(self.max_force, "max_force"), may_touch=self.may_touch)
        converted = {
            "twist": checked(self.twist, 6, "the twist"),
            "wrench": (wrench := checked(self.wrench, 6, "the wrench")),
            "axes": tuple(values.as_choice(axis, AXES, "axis") for axis in axes),
            "p_TP": checked(self.p_TP, 3, "the point"),
            "R_BF": spatial.as_pose(spatial.pose(rotation=R_BF), "R_BF")[:3, :3],
            "stiffness": stiffness,
            "max_force": contact.max_force,
            "may_touch": contact.may_touch,
            "contact": contact,
        }
        for name, value in converted.items():
            object.__setattr__(self, name, value)
        if (stiffness <= 0).any():
            raise InputError("the stiffness must be above zero on every axis")
        if rigid := [axis for axis, part in zip(AXES, wrench, strict=True) if part and axis not in self.axes]:
            raise InputError(f"the wrench has a part on {rigid[0]}, which is not one of the axes that yield")
        if (force := math.hypot(*wrench[:3])) >= self.max_force:
            raise InputError(f"the wanted force of {force:g} N must be below max_force, {self.max_force:g} N")


class CompliantCommand:
    """One lasts through a stream of commands, each of which replaces `compliance`."""

    moves = True

    def __init__(self, compliance: Compliance, touch: Touch) -> None:
        self.compliance, self._touch, self._load = compliance, touch, touch.undeclared_weight
        self._damping, self._yielding, self._travel = _MOST_DAMPING, np.zeros(6), np.zeros(6)
        self._time = 0.0
        self._past: deque[tuple[float, Array, Array]] = deque()  # times, travels and wrenches

    @property
    def contact(self) -> ContactPolicy:
        """What may be touched, and the force that ends it."""
        return self.compliance.contact

    @property
    def force(self) -> float:
        """N of contact, as of the last step."""
        external = self._touch.wrench
        return 0.0 if external is None else math.dist(external[:3], self._load)

    def solve(self, solver: DiffIK, q: Array, v: Array, scale: float, dt: float) -> Solution:
        """One step."""
        wanted, external = self.compliance, self._touch.wrench
        if external is None:
            return solver.brake(q, v, dt)
        R_BF, wrench = np.asarray(wanted.R_BF), np.asarray(wanted.wrench)
        p_TP_B = solver.arm.tool_pose(q)[:3, :3] @ np.asarray(wanted.p_TP, float)
        external[:3] -= self._load
        felt = spatial.reexpress(R_BF.T, spatial.shift_wrench(external, p_TP_B))
        is_felt = np.abs(felt) > _FELT * self._touch.least_force
        error = (wrench + felt) * (is_felt | (wrench != 0)) * [axis in wanted.axes for axis in AXES]

        measured = self._measured_damping(felt, is_felt, dt)
        self._damping = (
            RESPONSE_TIME * np.asarray(wanted.stiffness) if np.size(wanted.stiffness) else measured
        )
        self._yielding += (error / self._damping - self._yielding) * (dt / (dt + _INERTIA / self._damping))
        is_giving_way, top = is_felt & (self._yielding * felt > 0), _TOP_SPEED.copy()
        top[:3] = np.where(is_giving_way[:3], top[:3], min(approach_speed(wanted.max_force), top[0]))
        self._yielding = np.clip(self._yielding, -top, top)

        twist = scale * (self._yielding + np.asarray(wanted.twist, float))
        solution = solver.track(q, v, spatial.shift_twist(spatial.reexpress(R_BF, twist), -p_TP_B), dt)
        self._travel = self._travel + twist * (solution.speed_fraction * dt)
        return solution

    def _measured_damping(self, felt: Array, is_felt: Array, dt: float) -> Array:
        self._time, past = self._time + dt, self._past
        past.append((self._time, self._travel, felt))
        while len(past) > 1 and past[1][0] <= self._time - _WINDOW - _LAGS[1]:
            past.popleft()

        def before(ago: float) -> tuple[float, Array, Array]:
            return past[max(len(past) - 1 - round(ago / dt), 0)]

        travel = np.minimum(*(np.abs(before(lag)[1] - before(lag + _WINDOW)[1]) for lag in _LAGS))
        change = np.abs(felt - before(_WINDOW)[2]) + _NOISE * self._touch.least_force
        needed = np.where(is_felt, RESPONSE_TIME * change / (travel + 1e-12), _MOST_DAMPING)
        needed = np.maximum(needed, self._damping * math.exp(-dt / _SOFTENING))
        return np.clip(needed, _LEAST_DAMPING, _MOST_DAMPING)
