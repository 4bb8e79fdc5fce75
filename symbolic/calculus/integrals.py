"""Exact integrals of powers times exponentials and Gaussians, and of exponentials of waves."""

import sympy as sp

from .terms import power_apart, terms

_u = sp.Dummy("u", positive=True)


def by_rules(g: sp.Expr, v: sp.Symbol, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
    """The integral of g, which must be integrable, term by term; None if a term has no rule.

    Single terms may diverge. Each gives its finite part, and the infinite parts cancel in the sum.
    """
    total = []
    for (factor, h), c in terms(g, v).items():
        rest, p = power_apart(factor, v)
        if rest == 1:
            value = _term(p, h, v, a, b)
        elif (logs := rest.as_base_exp())[0] == sp.log(v) and logs[1].is_Integer and logs[1] > 0:
            value = _logarithmic(p, int(logs[1]), h, v, a, b)
        elif h == 0 and a == 0:
            value = _beta(p, rest, v) if b is sp.oo else _finite_beta(p, rest, v, b)
        else:
            value = None
        if value is None:
            return _folded(g, v, b) if a is -sp.oo and b in (0, sp.oo) else None
        total.append(c * value)
    return sp.Add(*total)


def _folded(g: sp.Expr, v: sp.Symbol, b: sp.Expr) -> sp.Expr | None:
    """The integral from -oo to 0 or oo, as one from 0 to oo."""
    return by_rules(g.subs(v, -_u) + (g.subs(v, _u) if b is sp.oo else 0), _u, sp.S.Zero, sp.oo)


def _beta(p: sp.Expr, rest: sp.Expr, v: sp.Symbol) -> sp.Expr | None:
    """The integral of v^p (c + e v^n)^q from 0 to oo."""
    base, q = rest.as_base_exp()
    c, moving = sp.expand(base).as_independent(v, as_Add=True)
    e, n = sp.factor(moving).as_coeff_exponent(v)
    if q.has(v) or e.has(v) or not (c.is_positive and e.is_positive and n.is_positive):
        return None
    first, second = (p + 1) / n, -q - (p + 1) / n
    if any(u.is_integer and u.is_nonpositive for u in (first, second)):
        return None
    return c**-second * e**-first * sp.gamma(first) * sp.gamma(second) / (n * sp.gamma(-q))


def _finite_beta(p: sp.Expr, rest: sp.Expr, v: sp.Symbol, b: sp.Expr) -> sp.Expr | None:
    """The integral of v^p (b - v)^q from 0 to b."""
    base, q = rest.as_base_exp()
    if sp.expand(base - b + v) != 0 or q.has(v) or any(u.is_integer and u.is_negative for u in (p, q)):
        return None
    return b ** (p + q + 1) * sp.gamma(p + 1) * sp.gamma(q + 1) / sp.gamma(p + q + 2)


def _logarithmic(p: sp.Expr, n: int, h: sp.Expr, v: sp.Symbol, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
    """The integral of v^p log(v)^n exp(h), as the n-th derivative in p."""
    power = sp.Dummy(positive=True)
    if not a.is_nonnegative or (value := _term(power, h, v, a, b)) is None:
        return None
    value = value.diff(power, n).subs(power, p)
    return None if value.has(sp.zoo, sp.nan, sp.oo, -sp.oo) else value


def _term(p: sp.Expr, h: sp.Expr, v: sp.Symbol, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
    """The integral of v^p exp(h)."""

    def between(antiderivative: sp.Expr) -> sp.Expr:
        upper, lower = (0 if end.is_infinite else antiderivative.subs(v, end) for end in (b, a))
        return upper - lower

    whole = p.is_Integer and p >= 0
    if p.is_zero and h.has(sp.cos, sp.sin):
        return _periodic(h, v, b - a)
    if not h.has(v) and (p.is_Integer or a.is_nonnegative):
        ends = [(side, end) for side, end in ((1, b), (-1, a)) if end.is_finite and end != 0]
        return sp.Add(
            *(side * (sp.log(abs(end)) if p == -1 else end ** (p + 1) / (p + 1)) for side, end in ends)
        )
    rate, q = sp.factor_terms(sp.collect(-h, v)).as_coeff_exponent(v)
    if (a, b) == (0, sp.oo) and not rate.has(v) and q.is_positive:
        n = -(p + 1) / q
        if n.is_Integer and n >= 0:  # a pole of Gamma
            return (-rate) ** n / sp.factorial(n) * (sp.digamma(n + 1) - sp.log(rate)) / q
        return sp.gamma(-n) * rate**n / q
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


def _periodic(h: sp.Expr, v: sp.Symbol, length: sp.Expr) -> sp.Expr | None:
    """Over whole periods, exp(i n u + R cos(u - phi)) has the mean I_n(R) exp(i n phi); here u = w v."""
    angle, *others = {wave.args[0] for wave in h.atoms(sp.cos, sp.sin)}
    A, B = h.coeff(sp.cos(angle)), h.coeff(sp.sin(angle))
    n = sp.cancel(sp.expand(h - A * sp.cos(angle) - B * sp.sin(angle)) / (sp.I * angle))
    turns, R = length * angle / (2 * sp.pi * v), sp.sqrt(A**2 + B**2)
    if others or R.has(v) or not (n.is_Integer and turns.is_Integer and A.is_real and B.is_real):
        return None
    phase = (A + sp.sign(n) * sp.I * B) / R
    return length * sp.besseli(abs(n), R) * sp.expand(phase ** abs(n))
