"""Whether the integral of a nonnegative function converges, from its size at the ends."""

from collections import defaultdict

import sympy as sp
from flint import ctx

from ..balls import ball, is_zero
from ..calculus.limits import expansion, limit, step
from ..calculus.signs import steady_sign
from ..calculus.terms import terms
from ..effort import attempt
from ..errors import UnsupportedError
from ..ode.ends import exponent
from ..symbols import sample, trials, x
from .membership import Membership, Outside

_far = sp.Dummy("u", positive=True)


def require_integrable(g: sp.Expr, v: sp.Symbol, a: sp.Expr, b: sp.Expr, conditions: Membership) -> None:
    """Record what makes g >= 0, which is analytic on (a, b), integrable there."""
    for end, inward in ((a, 1), (b, -1)):
        if end.is_infinite:
            _at_infinity(g.subs(v, -inward * _far), conditions)
        else:
            _at_zero(g.subs(v, end + inward * step), conditions)


def require_tempered(function: sp.Expr, end: sp.Expr, variance: sp.Expr | None = None) -> None:
    """Raise Outside if the function grows faster than every power towards an infinite end.

    The space of a kernel that grows so fast itself holds such functions, up to the root of its `variance`.
    """
    far = sp.sign(end) * sp.Integer(2) ** 100
    with ctx.workprec(512):
        sizes = (abs(ball(function, at | {x: far})) for at in trials(function.free_symbols - {x}))
        # The powers in a formula are far below 10^9, and the mildest exponential here is far above it.
        huge = {bool(size > 0 and size.log() > 10**12) for size in sizes}
    if True in huge and variance is not None:
        ratio, way = function**2 / variance, int(sp.sign(end))
        huge = {exponent(ratio, end, way, at) > 1e-9 for at in trials(ratio.free_symbols - {x})}
    if huge == {True}:
        raise Outside
    if True in huge:
        raise UnsupportedError(
            "whether the function grows exponentially depends on the parameters; give them values"
        )


def _undecided() -> UnsupportedError:
    return UnsupportedError("cannot decide whether the norm's integral converges")


def _at_zero(g: sp.Expr, conditions: Membership) -> None:
    """g is a sum of step^p times series, for symbolic p; none of these can cancel another."""
    with ctx.workprec(128):
        if not _has_symbolic_power(g) and ball(g, sample(g, step) | {step: 0}).is_finite():
            return
    for shift, part in _by_free_power(g).items():
        found = next(filter(None, (expansion(part, n) for n in ((1, 3, 6) if shift != 0 else (1,)))), None)
        if found:
            c, p, q = min(found, key=lambda term: (term[1], -term[2]))
            if not (p + shift == -1 and q < -1):
                conditions.positive(p + shift + 1, c)
        elif shift != 0 or expansion(part, 1) is None:
            _by_limits(part.subs(step, 1 / _far) / _far ** (2 + shift), conditions)


def _by_free_power(g: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """{p: part}, where g is the sum of step^p part, and p is 0 or holds parameters."""
    groups = defaultdict(lambda: sp.S.Zero)
    for (factor, h), c in terms(g, step).items() if _has_symbolic_power(g) else ():
        shift = sp.Add(*(a.exp for a in sp.Mul.make_args(factor) if a.is_Pow and a.base == step))
        shift = sp.expand(shift).as_coeff_Add()[1]
        groups[shift] += c * sp.powsimp(factor / step**shift) * sp.exp(h)
    return groups or {sp.S.Zero: g}


def without_free_powers(g: sp.Expr, conditions: Membership) -> sp.Expr:
    """g less its symbolic powers of step, with the conditions under which those tend to 0."""
    groups = _by_free_power(g)
    for shift, part in groups.items():
        if shift != 0:
            if not (found := next(filter(None, (expansion(part, n) for n in (1, 3, 6))), None)):
                raise _undecided()
            c, p, _ = min(found, key=lambda term: (term[1], -term[2]))
            if steady_sign(p + shift) != 1:
                conditions.unless_zero(p + shift)  # step^0 has a limit too
            conditions.positive(p + shift, c)
    return groups.get(sp.S.Zero, sp.S.Zero)


def _has_symbolic_power(g: sp.Expr) -> bool:
    return any(
        p.base.has(step) and not p.exp.is_number and p.base.subs(step, 0).is_zero for p in g.atoms(sp.Pow)
    )


def _at_infinity(g: sp.Expr, conditions: Membership) -> None:
    """Since g >= 0, its waves are no larger than its mean, so the terms that do not oscillate decide."""
    if g.has(sp.besselk):
        # Leading terms are enough, unless they cancel; the unknown correction then shows below.
        g = g.replace(
            sp.besselk, lambda _, z: sp.sqrt(sp.pi / (2 * z)) * sp.exp(-z) * (1 + sp.Dummy(positive=True) / z)
        )
    g = _without_hyperbolic(g)
    groups = defaultdict(lambda: sp.S.Zero)
    for (factor, h), c in terms(g, _far).items():
        if not h.has(sp.I):
            groups[h] += c * factor
    if not all(h.is_polynomial(_far) and _is_algebraic(part) for h, part in groups.items()):
        _by_limits(sp.Add(*(part * sp.exp(h) for h, part in groups.items())), conditions)
        return
    for h, part in groups.items():
        if is_zero(part):
            continue
        if h != 0 and steady_sign(sp.LC(h, _far)) == -1:
            continue
        for size, power in _leading(part):
            if any(v.is_Dummy and v.is_positive for v in size.free_symbols):
                raise _undecided()
            if h != 0 and steady_sign(sp.LC(h, _far)) is None and steady_sign(power + 1) != 1 and power != -1:
                conditions.present.append(sp.LC(h, _far))  # at the threshold the power decides
            conditions.positive(-sp.LC(h, _far) if h != 0 else -1 - power, size)


def _without_hyperbolic(g: sp.Expr) -> sp.Expr:
    """Negative powers of cosh as exponentials, with an unknown small correction as for Bessel K."""

    def is_secant(e: sp.Expr) -> bool:
        inner = e if isinstance(e, sp.sech) else e.base if e.is_Pow and e.exp.is_negative else sp.S.One
        wanted = sp.sech if inner is e else sp.cosh
        return isinstance(inner, wanted) and e.has(_far) and not (inner.args[0] / _far).has(_far)

    def leading(e: sp.Expr) -> sp.Expr:
        inner, power = (e, sp.S.NegativeOne) if isinstance(e, sp.sech) else e.args
        return (sp.exp(abs(inner.args[0])) / 2) ** power * (1 + sp.Dummy(positive=True) / _far)

    return g.replace(is_secant, leading) if len(terms(g, _far)) == 1 else g


def _is_algebraic(expr: sp.Expr) -> bool:
    powers = (p.exp for p in expr.atoms(sp.Pow))
    return not any(e.has(_far) for e in (*expr.atoms(sp.Function), *powers))


def _leading(part: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    """(c, p) with part ~ c u^p; one for each term, if parameters in the powers leave their order open."""
    open_order = any(p.base.has(_far) and not p.exp.is_number for p in part.atoms(sp.Pow))
    found = []
    for term in sp.Add.make_args(part) if open_order else [sp.together(part)]:
        pair = attempt(lambda term=term: term.subs(_far, 1 / step).leadterm(step))
        if pair is None or pair[0].has(step):
            raise _undecided()
        found.append((pair[0], -sp.expand(pair[1])))
    by_power = {p: sp.Add(*(c for c, q in found if q == p)) for _, p in found}
    if any(map(is_zero, by_power.values())):
        raise _undecided()
    return [(c, p) for p, c in by_power.items()]


def _by_limits(g: sp.Expr, conditions: Membership) -> None:
    """The power of u that g behaves like, by SymPy's limit, confirmed by the slope between two far points."""
    if g.has(sp.sin, sp.cos, sp.besselj, sp.bessely, sp.airyai, sp.airybi):
        raise _undecided()
    smooth = g.rewrite((sp.sinh, sp.cosh, sp.tanh, sp.sech, sp.coth, sp.csch), sp.exp)
    power = attempt(lambda: sp.limit(sp.log(smooth) / sp.log(_far), _far, sp.oo))
    if power is None or not power.is_extended_real:
        raise _undecided()
    at = sample(g, _far)
    with ctx.workprec(8192):
        near, far = (abs(ball(g, at | {_far: n})).log() for n in (300, 900))
        slope = float((far - near) / ball(sp.log(3)).real)
    expected = float(power.xreplace(at))
    if not (slope * expected > 0 and abs(slope) > 3 if power.is_infinite else abs(slope - expected) < 0.6):
        raise _undecided()
    if power == -1:
        # On the edge: 1/u diverges, and so does anything larger; 1/(u log(u)^2) does not.
        if limit((_far * smooth).subs(_far, 1 / step)) != 0:
            raise Outside
        if limit((_far * sp.log(_far) ** sp.Rational(3, 2) * smooth).subs(_far, 1 / step)) is sp.zoo:
            raise _undecided()
    else:
        conditions.positive(-1 - power)
