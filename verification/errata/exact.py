"""Exact minimisation of tiny piecewise quadratic problems, by visiting every face."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import sympy as sp

Point = dict[sp.Symbol, Any]


@dataclass(frozen=True)
class Term:
    """A continuous function of the linear form u: `pieces[i]` between knots i - 1 and i.

    An infinite piece is a constraint, and a knot between two of them an equation.
    """

    u: Any
    knots: tuple[Any, ...]
    pieces: tuple[Any, ...]

    def at(self, point: Point) -> Any:
        u, ends = self.u.xreplace(point), (-sp.oo, *self.knots, sp.oo)
        near = [
            piece for i, piece in enumerate(self.pieces) if ends[i] <= u <= ends[i + 1] and piece != sp.oo
        ]
        return sp.S(near[0]).xreplace(point) if near else sp.S.Zero if u in self.knots else sp.oo

    def faces(self) -> Iterator[tuple[Any, list[Any]]]:
        """Each formula that the term can take, with the equations under which it does."""
        yield from ((piece, []) for piece in self.pieces if piece != sp.oo)
        yield from ((0, [self.u - knot]) for knot in self.knots)


@dataclass(frozen=True)
class Minimum:
    """The least value, and the corners of the set on which it is taken."""

    value: Any
    corners: list[Point]

    def span(self, quantity: Any) -> tuple[Any, Any]:
        """The least and greatest value of a linear quantity over the corners."""
        values = [quantity.xreplace(corner) for corner in self.corners]
        return min(values), max(values)

    def __getitem__(self, quantity: Any) -> Any:
        """The value of a quantity on which all minimisers agree."""
        (value,) = set(self.span(quantity))
        return value


def tube(residual: Any, epsilon: Any, weight: Any = 1) -> Term:
    """weight * max(|residual| - epsilon, 0)."""
    pieces = (weight * (-residual - epsilon), 0, weight * (residual - epsilon))
    return Term(residual, (-epsilon, epsilon), pieces)


def hinge(margin: Any, weight: Any) -> Term:
    """weight * max(1 - margin, 0)."""
    return Term(margin, (1,), (weight * (1 - margin), 0))


def value_at(point: Point, quadratic: Any, terms: Sequence[Term]) -> Any:
    return sp.S(quadratic).xreplace(point) + sum(term.at(point) for term in terms)


def minimise(quadratic: Any, terms: Sequence[Term] = ()) -> Minimum:
    """The minimum of quadratic + sum(terms) over all their symbols.

    A minimiser is stationary on the face where it lies. So the least true value among the stationary
    points of all faces is the minimum, whether or not the problem is convex.
    """
    unknowns = sorted(sp.Tuple(quadratic, *(term.u for term in terms)).free_symbols, key=str)
    multipliers = sp.symbols(f"m:{len(terms)}", cls=sp.Dummy)
    origin = dict.fromkeys([*unknowns, *multipliers], sp.S.Zero)
    stationary = set()
    for face in product(*(term.faces() for term in terms)):
        equations = [equation for _, ties in face for equation in ties]
        lagrangian = quadratic + sum(piece for piece, _ in face)
        lagrangian += sum(m * equation for m, equation in zip(multipliers, equations, strict=False))
        variables = [*unknowns, *multipliers[: len(equations)]]
        polynomial = sp.Poly(lagrangian, *variables)
        for solution in sp.linsolve([polynomial.diff(v).as_expr() for v in variables], variables):
            stationary.add(tuple(entry.xreplace(origin) for entry in solution[: len(unknowns)]))
    points = [dict(zip(unknowns, entries, strict=True)) for entries in sorted(stationary)]
    values = [value_at(point, quadratic, terms) for point in points]
    least = min(values)
    return Minimum(least, [point for point, value in zip(points, values, strict=True) if value == least])


def gram(kernel: Callable[[Any, Any], Any], points: Sequence[Any]) -> sp.Matrix:
    return sp.Matrix([[kernel(p, q) for q in points] for p in points])


def form(kernel: Callable[[Any, Any], Any], points: Sequence[Any], weights: Sequence[Any]) -> Any:
    """sum_ij weights_i weights_j kernel(points_i, points_j)."""
    column = sp.Matrix(weights)
    return sp.expand(column.dot(gram(kernel, points) * column))
