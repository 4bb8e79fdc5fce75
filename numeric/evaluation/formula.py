"""Any formula in two points: floats with a running bound on their error, and balls where that fails."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from ...symbolic.formulas.floats import floats
from ...symbolic.formulas.forms import differentiate
from .functions import evaluate
from .reference import Reference
from .region import EPSILON, Array, Order
from .rounding import leftover, nearest

ROUNDING = EPSILON / 2
LIBRARY = 64 * EPSILON  # allowed to SciPy's special functions
ELEMENTARY = "sympy.functions.elementary", "sympy.core"
UNDERFLOW = 2.0**-1022
ENTRIES = 2**15  # a pass, so that its temporaries stay in the cache


class Rounded(NamedTuple):
    value: Any
    error: Any

    def __add__(self, other: Any) -> "Rounded":
        value = self.value + other.value
        return Rounded(value, self.error + other.error + ROUNDING * np.abs(value))

    def __mul__(self, other: Any) -> "Rounded":
        value = self.value * other.value
        carried = self.error * (np.abs(other.value) + other.error) + np.abs(self.value) * other.error
        if np.ndim(self.value) == 0 and abs(self.value) == 1:  # so that x - y is not charged for -y
            return Rounded(value, carried)
        return Rounded(value, carried + ROUNDING * np.abs(value) + UNDERFLOW)


def rounded(expr: Any, values: Mapping[sp.Symbol, Rounded]) -> Rounded:
    """`expr` in floats, with a first-order bound on its error; NaN where floats cannot tell."""
    if expr.is_Symbol:
        return values[expr]
    if not expr.free_symbols:
        return Rounded(
            np.float64(nearest(expr)), abs(leftover(expr)) + UNDERFLOW * (nearest(expr) == 0 != expr)
        )
    if expr.is_Add or expr.is_Mul:
        return reduce(
            Rounded.__add__ if expr.is_Add else Rounded.__mul__, (rounded(a, values) for a in expr.args)
        )
    if isinstance(expr, sp.Piecewise):
        result = Rounded(np.nan, np.nan)
        for piece, condition in reversed(expr.args):
            holds, (value, error) = _truth(condition, values), rounded(piece, values)
            result = Rounded(
                np.where(holds, value, result.value), np.where(holds, error, result.error) + 0 * holds
            )
        return result
    inner = {arg: sp.Dummy(real=True) for arg in expr.args if arg.free_symbols}
    outer = expr.func(*(inner.get(arg, arg) for arg in expr.args))
    arguments = {symbol: rounded(arg, values) for arg, symbol in inner.items()}
    at = {symbol: argument.value for symbol, argument in arguments.items()}
    value = floats(outer, at)
    own = EPSILON if type(expr).__module__.startswith(ELEMENTARY) else LIBRARY
    error = own * np.abs(value) + UNDERFLOW
    for symbol, (centre, radius) in arguments.items():
        if np.any(radius):
            # Twice the radius, because half a unit in the last place would not move the argument.
            below, above = (floats(outer, at | {symbol: centre + side * radius}) for side in (-2, 2))
            error = error + np.maximum(np.abs(below - value), np.abs(above - value))
    return Rounded(value, error)


def _truth(condition: Any, values: Mapping[sp.Symbol, Rounded]) -> Any:
    """1 or 0, or NaN where rounding could change it."""
    if condition in (sp.true, sp.false):
        return float(bool(condition))
    if isinstance(condition, sp.And | sp.Or):
        join = np.minimum if isinstance(condition, sp.And) else np.maximum
        return reduce(join, (_truth(part, values) for part in condition.args))
    gap, error = rounded(condition.lhs - condition.rhs, values)
    outcomes = np.array([bool(condition.func(side, 0)) for side in (-1, 0, 1)], float)
    return np.where(np.abs(gap) >= 2 * error, outcomes[1 + (gap > 0).astype(int) - (gap < 0)], np.nan)


class Formula(Reference):
    def _block(self, X: Array, Z: Array, left: Order, right: Order) -> Array:
        values, errors = np.empty((2, len(X), len(Z)))
        step = max(1, ENTRIES // len(Z))
        for i in range(0, len(X), step):
            values[i : i + step], errors[i : i + step] = self._pairs(
                X[i : i + step, None], Z[None], left, right
            )
        return self._repaired(values, errors, X, Z, left, right)

    def _pairs(self, P: Array, Q: Array, left: Order, right: Order) -> Rounded:
        symbols = self.form.left + self.form.right
        p, q = ([self._coordinate(points[..., axis]) for axis in range(P.shape[-1])] for points in (P, Q))

        def branch(arguments: list[Rounded], orders: Order) -> Rounded:
            formula = differentiate(self.form.formula, symbols, orders)
            return rounded(formula, dict(zip(symbols, arguments, strict=True)))

        with np.errstate(all="ignore"):
            above = branch(p + q, left + right)
            if not self.form.ordered:
                return above
            below, ascending = branch(q + p, right + left), p[0].value <= q[0].value
            return Rounded(
                np.where(ascending, above.value, below.value), np.where(ascending, above.error, below.error)
            )

    def _coordinate(self, x: Array) -> Rounded:
        if self.region.period is None:
            return Rounded(x, 0.0)
        reduced = self.region.reduced(x.ravel()).reshape(x.shape)
        return Rounded(reduced, EPSILON * reduced * (reduced != x))


class FeatureProduct(Reference):
    """The sum of w_i phi_i(x) phi_i(z). No term exceeds the diagonal, so nothing cancels."""

    def feature_count(self, dimension: int) -> float:
        return len(self.form.features)

    def features(self, X: Array, order: Order) -> Array:
        pairs = zip(self.form.weights, self.form.features, strict=True)
        return evaluate([sp.sqrt(weight) * feature for weight, feature in pairs], X, order)

    def _block(self, X: Array, Z: Array, left: Order, right: Order) -> Array:
        return self.features(X, left) @ self.features(Z, right).T

    def _product(self, X: Array, Z: Array, v: Array, left: Order, dtype: np.dtype) -> Array:
        return self.features(X, left) @ (self.features(Z, (0,) * len(left)).T @ v)

    def _diagonal(self, X: Array, left: Order, right: Order) -> Array:
        return np.einsum("ij,ij->i", self.features(X, left), self.features(X, right))
