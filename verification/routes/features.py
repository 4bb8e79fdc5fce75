"""The feature map of a kernel, and the regularization operator that Theorem 3.1 makes of it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx
from scipy.linalg import orth

from ...numeric.evaluation import evaluator
from ...symbolic.errors import GreenkernError
from ...symbolic.kernel import Kernel
from ..matrices import Array, ball_columns, least_squares, middles, solved
from .smoother import BITS, Smoother

__all__ = ["RegularizationOperator", "feature_smoother"]

EPSILON = np.finfo(float).eps
BLOCK = 64  # new points at a time


class RegularizationOperator:
    """P = P_K pr of Theorem 3.1, for a kernel K and data points X.

    Phi is a feature map, K(z, t) = <Phi(z), Phi(t)>, from the eigenvectors of K on X and the further
    `anchors`; it is exact whenever z and t are among those. P_K takes K(., t) to Phi(t). pr is the projector
    onto the span of the K(., x_i) that is orthogonal in K's own inner product, so pr g interpolates g at X.
    A kernel with a null space is first projected off it, by least squares at X.

    >>> from greenkern.symbolic import kernel
    >>> P = RegularizationOperator(kernel("1 + x*y"), [0.0], anchors=[1.0])
    >>> line = lambda Z: 2 + 3 * Z[:, 0]
    >>> P.project(line)([5.0]).round(12).tolist(), round(P.norm2(line), 12)
    ([2.0], 4.0)
    >>> round(float(P.Phi([1.0])[0] @ P.P_K([1.0, 0.0], [1, 1])), 12)
    3.0
    """

    def __init__(self, kernel: Kernel, X: Any, anchors: Any = None) -> None:
        self.kernel, self._functions = kernel, evaluator(kernel)
        self.X = self._functions.points(X).copy()
        if not len(self.X):
            raise GreenkernError("the operator needs at least one data point")
        self.anchors = self.X if anchors is None else np.r_[self.X, self._functions.points(anchors)]
        self.null = self._functions.null_basis(self.X)
        T = self.null(self.X)
        if T.size and np.linalg.matrix_rank(T) < T.shape[1]:
            raise GreenkernError("the points do not determine a function of the kernel's null space")
        self._fit_null, self._gram = np.linalg.pinv(T), self._functions.matrix(self.X)
        K = self.K(self.anchors, self.anchors)
        values, U = np.linalg.eigh((K + K.T) / 2)
        largest = max(values[-1], np.max(np.abs(self._gram)))
        kept = values > 2 * EPSILON * largest
        self.features = U[:, kept] * np.sqrt(values[kept])  # Phi at the anchors
        self._nystrom = U[:, kept] / np.sqrt(values[kept])
        self.error = float(np.max(np.abs(self.features @ self.features.T - K)) + 4 * EPSILON * largest)
        data = self.features[: len(self.X)]
        span = orth(data.T) if kept.any() else np.zeros((0, 0))
        self.matrix = span @ span.T  # P, on the functions <w, Phi(.)>

    def K(self, Z: Any, W: Any) -> Array:
        """The matrix of the kernel, projected off its null space in both arguments."""
        (Z, W), G = map(self._functions.points, (Z, W)), self._functions.matrix
        left, right = (self.null(points) @ self._fit_null for points in (Z, W))
        if not len(self._fit_null):
            return G(Z, W)
        return G(Z, W) - left @ G(self.X, W) - (G(Z, self.X) - left @ self._gram) @ right.T

    def Phi(self, Z: Any) -> Array:
        """The feature vectors of (3.2), one row a point."""
        return self.K(Z, self.anchors) @ self._nystrom

    def P_K(self, points: Any, coefficients: Any) -> Array:
        """The image of sum a_j K(., t_j), which is sum a_j Phi(t_j): (3.4) and (3.5)."""
        return np.asarray(coefficients, float) @ self.Phi(points)

    def coefficients(self, g: Any) -> Array:
        """The shortest a with pr g = sum a_i K(., x_i), as in (3.3). g is a function, or its values at X."""
        values = np.asarray(g(self.X) if callable(g) else g, float)
        if values.shape != (len(self.X),) or not np.all(np.isfinite(values)):
            raise GreenkernError(f"expected {len(self.X)} finite values of g, got shape {values.shape}")
        return np.linalg.lstsq(self.K(self.X, self.X), values)[0]

    def project(self, g: Any) -> Callable[[Any], Array]:
        """The function pr g."""
        a = self.coefficients(g)
        return lambda Z: self.K(Z, self.X) @ a

    def __call__(self, g: Any) -> Array:
        """P g = P_K pr g, a vector of the feature space: (3.6)."""
        return self.P_K(self.X, self.coefficients(g))

    def norm2(self, g: Any) -> float:
        """||P g||^2 = sum a_i a_j K(x_i, x_j): (3.7)."""
        return float(np.sum(self(g) ** 2))

    def __repr__(self) -> str:
        rank, size = round(np.trace(self.matrix)), len(self.matrix)
        return f"P = P_K pr for {len(self.X)} points: rank {rank} in a feature space of dimension {size}"


def feature_smoother(
    kernel: Kernel, intercept: bool, probes: Array, X: Array, lam: float, level: int
) -> Smoother:
    """Least squares plus lam ||Pf||^2 over all f = <w, Phi(.)> and a bias; of the minimisers, the shortest.

    Above level 0 the features are computed in high precision.
    """
    if level:
        return _precise_smoother(kernel, intercept, X, lam, 2 * level * BITS)

    def solve(Z: Array) -> tuple[Array, float]:
        P, n = RegularizationOperator(kernel, X, Z), len(X)
        bias = np.c_[P.null(P.anchors), np.ones((len(P.anchors), int(intercept)))]
        design, penalty = (
            np.c_[P.features / np.sqrt(lam), bias],
            np.pad(P.matrix, ((0, 0), (0, bias.shape[1]))),
        )
        # The singular values are those of P, 1 or more, or of the bias, or nil.
        return design @ np.linalg.pinv(np.r_[design[:n], penalty], 1e-12)[:, :n], P.error

    def at(Z: Array) -> Array:
        if np.array_equal(Z, probes):
            return rows[len(X) :]
        return np.concatenate([solve(Z[i : i + BLOCK])[0][len(X) :] for i in range(0, len(Z), BLOCK)])

    rows, error = solve(probes)
    return Smoother(rows[: len(X)], at, error / lam)


def _precise_smoother(kernel: Kernel, intercept: bool, X: Array, lam: float, bits: int) -> Smoother:
    """Phi by Gram-Schmidt on the K(., x_i): pr keeps these coordinates, and the shortest f has no other."""
    n, free = len(X), (*kernel.null_space, *[sp.S.One] * intercept)
    with ctx.workprec(bits):
        gram, T = np.hsplit(ball_columns(kernel, free, X, X), [n])
        fit_bias = least_squares(T) if kernel.null_space else np.zeros((len(free), n))
        off = np.eye(n) - T @ fit_bias

        def sections(columns: Array) -> Array:
            """The kernel, projected off its null space, between some points and X."""
            return (columns[:, :n] - columns[:, n:] @ fit_bias @ gram) @ off

        K, pivots = sections(np.c_[gram, T]), []
        rest, features = middles(K), np.zeros((n, 0), object)
        floor = max(map(abs, middles(gram).flat)) * arb(2) ** (-bits // 2)
        while rest[(i := np.argmax(rest.diagonal())), i] > floor:
            column = middles(rest[:, i] / rest[i, i].sqrt())
            rest, features = middles(rest - np.outer(column, column)), np.c_[features, column]
            pivots.append(i)
        design = np.c_[features, T]
        ridge = np.diag(lam * (np.arange(design.shape[1]) < len(pivots)))
        weights = solved(design.T @ design + ridge, design.T)
        hat = design @ weights

    @ctx.workprec(bits)
    def at(Z: Array) -> Array:
        columns = ball_columns(kernel, free, Z, X)
        Phi = solved(features[pivots], sections(columns)[:, pivots].T).T
        return np.c_[Phi, columns[:, n:]] @ weights

    return Smoother(hat, at)
