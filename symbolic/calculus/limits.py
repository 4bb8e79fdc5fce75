"""The behaviour of a formula as one variable falls to 0: its limit, and how smooth its even extension is."""

from contextlib import suppress
from functools import lru_cache

import flint
import sympy as sp

from ..balls import KINKS, ball, is_zero
from ..effort import attempt
from ..errors import NoKernelError, UnsupportedError
from ..symbols import sample
from .pieces import piece, switches
from .signs import steady_sign

step = sp.Dummy("h", positive=True)
Term = tuple[sp.Expr, sp.Expr, sp.Expr]  # (coefficient, p, q) for coefficient * h^p * log(h)^q

_ENTIRE = (sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.erf, sp.erfc, sp.sinc)
_NEARLY_ZERO = sp.Rational(1, 10**60)


def is_finite(value: sp.Expr) -> bool:
    """Whether a substitution met no pole and no 0/0."""
    if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.AccumBounds):
        return False
    # SymPy leaves some poles standing, such as K_nu(0) for a symbolic order.
    return not any(node.args[1].is_zero for node in value.atoms(sp.besselk, sp.bessely))


def near_zero(expr: sp.Expr) -> sp.Expr:
    """The piece of `expr` that holds for small positive `step`. A kink stays if other symbols decide it."""

    def is_decided(node: sp.Basic) -> bool:
        if not isinstance(node, KINKS):
            return False
        starts = (switch.subs(step, 0) for switch in switches(node))
        return all(steady_sign(start) is not None for start in starts if is_finite(start))

    at = sample(expr, step) | {step: _NEARLY_ZERO}
    return expr.replace(is_decided, lambda kink: piece(kink, at))


@lru_cache(maxsize=256)
def expansion(expr: sp.Expr, order: int) -> tuple[Term, ...] | None:
    """The terms of `expr` below step^order, or None if SymPy cannot find them."""
    series = attempt(lambda: near_zero(expr).series(step, 0, order).removeO().expand())
    if series is None or series.has(sp.Limit, sp.Subs, sp.Derivative) or not is_finite(series):
        return None
    log, terms = sp.Dummy(positive=True), {}
    for term in sp.Add.make_args(series.xreplace({sp.log(step): log})):
        rest, p = term.as_coeff_exponent(step)
        coefficient, q = rest.as_coeff_exponent(log)
        if coefficient.has(step, log):
            return None
        terms[p, q] = terms.get((p, q), 0) + coefficient
    return tuple((c, p, q) for (p, q), c in terms.items() if not is_zero(c))


@lru_cache(maxsize=1024)
def limit(expr: sp.Expr) -> sp.Expr:
    """The limit of `expr` as `step` falls to 0, confirmed in ball arithmetic; zoo if it is unbounded."""
    expr = near_zero(expr)
    if is_finite(value := expr.subs(step, 0)) and (_is_continuous(expr) or _tends_to(expr, value)):
        return value
    for find in (
        _leading_bessel,
        _leading_gauss,
        _constant_term,
        lambda e: attempt(lambda: sp.limit(e, step, 0, "+")),
    ):
        value = find(expr)
        if value is not None and not value.has(sp.Limit) and is_finite(value):
            with suppress(UnsupportedError):  # a guess that cannot be evaluated, such as expint(1, 0)
                if _tends_to(expr, value):
                    return value
    sizes = [abs(value) for value in _approach(expr)]
    if sizes[0] < sizes[1] < sizes[2] / 2 and sizes[2] - sizes[1] > sizes[1] - sizes[0]:
        return sp.zoo
    raise UnsupportedError("cannot find a limit of the formula at a point where it is singular")


def diagonal_limit(expr: sp.Expr) -> sp.Expr:
    """The limit of a kernel's formula as its two points, `step` apart, meet."""
    if (value := limit(expr)) is sp.zoo:
        raise NoKernelError("the formula is unbounded on the diagonal, so it is not a kernel")
    return value


def _is_continuous(expr: sp.Expr) -> bool:
    """Whether every part of `expr` is finite at step = 0, with no branch cut in the way."""
    if _is_analytic(expr):
        return True
    with flint.ctx.workprec(128):
        return not expr.has(sp.I) and ball(expr, sample(expr, step) | {step: 0}).is_finite()


def _leading_bessel(expr: sp.Expr) -> sp.Expr:
    """The value at 0 with K_nu(z) replaced by its leading term, which SymPy lacks for a symbolic order."""

    def leading(nu: sp.Expr, z: sp.Expr) -> sp.Expr:
        if nu == 0:
            return -sp.log(step) - sp.log(z / (2 * step)) - sp.EulerGamma
        return sp.gamma(abs(nu)) * 2 ** (abs(nu) - 1) / z ** abs(nu)

    return sp.powsimp(sp.expand(expr.replace(sp.besselk, leading))).subs(step, 0)


def _leading_gauss(expr: sp.Expr) -> sp.Expr:
    """The value at 0 with 2F1(a, b; a + b; z) replaced by its logarithm and constant at z = 1."""

    def leading(above: sp.Tuple, below: sp.Tuple, z: sp.Expr) -> sp.Expr:
        if (len(above), len(below)) != (2, 1) or z.subs(step, 0) != 1 or not is_zero(sum(above) - below[0]):
            return sp.hyper(above, below, z)
        constant = sum(map(sp.digamma, above)) + 2 * sp.EulerGamma
        return -sp.gamma(below[0]) / sp.prod(map(sp.gamma, above)) * (sp.log(sp.expand(1 - z)) + constant)

    # A logarithm that does not cancel is noticed when the value is confirmed.
    return sp.expand_log(expr.replace(sp.hyper, leading)).subs(sp.log(step), 0).subs(step, 0)


def _constant_term(expr: sp.Expr) -> sp.Expr | None:
    terms = expansion(expr, 1)
    return None if terms is None else sp.Add(*(c for c, p, q in terms if p == q == 0))


def _approach(expr: sp.Expr) -> list[flint.acb]:
    """`expr` at step = 2^-40, 2^-160 and 2^-640, with enough precision for poles that cancel."""
    values = sample(expr, step)
    for bits in (2048, 32768):
        with flint.ctx.workprec(bits):
            found = [ball(expr, values | {step: sp.Rational(1, 2**n)}) for n in (40, 160, 640)]
        if all(v.is_finite() and v.rad() < 1e-200 * (1 + abs(v.mid())) for v in found):
            return found
    raise UnsupportedError("cannot evaluate the formula near a point where it is singular")


def _tends_to(expr: sp.Expr, value: sp.Expr) -> bool:
    with flint.ctx.workprec(512):  # SymPy leaves some infinite values standing, such as 2F1 at 1
        if not ball(value, sample(value)).is_finite():
            return False
    first, _, last = (abs(error) for error in _approach(expr - value))
    return bool(last < 1e-150 or last < 1e-3 * first)


def _is_analytic(expr: sp.Expr, poles: bool = False) -> bool:
    """Whether `expr` is plainly analytic at step = 0, or with `poles` a quotient of such functions."""
    if not expr.has(step) or expr == step:
        return True
    if expr.is_Add or expr.is_Mul:
        return all(_is_analytic(arg, poles) for arg in expr.args)
    if expr.is_Pow and expr.exp.is_Integer and (poles or expr.exp > 0):
        return _is_analytic(expr.base, poles)
    if expr.is_Pow or isinstance(expr, sp.log):
        return all(map(_is_analytic, expr.args)) and bool(expr.args[0].subs(step, 0).is_positive)
    if isinstance(expr, (sp.besselj, sp.besseli)):
        return expr.args[0].is_Integer and _is_analytic(expr.args[1])
    return isinstance(expr, _ENTIRE) and _is_analytic(expr.args[0])


def even_smoothness(expr: sp.Expr) -> int | sp.Expr:
    """The largest m for which expr(|h|) has 2m continuous derivatives at h = 0; may be oo.

    The first term that is not an even power of h decides. If none is found, this is a lower bound.
    """
    expr = near_zero(expr)
    if _is_analytic(expr, poles=True) and is_zero(expr - expr.subs(step, -step)):
        return sp.oo
    known = 0
    for order in (4, 8, 16):
        if (terms := expansion(expr, order)) is None:
            break
        if rough := [p for _, p, q in terms if q != 0 or not (p / 2).is_integer]:
            return max(0, int(sp.ceiling(min(rough) / 2)) - 1)
        known = order // 2 - 1
    return known
