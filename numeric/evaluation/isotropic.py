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
from .loops import ARC, DISTANCE, TABLE, Recipe
from .radial import Radial, pairings
from .reference import Reference
from .region import Array
from .rounding import nearest
from .table import Table


class Tabulated(Radial, Reference):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self._tables: dict[tuple[int, int | None], Table] = {}

    @property
    def recipe(self) -> Recipe:
        unit, top, octaves, rows = self._table(0).arguments
        period = self.region.period
        return Recipe(ARC if period else DISTANCE, TABLE, unit, top, 0.0, period or (0.0, 0.0), octaves, rows)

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

    def _shape(self, u: Array) -> Array:
        return self._table(0)(u)

    def _along(self, n: int, r: Array) -> Array:
        return self._table(n)(r)

    def _term(self, n: int, j: int, r: Array) -> Array:
        return self._table(n, j)(r)

    def _table(self, n: int, j: int | None = None) -> Table:
        """Of the profile's n-th derivative, or of T(n, j)."""
        profile = self.form.profile

        def function(r: arb) -> arb:
            if r.is_zero() and (n % 2 or j not in (None, n // 2)):
                return arb(0)
            if j is None:
                return profile(r, n)
            if r.is_zero():
                return profile(r, n) / pairings(n, j)
            # The coefficients of (d / r dr)^j are those of the Bessel polynomials.
            terms = (pairings(2 * j - i - 1, j - i) * (-r) ** i * profile(r, i) for i in range(1, j + 1))
            return (-1) ** j * sum(terms, arb(0)) / r**n

        if (n, j) not in self._tables:
            self._tables[n, j] = Table(function, self.region.diameter, self._landmarks)
        return self._tables[n, j]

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
