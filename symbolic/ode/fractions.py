"""Exact arithmetic on closed forms, as rational functions of generators.

The generators are the symbols, the exponentials (cos, sin, cosh and sinh are made of them), roots and
whatever else occurs. Relations such as I^2 = -1 are applied only on request: a formal identity is a true one.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import add, mul
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

MAX_TERMS = 4000
MAX_WORK = 30_000_000  # products of terms; about a second


class TooLong(Exception):
    """The closed form would be too long to be of use."""


class Generator(NamedTuple):
    """Stands for base^(unit * power), or for exp(I * unit * power) if `base` is None."""

    base: sp.Expr | None
    power: sp.Expr


class Fraction:
    def __init__(self, field: "Field", above: fmpq_mpoly, below: fmpq_mpoly) -> None:
        if below.is_zero():
            raise ZeroDivisionError
        field.spend(len(above) * len(below), max(len(above), len(below)))
        common = above.gcd(below) * below.leading_coefficient() if not below.is_one() else below
        self.field, self.above, self.below = field, above / common, below / common

    def __add__(self, other: Any) -> "Fraction":
        other = self.field.of(other)
        if self.below == other.below:
            return Fraction(self.field, self.above + other.above, self.below)
        common = self.below.gcd(other.below)
        mine, theirs = self.below / common, other.below / common
        return Fraction(self.field, self.above * theirs + other.above * mine, mine * other.below)

    def __mul__(self, other: Any) -> "Fraction":
        if isinstance(other, np.ndarray):
            return NotImplemented
        other = self.field.of(other)
        self.field.spend(len(self.above) * len(other.above) + len(self.below) * len(other.below), 0)
        return Fraction(self.field, self.above * other.above, self.below * other.below)

    def __pow__(self, n: int) -> "Fraction":
        above, below = (self.above, self.below) if n >= 0 else (self.below, self.above)
        if abs(n) > 2000 or (len(above) + len(below) > 2 and abs(n) * (len(above) + len(below)) > 400):
            raise TooLong
        return Fraction(self.field, above ** abs(n), below ** abs(n))

    def __neg__(self) -> "Fraction":
        return self * -1

    def __sub__(self, other: Any) -> "Fraction":
        return self + -other

    def __rsub__(self, other: Any) -> "Fraction":
        return -self + other

    def __truediv__(self, other: Any) -> "Fraction":
        return self * self.field.of(other) ** -1

    def __eq__(self, other: object) -> bool:
        other = self.field.of(other)
        return self.above * other.below == other.above * self.below

    __radd__, __rmul__ = __add__, __mul__

    def reduced(self) -> "Fraction":
        return Fraction(self.field, self.field.reduced(self.above), self.field.reduced(self.below))


_WAVES = {sp.cosh: (sp.E, 1), sp.sinh: (sp.E, -1), sp.cos: (None, 1), sp.sin: (None, -1)}


def _powers(base: sp.Expr | None, power: sp.Expr) -> list[tuple[Generator, sp.Rational]]:
    terms = (term.as_coeff_Mul(rational=True) for term in sp.Add.make_args(sp.expand(power)))
    return [(Generator(base, rest), c) for c, rest in terms if c != 0]


class Field:
    """The rational functions of the generators that `expressions` need. Calling it lifts an expression."""

    def __init__(self, expressions: Iterable[sp.Expr]) -> None:
        self.units: dict[Generator, sp.Rational] = {}
        self.known: dict[sp.Expr, Fraction] = {}
        self.work, seen = 0, set()
        for expression in (sp.I, *expressions):
            self._collect(expression, seen)
        # Roots come first, outer before inner, so that division by their relations lowers their degree.
        self.generators = sorted(
            self.units,
            key=lambda g: (
                not self._is_root(g),
                -sp.count_ops(g.base or 0),
                sp.default_sort_key(g[1]),
                str(g[0]),
            ),
        )
        self.ring = fmpq_mpoly_ctx.get(("g", len(self.generators)), "lex")
        self.variables = dict(zip(self.generators, self.ring.gens(), strict=True))
        self.i = self.variables[Generator(sp.S.NegativeOne, sp.S.One)]
        self.relations = [
            (self.variables[g], self.units[g].q, square.above)
            for g in self.generators
            if self._is_root(g) and (square := self(g.base)).below.is_one()
        ]

    def _is_root(self, g: Generator) -> bool:
        return g.power == 1 and g.base is not None and (g.base.is_Rational or g.base.is_Add or g.base.is_Mul)

    def _collect(self, e: sp.Expr, seen: set[sp.Expr]) -> None:
        if e in seen or e.is_Rational:
            return
        seen.add(e)
        if e.is_Add or e.is_Mul or (e.is_Pow and e.exp.is_Integer):
            for part in e.args:
                self._collect(part, seen)
            return
        for g, c in self._factors(e):
            if self._is_root(g):
                self._collect(g.base, seen)
            if not (self._is_root(g) and c.is_Integer):
                self.units[g] = sp.gcd(self.units.get(g, sp.S.One if self._is_root(g) else c), c)

    def _factors(self, e: sp.Expr) -> list[tuple[Generator, sp.Rational]]:
        return _powers(_WAVES[e.func][0], e.args[0]) if e.func in _WAVES else _powers(*e.as_base_exp())

    def __call__(self, e: sp.Expr) -> Fraction:
        if e not in self.known:
            self.known[e] = self._lift(e)
        return self.known[e]

    def _lift(self, e: sp.Expr) -> Fraction:
        if e.is_Rational:
            return self.of(self.ring.constant(fmpq(e.p, e.q)))
        if e.is_Add or e.is_Mul:
            return reduce(add if e.is_Add else mul, map(self, e.args))
        if e.is_Pow and e.exp.is_Integer:
            return self(e.base) ** int(e.exp)
        value = self.of(1)
        for g, c in self._factors(e):
            whole = self._is_root(g) and c.is_Integer
            value *= self(g.base) ** int(c) if whole else self.of(self.variables[g]) ** int(c / self.units[g])
        if e.func not in _WAVES:
            return value
        half = (value + _WAVES[e.func][1] * value**-1) / 2
        return half / self(sp.I) if e.func is sp.sin else half

    def of(self, value: Any) -> Fraction:
        return (
            value
            if isinstance(value, Fraction)
            else Fraction(self, self.ring.constant(0) + value, self.ring.constant(1))
        )

    def spend(self, work: int, terms: int) -> None:
        self.work += work + 50
        if self.work > MAX_WORK or terms > MAX_TERMS:
            raise TooLong

    def reduced(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        for variable, degree, value in self.relations:
            polynomial %= variable**degree - value
        return polynomial

    def solve(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """A^-1 B, by elimination on the shortest pivots."""
        n, rows = len(A), np.hstack([A, B])
        rows = np.vectorize(lambda entry: self.of(entry).reduced(), otypes=[object])(rows)
        for j in range(n):
            live = [i for i in range(n) if not rows[i, j].above.is_zero()]
            pivot = min(
                (i for i in live if i >= j), key=lambda i: sum(len(entry.above) for entry in rows[i, j:n])
            )
            rows[pivot] = rows[pivot] / rows[pivot, j]
            for i in set(live) - {pivot}:
                rows[i, j:] -= rows[pivot, j:] * rows[i, j]
            rows[[j, pivot]] = rows[[pivot, j]]
        return rows[:, n:]


def field_for(compute: Callable[[Callable[[sp.Expr], Any]], Any], lift: Any, *more: sp.Expr) -> Field:
    """The field that `compute` needs, learnt by running it on `lift`."""
    needed: dict[sp.Expr, Any] = {}
    compute(lambda e: needed.setdefault(e, lift(e)))
    return Field([*needed, *more])


def vanishes(expression: sp.Expr) -> bool:
    """True only if `expression` is identically zero; hidden relations may make it answer False."""
    try:
        field = Field([expression])
        return field.reduced(field(expression).above).is_zero()
    except TooLong:
        return False
