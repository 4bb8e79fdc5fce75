"""A penalty as a Markov process with a flat start, and a few pseudo-observations of its state.

The process is Qf = white noise. Its state is the jet of f; then, if the penalty has integrals, the jet
of a v with q(D) v = f; then one running sum for each functional that is not read at a single point.
A constraint is the observation 0 without noise, and weight * c(f)^2 is the observation 0 with noise
1 / weight. Negative squares come last: the whole form is positive, so every part before them is too.
With an intercept c, the first entry is f + c, and c itself is a last entry that never changes.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy as sp
from flint import acb, arb, arb_mat, ctx

from ...symbolic.domains import Circle
from ...symbolic.functionals import Functional
from ...symbolic.penalty import Penalty
from ...symbolic.symbols import s, x
from ..algebra import Array
from . import Declined
from .factorisation import (
    Vector,
    diagonalised,
    end_form,
    exponents,
    form,
    monic,
    real,
    stable_zeros,
    with_common_zeros,
)
from .transitions import BITS, Transitions, floats

MAX_ORDER = 12  # over a short gap W is a Hilbert matrix of this size, which floats must still factor
MAX_STATE = 32
MAX_GROWTH = 8  # of any solution of the dynamics over the domain, as a logarithm

Reading = dict[float, Vector]  # a functional: the sum over points of vector . state(point)
Condition = tuple[Reading, arb]  # with its noise


class Node(NamedTuple):
    """At `position`, map the state (if there is a `map`), then observe 0 for its first entry."""

    position: float
    map: Array | None = None
    noise: float = math.inf


@dataclass(frozen=True, eq=False)
class Model:
    """`derivatives[k]` is the pair (a, b) with f^(k) = a . state + b . adjoint, for a minimiser f."""

    order: int
    transitions: Transitions
    nodes: tuple[Node, ...]
    derivatives: Array
    ends: tuple[float, float]
    periodic: bool
    intercept: bool

    @property
    def mirror(self) -> Array:
        """Signs for the state. Before the first node, f is the mirror image of a forecast from that state."""
        signs = np.ones(self.transitions.dimension)
        signs[1 : self.order : 2] = -1
        return signs

    def placed(self, points: Array) -> Array:
        """Points of the domain as positions between the ends."""
        if self.periodic:
            return np.mod(points, self.ends[1])
        return np.clip(points, *self.ends) if any(map(math.isfinite, self.ends)) else points


def model(penalty: Penalty, intercept: bool, points: Array) -> Model:
    """The model for data at `points`, whose extent only guides the choice of pivots and tables."""
    functionals = (*penalty.where, *(q.of for q in penalty.plus))
    marks = [*penalty.domain.sizes, *(at for c in functionals for _, _, at in c.points)]
    extremes = [points.min(), points.max(), *(float(mark) for mark in marks if not mark.is_infinite)]
    return _model(penalty, intercept, math.frexp(np.ptp(extremes))[1])


@lru_cache(maxsize=32)
def _model(penalty: Penalty, intercept: bool, exponent: int) -> Model:
    with ctx.workprec(BITS):
        return _Builder(penalty, 2.0**exponent).build(intercept)


class _Builder:
    def __init__(self, penalty: Penalty, span: float) -> None:
        self.penalty, self.m, domain = penalty, penalty.order, penalty.domain
        self.periodic = isinstance(domain, Circle)
        self.exact_ends = (sp.S.Zero, *domain.sizes) if self.periodic else domain.sizes
        self.a, self.b = (float(end if end.is_infinite else real(end)) for end in self.exact_ends)
        length = self.b - self.a
        functionals = (*penalty.where, *(q.of for q in penalty.plus))
        rates = exponents(c.density for c in functionals if c.density != 0)
        self.k = len(rates)
        if self.m + self.k > MAX_ORDER:
            raise Declined(f"the order, with that of any integrals, is above {MAX_ORDER}")
        if rates and not max(abs(float(rate.real)) for rate in rates) * length <= MAX_GROWTH:
            raise Declined("the density of an integral varies too much over the domain")
        self.terms = [(real(q.weight), [*map(real, q.of.coefficients)]) for q in penalty.terms]
        zeros = stable_zeros(penalty.symbol)
        if not self.periodic:
            zeros = with_common_zeros(zeros, self.terms, MAX_GROWTH / length)
        self.Q, self.q = monic(zeros), monic(-rate for rate in rates)
        self.weight = real(sp.Poly(penalty.symbol, s).LC())
        fastest = max(float(abs(acb(zero))) for zero in (*zeros, *rates))
        reach = min(length if math.isfinite(length) else span, 0.25 / fastest if fastest else math.inf)
        self.step = 2.0 ** math.frexp(reach)[1]
        # The sizes of the entries of the state, for a function of size 1.
        self.sizes = [arb(self.step) ** -j for j in (*range(self.m), *range(-self.k, 0))]

    def build(self, intercept: bool) -> Model:
        constraints = self.constraints()
        squares = self.squares(constraints)
        conditions = [(c, arb(0)) for c in constraints] + sorted(squares, key=lambda square: square[1] < 0)
        # Only a negative square has to wait for the end of the data.
        due = [self.b if noise < 0 else max(reading) for reading, noise in conditions]
        remembered = [j for j, (reading, _) in enumerate(conditions) if set(reading) != {due[j]}]
        d = len(self.sizes) + len(remembered) + intercept
        if d > MAX_STATE:
            raise Declined("too many conditions couple different points")
        to_f = arb_mat(d, d) ** 0  # from the state to that with f first
        to_f[0, d - 1] -= int(intercept)
        at: dict[float, list[Node]] = defaultdict(list)
        # Up to a free left end a minimiser solves Qf = 0, as on the line if Q is its own mirror image.
        if math.isfinite(self.a) and (self.k or any(0 not in c for c in self.Q[-2::-2])):
            at[self.a] = []
        if math.isfinite(self.b):
            at[self.b] = []
        for j, (reading, noise) in enumerate(conditions):
            rows = {p: floats(arb_mat(1, d, [*v, *[0] * (d - len(v))]) * to_f)[0] for p, v in reading.items()}
            row = rows.pop(due[j], np.zeros(d))
            if j in remembered:
                pivot = len(self.sizes) + remembered.index(j)
                row[pivot] = 1
                for p, part in rows.items():
                    at[p].append(Node(p, np.eye(d) + np.outer(np.eye(d)[pivot], part)))
            else:
                pivot = self.pivot(reading[due[j]])
            at[due[j]] += _observation(due[j], row, pivot, float(noise))
        nodes = tuple(node for p in sorted(at) for node in (Node(p), *at[p]))
        A, noise = self.dynamics(d)
        A *= to_f
        transitions, derivatives = Transitions(A, noise, self.step), _derivatives(A, noise, self.m)
        return Model(self.m, transitions, nodes, derivatives, (self.a, self.b), self.periodic, intercept)

    def dynamics(self, d: int) -> tuple[arb_mat, arb_mat]:
        """A, and the intensity of the noise."""
        A, noise, m = arb_mat(d, d), arb_mat(d, d), self.m
        for first, polynomial in ((0, self.Q), (m, self.q)):
            last = first + len(polynomial) - 2
            for j in range(first, last):
                A[j, j + 1] = 1
            for j, c in enumerate(polynomial[:-1]):
                A[last, first + j] = -c
        if self.k:
            A[m + self.k - 1, 0] = 1
        noise[m - 1, m - 1] = 1 / self.weight
        return A, noise

    def reading(self, functional: Functional) -> Reading:
        reading: Reading = defaultdict(lambda: [arb(0)] * len(self.sizes))
        for c, order, at in functional.points:
            reading[float(real(at))][order] += real(c)
        if functional.density != 0:
            # By parts, the integral of w q(D)v is a form in the jets of w and v at the right end.
            w = [real(functional.density.diff(x, i).subs(x, self.exact_ends[1])) for i in range(self.k)]
            for j in range(self.k):
                for i, c in enumerate(self.q[j + 1 :]):
                    reading[self.b][self.m + j] += (-1) ** i * w[i] * c
        return dict(reading)

    def pivot(self, vector: Vector) -> int:
        return max(range(len(vector)), key=lambda j: (vector[j] * self.sizes[j]).abs_lower())

    def constraints(self) -> list[Reading]:
        """The constraints, periodicity included, less any that follow from the others."""
        size = len(self.sizes)
        units = [[arb(int(i == j)) for i in range(size)] for j in range(self.m * self.periodic)]
        given = [*map(self.reading, self.penalty.where)]
        given += [{self.a: unit, self.b: [-c for c in unit]} for unit in units]
        points = sorted({p for reading in given for p in reading})
        kept, echelon = [], []
        for reading in sorted(given, key=len):
            row = [c for p in points for c in reading.get(p, [arb(0)] * size)]
            for pivot, other in echelon:
                ratio = row[pivot] / other[pivot]
                row = [u - ratio * v for u, v in zip(row, other, strict=True)]
            if (pivot := next((j for j, c in enumerate(row) if 0 not in c), None)) is not None:
                kept.append(reading)
                echelon.append((pivot, row))
        return kept

    def squares(self, constraints: list[Reading]) -> list[Condition]:
        """All that the penalty holds beside the integral of (Qf)^2, as few squares as can be."""
        size = len(self.sizes)
        forms: dict[float, arb_mat] = defaultdict(lambda: arb_mat(size, size))
        squares: list[Condition] = []
        for p, weight, vector in self.end_squares():
            forms[p] += form([(weight, vector)], size)
        for square in self.penalty.plus:
            reading, weight = self.reading(square.of), real(square.weight)
            if len(reading) == 1:
                ((p, vector),) = reading.items()
                forms[p] += form([(weight, vector)], size)
            else:
                squares.append((reading, 1 / weight))
        for p, M in forms.items():
            onto = M**0  # the projection on the states that the constraints at p allow
            for constraint in (c[p] for c in constraints if set(c) == {p}):
                row = arb_mat(1, size, constraint) * onto
                j = self.pivot(row.entries())
                onto -= onto * arb_mat(size, 1, [int(i == j) for i in range(size)]) * row / row[0, j]
            reduced = onto.transpose() * M * onto
            squares += [({p: vector}, 1 / weight) for weight, vector in diagonalised(reduced, self.sizes)]
        return squares

    def end_squares(self) -> Iterator[tuple[float, arb, Vector]]:
        """Before the data a minimiser solves Q(-D)f = 0, so the line starts as that operator's half-line."""
        if self.periodic:
            return
        mirrored = [(self.weight, [c * (-1) ** j for j, c in enumerate(self.Q)])]
        sides = [(self.a, -1, self.terms if math.isfinite(self.a) else mirrored)]
        for p, sign, squares in sides + [(self.b, 1, self.terms)] * math.isfinite(self.b):
            B = end_form([*squares, (-self.weight, self.Q)], self.m)
            for weight, vector in diagonalised(B, self.sizes):
                yield p, sign * weight, vector


def _observation(position: float, row: Array, pivot: int, noise: float) -> list[Node]:
    """Change coordinates so that row . state comes first, observe it, and change back."""
    row, noise = row / row[pivot], noise / row[pivot] ** 2
    there, back = np.eye(len(row)), np.eye(len(row))
    there[pivot], back[pivot] = row, 2 * back[pivot] - row
    swap = np.arange(len(row))
    swap[[0, pivot]] = pivot, 0
    return [Node(position, there[swap], noise), Node(position, back[:, swap])]


def _derivatives(A: arb_mat, noise: arb_mat, m: int) -> Array:
    """Between the data, state' = A state + noise adjoint and adjoint' = -A' adjoint."""
    d = A.nrows()
    a, b, rows = arb_mat(1, d, [1] + [0] * (d - 1)), arb_mat(1, d), []
    for _ in range(2 * m - 1):
        rows.append([floats(a)[0], floats(b)[0]])
        a, b = a * A, a * noise - b * A.transpose()
    return np.array(rows)
