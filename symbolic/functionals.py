"""Linear functionals of f, and the squares that make up a penalty."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sympy as sp

from .symbols import Values
from .text import to_text

__all__ = ["Functional", "Square"]

Term = tuple[sp.Expr, int, sp.Expr]


@dataclass(frozen=True, repr=False)
class Functional:
    """The sum of c f^(k)(p) over `points` = ((c, k, p), ...), plus the integral of `density` times f."""

    points: tuple[Term, ...] = ()
    density: sp.Expr = sp.S.Zero

    @classmethod
    def collected(cls, points: Iterable[Term], density: sp.Expr = sp.S.Zero) -> "Functional":
        """With like terms joined and zero ones dropped."""
        total: dict[tuple[int, sp.Expr], sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for c, order, at in points:
            total[order, at] += c
        return cls(tuple((c, order, at) for (order, at), c in total.items() if sp.expand(c) != 0), density)

    @property
    def order(self) -> int:
        return max((order for _, order, _ in self.points), default=0)

    @property
    def expressions(self) -> tuple[sp.Expr, ...]:
        return (self.density, *(e for c, _, at in self.points for e in (c, at)))

    def substituted(self, values: Values) -> "Functional":
        points = ((c.xreplace(values), order, at.xreplace(values)) for c, order, at in self.points)
        return Functional.collected(points, self.density.xreplace(values))

    def __bool__(self) -> bool:
        return bool(self.points) or self.density != 0

    @property
    def text(self) -> str:
        terms = [scaled(c, f"{derivative_text(order)}({to_text(at)})") for c, order, at in self.points]
        if self.density != 0:
            terms.append(f"integral({scaled(self.density, 'f')})")
        return joined(terms)

    def __repr__(self) -> str:
        return self.text

    def _repr_latex_(self) -> str:
        from .rendering import describe_latex

        return describe_latex(self)


@dataclass(frozen=True)
class Square:
    """weight * of(f)^2 for a Functional; the integral of that for an Operator."""

    weight: sp.Expr
    of: Any

    def substituted(self, values: Values) -> "Square":
        return Square(self.weight.xreplace(values), self.of.substituted(values))


def derivative_text(order: int) -> str:
    return "f" + "'" * order if order <= 3 else f"f^({order})"


def scaled(c: sp.Expr, text: str) -> str:
    if c in (1, -1):
        return text if c == 1 else f"-{text}"
    return f"({to_text(c)})*{text}" if c.is_Add else f"{to_text(c)}*{text}"


def joined(terms: Iterable[str]) -> str:
    return " + ".join(terms).replace(" + -", " - ") or "0"
