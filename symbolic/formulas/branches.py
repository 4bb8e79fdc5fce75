"""A kernel in one dimension, cut into the pieces on which it is analytic."""

from functools import cache
from itertools import pairwise

import sympy as sp

from ..balls import is_zero
from ..calculus.integrals import by_rules
from ..calculus.limits import is_finite, limit, step
from ..calculus.pieces import branch, in_order, inside, switches, zeros
from ..calculus.signs import steady_sign
from ..domains import Circle, Domain
from ..effort import attempt
from ..errors import UnsupportedError
from ..ode.conditions import Element, is_ordinary
from ..operators import Operator
from ..penalty import Penalty
from ..symbols import Values, r, x, y
from .collapse import collapsed
from .forms import Radial, TwoPoint

MAX_HALF_ORDER = 8


def swapped(expr: sp.Expr) -> sp.Expr:
    return expr.xreplace({x: y, y: x})


def annihilator(family: sp.Expr, order: int) -> Operator | None:
    """The monic operator of that order which, acting on y, kills the family for every x."""
    columns = [family.diff(y, j) for j in range(order + 1)]
    rows = sp.Matrix(order, order + 1, lambda i, j: collapsed(columns[j].diff(x, i).subs(y, x)))
    echelon, pivots = rows.to_DM(composite=True).to_field().rref()
    if pivots != tuple(range(order)):
        return None
    operator = Operator.from_coefficients([*(collapsed(-c) for c in echelon.to_Matrix()[:, order]), 1])
    return operator if is_zero(operator(swapped(family))) else None


class Branches:
    """The analytic pieces of a kernel, between the `nodes`: the ends and the points where it breaks."""

    def __init__(self, form: Radial | TwoPoint, domain: Domain, values: Values) -> None:
        self.domain, self.values = domain, values
        a, b = domain.span
        causes = set() if isinstance(form, Radial) else switches(form.formula)
        bent = isinstance(form, Radial) and any(
            steady_sign(radius - (b - a)) in (-1, None) for radius in form.breaks
        )
        if bent or any(e.has(x) and e.has(y) for e in causes):
            raise UnsupportedError(
                "the formula breaks off the diagonal, which no differential operator's kernel does"
            )
        self.formula = form.formula.subs(r, y - x)
        self.nodes = [
            a,
            *in_order([z for e in causes for z in zeros(e.subs(y, x), x, a, b, values)], values),
            b,
        ]
        self.cells = range(len(self.nodes) - 1)
        self.piece = cache(self._piece)

    def _piece(self, i: int, j: int, above: bool) -> sp.Expr:
        """G(x, y) for x in cell i and y in cell j; within one cell, on the side y > x or the other."""
        if i > j or i == j and not above:
            return swapped(self.piece(j, i, True))
        at = {
            x: inside(self.nodes[i], self.nodes[i + 1]),
            y: inside(self.nodes[j], self.nodes[j + 1], sp.Rational(59, 83)),
        }
        piece = branch(
            self.formula, self.values | {v: point.xreplace(self.values) for v, point in at.items()}, x, y
        )
        positive = {v: sp.Dummy(positive=True) for v in (x, y) if self.nodes[i].is_nonnegative}
        split = sp.expand_power_base(piece.xreplace(positive))  # (x y)^a, whose derivatives would hold Abs
        return split.xreplace({dummy: v for v, dummy in positive.items()})

    def operator(self) -> tuple[Operator, sp.Expr, sp.Expr]:
        """L, the jump between the branches, and its first nonzero derivative on the diagonal."""
        jump = self.piece(0, 0, True) - self.piece(0, 0, False)
        if is_zero(jump):
            raise UnsupportedError(
                f"the formula is smooth across the diagonal, so on {self.domain} it is the Green function "
                "of no differential operator"
            )
        for m in range(1, MAX_HALF_ORDER + 1):
            size = jump.diff(y, 2 * m - 1).subs(y, x)
            if not is_finite(size) or jump.has(sp.I) or size.is_real is False:
                break
            if not is_zero(size):
                if (monic := annihilator(jump, 2 * m)) is None:
                    break
                size = collapsed(size)
                return Operator.from_coefficients(collapsed(c / size) for c in monic.coefficients), jump, size
        raise UnsupportedError(
            "the formula is not the Green function of a differential operator "
            f"of order {2 * MAX_HALF_ORDER} or less"
        )

    def beside(self, i: int, node: int, side: int, coefficients: list[sp.Expr]) -> sp.Expr:
        """An operator on y in G(x, y), for x in cell i, as y nears a node from the left (-1) or right."""
        section = swapped(self.piece(i, node if side > 0 else node - 1, side < 0))
        applied = sp.Add(*(c * section.diff(x, k) for k, c in enumerate(coefficients)))
        value = applied.subs(x, self.nodes[node])
        return (value if is_finite(value) else limit(applied.subs(x, self.nodes[node] + side * step))).subs(
            y, x
        )

    def sides(self, at: sp.Expr) -> list[tuple[int, int]]:
        """The (node, side) pairs that meet at a point."""
        node, last = self.nodes.index(at), len(self.nodes) - 1
        left = [(node, -1)] if node else [(last, -1)] * isinstance(self.domain, Circle)
        return left + [(node, 1)] * (node < last)

    def value(self, i: int, element: Element) -> sp.Expr:
        """The element of G(x, .), for x in cell i."""
        if element.order is not None:
            return self.beside(i, *self.sides(element.at)[-1], [*[sp.S.Zero] * element.order, sp.S.One])
        parts = [(j, j > i, *ends) for j, ends in enumerate(pairwise(self.nodes)) if j != i]
        parts += [(i, False, self.nodes[i], x), (i, True, x, self.nodes[i + 1])]
        total = sp.S.Zero
        for j, above, a, b in parts:
            g = element.at.subs(x, y) * self.piece(i, j, above)
            found = by_rules(g, y, a, b) or attempt(lambda g=g, a=a, b=b: sp.integrate(g, (y, a, b)))
            if found is None or found.has(sp.Integral):
                raise UnsupportedError("the kernel needs an integral term that has no closed form here")
            total += found
        return total

    def jets(self, functions: list[list[sp.Expr]], count: int, penalty: Penalty) -> sp.Matrix:
        """Taylor coefficients in each cell, which turn relations among functions into linear algebra."""
        rows = []
        for i, row in enumerate(functions):
            a, b = self.nodes[i : i + 2]
            derivatives = [row]
            for _ in range(count - 1):
                derivatives.append([g.diff(x) for g in derivatives[-1]])
            block = []
            for point in [end for end in (a, b) if is_ordinary(penalty, end)] + [inside(a, b, sp.S.Half)]:
                block = [[g.subs(x, point) for g in row] for row in derivatives]
                if all(is_finite(entry) for row in block for entry in row):
                    break
            rows += block
        return sp.Matrix(rows)
