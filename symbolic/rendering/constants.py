"""Names for the constants that make a kernel's printout long."""

from collections.abc import Collection
from itertools import count

import sympy as sp

from ..roots import Root
from ..symbols import parameters_of

__all__ = ["named_constants"]


def named_constants(expr: sp.Expr, taken: Collection[str]) -> tuple[sp.Expr, dict[sp.Symbol, sp.Expr]]:
    """`expr` with names for its long constants, and what each name stands for. No name is in `taken`.

    >>> from greenkern.symbolic.text import parse_formula
    >>> from greenkern.symbolic import x
    >>> named_constants(parse_formula("exp(-sqrt(2*a)*x)*cos(sqrt(2*a)*x)", [x]), {"a"})
    (exp(-k1*x)*cos(k1*x), {k1: sqrt(2)*sqrt(a)})
    """
    variables = expr.atoms(sp.Symbol) - set(parameters_of(expr))  # those of sums and integrals too
    fresh = {stem: map(f"{stem}{{}}".format, count(1)) for stem in "kz"}
    names: dict[sp.Expr, sp.Symbol] = {}

    def name(constant: sp.Expr, stem: str) -> sp.Expr:
        if constant.could_extract_minus_sign():
            return -name(-constant, stem)
        if constant not in names:
            names[constant] = sp.Symbol(next(n for n in fresh[stem] if n not in taken))
        return names[constant]

    def shortened(part: sp.Basic) -> sp.Basic:
        if not part.args or not part.free_symbols & variables:
            return name(part, "k") if isinstance(part, sp.Expr) and _is_long(part) else part
        if isinstance(part, sp.Add | sp.Mul):
            constant, rest = part.as_independent(*variables, as_Add=part.is_Add)
            return part.func(shortened(constant), *map(shortened, part.func.make_args(rest)))
        return part.func(*map(shortened, part.args))

    short = shortened(expr)
    roots = {root: name(root, "z") for c in list(names) for root in sp.ordered(c.atoms(Root)) if root != c}
    return short, {symbol: c if c in roots else _replaced(c, roots) for c, symbol in names.items()}


def _replaced(constant: sp.Basic, roots: dict[sp.Expr, sp.Expr]) -> sp.Basic:
    """`xreplace` would also spell out re(sqrt(z)) in polar form."""
    if constant in roots or not constant.has(Root):
        return constant.xreplace(roots)
    parts = (_replaced(part, roots) for part in constant.args)
    return constant.func(*parts, **({"evaluate": False} if isinstance(constant, sp.re | sp.im) else {}))


def _is_long(constant: sp.Expr) -> bool:
    return len(str(constant).lstrip("-")) > 12
