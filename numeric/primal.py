"""The algebra of a kernel with few features, Gamma = F F', by least squares on their coefficients.

Gamma is never formed, so the cost is linear in n, and neither the units of X nor a tiny lam take digits.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular

from .algebra import Algebra, Array, Factor, Order, Solution
from .evaluation import require_memory
from .expansion import Design

MOST_FEATURES = 200
INDEPENDENT, DEPENDENT = 1e-10, 1e-13  # the share of a feature that the others leave unexplained


class Noiseless(Exception):
    """A row has the noise 0, which weighted least squares cannot express."""


def _columns(design: Design, Z: Array, order: Order = None) -> Array:
    """The free functions, and then the features."""
    features = design.evaluator.features(Z, design.evaluator.order(order, Z.shape[1]))
    return np.column_stack([design.free(Z, order), features])


def primal(design: Design) -> "Primal | None":
    """The algebra, if the features are few, and not so nearly dependent that their rounding matters."""
    n, d = design.X.shape
    count = design.evaluator.feature_count(d)
    if count > min(MOST_FEATURES, n - design.p - 1):
        return None
    require_memory(48 * n * (count + design.p), f"{count} features at {n:,} points")
    with np.errstate(over="ignore", invalid="ignore"):
        A = _columns(design, design.X)
    sizes = np.max(np.abs(A), axis=0)
    if not np.all((sizes == 0) | (sizes > 1e-100) & (sizes < 1e100)):
        return None
    bases = _split(A, design.p, exact=np.array_equal(A[:, design.p :], design.X))
    return None if bases is None else Primal(design, A, *bases)


def _split(A: Array, p: int, exact: bool) -> tuple[Array, Array] | None:
    """Bases of the coefficients that the points see, and of those they do not, as with dummy variables.

    Together they are orthonormal in the penalty. None if rounding blurs the line between them: unless the
    features are `exact`, it can fake a relation, as among the powers of a timestamp.
    """
    sizes = np.linalg.norm(A, axis=0)
    sizes[sizes == 0] = 1
    S = A / sizes
    Q = np.linalg.qr(S[:, :p])[0]
    R, pivots = qr(S[:, p:] - Q @ (Q.T @ S[:, p:]), mode="r", pivoting=True)
    lengths = np.abs(R.diagonal())
    rank = np.count_nonzero(lengths > INDEPENDENT)
    if not rank or np.any(lengths[rank:] > DEPENDENT):
        return None
    kept, spare = np.r_[:p, p + pivots[:rank]], p + pivots[rank:]
    if not exact and np.ptp(A[:, spare], axis=0).any():
        return None
    seen, unseen = np.eye(len(sizes), len(kept)), -np.eye(len(sizes))[:, spare]
    if not len(spare):
        return seen, unseen
    relations = np.linalg.lstsq(S[:, kept], S[:, spare])[0]
    unseen[kept] = np.where(np.abs(relations) > 1e-11, relations, 0) * sizes[spare] / sizes[kept, None]
    # With the spare features first, the reflections leave alone any feature that is in no relation.
    order = np.r_[spare, kept[p:]]
    Q, R = np.linalg.qr(unseen[order], mode="complete")
    seen[order, p:] = Q[:, len(spare) :]
    return seen, unseen @ np.linalg.inv(R[: len(spare)])


@dataclass(frozen=True)
class Combination:
    """The function with these coefficients on the design's free functions and features."""

    design: Design
    coef: Array

    def __call__(self, Z: Array, order: Order = None) -> Array:
        strips = np.array_split(Z, len(Z) // 2**14 + 1)
        return np.concatenate([_columns(self.design, strip, order) @ self.coef for strip in strips])

    @property
    def null_coef(self) -> Array:
        return self.coef[: self.design.p]

    @property
    def norm2(self) -> float:
        return float(np.sum(self.coef[self.design.p :] ** 2))


class Primal(Algebra):
    """`columns` are the functions at the points, and A their combinations that are `seen`."""

    def __init__(self, design: Design, columns: Array, seen: Array, unseen: Array) -> None:
        self.design, self.seen, self.unseen, self.n, self.p = design, seen, unseen, len(columns), design.p
        self.A = columns @ seen
        self.Q, self.R = np.linalg.qr(self.A[:, : self.p])

    @property
    def rank(self) -> int:
        return self.A.shape[1]

    def block(self, rows: Array) -> Array:
        F = self.A[rows, self.p :]
        return F @ F.T

    def null(self, rows: Array | slice) -> Array:
        return self.Q[rows]

    def factor(self, noise: Array) -> Factor:
        if not noise.all():
            raise Noiseless
        return _Householder(self, noise)


class _Householder(Factor):
    """Q R = the rows of A over the root of their noise, and an identity row for each feature.

    Sorting the rows and pivoting the columns keeps every row's own digits, however the noises differ.
    """

    def __init__(self, algebra: Primal, noise: Array) -> None:
        self.algebra, self.noise, self.root = algebra, noise, noise**-0.5
        B = np.vstack([algebra.A * self.root[:, None], np.eye(algebra.rank)[algebra.p :]])
        order = np.argsort(-np.max(np.abs(B), axis=1))
        Q, self.R, self.pivots = qr(B[order], mode="economic", pivoting=True, check_finite=False)  # pyright: ignore
        self.Q = np.empty_like(B)
        self.Q[order] = Q

    def _half(self, b: Array) -> Array:
        return solve_triangular(self.R, b[self.pivots], trans="T", check_finite=False)

    def solve(self, y: Array, load: Array | None = None) -> Solution:
        algebra, n, p = self.algebra, self.algebra.n, self.algebra.p
        load = np.zeros(n) if load is None else load
        theta, moved, fitted = np.zeros(algebra.rank), np.zeros(n), np.zeros(n)
        # beta - load is an unknown of its own: a residual divided by a tiny noise would be all rounding.
        for _ in range(3):
            defect = np.zeros(len(self.Q))
            defect[:n] = self.root * (y - fitted) - moved
            imbalance = algebra.A.T @ (load + self.root * moved)
            imbalance[p:] -= theta[p:]
            along = self.Q.T @ defect + self._half(imbalance)
            theta[self.pivots] += solve_triangular(self.R, along, check_finite=False)
            moved += defect[:n] - self.Q[:n] @ along
            fitted = algebra.A @ theta
        coef = algebra.seen @ theta
        return Solution(load + self.root * moved, fitted, lambda: Combination(algebra.design, coef))

    def leverages(self) -> Array:
        return np.sum(self.Q[: self.algebra.n] ** 2, axis=1)

    def log_determinant(self) -> float:
        whole, free = (np.log(np.abs(R.diagonal())).sum() for R in (self.R, self.algebra.R))
        return float(np.log(self.noise).sum() + 2 * (whole - free))

    def variance(self, Z: Array, order: Order = None) -> Array:
        columns = _columns(self.algebra.design, Z, order)
        posterior, prior = self._half((columns @ self.algebra.seen).T), columns @ self.algebra.unseen
        return np.sum(posterior**2, axis=0) + np.sum(prior**2, axis=1)
