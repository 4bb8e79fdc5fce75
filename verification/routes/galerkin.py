"""The minimiser over piecewise polynomials broken at the data, from the penalty's quadratic form alone.

No kernel, null space or natural boundary condition goes in: the minimisation finds them.
"""

from bisect import bisect_right
from functools import cached_property

import numpy as np
import sympy as sp
from flint import arb, ctx

from ...symbolic.balls import ball
from ...symbolic.domains import Circle
from ...symbolic.functionals import Functional
from ...symbolic.penalty import Penalty
from ...symbolic.symbols import x
from ..matrices import Array, exactly, matrix, objects, solved
from .elements import Mesher, Piece
from .smoother import Smoother, sharp
from .tails import clamped_tail, free_tail

ROUTE = (
    "Side A minimises over piecewise polynomials broken at the data, from the penalty alone. It assumes no "
    "representer form, and finds the null space and the natural boundary conditions itself."
)


def galerkin_smoother(penalty: Penalty, X: Array, lam: float, level: int, breaks: tuple = ()) -> Smoother:
    """The smoother of a one-dimensional differential penalty, on a mesh that also has these `breaks`."""

    def build() -> Smoother:
        mesh = Mesh(penalty, [*X[:, 0], *breaks], level)
        rows = [mesh.unknown(arb(point)) for point in X[:, 0]]
        system, loads = mesh.form() * arb(lam), np.zeros((mesh.size, len(X)))
        for i, row in enumerate(rows):
            system[row, row] += 1
            loads[row, i] = 1
        kept = mesh.unclamped
        solution = np.zeros(loads.shape, object)
        solution[kept] = solved(system[np.ix_(kept, kept)], loads[kept])
        balls = matrix(solution)

        def at(Z: Array) -> Array:
            if beyond := [z for z in Z[:, 0] if not mesh.covers(arb(z))]:
                return galerkin_smoother(penalty, X, lam, level, (min(beyond), max(beyond), *breaks)).at(Z)
            return objects(matrix(np.array([mesh.row(arb(z)) for z in Z[:, 0]])) * balls)

        return Smoother(solution[rows], at)

    return sharp(build)


def _number(value: sp.Expr) -> arb:
    return ball(value).real


class Mesh:
    """Pieces between `nodes`. The unknowns are f, ..., f^(m-1) at each node, then the multipliers."""

    def __init__(self, penalty: Penalty, points: list[float], level: int) -> None:
        self.domain, self.m = penalty.domain, penalty.order
        self.period = _number(self.domain.period) if isinstance(self.domain, Circle) else None
        self.ends = [None if end.is_infinite else _number(end) for end in self.domain.span]
        # A constraint is a square of infinite weight; each functional is listed with the weight's inverse.
        self.functionals = [(c, sp.S.Zero) for c in _independent(penalty.where)]
        self.functionals += [(q.of, 1 / q.weight) for q in penalty.plus]
        self.dense = [i for i, (c, _) in enumerate(self.functionals) if c.density != 0]
        mesher = Mesher(penalty, [self.functionals[i][0].density for i in self.dense], level)

        marks = [_number(at) for c, _ in self.functionals for _, _, at in c.points]
        places = [*map(self.placed, [*map(arb, points), *marks]), *(e for e in self.ends if e is not None)]
        places.sort(key=arb.mid)
        self.nodes = [
            b for a, b in zip([None, *places], places, strict=False) if a is None or not a.overlaps(b)
        ]
        self.pieces: list[Piece] = [
            mesher.piece(a, b - a) for a, b in zip(self.nodes, self.nodes[1:], strict=False)
        ]

        self.clamped = mesher.uniform and not self.dense
        span = float(self.nodes[-1] - self.nodes[0]) or 1.0
        for side, direction in ((0, -1), (-1, 1)):
            if self.ends[side] is None:
                tail = (
                    clamped_tail(penalty, 16.0 ** np.ceil(np.log(span) / np.log(16)), level, ctx.prec)
                    if self.clamped
                    else free_tail(mesher, self.nodes[side], direction, span / 4)
                )
                far = self.nodes[side] + direction * tail.length
                self.nodes = [far, *self.nodes] if direction < 0 else [*self.nodes, far]
                self.pieces = [tail, *self.pieces] if direction < 0 else [*self.pieces, tail]
        self.jets = len(self.nodes) - (self.period is not None)
        self.size = self.m * self.jets + len(self.functionals)

    def placed(self, point: arb) -> arb:
        """The point reduced to one period, or moved onto an end that it misses by rounding."""
        if self.period is not None:
            point -= self.period * (point / self.period).mid().floor()
        low, high = self.ends
        return (
            low if low is not None and point < low else high if high is not None and point > high else point
        )

    def covers(self, point: arb) -> bool:
        return self.clamped or not (self.placed(point) < self.nodes[0] or self.placed(point) > self.nodes[-1])

    @cached_property
    def _middles(self) -> list[arb]:
        return [node.mid() for node in self.nodes]

    def unknown(self, point: arb) -> int:
        """The index of the value of f at a node."""
        point = self.placed(point)
        return self.m * (next(i for i, node in enumerate(self.nodes) if node.overlaps(point)) % self.jets)

    def _outer(self, i: int) -> Array:
        """The unknowns of the i-th piece."""
        jets = [self.m * (node % self.jets) + k for node in (i, i + 1) for k in range(self.m)]
        return np.array(jets + [self.m * self.jets + j for j in self.dense])

    @property
    def unclamped(self) -> Array:
        far = [node for node, end in zip((0, self.jets - 1), self.ends, strict=True) if end is None]
        return np.setdiff1d(
            range(self.size), [self.m * i + k for i in far * self.clamped for k in range(self.m)]
        )

    def form(self) -> Array:
        """The penalty: the integral, plus 2 mu c(f) - mu^2 / weight for each functional c."""
        form = exactly(np.zeros((self.size, self.size)))
        for i, piece in enumerate(self.pieces):
            np.add.at(form, np.ix_(self._outer(i), self._outer(i)), piece.stiffness)
        for i, (functional, softness) in enumerate(self.functionals, self.m * self.jets):
            form[i, i] -= _number(softness)
            for c, order, at in functional.points:
                j = self.unknown(_number(at)) + order
                form[i, j] = form[j, i] = form[i, j] + _number(c)
        return form

    def row(self, point: arb) -> Array:
        """The map from the unknowns to the value of f at a point."""
        point, row = self.placed(point), np.zeros(self.size, object)
        if not (point < self.nodes[0] or point > self.nodes[-1]):
            i = min(max(bisect_right(self._middles, point.mid()) - 1, 0), len(self.pieces) - 1)
            np.add.at(row, self._outer(i), self.pieces[i].row(point - self.nodes[i]))
        return row


def _independent(constraints: tuple[Functional, ...]) -> list[Functional]:
    """The constraints without those that follow from the others."""
    if len(constraints) < 2:
        return list(constraints)
    jets = list({(order, at) for c in constraints for _, order, at in c.points})
    samples = [sp.Rational(3 + 5 * i, 7 + 3 * i) for i in range(len(constraints))]
    rows = [
        [sum(w for w, *jet in c.points if tuple(jet) == wanted) for wanted in jets]
        + [c.density.xreplace({x: sample}) for sample in samples]
        for c in constraints
    ]
    return [constraints[i] for i in sp.Matrix(rows).T.rref()[1]]
