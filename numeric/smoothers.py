"""The least-squares smoother as a function of lam: what the criteria for choosing lam are made of.

In general each lam costs a factorisation. A dense matrix is instead reduced once, to a band, after which
a lam costs O(n); or, if leverages are needed, to diagonal form, after which it costs O(n^2).
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, lapack

from .algebra import Algebra, Array
from .deflation import deflate, deflation
from .dense import Dense
from .evaluation import require_memory
from .panels import times, to_band
from .scans import summing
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
    n, root = dense.n, np.sqrt(weights)
    require_memory((24 if criterion == "loo" else 8) * n * n, f"choosing lam on {n:,} points")
    Q, R = np.linalg.qr(root[:, None] * dense.Q)
    M = dense.A * root
    M *= root[:, None]
    # Eigenvalues of 0 can be sorted out. In a band they cannot, and a small lam would magnify their rounding.
    level = 0.0 if criterion == "loo" else dense.scale * float(weights.mean())
    deflate(M, Q, deflation(times(M, Q), Q, level))
    paths = _by_eigenvectors(M, Q, root) if criterion == "loo" else _by_band(M, level, R, weights)
    return lambda y: paths(root * y - Q @ (Q.T @ (root * y)))


def _by_eigenvectors(M: Array, Q: Array, root: Array) -> Callable[[Array], Path]:
    values, vectors = eigh(M.T, overwrite_a=True, check_finite=False, driver="evd")
    values, p, nullity = np.maximum(values, 0), Q.shape[1], np.sum(Q * Q, axis=1)

    def smooth(z: Array, lam: float) -> Smooth:
        b, shares = z / (values + lam), (values / (values + lam))[p:]
        leverages = nullity + np.einsum("ij,ij,j->i", vectors[:, p:], vectors[:, p:], shares)
        rss, residuals = float((lam * b) @ (lam * b)), lam * (vectors @ b) / root
        return Smooth(rss, float(z @ b), p + shares.sum(), residuals=residuals, leverages=leverages)

    return lambda y: partial(smooth, y @ vectors)


def _by_band(M: Array, level: float, R: Array, weights: Array) -> Callable[[Array], Path]:
    """M has the eigenvalue `level` on the null space."""
    n, p = len(M), len(R)
    band, rotate = to_band(M, 16 if n < 1000 else 32 if n < 4000 else 64)
    constant = 2 * np.log(np.abs(R.diagonal())).sum() - np.log(weights).sum()

    def smooth(z: Array, lam: float) -> Smooth:
        shifted = band.copy()
        shifted[:, 0] += lam
        L, failed = lapack.dpbtrf(shifted.T, lower=True, overwrite_ab=True)
        if failed:  # rounding in M outweighs lam
            return Smooth(math.inf, math.inf, n)
        b = lapack.dpbtrs(L, z, lower=True)[0]
        determinant = 2 * np.log(L[0]).sum() - p * math.log(level + lam) + constant
        edf = p * lam / (level + lam) + _trace(band, L.T)
        return Smooth(float((lam * b) @ (lam * b)), float(z @ b), edf, determinant)

    return lambda y: partial(smooth, rotate(y))


@summing
def _trace(band: Array, L: Array) -> float:
    """tr(M (L L')^-1) for band matrices, from the inverse's own band by Takahashi's recurrence."""
    n, width = band.shape[0], band.shape[1] - 1
    inverse, total = np.zeros((n + width, 2 * width + 1)), 0.0  # [j, width + k] is the entry (j, j + k)
    for j in range(n - 1, -1, -1):
        column, own = L[j, 1 : min(width + 1, n - j)], inverse[j, width:]
        own[0] = 1 / L[j, 0] ** 2
        for k in range(len(column)):
            row, entry = inverse[j + 1 + k, width - k :], 0.0
            for l in range(len(column)):
                entry -= row[l] * column[l]
            own[k + 1] = inverse[j + 1 + k, width - k - 1] = entry / L[j, 0]
            own[0] -= own[k + 1] * column[k] / L[j, 0]
            total += 2 * own[k + 1] * band[j, k + 1]
        total += own[0] * band[j, 0]
    return total
