"""Where functions live. Measures are not normalised."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import sympy as sp

from .errors import GreenkernError, NoKernelError, ParseError
from .form import Point
from .symbols import Values, coordinates, r, t, x, y
from .text import exact, parse_formula, to_text

__all__ = ["Circle", "Domain", "Interval", "Space", "Sphere"]

MAX_DIMENSION = 10_000
SPHERE_TOLERANCE = sp.Rational(1, 10**8)


class Domain(ABC):
    @property
    def dimension(self) -> int:
        """The number of coordinates of a point."""
        return 1

    @property
    def coordinates(self) -> tuple[sp.Symbol, ...]:
        return coordinates(self.dimension)

    @property
    def sizes(self) -> tuple[sp.Expr, ...]:
        """The ends or the period."""
        return ()

    @property
    def span(self) -> tuple[sp.Expr, sp.Expr]:
        """Bounds on a coordinate: the ends of an interval, or of a circle cut open at 0."""
        return (-sp.oo, sp.oo)

    @property
    @abstractmethod
    def text(self) -> str: ...

    def subs(self, values: Values) -> "Domain":
        return type(self)(*(size.xreplace(values) for size in self.sizes)) if self.sizes else self

    def point(self, p: Any) -> Point:
        """A number, symbol, text or sequence of them, as exact coordinates in this domain."""
        listed = list(p) if hasattr(p, "__len__") and not isinstance(p, str) else [p]
        if len(listed) != self.dimension:
            raise GreenkernError(
                f"a point of {self.text} has {self.dimension} coordinates, not {len(listed)}"
            )
        variables = (x, y, r, t, *self.coordinates)
        point = tuple(parse_formula(c, variables) if isinstance(c, str) else exact(c) for c in listed)
        if any(c.is_finite is False or c is sp.nan or c.is_real is False for c in point):
            raise GreenkernError(f"the point {p} is not real and finite")
        return self._placed(point)

    def _placed(self, point: Point) -> Point:
        return point

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, repr=False)
class Interval(Domain):
    """[a, b], with either end possibly infinite."""

    a: sp.Expr
    b: sp.Expr

    def __post_init__(self) -> None:
        if not (self.a.is_extended_real and self.b.is_extended_real):
            raise ParseError(f"the ends of the interval {self.text} must be real")
        if self.a == self.b or (self.b - self.a).is_extended_positive is False:
            raise NoKernelError(
                f"the interval {self.text} is empty: its left end must be below its right end"
            )

    @property
    def sizes(self) -> tuple[sp.Expr, ...]:
        return (self.a, self.b)

    @property
    def span(self) -> tuple[sp.Expr, sp.Expr]:
        return (self.a, self.b)

    @property
    def ends(self) -> tuple[sp.Expr, ...]:
        """The finite ends."""
        return tuple(end for end in self.sizes if not end.is_infinite)

    @property
    def text(self) -> str:
        left = "(-oo" if self.a.is_infinite else f"[{to_text(self.a)}"
        right = "oo)" if self.b.is_infinite else f"{to_text(self.b)}]"
        return f"{left}, {right}" if self.ends else "R"

    def excludes(self, point: sp.Expr) -> bool:
        """Whether a point is outside, whatever the parameters."""
        return bool((point - self.a).is_extended_negative or (self.b - point).is_extended_negative)

    def _placed(self, point: Point) -> Point:
        if self.excludes(point[0]):
            raise GreenkernError(f"the point {point[0]} is outside the domain {self.text}")
        return point


@dataclass(frozen=True, repr=False)
class Circle(Domain):
    """The line modulo `period`."""

    period: sp.Expr

    def __post_init__(self) -> None:
        if self.period.is_positive is False:
            raise NoKernelError(f"the period of a circle must be positive and finite, not {self.period}")

    @property
    def sizes(self) -> tuple[sp.Expr, ...]:
        return (self.period,)

    @property
    def span(self) -> tuple[sp.Expr, sp.Expr]:
        return (sp.S.Zero, self.period)

    @property
    def text(self) -> str:
        return f"circle({to_text(self.period)})"

    def reduced(self, point: sp.Expr) -> sp.Expr:
        """The representative in [0, period)."""
        turns = sp.cancel(point / self.period)
        return point - self.period * sp.floor(turns) if turns.is_number else sp.Mod(point, self.period)


@dataclass(frozen=True, repr=False)
class Space(Domain):
    """R^d for d >= 2."""

    d: int

    def __post_init__(self) -> None:
        if not 2 <= self.d <= MAX_DIMENSION:
            raise ParseError(f"the dimension {self.d} is outside the limits, 1 to {MAX_DIMENSION}")

    @property
    def dimension(self) -> int:
        return self.d

    @property
    def text(self) -> str:
        return f"R^{self.d}"


@dataclass(frozen=True, repr=False)
class Sphere(Domain):
    """The unit vectors of R^3."""

    @property
    def dimension(self) -> int:
        return 3

    @property
    def text(self) -> str:
        return "sphere"

    def _placed(self, point: Point) -> Point:
        length = sp.sqrt(sp.trigsimp(sum(c**2 for c in point)))
        if length.is_number and abs(length - 1) > SPHERE_TOLERANCE:
            raise GreenkernError(f"the point is outside the domain: its length is {length.evalf(10)}, not 1")
        return tuple(c / length for c in point)


LINE = Interval(-sp.oo, sp.oo)
