"""Eigenpairs on an interval in floats, by the Rayleigh-Ritz method with piecewise polynomials."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import sympy as sp
from flint import arb, arb_mat, ctx
from numpy.polynomial import chebyshev, legendre

from ..balls import ball, to_accuracy
from ..domains import Circle
from ..errors import UnsupportedError
from ..form import Form
from ..functionals import Functional
from ..penalty import Penalty
from ..symbols import x

MOST_UNKNOWNS = 900
TOLERANCE = 1e-10


@dataclass(frozen=True)
class Modes:
    """Eigenvalues `mu`, and on each piece the eigenfunctions' Legendre coefficients, in columns."""

    mu: np.ndarray
    pieces: list[tuple[sp.Expr, sp.Expr]]
    coefficients: list[np.ndarray]

    def function(self, i: int, operator: list[float] | None = None) -> sp.Expr:
        """Eigenfunction i: in exponentials if L's constant coefficients are given, else as a series."""
        series = [c[:, i] for c in self.coefficients]
        values = np.concatenate([legendre.legval(np.linspace(-1, 1, 401), c) for c in series])
        size = abs(values).max()
        sign, parts = np.sign(values[np.argmax(abs(values) > 0.01 * size)]), []
        shifted = operator and [operator[0] - 1 / self.mu[i], *operator[1:]]
        for (a, b), c in zip(self.pieces, series, strict=True):
            waves = _in_waves(sign * c, a, b, size, shifted) if shifted else None
            parts.append((_in_chebyshev(sign * c, a, b, size) if waves is None else waves, x <= b))
        return sp.Piecewise(*parts[:-1], (parts[-1][0], True))


def _in_chebyshev(series: np.ndarray, a: sp.Expr, b: sp.Expr, size: float) -> sp.Expr:
    # As cos(j acos u), which stays accurate in floats where the expanded polynomial would not.
    u = chebyshev.chebpts1(len(series))
    c = chebyshev.chebfit(u, legendre.legval(u, series), len(series) - 1)
    angle = sp.acos((2 * x - a - b) / (b - a))
    return sp.Add(*(sp.Float(v) * sp.cos(j * angle) for j, v in enumerate(c) if abs(v) > 1e-13 * size))


def _in_waves(
    series: np.ndarray, a: sp.Expr, b: sp.Expr, largest: float, polynomial: list[float]
) -> sp.Expr | None:
    """The function as a constant plus solutions of the differential equation, if it is such a combination."""
    u = chebyshev.chebpts1(2 * len(series))
    at, wanted = (u + 1) * float(b - a) / 2, legendre.legval(u, series)
    basis = [(sp.S.One, np.ones_like(u))]
    for z in np.roots(polynomial[::-1]):
        rate, frequency = (0.0 if abs(part) < 1e-9 * abs(z) else float(part) for part in (z.real, z.imag))
        end = b if rate > 0 else a  # so that no term exceeds 1
        if abs(rate * float(end)) > 300:  # SymPy draws exp(-rate end) out, and floats would overflow
            return None
        envelope = sp.exp(sp.Mul(rate, x - end, evaluate=False), evaluate=False) if rate else sp.S.One
        size = np.exp(rate * (at - float(end - a)))
        wave, numeric = (sp.cos, np.cos) if frequency >= 0 else (sp.sin, np.sin)
        basis.append((envelope * wave(abs(frequency) * (x - a)), size * numeric(abs(frequency) * at)))
    columns = np.array([values for _, values in basis]).T
    c = np.linalg.lstsq(columns, wanted)[0]
    c[abs(c) < 1e-12 * largest] = 0
    if abs(columns @ c - wanted).max() > TOLERANCE * largest / 10 or abs(c).max() > 1e3 * largest:
        return None
    return sp.Add(*(sp.Float(v) * e for v, (e, _) in zip(c, basis, strict=True) if v))


def converged(modes: Callable[[int], Modes], count: int, floor: float = 0) -> Modes:
    """`modes` at a degree where the eigenvalues settle. Changes below `floor` of the first are noise."""
    degree = 2 * count + 24
    found = modes(degree)
    while (degree := 3 * degree // 2) * len(found.pieces) <= MOST_UNKNOWNS:
        coarse, found = found.mu, modes(degree)
        if len(coarse) == len(found.mu) and np.allclose(coarse, found.mu, TOLERANCE, floor * coarse[0]):
            return found
    raise UnsupportedError(
        f"the first {count} eigenvalues do not converge to 10 digits; the problem may be singular"
    )


def of_penalty(penalty: Penalty, null_space: tuple[sp.Expr, ...], count: int, degree: int) -> Modes:
    """The stationary points of the penalty over the squared L2 norm, orthogonal to the null space."""
    domain, m = penalty.domain, penalty.order
    ends = domain.span
    marked = {at for c in penalty.functionals for _, _, at in c.points}
    pieces = list(pairwise(sorted({*ends, *marked}, key=float)))
    halves, width = [float(b - a) / 2 for a, b in pieces], degree + m
    u, w = legendre.leggauss(width + 8)
    # Integrated m times, orthonormal polynomials keep the penalty's matrix well conditioned.
    shapes = np.hstack([np.eye(width, m), legendre.legint(np.diag(np.sqrt(np.arange(degree) + 0.5)), m)])
    scales = [
        np.r_[(h / sum(halves)) ** np.arange(m), [(h / sum(halves)) ** (m - 0.5)] * degree] for h in halves
    ]

    def rows(piece: int, at: np.ndarray, order: int) -> np.ndarray:
        block = np.zeros((len(at), width * len(pieces)))
        values = legendre.legvander(at, width - 1 - order) @ legendre.legder(shapes, order)
        block[:, piece * width : (piece + 1) * width] = values * scales[piece] / halves[piece] ** order
        return block

    def balls(expr: sp.Expr) -> list[arb]:
        places = (ball(a) + (v + 1) * h for (a, _), h in zip(pieces, halves, strict=True) for v in u.tolist())
        return [ball(expr, {x: at}).real for at in places]

    def sample(expr: sp.Expr) -> np.ndarray:
        with ctx.workprec(128):
            return np.array(balls(expr), float)

    measure = np.concatenate([h * w for h in halves])
    jets = [np.vstack([rows(i, u, order) for i in range(len(pieces))]) for order in range(m + 1)]

    def functional(c: Functional) -> np.ndarray:
        row = (measure * sample(c.density)) @ jets[0]
        for coefficient, order, at in c.points:
            piece = next(i for i, piece in enumerate(pieces) if at in piece)
            row += (
                float(coefficient)
                * rows(piece, np.array([-1.0 if at == pieces[piece][0] else 1.0]), order)[0]
            )
        return row

    joints = [(i, (i + 1) % len(pieces)) for i in range(len(pieces) - (not isinstance(domain, Circle)))]
    constraints = [(rows(i, np.ones(1), k) - rows(j, -np.ones(1), k))[0] for i, j in joints for k in range(m)]
    null_rows = to_accuracy(lambda: _orthonormal([balls(p) for p in null_space]))
    constraints += [measure * np.array(p.entries(), float) @ jets[0] for p in null_rows]
    free = _null_basis([*constraints, *map(functional, penalty.where)], width * len(pieces))
    blocks = [
        sum(sample(c)[:, None] * jet for c, jet in zip(q.of.coefficients, jets, strict=False))
        for q in penalty.terms
    ]
    squares = np.vstack([*blocks, *(functional(q.of) for q in penalty.plus)]) @ free
    weights = np.concatenate(
        [*(measure * sample(q.weight) for q in penalty.terms), [float(q.weight) for q in penalty.plus]]
    )
    mass = np.sqrt(measure)[:, None] * jets[0] @ free
    shift = abs(sample(penalty.L.coefficients[-1])).mean() / sum(halves) ** (2 * m)
    # QR first, since forming the penalty's matrix would square its condition; then Cholesky for the signs.
    Q, R = np.linalg.qr(np.vstack([np.sqrt(abs(weights))[:, None] * squares, np.sqrt(shift) * mass]))
    signs = np.r_[np.sign(weights), np.ones(len(mass))]
    try:
        whitening = np.linalg.inv(np.linalg.cholesky(Q.T * signs @ Q).T @ R)
    except np.linalg.LinAlgError:
        raise UnsupportedError("the eigenvalue problem is too badly scaled for floats") from None
    vectors = whitening @ np.linalg.svd(mass @ whitening, full_matrices=False)[2][:count].T
    vectors /= np.linalg.norm(mass @ vectors, axis=0)
    if weights.min() >= 0:  # the shift crowds nearly free modes together; without it they come apart
        vectors = vectors @ np.linalg.svd(np.sqrt(weights)[:, None] * squares @ vectors, False)[2][::-1].T
    blocks = np.split(free @ vectors, len(pieces))
    coefficients = [shapes * scale @ block for scale, block in zip(scales, blocks, strict=True)]
    return Modes(1 / (weights @ (squares @ vectors) ** 2), pieces, coefficients)


def _orthonormal(vectors: list[list[arb]]) -> list[arb_mat]:
    """Gram-Schmidt in balls: on a short interval, rounding would blur 1, x and exp(x) together."""
    found: list[arb_mat] = []
    for vector in vectors:
        v = arb_mat([vector])
        for q in found:
            v -= v * q.transpose() * q
        found.append(v / (v * v.transpose())[0, 0].sqrt())
    return found


def _null_basis(rows: list[np.ndarray], size: int) -> np.ndarray:
    if not rows:
        return np.eye(size)
    _, singular, right = np.linalg.svd([row / np.linalg.norm(row) for row in rows if row.any()])
    return right[np.count_nonzero(singular > 1e-12) :].T


def of_kernel(form: Form, a: sp.Expr, b: sp.Expr, count: int, degree: int) -> Modes:
    """Galerkin's method for the integral operator, with quadrature on each side of the diagonal."""
    if degree > 160:
        raise UnsupportedError("the eigenvalues of this kernel do not converge to 10 digits")
    (u, w), half = legendre.leggauss(degree + 8), float(b - a) / 2
    norms, triangle = np.sqrt((np.arange(degree) + 0.5) / half), np.zeros((degree, degree))
    with ctx.workprec(128):
        start = ball(a).real
        for outer, weight in zip(u, w, strict=True):
            inner = (u + 1) * (outer + 1) / 2 - 1
            *left, right = ((start + arb(half * (v + 1)),) for v in [*inner.tolist(), float(outer)])
            values = np.array([float(v) for v in form.balls(left, [right]).entries()])
            row = (w * values * (outer + 1) / 2) @ legendre.legvander(inner, degree - 1)
            triangle += (
                half**2 * weight * np.outer(row * norms, legendre.legvander(outer, degree - 1) * norms)
            )
    mu, vectors = np.linalg.eigh(triangle + triangle.T)
    kept = np.flatnonzero(mu > 1e-12 * mu[-1])[::-1][:count]  # the rest is rounding, or the rank is finite
    return Modes(mu[kept], [(a, b)], [norms[:, None] * vectors[:, kept]])
