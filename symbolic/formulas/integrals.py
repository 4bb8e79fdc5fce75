"""Exact integrals of powers times exponentials and Gaussians."""

import sympy as sp

from .terms import terms


def by_rules(g: sp.Expr, v: sp.Symbol, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
    """The integral of a sum of powers times exponentials and Gaussians, or None. Infinite ends give nothing."""
    total = []
    for (factor, h), c in terms(g, v).items():
        rest, p = factor.as_coeff_exponent(v)
        if rest != 1 or (value := _term(p, h, v, a, b)) is None:
            return None
        total.append(c * value)
    return sp.Add(*total)


def _term(p: sp.Expr, h: sp.Expr, v: sp.Symbol, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
    """The integral of v^p exp(h)."""

    def between(antiderivative: sp.Expr) -> sp.Expr:
        upper, lower = (0 if end.is_infinite else antiderivative.subs(v, end) for end in (b, a))
        return upper - lower

    whole = p.is_Integer and p >= 0
    if h == 0 and p == -1:
        return sp.log(b / a) if (a * b).is_positive else None
    if h == 0 and (p.is_Integer or a.is_nonnegative):
        if p.is_number and (p < -1 and 0 in (a, b) or p > -1 and (a.is_infinite or b.is_infinite)):
            return None
        return sp.Add(
            *(
                side * end ** (p + 1) / (p + 1)
                for side, end in ((1, b), (-1, a))
                if end.is_finite and end != 0
            )
        )
    rate, q = sp.factor_terms(sp.collect(-h, v)).as_coeff_exponent(v)
    if (a, b) == (0, sp.oo) and not rate.has(v) and q.is_positive and (p + 1).is_positive is not False:
        return sp.gamma((p + 1) / q) / (q * rate ** ((p + 1) / q))
    if not (whole and h.is_polynomial(v) and sp.degree(h, v) <= 2):
        return None
    square, linear = -h.coeff(v, 2), h.coeff(v, 1)
    if square == 0:
        return between(
            sp.exp(h) * sum((-1) ** j * sp.ff(p, j) * v ** (p - j) / linear ** (j + 1) for j in range(p + 1))
        )
    if not square.is_real or square.is_negative:
        return None
    upper, lower = (
        sp.sign(e) if e.is_infinite else sp.erf(sp.sqrt(square) * (e - linear / (2 * square))) for e in (b, a)
    )
    moments = [
        sp.S.Zero,
        sp.sqrt(sp.pi / square) / 2 * sp.exp(sp.expand(linear**2 / (4 * square))) * (upper - lower),
    ]
    for n in range(p):  # by parts
        moments.append((linear * moments[-1] + n * moments[-2] - between(v**n * sp.exp(h))) / (2 * square))
    return moments[-1]
