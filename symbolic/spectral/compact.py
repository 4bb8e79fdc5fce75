"""Kernels on the circle and the sphere: sums over the harmonics, with the coefficients 1/symbol."""

from dataclasses import replace

import sympy as sp

from ..domains import Circle, Domain
from ..errors import NoKernelError, UnsupportedError
from ..kernel import Solution
from ..penalty import Penalty
from ..symbols import generic_values, parameters_of, r, s, t, x
from .checks import check_series
from .forms import PeriodicSeries, ZonalSeries
from .problem import posed
from .tidying import tidied
from .series import Series
from .steps import series_steps
from .sums import closed_form, summands

MOST_NULL_DEGREE = 40


def harmonics(domain: Domain, degree: int) -> list[sp.Expr]:
    """An orthogonal basis of the real harmonics of one degree; on the sphere, as polynomials in x1, x2, x3."""
    if isinstance(domain, Circle):
        angle = 2 * sp.pi * degree * x / domain.period
        return [sp.cos(angle), sp.sin(angle)] if degree else [sp.S.One]
    x1, x2, x3 = domain.coordinates
    found = []
    for m in range(degree, -1, -1):
        height = sp.legendre_poly(degree, x3, polys=True).diff((x3, m)).clear_denoms(convert=True)[1]
        around = sp.expand((x1 + sp.I * x2) ** m).as_real_imag()
        found += [
            part.as_content_primitive()[1] * height.primitive()[1].as_expr() for part in around if part != 0
        ]
    return found


def mean_terms(penalty: Penalty) -> tuple[bool, sp.Expr]:
    """Whether the mean of f must vanish, and what `plus` adds to the eigenvalue of L on constants."""
    domain = penalty.domain
    measure = domain.period if isinstance(domain, Circle) else 4 * sp.pi
    return bool(penalty.where), measure * sp.Add(*(q.weight * q.of.density**2 for q in penalty.plus))


def is_diagonal(penalty: Penalty) -> bool:
    """Whether harmonics are eigenfunctions of the whole penalty: it may hold integral(f), but no other functional."""
    functionals = (*penalty.where, *(q.of for q in penalty.plus))
    return penalty.symbol is not None and not any(
        c.points or c.density.has(*penalty.domain.coordinates) for c in functionals
    )


def series_of(penalty: Penalty, zeros: tuple[sp.Rational, ...]) -> tuple[Series, list[int]]:
    """The series of a diagonal penalty whose symbol vanishes at the degrees `zeros`, and its null degrees."""
    domain, symbol = penalty.domain, penalty.symbol
    has_zero_mean, added = mean_terms(penalty)
    null, fixed = [int(degree) for degree in zeros], {}
    if has_zero_mean:
        fixed[0] = sp.S.Zero
    elif added != 0:
        constant = sp.simplify(symbol.subs(s, 0) + added)
        if constant.is_negative:
            raise NoKernelError("the penalty of a constant function is negative")
        null, fixed = ([0, *null], {}) if constant == 0 else (null, {0: 1 / constant})
    fixed |= dict.fromkeys(null, sp.S.Zero)
    period = domain.period if isinstance(domain, Circle) else sp.S.Zero
    return Series(
        sp.powsimp(1 / symbol, combine="exp") if symbol.has(sp.exp) else 1 / symbol,
        period,
        tuple(sorted(fixed.items())),
    ), null


def solve_compact(penalty: Penalty) -> Solution:
    domain, symbol = penalty.domain, penalty.symbol
    problem = posed(symbol, domain, first=int(mean_terms(penalty) != (False, 0)))
    problem = replace(problem, values=generic_values(penalty.parameters) | problem.values)
    series, null = series_of(penalty, problem.zeros)
    if max(null, default=0) > MOST_NULL_DEGREE:
        raise UnsupportedError(f"the null space has harmonics past the limit of degree {MOST_NULL_DEGREE}")
    notes, at = problem.notes, r if series.period else t
    if parameters_of(symbol, *domain.sizes) and not symbol.is_positive and not _keeps_its_zeros(symbol):
        notes += ("At special values of the parameters the null space is larger; subs derives it afresh.",)
    if terms := summands(series):
        formula, diagonal = map(tidied, closed_form(series, terms))
    else:
        formula, diagonal = series.written(at), None
        notes += ("No rule gives a closed form, so the kernel is an exact series, summed to full precision.",)
    if series.period:
        form = PeriodicSeries(formula, 1, problem.smoothness, series.period, series=series, diagonal=diagonal)
    else:
        chordal = formula.xreplace({t: 1 - r**2 / 2})
        form = ZonalSeries(chordal, 3, problem.smoothness, formula, series=series, diagonal=diagonal)
    check = check_series(problem, form)
    null_space = tuple(p for degree in null for p in harmonics(domain, degree))
    return Solution(
        form, null_space, check, lambda: series_steps(penalty, problem, form, terms, null_space, check), notes
    )


def _keeps_its_zeros(symbol: sp.Expr) -> bool:
    """Whether the factors that hold parameters are positive for s > 0."""
    positive = symbol.xreplace({s: sp.Dummy(positive=True)})
    return all(e.is_positive or not parameters_of(e) for e in sp.Mul.make_args(sp.factor_terms(positive)))
