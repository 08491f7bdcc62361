"""A solver for small, strictly convex quadratic programs, by Goldfarb and Idnani's dual active-set method.

It starts from the unconstrained minimum, which is usually the answer, and adds one violated constraint at a
time. A call into a library would cost more than the whole step. DAQP is its reference in the tests.
"""

from typing import Any, NamedTuple

import numpy as np

from grasp_planner.jit import small_step, step
from grasp_planner.motion.solver.linalg import apply, apply_transposed, dot, inverse_factor, row_dot
from grasp_planner.spatial import Array

_TOLERANCE = 1e-9  # by which a constraint may be violated
_DEPENDENT = 1e-18  # a row's squared sine with the active rows, below which it is one of their combinations
_ITERATIONS = 20  # for each unknown. Only a cycle, caused by rounding, takes as many.


class Program(NamedTuple):
    """Minimise ½ xᵀ H x + fᵀ x subject to lower ≤ A x ≤ upper. A begins with the identity.

    `sides` gives each row's part in the answer: 1 or -1 where its upper or lower bound is active, else 0.
    """

    H: Array
    f: Array
    A: Array
    lower: Array
    upper: Array
    x: Array
    sides: np.ndarray


class ActiveSet(NamedTuple):
    """With N the active rows' normals as columns:  basis H basisᵀ = I  and  basis N = [R; 0]."""

    rows: np.ndarray
    multipliers: Array
    basis: Array
    R: Array
    normal: Array  # of the row that is being added, in that basis
    dual_step: Array


def new_program(unknowns: int, rows: int) -> Program:
    """All zeros, with room for `rows` rows, the identity's included."""
    square = np.zeros((unknowns, unknowns))
    f, x = np.zeros((2, unknowns))
    lower, upper = np.zeros((2, rows))
    return Program(square, f, np.eye(rows, unknowns), lower, upper, x, np.zeros(rows, np.int64))


def new_active_set(unknowns: int) -> ActiveSet:
    """Scratch space for `minimize`."""
    (basis, R), (multipliers, normal, dual_step) = np.zeros((2, unknowns, unknowns)), np.zeros((3, unknowns))
    return ActiveSet(np.zeros(unknowns, np.int64), multipliers, basis, R, normal, dual_step)


@step
def minimize(program: Program, rows: int, slack: float, active: ActiveSet) -> int:
    """Fill in `x` and `sides` for the first `rows` rows. Those after the identity are widened by `slack`.

    Returns how many rows are active, or -1 if it found no answer. It reads H's lower triangle.
    """
    H, f, A, lower, upper, x, sides = program
    for i in range(len(x)):
        for k in range(i + 1):
            active.R[i, k] = H[i, k]
    inverse_factor(active.R, active.basis)
    apply(active.basis, f, active.normal)
    apply_transposed(active.basis, active.normal, x)
    for i in range(len(x)):
        x[i] = -x[i]
    for row in range(rows):
        sides[row] = 0
    count: Any = np.int64(0)
    for _ in range(_ITERATIONS * len(x)):
        worst, side, violation = -1, 0, _TOLERANCE
        for row in range(rows):
            value, margin = (x[row], 0.0) if row < len(x) else (row_dot(A, row, x), slack)
            above, below = value - upper[row] - margin, lower[row] - value - margin
            if np.isnan(above) or np.isnan(below):
                return -1
            if max(above, below) > violation and not sides[row]:
                worst, side, violation = row, 1 if above > below else -1, max(above, below)
        if worst < 0:
            return int(count)
        count = _activate(A, int(worst), int(side), violation, x, sides, active, count)
        if count < 0:
            break
    return -1


@small_step
def _activate(
    A: Array,
    row: int,
    side: int,
    violation: float,
    x: Array,
    sides: np.ndarray,
    active: ActiveSet,
    count: int,
) -> int:
    """Move x onto a violated row, dropping each active row whose multiplier reaches zero on the way.

    Returns the new count of active rows, or -1 if the rows contradict each other.
    """
    _, multipliers, basis, R, normal, dual_step = active
    multiplier = 0.0
    while True:
        outside = 0.0  # the squared length of the normal's part that the active rows do not span
        for i in range(len(x)):
            total = 0.0
            for k in range(len(x)):
                total += basis[i, k] * A[row, k]
            normal[i] = side * total
            outside += total**2 if i >= count else 0.0
        full = violation / outside if outside > _DEPENDENT * dot(normal, normal) else np.inf
        length, leaving = full, -1
        for i in range(count - 1, -1, -1):
            total = normal[i]
            for k in range(i + 1, count):
                total -= R[i, k] * dual_step[k]
            dual_step[i] = total / R[i, i]
            if dual_step[i] > 0 and multipliers[i] < length * dual_step[i]:
                length, leaving = multipliers[i] / dual_step[i], i
        if not length < np.inf:
            return -1
        multiplier += length
        for i in range(count):
            multipliers[i] -= length * dual_step[i]
        if full < np.inf:
            violation -= length * outside
            for i in range(count, len(x)):
                for k in range(len(x)):
                    x[k] -= length * normal[i] * basis[i, k]
        if leaving < 0:
            break
        sides[active.rows[leaving]], count = 0, count - 1
        _drop(active, int(leaving), count)
    for i in range(len(x) - 1, count, -1):
        if normal[i]:
            cos, sin = _rotate_rows(basis, i - 1, normal[i - 1], normal[i])
            normal[i - 1] = cos * normal[i - 1] + sin * normal[i]
    for i in range(count + 1):
        R[i, count] = normal[i]
    active.rows[count], multipliers[count], sides[row] = row, multiplier, side
    return count + 1


@small_step
def _drop(active: ActiveSet, leaving: int, count: int) -> None:
    """Close the gap that it leaves among `count` other rows, and make R triangular again."""
    rows, multipliers, basis, R, _, _ = active
    for column in range(leaving, count):
        rows[column], multipliers[column] = rows[column + 1], multipliers[column + 1]
        cos, sin = _rotate_rows(basis, column, R[column, column + 1], R[column + 1, column + 1])
        for k in range(column + 1, count + 1):
            first, second = R[column, k], R[column + 1, k]
            R[column, k], R[column + 1, k] = cos * first + sin * second, cos * second - sin * first
        for i in range(column + 1):
            R[i, column] = R[i, column + 1]


@small_step
def _rotate_rows(M: Array, row: int, a: float, b: float) -> tuple[float, float]:
    """Apply to a row and the next the Givens rotation that zeroes b in (a, b). Returns cosine and sine."""
    length = np.sqrt(a * a + b * b)
    cos, sin = a / length, b / length
    for k in range(M.shape[1]):
        first, second = M[row, k], M[row + 1, k]
        M[row, k], M[row + 1, k] = cos * first + sin * second, cos * second - sin * first
    return cos, sin
