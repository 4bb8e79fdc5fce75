"""The roots of a constant-coefficient L, sorted into growing, decaying and neutral modes."""

from typing import NamedTuple

import sympy as sp

from ..balls import sign
from ..roots import Root, factors, simple_roots
from ..symbols import z


class Mode(NamedTuple):
    """The root alpha + i beta with its conjugate. If parameters hide whether a root is real, beta is 0."""

    alpha: sp.Expr
    beta: sp.Expr
    multiplicity: int
    side: int  # the sign of the real part
    rate: sp.Expr = sp.S.Zero  # |alpha| + i beta, as it was found

    @property
    def root(self) -> sp.Expr:
        return self.alpha + sp.I * self.beta


def modes(polynomial: sp.Expr, signed: bool) -> list[Mode]:
    """The modes of an even polynomial in z. Only if `signed` is `side` right for all parameter values."""
    found, seen = [], set()
    for factor, count in factors(polynomial, z).items():
        c = factor.all_coeffs()
        if sp.expand(factor.as_expr()) in seen:
            continue
        seen.add(sp.expand(sp.Poly([a * (-1) ** k for k, a in enumerate(c)], z).as_expr()))
        for rate in _rates(c, signed):
            alpha, beta = real_parts(rate)
            if alpha == 0:
                unit = -1 if _is_negative(beta) else 1
                found.append(Mode(alpha, unit * beta, count, 0, unit * rate))
            elif not _is_negative(beta):
                found += [Mode(-alpha, beta, count, -1, rate), Mode(alpha, beta, count, 1, rate)]
    return sorted(found, key=lambda mode: (mode.root != 0, abs(mode.side)))


def _is_negative(value: sp.Expr) -> bool:
    return value.could_extract_minus_sign() if value.free_symbols else sign(value) < 0


def _rates(c: list[sp.Expr], signed: bool) -> list[sp.Expr]:
    """Of each pair of roots +-rho that a monic factor gives L, the one with real part >= 0."""
    degree, even = len(c) - 1, not any(c[1::2]) and len(c) % 2
    roots = simple_roots(sp.Poly(c, z, domain=sp.EX))
    if degree > 2 and not any(c[1:-1]) and not roots[0].has(Root):  # the roots of a binomial have plain signs
        sides = [sp.sign(sp.re(root)) or sp.sign(sp.im(root)) for root in roots]
        if all(side.is_number for side in sides):
            return [side * root for side, root in zip(sides, roots, strict=True) if side > 0 or not even]
    if even and degree > 4:
        return [sp.sqrt(Root(j, *c[::-2])) for j in range(degree // 2)]
    if even:  # square roots are principal, and each pair is listed with its negative first
        return [
            root for j, root in enumerate(roots) if any(sp.expand(root + other) == 0 for other in roots[:j])
        ]
    if not any(a.free_symbols for a in c):
        return [root * (sign(root) or 1) for root in roots]
    if degree == 1 or (degree == 2 and c[2].is_positive):  # then all real parts have the sign of -c[1]
        if c[1].is_positive or c[1].is_negative or not signed:
            return roots if c[1].is_negative else [-root for root in roots]
        return [root + (c[1] + sp.Abs(c[1])) / degree for root in roots]
    return [sp.sqrt(root**2) if signed else root for root in roots]


def real_parts(root: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    beta = sp.expand_mul(root).coeff(sp.I)
    alpha = sp.expand_mul(root - sp.I * beta)
    if root.free_symbols:
        return (alpha, beta) if beta != 0 and beta.is_real else (root, sp.S.Zero)
    if not root.has(Root) and sign(sp.I * alpha) == sign(sp.I * beta) == 0:
        return (alpha if sign(alpha) else sp.S.Zero), beta
    if sign(sp.I * root) == 0:
        return root, sp.S.Zero
    return (sp.re(root, evaluate=False) if sign(root) else sp.S.Zero), sp.im(root, evaluate=False)
