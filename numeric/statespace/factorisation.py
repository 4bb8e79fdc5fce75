"""Spectral factorisation in ball arithmetic: the integral in a penalty is that of c (Qf)^2, up to end terms.

Polynomials are lists of coefficients from the constant up. The jet of f is (f, f', ..., f^(m-1)).
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import sympy as sp
from flint import acb, acb_poly, arb, arb_mat

from ...symbolic.balls import ball
from ...symbolic.errors import UnsupportedError
from ...symbolic.ode.exponentials import exponential_terms
from ...symbolic.roots import roots
from ...symbolic.symbols import s
from . import Declined

Vector = list[arb]
Squares = list[tuple[arb, Vector]]  # the sum of weight * (vector . z)^2


def real(expr: sp.Expr) -> arb:
    return ball(expr).real


def monic(zeros: Iterable[acb]) -> Vector:
    """The real polynomial with these zeros, which come in conjugate pairs."""
    return [c.real for c in acb_poly.from_roots(list(zeros)).coeffs()]


def stable_zeros(symbol: sp.Expr) -> list[acb]:
    """The zeros of Q, none with a positive real part, such that symbol(k^2) = c |Q(ik)|^2."""
    zeros: list[acb] = []
    for root, count in roots(symbol, s).items():
        value = ball(root)
        if 0 in value:
            zeros += [acb(0)] * count
        elif 0 in value.imag and value.real > 0:
            if count % 2:
                raise Declined("the symbol of L changes sign, so it has no real spectral factor")
            zeros += [acb(0, value.real.sqrt()), acb(0, -value.real.sqrt())] * (count // 2)
        else:
            zeros += [-(-value).sqrt()] * count
    return zeros


def with_common_zeros(zeros: list[acb], terms: Squares, fastest: float) -> list[acb]:
    """Mirror those zeros, up to the rate `fastest`, whose images are zeros of every component of P.

    Such an exponential costs nothing. With the stable Q it would do so only by cancelling an end term.
    """
    components, chosen = [acb_poly(coefficients) for _, coefficients in terms], []
    for zero in zeros:
        if 0 < -zero.real < fastest and all(0 in component(-zero) for component in components):
            components, zero = [divmod(component, acb_poly([zero, 1]))[0] for component in components], -zero
        chosen.append(zero)
    return chosen


def exponents(densities: Iterable[sp.Expr]) -> list[acb]:
    """The zeros of the least polynomial in D that annihilates every density."""
    try:
        terms = [term for density in densities for term in exponential_terms(density)]
    except UnsupportedError as error:
        raise Declined("a density is not a sum of polynomials times exponentials") from error
    zeros: list[acb] = []
    for _, power, exact in terms:
        rate = ball(exact)
        zeros += [rate] * (power + 1 - sum(rate.overlaps(zero) for zero in zeros))
    return zeros


def form(squares: Squares, size: int) -> arb_mat:
    """The matrix of a sum of squares."""
    total = arb_mat(size, size)
    for weight, vector in squares:
        column = arb_mat(size, 1, [*vector, *[0] * (size - len(vector))])
        total += weight * column * column.transpose()
    return total


def end_form(squares: Squares, m: int) -> arb_mat:
    """B such that the derivative of z'Bz along the jet z is the sum of squares of operators, if any is."""
    M = form(squares, m + 1)
    B = arb_mat(m, m)
    for i in reversed(range(m)):
        for j in range(m):
            B[i, j] = M[i + 1, j] - (B[i + 1, j - 1] if i + 1 < m and j > 0 else 0)
    return B


def diagonalised(M: arb_mat, sizes: Sequence[arb]) -> Iterator[tuple[arb, Vector]]:
    """A symmetric matrix as signed squares, by Lagrange's reduction with pivots judged at `sizes`."""
    m = M.nrows()
    directions = [arb_mat(m, 1, [sizes[k] * (k == i) for k in range(m)]) for i in range(m)]
    directions += [(u + sign * v) / 2 for u, v in combinations(directions, 2) for sign in (1, -1)]
    for _ in range(m):
        values = [(v.transpose() * M * v)[0, 0] for v in directions]
        pivot, v = max(zip(values, directions, strict=True), key=lambda pair: pair[0].abs_lower())
        if 0 in pivot:
            return
        image = M * v
        yield 1 / pivot, image.entries()
        M = M - image * image.transpose() / pivot
