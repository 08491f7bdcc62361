"""Which candidates are worth the trials behind robustness, and which of two equally robust grasps is better.

A cost is a sum of named terms. Those here are for every hand, and each kind of hand adds its own.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from grasp_planner.grasping.candidates import Candidates
from grasp_planner.grasping.grasp import HALF_TURN, Rejection
from grasp_planner.grasping.rejections import Tally
from grasp_planner.grasping.workspace import GraspSpace
from grasp_planner.spatial import Array

Reachable = Callable[[Array], bool]

_MOST_UNREACHABLE = 150  # hands: failing IK is slow, and by then the object is out of reach
_OBSTACLE_MARGINS = (0.003, 0.008)  # m across the approach, beyond the clearance
_ALIKE_DISTANCE, _ALIKE_ANGLE = 0.008, np.radians(12)  # nearer than these, two grasps are one
_CROWDING = 0.6  # the cost of being next to a grasp that is already chosen


class Term(NamedTuple):
    """`measure` gives 0 for a hand without the fault. Times `weight`, 1 makes a pick doubtful."""

    weight: float
    measure: Callable[..., Array]


def total(terms: Mapping[str, Term], *arguments: Any) -> Array:
    return np.sum([term.weight * term.measure(*arguments) for term in terms.values()], axis=0)


def _force(space: GraspSpace, found: Candidates) -> Array:
    """A grasp that needs less can be carried faster. It is the logarithm of its force over the weight."""
    weight = np.linalg.norm(space.load.cases()[0])
    least = weight * min(1.0, 1 / max(found.normals.shape[1] * space.friction, 1e-6))
    return np.log(np.maximum(found.forces / least, 1.0)) if weight else 0 * found.forces


def _near_obstacles(space: GraspSpace, found: Candidates) -> Array:
    """Robustness takes the obstacles as exact, but a calibration is not. It counts the margins lacked."""
    rooms = [
        space.room_from_obstacles(found.frames, found.openings, found.widths, m) for m in _OBSTACLE_MARGINS
    ]
    return np.sum(np.array(rooms) < -0.001, axis=0, dtype=float)


def _off_axis(space: GraspSpace, found: Candidates) -> Array:
    """The arm and the place are not known here, and a hand along the cone's axis suits most of them."""
    return (1 - found.frames[:, :3, 2] @ space.cone_axis) * (1.0 if space.has_narrow_cone else 0.1)


TERMS = {
    "force": Term(1.0, _force),
    "near_obstacles": Term(0.4, _near_obstacles),
    "off_axis": Term(1.5, _off_axis),
}


def with_shared_costs(space: GraspSpace, found: Candidates) -> Candidates:
    return found._replace(costs=found.costs + total(TERMS, space, found))


class ReachCheck:
    """Asks once for each hand, and gives up after many failures. It counts those that fail."""

    def __init__(self, reachable: Reachable | None, rejected: Tally, X_WL: Array) -> None:
        self._reachable, self._rejected, self._X_WL = reachable, rejected, X_WL
        self._answers: dict[bytes, Array | None] = {}
        self._failures = 0

    def frame(self, found: Candidates, row: int) -> Array | None:
        """That hand's frame, or its half-turn twin's if only that is within reach. None if neither is."""
        X_LG = found.frames[row]
        if self._reachable is None:
            return X_LG
        if (key := X_LG.tobytes()) not in self._answers and self._failures < _MOST_UNREACHABLE:
            self._answers[key] = next(
                (X for X in (X_LG, X_LG @ HALF_TURN) if self._reachable(self._X_WL @ X)), None
            )
            if self._answers[key] is None:
                self._failures += 1
                self._rejected.add(Rejection.UNREACHABLE, X_LG[None], on=found.objects[row])
        return self._answers.get(key)


def select(found: Candidates, count: int, reach: ReachCheck) -> Candidates:
    """Up to `count` of the cheapest that are unlike each other and within reach."""
    order, chosen = DiverseOrder(found.frames, found.costs), dict[int, Array]()
    while len(chosen) < count and (row := order.pop()) is not None:
        if (X_LG := reach.frame(found, row)) is None:
            order.drop_alike(row)
        else:
            order.accept(row)
            chosen[row] = X_LG
    frames = np.reshape(list(chosen.values()), (-1, 4, 4))
    return found.take(np.array(list(chosen), np.intp))._replace(frames=frames)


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

    def _squared_distances(self, row: int) -> Array:
        """In units of what counts as alike. A half-turn twin is the same grasp."""
        cosines = np.abs(self._closing @ self._closing[row]) + self._approach @ self._approach[row]
        offsets = self._origins - self._origins[row]
        return (
            np.einsum("ij,ij->i", offsets, offsets) / _ALIKE_DISTANCE**2 + (4 - 2 * cosines) / _ALIKE_ANGLE**2
        )
