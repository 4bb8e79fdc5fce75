"""Sums of special functions, written as a textbook would."""

from itertools import combinations

import sympy as sp

from ..roots import Root


def tidied(expr: sp.Expr) -> sp.Expr:
    """The briefest of a few ways to write a sum of functions with rational coefficients."""
    if expr.has(Root) or sp.count_ops(expr) > 400:
        return expr
    # Factoring over algebraic numbers is slow, so they pass for variables, like the functions.
    functions = {e: sp.Dummy() for e in expr.atoms(sp.Function)}
    hidden = functions | {
        e: sp.Dummy() for e in (sp.I, *expr.atoms(sp.Pow)) if e is sp.I or not e.exp.is_Integer
    }
    plain, names = expr.xreplace(hidden), list(functions.values())
    ways = [sp.factor_terms(plain), plain]
    if not plain.is_Add and not functions:
        ways.insert(0, sp.factor(plain))
    if plain.is_Add:
        collected = sp.collect(sp.expand(plain), names, sp.factor)
        ways = [sp.factor_terms(collected), collected, *ways]
        if sp.count_ops(plain) < 120:
            ways.insert(0, sp.factor(plain))
    back = {name: e for e, name in hidden.items()}
    ways = [way.replace(lambda e: e.is_Mul, _joined_squares).xreplace(back) for way in ways]
    found = [_signed(way.replace(lambda e: e.is_Add, _joined_logarithms)) for way in ways]
    least = min(map(sp.count_ops, found))
    # One fraction is worth a little length.
    return next(way for way in found if sp.count_ops(way) <= least + 2)


def _joined_squares(product: sp.Expr) -> sp.Expr:
    """(a - b)(a + b) as a^2 - b^2."""
    for u, v in combinations(product.args, 2):
        (a, power), (b, other) = u.as_base_exp(), v.as_base_exp()
        if power == other and a.is_Add and b.is_Add and len((joined := sp.expand(a * b)).args) == 2:
            rest = sp.Mul(*(e for e in product.args if e not in (u, v)))
            return (_joined_squares(rest) if rest.is_Mul else rest) * joined**power
    return product


def _joined_logarithms(total: sp.Expr) -> sp.Expr:
    """c log(a) - c log(b) as c log(a/b), for positive a and b."""
    groups: dict[sp.Expr, list[tuple[sp.Expr, int]]] = {}
    rest = []
    for term in total.args:
        c, factor = term.as_independent(sp.log, as_Add=False)
        if isinstance(factor, sp.log) and factor.args[0].is_nonnegative:
            size = -c if c.could_extract_minus_sign() else c
            groups.setdefault(size, []).append((factor.args[0], 1 if size == c else -1))
        else:
            rest.append(term)
    for size, group in groups.items():
        way = max(group, key=lambda pair: len(pair[0].free_symbols))[1]
        rest.append(way * size * sp.log(sp.Mul(*(base ** (way * sign) for base, sign in group))))
    return sp.Add(*rest)


def _signed(expr: sp.Expr) -> sp.Expr:
    """A product with the minus sign drawn out of sums whose terms are mostly negative."""
    sign, factors = 1, []
    for factor in sp.Mul.make_args(expr):
        negative = sum(term.could_extract_minus_sign() for term in factor.args) if factor.is_Add else 0
        flip = expr.is_Mul and 2 * negative > len(factor.args)
        sign, factors = -sign if flip else sign, [*factors, -factor if flip else factor]
    return sp.Mul(sign, *factors)
