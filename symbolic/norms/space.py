"""Norms on R^d: squared derivatives for a differential operator, and Parseval's identity otherwise."""

from functools import cache
from itertools import pairwise

import sympy as sp

from ..balls import is_zero
from ..calculus.integrals import by_rules
from ..calculus.monomials import multi_indices
from ..calculus.signs import steady_sign
from ..calculus.terms import real_form, summed, terms
from ..effort import attempt
from ..errors import UnsupportedError
from ..formulas.transforms import spectrum
from ..kernel import Kernel
from ..symbols import coordinates, r, s
from .convergence import require_integrable
from .integrals import integral
from .line import Pieces, positive_integral, singular
from .membership import Membership, Outside
from .polar import Polar, radius
from .written import powers


def space_norm(kernel: Kernel, function: sp.Expr, conditions: Membership) -> sp.Expr:
    penalty, d = kernel.penalty, kernel.domain.dimension
    function = _without_polynomial(kernel, function)
    if function == 0:
        return function
    if penalty.order is not None:
        return _energy(function, d, powers(penalty.symbol), conditions)
    if (square := _squared_transform(function, d)) is not None:
        return _parseval(penalty.symbol, square, d, conditions) / (2 * sp.pi) ** d
    # No transform is known, but the symbol may dominate a power of s whose norm is infinite.
    if steady_sign(penalty.symbol.subs(s, 0)) == 1:
        limits = {j: attempt(lambda j=j: sp.limit(penalty.symbol / s**j, s, sp.oo)) for j in (0, 1, 2, 4)}
        below = [j for j, limit in limits.items() if limit is not None and limit.is_extended_positive]
        for j in sorted({*below[:1], *below[-1:]}):
            _energy(function, d, [(j, sp.S.Zero)], Membership())
    raise UnsupportedError("the Fourier transform of the function is not known here, so neither is its norm")


def _parseval(symbol: sp.Expr, square: sp.Expr, d: int, conditions: Membership) -> sp.Expr:
    """The integral of symbol(|k|^2) times the squared transform."""
    polar, xs = Polar(d), coordinates(d)
    if d == 1:
        density = 2 * square.subs(xs[0], radius)
    elif (parts := polar.read(square, shift=False)) is not None:
        density = polar.shell(sp.Add(*(monomial * part for monomial, part in parts.items())))
    else:
        length = sp.Add(*(c**2 for c in xs))
        return _iterated(symbol.subs(s, length) * square.subs(radius, sp.sqrt(length)), d, conditions)
    return positive_integral(symbol.subs(s, radius**2) * density, radius, sp.S.Zero, sp.oo, conditions)


def _iterated(g: sp.Expr, d: int, conditions: Membership) -> sp.Expr:
    """The integral of an analytic g >= 0 over R^d, one coordinate at a time."""
    for v in coordinates(d):
        if singular(g, v):
            raise UnsupportedError(
                "on R^d an integrand with kinks or poles must be radial, or a product over coordinates"
            )
        require_integrable(g, v, -sp.oo, sp.oo, conditions)
        g = by_rules(g, v, -sp.oo, sp.oo) or integral(g, v, -sp.oo, sp.oo, conditions)
    return real_form(g)


def _without_polynomial(kernel: Kernel, function: sp.Expr) -> sp.Expr:
    """The function less its part in the null space. Outside if it holds other polynomials or waves."""
    xs = kernel.domain.coordinates
    if not all(n.is_polynomial(*xs) for n in kernel.null_space):
        raise UnsupportedError("norms are not found when the symbol vanishes away from 0")
    top = max((sp.total_degree(n, *xs) for n in kernel.null_space), default=-1)

    def free(term: sp.Expr) -> bool:
        return bool(term.is_polynomial(*xs)) and not term.has(r) and sp.total_degree(term, *xs) <= top

    parts = [sp.expand(a) if a.is_polynomial(*xs) and not a.has(r) else a for a in sp.Add.make_args(function)]
    function = sp.Add(*(term for part in parts for term in sp.Add.make_args(part) if not free(term)))
    if function.has(r):
        return function
    waves = {
        (g, h): c for (g, h), c in terms(function, *xs).items() if g.is_polynomial(*xs) and _is_wave(h, xs)
    }
    rest = summed({key: c for key, c in terms(function, *xs).items() if key not in waves})
    if any(not free(summed({key: c})) for key, c in waves.items()) and (rest == 0 or _decays(rest, len(xs))):
        raise Outside
    return function


def _is_wave(h: sp.Expr, xs: tuple[sp.Symbol, ...]) -> bool:
    return (
        h == 0
        or bool(h.is_polynomial(*xs))
        and sp.total_degree(h, *xs) == 1
        and bool(sp.expand(h / sp.I).is_real)
    )


def _decays(function: sp.Expr, d: int) -> bool:
    """Whether the function's transform is a function, which no wave's delta can cancel."""
    return _squared_transform(function, d) is not None


def _energy(function: sp.Expr, d: int, orders: list[tuple[int, sp.Expr]], conditions: Membership) -> sp.Expr:
    """The sum of c_j times the integral of |Grad^j f|^2. Each of these must be finite."""
    polar, xs = Polar(d), coordinates(d)
    if d > 1 and (parts := polar.read(function)) is not None:
        # Away from the origin, which is too small to carry a delta in L^2 if d > 1.
        for part in parts.values():
            Pieces.of(part, radius, sp.S.Zero, sp.oo).require_smooth(orders[0][0], conditions)
        pieces = _radial_pieces(parts)
        shells = cache(lambda g, j: polar.shell(polar.gradient_squared(g, j)))
        for j, _ in orders:
            pieces.require_finite(lambda g, j=j: shells(g, j), conditions)
        return pieces.integral(lambda g: sp.Add(*(c * shells(g, j) for j, c in orders)), conditions)
    function = function.subs(r, sp.sqrt(sp.Add(*(c**2 for c in xs))))
    factors = {xs[0]: function, "coeff": 1} if d == 1 else sp.separatevars(function, xs, dict=True)
    if factors is not None:
        lines = [Pieces.of(factors[c], c, -sp.oo, sp.oo) for c in xs]
        for line in lines:
            line.require_smooth(orders[0][0], conditions)
        products = [(c * count, index) for j, c in orders for count, index in multi_indices(d, j)]
        return factors["coeff"] ** 2 * _separated(lines, products, conditions)
    if any(singular(function, c) for c in xs):
        raise UnsupportedError(
            "on R^d a function with kinks or poles must be radial, or a product over coordinates"
        )

    def squares(j: int) -> sp.Expr:
        return sp.Add(*(n * function.diff(*zip(xs, i, strict=True)) ** 2 for n, i in multi_indices(d, j)))

    return sp.Add(*(c * _iterated(squares(j), d, conditions) for j, c in orders))


def _radial_pieces(parts: dict[sp.Expr, sp.Expr]) -> Pieces:
    return Pieces.of(sp.Add(*(monomial * part for monomial, part in parts.items())), radius, sp.S.Zero, sp.oo)


def _separated(
    lines: list[Pieces], products: list[tuple[sp.Expr, tuple[int, ...]]], conditions: Membership
) -> sp.Expr:
    """The sum of c times the product over the coordinates of the integrals of a squared derivative."""
    kept = [
        (c, list(enumerate(index)))
        for c, index in products
        if not any(
            all(is_zero(g.diff(line.v, n)) for g in line.formulas)
            for line, n in zip(lines, index, strict=True)
        )
    ]
    squares = {(i, n): lambda g, i=i, n=n: g.diff(lines[i].v, n) ** 2 for _, index in kept for i, n in index}
    for (i, _), square in squares.items():
        lines[i].require_finite(square, conditions)
    value = cache(lambda i, n: lines[i].integral(squares[i, n], conditions))
    return sp.Add(*(c * sp.Mul(*(value(i, n) for i, n in index)) for c, index in kept if c != 0))


def _squared_transform(function: sp.Expr, d: int) -> sp.Expr | None:
    """|f^(k)|^2, where the coordinates and the radius stand for those of k."""
    transform = _polar_transform(function, Polar(d))
    if transform is None and (transform := _iterated_transform(function, d)) is None:
        return None
    return summed(terms(transform * transform.subs(sp.I, -sp.I), radius, *coordinates(d)))


def _polar_transform(function: sp.Expr, polar: Polar) -> sp.Expr | None:
    """Multiplying by a coordinate is i times a derivative of the transform."""
    total = sp.S.Zero
    for monomial, part in (polar.read(function) or {sp.S.One: sp.S.One}).items():
        if (transform := spectrum(part.subs(radius, r), polar.d)) is None:
            return None
        transform = transform.subs(s, radius**2)
        for c in polar.used(monomial):
            for _ in range(sp.degree(monomial, c)):
                transform = sp.I * polar.partial(transform, c)
        total += transform
    return total


def _iterated_transform(function: sp.Expr, d: int) -> sp.Expr | None:
    """The transform of an integrable sum of exponentials and Gaussians, one coordinate at a time."""
    xs, k = coordinates(d), sp.Dummy(real=True)
    if function.has(r) or d > 1 and any(singular(function, c) for c in xs):
        return None
    for v in xs:
        pieces = (
            Pieces.of(function, v, -sp.oo, sp.oo) if d == 1 else Pieces(v, (-sp.oo, sp.oo), (function,), {})
        )
        for way, tail in ((-1, pieces.formulas[0]), (1, pieces.formulas[-1])):
            for _, h in terms(tail, v):
                rate = sp.LC(h.subs(v, way * v), v) if h.is_polynomial(v) else sp.S.Zero
                if rate.free_symbols & {*xs} or steady_sign(sp.re(rate)) != -1:
                    return None
        spans = zip(pieces.formulas, pairwise(pieces.ends), strict=True)
        values = [by_rules(g * sp.exp(-sp.I * k * v), v, a, b) for g, (a, b) in spans]
        if None in values:
            return None
        function = sp.Add(*values).subs(k, v)
    return function
