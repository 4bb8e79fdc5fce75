"""Formulas with kinks and jumps: where they break, and the analytic piece between two breaks."""

from itertools import pairwise

import sympy as sp

from ..balls import KINKS
from ..effort import attempt
from ..errors import UnsupportedError
from ..symbols import Values

_ROUNDING = sp.Float("1e-70", 90)


def number(expr: sp.Expr, values: Values) -> sp.Expr:
    """`expr` at `values`, to enough digits to compare."""
    return sp.sympify(expr).xreplace(values).evalf(90)


def piece(kink: sp.Expr, at: Values) -> sp.Expr:
    """The analytic formula that equals one of the `KINKS` near the point `at`."""
    if isinstance(kink, sp.Piecewise):
        return next((value for value, holds in kink.args if holds.xreplace(at) == sp.true), sp.nan)
    if isinstance(kink, (sp.Min, sp.Max)):
        return (min if isinstance(kink, sp.Min) else max)(kink.args, key=lambda arg: number(arg, at))
    if isinstance(kink, sp.Abs):
        side = sp.sign(number(kink.args[0], at))
        return kink.args[0] * sp.Integer(side) if side.is_extended_real else kink
    return kink.xreplace(at)


def branch(expr: sp.Expr, at: Values, *variables: sp.Symbol) -> sp.Expr:
    """The formula, analytic in the variables, that equals `expr` near `at`, which gives every symbol a value.

    Kinks in the parameters alone stay, since `at` is only a sample of their values.
    """
    return expr.replace(
        lambda node: isinstance(node, KINKS) and any(e.has(*variables) for e in switches(node)),
        lambda kink: piece(kink, at),
    )


def switches(expr: sp.Expr) -> set[sp.Expr]:
    """Expressions whose zeros hold every point where `expr` passes from one piece to another."""
    found = set()
    for node in expr.atoms(*KINKS):
        if isinstance(node, sp.Piecewise):
            relations = set().union(*(holds.atoms(sp.core.relational.Relational) for _, holds in node.args))
            found |= {relation.lhs - relation.rhs for relation in relations}
        elif isinstance(node, (sp.Min, sp.Max)):
            found |= {a - b for i, a in enumerate(node.args) for b in node.args[:i]}
        else:
            found.add(sp.sin(sp.pi * node.args[0]) if node.func in (sp.floor, sp.ceiling) else node.args[0])
    return found


def zeros(expr: sp.Expr, variable: sp.Symbol, a: sp.Expr, b: sp.Expr, values: Values) -> list[sp.Expr]:
    """The zeros of `expr` in (a, b), for parameters near `values`."""
    if not expr.has(variable) or expr.is_nonzero:
        return []
    lower, upper = number(a, values), number(b, values)
    if any(e.has(variable) for e in switches(expr)):
        ends = [a, *breaks(expr, variable, a, b, values), b]
        found = ends[1:-1]
        for left, right in pairwise(ends):
            at = {**values, variable: number(inside(left, right), values)}
            found += zeros(branch(expr, at, variable), variable, left, right, values)
        return found
    if expr.is_polynomial(variable):
        found = sp.roots(expr, variable, cubics=False, quartics=False, multiple=True)
        if len(found) < sp.degree(expr, variable):
            found = attempt(lambda: sp.real_roots(expr, variable))
    else:
        solved = attempt(lambda: sp.solveset(expr, variable, sp.Interval.open(a, b)))
        found = list(solved or ()) if isinstance(solved, sp.FiniteSet) or solved is sp.EmptySet else None
    if found is None:
        raise UnsupportedError(f"cannot list the points where {expr} vanishes and the formula may break")
    real = [z for z in found if abs(sp.im(number(z, values))) < _ROUNDING]
    return [z for z in real if lower + _ROUNDING < sp.re(number(z, values)) < upper - _ROUNDING]


def in_order(points: list[sp.Expr], values: Values) -> list[sp.Expr]:
    """The distinct points, from left to right."""
    places = {sp.re(number(p, values)).evalf(60): p for p in points}
    return [places[place] for place in sorted(places)]


def breaks(expr: sp.Expr, variable: sp.Symbol, a: sp.Expr, b: sp.Expr, values: Values) -> list[sp.Expr]:
    """The points of (a, b), in order, where `expr` may pass from one piece to another."""
    return in_order([z for switch in switches(expr) for z in zeros(switch, variable, a, b, values)], values)


def inside(a: sp.Expr, b: sp.Expr, share: sp.Expr = sp.Rational(37, 83)) -> sp.Expr:  # noqa: B008
    """A point of (a, b) with nothing special about it; it grows with `share`, which is in (0, 1)."""
    if a.is_infinite:
        return share if b.is_infinite else b - 1 + share
    return a + share if b.is_infinite else a + share * (b - a)


def ordered(expr: sp.Expr, x: sp.Symbol, y: sp.Symbol) -> sp.Expr:
    """`expr` for x < y: the kinks that this order decides are resolved."""
    gap = sp.Dummy(positive=True)
    return expr.replace(
        lambda node: isinstance(node, KINKS) and node.has(x) and node.has(y),
        lambda node: node.subs(y, x + gap).subs(gap, y - x),
    )
