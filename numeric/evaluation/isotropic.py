"""Kernels that depend on one distance, from tables of their profile."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp
from flint import arb
from sympy.core.function import Application
from sympy.core.relational import Relational
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from ...symbolic.balls import to_accuracy
from ...symbolic.formulas import forms
from ...symbolic.kernel import Kernel
from ...symbolic.symbols import r as radius
from .loops import ARC, DIFFERENCE, NO_AXIS, SQUARED_DISTANCE, TABLE, Recipe
from .radial import Radial, pairings
from .reference import Reference
from .region import Array
from .rounding import nearest
from .table import Table


class Tabulated(Radial, Reference):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self._tables: dict[tuple[int, int | None, bool], Table] = {}

    def recipe(self, axis: int = NO_AXIS) -> Recipe:
        unit, top, octaves, rows = self._shape(axis).arguments
        period = self.region.period
        metric = ARC if period else DIFFERENCE if self.region.dimension == 1 else SQUARED_DISTANCE
        return Recipe(metric, TABLE, unit, top, 0, period or (0.0, 0.0), octaves, rows, axis)

    @cached_property
    def continuity(self) -> float:  # pyright: ignore
        """Twice the smoothness, and one more if the profile's next derivative falls to 0 with r."""
        if self.smoothness == np.inf:
            return np.inf
        n = 2 * int(self.smoothness) + 1
        near, nearer = (
            abs(to_accuracy(partial(self.form.profile, arb(r), n), 20)) for r in (2**-80, 2**-160)
        )
        return n if nearer <= near / 2 else n - 1

    def _shape(self, axis: int) -> Table:
        """In several dimensions it is a table in r^2, which spares a root for every entry."""
        return self._table(*((0, None) if axis == NO_AXIS else (2, 1)), squared=self.region.dimension != 1)

    def _tabulate(self, u: Array, axis: int) -> Array:
        return self._shape(axis)(np.abs(u))

    def _along(self, n: int, r: Array) -> Array:
        return self._table(n)(r)

    def _term(self, n: int, j: int, r: Array) -> Array:
        return self._table(n, j)(r)

    def _table(self, n: int, j: int | None = None, squared: bool = False) -> Table:
        """Of the profile's n-th derivative, or of T(n, j)."""
        profile = self.form.profile

        def function(r: arb) -> arb:
            # A gradient multiplies T(2, 1) by h, so at 0 any finite value serves if there is no limit.
            if r.is_zero() and (n % 2 or j not in (None, n // 2) or (j and n > self.continuity)):
                return arb(0)
            if j is None:
                return profile(r, n)
            if r.is_zero():
                return profile(r, n) / pairings(n, j)
            # The coefficients of (d / r dr)^j are those of the Bessel polynomials.
            terms = (pairings(2 * j - i - 1, j - i) * (-r) ** i * profile(r, i) for i in range(1, j + 1))
            return (-1) ** j * sum(terms, arb(0)) / r**n

        def landmarks(start: float, stop: float) -> list[float]:
            return [mark**2 for mark in self._landmarks(start**0.5, stop**0.5)]

        key, limit = (n, j, squared), self.region.diameter
        if key not in self._tables and squared:
            self._tables[key] = Table(lambda u: function(u.sqrt().mid()), limit**2, landmarks)
        elif key not in self._tables:
            self._tables[key] = Table(function, limit, self._landmarks)
        return self._tables[key]

    @cached_property
    def _landmarks(self) -> "Landmarks":
        return Landmarks(_formulas(self.form))


class Landmarks:
    """Where formulas in r may have a narrow peak, as exp(-100 sin(r)^2) and Max(0, 1 - 9 |r - 5|) do.

    These are the zeros and turning points of the polynomials and waves inside their functions.
    """

    def __init__(self, formulas: list[sp.Expr]) -> None:
        self.points: set[float] = set()
        self.waves: set[tuple[float, float]] = set()  # a zero of the phase, and a quarter of the period
        for node in {node for formula in formulas for node in formula.atoms(Application, sp.Pow, Relational)}:
            for inner in [node.lhs - node.rhs] if isinstance(node, Relational) else node.args:
                if isinstance(inner, sp.Expr) and inner.free_symbols == {radius} and inner.is_polynomial():
                    self._note(node, np.array(list(map(nearest, sp.Poly(inner, radius).all_coeffs()))))

    def _note(self, node: sp.Basic, polynomial: Array) -> None:
        if np.isfinite(polynomial).all():
            roots = np.r_[np.roots(polynomial), np.roots(np.polyder(polynomial))].real
            self.points.update(roots[roots > 0].tolist())
            if isinstance(node, TrigonometricFunction) and len(roots) == 1:
                self.waves.add((roots[0], np.pi / 2 / abs(polynomial[0])))

    def __call__(self, start: float, stop: float) -> list[float]:
        turns = [
            zero + step * (np.ceil((start - zero) / step) + k) for zero, step in self.waves for k in range(4)
        ]
        return [point for point in (*self.points, *turns) if start <= point < stop]


def _formulas(form: Any) -> list[sp.Expr]:
    if isinstance(form, forms.Radial):
        return [form.formula]
    return [formula for part in getattr(form, "parts", ()) for formula in _formulas(part.form)]
