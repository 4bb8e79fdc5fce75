"""The derivation of a one-dimensional Green function, told from what the solver found."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import sympy as sp
from flint import acb

from ..balls import to_accuracy
from ..derivation import Equation, Step, Tex, Text
from ..domains import Circle
from ..operators import Operator
from ..powers import in_x_and_y
from ..roots import Root
from ..symbols import r, x, y
from . import closed
from .exponentials import ConstantSpace
from .forms import Corrected, Green, Stationary
from .fractions import TooLong
from .modes import Mode

LARGEST_SHOWN = 6  # rows of a matrix
E, G, L, M, GXY = map(Tex, ("E", "G", "L", "M", "G(x, y)"))
RESIDUES = Tex(r"\sum_{\operatorname{Re} z \le 0} \operatorname{Res} \frac{e^{zr}}{L(z)}")
CORRECTED = Tex(r"E(x, y) + \psi(x)^{\top} M \psi(y)")

Parts = Iterator[Text | Equation]


def steps(form: Green, null_space: Sequence[sp.Expr], check: str) -> list[Step]:
    told = {
        "The penalty": _penalty(form),
        "Integration by parts": _by_parts(form),
        "The equation and its boundary conditions": _conditions(form, bool(null_space)),
        "The homogeneous equation": _solutions(form),
        "The null space": _null_space(null_space),
    }
    if isinstance(form, Stationary):
        told["Residues"] = _on_the_line(form) if form.period is None else _on_the_circle(form)
    elif isinstance(form, Corrected):
        told |= {"The free-space kernel": _free_space(form), "The linear system": _system(form)}
    told |= {"The Green function": _result(form, bool(null_space)), "The check": _check(check)}
    return [Step(title, tuple(parts)) for title, parts in told.items()]


def _vanish(functionals: Iterable[object]) -> list[Equation]:
    return [Equation(functional, 0) for functional in functionals]


def _row(values: Iterable[sp.Expr]) -> Tex:
    return Tex(r"\left({0}\right)", list(values))


def _penalty(form: Green) -> Parts:
    penalty = form.penalty
    if penalty.given is None:
        yield Text("On {0}, the penalty is", penalty.domain)
    else:
        yield from (Text("On {0}, we are given the operator", penalty.domain), Equation(L, penalty.L))
        if penalty.given[0]:
            yield from (Text("with the conditions"), *_vanish(penalty.given[0]))
        yield Text("It is self-adjoint, and integration by parts turns {0} into", Tex(r"\int f\,Lf\,dx"))
    yield Equation(Tex("J(f)"), penalty)
    if penalty.where:
        yield from (Text("Admissible functions obey"), *_vanish(penalty.where))
    if any(end.is_infinite for end in form.space.excluded):
        yield Text("Functions may grow at most polynomially.")
    if form.conditions.assumed:
        yield Text("We assume {0}.", [Equation(*pair, relation="<") for pair in form.conditions.assumed])


def _by_parts(form: Green) -> Parts:
    conditions, penalty, m = form.conditions, form.penalty, form.conditions.m
    yield Text("Let {0} be the bilinear form of the integral in {1}. By parts,", Tex("B"), Tex("J"))
    inner = Tex(r"\int_{0}^{1} v\,Lu\,dx", conditions.a, conditions.b)
    operator = Equation(L, *([Tex("P^*P")] if penalty.P else []), penalty.L)
    if isinstance(form, Stationary):
        yield from (Equation(Tex("B(u, v)"), inner), Text("with no boundary terms, where"), operator)
        return
    terms = " + ".join("v" + "'" * k + rf"\,Q_{{ {k}}}u" for k in range(m))
    terms = terms if m <= 3 else rf"\sum_{{k=0}}^{{ {m - 1}}} v^{{(k)}}\,Q_k u"
    whole = Tex(rf"{{0}} + \Bigl[{terms}\Bigr]_{{1}}^{{2}}", inner, conditions.a, conditions.b)
    yield from (Equation(Tex("B(u, v)"), whole), Text("where"), operator)
    for k, Q in enumerate(conditions.Q):
        yield Equation(Tex(f"Q_{{ {k}}}"), Operator.from_coefficients(Q))


def _conditions(form: Green, modulo: bool) -> Parts:
    penalty, weights, m = form.penalty, form.conditions.weights, form.conditions.m
    yield Text("For each {0}, the function {1} represents the value at {0}. So", y, Tex(r"G(\cdot, y)"))
    source = Tex(r"\delta_y" + r" - \sum_j \mu_j w_j" * bool(weights))
    yield Equation(
        Tex(r"L\,G(\cdot, y)"), source, condition=Text("modulo the null space") if modulo else None
    )
    if weights:
        yield Text(
            "with a multiplier {0} for each weight in {1}.", Tex(r"\mu_j"), Equation(Tex("w"), _row(weights))
        )
    smooth = "it is continuous" if m == 1 else f"its derivatives up to order {2 * m - 2} are continuous"
    jump = sp.factor(1 / penalty.L.coefficients[-1].xreplace({x: y}))
    yield Text(
        f"At {{0}} {smooth}, and its derivative of order {2 * m - 1} jumps by {{1}}.", Equation(x, y), jump
    )
    if isinstance(penalty.domain, Circle):
        yield Text("It has the period {0}.", penalty.domain.period)
    if penalty.natural:
        yield Text("The boundary terms must cancel for every admissible {0}.", Tex("v"))
        yield from (Text("This gives the natural boundary conditions"), *_vanish(penalty.natural))
    if form.breaks:
        marked = Equation(x, list(form.breaks))
        yield Text("At {0}, each {1} jumps by the force of the point terms there.", marked, Tex("Q_k G"))
    for end in () if isinstance(form, Stationary) else form.space.excluded:
        yield Text("Towards {0} its penalty must be finite, with no boundary term.", end)


def _root(number: int, mode: Mode) -> Equation:
    wave = Tex(r"\pm {0}", sp.I * mode.beta)
    value = mode.alpha if mode.beta == 0 else wave if mode.alpha == 0 else Tex("{0} {1}", mode.alpha, wave)
    repeated = Text(f"multiplicity {mode.multiplicity}") if mode.multiplicity > 1 else None
    return Equation(Tex(f"z_{{ {number}}}"), value, condition=repeated)


def _solutions(form: Green) -> Parts:
    space, equation = form.space, Tex("Lu = 0")
    if isinstance(space, ConstantSpace):
        yield Text("The exponential {0} solves {1} when {2} is a root of", Tex("e^{zx}"), equation, Tex("z"))
        yield Equation(Tex("L(z)"), sp.factor(space.polynomial))
        if any(u.has(Root) for u in space.functions):
            name = Tex(r"\operatorname{root}_j")
            yield Text(
                "Let {0} number a polynomial's roots from 0, by real and then by imaginary part.", name
            )
        yield from (Text("The roots are"), *(_root(j, mode) for j, mode in enumerate(space.modes, 1)))
    yield Text("The solutions of {0} are spanned by", equation)
    yield Equation(Tex(r"\varphi"), _row(space.functions))
    for end, excluded in () if isinstance(form, Stationary) else space.excluded.items():
        admissible = [u for i, u in enumerate(space.functions) if i not in excluded]
        yield Text("Those admissible towards {0} are spanned by {1}.", end, admissible)


def _null_space(null_space: Sequence[sp.Expr]) -> Parts:
    if not null_space:
        yield Text("No solution but {0} meets all the conditions, so {1} is unique.", 0, G)
        return
    yield Text("The solutions that meet all the conditions have no penalty. They form the null space")
    yield Equation(Tex("N"), Tex(r"\operatorname{span} {0}", _row(null_space)))
    ambiguity = Tex("p(x)h(y) + h(x)p(y)")
    yield Text("So {0} and its conditions hold modulo terms {1} with {2}.", G, ambiguity, Tex(r"p \in N"))


def _fourier(space: ConstantSpace) -> Text:
    halved = ", counting those on the axis by half" if any(mode.side == 0 for mode in space.modes) else ""
    return Text(
        "On the whole line, invert the Fourier transform {0} by the residues left of the imaginary axis"
        f"{halved}. With {{1}},",
        Tex("1/L(ik)"),
        Equation(r, Tex("|x - y|")),
    )


def _on_the_line(form: Stationary) -> Parts:
    yield from (_fourier(form.space), Equation(G, RESIDUES))
    if len(form.waves.modes) > 1 and form.waves.modes[0].root == 0:
        yield Text("Even powers of {0} that vanish modulo the null space are then subtracted.", r)


def _on_the_circle(form: Stationary) -> Parts:
    p, omitted = form.conditions.b, ", without the null frequencies," if form.resonant else ""
    yield Text(f"The Fourier series of {{0}}{omitted} is a sum of residues at the roots of {{1}}.", G, L)
    period = p if p.is_Symbol else Tex(r"\ell")
    named = p if p.is_Symbol else Equation(period, p)
    yield Text("With the period {0} and {1},", named, Tex(r"r = (x - y) \bmod {0}", period))
    yield Equation(
        Tex(r"\frac{ 1}{{0}} \sum_{k \in 2\pi\mathbb{Z}/{0}} \frac{e^{ikr}}{L(ik)}", period),
        Tex(r"\sum_{L(z) = 0} \operatorname{Res} \frac{e^{zr}}{L(z)\,(1 - e^{z{0}})}", period),
    )
    if form.conditions.functionals and form.mean_shift != 0:
        yield Text("The terms in the mean of {0} add the constant {1}.", Tex("f"), form.mean_shift)


def _free_space(form: Corrected) -> Parts:
    free = closed.free_space(form.system)
    if isinstance(form.space, ConstantSpace):
        yield from (_fourier(form.space), Equation(E, RESIDUES, free.expr))
    else:
        yield Text("Variation of parameters solves {0}, with no regard to the ends:", Tex(r"LE = \delta"))
        yield Equation(Tex("E(x, y)"), Tex("E(y, x)"), free.branch, condition=Tex(r"x \le y"))


def _system(form: Corrected) -> Parts:
    system = form.system
    pivots, psi = system.layout.pivots, closed.functions(system)
    if not pivots:
        yield Text("{0} already meets every condition, so there is nothing to correct.", E)
        return
    responses = ", and a response to each point or integral term" if system.size > system.n else ""
    yield from (Text("The difference between {0} and {1} has finite rank:", G, E), Equation(GXY, CORRECTED))
    yield Text(f"where {{0}} holds the solutions that are needed{responses}:", Tex(r"\psi"))
    yield Equation(Tex(r"\psi"), _row(psi[i] for i in pivots))
    if pins := system.conditions.penalty.where[len(form.penalty.where) :]:
        yield Text("To fix a small representative, we add {0}.", _vanish(pins))
    yield Text("Each condition is linear in {0} and must hold for every {1}.", M, y)
    with suppress(TooLong):
        if len(pivots) <= LARGEST_SHOWN:
            A, R, solution = closed.linear_system(system)
            yield from (Text("So {0}, where", Tex("AM = R")), Equation(Tex("A"), A), Equation(Tex("R"), R))
            yield from (Text("The solution is"), Equation(M, solution))
            return
    yield Text("The conditions determine its entries {0}, which are too long to write out.", Tex("c_{i,j}"))
    if not form.penalty.parameters and len(pivots) <= 2 * LARGEST_SHOWN:
        yield from (Text("To six digits,"), Equation(M, _numbers(form), relation=r"\approx"))


def _numbers(form: Corrected) -> sp.Matrix:
    pivots = form.system.layout.pivots
    rows = to_accuracy(lambda: [[*map(acb, row[pivots])] for row in form.system.in_balls()[0][pivots]], 200)
    return sp.Matrix(
        [[0 if 0 in c else sp.Float(c.real.str(6, radius=False), 6) for c in row] for row in rows]
    )


def _result(form: Green, modulo: bool) -> Parts:
    found, period = form.closed, form.conditions.b if isinstance(form.domain, Circle) else None
    yield Text("Modulo the null space, the kernel is" if modulo else "The kernel is")
    if isinstance(form, Stationary):
        distance = Tex("|x - y|") if period is None else Tex(r"(x - y) \bmod {0}", period)
        yield Equation(GXY, found.expr, condition=Equation(r, distance))
        return
    if found.expr.has(closed.Coefficient):
        yield from (Equation(GXY, CORRECTED), Text("with {0}, {1} and {2} as above.", E, Tex(r"\psi"), M))
    elif found.expr.has(sp.Min, sp.Max):
        yield Equation(GXY, Tex("G(y, x)"), found.branch, condition=Tex(r"x \le y"))
    else:
        yield Equation(GXY, in_x_and_y(found.expr))
    if period is not None:
        yield Text("Both points are taken in {0}.", Tex("[0, {0})", period))


def _check(check: str) -> Parts:
    how, what = check.split(": ")
    yield Text(f"The result was put back into its defining conditions ({what}). They hold {how}.")
