"""Required forces for a batch, each proved from the cones alone, or else left NaN for a library solver."""

import math
from typing import NamedTuple

from grasp_planner.jit import batch_kernel, step
from grasp_planner.mechanics.batch import Indices
from grasp_planner.mechanics.kernels.force import Demands, Simplex, find_supports, solve
from grasp_planner.mechanics.kernels.generators import Grasps, fill_generators
from grasp_planner.spatial import Array


class Forces(NamedTuple):
    """The arrays of `Equilibria`, which the kernel fills."""

    force: Array
    worst_case: Indices
    twists: Array
    point_loads: Array
    """As `Cones.point_loads` gives them."""


class Bound(NamedTuple):
    """A force that is proved to be needed."""

    force: float
    support: float
    """Of all the cones, along the twist."""


@step
def upper_bound(work: Simplex, points: int, residual: float) -> float:
    """The largest normal force, if the amounts lie in their cones and balance the load. Else infinity."""
    amounts, pressed, largest = work.amounts, work.supports, 0.0
    for p in range(points):
        pressed[work.owners[p]] = 0.0
    for p in range(points):
        pressed[work.owners[p]] += amounts[p, 0]
        largest = max(largest, pressed[work.owners[p]])
    for p in range(points):
        allowed = (pressed[work.owners[p]] if work.is_passive[p] else amounts[p, 0]) * (1 + 1e-12)
        coupled = 0.0
        for k in range(3):
            coupled += work.coupled[p, k] * amounts[p, 1 + k] * amounts[p, 1 + k]
            if not abs(amounts[p, 1 + k]) <= allowed:
                return math.inf
        if not (coupled <= allowed * allowed and amounts[p, 0] >= 0):
            return math.inf
    for k in range(6):
        unbalanced = -work.target[k]
        for p in range(points):
            for j in range(4):
                unbalanced += amounts[p, j] * work.generators[p, j, k]
        if not abs(unbalanced) <= residual:
            return math.inf
    return largest


@step
def lower_bound(work: Simplex, points: int, margin: float) -> Bound:
    """What the twist proves of every load within `margin` of this one."""
    power, total = 0.0, find_supports(work, points, work.twist)
    for k in range(6):
        power += work.twist[k] * work.target[k] - margin * abs(work.twist[k])
    return Bound(power / total if power > 0 else 0.0, total)


@batch_kernel
def solve_forces(
    grasps: Grasps, cases: Array, demands: Demands, work: Simplex, out: Forces, first: int, last: int
) -> None:
    """Fill `out` for the grasps from `first` up to `last`. `cases` has a set for all, or one for each."""
    for grasp in range(first, last):
        points = fill_generators(grasps, grasp, work)
        scale, own = grasps.scales[grasp], grasp if cases.shape[0] > 1 else 0
        worst = 0.0
        for case in range(cases.shape[1]):
            size = 0.0
            for k in range(6):
                work.target[k] = -cases[own, case, k] / (scale if k >= 3 else 1.0)
                work.twist[k] = 0.0
                size += work.target[k] * work.target[k]
            if size == 0:
                continue
            size = math.sqrt(size)
            for k in range(6):
                work.target[k] /= size

            enough = min(max(demands.enough, worst) / size, demands.hopeless)
            too_much = min(demands.too_much / size, demands.hopeless)
            solve(work, points, demands, enough, too_much)
            is_beyond = lower_bound(work, points, demands.loose_residual).force > too_much
            lower, total = lower_bound(work, points, demands.residual)
            upper = math.inf if is_beyond else upper_bound(work, points, demands.residual)
            if not (is_beyond or upper <= max(enough, lower * (1 + demands.tolerance))):
                worst = math.nan
                break
            if upper * size > worst:
                worst = upper * size
                out.worst_case[grasp] = case
                for k in range(6):
                    twist = -work.twist[k] / (total if upper < math.inf else 1.0)
                    out.twists[grasp, k] = twist / (scale if k >= 3 else 1.0)
                _write_loads(work, points, size if upper < math.inf else 0.0, out.point_loads)
            if worst == math.inf:
                break
        out.force[grasp] = worst


@step
def _write_loads(work: Simplex, points: int, size: float, loads: Array) -> None:
    g, amounts = work.generators, work.amounts
    for p in range(points):
        for k in range(6):
            loads[work.vertices[p], k] = 0.0
    for p in range(points):
        vertex = work.vertices[p]
        for k in range(3):
            for j in range(3):
                loads[vertex, k] += amounts[p, j] * g[p, j, k] * size
        loads[vertex, 3] += amounts[p, 3] * work.spin[p] * size
        loads[vertex, 4] += amounts[p, 1] * work.tilt[p] * size
        loads[vertex, 5] += amounts[p, 2] * work.tilt[p] * size
