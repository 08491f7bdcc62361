"""Small dense linear algebra for the compiled kernels.

At six or seven unknowns, these loops run several times faster than calls to BLAS and LAPACK, and compile in a
fraction of the time. The tests compare them with NumPy.
"""

import numpy as np

from grasp_planner.jit import kernel, typed_kernel
from grasp_planner.spatial import Array

_REGULARIZATION = 1e-12


@typed_kernel("f8(f8[:], f8[:])")
def dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@typed_kernel("f8[::1](f8[:, :], f8[:])")
def apply(A: Array, x: Array) -> Array:
    """`A @ x`."""
    y = np.empty(len(A))
    for row in range(len(A)):
        total = 0.0
        for k in range(len(x)):
            total += A[row, k] * x[k]
        y[row] = total
    return y


@typed_kernel("f8[:, ::1](f8[:, :], f8[:, :])")
def product(A: Array, B: Array) -> Array:
    """`A @ B`."""
    C = np.empty((len(A), B.shape[1]))
    for row in range(len(A)):
        for column in range(B.shape[1]):
            total = 0.0
            for k in range(len(B)):
                total += A[row, k] * B[k, column]
            C[row, column] = total
    return C


@typed_kernel("f8[:, ::1](f8[:, :])")
def inverse_factor(G: Array) -> Array:
    """The inverse K of a positive definite matrix's Cholesky factor, so that `G⁻¹ = Kᵀ K`."""
    L, K = np.empty(G.shape), np.zeros(G.shape)
    for i in range(len(G)):
        for j in range(i + 1):
            rest = G[i, j]
            for k in range(j):
                rest -= L[i, k] * L[j, k]
            if j < i:
                L[i, j] = rest * K[j, j]
            else:
                K[i, i] = 1.0 / np.sqrt(max(rest, 1e-15 * G[i, i]))
        for j in range(i):
            for k in range(j, i):
                K[i, j] -= K[i, i] * L[i, k] * K[k, j]
    return K


@kernel
def gram_inverse(G: Array) -> tuple[Array, float]:
    """G⁻¹ and its trace. G may be singular, and is changed."""
    for row in range(len(G)):
        G[row, row] += _REGULARIZATION
    K = inverse_factor(G)
    return product(K.T, K), dot(K.ravel(), K.ravel())


@kernel
def cosine(a: Array, b: Array) -> float:
    return dot(a, b) / np.sqrt(dot(a, a) * dot(b, b) + 1e-30)
