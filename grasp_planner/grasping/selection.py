"""Which candidates are worth the trials behind robustness, and which of two equally robust grasps is better.

A cost is a sum of named terms. Those here are for every hand, and each kind of hand adds its own.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping.candidates import Fits
from grasp_planner.grasping.workspace import GraspSpace
from grasp_planner.spatial import Array

_OBSTACLE_MARGINS = (0.003, 0.008)  # m across the approach, beyond the clearance
_ALIKE_DISTANCE, _ALIKE_ANGLE = 0.008, np.radians(12)  # nearer than these, two grasps are one
_CROWDING = 0.6  # the cost of being next to a grasp that is already chosen


class Term(NamedTuple):
    """`measure` gives 0 for a hand without the fault. Times `weight`, 1 makes a pick doubtful."""

    weight: float
    measure: Callable[..., Array]


def total(terms: Mapping[str, Term], *arguments: Any) -> Array:
    return np.sum([term.weight * term.measure(*arguments) for term in terms.values()], axis=0)


def _force(space: GraspSpace, fits: Fits, forces: Array) -> Array:
    """A grasp that needs less can be carried faster. It is the logarithm of its force over the weight."""
    weight = np.linalg.norm(space.load.cases()[0])
    least = weight * min(1.0, 1 / max(fits.normals.shape[1] * space.friction, 1e-6))
    return np.log(np.maximum(forces / least, 1.0)) if weight else 0 * forces


def _near_obstacles(space: GraspSpace, fits: Fits, forces: Array) -> Array:
    """Robustness takes the obstacles as exact, but a calibration is not. It counts the margins lacked."""
    rooms = [space.room_from_obstacles(fits.frames, fits.openings, fits.widths, m) for m in _OBSTACLE_MARGINS]
    return np.sum(np.array(rooms) < -0.001, axis=0, dtype=float)


def _off_axis(space: GraspSpace, fits: Fits, forces: Array) -> Array:
    """The arm and the place are not known here, and a hand along the cone's axis suits most of them."""
    return (1 - fits.frames[:, :3, 2] @ space.cone_axis) * (1.0 if space.has_narrow_cone else 0.1)


TERMS = {
    "force": Term(1.0, _force),
    "near_obstacles": Term(0.4, _near_obstacles),
    "off_axis": Term(1.5, _off_axis),
}


def with_shared_costs(space: GraspSpace, fits: Fits, forces: Array) -> Fits:
    return fits._replace(costs=fits.costs + total(TERMS, space, fits, forces))


class DiverseOrder:
    """Hands out the cheapest grasp, counting a penalty for likeness to those accepted so far."""

    def __init__(self, frames: Array, costs: Array) -> None:
        self._origins, self._closing, self._approach = (frames[:, :3, i].copy() for i in (3, 1, 2))
        self._costs = np.round(costs, 6)  # so that round-off breaks no tie
        self._crowding = np.zeros(len(costs))

    def pop(self) -> int | None:
        totals = self._costs + self._crowding
        if not np.isfinite(totals).any():
            return None
        best = int(np.argmin(np.round(totals, 6)))
        self._costs[best] = np.inf
        return best

    def accept(self, row: int) -> None:
        distances = self._squared_distances(row)
        self._crowding = np.maximum(self._crowding, _CROWDING * np.exp(-distances / 16))
        self._costs[distances < 1] = np.inf

    def drop_alike(self, row: int) -> None:
        self._costs[self._squared_distances(row) < 1] = np.inf

    def first(self, count: int) -> Indices:
        rows: list[int] = []
        while len(rows) < count and (row := self.pop()) is not None:
            self.accept(row)
            rows.append(row)
        return np.array(rows, np.intp)

    def _squared_distances(self, row: int) -> Array:
        """In units of what counts as alike. A half-turn twin is the same grasp."""
        cosines = np.abs(self._closing @ self._closing[row]) + self._approach @ self._approach[row]
        offsets = self._origins - self._origins[row]
        return (
            np.einsum("ij,ij->i", offsets, offsets) / _ALIKE_DISTANCE**2 + (4 - 2 * cosines) / _ALIKE_ANGLE**2
        )
