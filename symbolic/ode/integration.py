"""Solutions of linear equations with variable coefficients, by a few general rules."""

from collections.abc import Sequence

import sympy as sp

from ..balls import is_zero, sign
from ..calculus.signs import steady_sign
from ..effort import EFFORT, attempt
from ..errors import UnsupportedError
from ..operators import Operator
from ..roots import roots
from ..symbols import Values, x, z
from .modes import real_parts
from .special import Pair, normal_solutions


class Integrator:
    """Solves on the interval around `inside`, which gives the signs that logarithms and roots need."""

    def __init__(self, inside: sp.Expr, values: Values) -> None:
        self.at = {**values, x: inside.xreplace(values)}
        self.wronskians: dict[tuple[sp.Expr, ...], sp.Expr] = {}

    def positive(self, function: sp.Expr) -> sp.Expr:
        """`function` or its negative."""
        return -function if sign(function, self.at) < 0 else function

    def primitive(self, integrand: sp.Expr) -> sp.Expr:
        """For generic values of the parameters."""
        integrand = factored(integrand)
        whole = integrand.is_rational_function(x)
        found = sp.Add(
            *map(self._primitive, [integrand] if whole else sp.Add.make_args(sp.expand(integrand)))
        )
        return found.replace(
            lambda e: e.func is sp.log and e.has(x), lambda e: sp.log(self.positive(e.args[0]))
        )

    def _primitive(self, term: sp.Expr) -> sp.Expr:
        from sympy.integrals.manualintegrate import manualintegrate

        c, shape = sp.powsimp(term).as_independent(x, as_Add=False)
        base, power = shape.as_base_exp()
        if base.diff(x).is_number and base.has(x) and not power.has(x) and power != -1:
            return c * base ** (power + 1) / ((power + 1) * base.diff(x))
        methods = [manualintegrate, sp.integrate]
        for method in reversed(methods) if shape.is_rational_function(x) else methods:
            found = attempt(lambda method=method: _generic(method(shape, x), self.at), EFFORT)
            if found is not None and not found.has(sp.Integral, sp.meijerg, sp.exp_polar, sp.RootSum, sp.I):
                return c * _unwound(found)
        raise UnsupportedError(
            f"the integral of {shape}, which the kernel needs, has no closed form that we can find"
        )

    def growth(self, rate: sp.Expr) -> sp.Expr:
        """exp of the integral of `rate`."""
        return sp.Mul(*map(_exp, sp.Add.make_args(sp.expand(self.primitive(rate), log=False))))

    def solutions(self, operator: Operator) -> list[sp.Expr]:
        """A basis of the solutions of operator u = 0."""
        return self.chain(operator.parts) if operator.parts else self._by_rules(operator)

    def chain(self, parts: Sequence[Operator]) -> list[sp.Expr]:
        """For a composition: each part, from the left, is solved with the earlier solutions as sources."""
        found: list[sp.Expr] = []
        for part in parts:
            own = self.solutions(part)
            found = own + [self._particular(part, own, source) for source in found]
        return found

    def _particular(self, operator: Operator, own: list[sp.Expr], source: sp.Expr) -> sp.Expr:
        """By variation of parameters."""
        n, forcing = len(own), source / operator.coefficients[-1]
        if n == 0:
            return factored(forcing)
        W = sp.Matrix(n, n, lambda k, j: own[j].diff(x, k))
        scale = forcing / self.wronskians.get(tuple(own), factored(W.det(method="berkowitz")))
        minors = [W.cofactor(n - 1, j, method="berkowitz") for j in range(n)] if n > 1 else [1]
        total = sp.expand(
            sp.Add(*(u * self.primitive(minor * scale) for u, minor in zip(own, minors, strict=True)))
        )
        return sp.factor_terms(sp.powsimp(total))

    def _by_rules(self, operator: Operator) -> list[sp.Expr]:
        c = [factored(a / operator.coefficients[-1]) for a in operator.coefficients]
        n = len(c) - 1
        if not any(a.has(x) for a in c):
            return _exponentials(sum(a * z**k for k, a in enumerate(c)), x)
        if n == 1:
            return [self.growth(-c[0])]
        distances = self._distances(c)
        for v in distances:  # Euler-Cauchy: constant coefficients in log v
            euler = [factored(a * (v * v.diff(x)) ** (n - k)) for k, a in enumerate(c)]
            if not any(a.has(x) for a in euler):
                return _exponentials(
                    sp.expand(sum(a * sp.ff(z, k) for k, a in enumerate(euler)), func=True), sp.log(v)
                )
        if c[0] == 0:
            return [sp.S.One, *map(self.primitive, self._by_rules(Operator.from_coefficients(c[1:])))]
        if n == 2 and (found := self._second_order(c[1], c[0], distances)):
            return found
        for u in self._guesses(c, distances):  # reduction of order
            lowered = (Operator.from_coefficients(c) * u).coefficients
            rest = self._by_rules(Operator.from_coefficients(factored(a / u) for a in lowered[1:]))
            return [u, *(u * self.primitive(w) for w in rest)]
        raise UnsupportedError(
            f"({operator}) u = 0 cannot be solved in closed form here: it is not first-order, factored, "
            "Euler-Cauchy, or of Bessel, Airy or Hermite type"
        )

    def _distances(self, c: Sequence[sp.Expr]) -> list[sp.Expr]:
        """Distances to the equation's singular points."""
        bases = {p.base for a in c for p in sp.factor(a).atoms(sp.Pow)}
        lines = [b for b in bases if b.is_polynomial(x) and b.has(x) and sp.degree(b, x) == 1]
        return list(
            dict.fromkeys(self.positive(sp.expand(b / b.diff(x))) for b in (*sorted(lines, key=str), x))
        )

    def _second_order(self, b: sp.Expr, c: sp.Expr, distances: list[sp.Expr]) -> list[sp.Expr] | None:
        """u'' + b u' + c u = 0."""
        if is_zero(c.diff(x) + 2 * b * c):  # constant coefficients in t, where t' = exp(-integral of b)
            speed = self.growth(-b)
            return _exponentials(z**2 + factored(c / speed**2), self.primitive(speed))
        I = factored(b.diff(x) / 2 + b**2 / 4 - c)
        if not I.has(x):
            return [self.growth(-b / 2) * u for u in _exponentials(z**2 - I, x)]
        pair: Pair | None = normal_solutions(I, distances)
        if pair is None:
            return None
        gauge = self.growth(-b / 2)
        found = [sp.powsimp(gauge * u) for u in pair[:2]]
        self.wronskians[tuple(found)] = gauge**2 * pair.wronskian
        return found

    def _guesses(self, c: Sequence[sp.Expr], distances: list[sp.Expr]) -> list[sp.Expr]:
        """Solutions among powers, exponentials, Gaussians and polynomials of low degree."""
        operator, found = Operator.from_coefficients(c), []
        for exponent in (*map(sp.log, distances), x, x**2):
            defect = factored(operator(sp.exp(z * exponent)) / sp.exp(z * exponent)).as_numer_denom()[0]
            if defect.is_polynomial(x, z):
                common = sp.gcd_list(sp.Poly(defect, x).coeffs())
                found += [_exp(rate * exponent) for rate in roots(common, z) if rate.is_real]
        return found


def factored(function: sp.Expr) -> sp.Expr:
    """In factors, so that what cancels is seen to."""
    if function.is_rational_function(x):
        return sp.factor(function)
    short = sp.powsimp(sp.factor(sp.powsimp(sp.expand(function))))
    if short.has(sp.sin, sp.cos, sp.sinh, sp.cosh, sp.tan, sp.tanh):
        return attempt(lambda: sp.trigsimp(short), EFFORT) or short
    return short


def _generic(expr: sp.Expr, at: Values) -> sp.Expr:
    """The branches of an integral that hold at a generic point."""
    return expr.replace(
        sp.Piecewise, lambda *pieces: next(value for value, holds in pieces if holds.subs(at))
    )


def _exp(term: sp.Expr) -> sp.Expr:
    c, rest = term.as_independent(x, as_Add=False)
    return rest.args[0] ** c if rest.func is sp.log else sp.exp(term)


def _exponentials(polynomial: sp.Expr, variable: sp.Expr) -> list[sp.Expr]:
    """The solutions of polynomial(d/d variable) u = 0, real where the roots are known to be conjugate."""
    found, seen = [], set()
    for root, multiplicity in roots(polynomial, z).items():
        alpha, beta = real_parts(root)
        wave = sp.sin if (alpha, -beta) in seen or (alpha, beta) in seen else sp.cos
        seen.add((alpha, beta))
        found += [
            variable**j * _exp(alpha * variable) * wave(abs(beta) * variable) for j in range(multiplicity)
        ]
    return found


def _unwound(primitive: sp.Expr) -> sp.Expr:
    """The primitive, up to a constant, with each atan(k tan(u) + c) continued smoothly over the poles of tan.

    That angle is the argument of exp(iu) (1 + w), where w is a multiple of exp(-2iu) and |w| < 1 for k > 0.
    """
    hole = sp.Dummy()
    for angle in primitive.atoms(sp.atan):
        tangents = [e for e in angle.atoms(sp.tan) if e.has(x)]
        if len(tangents) != 1:
            continue
        c, moving = sp.expand(angle.args[0]).as_independent(x, as_Add=True)
        k, u = sp.factor(moving / tangents[0]), tangents[0].args[0]
        if k.has(x) or not (side := steady_sign(k)) or primitive.xreplace({angle: hole}).diff(hole).has(x):
            continue
        k, c = side * k, side * c
        p, q, size = 1 - k**2 + c**2, 2 * k * c, (1 + k) ** 2 + c**2
        cos, sin = sp.cos(2 * u), sp.sin(2 * u)
        smooth = u + sp.atan(
            sp.factor_terms(sp.expand(q * cos - p * sin) / sp.expand(size + p * cos + q * sin))
        )
        primitive = primitive.xreplace({angle: side * smooth})
        primitive = primitive.xreplace({e: 0 for e in primitive.atoms(sp.floor) if e.has(x)})
    return primitive
