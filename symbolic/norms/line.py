"""Norms in one dimension, where a function is analytic between a few points."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import sympy as sp
from flint import ctx

from ..balls import KINKS, ball, is_zero
from ..calculus.limits import limit, step
from ..calculus.pieces import branch, in_order, inside, number, switches, zeros
from ..calculus.signs import steady_sign
from ..calculus.terms import real_form, summed, terms
from ..domains import LINE, Circle
from ..errors import GreenkernError, UnsupportedError
from ..functionals import Functional
from ..kernel import Kernel
from ..operators import Operator
from ..symbols import Values, trials, x, y
from .convergence import require_integrable, require_tempered, without_free_powers
from .integrals import integral
from .membership import Membership, Outside

_ANALYTIC = """exp sin cos sinh cosh tanh sech atan asinh erf erfc erfi sinc Si Shi airyai airybi airyaiprime
    airybiprime""".split()
_SINGULAR_AT_ZERO = "log besselj bessely besseli besselk Ei Ci Chi expint coth csch acot uppergamma".split()


def singular(expr: sp.Expr, v: sp.Symbol) -> set[sp.Expr]:
    """Expressions whose zeros hold every point where `expr` is not analytic in v."""
    found = switches(expr)
    for node in (node for node in expr.atoms(sp.Pow, sp.Function) if node.has(v)):
        name, last = type(node).__name__, node.args[-1]
        if node.is_Pow:
            found |= set() if node.exp.is_Integer and node.exp > 0 else {node.base}
        elif name in _SINGULAR_AT_ZERO:
            found.add(last)
        elif name in ("asin", "acos", "atanh", "acosh"):
            found |= {last - 1, last + 1}
        elif name in ("tan", "sec", "cot", "csc"):
            found.add(sp.cos(last) if name in ("tan", "sec") else sp.sin(last))
        elif name not in _ANALYTIC and not isinstance(node, KINKS):
            raise UnsupportedError(f"cannot tell where {name} is smooth, so cannot find the norm")
    return {e for e in found if e.has(v) and not _never_zero(e)}


def _never_zero(expr: sp.Expr) -> bool:
    return bool(expr.is_nonzero or expr.rewrite(sp.exp).is_nonzero)


def _zeros_may_enter(polynomial: sp.Expr, v: sp.Symbol, a: sp.Expr, b: sp.Expr, at: Values) -> bool:
    """As parameters change, a zero enters (a, b) through an end, or where a complex pair turns real."""
    if a.is_finite and sp.expand(polynomial.subs(v, a + step)).is_nonzero:
        return False
    if steady_sign(sp.discriminant(sp.sqf_part(polynomial, v), v)) is None:
        return True
    return any(_may_cross(z, a, b) for z in zeros(polynomial, v, -sp.oo, sp.oo, at))


def _may_cross(point: sp.Expr, a: sp.Expr, b: sp.Expr) -> bool:
    """Whether the point is inside (a, b) for some values of the parameters only."""

    def side(gap: sp.Expr) -> int | None:
        known = steady_sign(gap)
        return steady_sign(sp.cancel(gap / (b - a))) if known is None and (b - a).is_finite else known

    sides = {side(point - a), side(b - point)}
    return None in sides and not sides & {0, -1}


def _moving() -> UnsupportedError:
    return UnsupportedError("where the function breaks depends on the parameters; give them values")


@dataclass(frozen=True)
class Pieces:
    """A function of `v`: `formulas[i]` is analytic between `ends[i]` and `ends[i + 1]`."""

    v: sp.Symbol
    ends: tuple[sp.Expr, ...]
    formulas: tuple[sp.Expr, ...]
    at: Values

    @classmethod
    def of(
        cls, function: sp.Expr, v: sp.Symbol, a: sp.Expr, b: sp.Expr, also: sp.Expr = sp.S.One
    ) -> "Pieces":
        """Cut at the singular points of the function, and at those of `also`."""
        symbols = sp.Tuple(function, a, b, also).free_symbols - {v}
        samples = [at for at in trials(symbols) if number(b, at) > number(a, at)]
        causes = singular(function, v) | singular(also, v)
        fixed = (e for kink in function.atoms(*KINKS) if kink.has(v) for e in switches(kink) if not e.has(v))
        if None in map(steady_sign, fixed):
            raise _moving()

        def cuts_at(at: Values) -> list[sp.Expr]:
            return in_order([z for e in causes for z in zeros(e, v, a, b, at)], at)

        cuts = cuts_at(samples[0])
        if any(e.free_symbols - {v} for e in (*causes, a, b)):
            wanders = any(_zeros_may_enter(e, v, a, b, samples[0]) for e in causes if e.is_polynomial(v))
            if wanders or any(cuts_at(at) != cuts for at in samples[1::3]):
                raise _moving()
        ends, formulas = (a, *cuts, b), []
        for left, right in pairwise(ends):
            point = samples[0] | {v: inside(left, right).xreplace(samples[0])}
            formulas.append(branch(function, point, v))
            with ctx.workprec(256):
                if not (value := ball(formulas[-1], point)).is_finite() or 0 not in value.imag:
                    raise GreenkernError(f"the function is not real and finite between {left} and {right}")
        return cls(v, ends, tuple(formulas), samples[0])

    def edge(self, i: int, point: sp.Expr, side: int, order: int, conditions: Membership) -> sp.Expr:
        """The limit of a derivative of piece i, from the right (side 1) or from the left (side -1)."""
        near = self.formulas[i].diff(self.v, order).subs(self.v, point + side * step)
        value = limit(without_free_powers(near, conditions))
        if value is sp.zoo:
            raise Outside
        return value

    def require_smooth(self, m: int, conditions: Membership, periodic: bool = False) -> None:
        """The derivatives below the m-th must not jump, or the m-th would hold a delta."""
        seams = [(i, end, i + 1, end) for i, end in enumerate(self.ends[1:-1])]
        for i, left, j, right in seams + [(-1, self.ends[-1], 0, self.ends[0])] * periodic:
            for order in range(m):
                conditions.zero(
                    self.edge(i, left, -1, order, conditions) - self.edge(j, right, 1, order, conditions)
                )

    def value(self, order: int, point: sp.Expr, conditions: Membership) -> sp.Expr:
        """A derivative at a point where it is continuous."""
        if any(steady_sign(point - end) is None for end in self.ends[1:-1]):
            raise _moving()
        i = sum(steady_sign(point - end) == 1 for end in self.ends[1:-1])
        return self.edge(i, point, 1 if point == self.ends[0] else -1, order, conditions)

    def _integrands(
        self, make: Callable[[sp.Expr], sp.Expr]
    ) -> list[tuple[sp.Expr, sp.Symbol, sp.Expr, sp.Expr]]:
        found = []
        for formula, (a, b) in zip(self.formulas, pairwise(self.ends), strict=True):
            g = branch(make(formula), self.at | {self.v: inside(a, b).xreplace(self.at)}, self.v)
            found += [] if is_zero(g.subs(self.v, inside(a, b, sp.Dummy() / 100))) else [(g, self.v, a, b)]
        return found

    def require_finite(self, make: Callable[[sp.Expr], sp.Expr], conditions: Membership) -> None:
        """Record what makes the integral of make(formula) >= 0 finite. One divergent piece settles it."""
        undecided = None
        for integrand in self._integrands(make):
            try:
                require_integrable(*integrand, conditions)
            except UnsupportedError as error:
                undecided = error
        if undecided:
            raise undecided

    def integral(self, make: Callable[[sp.Expr], sp.Expr], conditions: Membership) -> sp.Expr:
        """The integral of make(formula), which is known to converge."""
        return sp.Add(*(integral(*integrand, conditions) for integrand in self._integrands(make)))

    def apply(self, functional: Functional, conditions: Membership) -> sp.Expr:
        points = sp.Add(*(c * self.value(order, at, conditions) for c, order, at in functional.points))
        return points + self.integral(lambda g: functional.density * g, conditions)


def positive_integral(g: sp.Expr, v: sp.Symbol, a: sp.Expr, b: sp.Expr, conditions: Membership) -> sp.Expr:
    """The integral of g >= 0; Outside if it diverges."""
    pieces = Pieces.of(g, v, a, b)
    pieces.require_finite(lambda piece: piece, conditions)
    return pieces.integral(lambda piece: piece, conditions)


def _without_free_waves(function: sp.Expr, L: Operator) -> sp.Expr:
    """Squares of both signs cancel on a wave in the null space only on average, so it is taken out first."""

    def is_free(g: sp.Expr, h: sp.Expr) -> bool:
        return not g.has(*KINKS) and bool((h / sp.I).is_real) and is_zero(L(g * sp.exp(h)))

    return real_form(summed({key: c for key, c in terms(function, x).items() if not is_free(*key)}))


def _variance(kernel: Kernel) -> sp.Expr:
    """The size of G(x, x); with a null space the diagonal alone may vanish."""
    sections = (kernel.expr.xreplace({y: at}) for at in (x, inside(*kernel.domain.span)))
    return sp.Add(1, *(sp.Abs(g, evaluate=False) for g in sections))


def differential_norm(kernel: Kernel, function: sp.Expr, conditions: Membership) -> sp.Expr:
    """The penalty of a function, for a differential operator in one dimension."""
    penalty = kernel.penalty
    a, b = penalty.domain.span
    signs = [-1 if q.weight.is_negative else 1 for q in penalty.terms]
    weights = [c for q in penalty.terms for c in (q.weight, *q.of.coefficients)]
    densities = [c.density for c in penalty.functionals]
    resonant = (
        -1 in signs
        and (a.is_infinite or b.is_infinite)
        and not all(n.is_polynomial(x) for n in kernel.null_space)
    )
    if resonant and penalty.domain == LINE and not penalty.functionals:
        function = _without_free_waves(function, penalty.L)
    pieces = Pieces.of(
        function, x, a, b, sp.Add(*(sp.Dummy(positive=True) * c for c in weights + densities if c.has(x)), 1)
    )
    pieces.require_smooth(penalty.order, conditions, isinstance(penalty.domain, Circle))
    for end, formula in ((a, pieces.formulas[0]), (b, pieces.formulas[-1])):
        if end.is_infinite:
            require_tempered(formula, end, _variance(kernel) if penalty.family == "variable" else None)
    for constraint in (c for c in penalty.where if c.density == 0):
        conditions.zero(pieces.apply(constraint, conditions))

    def squares(g: sp.Expr, signs: list[int]) -> sp.Expr:
        return sp.Add(*(sign * q.weight * q.of(g) ** 2 for sign, q in zip(signs, penalty.terms, strict=True)))

    try:
        pieces.require_finite(lambda g: squares(g, signs), conditions)
    except Outside:
        if resonant:
            raise UnsupportedError(
                "cannot decide whether the norm is finite; give the penalty by P"
            ) from None
        raise
    for constraint in (c for c in penalty.where if c.density != 0):
        conditions.zero(pieces.apply(constraint, conditions))
    plus = sp.Add(*(q.weight * pieces.apply(q.of, conditions) ** 2 for q in penalty.plus))
    return plus + pieces.integral(lambda g: squares(g, [1] * len(signs)), conditions)
