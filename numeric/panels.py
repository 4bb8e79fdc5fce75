"""Two cubic factorisations, a panel at a time, so that Ctrl-C is noticed between panels.

SciPy's wrappers copy a submatrix, so the routines are called through their addresses, in place.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg import blas, get_lapack_funcs, lapack

from .algebra import Array

PANEL = 1024


@cache
def _routine(library: str, name: str, count: int) -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * count)(address)


def _call(library: str, name: str, dtype: np.dtype, *arguments: Any) -> None:
    """Fortran takes everything by address; a submatrix is given by that of its corner."""
    types = {int: np.intc, float: dtype, str: "S1"}
    arrays = [a if isinstance(a, np.ndarray) else np.array(a, types[type(a)]) for a in arguments]
    prefix = "d" if dtype == np.float64 else "s"
    _routine(library, prefix + name, len(arrays))(*(a.ctypes.data for a in arrays))


def times(symmetric: Array, b: Array) -> Array:
    """symmetric @ b, on SciPy's threads. NumPy's own would still spin while the next factor is made."""
    if b.ndim == 1:
        return blas.dsymv(1.0, symmetric.T, b)
    return blas.dsymm(1.0, symmetric.T, b) if b.size else b


def cholesky(matrix: Array) -> Array | None:
    """The Fortran-ordered U with U'U = matrix, in place of the matrix's lower triangle; None if it fails."""
    U, n, info = np.asfortranarray(matrix.T), len(matrix), np.zeros(1, np.intc)
    if n <= PANEL:
        U, info[0] = get_lapack_funcs("potrf", (U,))(U, clean=False, overwrite_a=True)
    else:
        for i in range(0, n, PANEL):
            j = min(i + PANEL, n)
            _call("lapack", "potrf", U.dtype, "U", j - i, U[i:, i:], n, info)
            if info[0] or j == n:
                break
            _call("blas", "trsm", U.dtype, *"LUTN", j - i, n - j, 1.0, U[i:, i:], n, U[i:, j:], n)
            _call("blas", "syrk", U.dtype, *"UT", n - j, j - i, -1.0, U[i:, j:], n, 1.0, U[j:, j:], n)
    return U if info[0] == 0 and np.isfinite(U.diagonal()).all() else None


def to_band(matrix: Array, width: int) -> tuple[Array, Callable[[Array], Array]]:
    """A band matrix H' matrix H, as band[j, k] for the entry (j + k, j); and the rotation y -> H' y.

    Unlike a reduction to three diagonals, this is all matrix products. The matrix is used up.
    """
    A, n = np.asfortranarray(matrix.T, np.float64), len(matrix)
    band, reflections = np.zeros((n, width + 1)), []
    for i in range(0, n, width):
        j = min(i + width, n)
        panel = np.zeros((2 * width, j - i))
        panel[: j - i] = A[i:j, i:j]
        if j < n:
            count = min(width, n - j)
            V, T, _ = lapack.dgeqrt(count, A[j:, i:j])
            panel[width : width + count], V = np.triu(V[:count]), V[:, :count]
            V[:count] = np.tril(V[:count], -1) + np.eye(count)
            # With H = I - V T V', the rest of the matrix loses V W' + W V'.
            W, m = np.empty_like(V, order="F"), n - j
            _call("blas", "symm", A.dtype, *"LL", m, count, 1.0, A[j:, j:], n, V, m, 0.0, W, m)
            W = blas.dtrmm(1.0, T, W, side=1, overwrite_b=True)
            core = blas.dtrmm(1.0, T, blas.dgemm(1.0, V, W, trans_a=True), trans_a=True)
            W = blas.dgemm(-0.5, V, core, 1.0, W, overwrite_c=True)
            _call("blas", "syr2k", A.dtype, *"LN", m, count, -1.0, V, m, W, m, 1.0, A[j:, j:], n)
            A[j:, i : i + count] = V
            reflections.append((A[j:, i : i + count], np.triu(T)))
        columns = np.arange(j - i)[:, None]
        band[i:j] = panel[columns + np.arange(width + 1), columns]

    def rotate(y: Array) -> Array:
        z = y.copy()
        for V, T in reflections:
            z[-len(V) :] -= V @ (z[-len(V) :] @ V @ T)
        return z

    return band, rotate
