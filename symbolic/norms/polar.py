"""Functions on R^d that are polynomials in the coordinates, with coefficients that depend on the radius."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from math import factorial

import sympy as sp

from ..calculus.monomials import area, mean_power
from ..calculus.terms import summed, terms
from ..symbols import coordinates, r

radius = sp.Dummy("r", positive=True)


@dataclass(frozen=True)
class Polar:
    """Calculus on expressions in the coordinates of R^d and in `radius`."""

    d: int

    def used(self, expr: sp.Expr) -> list[sp.Symbol]:
        symbols = expr.free_symbols
        return [c for c in coordinates(self.d) if c in symbols]

    def read(self, function: sp.Expr, shift: bool = True) -> dict[sp.Expr, sp.Expr] | None:
        """{monomial: function of the radius}, with `shift` about any centre; or None."""
        function, xs = sp.powsimp(function.subs(r, radius)), coordinates(self.d)
        if not self.used(function):
            return {sp.S.One: function}
        if shift and not function.has(radius):
            function = function.xreplace({c: c + by for c, by in self._centre(function).items()})
        if self.d == 1 and function == function.subs(xs[0], -xs[0]):
            return {sp.S.One: function.subs(xs[0], radius)}
        last = radius**2 - sp.Add(*(c**2 for c in xs[:-1]))

        def reduced(e: sp.Expr) -> sp.Expr:
            return sp.expand(
                sp.Add(*(c * last ** (n // 2) * xs[-1] ** (n % 2) for (n,), c in sp.Poly(e, xs[-1]).terms()))
            )

        def visit(e: sp.Expr) -> sp.Expr:
            if isinstance(e, sp.Expr) and e.has(xs[-1]) and e.is_polynomial(*xs):
                return reduced(e)
            if self.d == 1 and e == sp.Abs(xs[0]):
                return radius
            return e.func(*map(visit, e.args)) if e.has(xs[-1]) else e

        function = visit(function)
        if not function.is_polynomial(*xs):
            return None
        parts = defaultdict(lambda: sp.S.Zero)
        for (g, h), c in terms(function, *xs).items():
            for (monomial, _), factor in terms(reduced(g), *xs).items():
                parts[monomial] += c * factor * sp.exp(h)
        return dict(parts)

    def _centre(self, function: sp.Expr) -> dict[sp.Symbol, sp.Expr]:
        """The centre of the first quadratic inside the function; a shift does not change the norm."""
        xs = coordinates(self.d)
        for node in sorted(function.atoms(sp.Function, sp.Pow), key=sp.default_sort_key):
            for arg in node.args if not node.is_polynomial(*xs) else ():
                inner = arg**2 if isinstance(node, sp.Abs) else arg
                if isinstance(inner, sp.Expr) and inner.has(*xs) and inner.is_polynomial(*xs):
                    quadratic = sp.Poly(inner, *xs)
                    if quadratic.total_degree() == 2 and all(quadratic.coeff_monomial(c**2) != 0 for c in xs):
                        return {
                            c: -quadratic.coeff_monomial(c) / quadratic.coeff_monomial(c**2) / 2 for c in xs
                        }
        return {}

    def partial(self, expr: sp.Expr, c: sp.Symbol) -> sp.Expr:
        return expr.diff(c) + c / radius * expr.diff(radius)

    def laplacian(self, expr: sp.Expr) -> sp.Expr:
        outward = expr.diff(radius)
        mixed = sp.Add(*(expr.diff(c, 2) + 2 * c / radius * outward.diff(c) for c in self.used(expr)))
        return summed(
            terms(mixed + outward.diff(radius) + (self.d - 1) / radius * outward, radius, *self.used(expr))
        )

    def gradient_squared(self, expr: sp.Expr, order: int) -> sp.Expr:
        """|Grad^order f|^2, since 2 Grad f . Grad g = Laplacian(f g) - g Laplacian f - f Laplacian g."""

        @cache
        def power(n: int) -> sp.Expr:
            return self.laplacian(power(n - 1)) if n else expr

        total = sp.S.Zero
        for a in range(order, -1, -1):  # Horner's rule in the outer Laplacian
            inner = (
                power(b) * power(order - a - b) / (factorial(b) * factorial(order - a - b))
                for b in range(order - a + 1)
            )
            weight = (-1) ** (order - a) * factorial(order) // factorial(a)
            total = self.laplacian(total) + weight * sp.Add(*inner)
        return total / 2**order

    def shell(self, expr: sp.Expr) -> sp.Expr:
        """The integral over the sphere of the given radius."""
        xs, total = self.used(expr), sp.S.Zero
        for (monomial, _), c in terms(expr, *xs).items() if xs else [((sp.S.One, 0), expr)]:
            powers = tuple(int(sp.degree(monomial, v)) for v in xs)
            total += c * mean_power(powers, self.d) * radius ** sum(powers)
        return summed(terms(area(self.d) * radius ** (self.d - 1) * total, radius))
