"""A kernel placed at points, and the functions g = sum beta_i G(., x_i) + sum d_j t_j that it spans."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from .algebra import Array, Order, mean_eigenvalue, spread_rows
from .errors import FitError
from .evaluation import Evaluator, NullBasis, OrderLike


@dataclass(frozen=True)
class Design:
    """The points, and the free functions t_j: a basis of the null space and any intercept."""

    evaluator: Evaluator
    X: Array
    basis: NullBasis
    intercept: bool

    @property
    def p(self) -> int:
        return len(self.basis.to_symbolic)

    @property
    def has_constant(self) -> bool:
        return self.intercept or any(not function.free_symbols for function in self.evaluator.null_space)

    @property
    def scale(self) -> float:
        """As an algebra's, without making one, and whatever the order of the rows."""
        X = self.X[np.lexsort(self.X.T)[spread_rows(len(self.X), 32 + 2 * self.p)]]
        return mean_eigenvalue(self.evaluator.matrix(X), self.free(X))

    def free(self, Z: Array, order: Order = None) -> Array:
        return self.basis(Z, order)

    def at(self, rows: Array) -> "Design":
        return replace(self, X=self.X[rows])

    def is_determined(self) -> bool:
        """Whether no free function vanishes at all the points, to within the rounding of the points."""
        if not self.evaluator.null_space:
            return True
        for X in self.X[spread_rows(len(self.X), 64 + 2 * self.p)], self.X:
            extent = np.max(np.ptp(X, axis=0))
            rounding = 1e-15 * np.max(np.abs(X)) / extent if extent else 0
            values = np.linalg.svd(self.free(X), compute_uv=False)
            if len(values) == self.p and values[-1] > np.clip(rounding, 1e-10, 1e-4) * max(values[0], 1e-3):
                return True
        return False


def make_design(evaluator: Evaluator, X: Array, intercept: bool) -> Design:
    """The design on valid points. An intercept that the null space already holds is not added again."""
    bare = Design(evaluator, X, evaluator.null_basis(X), False)
    names = ", ".join(map(str, evaluator.null_space))
    if not bare.is_determined():
        raise FitError(
            f"the data do not determine the null space {{{names}}}: one of its functions vanishes at every "
            f"point of positive weight (n_samples={len(X)}), so the fit would not be unique"
        )
    if not intercept or bare.has_constant:
        return bare
    full = Design(evaluator, X, evaluator.null_basis(X, intercept=True), True)
    if full.is_determined():
        return full
    if len(np.unique(X, axis=0)) > bare.p:  # the constants are there, in disguise
        return bare
    raise FitError(
        f"the data do not determine both the null space {{{names}}} and an intercept; "
        "add points, or pass fit_intercept=False"
    )


@dataclass(frozen=True)
class Expansion:
    """The function with coefficients `beta` at the design's points and `null_coef` on its free functions."""

    design: Design
    beta: Array
    null_coef: Array

    @classmethod
    def sparse(cls, design: Design, beta: Array, null_coef: Array) -> "Expansion":
        support = np.flatnonzero(beta)
        return cls(design.at(support), beta[support], null_coef)

    def __call__(self, Z: Array, order: Order = None) -> Array:
        design = self.design
        return (
            design.evaluator.product(Z, design.X, self.beta, order) + design.free(Z, order) @ self.null_coef
        )


class Table(Evaluator):
    """A Gram matrix as a kernel. Its points are row numbers, in one column."""

    smoothness = 0

    def __init__(self, gram: Array) -> None:
        self.gram = gram

    def _block(self, X: Array, Z: Array, left: Order, right: Order) -> Array:
        return self.gram[np.ix_(X[:, 0].astype(np.intp), Z[:, 0].astype(np.intp))]


class _TableBasis(NullBasis):
    def __init__(self, null: Array) -> None:
        self.null, self.to_symbolic = null, np.eye(null.shape[1])

    def __call__(self, Z: Array, order: OrderLike = None) -> Array:
        return self.null[Z[:, 0].astype(np.intp)]


def tabulated(gram: ArrayLike, null: ArrayLike | None) -> Design:
    """The design of a Gram matrix and an (n, p) null basis."""
    gram = np.asarray(gram, np.float64)
    n = len(gram)
    null = np.zeros((n, 0)) if null is None else np.asarray(null, np.float64)
    if gram.shape != (n, n) or null.ndim != 2 or len(null) != n:
        raise FitError(f"expected shapes (n, n) and (n, p), got {gram.shape} and {null.shape}")
    if (
        null.size
        and np.linalg.matrix_rank(null / np.max(np.abs(null), axis=0, initial=1e-300)) < null.shape[1]
    ):
        raise FitError("the data do not determine the null space: its basis has dependent columns")
    return Design(Table(gram), np.arange(n, dtype=np.float64)[:, None], _TableBasis(null), False)
