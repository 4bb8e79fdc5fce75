"""The derivations of kernels that come from a symbol."""

from collections.abc import Sequence

import sympy as sp

from ..derivation import Equation, Step, Tex, Text
from ..penalty import Penalty
from ..symbols import r, s, t
from .forms import PeriodicSeries, RadialFormula, RadialIntegral, ZonalSeries, taylor
from .hankel import k, plane_wave_mean, shell
from .problem import Problem, order_in_k
from .series import n
from .sums import Summand, corrections

Part = Text | Equation

_G = Tex("G")
LISTED = 10  # the most null functions that are written out


def _in_k(expr: sp.Expr) -> sp.Expr:
    return expr.xreplace({s: k**2})


def _penalty(penalty: Penalty) -> Step:
    parts: list[Part] = [Text("On {0} the penalty is", penalty.domain), Equation(Tex("J(f)"), penalty)]
    if penalty.P is not None:
        parts += [
            Text(
                "Integration by parts leaves no boundary terms, and turns its integral into {0} with",
                Tex(r"\int f\,Lf"),
            ),
            Equation(Tex("L"), Tex("P^*P"), penalty.L),
        ]
    else:
        parts += [Text("Its operator is"), Equation(Tex("L"), penalty.L)]
    return Step("The penalty", parts)


def _finite(problem: Problem) -> Text:
    order = order_in_k(problem.symbol)
    if problem.smoothness is sp.oo:
        return Text("It grows faster than any power, so the kernel is bounded and infinitely smooth.")
    if order is None:
        return Text(
            "Its order exceeds the dimension {0}, so the kernel is finite at {1}.", problem.d, Tex("r = 0")
        )
    verb = "exceeds" if (order - problem.d).is_positive else "must exceed"
    return Text(
        f"Its order {{0}} {verb} the dimension {{1}}, which makes the kernel finite at {{2}}.",
        order,
        problem.d,
        Tex("r = 0"),
    )


def _null_space(null_space: Sequence[sp.Expr], reason: Text) -> Step:
    if not null_space:
        return Step(
            "The null space", [Text("The symbol has no zero here, so only {0} has no penalty.", Tex("f = 0"))]
        )
    if len(null_space) <= LISTED:
        basis = Text("So the null space is spanned by {0}.", list(null_space))
    else:
        basis = Text("So the null space has dimension {0}.", len(null_space))
    return Step("The null space", [reason, basis, Text("The kernel matters only modulo these functions.")])


def _checked(check: str, diagonal: sp.Expr | None, at: Tex) -> list[Step]:
    parts: list[Part] = [
        Text("It was checked {0}." if diagonal is not None else "The kernel was checked {0}.", check)
    ]
    if diagonal is not None:
        parts = [Text("On the diagonal the kernel has the limit"), Equation(at, diagonal), *parts]
    return [Step("The check", parts)]


def radial_steps(
    penalty: Penalty,
    problem: Problem,
    form: RadialFormula | RadialIntegral,
    null_space: Sequence[sp.Expr],
    check: str,
) -> list[Step]:
    d = problem.d
    symbol = [
        Text(
            "The Laplacian multiplies a plane wave of wavenumber {0} by {1}, so {2} multiplies it by",
            k,
            -(k**2),
            Tex("L"),
        ),
        Equation(Tex(r"\sigma({0})", k), _in_k(problem.symbol)),
        _finite(problem),
    ]
    degree = max((sp.total_degree(p, *penalty.domain.coordinates) for p in null_space[-1:]), default=0)
    which = "the polynomials up to degree {1}" if degree else "the constants"
    free = Text(f"The symbol vanishes at {{0}} alone, which leaves {which} free.", Equation(k, 0), degree)
    weight = shell(d) * sp.powsimp(k ** (d - 1) * plane_wave_mean(d, k * r))
    folding = (
        "Averaging over directions" if d > 1 else "The symbol is even, so joining positive and negative waves"
    )
    inverse = [
        Text(
            "The equation {0} says that the Fourier transform of {1} is {2}.",
            Tex(r"LG = \delta"),
            _G,
            Tex(r"1/\sigma"),
        ),
        Text(folding + " leaves an integral in which {0} is the distance between the two points:", r),
        Equation(Tex("G({0})", r), Tex(r"\int_0^\infty {0}\,\frac{d{1}}{\sigma({1})}", weight, k)),
    ]
    if null_space and problem.sample.vanishing >= d:
        finite = "It diverges at {0}, and its finite part is meant. Any other choice adds null functions."
        inverse.append(Text(finite, Equation(k, 0)))
    steps = [
        _penalty(penalty),
        Step("The symbol", symbol),
        _null_space(null_space, free),
        Step("The Fourier integral", inverse),
    ]
    if isinstance(form, RadialIntegral):
        opening = "None of the transform rules applies, so the kernel is this integral"
        ending = ", with Taylor terms in the null space taken out:" if form.integral.dropped else ":"
        kernel = Step("The kernel", [Text(opening + ending), Equation(Tex("G({0})", r), form.formula)])
        return [*steps, kernel, *_checked(check, None, Tex("G(0)"))]
    return [*steps, *_by_rules(form), *_checked(check, form.at_zero(), Tex("G(0)"))]


def _pair(spectrum: sp.Expr, kernel: sp.Expr) -> Equation:
    return Equation(spectrum, kernel, relation=r"\longmapsto")


def _by_rules(form: RadialFormula) -> list[Step]:
    d, terms, parts = form.dimension, form.terms, []
    result = Equation(Tex("G({0})", r), form.formula)
    idle = sp.Add(*(taylor(terms, d, j) * r ** (2 * j) for j in range(form.dropped)))
    if len(terms) == 1 and idle == 0:
        opening = f"In dimension {{0}}, the transform rule for {terms[0][0].name} gives"
        return [Step("The kernel", [Text(opening, d), result])]
    if len(terms) > 1:
        split = sp.Add(*(c * _in_k(rule.spectrum) for rule, c in terms), evaluate=False)
        parts += [
            Text("The reciprocal of the symbol splits into simple terms:"),
            Equation(Tex(r"\frac{ 1}{\sigma}"), split),
        ]
    for name in dict.fromkeys(rule.name for rule, _ in terms):
        parts.append(Text(f"By the rule for {name}, the inverse transform in dimension {{0}} takes", d))
        parts += [_pair(_in_k(rule.spectrum), rule.kernel(d)) for rule, _ in terms if rule.name == name]
    closing: list[Part] = [Text("The transform is linear, so")]
    if idle != 0:
        start = "tends to" if form.dropped == 1 else "has the Taylor polynomial"
        closing = [
            Text(f"The transform is linear. At {{0}} the result {start}", Equation(r, 0)),
            Equation(idle),
            Text("which does nothing modulo the null space. Taking it away leaves"),
        ]
    return [Step("The transform", parts), Step("The kernel", [*closing, result])]


def series_steps(
    penalty: Penalty,
    problem: Problem,
    form: PeriodicSeries | ZonalSeries,
    terms: list[tuple[sp.Expr, Summand]] | None,
    null_space: Sequence[sp.Expr],
    check: str,
) -> list[Step]:
    series = form.series
    at, eigenvalue = series.variable, series.eigenvalue(n)
    on = "the sine and cosine of frequency {0}" if series.period else "the spherical harmonics of degree {0}"
    symbol = [
        Text(
            f"The Laplacian multiplies {on} by {{1}}, so {{2}} multiplies them by", n, -eigenvalue, Tex("L")
        ),
        Equation(Tex(r"\sigma_{0}", n), problem.symbol.xreplace({s: eigenvalue})),
        _finite(problem),
    ]
    if penalty.where:
        symbol.append(Text("The constraint removes the constants, which are the term {0}.", Equation(n, 0)))
    elif penalty.plus:
        symbol.append(
            Text(
                "The term in the mean of {0} acts on constants alone, and changes only {1}.",
                Tex("f"),
                Tex(r"\sigma_0"),
            )
        )
    free = Text("The harmonics on which the penalty vanishes are free, and are left out of the series.")
    variable = (
        Text("Let {0} be the difference of the two points, modulo the period.", r)
        if series.period
        else Text(
            "Let {0} be the cosine of the angle between the two points, and {1} Legendre's polynomial.",
            t,
            Tex("P_{0}", n),
        )
    )
    expansion = [
        variable,
        Text("By the addition theorem, dividing each harmonic by its eigenvalue gives"),
        Equation(Tex("G({0})", at), series.written(at)),
    ]
    steps = [_penalty(penalty), Step("The symbol", symbol), _null_space(null_space, free)]
    origin = Tex("G(0)") if series.period else Tex("G(1)")
    if not terms:
        expansion.append(Text("None of the summation rules applies, so this series is the kernel."))
        return [*steps, Step("The kernel", expansion), *_checked(check, None, origin)]
    steps.append(Step("The series", expansion))
    result, ending = Equation(Tex("G({0})", at), form.expr), _checked(check, form.diagonal, origin)
    amends = corrections(series, terms)
    if len(terms) == 1 and not amends:
        return [*steps, Step("The kernel", [Text(f"By {terms[0][1].name}, its sum is"), result]), *ending]
    spectra = [term.spectrum.xreplace({s: eigenvalue}) for _, term in terms]
    summed: list[Part] = []
    if len(terms) > 1:
        split = sp.Add(*(c * e for (c, _), e in zip(terms, spectra, strict=True)), evaluate=False)
        summed += [
            Text("The coefficients split into simple terms:"),
            Equation(Tex(r"\frac{ 1}{\sigma_{0}}", n), split),
        ]
    for name in dict.fromkeys(term.name for _, term in terms):
        summed.append(Text(f"By {name}, summing over every degree at which the coefficient is finite takes"))
        summed += [
            _pair(e, term.kernel) for (_, term), e in zip(terms, spectra, strict=True) if term.name == name
        ]
    closing: list[Part] = [Text("Summation is linear, so"), result]
    if amends:
        closing = [
            Text(
                "At {0} these sums hold terms that the kernel does not. To correct them we add",
                Equation(n, list(amends)),
            ),
            Equation(sp.Add(*(c * series.projection(degree, at) for degree, c in amends.items()))),
            Text("and obtain"),
            result,
        ]
    return [*steps, Step("Its sum", summed), Step("The kernel", closing), *ending]
