"""From a kernel that is analytic on each side of the diagonal to its penalty, in one dimension.

The jump G(x, y) - G(y, x) of the two branches is the impulse response of L, which gives L. Integration by
parts then leaves terms at the ends and breaks: the relations among the kernel's values there are the
constraints, and the forces, as multiples of those values, are the plus terms.
"""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import sympy as sp

from ..balls import is_zero
from ..calculus.integrals import by_rules
from ..calculus.limits import is_finite, limit, step
from ..calculus.matrices import completed_squares, null_rows, reduced
from ..calculus.pieces import branch, in_order, inside, switches, zeros
from ..calculus.signs import steady_sign
from ..calculus.terms import real_form, summed, terms
from ..derivation import Equation, Step, Tex, Text
from ..domains import Circle, Domain
from ..effort import attempt
from ..errors import GreenkernError, UnsupportedError
from ..functionals import Functional, Square
from ..ode.conditions import Element, functional_of, is_ordinary, quasi_derivatives, weights_of
from ..ode.textbook import divergence_form
from ..operators import Operator
from ..penalty import Penalty
from ..reading import from_squares
from ..symbols import Values, r, x, y
from .collapse import SPECIAL, collapsed
from .factors import stable_factor
from .forms import Radial, TwoPoint

MAX_HALF_ORDER = 8


def _swapped(expr: sp.Expr) -> sp.Expr:
    return expr.xreplace({x: y, y: x})


def _annihilator(family: sp.Expr, order: int) -> Operator | None:
    """The monic operator of that order which, acting on y, kills the family for every x."""
    columns = [family.diff(y, j) for j in range(order + 1)]
    rows = sp.Matrix(order, order + 1, lambda i, j: collapsed(columns[j].diff(x, i).subs(y, x)))
    echelon, pivots = rows.to_DM(composite=True).to_field().rref()
    if pivots != tuple(range(order)):
        return None
    operator = Operator.from_coefficients([*(collapsed(-c) for c in echelon.to_Matrix()[:, order]), 1])
    return operator if is_zero(operator(_swapped(family))) else None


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
            return _swapped(self.piece(j, i, True))
        at = {
            x: inside(self.nodes[i], self.nodes[i + 1]),
            y: inside(self.nodes[j], self.nodes[j + 1], sp.Rational(59, 83)),
        }
        piece = branch(
            self.formula, self.values | {v: point.xreplace(self.values) for v, point in at.items()}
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
                if (monic := _annihilator(jump, 2 * m)) is None:
                    break
                size = collapsed(size)
                return Operator.from_coefficients(collapsed(c / size) for c in monic.coefficients), jump, size
        raise UnsupportedError(
            "the formula is not the Green function of a differential operator "
            f"of order {2 * MAX_HALF_ORDER} or less"
        )

    def beside(self, i: int, node: int, side: int, coefficients: list[sp.Expr]) -> sp.Expr:
        """An operator on y in G(x, y), for x in cell i, as y nears a node from the left (-1) or right."""
        section = _swapped(self.piece(i, node if side > 0 else node - 1, side < 0))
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


def piecewise_penalties(
    form: Radial | TwoPoint, domain: Domain, values: Values
) -> Iterator[tuple[Penalty, list[Step]]]:
    """Penalties that should have this kernel, the plainest first, each with the steps that led to it."""
    branches = Branches(form, domain, values)
    L, jump, size = branches.operator()
    if L.expr.has(*SPECIAL):
        raise UnsupportedError("the operator's coefficients hold special functions that do not simplify here")
    residual = [L(_swapped(branches.piece(i, i, True))) for i in branches.cells]
    residual = [sp.S.Zero if is_zero(g) else sp.expand(real_form(summed(terms(g, x, y)))) for g in residual]
    densities = [
        {w: c.subs(y, x) for w, c in weights_of(g).items()} if not is_zero(g) else {} for g in residual
    ]
    found = []
    for squares in _factorisations(L, branches):
        try:
            found.append((squares, *_boundary_terms(Penalty(domain, L, squares), branches, densities)))
        except UnsupportedError:
            continue

    def plainness(
        option: tuple[tuple[Square, ...], list[Functional], list[Square]],
    ) -> tuple[bool, bool, int]:
        squares, _, plus = option
        signs = [_sign_inside(q.weight, branches) for q in (*squares, *plus)]
        return any(sign != 1 for sign in signs), any(q.of.expr.has(x) for q in squares), len(signs)

    for squares, where, plus in sorted(found, key=plainness):
        steps = [_operator_step(L, jump, size, residual[0]), *_boundary_steps(squares, where, plus, domain)]
        bare = Penalty(domain, L, squares)
        singular = [end for end in domain.span if not is_ordinary(bare, end)]
        # At a singular end a finite penalty may already force the constraint.
        fewer = [c for c in where if not any(at in singular for *_, at in c.points)]
        for constraints in [where] + [fewer] * (fewer != where):
            try:
                yield from_squares(squares, domain, constraints, plus), steps
            except GreenkernError:
                continue


def _sign_inside(weight: sp.Expr, branches: Branches) -> int | None:
    share = sp.Dummy(positive=True)
    a, b = branches.nodes[0], branches.nodes[-1]
    return steady_sign(weight.subs(x, inside(a, b, share / (1 + share))))


def _factorisations(L: Operator, branches: Branches) -> Iterator[tuple[Square, ...]]:
    """L in divergence form; as P*P with stable roots; and with P killing the kernel's right branch."""
    options = [divergence_form(L)]
    if not L.expr.has(x) and (factor := stable_factor(L.spectrum())):
        options.append((factor,))
    elif (monic := _annihilator(branches.piece(0, branches.cells[-1], True), L.order // 2)) is not None:  # pyright: ignore
        ends = [node for node in branches.nodes if node.is_finite]
        regular = all(is_finite(c.subs(x, end)) for c in monic.coefficients for end in ends)
        if regular and not monic.expr.has(*SPECIAL):
            options.append((Square(options[0][0].weight, monic),))
    return iter(dict.fromkeys(options))


def _boundary_terms(
    penalty: Penalty, branches: Branches, densities: list[dict[sp.Expr, sp.Expr]]
) -> tuple[list[Functional], list[Square]]:
    """The constraints and plus terms that go with the penalty's integral."""
    m, Q = penalty.order, quasi_derivatives(penalty)
    nodes = [n for n in branches.nodes[: -1 if isinstance(penalty.domain, Circle) else None] if n.is_finite]
    weights = list(dict.fromkeys(w for cell in densities for w in cell))

    def force(i: int, e: Element) -> sp.Expr:
        if e.order is None:
            return densities[i].get(e.at, sp.S.Zero)
        return sp.Add(
            *(-side * branches.beside(i, node, side, Q[e.order]) for node, side in branches.sides(e.at))
        )

    elements = [Element(k, node) for node in nodes for k in range(m)] + [Element(None, w) for w in weights]
    table = {e: [(branches.value(i, e), force(i, e)) for i in branches.cells] for e in elements}
    elements = [e for e in elements if all(is_finite(v) for both in table[e] for v in both)]
    if not elements:
        return [], []
    count = 2 * m + 4 * len(weights)
    both = branches.jets(
        [[table[e][i][n] for n in (0, 1) for e in elements] for i in branches.cells], count, penalty
    )
    values, forces = both[:, : len(elements)], both[:, len(elements) :]
    echelon, free = reduced(values)
    solved, pivots = reduced(values[:, list(free)].row_join(forces * echelon.T))
    if len(pivots) != len(free):
        raise UnsupportedError("the forces at the ends are not multiples of the values there")
    form = -solved[:, len(free) :].applyfunc(collapsed)

    def functional(row: sp.Matrix, of: list[Element]) -> Functional:
        return functional_of(map(collapsed, row), of)

    relations = null_rows(values)
    plus = [
        Square(collapsed(w), functional(row, [elements[j] for j in free]))
        for w, row in completed_squares(form)
    ]
    return [functional(relations[i, :], elements) for i in range(relations.rows)], plus


def _operator_step(L: Operator, jump: sp.Expr, size: sp.Expr, residual: sp.Expr) -> Step:
    order = L.order or 0
    parts = [
        Text("Continue the branch for {0} past the diagonal, and subtract the other:", Tex("x < y")),
        Equation(Tex("H(x, y)"), collapsed(jump)),
        Text("The first derivative of {0} that does not vanish on the diagonal is", Tex("H")),
        Equation(Tex(r"\partial_y^{0} H(x, x)" if order > 2 else r"\partial_y H(x, x)", order - 1), size),
        Text(
            "So {0} has order {1}, and its leading coefficient is the reciprocal of this. "
"The others follow from {2}:",
            Tex("L"), order, Tex("L_y H = 0"),
        ),
        Equation(Tex("L"), L),
    ]  # fmt: skip
    if not is_zero(residual):
        parts += [
            Text("Off the diagonal a remainder is left, which calls for integrals among the side terms:"),
            Equation(Tex("L_y G(x, y)"), collapsed(_swapped(residual))),
        ]
    return Step("The operator", parts)


def _boundary_steps(
    squares: tuple[Square, ...], where: list[Functional], plus: list[Square], domain: Domain
) -> list[Step]:
    integral = Penalty(domain, Operator(1), squares)
    parts = [
        Text("Up to terms at single points, integration by parts turns {0} into", Tex(r"\int f\, L f")),
        Equation(integral),
    ]
    if where:
        parts += [
            Text("Every section {0} obeys these relations, so they are the constraints:", Tex(r"G(x, \cdot)"))
        ]
        parts += [Equation(c, 0) for c in where]
    else:
        parts += [
            Text(
                "The sections {0} obey no relation at those points, so there is no constraint.",
                Tex(r"G(x, \cdot)"),
            )
        ]
    if plus:
        parts += [Text("The terms that integration by parts leaves on a section are cancelled by adding")]
        parts += [Equation(Tex(" + ".join(f"{{{i}}}" for i in range(len(plus))), *plus))]
    else:
        parts += [
            Text("On a section, the terms that integration by parts leaves all vanish, so none is added.")
        ]
    return [Step("Constraints and boundary terms", parts)]
