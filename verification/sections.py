"""Combinations of a one-dimensional kernel's sections, as functions that a quadrature can take."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space

from ..numeric.evaluation import Evaluator, evaluator
from .comparison import GRAM
from .data import sample_points
from .matrices import Array
from .problem import Problem

__all__ = ["Sections"]


@dataclass(frozen=True)
class Sections:
    """u_j = sum_i weights_ij G(., centres_i). The weights annihilate the null space, which hides G's freedom."""

    G: Evaluator
    centres: Array
    weights: Array

    @classmethod
    def of(cls, problem: Problem) -> "Sections | None":
        """Sections of the kernel under test; None unless it has a one-dimensional differential penalty."""
        kernel = problem.kernel
        if kernel.family == "formula" or not kernel.penalty.is_ode:
            return None
        G = evaluator(problem.tested)
        centres = sample_points(kernel.domain, len(G.null_space) + 3, problem.rng())
        weights = null_space(G.null_basis(centres)(centres).T) if G.null_space else np.eye(len(centres))
        return cls(G, centres, weights)

    @property
    def kinks(self) -> list[float]:
        return self.centres[:, 0].tolist()

    def __call__(self, points: Array, order: int) -> tuple[Array, Array]:
        # The centres go along, so that the size of the kernel is not judged at a point where it vanishes.
        G = self.G.matrix(np.r_[points, self.centres[:, 0]], self.centres, left=order)
        values = G[: len(points)] @ self.weights
        return values, np.broadcast_to(
            GRAM * np.max(np.abs(G)) * np.sum(np.abs(self.weights), axis=0), values.shape
        )

    def gram(self) -> tuple[Array, Array]:
        """The inner products that G claims for the u_j, and their errors."""
        values, errors = self(self.centres[:, 0], 0)
        return self.weights.T @ values, np.abs(self.weights.T) @ errors
