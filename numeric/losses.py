"""Convex losses, each written once, by its conjugate phi:

    loss(y, g) = max of u (y - g) - phi(u) over the u in a box.

At the minimiser of sum w loss + lam ||Pg||^2 the coefficients are beta = c u, with c = w / (2 lam).
"""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from .algebra import Array
from .errors import FitError
from .scans import moments

REGRESSION = ("squared", "epsilon_insensitive", "huber", "quantile")
CLASSIFICATION = ("hinge", "squared_hinge", "logistic")


@dataclass(frozen=True)
class Loss:
    """The loss with phi(u) = epsilon |u| + ridge u^2 / 2 on [low, high].

    For a classification loss y is -1 or 1, and the box is that of y u.
    """

    name: str
    low: float = -math.inf
    high: float = math.inf
    epsilon: float = 0.0
    ridge: float = 0.0

    @property
    def classifies(self) -> bool:
        return self.name in CLASSIFICATION

    def box(self, y: Array) -> tuple[Array, Array]:
        if self.classifies:
            return np.where(y > 0, self.low, -self.high), np.where(y > 0, self.high, -self.low)
        return np.broadcast_to(self.low, y.shape), np.broadcast_to(self.high, y.shape)

    def conjugate(self, y: Array, u: Array) -> Array:
        return self.epsilon * np.abs(u) + self.ridge / 2 * u * u

    def dual(self, y: Array, g: Array) -> Array:
        """A maximising u: minus the derivative of the loss in g."""
        excess = y - g - np.clip(y - g, -self.epsilon, self.epsilon)
        low, high = self.box(y)
        if self.ridge:
            return np.clip(excess / self.ridge, low, high)
        return np.where(excess > 0, high, np.where(excess < 0, low, 0.0))

    def value(self, y: Array, g: Array) -> Array:
        u = self.dual(y, g)
        return u * (y - g) - self.conjugate(y, u)

    def gap(self, y: Array, g: Array, u: Array) -> Array:
        """Each row's share of the duality gap, which is zero exactly when u maximises."""
        best = self.dual(y, g)
        return np.maximum((best - u) * (y - g) - self.conjugate(y, best) + self.conjugate(y, u), 0)

    def residuals(self, y: Array, u: Array) -> tuple[Array, Array]:
        """The least and the greatest y - g for which u maximises."""
        low, high = self.box(y)
        least = self.ridge * u + np.where(u > 0, self.epsilon, -self.epsilon)
        most = self.ridge * u + np.where(u < 0, -self.epsilon, self.epsilon)
        return np.where(u <= low, -np.inf, least), np.where(u >= high, np.inf, most)


class Logistic(Loss):
    """log(1 + exp(-y g)): phi is y u less the entropy of y u."""

    def conjugate(self, y: Array, u: Array) -> Array:
        from scipy.special import entr

        return y * u - entr(y * u) - entr(1 - y * u)

    def dual(self, y: Array, g: Array) -> Array:
        return y * np.exp(-np.logaddexp(0, y * g))

    def value(self, y: Array, g: Array) -> Array:
        return np.logaddexp(0, -y * g)

    def curvature(self, g: Array) -> Array:
        return np.exp(-np.logaddexp(0, g) - np.logaddexp(0, -g))


def spread(y: Array, weights: Array | None = None) -> float:
    """The standard deviation of y, the unit in which tolerances are given; for a constant, its size or 1."""
    return moments(
        np.asarray(y, np.float64), np.ones(len(y)) if weights is None else np.asarray(weights, np.float64)
    )[1]


def make_loss(
    name: str,
    y: Array,
    weights: Array | None = None,
    *,
    epsilon: float | None = None,
    delta: float | None = None,
    quantile: float = 0.5,
) -> Loss:
    """A loss by name. With r = y - g they are

    squared: r^2;  epsilon_insensitive: max(|r| - epsilon, 0);  quantile: max(q r, (q - 1) r);
    huber: r^2 up to |r| = delta and 2 delta |r| - delta^2 beyond;
    hinge: max(1 - y g, 0);  squared_hinge: its square;  logistic: log(1 + exp(-y g)).

    `epsilon` and `delta` default to a tenth of the standard deviation of y.

    >>> make_loss("huber", np.zeros(2), delta=1).value(np.zeros(2), np.array([0.5, 3.0]))
    array([0.25, 5.  ])
    """

    def width(option: str, value: float | None, *, zero: bool) -> float:
        return spread(y, weights) / 10 if value is None else positive(option, value, zero=zero)

    match name:
        case "squared":
            return Loss(name, ridge=0.5)
        case "epsilon_insensitive":
            return Loss(name, -1.0, 1.0, epsilon=width("epsilon", epsilon, zero=True))
        case "huber":
            slope = 2 * width("delta", delta, zero=False)
            return Loss(name, -slope, slope, ridge=0.5)
        case "quantile":
            if not positive("quantile", quantile) < 1:
                raise FitError(f"quantile must lie strictly between 0 and 1, not {quantile!r}")
            return Loss(name, quantile - 1.0, float(quantile))
        case "hinge":
            return Loss(name, 0.0, 1.0)
        case "squared_hinge":
            return Loss(name, 0.0, math.inf, ridge=0.5)
        case "logistic":
            return Logistic(name, 0.0, 1.0)
    raise FitError(f"loss must be one of {', '.join(REGRESSION + CLASSIFICATION)}, not {name!r}")


def positive(option: str, value: object, *, zero: bool = False) -> float:
    """An option's value as a float, if it is a finite number above zero (or, with `zero`, at it)."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (0 < number < math.inf or (zero and number == 0)):
        raise FitError(
            f"{option} must be a {'nonnegative' if zero else 'positive'} finite number, not {value!r}"
        )
    return number
