"""Algebras that keep no float64 Gram matrix: conjugate gradients on T' beta = 0, with exact products.

`Mixed` is preconditioned by a float32 Cholesky factor, and `MatrixFree` by a Nystrom approximation. The
preconditioner sets only the speed: every residual is a float64 one.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.linalg import blas, cho_solve, lapack

from .algebra import Array, Factor, Order, Solution
from .dense import Dense, Placed, deflation
from .errors import ConvergenceError
from .evaluation import require_memory
from .expansion import Design
from .objective import silent
from .panels import cholesky

Inverse = Callable[[Array], Array]


class Iterative(Placed):
    """`tol` is the largest residual that is left, over the largest right-hand side."""

    most_steps: int

    def __init__(self, design: Design, tol: float, report: Callable[[str], None] = silent) -> None:
        super().__init__(design)
        self.tol, self.report = tol, report
        sample = self.block(np.random.default_rng(0).integers(self.n, size=64))
        self.size = float(max(np.max(np.abs(sample)), np.max(np.abs(design.evaluator.diagonal(design.X)))))

    @cached_property
    def dense(self) -> Dense:
        """For what conjugate gradients cannot give, if memory allows."""
        return Dense(self.design)

    @abstractmethod
    def preconditioner(self, X: Array, Q: Array, noise: Array) -> Inverse | None:
        """Roughly the inverse of Gamma + diag(noise) off the orthonormal Q, and positive definite."""

    def factor(self, noise: Array) -> Factor:
        return _Gradients(self, noise)


class Mixed(Iterative):
    most_steps = 40

    def preconditioner(self, X: Array, Q: Array, noise: Array) -> Inverse | None:
        n, evaluator = len(X), self.design.evaluator
        require_memory(4 * n * n, f"a float32 factor for {n:,} points")
        if not 1e-25 < self.size < 1e25:
            return None
        B = deflation(evaluator.product(X, None, Q), Q, self.scale)
        left, right = np.hstack([Q, B]), np.hstack([B, Q])
        for jitter in 0, 1e-6 * self.scale * n**0.5:
            matrix = np.zeros((n, n), np.float32)
            for start in range(0, n, 256):  # the null space goes before rounding, or it takes the digits
                stop = start + 256
                strip = evaluator.matrix(X[start:stop], X[:stop])
                if self.p:
                    blas.dgemm(
                        -1.0, right[:stop], left[start:stop], 1.0, strip.T, trans_b=True, overwrite_c=True
                    )
                matrix[start:stop, :stop] = strip
            matrix.flat[:: n + 1] += np.minimum(noise + jitter, 1e35)
            if (upper := cholesky(matrix)) is not None:
                break
            del matrix
        else:
            return None

        def inverse(r: Array) -> Array:
            size = np.max(np.abs(r)) or 1.0
            half = blas.strsv(upper, (r / size).astype(np.float32), trans=1)
            return size * blas.strsv(upper, half).astype(np.float64)

        return inverse


class MatrixFree(Iterative):
    most_steps = 500

    def preconditioner(self, X: Array, Q: Array, noise: Array) -> Inverse | None:
        """Gamma is near F F' off Q, from m landmarks, and Woodbury's identity inverts F F' + diag(noise)."""
        n, p, evaluator = len(X), self.p, self.design.evaluator
        m = min(n, max(n // 8, 4 * p + 16), 1500)
        require_memory(8 * n * (m + 50), f"a matrix-free solve on {n:,} points")
        anchors = lapack.dgeqp3(Q.T)[1][:p] - 1 if p else np.empty(0, np.intp)
        marks = np.union1d(np.random.default_rng(0).choice(n, m, replace=False), anchors)
        null = np.linalg.qr(Q[marks], mode="complete")[0][:, p:]
        values, vectors = np.linalg.eigh(null.T @ evaluator.matrix(X[marks]) @ null)
        keep = values > max(1e-12 * values.max(initial=0), self.resolution)
        weights = null @ vectors[:, keep] / np.sqrt(values[keep])
        F = np.empty((n, weights.shape[1]))
        strips = [slice(start, start + 2048) for start in range(0, n, 2048)]
        for strip in strips:
            F[strip] = evaluator.matrix(X[strip], X[marks]) @ weights
        along, level = Q.T @ F, np.maximum(noise, 1e-10 * self.scale)
        root = np.sqrt(level)
        for strip in strips:
            F[strip] = (F[strip] - Q[strip] @ along) / root[strip, None]
        core = cholesky(F.T @ F + np.eye(F.shape[1]))
        if core is None:
            return None
        return lambda r: (
            (r / root - F @ cho_solve((core, False), F.T @ (r / root), check_finite=False)) / root
        )


class _Gradients(Factor):
    def __init__(self, algebra: Iterative, noise: Array) -> None:
        self.algebra, self.noise, self.rows = algebra, noise, np.flatnonzero(np.isfinite(noise))
        self.X = algebra.design.X[self.rows]
        self.Q, self.R = np.linalg.qr(algebra.Q[self.rows])

    @cached_property
    def exact(self) -> Factor:
        return self.algebra.dense.factor(self.noise)

    @cached_property
    def precondition(self) -> Callable[[Array], tuple[Array, Array]] | None:
        """Splits a residual r into Q d and the rest, and gives d and a step for the rest with Q' step = 0."""
        Q = self.Q
        if len(self.rows) <= self.algebra.p:
            return None
        inverse = self.algebra.preconditioner(self.X, Q, self.noise[self.rows])
        if inverse is None:
            return None
        W = np.array([inverse(q) for q in Q.T]).reshape(Q.shape[::-1]).T

        def precondition(r: Array) -> tuple[Array, Array]:
            d = np.linalg.solve(W.T @ Q, W.T @ r)
            step = inverse(r - Q @ d)
            return d, step - W @ np.linalg.solve(Q.T @ W, Q.T @ step)

        return precondition

    def solve(self, y: Array, load: Array | None = None) -> Solution:
        if self.precondition is not None:
            try:
                return self._iterate(y, np.zeros(len(y)) if load is None else load, self.precondition)
            except ConvergenceError:
                if self.algebra.n > 30_000:
                    raise
                self.precondition = None  # and its memory goes to the exact factor
        return self.exact.solve(y, load)

    def _iterate(
        self, y: Array, load: Array, precondition: Callable[[Array], tuple[Array, Array]]
    ) -> Solution:
        algebra, rows, noise, Q = self.algebra, self.rows, self.noise[self.rows], self.Q
        X, product = algebra.design.X, algebra.design.evaluator.product
        # Start from the cheapest move that restores T' beta = 0.
        cheap = Q / (noise + algebra.scale)[:, None]
        moved = -cheap @ np.linalg.solve(Q.T @ cheap, np.linalg.solve(self.R.T, algebra.Q.T @ load))
        beta, d = load.copy(), np.zeros(algebra.p)
        beta[rows] += moved
        kernel_part = product(X, None, beta) if beta.any() else np.zeros(len(beta))
        residual = (y - kernel_part)[rows] - noise * moved
        # Rows of huge noise hardly count, and their y may be huge too.
        weight = 1 / (1 + noise / (noise.min() + algebra.scale * algebra.n))
        goal = algebra.tol * np.max(np.abs(weight * y[rows]))
        direction, energy, before, error = np.zeros(len(rows)), np.inf, residual, np.inf
        for count in range(algebra.most_steps):
            shift, step = precondition(residual)
            d, residual = d + shift, residual - Q @ shift
            error = np.max(np.abs(weight * residual))
            algebra.report(f"conjugate gradient step {count}: residual {error:.2e}")
            if error <= max(goal, algebra.resolution * np.linalg.norm(beta) / 100):
                d = np.linalg.solve(self.R, d)
                return Solution(beta, kernel_part + algebra.Q @ d, algebra.expansion(beta, d))
            # The flexible form, since rounding makes the preconditioner differ from step to step.
            direction = step + direction * (step @ (residual - before) / energy)
            energy, before = step @ residual, residual
            spread = np.zeros(len(beta))
            spread[rows] = direction
            image = product(X, None, spread) if len(rows) == len(X) else product(X, self.X, direction)
            curvature = direction @ (image[rows] + noise * direction)
            if not (curvature > 0 and energy > 0):
                break
            beta += energy / curvature * spread
            kernel_part += energy / curvature * image
            residual = residual - energy / curvature * (image[rows] + noise * direction)
        raise ConvergenceError(
            f"conjugate gradients did not converge: the residual is {error:.2g} and should be {goal:.2g}, "
            f"for a duality gap of about {residual @ residual:.3g}; raise lam",
            float(residual @ residual),
        )

    def leverages(self) -> Array:
        return self.exact.leverages()

    def log_determinant(self) -> float:
        return self.exact.log_determinant()

    def variance(self, Z: Array, order: Order = None) -> Array:
        return self.exact.variance(Z, order)
