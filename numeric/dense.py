"""The algebra of a stored Gram matrix, by Cholesky factors.

With Q an orthonormal basis of T, the deflated matrix A = Gamma - Q B' - B Q' is positive. So
A + diag(noise) has a Cholesky factor, whose accuracy does not suffer from noises of very different sizes.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import blas, lapack

from .algebra import Algebra, Array, Factor, Order, Solution
from .deflation import deflate, deflation
from .errors import FitError
from .evaluation import require_memory
from .evaluation.region import EPSILON
from .expansion import Design, Expansion, tabulated
from .losses import Loss
from .objective import Objective, Optimum
from .panels import cholesky, times
from .scans import largest
from .solvers import minimise


def solve_gram(
    gram: ArrayLike,
    null: ArrayLike | None,
    y: ArrayLike,
    loss: Loss,
    lam: float,
    weights: ArrayLike | None = None,
) -> Optimum:
    """Minimise sum w loss(y, g) + lam beta' gram beta over g = gram beta + null d with null' beta = 0.

    The weights are positive. `.function.null_coef` of the result is d.

    >>> from greenkern.numeric.losses import make_loss
    >>> y = np.array([-2.0, 2.0])
    >>> tube = make_loss("epsilon_insensitive", y, epsilon=0.5)
    >>> solve_gram([[1, -1], [-1, 1]], [[1], [1]], y, tube, lam=0.5).beta.round(12)
    array([-0.75,  0.75])
    """
    y = np.asarray(y, np.float64)
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, np.float64)
    return minimise(Dense(tabulated(gram, null)), Objective(loss, y, weights, float(lam)))


class Placed(Algebra):
    """What the algebras of a design share: T = Q R, and the size of Gamma's entries."""

    size: float

    def __init__(self, design: Design) -> None:
        self.design, self.n, self.p = design, len(design.X), design.p
        self.Q, self.R = np.linalg.qr(design.free(design.X))

    def measure(self, entries: Array) -> None:
        """Take the size from entries of Gamma."""
        self.size = largest(entries.ravel())
        if not self.size < np.inf:
            raise FitError("the kernel's values at these points overflow float64; rescale X")

    def block(self, rows: Array) -> Array:
        return self.design.evaluator.matrix(self.design.X[rows])

    def null(self, rows: Array | slice) -> Array:
        return self.Q[rows]

    @property
    def resolution(self) -> float:
        return 4 * EPSILON * self.size * self.n**0.5

    def expansion(self, beta: Array, d: Array) -> Callable[[], Expansion]:
        """The function whose values are Gamma beta + Q d."""
        return lambda: Expansion.sparse(self.design, beta, np.linalg.solve(self.R, d))


class Dense(Placed):
    def __init__(self, design: Design) -> None:
        n = len(design.X)
        require_memory(
            16 * n * n, f"the dense matrix of {n:,} points, which this loss, criterion or band calls for,"
        )
        super().__init__(design)
        self.A = design.evaluator.matrix(design.X)
        self.measure(self.A)
        self.B = deflation(times(self.A, self.Q), self.Q, self.scale)
        deflate(self.A, self.Q, self.B)

    def factor(self, noise: Array) -> Factor:
        return _Cholesky(self, noise)


class _Cholesky(Factor):
    """U'U = A + diag(noise) on the rows of finite noise, and U^-T Q = V S with V orthonormal."""

    def __init__(self, dense: Dense, noise: Array) -> None:
        self.dense, finite = dense, np.isfinite(noise)
        self.rows = slice(None) if finite.all() else np.flatnonzero(finite)
        self.noise, self.Q = noise[self.rows], dense.Q[self.rows]
        # Noise below the resolution may leave the matrix indefinite; `solve` then refines the jitter away.
        for self.jitter in np.array([0, 0.25, 4, 100, 1e4, 1e6, 1e8]) * (dense.resolution or EPSILON):
            matrix = dense.A.copy() if finite.all() else dense.A[np.ix_(finite, finite)]
            matrix.flat[:: len(matrix) + 1] += self.noise + self.jitter
            if (upper := cholesky(matrix)) is not None:
                self.U = upper
                break
        else:
            raise FitError("the kernel matrix is not positive semidefinite modulo the null space")
        self.V, S = np.linalg.qr(self._half(self.Q))
        self.S_inverse = np.linalg.inv(S)

    def _half(self, b: Array, transposed: bool = True) -> Array:
        return lapack.dtrtrs(self.U, b, trans=int(transposed))[0] if b.size else b

    def solve(self, y: Array, load: Array | None = None) -> Solution:
        dense, rows = self.dense, self.rows
        beta = np.zeros(dense.n) if load is None else load.copy()
        moved, d = np.zeros(len(self.noise)), np.zeros(dense.p)
        fitted, error = np.zeros(dense.n) if load is None else times(dense.A, beta), np.inf
        # Iterative refinement: a second pass removes rounding, and further ones any jitter.
        for step in range(50 if self.jitter else 2):
            residual = (y - fitted)[rows] - self.noise * moved
            previous, error = error, np.max(np.abs(residual), initial=0)
            if step > 1 and not error < 0.9 * previous:
                break
            half = self._half(residual)
            along = self.V.T @ half + self.S_inverse.T @ (dense.Q.T @ beta)
            change = self._half(half - self.V @ along, transposed=False)
            moved += change
            beta[rows] += change
            d += self.S_inverse @ along
            fitted = times(dense.A, beta) + dense.Q @ d
        return Solution(beta, fitted, dense.expansion(beta, d - dense.B.T @ beta))

    def leverages(self) -> Array:
        require_memory(self.U.nbytes, f"the degrees of freedom of a fit to {self.dense.n:,} points")
        inverse = lapack.dtrtri(self.U)[0]
        diagonal = np.zeros(len(inverse))
        for j in range(len(inverse)):
            diagonal[: j + 1] += inverse[: j + 1, j] ** 2
        diagonal -= np.sum(self._half(self.V, transposed=False) ** 2, axis=1)
        return 1 - self.noise * diagonal

    def log_determinant(self) -> float:
        return 2 * float(np.log(self.U.diagonal()).sum() - np.log(np.abs(self.S_inverse.diagonal())).sum())

    def variance(self, Z: Array, order: Order = None) -> Array:
        dense, design = self.dense, self.dense.design
        variance, height = design.evaluator.diagonal(Z, order), max(64, 2**22 // dense.n)
        for start in range(0, len(Z), height):
            block = Z[start : start + height]
            t = np.linalg.solve(dense.R.T, design.free(block, order).T)
            k = design.evaluator.matrix(block, design.X, order).T
            if dense.p:
                k = blas.dgemm(-1.0, dense.B, t, 1.0, k, overwrite_c=True)
            half = self._half(k[self.rows])
            flat = self.S_inverse.T @ t - np.einsum("ik,ij->kj", self.V, half)
            variance[start : start + height] += np.sum(flat**2, axis=0) - np.einsum("ij,ij->j", half, half)
        return np.maximum(variance, 0)
