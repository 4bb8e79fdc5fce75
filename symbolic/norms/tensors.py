"""Norms in a tensor product, where |g(p) h(p')| = |g| |h|."""

from itertools import product

import sympy as sp

from ..calculus.matrices import reduced
from ..errors import UnsupportedError
from ..functionals import Functional
from ..kernel import Kernel
from ..penalty import Penalty
from ..symbols import coordinates, f, r, x
from .finite_rank import require_independent


def tensor_written(penalties: list[Penalty]) -> sp.Expr:
    """One term for each way to pick a square from every factor's penalty."""
    if not all(p.is_ode for p in penalties):
        raise UnsupportedError(
            "a tensor product's norm is written out for differential factors in one dimension"
        )
    xs, total = coordinates(len(penalties)), []
    for squares in product(*((*p.terms, *p.plus) for p in penalties)):
        value, weight, limits = f(*xs), sp.S.One, []
        for q, v, penalty in sorted(
            zip(squares, xs, penalties, strict=True), key=lambda item: isinstance(item[0].of, Functional)
        ):
            weight, ends = weight * q.weight.subs(x, v), (v, *penalty.domain.span)
            if isinstance(q.of, Functional):
                mean = sp.Integral(q.of.density.subs(x, v) * value, ends) if q.of.density != 0 else 0
                value = sp.Add(mean, *(c * value.diff(v, n).subs(v, at) for c, n, at in q.of.points))
            else:
                value = sp.Add(*(c.subs(x, v) * value.diff(v, n) for n, c in enumerate(q.of.coefficients)))
                limits.append(ends)
        total.append(sp.Integral(weight * value**2, *limits) if limits else weight * value**2)
    return sp.Add(*total)


def tensor_norm(first: Kernel, second: Kernel, function: sp.Expr) -> sp.Expr:
    """With f the sum of g_i h_i over as few terms as can be, the sum of <g_i, g_j> <h_i, h_j>."""
    d = first.domain.dimension
    xs = coordinates(d + second.domain.dimension)
    function, entries = function.subs(r, sp.sqrt(sum(c**2 for c in xs))), {}
    own = [
        dict(zip(xs[:d], first.domain.coordinates, strict=True)),
        dict(zip(xs[d:], second.domain.coordinates, strict=True)),
    ]
    for term in sp.Add.make_args(sp.expand(function, trig=True) if function != 0 else sp.S.Zero):
        c, rest = sp.factor(term).as_independent(*xs, as_Add=False)
        h, g = rest.as_independent(*xs[:d], as_Add=False)
        if g.has(*xs[d:]):
            raise UnsupportedError(
                "in a tensor product, norms are found for sums of products of functions of each input"
            )
        key = (g.xreplace(own[0]), h.xreplace(own[1]))
        entries[key] = entries.get(key, 0) + c
    gs, hs = (list(dict.fromkeys(key[n] for key in entries)) for n in (0, 1)) if function != 0 else ([], [])
    matrix = sp.Matrix(len(gs), len(hs), lambda i, j: entries.get((gs[i], hs[j]), 0))
    echelon, pivots = reduced(matrix)
    sides = [
        (first, [matrix[:, j].dot(gs) for j in pivots]),
        (second, [row.dot(hs) for row in map(echelon.row, range(len(pivots)))]),
    ]
    for kernel, functions in sides:
        require_independent(functions, kernel.domain)
    if any(kernel.norm2(g) == sp.oo for kernel, functions in sides for g in functions):
        return sp.oo
    pairs = product(range(len(pivots)), repeat=2)
    return sp.factor(sp.Add(*(sp.Mul(*(kernel.inner(g[i], g[j]) for kernel, g in sides)) for i, j in pairs)))
