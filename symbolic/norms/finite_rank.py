"""Norms for a kernel of finite rank: the least weighted sum of squared coefficients."""

from itertools import product

import sympy as sp
from flint import acb_mat, ctx

from ..balls import ball
from ..calculus.pieces import inside, ordered
from ..calculus.terms import Terms, real_form, summed, terms
from ..domains import Domain, Sphere
from ..errors import UnsupportedError
from ..formulas.forms import distance, pair, scalar_product
from ..kernel import Kernel
from ..symbols import dot, generic_values, parameters_of, r, t, x, y
from .membership import Membership

MAX_RANK = 120


def _reduced(expr: sp.Expr, domain: Domain, variables: tuple[sp.Symbol, ...]) -> Terms:
    """The terms, with x3^2 = 1 - x1^2 - x2^2 on the sphere."""
    if isinstance(domain, Sphere) and expr.is_polynomial(*variables):
        expr = sp.rem(sp.expand(expr), scalar_product(variables, variables) - 1, variables[-1])
    return terms(expr, *variables)


def finite_rank(kernel: Kernel) -> tuple[list[tuple[sp.Expr, sp.Expr]], sp.Matrix] | None:
    """Terms e_i and a matrix C with k(p, q) = e(p)' C e(q), or None if the formula does not separate."""
    domain = kernel.domain
    left, right = pair(domain.dimension)
    product, gap = scalar_product(left, right), distance(left, right)
    expr = kernel.expr.xreplace({t: product, dot: product, r: gap})
    expr = ordered(expr, x, y) if domain.dimension == 1 else expr
    first, entries = _reduced(expr, domain, left), {}
    if len(first) > MAX_RANK or any(sp.Tuple(*key).has(*right) for key in first):
        return None
    for key, c in first.items():
        for other, value in _reduced(c.xreplace(dict(zip(right, left, strict=True))), domain, left).items():
            entries[key, other] = value
    keys = sorted({key for both in entries for key in both}, key=sp.default_sort_key)
    matrix = sp.Matrix(len(keys), len(keys), lambda i, j: entries.get((keys[i], keys[j]), 0))
    return (keys, matrix) if (matrix - matrix.T).expand().is_zero_matrix else None


def finite_rank_norm(kernel: Kernel, function: sp.Expr, conditions: Membership) -> sp.Expr:
    """With f = e' a and a = C w, the squared norm is w' C w."""
    domain, found = kernel.domain, finite_rank(kernel)
    if found is None:
        raise UnsupportedError(f"norms are found for features with at most {MAX_RANK} terms in all")
    (keys, matrix), given = found, _reduced(function, domain, domain.coordinates)
    extra = [key for key in given if key not in keys]
    require_independent([summed({key: sp.S.One}) for key in keys + extra], domain)
    for key, other in product(extra, keys + extra):
        if key != other and parameters_of(*key, *other):
            conditions.unless_zero(_gap(key, other, domain))
    target = sp.Matrix([given.get(key, 0) for key in keys])
    for miss in [given[key] for key in extra] + [v.dot(target) for v in matrix.nullspace()]:
        conditions.zero(real_form(sp.expand(miss * miss.subs(sp.I, -sp.I))))
    pivots = list(matrix.rref()[1])
    part = target.extract(pivots, [0])
    return (
        real_form(sp.expand(part.dot(matrix.extract(pivots, pivots).LUsolve(part)))) if pivots else sp.S.Zero
    )


def _gap(first: tuple[sp.Expr, sp.Expr], second: tuple[sp.Expr, sp.Expr], domain: Domain) -> sp.Expr:
    """An expression in the parameters that vanishes wherever two terms g exp(h) become proportional."""
    (g, h), (G, H), xs = first, second, domain.coordinates
    slopes = (sp.together(sp.powsimp(g.diff(v) / g - G.diff(v) / G) + (h - H).diff(v)) for v in xs)
    parts = [c for slope in slopes for c in terms(sp.numer(slope), *xs).items()]
    if any(parameters_of(*key) for key, _ in parts):
        raise UnsupportedError(
            "whether the features span the function depends on the parameters; give them values"
        )
    return sp.Add(*(sp.expand(c * c.subs(sp.I, -sp.I)) for _, c in parts))


def require_independent(functions: list[sp.Expr], domain: Domain) -> None:
    """Coefficients can be compared only if the terms are linearly independent, as a determinant shows."""
    xs, rows = domain.coordinates, []
    values = generic_values(sorted(sp.Tuple(*functions, *domain.sizes).free_symbols - {*xs}, key=str))
    with ctx.workprec(4096):
        for i in range(len(functions)):
            point = [c * (-1) ** (i >> j) for j, c in enumerate(generic_values(xs, 100 + i).values())]
            if isinstance(domain, Sphere):
                point = [c / sp.sqrt(sum(c**2 for c in point)) for c in point]
            elif any(end.is_finite for end in domain.span):
                a, b = domain.span
                share = sp.Rational(2 * i + 1, 2 * len(functions)) + abs(point[0]) / (41 * len(functions))
                stretch = 1 if (b - a).is_finite else 9 if a.is_finite else -9
                point = [inside(a, b, stretch * share).xreplace(values)]
            rows.append([ball(g, values | dict(zip(xs, point, strict=True))) for g in functions])
        if rows and not abs(acb_mat(rows).det()) > 0:
            raise UnsupportedError(
                "cannot tell whether the function is a combination of the features; simplify them"
            )
