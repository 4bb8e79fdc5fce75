"""A formula as a sum of terms c * g(v) * exp(h(v)), the shape that transforms and integrals act on."""

from collections import defaultdict

import sympy as sp

from ..errors import UnsupportedError

MAX_TERMS = 20_000
Terms = dict[tuple[sp.Expr, sp.Expr], sp.Expr]  # {(g, h): c}

_WAVES = (sp.sin, sp.cos, sp.sinh, sp.cosh)


def terms(expr: sp.Expr, *variables: sp.Symbol) -> Terms:
    """`expr` multiplied out in the variables alone, with sines and cosines as exponentials.

    SymPy's `expand` would also multiply out the coefficients, and move exponentials into denominators.
    """
    one, zero = sp.S.One, sp.S.Zero
    if not expr.has(*variables):
        return {(one, zero): expr} if expr != 0 else {}
    if expr.is_Add:
        return _collected([item for arg in expr.args for item in terms(arg, *variables).items()])
    if expr.is_Mul or expr.is_Pow and expr.exp.is_Integer and expr.exp > 0 and not expr.base.is_Symbol:
        factors = (
            [terms(a, *variables) for a in expr.args]
            if expr.is_Mul
            else [terms(expr.base, *variables)] * int(expr.exp)
        )
        product: Terms = {(one, zero): one}
        for factor in factors:
            if len(product) * len(factor) > MAX_TERMS:
                raise UnsupportedError(f"the formula multiplies out to more than {MAX_TERMS} terms")
            pairs = [(a, b) for a in product.items() for b in factor.items()]
            product = _collected([((_times(g, G), h + H), c * C) for ((g, h), c), ((G, H), C) in pairs])
        return product
    if isinstance(expr, _WAVES):
        return terms(expr.rewrite(sp.exp, deep=False), *variables)
    base, power = expr.as_base_exp()
    if not base.has(*variables) and base.is_positive:
        constant, rest = sp.expand(power * sp.log(base)).as_independent(*variables, as_Add=True)
        return {(one, rest): sp.exp(constant)}
    if expr.is_Pow:
        constant, rest = sp.factor_terms(base).as_independent(*variables, as_Add=False)
        if constant.is_positive and not power.has(*variables):
            return {(rest**power, zero): constant**power}
    return {(expr, zero): one}


def _times(first: sp.Expr, second: sp.Expr) -> sp.Expr:
    """The product, with v^a v^b joined even for symbolic powers."""
    return sp.powsimp(first * second, combine="exp") if first != 1 and second != 1 else first * second


def _collected(items: list[tuple[tuple[sp.Expr, sp.Expr], sp.Expr]]) -> Terms:
    parts = defaultdict(list)
    for key, c in items:
        parts[key].append(c)
    total = {key: sp.Add(*cs) if len(cs) == 1 else sp.expand_mul(sp.Add(*cs)) for key, cs in parts.items()}
    return {key: c for key, c in total.items() if c != 0}


def power_apart(factor: sp.Expr, v: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """(rest, p) with factor = rest * v^p."""
    parts = [a.as_base_exp() for a in sp.Mul.make_args(factor)]
    own = [(base, p) for base, p in parts if base == v and not p.has(v)]
    return sp.Mul(*(base**p for base, p in parts if (base, p) not in own)), sp.Add(*(p for _, p in own))


def summed(parts: Terms) -> sp.Expr:
    """The sum that the terms stand for."""
    return sp.Add(*(c * g * sp.exp(h) for (g, h), c in parts.items()))


def real_form(expr: sp.Expr) -> sp.Expr:
    """A real value that was reached through complex numbers, in lowest terms and without I if it can be."""
    if expr.has(sp.I):
        numerator, denominator = map(sp.expand, sp.fraction(sp.together(expr)))
        plain = not (numerator.has(sp.I) or denominator.has(sp.I))
        part = numerator / denominator if plain else sp.Add(*(sp.re(a) for a in sp.Add.make_args(expr)))
        expr = expr if part.has(sp.re, sp.im, sp.arg, sp.atan2) else part
    return min(sp.factor(expr), sp.factor_terms(expr), key=sp.count_ops)


def by_shape(expanded: sp.Expr, v: sp.Symbol) -> dict[sp.Expr, sp.Expr]:
    """{g(v): c} for a sum of terms c * g(v) that is already multiplied out."""
    found: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(expanded) if expanded != 0 else ():
        c, shape = term.as_independent(v, as_Add=False)
        shape = sp.powsimp(shape)
        found[shape] = found.get(shape, sp.S.Zero) + c
    return found
