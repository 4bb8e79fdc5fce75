"""Variable coefficients: the solutions of L u = 0, and which of them are admissible at a singular end."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import combinations

import numpy as np
import sympy as sp

from ..balls import KINKS, ball, is_zero, sign
from ..calculus.bessel import leading_terms
from ..domains import Circle
from ..effort import EFFORT, attempt, shortest
from ..errors import NoKernelError, UnsupportedError
from ..operators import Operator
from ..penalty import is_positive
from ..powers import substituted
from ..symbols import Values, parameters_of, x
from .checks import probes
from .conditions import SAMPLES, Conditions, is_ordinary
from .ends import exponent, is_below, vanishing_point
from .integration import Integrator, factored
from .space import Lift, SolutionSpace, derivative, lifted

POLYNOMIAL = 1e4  # an exponent past this, so far out, is exponential growth


class VariableSpace(SolutionSpace):
    def __init__(self, conditions: Conditions) -> None:
        self.conditions, self.penalty = conditions, conditions.penalty
        self.inside = probes(conditions, 1)[0][0]
        self._require_regular_inside()
        self.samples = conditions.samples[:SAMPLES]
        self.integrator = Integrator(self.inside, conditions.values)
        self.functions = tuple(self._solutions())
        ends = ((conditions.a, -1), (conditions.b, 1))
        ordinary = [end for end, _ in ends if is_ordinary(self.penalty, end)]
        if len(ordinary) < 2 and isinstance(self.penalty.domain, Circle):
            raise UnsupportedError("on a circle, the leading coefficient must vanish nowhere")

        def needs_limits(end: sp.Expr, side: int) -> bool:
            if end in ordinary:
                return self._is_indeterminate(end)
            return end in conditions.same.values() and self._has_limits(end, side)

        self.limits = tuple(end for end, side in ends if needs_limits(end, side))
        singular = [(end, side) for end, side in ends if end not in (*ordinary, *self.limits)]
        conditions.without(dict(singular))  # refuses a functional at a singular end, before more work
        self.omega = self._brackets()
        self._adapt(singular)
        self.excluded = {end: self._inadmissible(end, side) for end, side in singular}
        if any(len(found) != conditions.m for found in self.excluded.values()):
            raise UnsupportedError(
                "at a singular end, no basis was found that separates the admissible solutions"
            )
        self.W = self._coupling()
        self.particular = cache(self.particular)

    def _require_regular_inside(self) -> None:
        coefficients = self.penalty.L.coefficients
        if any(atom.has(x) for c in coefficients for atom in c.atoms(*KINKS, sp.Mod)):
            raise UnsupportedError("coefficients must be smooth inside the domain, not defined in pieces")
        given = [c for q in self.penalty.terms for c in (q.weight, *q.of.coefficients)]
        powers = {
            p
            for c in (*coefficients, *given)
            for p in c.atoms(sp.Pow)
            if not (p.exp.is_Integer and p.exp > 0)
        }
        critical = {
            *(factor.as_base_exp()[0] for factor in sp.Mul.make_args(sp.factor(coefficients[-1]))),
            *(p.base for p in powers),
            *(e.args[0] for c in coefficients for e in c.atoms(sp.log)),
            *(sp.cos(e.args[0]) for c in coefficients for e in c.atoms(sp.tan, sp.sec)),
            *(sp.sin(e.args[0]) for c in coefficients for e in c.atoms(sp.cot, sp.csc)),
        }
        for function in sorted((e for e in critical if e.has(x) and not e.is_positive), key=str):
            self._require_no_zero(function)
        values = self.conditions.values
        if any(sign(sp.I * c, {**values, x: self.inside.xreplace(values)}) for c in given):
            raise NoKernelError("the coefficients must be real on the domain")

    def _require_no_zero(self, function: sp.Expr) -> None:
        """If that depends on the parameters, only the values for which it holds are kept."""
        conditions, domain = self.conditions, self.penalty.domain
        zero_at = partial(vanishing_point, function, conditions.a, conditions.b)
        evident = any(is_positive(unit * function, domain) for unit in (1, -1))
        if parameters_of(function, *domain.sizes) and not evident:
            conditions.keep(lambda values: zero_at(values) is None)
            self.nonzero += (function,)
        if (place := zero_at(conditions.values)) is not None:
            raise NoKernelError(
                f"L is singular inside the domain: {function} vanishes or is not real near "
                f"x = {round(place, 6) + 0:g}; split the domain there"
            )

    def _solutions(self) -> list[sp.Expr]:
        if len(self.penalty.terms) > 1:
            return self.integrator.solutions(self.penalty.L)
        q = next(iter(self.penalty.terms))
        parts = q.of.parts or (q.of,)
        found = self.integrator.chain([*(part.adjoint() for part in parts[::-1]), Operator(q.weight), *parts])
        return [u.as_independent(x, as_Add=False)[1] for u in found]

    def _state(self, u: sp.Expr) -> list[sp.Expr]:
        jet = [derivative(u, k) for k in range(2 * self.conditions.m)]
        forces = [sp.Add(*(c * du for c, du in zip(Q, jet, strict=True))) for Q in self.conditions.Q]
        return jet[: self.conditions.m] + forces

    def _pairing(self, u: sp.Expr, v: sp.Expr) -> sp.Expr:
        """The boundary term of B(u, v)."""
        m = self.conditions.m
        return sp.Add(
            *(force * value for force, value in zip(self._state(u)[m:], self._state(v)[:m], strict=True))
        )

    def _brackets(self) -> sp.Matrix:
        """The constants [phi_i, phi_j]."""
        n, phi = len(self.functions), self.functions
        omega = sp.zeros(n)
        for i, j in combinations(range(n), 2):
            known = self.integrator.wronskians.get(phi)
            value = (
                known * self.penalty.L.coefficients[-1]
                if known
                else self._pairing(phi[i], phi[j]) - self._pairing(phi[j], phi[i])
            )
            value = sp.S.Zero if self._is_null(value) else factored(value)
            value = substituted(value, {x: self._simple_point()})
            omega[i, j] = sp.factor(
                shortest([value, sp.radsimp(sp.together(value))]) if value.is_number else value
            )
        return omega - omega.T

    def _simple_point(self) -> sp.Expr:
        a, b = self.conditions.a, self.conditions.b
        inside = (point for point in ((a + b) / 2, a + 1, b - 1, sp.S.Zero) if point.is_finite)
        return [*(end for end in (a, b) if is_ordinary(self.penalty, end)), *inside][0]

    def _is_null(self, function: sp.Expr) -> bool:
        values = self.conditions.values
        sampled, places = function.xreplace(values), probes(self.conditions, 2)
        return all(is_zero(substituted(sampled, {x: at.xreplace(values)})) for at, _ in places)

    def _is_indeterminate(self, end: sp.Expr) -> bool:
        """Whether a formula is 0 * oo at an ordinary end, as sqrt(x) K(x) is."""
        at = {**self.conditions.values, x: end.xreplace(self.conditions.values)}
        return not all(ball(e, at).is_finite() for u in self.functions for e in self._state(u))

    def _has_limits(self, end: sp.Expr, side: int) -> bool:
        """Whether the end is regular in terms of quasi-derivatives: all states have limits."""
        states = [e for u in self.functions for e in self._state(u) if not self._is_null(e)]
        answers = {all(exponent(e, end, side, values) < 1e-9 for e in states) for values in self.samples}
        if len(answers) > 1:
            raise UnsupportedError(
                f"whether the penalty bounds values at {end} depends on the parameters; give them values"
            )
        return answers.pop()

    def states(self, lift: Lift, Q: Sequence[Sequence[sp.Expr]], end: sp.Expr) -> np.ndarray:
        if end not in self.limits:
            return super().states(lift, Q, end)
        side = -1 if end == self.conditions.a else 1
        return lifted(
            lift, [[self._limit(e, end, side) for e in self._state(u)] for u in self.functions], 2 * len(Q)
        ).T

    @cache  # noqa: B019 -- a space lives as long as its kernel
    def _limit(self, function: sp.Expr, end: sp.Expr, side: int) -> sp.Expr:
        """Confirmed numerically, since SymPy gets some limits wrong."""

        def fades(rest: sp.Expr, rate: float) -> bool:
            return self._is_null(rest) or exponent(rest, end, side, self.conditions.values) < -rate

        if fades(function, 0.25):  # a slower fall could still be hiding a constant
            return sp.S.Zero
        for limit in self._guessed_limits(function, end, side):
            if limit is not None and limit.is_finite and fades(function - limit, 0.01):
                return limit
        raise UnsupportedError(f"the limit of {function} at {end} could not be found")

    def _guessed_limits(self, function: sp.Expr, end: sp.Expr, side: int) -> Iterator[sp.Expr | None]:
        yield factored(function).subs(x, end)
        if end.is_finite:
            step = sp.Dummy(positive=True)
            yield leading_terms(function.subs(x, end - side * step)).as_independent(step, as_Add=True)[0]
        yield attempt(lambda: sp.limit(function, x, end, "-" if side > 0 else "+"), EFFORT)
        yield sp.S.Zero

    def _inadmissible(self, end: sp.Expr, side: int) -> frozenset[int]:
        answers = {self._inadmissible_at(end, side, values) for values in self.samples}
        if len(answers) > 1:
            raise UnsupportedError(
                f"which solutions are admissible at {end} depends on the parameters; give them values"
            )
        return answers.pop()

    def _inadmissible_at(self, end: sp.Expr, side: int, values: Values) -> frozenset[int]:
        """Admissible solutions have a finite penalty, and no boundary term against any that has."""

        def below(function: sp.Expr, threshold: float) -> bool:
            return self._is_null(function) or is_below(
                exponent(function, end, side, values), threshold, function
            )

        finite = [
            u
            for u in self.functions
            if (not end.is_infinite or exponent(u, end, side, values) < POLYNOMIAL)
            and all(below(q.weight * q.of(u) ** 2, -1 if end.is_infinite else 1) for q in self.penalty.terms)
        ]
        if len(finite) > self.conditions.m and self.penalty.given is not None and not end.is_infinite:
            raise NoKernelError(
                f"L alone does not fix the boundary condition at {end}; give one in where, or give P"
            )
        if len(finite) > self.conditions.m:
            finite = [u for u in finite if all(below(self._pairing(u, v), 0) for v in finite)]
        return frozenset(i for i, u in enumerate(self.functions) if u not in finite)

    def _adapt(self, singular: list[tuple[sp.Expr, int]]) -> None:
        """For order 1: where neither solution is admissible, take the combination whose growth cancels."""
        if self.conditions.m > 1:
            return
        first, second = self.functions
        chosen = []
        for end, side in singular:
            good = [
                u
                for i, u in enumerate(self.functions)
                if i not in self._inadmissible_at(end, side, self.conditions.values)
            ]
            if good:
                chosen += [(0, 1) if good[0] == second else (1, 0)]
            else:
                chosen += [(-self._limit(factored(second / first), end, side), 1)]
        rows = list(dict.fromkeys([*chosen, (1, 0), (0, 1)]))[:2]
        self.functions = tuple(sp.factor_terms(a * first + b * second) for a, b in rows)
        self.omega = sp.Matrix(rows) * self.omega * sp.Matrix(rows).T

    def _coupling(self) -> sp.Matrix:
        """W - W' = -omega^-1. Of the two places for an entry, W takes the one that keeps E admissible."""
        n = len(self.functions)
        left, right = (self.excluded.get(end, ()) for end in self.penalty.domain.span)
        rank = [((i in left) - (i in right), i) for i in range(n)]
        inverse = -self.omega.inv(iszerofunc=is_zero)
        if not self.excluded:
            return (inverse / 2).applyfunc(sp.factor)
        return sp.Matrix(n, n, lambda i, j: sp.factor(inverse[i, j]) if rank[i] < rank[j] else 0)

    def coupling(self, lift: Lift) -> np.ndarray:
        return lifted(lift, self.W, self.W.cols)

    def particular(self, weight: sp.Expr) -> sp.Expr:
        if self.excluded or self.limits:
            raise UnsupportedError(
                "with variable coefficients, integral(f) needs a bounded domain with regular ends"
            )
        moments = sp.Matrix([self.integrator.primitive(u * weight) for u in self.functions])
        return sp.powsimp(sp.expand(sp.Matrix(self.functions).dot((self.W.T - self.W) * moments)))

    def integral(self, integrand: sp.Expr) -> sp.Expr:
        primitive = self.integrator.primitive(integrand)
        return primitive.subs(x, self.conditions.b) - primitive.subs(x, self.conditions.a)
