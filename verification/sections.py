"""Combinations of a one-dimensional kernel's sections, as functions that a quadrature can take."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from flint import arb
from scipy.linalg import null_space

from ..numeric.evaluation import evaluator
from ..symbolic.balls import to_accuracy
from ..symbolic.form import Form
from .comparison import GRAM
from .data import kernel_points
from .matrices import Array, objects
from .problem import Problem

__all__ = ["Sections", "sections_of"]


@dataclass(frozen=True)
class Sections:
    """u_j = sum_i weights_ij G(., centres_i), from the kernel's exact form.

    The weights annihilate the null space, so that it does not matter which representative G is.
    """

    form: Form
    centres: Array
    weights: Array
    known: dict[tuple[bytes, int], Array] = field(default_factory=dict)

    def __call__(self, points: Array, order: int) -> tuple[Array, Array]:
        if (key := (points.tobytes(), order)) not in self.known:
            # The centres go along, so that accuracy is not judged where all sections vanish.
            rows, columns = ([(arb(p),) for p in some] for some in ([*points, *self.centres], self.centres))
            balls = to_accuracy(lambda: self.form.balls(rows, columns, (order,)), 64)
            self.known[key] = objects(balls).astype(float)
        G = self.known[key]
        terms = np.abs(G[: len(points)]) + 2.0**-16 * np.max(np.abs(G))
        return G[: len(points)] @ self.weights, GRAM * terms @ np.abs(self.weights)


@lru_cache(maxsize=1)
def sections_of(problem: Problem) -> Sections | None:
    """Sections of the kernel under test; None unless it has a one-dimensional differential penalty."""
    kernel, free = problem.kernel, len(problem.tested.null_space)
    if kernel.family == "formula" or not kernel.penalty.is_ode:
        return None
    centres = kernel_points(kernel, free + 2, problem.rng())
    weights = null_space(evaluator(problem.tested).null_basis(centres)(centres).T) if free else np.eye(2)
    return Sections(problem.tested.form, centres[:, 0], weights)
