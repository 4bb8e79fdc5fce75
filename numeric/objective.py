"""What is minimised, sum w loss(y, g) + lam ||Pg||^2, and what a solver returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .algebra import Algebra, Array, Function
from .errors import ConvergenceError
from .losses import Loss
from .scans import moments

EXACT = 1e-13  # a violation, over the spread of y, that is not worth improving
VISIBLE = 1e-5  # and one that rounding does not excuse
ROUGH = 1e-5  # the least tol that float32 products, and so pair steps, reach quickly


class Optimum(NamedTuple):
    """A minimiser. `violation` is that of the optimality conditions, over the spread of y."""

    beta: Array
    fitted: Array
    gap: float
    violation: float
    function: Function


def silent(message: str) -> None:
    """The default progress report."""


@dataclass(frozen=True)
class Objective:
    """The data, with positive weights, the loss and lam; and the violation `tol` that may be left."""

    loss: Loss
    y: Array
    weights: Array
    lam: float
    tol: float = 1e-9
    report: Callable[[str], None] = silent

    @cached_property
    def c(self) -> Array:
        """beta over the loss's dual variable u."""
        return self.weights / (2 * self.lam)

    @cached_property
    def _moments(self) -> tuple[float, float, float]:
        return (0.0, 1.0, 1.0) if self.loss.classifies else moments(self.y, self.weights)

    @property
    def spread(self) -> float:
        return self._moments[1]

    def dual(self, beta: Array) -> Array:
        """u = beta / c, put back on the ends of the box that the division has rounded it off."""
        u, (low, high) = beta / self.c, self.loss.box(self.y)
        return np.where(u <= low * (1 - 1e-14), low, np.where(u >= high * (1 - 1e-14), high, u))

    def gap(self, fitted: Array, u: Array) -> float:
        return float(self.weights @ self.loss.gap(self.y, fitted, u))

    def rounding(self, algebra: Algebra, beta: Array) -> float:
        """A bound on the rounding error of the fitted values, over the spread of y."""
        product = algebra.resolution and algebra.resolution * algebra.length(beta)
        return (product + EXACT * self._moments[2]) / self.spread

    def allowed(self, algebra: Algebra, beta: Array) -> float:
        """`tol`, floored at rounding level; but rounding is no excuse for a visible error."""
        return max(self.tol, min(self.rounding(algebra, beta), VISIBLE))

    def unseen(self, algebra: Algebra, length: float) -> float:
        """The likely error, over the spread of y, that rounding in Gamma puts in a fit with this |beta|."""
        return algebra.resolution / (4 * algebra.n**0.5) * length / self.spread

    def accept(self, algebra: Algebra, optimum: Optimum) -> Optimum:
        """The optimum, if it meets the tolerance and rounding is too small to hide a miss."""
        length = algebra.resolution and algebra.length(optimum.beta)
        violation = max(optimum.violation, self.unseen(algebra, length))
        if not violation <= self.allowed(algebra, optimum.beta):
            raise self.failure(violation, optimum.gap)
        return optimum

    def failure(self, violation: float, gap: float, cause: str = "") -> ConvergenceError:
        cause = cause or (
            "The problem is too ill-conditioned for float64: raise lam (lower C), or rescale X or the kernel"
        )
        return ConvergenceError(
            f"the fit did not converge: the optimality conditions are off by {violation:.2g} of the spread "
            f"of y (tol {self.tol:.2g}), and the duality gap is {gap:.3g}. {cause}",
            gap,
        )
