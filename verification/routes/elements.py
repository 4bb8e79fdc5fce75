"""Finite elements for a penalty in one dimension, in ball arithmetic.

A piece of the line is known by its stiffness: the least penalty of a piecewise polynomial on it, as a
quadratic form in the outer unknowns. Those are f, ..., f^(m-1) at the left end, the same at the right end,
and a multiplier for each functional with a density.
"""

from dataclasses import dataclass
from functools import cache
from math import perm
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, arb_mat, arb_poly, ctx, fmpq_mat, fmpq_poly

from ...symbolic.balls import ball, evaluator
from ...symbolic.penalty import Penalty
from ...symbolic.symbols import x
from ..matrices import Array, matrix, middles, objects, solved
from .smoother import Undecided

MAX_ELEMENTS = 3000
MAX_DEPTH = 64  # of bisection, which never ends at a singular coefficient


@dataclass(frozen=True)
class Reference:
    """Polynomials on [0, 1], and their derivatives at Gauss points times the roots of the weights."""

    polynomials: list[arb_poly]
    nodes: list[arb]
    roots: list[arb]
    derivatives: list[arb_mat]


@cache
def reference(m: int, bubbles: int, bits: int) -> Reference:
    """Hermite polynomials for the two ends, then m-fold integrals of Legendre's, which vanish at both."""
    jets = [[perm(j, k) * (end or j == k) for j in range(2 * m)] for end in (0, 1) for k in range(m)]
    exact = [fmpq_poly(column) for column in fmpq_mat(jets).inv().transpose().tolist()]
    for j in range(m, m + bubbles):
        p = fmpq_poly.legendre_p(j)(fmpq_poly([-1, 2]))
        for _ in range(m):
            p = p.integral()
        exact.append(p)
    with ctx.workprec(bits + 4 * len(exact)):  # the monomial coefficients cancel
        count = len(exact) + 2
        gauss = [arb.legendre_p_root(count, i, weight=True) for i in range(count)]
        nodes, roots = [(1 + t) / 2 for t, _ in gauss], [(w / 2).sqrt() for _, w in gauss]
        polynomials = current = [arb_poly(p.coeffs()) for p in exact]
        derivatives = []
        for _ in range(m + 1):
            derivatives.append(
                arb_mat([[w * p(t) for p in current] for t, w in zip(nodes, roots, strict=True)])
            )
            current = [p.derivative() for p in current]
    return Reference(polynomials, nodes, roots, derivatives)


def condensed(form: Array, outer: int) -> tuple[Array, Array]:
    """The quadratic form in its first unknowns when the others are optimal, and the map to those others."""
    inner = -solved(form[outer:, outer:], form[outer:, :outer])
    return form[:outer, :outer] + objects(matrix(form[:outer, outer:]) * matrix(inner)), inner


@dataclass(frozen=True)
class Element:
    """One polynomial. `shapes` maps the outer unknowns to the coefficients of `polynomials`."""

    length: arb
    stiffness: Array
    polynomials: list[arb_poly]
    shapes: Array

    def row(self, offset: arb) -> Array:
        """The map from the outer unknowns to the value at this distance from the left end."""
        t = offset / self.length
        return np.array([p(t) for p in self.polynomials]) @ self.shapes


@dataclass(frozen=True)
class Joint:
    """Two pieces end to end. `inner` maps the outer unknowns to those where the two meet."""

    length: arb
    stiffness: Array
    parts: tuple["Piece", "Piece"]
    inner: Array
    rounded: bool = False  # whether the radii of the balls are dropped

    def row(self, offset: arb) -> Array:
        (left, right), (m, outer) = self.parts, self.inner.shape
        side = int(offset.mid() > left.length.mid())
        full = np.zeros(outer + m, object)
        full[_places(m, outer)[side]] = right.row(offset - left.length) if side else left.row(offset)
        row = full[:outer] + full[outer:] @ self.inner
        return middles(row) if self.rounded else row


Piece = Element | Joint


@cache
def _places(m: int, outer: int) -> tuple[Array, Array]:
    """Where the unknowns of a left and a right part go, when those of their meeting point come last."""
    middle, rest = np.arange(outer, outer + m), np.arange(2 * m, outer)
    return np.r_[0:m, middle, rest], np.r_[middle, m : 2 * m, rest]


def joined(left: Piece, right: Piece, m: int) -> Joint:
    outer = len(left.stiffness)
    form = np.zeros((outer + m, outer + m), object)
    for part, places in zip((left, right), _places(m, outer), strict=True):
        form[np.ix_(places, places)] += part.stiffness
    stiffness, inner = condensed(form, outer)
    return Joint(left.length + right.length, stiffness, (left, right), inner)


class Mesher:
    """Makes the pieces of one penalty, bisecting until the highest polynomials carry nothing."""

    def __init__(self, penalty: Penalty, densities: list[sp.Expr], level: int) -> None:
        self.m, self.densities = penalty.order, densities
        self.terms = [(q.weight, q.of.coefficients) for q in penalty.terms]
        formulas = [*densities, *(e for weight, cs in self.terms for e in (weight, *cs))]
        self.uniform = not any(e.has(x) for e in formulas)
        self.bubbles = 14 + 6 * (level + (not self.uniform))
        self.tolerance = 1e-15 * 1e-4**level
        self.budget = MAX_ELEMENTS

    def piece(self, start: arb, length: arb, slack: float = 1.0, depth: int = 0) -> Piece:
        element, remainder = self.element(start, length)
        if remainder <= slack * self.tolerance or depth == MAX_DEPTH:
            return element
        half = length / 2
        left = self.piece(start, half, slack, depth + 1)
        return joined(
            left, left if self.uniform else self.piece(start + half, half, slack, depth + 1), self.m
        )

    def element(self, start: arb, length: arb) -> tuple[Element, float]:
        """One element, and the share of its solutions that lies in its two highest polynomials."""
        self.budget -= 1
        if self.budget < 0:
            raise Undecided(f"the coefficients need more than {MAX_ELEMENTS} elements")
        m, q, basis = self.m, len(self.densities), reference(self.m, self.bubbles, ctx.prec)
        size, count = len(basis.polynomials), len(basis.nodes)
        points = [] if self.uniform else [evaluator({x: start + length * t}) for t in basis.nodes]

        def factor(formula: sp.Expr) -> Any:
            """Multiplication by a coefficient at the Gauss points."""
            if not formula.has(x):
                return ball(formula).real
            diagonal = arb_mat(count, count)
            for i, of in enumerate(points):
                diagonal[i, i] = _real(of(formula), formula)
            return diagonal

        energy = arb_mat(size, size)
        for weight, coefficients in self.terms:
            parts = (
                factor(c) * length**-k * basis.derivatives[k] for k, c in enumerate(coefficients) if c != 0
            )
            image = sum(parts, arb_mat(count, size))
            energy += image.transpose() * (factor(weight) * length * image)
        own = np.r_[0 : 2 * m, 2 * m + q : size + q]
        form = np.zeros((size + q, size + q), object)
        form[np.ix_(own, own)] = objects(energy)
        for i, density in enumerate(self.densities, 2 * m):
            load = arb_mat([basis.roots]) * (factor(density) * length * basis.derivatives[0])
            form[i, own] = form[own, i] = objects(load)[0]
        stiffness, inner = condensed(form, 2 * m + q)
        units = np.array([length**k for k in range(m)] * 2 + [1] * q, object)
        shapes = np.vstack([np.eye(2 * m, 2 * m + q), inner]) * units
        sizes = np.abs(inner.astype(float))
        whole = np.r_[np.ones(2 * m), sizes[:, 2 * m :].max(axis=0) + 1e-300]
        remainder = np.max(sizes[-2:] / whole) / (2 * self.bubbles) ** m
        return Element(length, stiffness * np.outer(units, units), basis.polynomials, shapes), remainder


def _real(value: Any, formula: sp.Expr) -> arb:
    if not value.is_finite() or 0 not in value.imag:
        raise Undecided(f"the coefficient {formula} is not real and finite throughout the domain")
    return value.real
