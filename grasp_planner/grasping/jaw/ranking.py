"""Which grasps to prefer, and a choice among them that is not all alike.

A grasp's cost is a sum of penalties, each about 1 where it alone makes a pick doubtful.
"""

import numpy as np

from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping.jaw.candidates import FITS, Candidates
from grasp_planner.grasping.jaw.workspace import Workspace
from grasp_planner.spatial import Array

_FULL_BITE = 0.009  # m behind the fingertips: more adds no safety
_OBSTACLE_MARGINS = (
    0.003,
    0.008,
)  # m across the approach, beyond the clearance; each one lacked is penalised
_SOLID_WIDTH = 0.025  # m: a thinner part of a cloud may be only the seen face of something solid
_ALIKE_DISTANCE, _ALIKE_ANGLE = 0.008, np.radians(12)  # nearer than these, two grasps are one
_CROWDING = 0.6  # the penalty for being next to a grasp that is already chosen


def geometric_costs(space: Workspace, found: Candidates, center_of_mass: Array, friction: float) -> Array:
    """How much an error in the object's pose would hurt, and how much closing would move the object."""
    patches, frames = found.patches, found.frames
    slope = np.linalg.norm(patches.slope, axis=-1).max(axis=1) / max(friction, 1e-6)
    askew = 1 - patches.facing.min(axis=1) ** 2
    shallow = 1 - np.minimum(patches.bite.min(axis=1) / _FULL_BITE, 1)
    sideways = np.abs(patches.center[..., 0].mean(axis=1)) / (space.gripper.pad_size[0] / 2)
    reach = np.sqrt(np.maximum(patches.spread[..., [0, 2]], 0)).sum(axis=1)
    apart = np.maximum(np.abs(patches.center[:, 0] - patches.center[:, 1]) - reach, 0)
    couple = np.linalg.norm(apart, axis=1) / (patches.width + 0.01)
    cramped = np.log(FITS[0][1] / found.margins)
    near_obstacles = sum(
        space.room_from_obstacles(frames, found.openings, patches.width, side) < -0.001
        for side in _OBSTACLE_MARGINS
    )
    p_GM = np.einsum("nij,ni->nj", frames[:, :3, :3], center_of_mass - frames[:, :3, 3])
    arm = np.linalg.norm(p_GM[:, [0, 2]] - patches.center.mean(axis=1), axis=1)
    one_sheet = np.maximum(1 - patches.width / _SOLID_WIDTH, 0) * space.is_cloud
    off_axis = 1 - frames[:, :3, 2] @ space.cone_axis
    return (
        1.5 * slope**2
        + (0.5 if space.is_cloud else 3.0) * askew
        + 1.5 * shallow**2
        + 0.6 * sideways**2
        + 2.0 * couple
        + 0.75 * cramped**1.5
        + 0.4 * near_obstacles
        + 0.7 * one_sheet
        + 5.0 * arm
        + (1.5 if space.options.approach_angle < np.pi / 2 else 0.1) * off_axis
    )


def force_costs(required_forces: Array, max_force: float) -> Array:
    return 2.0 * required_forces / max_force


def robustness_costs(hold_probabilities: Array) -> Array:
    return 2.0 * (1 - hold_probabilities)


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
