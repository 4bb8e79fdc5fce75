"""Bases of a null space that are orthonormal on the box around the data.

1, x and x^2 at timestamps, or cos(wx) and sin(wx) for a tiny w, are nearly dependent as they stand, so the
change of basis is made in ball arithmetic, before anything is rounded.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from flint import acb_mat, arb_mat, ctx

from .base import NullBasis, OrderLike, multi_index
from .functions import Box, Term, are_polynomials, sample, sampler
from .region import Array, Region
from .rounding import TIGHT, cholesky, exactly, midpoints, precisions, radii

DEPENDENT_BITS = 2000  # functions that cannot be told apart at this precision are dependent on the box


def conditioned_basis(functions: tuple[sp.Expr, ...], region: Region, X: Array, intercept: bool) -> NullBasis:
    functions = (*functions, *[sp.S.One] * intercept)
    box = Box.around(X)
    if are_polynomials(functions, X.shape[1]):
        change, coefficients = _orthonormal(lambda: box.expand(functions)[1])
        return PolynomialBasis(box, box.expand(functions)[0], coefficients, midpoints(change))
    # Scattered points cannot fall in step with a periodic function.
    spread = np.random.default_rng(0).uniform(-1, 1, (8 * len(functions), X.shape[1]))
    probes = np.vstack([X.min(axis=0), X.max(axis=0), box.centre + box.half * spread])
    return SampledBasis(functions, np.clip(probes, *region.ends))


@dataclass(frozen=True, eq=False)
class PolynomialBasis(NullBasis):
    box: Box
    terms: list[Term]
    coefficients: Array
    to_symbolic: Array

    def __call__(self, Z: Array, order: OrderLike = None) -> Array:
        Z = np.reshape(Z, (len(Z), len(self.box.centre)))
        return self.box.terms_at(self.terms, Z, multi_index(order, Z.shape[1])) @ self.coefficients


@dataclass(frozen=True, eq=False)
class SampledBasis(NullBasis):
    """Of root mean square 1 on the probes."""

    functions: tuple[sp.Expr, ...]
    probes: Array

    @cached_property
    def _change(self) -> arb_mat:
        at = sampler(self.functions, (0,) * self.probes.shape[1])
        return _orthonormal(lambda: at(exactly(self.probes)) / len(self.probes) ** 0.5)[0]

    @property
    def to_symbolic(self) -> Array:  # pyright: ignore
        return midpoints(self._change)

    def __call__(self, Z: Array, order: OrderLike = None) -> Array:
        Z = np.reshape(Z, (len(Z), self.probes.shape[1])).astype(float)
        at, change = sampler(self.functions, multi_index(order, Z.shape[1])), self._change
        return sample(lambda points: at(points) * change, Z) if len(Z) else np.zeros((0, len(self.functions)))

    def __reduce__(self) -> tuple[Any, ...]:
        return SampledBasis, (self.functions, self.probes)


def _orthonormal(columns: Callable[[], arb_mat]) -> tuple[arb_mat, Array]:
    """An exact matrix that makes the columns orthonormal, and the result in floats."""
    for bits in precisions():
        with ctx.workprec(bits):
            A = columns()
            change = cholesky(acb_mat(A.transpose() * A), bits)[1].real.mid()
            Q = A * change
            independent = np.allclose(np.linalg.norm(midpoints(Q), axis=0), 1, atol=1e-9)
            if radii(Q).max() <= TIGHT and (independent or bits > DEPENDENT_BITS):
                return change, midpoints(Q)
    raise AssertionError("precisions() ends by raising")
