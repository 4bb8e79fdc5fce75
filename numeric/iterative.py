"""The algebra that keeps no float64 Gram matrix: conjugate gradients on T' beta = 0, with exact products."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from .algebra import Array, Factor, Order, Solution
from .deflation import Deflated
from .dense import Dense, Placed
from .errors import ConvergenceError
from .evaluation.resources import serial_blas
from .expansion import Design
from .objective import silent
from .preconditioners import Inverse, LowRank, single_cholesky

FACTORED_UP_TO = 30_000  # points
MOST_STEPS = 500


class Iterative(Placed):
    """The route "mixed" or "matrix_free" forces a preconditioner; any other takes the faster."""

    def __init__(self, design: Design, route: str, report: Callable[[str], None] = silent) -> None:
        super().__init__(design)
        self.route, self.report = route, report
        self.tol = 1e-12 if self.n <= FACTORED_UP_TO else 1e-7  # the residual, over the right-hand side
        sample = self.block(np.random.default_rng(0).integers(self.n, size=64))
        with np.errstate(over="ignore"):
            self.measure(np.append(sample, design.evaluator.diagonal(design.X)))

    @cached_property
    def dense(self) -> Dense:
        """For what conjugate gradients cannot give, if memory allows."""
        return Dense(self.design)

    def preconditioner(self, X: Array, Q: Array, noise: Array) -> tuple[Inverse | None, int]:
        """Roughly the inverse of Gamma + diag(noise) off the orthonormal Q, and the steps to allow it."""
        n, evaluator = len(X), self.design.evaluator
        if self.route != "mixed":
            with serial_blas:
                level = np.maximum(noise, 1e-10 * self.scale)
                few = LowRank.of(Deflated.anchored(evaluator, X, Q), level, self.size, self.tol)
                if self.route == "matrix_free" or n > FACTORED_UP_TO:
                    return few.inverse(), MOST_STEPS
                if few.beats_a_factor:
                    return few.inverse(), int(4 * few.steps) + 20
                del few
        if not 1e-25 < self.size < 1e25:
            return None, 0
        return single_cholesky(Deflated.projected(evaluator, X, Q, self.scale), noise, self.scale), 40

    def factor(self, noise: Array) -> Factor:
        return _Gradients(self, noise)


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
        inverse, self.most_steps = self.algebra.preconditioner(self.X, Q, self.noise[self.rows])
        if inverse is None:
            return None
        with serial_blas:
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
                if self.algebra.n > FACTORED_UP_TO:
                    raise
                self.precondition = None  # and its memory goes to the exact factor
        return self.exact.solve(y, load)

    @serial_blas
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
        for count in range(self.most_steps):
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
