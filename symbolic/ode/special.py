"""Second-order equations of Bessel, Airy and Hermite type, recognised from the normal form u'' = I(x) u."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sympy as sp
from flint import acb

from ..balls import Atom
from ..calculus.terms import by_shape
from ..symbols import x


class Pair(NamedTuple):
    """Two solutions and their Wronskian u1 u2' - u1' u2, which SymPy could not simplify."""

    first: sp.Expr
    second: sp.Expr
    wronskian: sp.Expr


class ParabolicD(Atom):
    """The parabolic cylinder function D_nu(z): u'' = (z^2/4 - nu - 1/2) u, decaying at +oo."""

    def ball(self, of: Callable[[sp.Basic], acb]) -> acb:
        nu, z = map(of, self.args)
        return acb(2) ** (-nu / 2) * (-z * z / 4).exp() * (z / acb(2).sqrt()).hermite_h(nu)

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        nu, z = self.args
        return z * self / 2 - ParabolicD(nu + 1, z) if argindex == 2 else super().fdiff(argindex)

    def _eval_is_extended_real(self) -> bool | None:
        return all(a.is_extended_real for a in self.args) or None

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        nu, z = map(printer._print, self.args)
        return rf"D_{{{nu}}}\left({z}\right)" + (f"^{{{exp}}}" if exp else "")


def normal_solutions(I: sp.Expr, distances: list[sp.Expr]) -> Pair | None:
    """Solutions of u'' = I u. I may be a sum of powers of one of the `distances` |x - c|."""
    if I.is_polynomial(x) and sp.degree(I, x) in (1, 2):
        return (_airy if sp.degree(I, x) == 1 else _hermite)(*sp.Poly(I, x).all_coeffs())
    v = sp.Dummy(positive=True)
    for distance in distances:
        slope = distance.diff(x)
        powers = by_shape(sp.expand(sp.factor(I.subs(x, (v - distance.subs(x, 0)) / slope))), v)
        centrifugal = powers.pop(v**-2, sp.S.Zero)
        if len(powers) == 1:
            ((shape, A),) = powers.items()
            base, n = shape.as_base_exp() if shape != 1 else (v, sp.S.Zero)
            if base == v and not n.has(v):
                # u = sqrt(v) Z(sqrt(A) v^k / |k|), where 2 k = n + 2.
                k, root = n / 2 + 1, sp.sqrt(distance)
                pair = _bessel(
                    A, sp.sqrt(sp.factor(centrifugal + sp.S(1) / 4)) / abs(k), distance**k / abs(k)
                )
                return Pair(root * pair.first, root * pair.second, pair.wronskian * k * slope)
    shapes = by_shape(sp.expand(I), x)
    constant = shapes.pop(sp.S.One, sp.S.Zero)
    if len(shapes) == 1:
        ((shape, A),) = shapes.items()
        if not (rate := sp.simplify(shape.diff(x) / shape)).has(x):
            pair = _bessel(
                A * shape.subs(x, 0), 2 * sp.sqrt(constant) / abs(rate), 2 * sp.exp(rate * x / 2) / abs(rate)
            )
            return pair._replace(wronskian=pair.wronskian * rate / 2)
    return None


def _bessel(A: sp.Expr, order: sp.Expr, argument: sp.Expr) -> Pair:
    """Z(sqrt(A) argument), with the Wronskian taken in the logarithm of the argument."""
    if A.is_negative:
        z = sp.sqrt(-A) * argument
        return Pair(sp.besselj(order, z), sp.bessely(order, z), 2 / sp.pi)
    z = sp.sqrt(A) * argument
    return Pair(sp.besseli(order, z), sp.besselk(order, z), sp.S.NegativeOne)


def _airy(A: sp.Expr, B: sp.Expr) -> Pair:
    scale = -sp.cbrt(-A) if A.is_negative else sp.cbrt(A)
    z = scale * (x + B / A)
    return Pair(sp.airyai(z), sp.airybi(z), scale / sp.pi)


def _hermite(A: sp.Expr, B: sp.Expr, C: sp.Expr) -> Pair | None:
    scale = sp.sqrt(2 * sp.sqrt(A))
    nu, z = sp.factor((B**2 / (4 * A) - C) / scale**2 - sp.S.Half), scale * (x + B / (2 * A))
    if not A.is_positive or (nu.is_integer and nu.is_nonnegative):  # the two would be the same function
        return None
    return Pair(ParabolicD(nu, z), ParabolicD(nu, -z), scale * sp.sqrt(2 * sp.pi) / sp.gamma(-nu))
