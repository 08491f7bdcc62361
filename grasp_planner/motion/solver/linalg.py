"""Small dense linear algebra for the compiled step. The last argument receives the result.

At six or seven unknowns, these loops run several times faster than calls to BLAS and LAPACK, and compile in a
fraction of the time.
"""

import numpy as np

from grasp_planner.jit import small_step, typed_kernel
from grasp_planner.spatial import Array


@typed_kernel("f8(f8[:])")
def largest(numbers: Array) -> float:
    """`np.abs(numbers).max()`, for Python, in a tenth of the time for so few. Zero if there are none."""
    found = 0.0
    for number in numbers:
        found = max(found, abs(number))
    return found


@small_step
def dot(a: Array, b: Array) -> float:
    """`a @ b`."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@small_step
def row_dot(A: Array, row: int, x: Array) -> float:
    """`A[row] @ x`."""
    total = 0.0
    for i in range(len(x)):
        total += A[row, i] * x[i]
    return total


@small_step
def cosine(a: Array, b: Array) -> float:
    """Of the angle between them, or zero if either is zero."""
    return dot(a, b) / np.sqrt(dot(a, a) * dot(b, b) + 1e-30)


@small_step
def apply(A: Array, x: Array, y: Array) -> None:
    """`A @ x`."""
    for row in range(len(y)):
        y[row] = row_dot(A, row, x)


@small_step
def apply_transposed(A: Array, x: Array, y: Array) -> None:
    """`A.T @ x`."""
    for column in range(len(y)):
        total = 0.0
        for row in range(len(x)):
            total += A[row, column] * x[row]
        y[column] = total


@small_step
def gram(A: Array, G: Array) -> None:
    """The lower triangle of `A.T @ A`."""
    for row in range(len(G)):
        for column in range(row + 1):
            total = 0.0
            for k in range(len(A)):
                total += A[k, row] * A[k, column]
            G[row, column] = total


@small_step
def inverse_factor(G: Array, K: Array) -> None:
    """The inverse K of a positive definite matrix's Cholesky factor, so that `G⁻¹ = Kᵀ K`.

    It reads G's lower triangle, and overwrites it.
    """
    for i in range(len(G)):
        for j in range(i + 1):
            rest = G[i, j]
            for k in range(j):
                rest -= G[i, k] * G[j, k]
            if j < i:
                G[i, j] = rest * K[j, j]
            else:
                K[i, i] = 1.0 / np.sqrt(max(rest, 1e-15 * G[i, i]))  # rounding may leave no pivot
        for j in range(i):
            total = 0.0
            for k in range(j, i):
                total += G[i, k] * K[k, j]
            K[i, j], K[j, i] = -K[i, i] * total, 0.0
