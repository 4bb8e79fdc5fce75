"""The least-squares smoother as a function of lam: what the criteria for choosing lam are made of.

In general each lam costs a factorisation. A dense matrix is instead reduced once, to tridiagonal form, after
which a lam costs O(n); or, if leverages are needed, to diagonal form, after which it costs O(n^2).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, eigvalsh_tridiagonal, lapack

from .algebra import Algebra, Array
from .dense import Dense, deflate, deflation
from .evaluation import require_memory
from .panels import tridiagonalise
from .ties import Tied


class Smooth(NamedTuple):
    """One fit. The last three are filled in only for the criterion that needs them."""

    rss: float  # sum of w (y - g)^2
    energy: float  # y' beta = rss / lam + ||Pg||^2
    edf: float
    log_determinant: float = math.nan
    residuals: Array = np.empty(0)
    leverages: Array = np.empty(0)
    within: float = 0.0  # the part of rss among the rows of repeated points, which no lam changes


Path = Callable[[float], Smooth]


def smoothers(algebra: Algebra, weights: Array, criterion: str) -> Callable[[Array], Path]:
    """For any y, its fit as a function of lam."""
    if isinstance(algebra, Tied):
        return _pooled(algebra, weights, criterion)
    if isinstance(algebra, Dense) and algebra.n > 2:
        return _reduced(algebra, weights, criterion)

    def smooth(y: Array, lam: float) -> Smooth:
        noise = lam / weights
        factor = algebra.factor(noise)
        beta, leverages = factor.solve(y).beta, factor.leverages()
        residuals = noise * beta
        determinant = factor.log_determinant() if criterion == "reml" else math.nan
        return Smooth(
            lam * float(beta @ residuals), float(y @ beta), leverages.sum(), determinant, residuals, leverages
        )

    return lambda y: lambda lam: smooth(y, lam)


def _pooled(tied: Tied, weights: Array, criterion: str) -> Callable[[Array], Path]:
    totals = tied.total(weights)
    share, paths = weights / totals[tied.group], smoothers(tied.inner, totals, criterion)
    shift = tied.log_determinant_shift(1 / weights) if criterion == "reml" else math.nan

    def path(y: Array) -> Path:
        mean, deviation = tied.pool(y, share)
        within, inner = float(weights @ deviation**2), paths(mean)

        def smooth(lam: float) -> Smooth:
            fit = inner(lam)
            determinant = fit.log_determinant + shift + (tied.n - tied.inner.n) * math.log(lam)
            whole = Smooth(fit.rss + within, fit.energy + within / lam, fit.edf, determinant, within=within)
            if criterion != "loo":
                return whole
            return whole._replace(
                residuals=fit.residuals[tied.group] + deviation, leverages=share * fit.leverages[tied.group]
            )

        return smooth

    return path


def _reduced(dense: Dense, weights: Array, criterion: str) -> Callable[[Array], Path]:
    """With M = W^1/2 Gamma W^1/2 projected off W^1/2 T, the residuals are lam W^-1/2 (M + lam)^-1 W^1/2 y."""
    n, p, root = dense.n, dense.p, np.sqrt(weights)
    require_memory((24 if criterion == "loo" else 8) * n * n, f"choosing lam on {n:,} points")
    Q, R = np.linalg.qr(root[:, None] * dense.Q)
    M = dense.A * root
    M *= root[:, None]
    deflate(M, Q, deflation(M @ Q, Q, 0.0))
    values, rotate, solve = (_diagonal if criterion == "loo" else _tridiagonal)(M)
    values = np.maximum(values[p:], 0)
    constant = 2 * np.log(np.abs(R.diagonal())).sum() - np.log(weights).sum()
    nullity = np.sum(Q * Q, axis=1)

    def path(y: Array) -> Path:
        z = rotate(root * y - Q @ (Q.T @ (root * y)))

        def smooth(lam: float) -> Smooth:
            b, shifted = solve(z, lam), values + lam
            fit = Smooth(
                float((lam * b) @ (lam * b)),
                float(z @ b),
                p + np.sum(values / shifted),
                np.log(shifted).sum() + constant,
            )
            if criterion != "loo":
                return fit
            vectors = M.T  # the eigenvectors have overwritten M
            leverages = nullity + np.einsum("ij,ij,j->i", vectors[:, p:], vectors[:, p:], values / shifted)
            return fit._replace(residuals=lam * (vectors @ b) / root, leverages=leverages)

        return smooth

    return path


Reduction = tuple[Array, Callable[[Array], Array], Callable[[Array, float], Array]]


def _diagonal(M: Array) -> Reduction:
    """M's eigenvalues, the change to a basis in which M + lam is easy to solve, and that solve."""
    values, vectors = eigh(M.T, overwrite_a=True, check_finite=False, driver="evd")
    M[:] = vectors.T
    return values, lambda y: M @ y, lambda z, lam: z / (np.maximum(values, 0) + lam)


def _tridiagonal(M: Array) -> Reduction:
    packed, diagonal, off, tau = tridiagonalise(M)

    def rotate(y: Array) -> Array:
        z = y.copy()
        for j in range(len(tau)):  # the Householder reflections, stored below the subdiagonal
            tail = packed[j + 2 :, j]
            size = tau[j] * (z[j + 1] + tail @ z[j + 2 :])
            z[j + 1] -= size
            z[j + 2 :] -= size * tail
        return z

    values = eigvalsh_tridiagonal(diagonal, off, lapack_driver="sterf")
    return values, rotate, lambda z, lam: lapack.dgtsv(off, diagonal + lam, off, z)[3]
