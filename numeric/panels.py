"""LAPACK's two cubic factorisations, a panel at a time, so that Ctrl-C is noticed between panels.

SciPy's wrappers copy a submatrix, so the routines are called through their addresses, in place.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg import get_lapack_funcs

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


def tridiagonalise(matrix: Array) -> tuple[Array, Array, Array, Array]:
    """As `dsytrd` on the lower triangle, in place: the reflections, the two diagonals, and tau."""
    A, n, width = np.asfortranarray(matrix.T, np.float64), len(matrix), 32
    off, tau, W = np.zeros(n), np.zeros(n), np.zeros((n, width), order="F")
    for i in range(0, n, width):
        j = min(i + width, n)
        _call("lapack", "latrd", A.dtype, "L", n - i, j - i, A[i:, i:], n, off[i:], tau[i:], W, n)
        if j < n:
            _call(
                "blas",
                "syr2k",
                A.dtype,
                *"LN",
                n - j,
                width,
                -1.0,
                A[j:, i:],
                n,
                W[width:],
                n,
                1.0,
                A[j:, j:],
                n,
            )
    return A, A.diagonal().copy(), off[:-1], tau[:-1]
