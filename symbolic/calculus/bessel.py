"""Bessel functions where SymPy leaves them standing: at half-integer orders, and near 0."""

import sympy as sp


def macdonald(order: sp.Expr, u: sp.Expr) -> sp.Expr:
    """K_order(u), which is elementary at half-integers."""
    order = -order if order.is_negative else order
    if not (order - sp.S.Half).is_Integer:
        return sp.besselk(order, u)
    n = order - sp.S.Half
    terms = (
        sp.factorial(n + i) / (sp.factorial(i) * sp.factorial(n - i) * (2 * u) ** i) for i in range(n + 1)
    )
    return sp.sqrt(sp.pi / 2) * sp.exp(-u) * sp.Add(*terms) / sp.sqrt(u)


def leading_terms(function: sp.Expr) -> sp.Expr:
    """With each Bessel function of fractional order cut to the first terms of its series at 0."""
    function = function.replace(sp.besselk, lambda *args: sp.besselk(*args).rewrite(sp.besseli))
    function = function.replace(sp.bessely, lambda *args: sp.bessely(*args).rewrite(sp.besselj))
    for bessel, unit in ((sp.besseli, 1), (sp.besselj, -1)):
        function = function.replace(
            bessel,
            lambda n, z, unit=unit: sum(
                unit**k * (z / 2) ** (n + 2 * k) / (sp.factorial(k) * sp.gamma(n + k + 1)) for k in range(3)
            ),
        )
    return sp.expand(function, func=True)
