"""Exact roots of polynomials: in square roots where that is possible, otherwise as `Root`s."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cmp_to_key, lru_cache
from typing import Any

import sympy as sp
from flint import acb, acb_poly, arb, ctx

from .balls import Atom, ball, to_accuracy
from .symbols import z

__all__ = ["Root", "factors", "roots", "simple_roots"]


class Root(Atom):
    """Root(j, c_0, ..., c_n) is root number j of c_0 + c_1 z + ... + c_n z^n, whose roots are simple.

    Roots are counted from 0, by real part and then by imaginary part. Unlike SymPy's CRootOf, the
    coefficients may hold parameters and irrational numbers.

    >>> Root(0, -2, 0, 0, 1).evalf(5)
    -0.62996 - 1.0911*I
    """

    @property
    def polynomial(self) -> sp.Expr:
        return sum(c * z**k for k, c in enumerate(self.args[1:]))

    def ball(self, of: Callable[[sp.Basic], acb]) -> acb:
        coefficients = tuple(_Key(of(c)) for c in self.args[1:])
        return _ordered_roots(coefficients, ctx.prec)[int(self.args[0])]

    def _eval_is_zero(self) -> bool | None:
        return False if self.args[1].is_nonzero else None

    def _eval_is_finite(self) -> bool:
        return True

    def _eval_is_extended_real(self) -> bool | None:
        return None if self.free_symbols else to_accuracy(lambda: ball(self)).imag.is_zero()

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        tex = rf"\operatorname{{root}}_{{{self.args[0]}}}\left({printer._print(self.polynomial)}\right)"
        return f"{tex}^{{{exp}}}" if exp else tex


class _Key:
    """A ball as a cache key: balls themselves have no equality."""

    def __init__(self, value: acb) -> None:
        self.value, self.key = value, (value.real.mid(), value.imag.mid(), value.rad())

    def __hash__(self) -> int:
        return hash(tuple(part.man_exp() for part in self.key))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Key) and self.key == other.key


@lru_cache(maxsize=256)
def _ordered_roots(coefficients: tuple[_Key, ...], precision: int) -> list[acb]:
    polynomial = acb_poly([c.value for c in coefficients])
    # FLINT's iteration can stall from its fixed start, so the plane is turned to give it others.
    for turn in acb(1), acb(1, 1), acb(3, -2):
        with suppress(ValueError):
            turned = polynomial(acb_poly([0, turn])).roots(maxprec=4 * precision)
            found = [_refined(polynomial, turn * root) for root in turned]
            break
    else:  # not separated at this precision
        return [acb(arb.nan(), arb.nan())] * polynomial.degree()
    # With real coefficients, a ball that is alone in meeting its mirror image holds a real root.
    if all(c.value.imag.is_zero() for c in coefficients):
        found = [
            acb(a.real) if 0 in a.imag and sum(b.overlaps(a.conjugate()) for b in found) == 1 else a
            for a in found
        ]

    def compare(a: acb, b: acb) -> int:
        u, v = (a.imag, b.imag) if a.real.overlaps(b.real) else (a.real, b.real)
        return -1 if u < v else 1

    return sorted(found, key=cmp_to_key(compare))


def _refined(polynomial: acb_poly, root: acb) -> acb:
    """Newton's method; a root lies within n |p / p'| of any point, which proves the radius."""
    slope, point = polynomial.derivative(), root.mid()
    for _ in range(ctx.prec):
        step = polynomial(point) / slope(point)
        if 0 in step:
            break
        point = (point - step).mid()
    radius = (polynomial.degree() * abs(polynomial(point) / slope(point))).upper()
    refined = point + acb(arb(0, radius), arb(0, radius))
    return refined if refined.overlaps(root) and radius < root.rad() else root


def factors(polynomial: sp.Expr, variable: sp.Symbol) -> dict[sp.Poly, int]:
    """The monic irreducible factors, over the parameters and the algebraic numbers that occur."""
    found: Counter[sp.Poly] = Counter()
    for part in sp.Mul.make_args(polynomial):
        base, power = part.as_base_exp()
        if not base.has(variable):
            continue
        surds = {e for e in base.atoms(sp.Pow) if e.base.is_Symbol and e.exp.is_Rational and e.exp.q > 1}
        # a and sqrt(a) must not pass for independent.
        degree = {e.base: sp.ilcm(1, *(u.exp.q for u in surds if u.base == e.base)) for e in surds}
        fresh = {a: sp.Dummy(positive=True) for a in degree}
        numerator = sp.together(base.xreplace({a: fresh[a] ** n for a, n in degree.items()})).as_numer_denom()
        algebraic = any(e.base.is_Rational for e in numerator[0].atoms(sp.Pow))
        generators = sp.Poly(numerator[0], **({"extension": True} if algebraic else {}))
        for factor, count in generators.factor_list()[1]:
            expr = factor.as_expr().xreplace({fresh[a]: a ** sp.Rational(1, n) for a, n in degree.items()})
            if expr.has(variable):
                coefficients = sp.Poly(expr, variable).all_coeffs()
                monic = [sp.radsimp(sp.cancel(c / coefficients[0])) for c in coefficients]
                found[sp.Poly(monic, variable, domain=sp.EX)] += count * int(power)
    return dict(found)


def simple_roots(factor: sp.Poly) -> list[sp.Expr]:
    """The roots of a monic irreducible polynomial."""
    c = factor.all_coeffs()[::-1]
    if len(c) == 2:
        return [-c[0]]
    if len(c) == 3:
        return _plus_minus(-c[1] / 2, c[1] ** 2 / 4 - c[0])
    if len(c) == 5 and c[1] == c[3] == 0:
        discriminant = sp.factor(c[2] ** 2 / 4 - c[0])
        if discriminant.is_positive or not c[0].is_positive:
            return [root for w in _plus_minus(-c[2] / 2, discriminant) for root in _plus_minus(sp.S.Zero, w)]
        # z^4 + p z^2 + q = (z^2 + 2 u z + sqrt(q)) (z^2 - 2 u z + sqrt(q)) keeps real parts apart.
        k = sp.sqrt(c[0])
        return [
            root
            for u in _plus_minus(sp.S.Zero, k / 2 - c[2] / 4)
            for root in _plus_minus(u, -k / 2 - c[2] / 4)
        ]
    if not any(c[1:-1]) and (c[0].is_positive or c[0].is_negative):
        n, radius = len(c) - 1, abs(c[0]) ** sp.Rational(1, len(c) - 1)
        angles = [sp.pi * (2 * k + bool(c[0].is_positive)) / n for k in range(n)]
        return [sp.expand_mul(radius * (sp.cos(angle) + sp.I * sp.sin(angle))) for angle in angles]
    return [Root(j, *c) for j in range(len(c) - 1)]


def _plus_minus(centre: sp.Expr, square: sp.Expr) -> list[sp.Expr]:
    square = sp.factor(square)
    offset = sp.I * sp.sqrt(sp.factor(-square)) if square.is_negative else sp.sqrt(square)
    return [centre - offset, centre + offset]


def roots(polynomial: sp.Expr, variable: sp.Symbol) -> dict[sp.Expr, int]:
    """Each root with its multiplicity, for generic values of the parameters.

    >>> roots((z**2 + 1) ** 2 * (z - 3), z) == {-sp.I: 2, sp.I: 2, 3: 1}
    True
    """
    found: Counter[sp.Expr] = Counter()
    for factor, count in factors(polynomial, variable).items():
        for root in simple_roots(factor):
            found[root] += count
    return dict(found)
