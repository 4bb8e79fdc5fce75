"""From the text of a formula to its structure, with no test of positivity."""

import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import sympy as sp
from flint import ctx

from ..balls import KINKS, ball, is_zero, sign
from ..calculus.pieces import breaks, inside, ordered
from ..calculus.terms import summed, terms
from ..domains import Circle, Domain, Interval, Space, Sphere
from ..effort import attempt
from ..errors import NoKernelError, ParseError, UnsupportedError
from ..symbols import Values, dot, parameters_of, r, sample, t, trials, x, y
from ..text import parse_formula
from .forms import DotProduct, Features, Periodic, Radial, TwoPoint, Zonal, distance, pair, scalar_product

MAX_FEATURES = 1000


def parse_kernel(formula: Any, domain: Domain, variables: Any = None) -> sp.Expr:
    """The formula in the standard variables of its domain."""
    if isinstance(domain, Sphere):
        names, single = {"t": t, "dot": t}, "t"
    else:
        left, right = pair(
            domain.dimension if re.search(r"[xy]\d", str(formula)) else min(domain.dimension, 2)
        )
        names, single = {v.name: v for v in (r, dot, *left, *right)}, "r"
    given = re.split(r"[,\s]+", variables.strip()) if isinstance(variables, str) else variables or ()
    if not isinstance(given, Mapping):
        given = list(given)
        if len(given) > 2:
            raise ParseError("variables holds one name for the distance, or two for the points, or is a dict")
        given = dict(zip(given, [single] if len(given) == 1 else ["x", "y"], strict=False))
    if unknown := [str(role) for role in given.values() if str(role) not in names]:
        raise ParseError(
            f"on {domain} a variable can stand for {', '.join(list(names)[:8])}, not for {unknown[0]}"
        )
    expr = parse_formula(formula, names | {str(name): names[str(role)] for name, role in given.items()})
    if expr.has(sp.oo, -sp.oo):
        raise NoKernelError("a kernel's formula must be finite")
    return expr


def form_of(expr: sp.Expr, domain: Domain) -> Radial | TwoPoint:
    """The Form of a formula in the standard variables: isotropic, if the formula is seen to be."""
    d = domain.dimension
    left, right = pair(d if expr.free_symbols - {r, t, *parameters_of(expr)} else 1)
    if isinstance(domain, Sphere):
        form = Zonal.of(expr)
    elif isinstance(domain, Space) and not expr.has(dot, *left, *right):
        form = Radial(expr, d)
    elif isinstance(domain, Space):
        full = expr.xreplace({r: distance(left, right), dot: scalar_product(left, right)})
        swap = dict(zip(left + right, right + left, strict=True))
        if expr.has(*swap) and not _vanishes(full - full.xreplace(swap)):
            raise NoKernelError("the formula is not symmetric: it changes when the two points are swapped")
        form = TwoPoint(full, d) if expr.has(*swap) else DotProduct(full, d, None, expr)
    else:
        form = _one_dimensional(expr.xreplace({dot: x * y}), domain)
    _require_real(form, domain)
    return form


def _vanishes(expr: sp.Expr) -> bool:
    """Whether a formula is zero in every orthant and at every scale, where a kink may hide a difference."""
    return is_zero(expr) and not (
        expr.has(*KINKS) and any(sign(expr, at) for at in trials(expr.free_symbols))
    )


def _one_dimensional(expr: sp.Expr, domain: Domain) -> Radial | TwoPoint:
    period = domain.period if isinstance(domain, Circle) else None
    if expr.has(x, y):
        expr = ordered(expr.xreplace({r: y - x if period is None else period + x - y}), x, y)
        shifted = expr.xreplace({y: x + r}).replace(lambda e: e.is_Add and e.is_polynomial(x), sp.expand)
        if shifted.has(x) and is_zero(shifted.diff(x).replace(sp.DiracDelta, lambda *_: 1)):
            shifted = sp.factor_terms(summed(terms(shifted, x)))
        if shifted.has(x) or period is not None and not _is_even(shifted, period):
            return TwoPoint(expr, 1, period)
        expr = shifted
    if period is None:
        return Radial(expr)
    if not _is_even(expr, period):
        raise NoKernelError(
            "the formula is not symmetric: on the circle r is (x - y) mod period, so it must not change when "
            "r becomes period - r; the length of the shorter arc is Min(r, period - r)"
        )
    return Periodic(expr, period=period)


def _is_even(formula: sp.Expr, period: sp.Expr) -> bool:
    """Whether r may become period - r. Every piece of the formula is tried, however short."""
    defect = formula - formula.subs(r, period - r)
    arcs = [period * sp.Rational(n, 211) for n in (2, 17, 41, 73, 101)]
    cuts = attempt(lambda: breaks(defect, r, sp.S.Zero, period, sample(sp.Tuple(defect, period), r)))
    if cuts:
        arcs += [inside(left, right) for left, right in pairwise((sp.S.Zero, *cuts, period))]
    return all(is_zero(defect.subs(r, arc)) for arc in arcs)


def _require_real(form: Radial | TwoPoint, domain: Domain) -> None:
    """Refuse a formula that is complex or undefined at ordinary points, or unbounded on the diagonal."""
    parameters = parameters_of(form.formula, *domain.sizes)
    places = [sp.Rational(n, 97) for n in (1, 23, 58, 96)]
    a, b = domain.span
    if isinstance(form, Radial):
        form.at_zero()
        top = sp.Integer(2) if isinstance(domain, Sphere) else b - a
        samples = [{r: top * u if top.is_finite else (u / (1 - u)) ** 2} for u in places]
    else:
        low, high = (a if a.is_finite else sp.Min(b, 0) - 9), (b if b.is_finite else sp.Max(a, 0) + 9)
        line = [inside(low, high, u) for u in places]
        points = [[line[(i + j) % 4] for j in range(form.dimension)] for i in range(4)]
        samples = [form.bind(p, q) for i, p in enumerate(points) for q in points[i + 1 :]]
        form.value(tuple(points[1]), tuple(points[1]))

    def fails(at: Values, values: Values) -> bool:
        with ctx.workprec(256):
            value = ball(form.formula, values | {v: c.xreplace(values) for v, c in at.items()})
        return not value.is_finite() or 0 not in value.imag

    for at in samples:
        if all(fails(at, values) for values in trials({*parameters})):
            where = ", ".join(f"{v} = {c.evalf(3)}" for v, c in list(at.items())[:6])
            raise NoKernelError(f"the formula is not real and finite on {domain}: see {where}")


def read_features(
    features: Any, weights: Any, domain: Domain
) -> tuple[tuple[sp.Expr, ...], tuple[sp.Expr, ...]]:
    """The features, as functions of the coordinates, and their weights."""
    features = [features] if isinstance(features, str | sp.Expr) else list(features)
    weights = [1] * len(features) if weights is None else weights
    weights = list(weights) if hasattr(weights, "__len__") and not isinstance(weights, str) else [weights]
    if not 0 < len(features) <= MAX_FEATURES:
        raise ParseError(f"give between 1 and {MAX_FEATURES} features, not {len(features)}")
    if len(weights) != len(features):
        raise ParseError(f"there are {len(features)} features but {len(weights)} weights")
    return tuple(parse_formula(g, domain.coordinates) for g in features), tuple(map(parse_formula, weights))


def features_form(features: tuple[sp.Expr, ...], weights: tuple[sp.Expr, ...], domain: Domain) -> Features:
    """The Form of the sum of weight * feature(p) * feature(q)."""
    for weight in weights:
        if weight.is_nonnegative is False or weight.is_finite is False:
            raise NoKernelError(
                f"the weight {weight} is negative or not real, so the sum need not be a kernel"
            )
        if weight.is_nonnegative is None:
            raise UnsupportedError(f"the weight {weight} may be negative; give it a name or a value")
    left, right = pair(domain.dimension)
    move = dict(zip(left, right, strict=True))
    formula = sp.Add(*(w * g * g.xreplace(move) for g, w in zip(features, weights, strict=True)))
    form = Features(formula, domain.dimension, getattr(domain, "period", None), features, weights)
    for g in features:
        _require_real(
            TwoPoint(g, domain.dimension),
            Interval(-sp.S.One, sp.S.One) if isinstance(domain, Sphere) else domain,
        )
    return form
