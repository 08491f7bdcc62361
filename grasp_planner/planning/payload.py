"""What a motion loads a grasp with, and the bounds that the grasp puts on its timing.

The required force is convex in the wrench, and the force solver's dual twist y gives a tangent: no wrench w
needs less than y·w. Along a path, w = a u + b x + c, so each twist makes one linear row in u and x.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import mechanics
from grasp_planner.mechanics.load import GRAVITY
from grasp_planner.planning.grid import Grid
from grasp_planner.spatial import Array
from grasp_planner.world import Body

_NEARLY_STILL = 1.02  # of the force that holds the object still: slowing further gains nothing
_AIM = 0.99  # of the allowed force. Tangents approach the true bound from outside.


class Payload(NamedTuple):
    """A body with a `hold`, the force in N that the hand has for it, and the factor to keep in hand."""

    held: Body
    force: float
    safety_factor: float

    def allowed_force(self, at_rest: float) -> float:
        """With the safety factor; or, for a grasp that lacks it even at rest, as little as lets it move."""
        return min(max(self.force / self.safety_factor, _NEARLY_STILL * at_rest), self.force)


def load_on(
    held: Body, R_WG: Array, twist: Array, acceleration: Array, gravity: ArrayLike = GRAVITY
) -> Array:
    """Weight and inertia (d'Alembert), in the object's axes and about its centre of mass.

    The grasp frame's twist and acceleration, and gravity, are in W's axes. The first two may have any leading
    axes, as may `R_WG`.
    """
    hold, R_WO = held.holding, R_WG @ held.X_WO[:3, :3]
    omega, linear, alpha = (
        np.einsum("...i,...ij->...j", part, R_WO)
        for part in (
            twist[..., 3:],
            acceleration[..., :3] - np.asarray(gravity),
            acceleration[..., 3:],
        )
    )
    arm = hold.p_OM + held.X_WO[:3, 3] @ held.X_WO[:3, :3]
    linear = linear + np.cross(alpha, arm) + np.cross(omega, np.cross(omega, arm))
    inertia = held.moments
    return -np.concatenate([hold.mass * linear, inertia * alpha + np.cross(omega, inertia * omega)], axis=-1)


class GraspRows:
    """`can_hold` is false if the object would slip somewhere on the path, however slowly it went."""

    def __init__(self, payload: Payload, grid: Grid, gravity: ArrayLike) -> None:
        held, slope, bend = payload.held, grid.tool[:, :, 0], grid.tool[:, :, 1]
        self._hold, still = held.holding, np.zeros_like(slope)
        self._terms = np.array(
            [
                load_on(held, grid.R_BT, *rates)
                for rates in ((still, slope, 0), (slope, bend, 0), (still, still, gravity))
            ]
        )
        self._one = mechanics.GraspBatch.from_contacts([self._hold.contacts])
        at_rest = self.worst(self._terms[2])[0]
        most = payload.allowed_force(at_rest)
        self.can_hold, self._aim = at_rest < most, max(_AIM * most, (at_rest + most) / 2)
        self.allowed = (most + self._aim) / 2

    @cached_property
    def _each(self) -> mechanics.GraspBatch:
        return mechanics.GraspBatch.from_contacts([self._hold.contacts] * (self._terms[0].size // 6))

    def loads(self, u: Array, x: Array) -> Array:
        return self._terms[0] * u[..., None] + self._terms[1] * x[..., None] + self._terms[2]

    def worst(self, loads: Array) -> tuple[float, Array]:
        """The greatest required force, and the load that needs it."""
        cases = loads.reshape(-1, 6)
        if self._hold.motor_limited:
            forces = np.nan_to_num(self._each_solved(cases)[0], nan=np.inf, posinf=np.inf)
            return float(forces.max()), cases[forces.argmax()]
        found = mechanics.solve_equilibria(self._one, cases, self._hold.p_OM)
        return float(found.required_force[0]), cases[found.worst_case[0]]

    def cutting(self, loads: Array) -> tuple[Array, Array, Array]:
        """For each end of each cell, the row that is tangent at its load."""
        forces, twists = self._each_solved(loads.reshape(-1, 6))
        a, b, c = np.einsum("kcei,cei->kce", self._terms, twists.reshape(loads.shape))[..., None]
        # Where no force holds, the twist is a way out, and the load must not lean that way at all.
        room = np.where(np.isinf(forces), 0.0, self._aim).reshape(c.shape) - c
        return a, b, np.maximum(room, 1e-9)

    def _each_solved(self, cases: Array) -> tuple[Array, Array]:
        """The required force and the dual twist of each load."""
        if motors := self._hold.motor_limited:
            return motors.hold(cases)[:2]
        found = mechanics.solve_equilibria(self._each, cases[:, None], self._hold.p_OM)
        return found.required_force, found.twists
