"""Ways to write a constant-coefficient L as a sum of squares P*P, from its symbol."""

import sympy as sp

from ..calculus.signs import steady_sign
from ..functionals import Square
from ..operators import D_, GRAD_, LAPLACIAN_, Operator
from ..symbols import s


def stable_factor(symbol: sp.Expr) -> Square | None:
    """weight * P*P on the line, with the roots of P on the left; None if that needs long radicals."""
    weight, factors = sp.factor_list(symbol, s)
    P = sp.S.One
    for factor, power in factors:
        polynomial = sp.Poly(factor, s)
        weight *= polynomial.LC() ** power
        lower = [sp.factor(c / polynomial.LC()) for c in polynomial.all_coeffs()[1:]]
        if len(lower) == 1 and steady_sign(lower[0]) in (0, 1):
            P *= (D_ + sp.sqrt(lower[0])) ** power
        elif (
            len(lower) == 2
            and steady_sign(lower[1]) == 1
            and steady_sign(lower[0] + 2 * sp.sqrt(lower[1])) == 1
        ):
            P *= (
                D_**2 + sp.sqrt(sp.factor(lower[0] + 2 * sp.sqrt(lower[1]))) * D_ + sp.sqrt(lower[1])
            ) ** power
        elif power % 2 == 0:
            P *= polynomial.monic().as_expr().subs(s, -(D_**2)) ** (power // 2)
        else:
            return None
    return Square(sp.factor(weight), Operator(P))


def radial_squares(symbol: sp.Expr) -> list[Square] | None:
    """Squares on R^d: each holds the square part of the symbol, and the rest gives powers of Grad."""
    weight, rest = symbol.as_independent(s, as_Add=False)
    root, left = sp.S.One, sp.S.One
    for factor in sp.Mul.make_args(rest):
        base, power = factor.as_base_exp()
        odd = int(bool(symbol.is_polynomial(s) and power.is_odd))
        root, left = root * base ** ((power - odd) / 2), left * base**odd
    found = [(j, sp.factor(weight * c)) for (j,), c in sp.Poly(left, s).terms()]
    if any(steady_sign(c) != 1 for _, c in found):
        return None
    return [Square(c, Operator(GRAD_**j * root.subs(s, -LAPLACIAN_))) for j, c in found]
