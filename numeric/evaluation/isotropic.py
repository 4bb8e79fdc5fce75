"""Kernels that depend on one distance, from tables of their profile."""

from functools import cached_property

import numpy as np
import sympy as sp
from flint import arb
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from ...symbolic.formulas import forms
from ...symbolic.kernel import Kernel
from ...symbolic.symbols import r as radius
from .loops import ARC, DISTANCE, TABLE, Recipe
from .radial import Radial, pairings
from .reference import Reference
from .region import Array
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
            if j is None:
                return profile(r, n)
            if r.is_zero():
                return profile(r, n) / pairings(n, j) if n == 2 * j else arb(0)
            # The coefficients of (d / r dr)^j are those of the Bessel polynomials.
            terms = (pairings(2 * j - i - 1, j - i) * (-r) ** i * profile(r, i) for i in range(1, j + 1))
            return (-1) ** j * sum(terms, arb(0)) / r**n

        if (n, j) not in self._tables:
            self._tables[n, j] = Table(function, self.region.diameter, self._longest)
        return self._tables[n, j]

    @cached_property
    def _longest(self) -> float:
        """Half a radian of any wave inside another function: exp(-100 sin(r)^2) is all narrow peaks."""
        if not isinstance(self.form, forms.Radial):
            return np.inf
        outer = self.form.formula.atoms(sp.Function, sp.Pow)
        sharp = (node for node in outer if not (node.is_Pow and node.exp.is_Integer and 0 < node.exp < 9))
        waves = {wave for node in sharp for arg in node.args for wave in arg.atoms(TrigonometricFunction)}
        rates = [wave.args[0].diff(radius) for wave in waves]
        return min(
            (0.5 / abs(complex(rate)) for rate in rates if rate.is_number and rate != 0), default=np.inf
        )
