"""Combinations of a one-dimensional kernel's sections, as functions that a quadrature can take."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import sympy as sp
from flint import arb, arb_mat
from scipy.linalg import null_space

from ..numeric.evaluation import evaluator
from ..symbolic.balls import to_accuracy
from ..symbolic.form import Form
from ..symbolic.symbols import x
from .comparison import GRAM
from .data import kernel_points
from .matrices import Array, least_squares, matrix, objects, values_at
from .problem import Problem

__all__ = ["Sections", "sections_of"]


@dataclass(frozen=True)
class Sections:
    """u_j = sum_i weights_ij G(., centres_i), from the kernel's exact form.

    The weights annihilate the null space, so that it does not matter which representative G is.
    The functions `removed` are projected out of G at the centres, before it is rounded.
    """

    form: Form
    centres: Array
    weights: Array
    removed: tuple[sp.Expr, ...] = ()
    known: dict[tuple[bytes, int], Array] = field(default_factory=dict)

    def __call__(self, points: Array, order: int) -> tuple[Array, Array]:
        if (key := (points.tobytes(), order)) not in self.known:
            # The centres go along, so that accuracy is not judged where all sections vanish.
            balls = to_accuracy(lambda: self._balls(np.r_[points, self.centres], order), 64)
            self.known[key] = objects(balls).astype(float)
        G = self.known[key]
        terms = np.abs(G[: len(points)]) + 2.0**-16 * np.max(np.abs(G))
        return G[: len(points)] @ self.weights, GRAM * terms @ np.abs(self.weights)

    def _balls(self, points: Array, order: int) -> arb_mat:
        def G(at: Array, order: int) -> arb_mat:
            return self.form.balls([(arb(p),) for p in at], [(arb(p),) for p in self.centres], (order,))

        if not self.removed:
            return G(points, order)
        T = values_at(self.removed, (x,), self.centres[:, None])
        slopes = values_at([g.diff(x, order) for g in self.removed], (x,), points[:, None])
        fit = least_squares(T)
        off = matrix(np.eye(len(T)) - T @ fit)
        return (G(points, order) - matrix(slopes @ fit) * G(self.centres, 0)) * off


@lru_cache(maxsize=1)
def sections_of(problem: Problem) -> Sections | None:
    """Sections of the kernel under test; None unless it has a one-dimensional differential penalty."""
    kernel, free = problem.kernel, len(problem.tested.null_space)
    if kernel.family == "formula" or not kernel.penalty.is_ode:
        return None
    centres = kernel_points(kernel, free + 2, problem.rng())
    weights = null_space(evaluator(problem.tested).null_basis(centres)(centres).T) if free else np.eye(2)
    removed = problem.tested.null_space if problem.precise else ()
    return Sections(problem.tested.form, centres[:, 0], weights, removed)
