"""From a kernel that is analytic on each side of the diagonal to its penalty, in one dimension.

The jump G(x, y) - G(y, x) of the two branches is the impulse response of L, which gives L. Integration by
parts then leaves terms at the ends and breaks: the relations among the kernel's values there are the
constraints, and the forces, as multiples of those values, are the plus terms.
"""

from collections.abc import Iterator

import sympy as sp

from ..balls import is_zero
from ..calculus.limits import is_finite
from ..calculus.matrices import completed_squares, null_rows, reduced
from ..calculus.pieces import inside
from ..calculus.signs import steady_sign
from ..calculus.terms import real_form, summed, terms
from ..derivation import Equation, Step, Tex, Text
from ..domains import Circle, Domain
from ..errors import GreenkernError, UnsupportedError
from ..functionals import Functional, Square
from ..ode.conditions import Element, functional_of, is_ordinary, quasi_derivatives, weights_of
from ..ode.textbook import divergence_form
from ..operators import Operator
from ..penalty import Penalty
from ..reading import from_squares
from ..symbols import Values, x, y
from .branches import Branches, annihilator, swapped
from .collapse import SPECIAL, collapsed
from .factors import stable_factor
from .forms import Radial, TwoPoint


def piecewise_penalties(
    form: Radial | TwoPoint, domain: Domain, values: Values
) -> Iterator[tuple[Penalty, list[Step]]]:
    """Penalties that should have this kernel, the plainest first, each with the steps that led to it."""
    branches = Branches(form, domain, values)
    L, jump, size = branches.operator()
    if L.expr.has(*SPECIAL):
        raise UnsupportedError("the operator's coefficients hold special functions that do not simplify here")
    residual = [L(swapped(branches.piece(i, i, True))) for i in branches.cells]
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
    elif (monic := annihilator(branches.piece(0, branches.cells[-1], True), L.order // 2)) is not None:  # pyright: ignore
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
            Equation(Tex("L_y G(x, y)"), collapsed(swapped(residual))),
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
