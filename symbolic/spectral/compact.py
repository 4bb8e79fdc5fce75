"""Kernels on the circle and the sphere: sums over the harmonics, with the coefficients 1/symbol."""

from dataclasses import replace

import sympy as sp

from ..calculus.signs import steady_sign
from ..domains import Circle
from ..errors import NoKernelError, UnsupportedError
from ..kernel import Solution
from ..penalty import Penalty
from ..symbols import generic_values, r, s, t
from ..text import to_text
from .checks import check_series
from .forms import PeriodicSeries, ZonalSeries
from .harmonics import harmonics
from .problem import Problem, posed
from .series import Series, period_of
from .steps import series_steps
from .sums import closed_form, summands
from .symbol import reciprocal
from .tidying import tidied

MOST_NULL_DEGREE = 40


def mean_terms(penalty: Penalty) -> tuple[bool, sp.Expr]:
    """Whether the mean of f must vanish, and what `plus` adds to the eigenvalue of L on constants."""
    domain = penalty.domain
    measure = domain.period if isinstance(domain, Circle) else 4 * sp.pi
    return bool(penalty.where), measure * sp.Add(*(q.weight * q.of.density**2 for q in penalty.plus))


def series_of(penalty: Penalty, zeros: tuple[sp.Rational, ...]) -> tuple[Series, list[int]]:
    """The series of a diagonal penalty whose symbol vanishes at the degrees `zeros`, and its null degrees."""
    domain, symbol = penalty.domain, penalty.symbol
    has_zero_mean, added = mean_terms(penalty)
    null, fixed = [int(degree) for degree in zeros], {}
    if has_zero_mean:
        fixed[0] = sp.S.Zero
    elif added != 0:
        constant = sp.simplify(symbol.subs(s, 0) + added)
        if steady_sign(constant) == -1:
            raise NoKernelError("the penalty of a constant function is negative")
        null, fixed = ([0, *null], {}) if constant == 0 else (null, {0: 1 / constant})
    fixed |= dict.fromkeys(null, sp.S.Zero)
    return Series(reciprocal(symbol), period_of(domain), tuple(sorted(fixed.items()))), null


def _posed(penalty: Penalty) -> Problem:
    return posed(penalty.symbol, penalty.domain, first=int(mean_terms(penalty) != (False, 0)))


def spectrum_of(penalty: Penalty) -> Series:
    """The series of any diagonal penalty, differential or not."""
    return series_of(penalty, _posed(penalty).zeros)[0]


def solve_compact(penalty: Penalty) -> Solution:
    domain, problem = penalty.domain, _posed(penalty)
    problem = replace(problem, values=generic_values(penalty.parameters) | problem.values)
    series, null = series_of(penalty, problem.zeros)
    if any(series.mu(degree).has(sp.nan, sp.zoo) for degree in range(3)):
        raise UnsupportedError("the symbol is undefined at an eigenvalue of the Laplacian")
    if max(null, default=0) > MOST_NULL_DEGREE:
        raise UnsupportedError(f"the null space has harmonics past the limit of degree {MOST_NULL_DEGREE}")
    notes, at = problem.notes, series.variable
    if penalty.plus and steady_sign(series.mu(0)) is None:
        notes += (f"Only for {to_text(1 / series.mu(0))} > 0, so that a constant has a positive penalty.",)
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
