"""Cheap inverses of Gamma + diag(noise) on T' beta = 0. They set the speed of a solve, never its answer."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from .algebra import Array
from .deflation import Deflated
from .evaluation import require_memory
from .evaluation.resources import over_strips, pool
from .panels import cholesky

Inverse = Callable[[Array], Array]

PIVOTS = 128  # drawn at a time
MOST_BYTES = 1.2e9  # of a low-rank factor
# Work is counted in flops of a float32 matrix product. This many take as long as a value of the kernel,
# or as reading a float32 four times.
ENTRY = 100


def single_cholesky(gamma: Deflated, noise: Array, scale: float) -> Inverse | None:
    """By a whole Cholesky factor in float32."""
    n = len(noise)
    require_memory(4 * n * n, f"a float32 factor for {n:,} points")
    for jitter in 0, 1e-6 * scale * n**0.5:
        matrix = gamma.single(lower=True)
        matrix.flat[:: n + 1] += np.minimum(noise + jitter, 1e35)
        if (upper := cholesky(matrix)) is not None:
            break
        del matrix
    else:
        return None
    return _in_single(lambda r: blas.strsv(upper, blas.strsv(upper, r, trans=1)))


def _in_single(inverse: Inverse) -> Inverse:
    def scaled(r: Array) -> Array:
        size = np.max(np.abs(r)) or 1.0
        return size * inverse((r / size).astype(np.float32)).astype(np.float64)

    return scaled


@dataclass(frozen=True)
class LowRank:
    """Gamma is near F'F, and with it conjugate gradients are expected to take `steps`."""

    F: Array
    noise: Array
    steps: float

    @classmethod
    def of(cls, gamma: Deflated, noise: Array, size: float, tol: float) -> "LowRank":
        """Cholesky steps on random pivots (Chen, Epperly, Tropp and Webber, 2022), for as long as they pay.

        A row is drawn in proportion to what is left of its diagonal entry, over its noise.
        """
        n, left, rng = len(noise), gamma.diagonal(), np.random.default_rng(0)
        single = 1e-20 < size < 1e20 and 1e-5 * size * n**0.5 < noise.min() and noise.max() < 1e60
        dtype = np.dtype(np.float32 if single else np.float64)
        most = int(min(max(n / 5, min(n, 2 * PIVOTS)), MOST_BYTES / dtype.itemsize / n))
        require_memory(dtype.itemsize * n * (most + 3 * PIVOTS), f"a matrix-free solve on {n:,} points")
        F, rank, least = np.empty((most, n), dtype), 0, math.inf
        floor = float(20 * np.finfo(dtype).eps * max(size, left.max()))
        while True:
            shares = np.maximum(left - floor, 0) / noise
            found = cls(F[:rank], noise, _steps(shares.sum(), rank, tol))
            work = found.work + 2 * found.F.nbytes / 4 * rank
            if rank == most or not shares.any() or work >= least:
                return found
            pivots = np.unique(rng.choice(n, min(PIVOTS, most - rank), p=shares / shares.sum()))
            least, rank = work, _eliminate(gamma.block(pivots, slice(None)), pivots, F, rank, left, floor)

    @property
    def work(self) -> float:
        """That of conjugate gradients."""
        return self.steps * ENTRY * (len(self.noise) ** 2 / 2 + self.F.nbytes / 4)

    @property
    def beats_a_factor(self) -> bool:
        n = len(self.noise)
        return self.work < n**3 / 5 + 5 * ENTRY * n**2

    def inverse(self) -> Inverse | None:
        """Woodbury's identity as a square S S' (Andrews, 1968), which loses fewer digits. It uses F up."""
        F, root = self.F, np.sqrt(self.noise)
        if not len(F):
            return lambda r: r / self.noise

        def by_halves(task: Callable[[slice], Array]) -> list[Array]:
            n = F.shape[1]
            return list(pool().map(task, [slice(n // 2), slice(n // 2, n)]))

        def whiten(own: slice) -> Array:
            F[:, own] /= root[own].astype(F.dtype)
            return F[:, own] @ F[:, own].T

        if (U := cholesky(sum(by_halves(whiten), np.eye(len(F))))) is None:
            return None
        V = U + np.eye(len(F), order="F")

        def half(r: Array, first: Array, second: Array) -> Array:
            along = sum(by_halves(lambda own: F[:, own] @ r[own]), np.zeros(len(F)))
            weights = blas.dtrsv(second, blas.dtrsv(first, along, trans=1)).astype(F.dtype)
            return r - np.concatenate(by_halves(lambda own: weights @ F[:, own]))

        def square(r: Array) -> Array:
            return half(half(r, U, V), V, U)

        whitened = _in_single(square) if F.dtype == np.float32 else square
        return lambda r: whitened(r / root) / root


def _eliminate(rows: Array, pivots: Array, F: Array, rank: int, left: Array, floor: float) -> int:
    """Extend the `rank` rows of F by the independent ones among Gamma's `rows`, and return the new rank."""
    known = F[:rank, pivots].T
    U, order, new, _ = lapack.dpstrf(rows[:, pivots] - known @ known.T, tol=floor)
    solver = np.zeros((new, len(pivots)), F.dtype)
    solver[:, order[:new] - 1] = np.triu(lapack.dtrtri(U[:new, :new])[0]).T if new else 0

    def strip(own: slice) -> None:
        added = F[rank : rank + new, own] = solver @ (rows[:, own].astype(F.dtype) - known @ F[:rank, own])
        left[own] -= np.einsum("ij,ij->j", added, added)

    list(over_strips(strip, len(left), 8 * len(pivots), 16))
    left[pivots] = 0
    return rank + new


def _steps(trace: float, rank: int, tol: float) -> float:
    """Those that conjugate gradients take, if the eigenvalues that are left fall as a power."""
    root = math.sqrt(1 + trace * min(1, 3 / max(rank, 1)))
    return math.log(2 / tol) / math.log1p(2 / max(root - 1, 1e-16))
