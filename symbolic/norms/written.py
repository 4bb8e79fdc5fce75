"""The squared norm, written out in f."""

import re
from math import comb
from typing import Any

import sympy as sp
from sympy.printing.precedence import PRECEDENCE

from ..calculus.monomials import multi_indices
from ..domains import Circle, Domain, Interval, Space, Sphere
from ..functionals import Functional
from ..penalty import Penalty
from ..symbols import f, s, x

MOST_DERIVATIVES = 6  # with more than this in one integral, they are written as a power of the gradient


class Notation(sp.Function):
    """Something that SymPy has no object for; a subclass says how it is written."""

    is_commutative, is_number = True, False
    text = tex = ""
    integrates = False

    def _sympystr(self, printer: Any) -> str:
        return self.text.format(*map(printer._print, self.args)).replace("^1 f", " f")

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        written = self.tex % tuple(
            printer.parenthesize(arg, PRECEDENCE["Add"] * self.integrates) for arg in self.args
        )
        written = re.sub(r"(nabla|Delta)\^\{(\\otimes )?1\}", r"\1", written)
        base = written if written.endswith("|") else rf"\left({written}\right)"
        return written if exp is None else f"{base}^{{{exp}}}"

    def _eval_evalf(self, prec: int) -> None:
        return None


class GradSquared(Notation):
    """The sum of the squares of all derivatives of f of the given order."""

    text, tex = "|Grad^{0} f|^2", r"|\nabla^{\otimes %s} f|^2"


class LaplacianSquared(Notation):
    text, tex = "(Laplacian^{0} f)^2", r"(\Delta^{%s} f)^2"


class GradLaplacianSquared(Notation):
    text, tex = "|Grad Laplacian^{0} f|^2", r"|\nabla \Delta^{%s} f|^2"


class FourierModulus(Notation):
    """|f^(k)|: of the integral of f exp(-i k.x) on R^d, or of a coefficient in an orthonormal basis."""

    text, tex = "|fhat({0})|", r"|\hat f(%s)|"


class Harmonic(Notation):
    """The coefficient of f on the orthonormal spherical harmonic of a degree and order."""

    text, tex = "fhat({0}, {1})", r"\hat f_{%s,%s}"


class OverSpace(Notation):
    """The integral over R^d of an expression, in the variable given."""

    integrates = True
    text, tex = "integral({1}, R^{0})", r"\int_{\mathbb{R}^{%s}} %s \,d%s"


class OverSphere(Notation):
    integrates = True
    text, tex = "integral({0}, sphere)", r"\int_{\mathbb{S}^{2}} %s \,dx"


class Length(Notation):
    text, tex = "|{0}|", r"|%s|"


def powers(symbol: sp.Expr) -> list[tuple[int, sp.Expr]]:
    """The (j, c_j) of a symbol that is the sum of c_j s^j, highest first."""
    return [(j, sp.factor(c)) for (j,), c in sp.Poly(symbol, s).terms()]


def written(penalty: Penalty) -> sp.Expr:
    """The penalty as an expression in f. The constraints are left out: they define the space."""
    plus = sp.Add(*(q.weight * _functional(q.of, penalty.domain) ** 2 for q in penalty.plus))
    if penalty.is_ode:
        squares = sp.Add(*(q.weight * q.of(f(x)) ** 2 for q in penalty.terms))
        return _integral(squares, penalty.domain) + plus
    if penalty.order is not None:
        squares = sp.Add(*(c * _derivatives(j, penalty.domain) for j, c in powers(penalty.symbol)))
        return _integral(squares, penalty.domain) + plus
    return _spectral(penalty) + plus


def _integral(integrand: sp.Expr, domain: Domain) -> sp.Expr:
    if isinstance(domain, Sphere):
        return OverSphere(integrand)
    if not isinstance(domain, Space):
        return sp.Integral(integrand, (x, *domain.span))
    if domain.d > 3 or integrand.has(Notation):
        return OverSpace(domain.d, integrand, x)
    return sp.Integral(integrand, *((c, -sp.oo, sp.oo) for c in domain.coordinates))


def _function(domain: Domain) -> sp.Expr:
    return f(*domain.coordinates) if domain.dimension <= 3 and not isinstance(domain, Sphere) else f(x)


def _functional(functional: Functional, domain: Domain) -> sp.Expr:
    points = (c * (sp.Subs(f(x).diff(x, n), x, at) if n else f(at)) for c, n, at in functional.points)
    mean = _integral(functional.density * _function(domain), domain) if functional.density != 0 else 0
    return sp.Add(*points, mean)


def _derivatives(order: int, domain: Domain) -> sp.Expr:
    """The square whose integral is that of f (-Laplacian)^order f."""
    d, function = domain.dimension, _function(domain)
    if order == 0:
        return function**2
    if isinstance(domain, Sphere) and order > 1:
        return (GradLaplacianSquared if order % 2 else LaplacianSquared)(order // 2)
    if isinstance(domain, Sphere) or d > 3 or comb(d + order - 1, order) > MOST_DERIVATIVES:
        return GradSquared(order)
    indexed = (
        (count, zip(domain.coordinates, index, strict=True)) for count, index in multi_indices(d, order)
    )
    return sp.Add(*(count * function.diff(*index) ** 2 for count, index in indexed))


def _spectral(penalty: Penalty) -> sp.Expr:
    domain, symbol, taken = penalty.domain, penalty.symbol, {p.name for p in penalty.parameters}

    def fresh(names: str, **assumptions: bool) -> sp.Symbol:
        return sp.Symbol(
            next((name for name in names.split() if name not in taken), names[0] + "_0"), **assumptions
        )

    n, m, k = fresh("n j", integer=True), fresh("m q", integer=True), fresh("k omega xi", real=True)
    if isinstance(domain, Sphere):
        return sp.Sum(symbol.subs(s, n * (n + 1)) * sp.Sum(Harmonic(n, m) ** 2, (m, -n, n)), (n, 0, sp.oo))
    if isinstance(domain, Circle):
        return sp.Sum(
            symbol.subs(s, (2 * sp.pi * n / domain.period) ** 2) * FourierModulus(n) ** 2, (n, -sp.oo, sp.oo)
        )
    d, rate = domain.dimension, sp.cancel(symbol.diff(s) / symbol)
    if not rate.has(s):
        square = sp.Derivative(f(x), (x, n)) ** 2 if isinstance(domain, Interval) else GradSquared(n)
        return symbol.subs(s, 0) * sp.Sum(
            rate**n / sp.factorial(n) * _integral(square, domain), (n, 0, sp.oo)
        )
    constant, shape = symbol.as_independent(s, as_Add=False)
    if d == 1:
        return (
            constant
            / (2 * sp.pi)
            * sp.Integral(shape.subs(s, k**2) * FourierModulus(k) ** 2, (k, -sp.oo, sp.oo))
        )
    size = sp.Dummy(positive=True)
    integrand = shape.subs(s, size**2).subs(size, Length(k)) * FourierModulus(k) ** 2
    return constant / (2 * sp.pi) ** d * OverSpace(d, integrand, k)
