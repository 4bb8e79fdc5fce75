"""Rules that prove a formula positive definite, for every value of its parameters.

Kernels are closed under sums, products and power series with nonnegative coefficients (Schur), and a
completely monotone function of a distance of negative type is a kernel in every dimension (Schoenberg).
"""

import sympy as sp

from ..symbols import dot, r, s, t
from .forms import pair
from .transforms import spectrum

TWO = sp.Integer(2)


def is_proved(formula: sp.Expr, dimension: int) -> bool:
    """Whether the rules show that a formula in r, dot, t or coordinates is a kernel on R^dimension."""
    left, right = pair(dimension)
    swap = dict(zip(left + right, right + left, strict=True))
    variables = (r, t, dot, *left, *right)
    gaps = {p - q for p, q in swap.items()}

    def split(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        return sp.factor_terms(expr).as_independent(*variables, as_Add=False)

    def negative_type(expr: sp.Expr) -> bool:
        """Nonnegative, and conditionally negative definite: exp(-c expr) is a kernel for each c > 0."""
        if not expr.has(*variables):
            return bool(expr.is_nonnegative)
        if expr.is_Add and all(map(negative_type, expr.args)):
            return True
        constant, rest = split(expr)
        if constant.is_negative and (rest.is_Add or isinstance(rest, sp.log)):
            constant, rest = -constant, -rest
        if not constant.is_positive:
            return False
        base, power = rest.as_base_exp()
        if power.has(*variables):
            return False
        gap = base.args[0] if isinstance(base, sp.Abs) else base if power == TWO else None
        if base == r or gap in gaps:
            return bool(power.is_positive and (2 - power).is_nonnegative)
        if isinstance(base, sp.sin) and power == TWO and is_wave(base.args[0]):
            return True
        if power is not sp.S.One:
            return bool(power.is_positive and (1 - power).is_positive and negative_type(base))
        if isinstance(rest, sp.log):
            return negative_type(rest.args[0] - 1)
        return rest == 1 - t or rest.is_Add and all(map(negative_type, rest.args))

    def is_wave(angle: sp.Expr) -> bool:
        constant, rest = split(angle)
        return bool(dimension == 1 and rest == r and constant.is_real)

    def is_square(expr: sp.Expr) -> bool:
        """g(p) g(q), with g real."""
        rest, first = expr.as_independent(*left, as_Add=False)
        return not first.has(r, t, dot, *right) and first.xreplace(swap) == rest and bool(first.is_real)

    def kernel(expr: sp.Expr) -> bool:
        if not expr.has(*variables):
            return bool(expr.is_nonnegative)
        if expr in (dot, t) or is_square(expr):
            return True
        if expr.is_Add:
            return all(map(kernel, expr.args))
        if expr.is_Mul:
            single = sp.Mul(
                *(a for a in expr.args if len(a.free_symbols & {*variables}) == 1 and a.has(*swap))
            )
            rest = [a for a in expr.args if a not in sp.Mul.make_args(single)]
            return (single == 1 or is_square(single)) and all(map(kernel, rest))
        if isinstance(expr, sp.exp):
            terms = sp.Add.make_args(expr.exp)
            return all(not a.has(*variables) and a.is_real or negative_type(-a) or kernel(a) for a in terms)
        if isinstance(expr, sp.cos):
            return is_wave(expr.args[0])
        if isinstance(expr, (sp.sinh, sp.cosh)):
            return kernel(expr.args[0])
        if isinstance(expr, sp.hyper):  # its series must converge where the argument is largest
            excess, peak = len(expr.ap) - len(expr.bq), expr.argument.xreplace({r: 0, t: 1})
            converges = excess < 1 or excess == 1 and sp.S(1 - peak).is_nonnegative
            positive = all(c.is_positive and not c.has(*variables) for c in (*expr.ap, *expr.bq))
            return bool(converges and positive) and kernel(expr.argument)
        if expr.is_Pow and not expr.exp.has(*variables):
            if expr.exp.is_negative:
                floor = expr.base.as_independent(*variables, as_Add=True)[0]
                return bool(floor.is_positive) and negative_type(expr.base)
            return bool(expr.exp.is_integer and expr.exp.is_positive) and kernel(expr.base)
        return False

    return not formula.has(sp.I) and kernel(formula)


def has_positive_spectrum(formula: sp.Expr, d: int) -> bool:
    """Whether the transform on R^d is known, and plainly positive for all values of the parameters."""
    from ..spectral.positivity import is_nonnegative

    exact = spectrum(formula, d)
    if exact is None or exact.has(sp.I):
        return False
    constant, shape = exact.as_independent(s, as_Add=False)
    parts = sp.fraction(shape)
    if constant.is_positive and all(
        part.is_polynomial(s) and sp.Poly(part, s).domain.is_Numerical for part in parts
    ):
        return all(map(is_nonnegative, parts))
    positive = exact.subs(s, sp.Dummy(positive=True)).replace(sp.besselk, lambda *_: sp.Dummy(positive=True))
    return bool(positive.is_nonnegative)
