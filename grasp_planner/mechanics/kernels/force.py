"""The required force on the exact cones, by a revised simplex method that makes its columns as it goes.

    minimise t   such that   Σ_j x_j w_j = b                     6 rows: balance the load, with b = -load
                             Σ_{j at i} x_j + s_i - t = 0        a row for each contact i
                             x, s ≥ 0

The w_j are all the wrenches on the cones' boundaries that have normal force 1. The best one to enter is a
cone's support point along the dual twist y, which has a closed form. With h_i(y) the support value, any y
proves t ≥ y·b / Σ_i max(h_i(y), 0). Nothing here is trusted: `force_check` judges the result.

A "contact" here is one owner of `Cones`, so a suction cup is two: its vacuum and its lip.
"""

import math
from typing import NamedTuple

from grasp_planner.jit import step
from grasp_planner.mechanics.batch import Indices
from grasp_planner.spatial import Array

# What a row of the basis holds, where it is not a wrench at the point of that index.
_SLACK, _ARTIFICIAL, _FORCE = -1, -2, -3
_PIVOT = 1e-11  # a smaller pivot is round-off, and would blow up the basis's inverse
_OVERSHOOT = 1e-10  # by which the ratio test lets a variable go negative; a hundredth of the allowed residual
_LEAST_GAIN = 1e-14  # a column that gains less is round-off, and would cycle
_STEPS, _STEPS_A_CONTACT = 200, 60  # past these it is cycling, and the library solver takes over


class Demands(NamedTuple):
    """The values of `tolerances.py`, and the two forces past which the exact answer is of no interest."""

    gap: float
    tolerance: float
    residual: float
    loose_residual: float
    hopeless: float
    enough: float
    too_much: float


class Simplex(NamedTuple):
    """One grasp's cones, the solver's work space, and its results `amounts` and `twist`."""

    generators: Array
    coupled: Array
    owners: Indices
    is_passive: Indices
    vertices: Indices
    spin: Array
    tilt: Array
    target: Array
    tableau: Array
    """The basis's inverse, transposed, above a row of the basic variables' values."""
    column: Array
    wrench: Array
    basic: Indices
    duals: Array
    """The twist along which each basic wrench is its cone's support point."""
    supports: Array
    """For each contact, like `best_points`: what `find_supports` found."""
    best_points: Indices
    dual: Array
    amounts: Array
    twist: Array


class Support(NamedTuple):
    """Of one point along a twist: the power of its normal force, and the most power of its friction."""

    normal: float
    friction: float
    fx: float
    """The friction that has that power, like `fy` and `mz`."""
    fy: float
    mz: float


@step
def support(work: Simplex, point: int, y: Array) -> Support:
    """Of one cone with normal force 1, along the twist `y`."""
    g, coupled = work.generators, work.coupled
    normal = a = b = c = 0.0
    for k in range(6):
        normal += g[point, 0, k] * y[k]
        a += g[point, 1, k] * y[k]
        b += g[point, 2, k] * y[k]
        c += g[point, 3, k] * y[k]
    ca, cb, cc = coupled[point, 0], coupled[point, 1], coupled[point, 2]
    norm = math.sqrt(ca * a * a + cb * b * b + cc * c * c)
    per_norm = 1.0 / max(norm, 1e-150)
    return Support(
        normal,
        norm + (1 - ca) * abs(a) + (1 - cb) * abs(b) + (1 - cc) * abs(c),
        a * per_norm if ca else math.copysign(1.0, a),
        b * per_norm if cb else math.copysign(1.0, b),
        c * per_norm if cc else math.copysign(1.0, c),
    )


@step
def find_supports(work: Simplex, points: int, y: Array) -> float:
    """Fill `supports` and `best_points`, and return Σ max(h_i(y), 0).

    The normal force acts at the best point. Friction acts there too, or at every point of a passive contact.
    """
    total, best, rubbing, point = 0.0, -math.inf, 0.0, 0
    for p in range(points):
        found = support(work, p, y)
        value = found.normal + (0.0 if work.is_passive[p] else found.friction)
        rubbing += found.friction if work.is_passive[p] else 0.0
        point, best = (p, value) if value > best else (point, best)
        if p + 1 == points or work.owners[p + 1] != work.owners[p]:
            work.supports[work.owners[p]], work.best_points[work.owners[p]] = best + rubbing, point
            total, best, rubbing = total + max(best + rubbing, 0.0), -math.inf, 0.0
    return total


@step
def _rubbing_points(work: Simplex, points: int, point: int) -> tuple[int, int]:
    """The range of points whose friction a normal force at `point` brings."""
    first, last = point, point + 1
    if work.is_passive[point]:
        while first > 0 and work.owners[first - 1] == work.owners[point]:
            first -= 1
        while last < points and work.owners[last] == work.owners[point]:
            last += 1
    return first, last


@step
def _pivot(work: Simplex, rows: int, row: int) -> None:
    tableau, column = work.tableau, work.column
    per_pivot = 1.0 / column[row]
    for k in range(rows + 1):
        factor = tableau[k, row] * per_pivot
        for i in range(rows):
            tableau[k, i] -= factor * column[i]
        tableau[k, row] = factor


@step
def _leaving_row(work: Simplex, rows: int, is_balanced: bool) -> int:
    """Harris's ratio test: of the rows that block at nearly the same step, the one with the largest pivot."""
    tableau, column = work.tableau, work.column
    candidates = rows if is_balanced else 6
    longest = math.inf
    for i in range(candidates):
        rate, value = column[i], tableau[rows, i]
        if is_balanced and work.basic[i] == _ARTIFICIAL and rate < 0:  # it must now stay zero
            rate, value = -rate, -value
        longest = min(longest, (max(value, 0.0) + _OVERSHOOT) / rate if rate > _PIVOT else math.inf)
    row, largest = -1, _PIVOT
    for i in range(candidates):
        rate, value = column[i], tableau[rows, i]
        if is_balanced and work.basic[i] == _ARTIFICIAL and rate < 0:
            rate, value = -rate, -value
        rate = rate if value <= longest * rate else 0.0
        row, largest = (i, rate) if rate > largest else (row, largest)
    return row


@step
def _start(work: Simplex, rows: int) -> None:
    for k in range(rows + 1):
        for i in range(rows):
            work.tableau[k, i] = 0.0
    for i in range(rows):
        work.tableau[i, i] = 1.0
        work.basic[i] = _SLACK
    for i in range(6):
        work.tableau[i, i] = math.copysign(1.0, work.target[i])
        work.tableau[rows, i] = abs(work.target[i])
        work.basic[i] = _ARTIFICIAL


@step
def _admit_force(work: Simplex, rows: int) -> int:
    """Once the load is balanced, t replaces the slack of the contact that presses hardest."""
    row = 6
    for i in range(rows):
        work.column[i] = -1.0 if i >= 6 else 0.0
        if i >= 6 and work.tableau[rows, i] < work.tableau[rows, row]:
            row = i
    _pivot(work, rows, row)
    work.basic[row] = _FORCE
    return row


@step
def solve(work: Simplex, points: int, demands: Demands, enough: float, too_much: float) -> None:
    """Stop when t nears its bound or is down to `enough`, or when the bound passes `too_much`."""
    tableau, column, y, supports = work.tableau, work.column, work.dual, work.supports
    g, wrench, contacts = work.generators, work.wrench, work.owners[points - 1] + 1
    rows = 6 + contacts
    _start(work, rows)
    force_row, bound = -1, -1.0
    for _ in range(_STEPS + _STEPS_A_CONTACT * contacts):
        if force_row < 0:
            unbalanced = 0.0
            for k in range(6):
                y[k] = 0.0
            for i in range(6):
                if work.basic[i] == _ARTIFICIAL:
                    unbalanced += tableau[rows, i]
                    for k in range(6):
                        y[k] += tableau[k, i]
            if unbalanced <= 10 * _OVERSHOOT:
                force_row = _admit_force(work, rows)
        if force_row >= 0:
            for k in range(6):
                y[k] = tableau[k, force_row]

        total = find_supports(work, points, y)
        point, contact, best = -1, -1, _LEAST_GAIN
        for i in range(contacts):
            price = tableau[6 + i, force_row] if force_row >= 0 else 0.0
            if max(supports[i], 0.0) + price > best:
                point = work.best_points[i] if supports[i] > 0 else _SLACK
                contact, best = i, max(supports[i], 0.0) + price

        power, margin = 0.0, demands.residual if force_row >= 0 else demands.loose_residual
        for k in range(6):
            power += y[k] * work.target[k] - margin * abs(y[k])
        if power > bound * total:
            bound = power / total
            for k in range(6):
                work.twist[k] = y[k]
        if contact < 0 or bound > too_much:
            break
        if force_row >= 0 and tableau[rows, force_row] <= max(enough, bound * (1 + demands.gap)):
            break

        for i in range(rows):
            column[i] = tableau[6 + contact, i]
        if point >= 0:
            for k in range(6):
                wrench[k] = g[point, 0, k]
            first, last = _rubbing_points(work, points, point)
            for p in range(first, last):
                found = support(work, p, y)
                for k in range(6):
                    wrench[k] += found.fx * g[p, 1, k] + found.fy * g[p, 2, k] + found.mz * g[p, 3, k]
            for k in range(6):
                for i in range(rows):
                    column[i] += wrench[k] * tableau[k, i]
        row = _leaving_row(work, rows, force_row >= 0)
        if row < 0 or row == force_row:
            break
        _pivot(work, rows, row)
        work.basic[row] = point
        for k in range(6):
            work.duals[row, k] = y[k]
    _write_amounts(work, points, rows)


@step
def _write_amounts(work: Simplex, points: int, rows: int) -> None:
    for p in range(points):
        for k in range(4):
            work.amounts[p, k] = 0.0
    for i in range(rows):
        amount = work.tableau[rows, i]
        if work.basic[i] >= 0 and amount > 0:
            work.amounts[work.basic[i], 0] += amount
            for k in range(6):
                work.dual[k] = work.duals[i, k]
            first, last = _rubbing_points(work, points, work.basic[i])
            for p in range(first, last):
                found = support(work, p, work.dual)
                work.amounts[p, 1] += amount * found.fx
                work.amounts[p, 2] += amount * found.fy
                work.amounts[p, 3] += amount * found.mz
