"""Required forces for a batch, each proved from the cones alone, or else left NaN for a library solver."""

import math
from typing import NamedTuple

from grasp_planner.jit import batch_kernel, step
from grasp_planner.mechanics.batch import Indices
from grasp_planner.mechanics.kernels.force import Demands, Simplex, solve, support
from grasp_planner.mechanics.kernels.generators import Grasps, fill_generators
from grasp_planner.spatial import Array


class Forces(NamedTuple):
    force: Array
    worst_case: Indices
    twists: Array
    point_loads: Array


@step
def upper_bound(work: Simplex, points: int, residual: float) -> float:
    """The largest normal force, if the amounts lie in their cones and balance the load. Else infinity."""
    amounts, largest, pressed = work.amounts, 0.0, 0.0
    for p in range(points):
        allowed, coupled = amounts[p, 0] * (1 + 1e-12), 0.0
        for k in range(3):
            coupled += work.coupled[p, k] * amounts[p, 1 + k] * amounts[p, 1 + k]
            if not abs(amounts[p, 1 + k]) <= allowed:
                return math.inf
        if not coupled <= allowed * allowed:
            return math.inf
        pressed = amounts[p, 0] + (pressed if p > 0 and work.owners[p] == work.owners[p - 1] else 0.0)
        largest = max(largest, pressed)
    for k in range(6):
        unbalanced = -work.target[k]
        for p in range(points):
            for j in range(4):
                unbalanced += amounts[p, j] * work.generators[p, j, k]
        if not abs(unbalanced) <= residual:
            return math.inf
    return largest


@step
def lower_bound(work: Simplex, points: int, margin: float) -> tuple[float, float]:
    """What the twist proves of every load within `margin` of this one, and the cones' support along it."""
    power = total = most = 0.0
    for k in range(6):
        power += work.twist[k] * work.target[k] - margin * abs(work.twist[k])
    for p in range(points):
        most = max(most, support(work, p, work.twist)[0])
        if p + 1 == points or work.owners[p + 1] != work.owners[p]:
            total, most = total + most, 0.0
    return (power / total if power > 0 else 0.0), total


@batch_kernel
def solve_forces(
    grasps: Grasps, cases: Array, demands: Demands, work: Simplex, out: Forces, first: int, last: int
) -> None:
    for grasp in range(first, last):
        points = fill_generators(grasps, grasp, work.generators, work.coupled, work.owners)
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
            is_beyond = lower_bound(work, points, demands.loose_residual)[0] > too_much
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
                _write_loads(grasps, grasp, work, points, size if upper < math.inf else 0.0, out.point_loads)
            if worst == math.inf:
                break
        out.force[grasp] = worst


@step
def _write_loads(grasps: Grasps, grasp: int, work: Simplex, points: int, size: float, loads: Array) -> None:
    first = grasps.grasp_starts[grasp]
    start = grasps.contact_starts[first]
    for p in range(points):
        for k in range(3):
            force = 0.0
            for j in range(3):
                force += work.amounts[p, j] * work.generators[p, j, k]
            loads[start + p, k] = force * size
        c = first + work.owners[p]
        spin = grasps.torsion[c] * grasps.is_used[grasps.models[c], 2]
        loads[start + p, 3] = work.amounts[p, 3] * spin * size
