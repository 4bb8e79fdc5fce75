"""The derivation of a one-dimensional Green function, told from what the solver found."""

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp
from flint import acb

from ..balls import to_accuracy
from ..derivation import Equation, Step, Tex, Text
from ..domains import Circle
from ..operators import Operator
from ..roots import Root
from ..symbols import r, x, y, z
from . import closed
from .exponentials import ConstantSpace
from .forms import Corrected, Green, Stationary, in_x_and_y
from .fractions import TooLong

LARGEST_SHOWN = 6  # rows of a matrix
G, L = Tex("G"), Tex("L")
Parts = list[Text | Equation]


def steps(form: Green, null_space: Sequence[sp.Expr], check: str) -> list[Step]:
    found = [_penalty(form), _by_parts(form), _conditions(form), _solutions(form), _null_space(null_space)]
    if isinstance(form, Stationary):
        found.append(_residues(form))
    elif isinstance(form, Corrected):
        found += [_free_space(form), _system(form)]
    return [*found, _result(form, null_space), _check(check)]


def _zero(values: Sequence[object]) -> Parts:
    return [Equation(value, 0) for value in values]


def _penalty(form: Green) -> Step:
    penalty = form.penalty
    parts: Parts = [Text("On {0}, the penalty is", penalty.domain), Equation(Tex("J(f)"), penalty)]
    if penalty.given is not None:
        parts = [
            Text("On {0}, we are given the operator", penalty.domain),
            Equation(L, penalty.L),
            *([Text("with the conditions"), *_zero(penalty.given[0])] if penalty.given[0] else []),
            Text(
                "It is self-adjoint, and integration by parts turns {0} into the penalty",
                Tex(r"\int f\,Lf\,dx"),
            ),
            parts[1],
        ]
    if penalty.where:
        parts += [Text("Admissible functions obey"), *_zero(penalty.where)]
    if any(end.is_infinite for end in form.space.excluded):
        parts.append(Text("Functions may grow at most polynomially."))
    if form.conditions.assumed:
        parts.append(
            Text("We assume {0}.", [Equation(*pair, relation="<") for pair in form.conditions.assumed])
        )
    return Step("The penalty", parts)


def _by_parts(form: Green) -> Step:
    conditions, penalty = form.conditions, form.penalty
    operator: Parts = [Equation(L, *([Tex("P^*P")] if penalty.P else []), penalty.L)]
    opening = Text(
        "Let {0} be the bilinear form of the integral in {1}. Integration by parts gives", Tex("B"), Tex("J")
    )
    inner = Tex(r"\int_{0}^{1} v\,Lu\,dx", conditions.a, conditions.b)
    if isinstance(form, Stationary):
        return Step(
            "Integration by parts",
            [opening, Equation(Tex("B(u, v)"), inner), Text("with no boundary terms, where"), *operator],
        )
    terms = " + ".join(f"v{_primes(k)}\\,Q_{{ {k}}}u" for k in range(conditions.m))
    if conditions.m > 3:
        terms = rf"\sum_{{k=0}}^{{ {conditions.m - 1}}} v^{{(k)}}\,Q_k u"
    boundary = Tex(rf"{{0}} + \Bigl[{terms}\Bigr]_{{1}}^{{2}}", inner, conditions.a, conditions.b)
    quasi = [Equation(Tex(f"Q_{{ {k}}}"), Operator.from_coefficients(Q)) for k, Q in enumerate(conditions.Q)]
    return Step(
        "Integration by parts",
        [opening, Equation(Tex("B(u, v)"), boundary), Text("where"), *operator, *quasi[:8]],
    )


def _primes(order: int) -> str:
    return "'" * order


def _conditions(form: Green) -> Step:
    penalty, conditions, m = form.penalty, form.conditions, form.conditions.m
    lead = penalty.L.coefficients[-1]
    parts: Parts = [
        Text("For each {0}, the function {1} represents the value at {0}. So", Tex("y"), Tex(r"G(\cdot, y)")),
        Equation(
            Tex(r"L\,G(\cdot, y)"), Tex(r"\delta_y" + r" - \sum_j \mu_j w_j" * bool(conditions.weights))
        ),
    ]
    if conditions.weights:
        parts.append(
            Text(
                "with a multiplier {0} for each weight {1} of an integral.",
                Tex(r"\mu_j"),
                Equation(Tex("w_j"), list(conditions.weights)),
            )
        )
    smooth = "it is continuous" if m == 1 else f"its derivatives up to order {2 * m - 2} are continuous"
    parts.append(
        Text(
            f"At {{0}} {smooth}, and that of order {2 * m - 1} jumps by {{1}}.",
            Tex("x = y"),
            sp.factor(1 / lead.xreplace({x: y})),
        )
    )
    if isinstance(penalty.domain, Circle):
        parts.append(Text("It is periodic, with period {0}.", penalty.domain.period))
    if penalty.natural:
        also = "Besides the constraints, the" if penalty.where else "The"
        parts += [
            Text(
                f"{also} boundary terms must vanish for every admissible {{0}}. "
                "This gives the natural boundary conditions",
                Tex("v"),
            ),
            *_zero(penalty.natural),
        ]
    if form.breaks:
        parts.append(
            Text(
                "At {0}, each {1} may jump by the force of the constraints and point terms there.",
                Equation(x, list(form.breaks)),
                Tex("Q_k G"),
            )
        )
    for end in form.space.excluded if not isinstance(form, Stationary) else ():
        parts.append(Text("Towards {0} its penalty must be finite, with no boundary term.", end))
    return Step("The equation and its boundary conditions", parts)


def _solutions(form: Green) -> Step:
    space, parts = form.space, []
    if isinstance(space, ConstantSpace):
        roots = [
            Equation(
                z,
                Tex(r"{0} \pm {1}", mode.alpha, sp.I * mode.beta)
                if mode.beta != 0 and mode.alpha != 0
                else Tex(r"\pm {0}", sp.I * mode.beta)
                if mode.beta != 0
                else mode.alpha,
                condition=Text(f"multiplicity {mode.multiplicity}") if mode.multiplicity > 1 else None,
            )
            for mode in space.modes
        ]
        parts += [
            Text("The exponential {0} solves {1} when {2} is a root of", Tex("e^{zx}"), Tex("Lu = 0"), z),
            Equation(Tex("L(z)"), sp.factor(space.polynomial) if form.conditions.m < 8 else space.polynomial),
            Text(
                "The roots are"
                if not any(u.has(Root) for u in space.functions)
                else "Roots with no short radical form are kept exact, and numbered by real part. The roots are"
            ),
            *roots,
        ]
    parts += [
        Text("The solutions of {0} are spanned by", Tex("Lu = 0")),
        Equation(Tex(r"\varphi"), _row(space.functions)),
    ]
    for end, excluded in space.excluded.items() if not isinstance(form, Stationary) else ():
        admissible = [u for i, u in enumerate(space.functions) if i not in excluded]
        parts += [Text("Those admissible towards {0} are spanned by", end), Equation(list(admissible))]
    return Step("The homogeneous equation", parts)


def _row(values: Sequence[sp.Expr]) -> Tex:
    return Tex(r"\bigl({0}\bigr)", list(values))


def _null_space(null_space: Sequence[sp.Expr]) -> Step:
    if not null_space:
        return Step(
            "The null space", [Text("No solution but {0} meets all the conditions, so {1} is unique.", 0, G)]
        )
    return Step(
        "The null space",
        [
            Text("The solutions that meet all the conditions have no penalty. They are spanned by"),
            Equation(list(null_space)),
            Text(
                "So {0} is defined, and its conditions hold, only modulo terms {1} with {2} in this space.",
                G,
                Tex("p(x)h(y) + h(x)p(y)"),
                Tex("p"),
            ),
        ],
    )


_LEFT = r"\sum_{\operatorname{Re} z \le 0} \operatorname{Res} \frac{e^{zr}}{L(z)}"


def _free_profile(space: ConstantSpace) -> Parts:
    halved = ", counting those on the axis by half" if any(mode.side == 0 for mode in space.modes) else ""
    return [
        Text(
            f"On the whole line, invert the Fourier transform of {{0}} by the residues left of the "
            f"imaginary axis{halved}. With {{1}},",
            Tex("1/L(ik)"),
            Equation(r, Tex("|x - y|")),
        ),
    ]


def _residues(form: Stationary) -> Step:
    if form.period is None:
        parts = [*_free_profile(form.space), Equation(G, Tex(_LEFT))]
        if form.null_space and len(form.waves.modes) > 1 and form.waves.modes[0].root == 0:
            parts.append(Text("Even powers of {0} that vanish modulo the null space are then subtracted.", r))
        return Step("Residues", parts)
    omitted = ", without the null frequencies," if form.resonant else ""
    parts: Parts = [
        Text(
            f"The Fourier series of {{0}}{omitted} is a sum of residues at the roots of {{1}}. With {{2}},",
            G,
            L,
            Equation(r, Tex(r"(x - y) \bmod {0}", form.period)),
        ),
        Equation(
            Tex(
                r"\frac{ 1}{0} \sum_{k \in {1}\mathbb{Z}} \frac{e^{ikr}}{L(ik)}",
                form.period,
                2 * sp.pi / form.period,
            ),
            Tex(r"\sum_{L(z) = 0} \operatorname{Res} \frac{e^{zr}}{L(z)\,(1 - e^{0})}", z * form.period),
        ),
    ]
    if form.conditions.functionals and form.mean_shift != 0:
        parts.append(
            Text(
                "The terms in the mean of {0} change the constant term only, by {1}.",
                Tex("f"),
                form.mean_shift,
            )
        )
    return Step("Residues", parts)


def _free_space(form: Corrected) -> Step:
    E = closed.free_space(form.system)
    if isinstance(form.space, ConstantSpace):
        return Step(
            "The free-space kernel", [*_free_profile(form.space), Equation(Tex("E"), Tex(_LEFT), E.expr)]
        )
    return Step(
        "The free-space kernel",
        [
            Text(
                "Variation of parameters gives a symmetric solution of {0}, with no regard to the ends:",
                Tex(r"LE = \delta"),
            ),
            Equation(Tex("E(x, y)"), E.branch, condition=Tex(r"x \le y")),
        ],
    )


def _system(form: Corrected) -> Step:
    system, title = form.system, "The linear system"
    pivots, psi = system.layout.pivots, closed.functions(system)
    if not pivots:
        return Step(
            title, [Text("{0} already meets every condition, so there is nothing to correct.", Tex("E"))]
        )
    parts: Parts = [
        Text("The difference between {0} and {1} has finite rank:", G, Tex("E")),
        Equation(Tex("G(x, y)"), Tex(r"E(x, y) + \psi(x)^{\top} M \psi(y)")),
        Text(
            "where {0} holds the solutions that are needed"
            + (", and a response to each point or integral term" if system.size > system.n else "")
            + ":",
            Tex(r"\psi"),
        ),
        Equation(Tex(r"\psi"), _row([psi[i] for i in pivots])),
    ]
    if system.conditions.penalty != form.penalty:
        pins = system.conditions.penalty.where[len(form.penalty.where) :]
        parts.append(Text("To fix a small representative, we add {0}.", [Equation(c, 0) for c in pins]))
    parts.append(
        Text(
            "Each condition is linear in {0} and must hold for every {1}, so {2}.", Tex("M"), y, Tex("AM = R")
        )
    )
    with suppress(TooLong):
        if len(pivots) <= LARGEST_SHOWN:
            A, R, M = closed.linear_system(system)
            matrices = [
                Text("Here"),
                Equation(Tex("A"), A),
                Equation(Tex("R"), R),
                Text("and the solution is"),
            ]
            return Step(title, [*parts, *matrices, Equation(Tex("M"), M)])
    parts.append(
        Text(
            "Written out, the entries of {0} would fill pages. They are defined exactly by this system.",
            Tex("M = (c_{i,j})"),
        )
    )
    if not form.penalty.parameters and len(pivots) <= 2 * LARGEST_SHOWN:
        parts += [Text("To six digits,"), Equation(Tex("M"), _numbers(form), relation=r"\approx")]
    return Step(title, parts)


def _numbers(form: Corrected) -> sp.Matrix:
    pivots = form.system.layout.pivots
    M = to_accuracy(lambda: [[acb(c) for c in row[pivots]] for row in form.system.in_balls()[0][pivots]], 200)
    return sp.Matrix(
        [[0 if 0 in c else sp.Float(c.real.mid().str(6, radius=False), 6) for c in row] for row in M]
    )


def _result(form: Green, null_space: Sequence[sp.Expr]) -> Step:
    found = form.closed
    opening = Text("Modulo the null space, the kernel is" if null_space else "The kernel is")
    if isinstance(form, Stationary):
        where = Equation(r, Tex("|x - y|") if form.period is None else Tex(r"(x - y) \bmod {0}", form.period))
        return Step("The Green function", [opening, Equation(Tex("G(x, y)"), found.expr, condition=where)])
    span = (
        [Text("for {0} and {1} in {2}.", Tex("x"), Tex("y"), Tex("[0, {0})", form.conditions.b))]
        if isinstance(form.domain, Circle)
        else []
    )
    if found.expr.has(sp.Min, sp.Max):
        return Step(
            "The Green function",
            [
                opening,
                Equation(Tex("G(x, y)"), found.branch, condition=Tex(r"x \le y")),
                *span,
                Text("The other half follows from {0}.", Tex("G(x, y) = G(y, x)")),
            ],
        )
    return Step("The Green function", [opening, Equation(Tex("G(x, y)"), in_x_and_y(found.expr)), *span])


def _check(check: str) -> Step:
    how, what = check.split(": ")
    return Step(
        "The check",
        [Text(f"The result was put back into its defining conditions ({what}), which hold {how}.")],
    )
