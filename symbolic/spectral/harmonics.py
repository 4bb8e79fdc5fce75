"""The eigenfunctions of the Laplacian on a circle and on the sphere."""

import math
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import sympy as sp
from flint import arb

from ..balls import ball
from ..calculus.monomials import mean_power
from ..domains import Circle, Domain
from ..symbols import x
from .quadrature import integrate, nodes


def harmonics(domain: Domain, degree: Any) -> list[sp.Expr]:
    """An orthogonal basis of the real harmonics of one degree; on the sphere, polynomials in x1, x2, x3."""
    if isinstance(domain, Circle):
        angle = 2 * sp.pi * degree * x / domain.period
        return [sp.cos(angle), sp.sin(angle)] if degree else [sp.S.One]
    x1, x2, x3 = domain.coordinates
    found = []
    for m in range(degree, -1, -1):
        height = sp.legendre_poly(degree, x3, polys=True).diff((x3, m)).clear_denoms(convert=True)[1]
        around = sp.expand((x1 + sp.I * x2) ** m).as_real_imag()
        found += [
            part.as_content_primitive()[1] * height.primitive()[1].as_expr() for part in around if part != 0
        ]
    return found


def orthonormal_harmonics(domain: Domain, degree: Any) -> list[sp.Expr]:
    """The same, with unit norm in L2."""
    if isinstance(domain, Circle):
        return [sp.sqrt((2 if degree else 1) / domain.period) * p for p in harmonics(domain, degree)]

    squares = {p: sp.Poly(p, *domain.coordinates) ** 2 for p in harmonics(domain, degree)}
    return [
        p / sp.sqrt(4 * sp.pi * sum(c * mean_power(i, 3) for i, c in square.terms()))
        for p, square in squares.items()
    ]


def harmonic_coefficients(
    profile: Callable[[arb], arb],
    period: sp.Expr,
    degrees: Iterable[int],
    sharpness: float = 1,
    bits: int = 36,
) -> list[arb]:
    """The eigenvalues of an isotropic kernel, by quadrature in the logarithm of the angle.

    `period` is 0 for the sphere. The kernel has no features at angles below 1 / `sharpness`.
    """
    length = ball(period).real

    @cache
    def weighted(a: float, b: float) -> list[tuple[arb, arb]]:
        angles = [arb.pi() * u.exp() for u in nodes(a, b, bits)]
        if period:
            return [(u, u * length / arb.pi() * profile(u * length / (2 * arb.pi()))) for u in angles]
        return [(u, 2 * arb.pi() * u * u.sin() * profile(2 * (u / 2).sin())) for u in angles]

    def values(n: int, a: float, b: float) -> list[arb]:
        return [w * ((n * u).cos() if period else u.cos().legendre_p(n)) for u, w in weighted(a, b)]

    return [integrate(partial(values, n), bits, (-math.log(sharpness), 0), end=0).value for n in degrees]
