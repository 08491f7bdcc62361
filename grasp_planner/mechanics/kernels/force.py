"""The required force on the exact cones, by a revised simplex method that makes its columns as it goes.

    minimise t   such that   Σ_j x_j w_j = b                     6 rows: balance the load, with b = -load
                             Σ_{j at i} x_j + s_i - t = 0        a row for each contact i
                             x, s ≥ 0

The w_j are all the wrenches on the cones' boundaries that have normal force 1. The best one to enter is a
cone's support point along the dual twist y, which has a closed form. With h_i(y) the support value, any y
proves t ≥ y·b / Σ_i max(h_i(y), 0). Nothing here is trusted: `force_check` judges the result.
"""

import math
from typing import NamedTuple

from grasp_planner.jit import step
from grasp_planner.mechanics.batch import Indices
from grasp_planner.spatial import Array

# What a row of the basis holds, where it is not a wrench at the point of that index.
_SLACK, _ARTIFICIAL, _FORCE = -1, -2, -3
_PIVOT = 1e-11
_OVERSHOOT = 1e-10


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
    target: Array
    tableau: Array
    """The basis's inverse, transposed, above a row of the basic variables' values."""
    column: Array
    basic: Indices
    leans: Array
    """The (fx, fy, mz) of each basic wrench."""
    per_contact: Array
    dual: Array
    amounts: Array
    twist: Array


@step
def support(work: Simplex, point: int, y: Array) -> tuple[float, float, float, float, float]:
    """The support value of a point's cone along y; y along its fx, fy and mz; and their coupled norm."""
    g, coupled = work.generators, work.coupled
    normal = a = b = c = 0.0
    for k in range(6):
        normal += g[point, 0, k] * y[k]
        a += g[point, 1, k] * y[k]
        b += g[point, 2, k] * y[k]
        c += g[point, 3, k] * y[k]
    ca, cb, cc = coupled[point, 0], coupled[point, 1], coupled[point, 2]
    norm = math.sqrt(ca * a * a + cb * b * b + cc * c * c)
    return normal + norm + (1 - ca) * abs(a) + (1 - cb) * abs(b) + (1 - cc) * abs(c), a, b, c, norm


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
        rate, room = column[i], tableau[rows, i]
        if is_balanced and work.basic[i] == _ARTIFICIAL and rate < 0:  # it must now stay zero
            rate, room = -rate, -room
        longest = min(longest, (max(room, 0.0) + _OVERSHOOT) / rate if rate > _PIVOT else math.inf)
    row, largest = -1, _PIVOT
    for i in range(candidates):
        rate, room = column[i], tableau[rows, i]
        if is_balanced and work.basic[i] == _ARTIFICIAL and rate < 0:
            rate, room = -rate, -room
        rate = rate if room <= longest * rate else 0.0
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
    tableau, column, y, supports = work.tableau, work.column, work.dual, work.per_contact
    contacts = work.owners[points - 1] + 1
    rows = 6 + contacts
    _start(work, rows)
    force_row, bound = -1, -1.0
    for _ in range(200 + 60 * contacts):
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

        point, contact, best, total = -1, -1, 1e-14, 0.0
        for i in range(contacts):
            supports[i] = 0.0
        for p in range(points):
            value, i = support(work, p, y)[0], work.owners[p]
            supports[i] = max(supports[i], value)
            gain = value + (tableau[6 + i, force_row] if force_row >= 0 else 0.0)
            point, contact, best = (p, i, gain) if gain > best else (point, contact, best)
        for i in range(contacts):
            total += supports[i]
            if force_row >= 0 and tableau[6 + i, force_row] > best:
                point, contact, best = _SLACK, i, tableau[6 + i, force_row]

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

        fx = fy = mz = 0.0
        for i in range(rows):
            column[i] = tableau[6 + contact, i]
        if point >= 0:
            _, a, b, c, norm = support(work, point, y)
            per_norm, g = 1.0 / max(norm, 1e-150), work.generators
            fx = a * per_norm if work.coupled[point, 0] else math.copysign(1.0, a)
            fy = b * per_norm if work.coupled[point, 1] else math.copysign(1.0, b)
            mz = c * per_norm if work.coupled[point, 2] else math.copysign(1.0, c)
            for k in range(6):
                entry = g[point, 0, k] + fx * g[point, 1, k] + fy * g[point, 2, k] + mz * g[point, 3, k]
                for i in range(rows):
                    column[i] += entry * tableau[k, i]
        row = _leaving_row(work, rows, force_row >= 0)
        if row < 0 or row == force_row:
            break
        _pivot(work, rows, row)
        work.basic[row] = point
        work.leans[row, 0], work.leans[row, 1], work.leans[row, 2] = fx, fy, mz

    for p in range(points):
        for k in range(4):
            work.amounts[p, k] = 0.0
    for i in range(rows):
        if work.basic[i] >= 0 and tableau[rows, i] > 0:
            work.amounts[work.basic[i], 0] += tableau[rows, i]
            for k in range(3):
                work.amounts[work.basic[i], 1 + k] += tableau[rows, i] * work.leans[i, k]
