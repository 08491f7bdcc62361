"""Search the surface in two rounds: all over it, and then where the first round did best."""

from collections import Counter

import numpy as np
from scipy.spatial import KDTree

from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping.grasp import Rejection
from grasp_planner.grasping.jaw.candidates import LEAST_MARGIN, Candidates, approach_frames, fit_hand
from grasp_planner.grasping.jaw.pads import Patches
from grasp_planner.grasping.jaw.pairs import closing_axes, find_pairs
from grasp_planner.grasping.jaw.ranking import DiverseOrder, geometric_costs
from grasp_planner.grasping.jaw.workspace import Workspace
from grasp_planner.spatial import Array

_FIRST_SHARE = 0.6  # of the search points, spent in the first round
_LEADERS, _SCATTER = 12, 0.007  # the second round looks about this far, in m, from this many grasps
_GOOD_ENOUGH = 0.2  # a cost; when all those grasps are below it, there is no second round
_NEAR_BALANCE = 0.025  # m from the plumb line through the centre of mass, where seeds are densest


class Search:
    def __init__(self, space: Workspace, center_of_mass: Array, friction: float) -> None:
        self._space, self._center_of_mass, self._friction = space, center_of_mass, friction
        self._rng = np.random.default_rng(space.options.seed)
        self._tree = KDTree(space.blocks.points, balanced_tree=False)
        self.rejected: Counter[str] = Counter()
        self.tried = 0

    def run(self) -> tuple[Candidates, Array]:
        """The candidates that fit, and their geometric costs."""
        total = self._space.options.search_points
        count = round(_FIRST_SHARE * total)
        first, costs = self._grow(self._seeds_everywhere(count))
        leaders = DiverseOrder(first.frames, costs).first(_LEADERS)
        if len(leaders) == _LEADERS and costs[leaders].max() < _GOOD_ENOUGH:
            return first, costs
        count = total - count
        seeds = self._seeds_near(first.take(leaders), count) if len(costs) else self._seeds_everywhere(count)
        second, more_costs = self._grow(seeds)
        patches = Patches(*map(np.concatenate, zip(first.patches, second.patches, strict=True)))
        frames, openings, margins = map(np.concatenate, zip(first[:3], second[:3], strict=True))
        return Candidates(frames, openings, margins, patches), np.r_[costs, more_costs]

    def _seeds_everywhere(self, count: int) -> Indices:
        """Denser where the object balances, and on faces that the approach cone lets a pad meet."""
        points, normals = self._space.blocks[:2]
        off_plumb = np.linalg.norm(np.cross(points - self._center_of_mass, self._space.up), axis=1)
        nearness = np.exp(-((off_plumb / _NEAR_BALANCE) ** 2))
        weights = 1 + nearness / max(2 * nearness.mean(), 0.02)
        if self._space.options.approach_angle < np.pi / 2:
            weights *= 1.15 - (normals @ self._space.cone_axis) ** 2
        return self._rng.choice(len(points), count, p=weights / weights.sum())

    def _seeds_near(self, leaders: Candidates, count: int) -> Indices:
        grasp, pad = self._rng.integers(len(leaders.frames), size=count), self._rng.integers(2, size=count)
        p_GC, frames = leaders.patches.vertices().mean(axis=2)[grasp, pad], leaders.frames[grasp]
        p_LC = np.einsum("nij,nj->ni", frames[:, :3, :3], p_GC) + frames[:, :3, 3]
        return self._tree.query(p_LC + self._rng.normal(0, _SCATTER, (count, 3)))[1]

    def _grow(self, seeds: Indices) -> tuple[Candidates, Array]:
        space, rejected = self._space, self.rejected
        axes = closing_axes(space.blocks, self._tree, seeds, space.up)
        radius = max(0.3 * min(space.gripper.pad_size), 1.5 * space.spacing)
        widest = space.gripper.max_opening - 2 * LEAST_MARGIN
        pairs = find_pairs(space.blocks, seeds, axes, radius, widest, oriented=not space.is_cloud)
        before = rejected.total()
        rejected[Rejection.TOO_WIDE] += len(seeds) - len(np.unique(pairs.seeds))
        frames, widths = approach_frames(space, pairs, self._rng, rejected)
        found = fit_hand(space, frames, widths, self._friction, rejected)
        self.tried += rejected.total() - before + len(found.frames)
        return found, geometric_costs(space, found, self._center_of_mass, self._friction)
