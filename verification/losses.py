"""The convex losses, defined afresh so that side A shares no code with the solver under test.

With r = y - g, every loss but the logistic one is the largest value over low <= u <= high of

    2 (u r - epsilon |u|) - curvature u^2.

At the minimum of sum loss + lam ||Pg||^2 the best u is lam beta, where beta are the SVM's coefficients.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from ..symbolic.errors import GreenkernError
from .matrices import Array, exactly

__all__ = ["LABELLED", "LOSSES", "Loss"]

LABELLED = ("hinge", "squared_hinge", "logistic")  # y is -1 or 1
LOSSES = ("squared", "epsilon_insensitive", "huber", "quantile", *LABELLED)


@dataclass(frozen=True, eq=False)
class Loss:
    """A loss on the targets y. `weight`, a power of two, multiplies it."""

    name: str
    y: Array
    epsilon: float = 0.0
    delta: float = 1.0
    quantile: float = 0.5
    weight: float = 1.0

    def __post_init__(self) -> None:
        if self.name not in LOSSES:
            raise GreenkernError(f"there is no loss {self.name!r}; choose from {', '.join(LOSSES)}")
        if not np.all(np.isfinite(self.y)):
            raise GreenkernError("y holds NaN or infinity")
        if self.name in LABELLED and set(self.y.tolist()) != {-1, 1}:
            raise GreenkernError(f"the {self.name} loss needs the labels -1 and 1, and both of them")
        if not (0 <= self.epsilon < np.inf and 0 < self.delta < np.inf and 0 < self.quantile < 1):
            raise GreenkernError("epsilon must be at least 0, delta positive, and quantile between 0 and 1")

    @property
    def curvature(self) -> float:
        return (self.name not in ("epsilon_insensitive", "quantile", "hinge")) / self.weight

    @property
    def tube(self) -> float:
        return self.epsilon if self.name == "epsilon_insensitive" else 0.0

    @cached_property
    def size(self) -> float:
        """The unit of distances."""
        return float(np.max(np.abs(self.y))) or 1.0

    def box(self, balls: bool = False) -> tuple[Array, Array]:
        """The least and the greatest u of each row."""
        zero = exactly(np.zeros(len(self.y))) if balls else np.zeros(len(self.y))
        if self.name in LABELLED:
            most = np.inf if self.name == "squared_hinge" else self.weight / 2
            return zero - np.where(self.y < 0, most, 0), zero + np.where(self.y > 0, most, 0)
        if self.name == "quantile":
            return (zero + self.quantile - 1) * self.weight / 2, (zero + self.quantile) * self.weight / 2
        most = {"squared": np.inf, "huber": self.delta}.get(self.name, 1 / 2) * self.weight
        return zero - most, zero + most

    def value(self, fitted: Array) -> Array:
        """The loss of each row."""
        if self.name == "logistic":
            return self.weight * np.logaddexp(0, -self.y * fitted)
        r, (low, high) = self.y - fitted, self.box()
        u = (
            np.clip(r * self.weight, low, high)
            if self.curvature
            else np.where(r > 0, high, low) * (abs(r) > self.tube)
        )
        return 2 * (u * r - self.tube * abs(u)) - self.curvature * u**2

    def kinks(self, balls: bool = False) -> Array:
        """The values of u + r, six a row, that enclose five pieces: bound, free, zero, free and bound."""
        (low, high), stretch, tube = self.box(balls), 1 + self.curvature, np.full(len(self.y), self.tube)
        far = np.full(len(self.y), np.inf)
        return np.c_[-far, stretch * low - tube, -tube, tube, stretch * high + tube, far]

    def pieces(self, v: Array, u: Array) -> Array:
        """The piece, from -2 to 2, on which each row lies; v are the fitted values. Odd ones are free."""
        return np.sum((u + self.y - v)[:, None] > self.kinks()[:, 1:-1], axis=1) - 2

    def defect(self, v: Array, u: Array) -> Array:
        """How far each row is from optimal."""
        if self.name == "logistic":
            return u - self.weight * self.y * expit(-self.y * v) / 2
        w = u + self.y - v
        return u - np.clip(np.sign(w) * np.maximum(abs(w) - self.tube, 0) / (1 + self.curvature), *self.box())

    def equations(self, v: Array, pieces: Array) -> tuple[Array, Array, Array]:
        """The optimality conditions a v + b u = c on these pieces; for the logistic loss, their tangent at v.

        a and b are floats, and c holds balls.
        """
        if self.name == "logistic":
            odds = np.array([1 / (1 + margin.exp()) for margin in self.y * exactly(v)])
            slope = self.weight * (odds * (1 - odds) / 2).astype(float)
            a, b = slope / (1 + slope), 1 / (1 + slope)
            return a, b, self.weight * self.y * odds / 2 * b + a * v
        free, (low, high) = pieces % 2 == 1, self.box(balls=True)
        fixed = np.where(pieces == 0, 0, np.where(pieces > 0, high, low))
        c = np.where(free, exactly(self.y) - pieces * self.tube, fixed)
        return free * 1.0, np.where(free, self.curvature, 1.0), c
