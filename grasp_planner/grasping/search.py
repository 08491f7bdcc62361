"""Search the surface in two rounds: all over it, and then where the first round did best."""

import numpy as np

from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping import selection
from grasp_planner.grasping.candidates import Candidates, Fitter
from grasp_planner.grasping.quality import ForceCheck, with_forces
from grasp_planner.grasping.rejections import Tally

_FIRST_ROUND = 0.6  # of the search points
_LEADERS, _SCATTER = 12, 0.007  # the second round looks about this far, in m, from this many grasps
_GOOD_ENOUGH = 0.2  # a cost; when all those grasps are below it, there is no second round
_NEAR_BALANCE = 0.025  # m from the plumb line through the centre of mass, where seeds are densest


def search(fitter: Fitter, rejected: Tally) -> Candidates:
    """The hands that fit and hold, with their whole costs. It counts the others."""
    total, rng = fitter.space.options.search_points, np.random.default_rng(fitter.space.options.seed)

    def grow(seeds: Indices) -> Candidates:
        found = with_forces(fitter, fitter.grow(seeds, rng, rejected))
        return selection.with_shared_costs(fitter.space, ForceCheck.of(fitter).holding(found, rejected))

    count = round(_FIRST_ROUND * total)
    first = grow(_seeds_everywhere(fitter, count, rng))
    leaders = selection.select(first, _LEADERS, selection.ReachCheck(None, rejected, np.eye(4)))
    if len(leaders.costs) == _LEADERS and leaders.costs.max() < _GOOD_ENOUGH:
        return first
    if not len(leaders.costs):
        return grow(_seeds_everywhere(fitter, total - count, rng))
    contacts = leaders.vertices.mean(axis=2).reshape(-1, 3)
    near = contacts[rng.integers(len(contacts), size=total - count)] + rng.normal(
        0, _SCATTER, (total - count, 3)
    )
    return first.joined(grow(fitter.space.tree.query(near)[1]))


def _seeds_everywhere(fitter: Fitter, count: int, rng: np.random.Generator) -> Indices:
    space = fitter.space
    off_plumb = np.linalg.norm(np.cross(space.blocks.points - space.load.center_of_mass, space.up), axis=1)
    nearness = np.exp(-((off_plumb / _NEAR_BALANCE) ** 2))
    weights = (1 + nearness / max(2 * nearness.mean(), 0.02)) * fitter.seed_weights()
    return rng.choice(len(weights), count, p=weights / weights.sum())
