"""Integration by parts: the boundary terms of a penalty, and the conditions that a minimiser obeys.

For u smooth between the marked points, the penalty's bilinear form is

    B(u, v) = sum over elements e of (F_e(u) + (S e(u))_e) e(v),

where an element is a derivative of v at an end or a marked point, or a weighted integral of v, and S holds
the plus terms. The force F_e is a quasi-derivative at an end, its jump at a marked point, or the share of
L u that is a multiple of the weight. B(u, v) = 0 for every v that obeys the constraints C e(v) = 0 exactly
when Z'(F + S e) = 0, where the columns of Z span the null space of C.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

import sympy as sp

from ..balls import is_zero, sign
from ..calculus.limits import is_finite
from ..calculus.matrices import null_rows, reduced
from ..calculus.terms import by_shape
from ..domains import Circle
from ..errors import NoKernelError
from ..functionals import Functional
from ..operators import lowest_terms
from ..penalty import Penalty
from ..symbols import Values, generic_values, x
from ..text.numbers import expanded

SEEDS = 200
SAMPLES = 10


class Element(NamedTuple):
    """The derivative `order` at the point `at`; or, if `order` is None, the integral with the weight `at`."""

    order: int | None
    at: sp.Expr


def functional_of(weights: Iterable[sp.Expr], elements: Sequence[Element]) -> Functional:
    """A combination of elements."""
    terms = list(zip(weights, elements, strict=True))
    points = [(c, e.order, e.at) for c, e in terms if e.order is not None]
    return Functional.collected(points, sp.Add(*(c * e.at for c, e in terms if e.order is None)))


def quasi_derivatives(penalty: Penalty) -> list[list[sp.Expr]]:
    """The coefficients of Q_0 .. Q_(m-1), for which B(u, v) = integral of v L u + [sum of Q_k u v^(k)]."""
    m, rows = penalty.order, []
    Q = [sp.S.Zero] * (2 * m)
    for k in range(m, 0, -1):
        # Q_(k-1) = F_k - D Q_k, where F_k u multiplies v^(k) in the integrand.
        Q = [-c.diff(x) - (Q[j - 1] if j else 0) for j, c in enumerate(Q)]
        for q in penalty.terms:
            c = q.of.coefficients
            for j in range(len(c) if k < len(c) and c[k] != 0 else 0):
                Q[j] += q.weight * c[k] * c[j]
        Q = [lowest_terms(sp.expand(c)) for c in Q]
        rows.append(Q)
    return rows[::-1]


def is_ordinary(penalty: Penalty, end: sp.Expr) -> bool:
    """Whether the coefficients are finite at `end`, and the leading one is not zero."""
    if end.is_infinite:
        return False
    values = [c.subs(x, end) for c in penalty.L.coefficients]
    return all(map(is_finite, values)) and not is_zero(values[-1])


def weights_of(density: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """A weight as a combination of simple ones."""
    return by_shape(expanded(density), x)


def _increasing(points: Sequence[sp.Expr], values: Values) -> bool:
    return all((q - p).is_extended_positive or sign(q - p, values) > 0 for p, q in pairwise(points))


class Conditions:
    """The elements of a problem, and the matrices C, S and Z over them."""

    def __init__(self, penalty: Penalty) -> None:
        self.penalty, self.m = penalty, penalty.order
        self.a, self.b = penalty.domain.span
        self.functionals = penalty.functionals
        marked = [self.a, self.b]
        self.same: dict[sp.Expr, sp.Expr] = {}
        for _, _, at in (term for functional in self.functionals for term in functional.points):
            same = (p for p in marked if p == at or (not p.is_infinite and is_zero(p - at)))
            self.same[at] = next(same, at)
            marked += [at] if self.same[at] not in marked else []
        self.samples = list(islice(self._draws(marked[2:]), 2 * SAMPLES))
        if not self.samples:
            raise NoKernelError(f"the domain {penalty.domain} is empty, or a marked point is outside it")
        self.breaks = tuple(sorted(marked[2:], key=lambda p: p.xreplace(self.values).evalf(60)))
        self.keep(lambda values: _increasing(self.breaks, values))
        self.weights = tuple(dict.fromkeys(w for c in self.functionals for w in weights_of(c.density)))
        terms = {Element(k, self.same[at]) for c in self.functionals for _, k, at in c.points}
        self.sources = tuple(e for at in self.breaks for k in range(self.m) if (e := Element(k, at)) in terms)

    def _draws(self, inside: Sequence[sp.Expr]) -> Iterator[Values]:
        """Generic parameter values that put the marked points inside the domain."""
        for seed in range(SEEDS if self.penalty.parameters else 1):
            values = generic_values(self.penalty.parameters, seed)
            if seed > SEEDS // 2:  # for far ends, as in [1000, b]
                values = {p: v ** (1 + seed % 8) for p, v in values.items()}
            if all(_increasing((self.a, *p, self.b), values) for p in [(), *zip(inside)]):
                yield values

    @property
    def values(self) -> Values:
        """The parameter values at which ranks are decided and checks are made."""
        return self.samples[0]

    def keep(self, allowed: Callable[[Values], bool]) -> bool:
        """Narrows the samples to those allowed, unless none is."""
        kept = [*filter(allowed, self.samples)]
        self.samples = kept or self.samples
        return bool(kept)

    @property
    def assumed(self) -> list[tuple[sp.Expr, sp.Expr]]:
        """Pairs of points that are taken to be in order, though the parameters leave it open."""
        chain = pairwise((self.a, *self.breaks, self.b))
        return [(left, right) for left, right in chain if not (right - left).is_extended_positive]

    def cell(self, point: sp.Expr) -> int:
        """How many breaks lie at or left of an end or a break."""
        return 0 if point == self.a else len(self.breaks) if point == self.b else self.breaks.index(point) + 1

    @cached_property
    def Q(self) -> list[list[sp.Expr]]:
        return quasi_derivatives(self.penalty)

    def without(self, singular: Container[sp.Expr]) -> "Algebra":
        return Algebra(self, [end for end in (self.a, self.b) if end not in singular])


class Algebra:
    """C, S and Z, once it is known at which ends the elements exist."""

    def __init__(self, conditions: Conditions, ends: Sequence[sp.Expr]) -> None:
        self.conditions, penalty, m = conditions, conditions.penalty, conditions.m
        self.boundary = [Element(k, end) for end in ends for k in range(m)]
        self.elements = [*self.boundary, *conditions.sources, *(Element(None, w) for w in conditions.weights)]
        constraints = [self.row(c) for c in penalty.where]
        if isinstance(penalty.domain, Circle):
            constraints += [self.row(Functional(((1, k, ends[0]), (-1, k, ends[1])))) for k in range(m)]
        size = len(self.elements)
        self.C = reduced(sp.Matrix(len(constraints), size, [c for row in constraints for c in row]))[0]
        self.S: sp.Matrix = sp.zeros(size)
        for q in penalty.plus:
            self.S += q.weight * self.row(q.of) * self.row(q.of).T
        self.Z = null_rows(self.C).T

    def row(self, functional: Functional) -> sp.Matrix:
        row = sp.zeros(len(self.elements), 1)
        for c, k, at in functional.points:
            element = Element(k, self.conditions.same.get(at, at))
            if element not in self.elements:
                raise NoKernelError(
                    f"the end {at} is singular: the leading coefficient is 0 there or another is infinite, "
                    f"so the penalty leaves {functional} unbounded"
                )
            row[self.elements.index(element)] += c
        for w, c in weights_of(functional.density).items():
            row[self.elements.index(Element(None, w))] += c
        return row


def natural_conditions(penalty: Penalty) -> tuple[Functional, ...]:
    """The rows of Z'(F + S e) that involve forces at the ends only, with leading coefficient 1."""
    if isinstance(penalty.domain, Circle):
        return ()
    conditions = Conditions(penalty)
    ordinary = [end for end in penalty.domain.span if is_ordinary(penalty, end)]
    marked = [end for end in penalty.domain.span if end in conditions.same.values() and end not in ordinary]
    algebra, found = Algebra(conditions, ordinary + marked), []
    size = conditions.m * len(ordinary)
    for weights in null_rows(algebra.C[:, :size]).tolist():
        plus = functional_of(sp.Matrix([weights]) * algebra.S[:size, :], algebra.elements)
        forces = [
            (weight * c.subs(x, e.at) * (-1 if e.at == conditions.a else 1), j, e.at)
            for weight, e in zip(weights, algebra.boundary[:size], strict=True)
            for j, c in enumerate(conditions.Q[e.order or 0])
        ]
        whole = Functional.collected([*forces, *plus.points], plus.density)
        points = sorted(whole.points, key=lambda term: -term[1])
        lead = points[0][0]
        found.append(
            Functional(tuple((sp.factor(c / lead), k, at) for c, k, at in points), whole.density / lead)
        )
    return tuple(found)
