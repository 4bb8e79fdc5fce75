"""A one-dimensional penalty applied to given functions, by Gauss quadrature with an account of its error."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from flint import arb, ctx

from ..symbolic.formulas.floats import floats
from ..symbolic.functionals import Functional
from ..symbolic.penalty import Penalty
from ..symbolic.symbols import x
from .matrices import Array
from .routes.smoother import BITS
from .routes.tails import clamped_tail, oscillates

__all__ = ["Functions", "Quadrature", "gauss_rule", "stretch"]

SIZES = (9, 14, 24, 40, 72, 128, 256, 512)  # of the Gauss rules that a stretch tries in turn
DOUBLINGS = 24  # of the reach into a tail
RINGING = 5  # doublings, after which the rest of a tail that rings is taken from its first values

# (points, order) -> derivatives of several functions, one column each, and the error of each entry
Functions = Callable[[Array, int], tuple[Array, Array]]
# (nodes, weights) -> the integral and its rounding error
Integrand = Callable[[Array, Array], tuple[Array, Array]]


@dataclass(frozen=True)
class Quadrature:
    """For `functions` that are smooth between the `kinks` and the penalty's own points."""

    penalty: Penalty
    functions: Functions
    kinks: Array

    def form(self) -> tuple[Array, Array]:
        """The penalty's inner products of the functions, and a bound on the error of each."""
        total, error = self.integral(self._squares, self._rings)
        for square in self.penalty.plus:
            value, slip = self.functional(square.of)
            more = _products(value[None], slip[None], np.array([float(square.weight)]))
            total, error = total + more[0], error + more[1]
        return total, error

    def functional(self, c: Functional) -> tuple[Array, Array]:
        def weighted(nodes: Array, weights: Array) -> tuple[Array, Array]:
            values, errors = self.functions(nodes, 0)
            density = weights * floats(c.density, {x: nodes})
            return density @ values, np.abs(density) @ errors

        parts = [self.integral(weighted)] if c.density != 0 else []
        for coefficient, order, at in c.points:
            # The point is rounded too, so a value that should vanish is judged by the function's size nearby.
            values, errors = self.functions(np.r_[float(at), self.kinks], order)
            slip = np.max(errors, axis=0) * _rounding_of_points(float(at), *self.kinks)
            parts.append((float(coefficient) * values[0], abs(float(coefficient)) * slip))
        return sum(value for value, _ in parts), sum(error for _, error in parts)  # pyright: ignore[reportReturnType]

    def integral(self, integrand: Integrand, rings: bool = False) -> tuple[Array, Array]:
        ends = [*map(float, self.penalty.domain.span)]
        marks = [float(at) for c in self.penalty.functionals for _, _, at in c.points]
        breaks = sorted({*self.kinks, *marks, *filter(math.isfinite, ends)})
        total, error = np.sum([stretch(integrand, a, b) for a, b in pairwise(breaks)], axis=0)
        for end, start in zip(ends, (breaks[0], breaks[-1]), strict=True):
            if math.isfinite(end):
                continue
            for j in range(DOUBLINGS):
                near, far = (start + math.copysign(2.0**i - 1, end) for i in (j, j + 1))
                if rings and j == RINGING:
                    part, slip = self._beyond(near, end)
                    total, error = total + part, error + slip
                    break
                part, slip = stretch(integrand, min(near, far), max(near, far), error)
                total, error = total + part, error + slip
                if np.all(np.abs(part) <= error):
                    # The last part bounds the rest of the tail only once the tail has died away.
                    died = np.max(np.abs(part)) <= 1e-3 * np.max(np.abs(total))
                    error = error + (np.abs(part) if died else np.inf)
                    break
            else:
                error = error + np.inf
        return total, error

    @property
    def _rings(self) -> bool:
        """Whether a tail is a free wave that may turn thousands of times before it decays."""
        return oscillates(self.penalty) and all(c.density == 0 for c in self.penalty.functionals)

    def _beyond(self, point: float, end: float) -> tuple[Array, Array]:
        """The integral from `point` to the infinite `end`, from the functions' first derivatives there.

        A section of G has the least penalty among the functions that start as it does, and the finite
        elements give that. The product of two functions is right if one of them is a section.
        """
        m = self.penalty.order
        with ctx.workprec(BITS):
            stiffness = clamped_tail(self.penalty, 16.0, 0, BITS).stiffness.astype(float)
        S = stiffness[:m, :m] if end > 0 else stiffness[m:, m:]
        jets, errors = np.concatenate([self.functions(np.array([point]), k) for k in range(m)], axis=1)
        mixed = (np.abs(jets) + errors / 2).T @ np.abs(S) @ errors
        return jets.T @ S @ jets, mixed + mixed.T

    def _squares(self, nodes: Array, weights: Array) -> tuple[Array, Array]:
        parts = []
        for square in self.penalty.terms:
            terms = [
                (floats(c, {x: nodes[:, None]}), *self.functions(nodes, order))
                for order, c in enumerate(square.of.coefficients)
                if c != 0
            ]
            value = np.sum([c * values for c, values, _ in terms], axis=0)
            slip = np.sum([np.abs(c) * errors for c, _, errors in terms], axis=0)
            parts.append(_products(value, slip, weights * floats(square.weight, {x: nodes})))
        total, error = np.sum(parts, axis=0)
        return total, error


def _products(values: Array, errors: Array, weights: Array) -> tuple[Array, Array]:
    mixed = ((np.abs(values) + errors / 2).T * np.abs(weights)) @ errors
    return (values.T * weights) @ values, mixed + mixed.T


def _rounding_of_points(*points: float) -> float:
    """The factor by which errors grow when points that are close together lie far from the origin."""
    return 1 + np.max(np.abs(points)) / np.ptp(points) / 16


@cache
def gauss_rule(size: int) -> Array:
    """Gauss nodes and weights, correctly rounded: those of NumPy and SciPy lose digits as the size grows."""
    with ctx.workprec(80):
        return np.array([arb.legendre_p_root(size, k, weight=True) for k in range(size)], float).T


def stretch(
    integrand: Integrand, a: float, b: float, floor: Array | float = 0.0, halvings: int = 3
) -> tuple[Array, Array]:
    """The integral over [a, b], by ever larger rules and then by halves, until settled or below `floor`."""
    value = rounding = change = np.array(np.inf)
    for nodes, weights in map(gauss_rule, SIZES):
        coarse, (value, rounding) = value, integrand(a + (b - a) * (1 + nodes) / 2, (b - a) * weights / 2)
        rounding, change = rounding * _rounding_of_points(a, b), np.abs(value - coarse)
        # Two rules that miss an oscillation can agree to a digit or two by chance, but not to six.
        settled = change <= rounding + np.minimum(floor, 1e-6 * np.abs(value))
        change = np.where(settled, change, np.abs(value) + np.abs(coarse))
        if np.all(settled | (change <= floor)):
            return value, rounding + change
    if not halvings:
        return value, rounding + change
    halves = [stretch(integrand, *ends, floor, halvings - 1) for ends in pairwise((a, (a + b) / 2, b))]
    return halves[0][0] + halves[1][0], halves[0][1] + halves[1][1]
