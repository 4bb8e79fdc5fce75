"""A one-dimensional penalty applied to given functions, by Gauss quadrature with an account of its error."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.polynomial import legendre

from ..symbolic.domains import Circle
from ..symbolic.formulas.floats import floats
from ..symbolic.functionals import Functional
from ..symbolic.penalty import Penalty
from ..symbolic.symbols import x
from .matrices import Array

__all__ = ["Functions", "Quadrature"]

NODES, WEIGHTS = legendre.leggauss(20)
_VANDERMONDE = legendre.legvander(NODES, len(NODES) - 1)
DERIVATIVE = _VANDERMONDE[:, :-1] @ legendre.legder(np.linalg.inv(_VANDERMONDE))
DOUBLINGS = 9  # of the panels on a stretch, and of the reach into a tail

# (points, order) -> derivatives of several functions, one column each, and the error of each entry
Functions = Callable[[Array, int], tuple[Array, Array]]
# (nodes, weights), both by panel -> the integral and its rounding error
Integrand = Callable[[Array, Array], tuple[Array, Array]]


@dataclass(frozen=True)
class Quadrature:
    """For `functions` that are smooth between the `kinks` and the penalty's own points."""

    penalty: Penalty
    functions: Functions
    kinks: Sequence[float] = ()

    def form(self) -> tuple[Array, Array]:
        """The penalty's inner products of the functions, and a bound on the error of each."""
        total, error = self.integral(self._squares)
        for square in self.penalty.plus:
            value, slip = self.functional(square.of)
            more = _products(value[None], slip[None], np.array([float(square.weight)]))
            total, error = total + more[0], error + more[1]
        return total, error

    def functional(self, c: Functional) -> tuple[Array, Array]:
        def weighted(nodes: Array, weights: Array) -> tuple[Array, Array]:
            values, errors = self.functions(nodes.ravel(), 0)
            density = (weights * floats(c.density, {x: nodes})).ravel()
            return density @ values, np.abs(density) @ errors

        parts = [self.integral(weighted)] if c.density != 0 else []
        for coefficient, order, at in c.points:
            values, errors = self.functions(np.array([float(at)]), order)
            parts.append((float(coefficient) * values[0], abs(float(coefficient)) * errors[0]))
        return sum(value for value, _ in parts), sum(error for _, error in parts)  # pyright: ignore[reportReturnType]

    def integral(self, integrand: Integrand) -> tuple[Array, Array]:
        domain = self.penalty.domain
        ends = [0.0, float(domain.period)] if isinstance(domain, Circle) else [*map(float, domain.sizes)]
        functionals = (*self.penalty.where, *(q.of for q in self.penalty.plus))
        marks = [float(at) for c in functionals for _, _, at in c.points]
        breaks = sorted({*self.kinks, *marks, *filter(math.isfinite, ends)})
        total, error = np.sum([_stretch(integrand, a, b) for a, b in pairwise(breaks)], axis=0)
        for end, start in zip(ends, (breaks[0], breaks[-1]), strict=True):
            if math.isfinite(end):
                continue
            for j in range(DOUBLINGS + 1):
                near, far = (start + math.copysign(2.0**i - 1, end) for i in (j, j + 1))
                part, slip = _stretch(integrand, min(near, far), max(near, far))
                total, error = total + part, error + slip
                if np.all(np.abs(part) <= error):
                    break
            error = error + np.abs(part)  # pyright: ignore[reportPossiblyUnboundVariable]
        return total, error

    def _squares(self, nodes: Array, weights: Array) -> tuple[Array, Array]:
        jets = [self.functions(nodes.ravel(), k) for k in range(self.penalty.order)]
        # The last derivative jumps at a kink, so a kernel does not offer it: take it panel by panel.
        slope = DERIVATIVE * 2 / np.sum(weights[0])
        values, errors = (part.reshape(*nodes.shape, -1) for part in jets[-1])
        jets.append(
            ((slope @ values).reshape(nodes.size, -1), (np.abs(slope) @ errors).reshape(nodes.size, -1))
        )
        parts = []
        for square in self.penalty.terms:
            factors = [floats(c, {x: nodes.reshape(-1, 1)}) for c in square.of.coefficients]
            value = sum(c * jet[0] for c, jet in zip(factors, jets, strict=False))
            slip = sum(np.abs(c) * jet[1] for c, jet in zip(factors, jets, strict=False))
            measure = (weights * floats(square.weight, {x: nodes})).ravel()
            parts.append(_products(np.asarray(value), np.asarray(slip), measure))
        total, error = np.sum(parts, axis=0)
        return total, error


def _products(values: Array, errors: Array, weights: Array) -> tuple[Array, Array]:
    mixed = ((np.abs(values) + errors / 2).T * np.abs(weights)) @ errors
    return (values.T * weights) @ values, mixed + mixed.T


def _stretch(integrand: Integrand, a: float, b: float) -> tuple[Array, Array]:
    """The integral over [a, b], on twice as many panels until the change is within rounding."""

    def rule(panels: int) -> tuple[Array, Array]:
        half = (b - a) / panels / 2
        nodes = a + half * (2 * np.arange(panels)[:, None] + 1 + NODES)
        return integrand(nodes, np.broadcast_to(half * WEIGHTS, nodes.shape))

    value, rounding = rule(1)
    change = np.inf
    for j in range(1, DOUBLINGS):
        coarse, (value, rounding) = value, rule(2**j)
        if np.all((change := np.abs(value - coarse)) <= rounding):
            break
    return value, rounding + change
