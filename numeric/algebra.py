"""The linear algebra of a kernel on fixed points: all that a solver knows of the kernel.

Gamma is the Gram matrix and T a basis, at the points, of the p free functions: the null space and any
intercept. The one problem solved here is, for `noise` in [0, inf]^n,

    minimise  sum (y_i - g(x_i))^2 / noise_i  -  2 sum load_i g(x_i)  +  ||Pg||^2,

whose solution has the values g = Gamma beta + T d, with T' beta = 0 and

    g_i + noise_i (beta_i - load_i) = y_i.

So a row of noise 0 is interpolated, and one of infinite noise has beta_i = load_i whatever the finite y_i.
Callers see to it that the rows of finite noise determine d, and that no repeated point has noise 0.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .evaluation.resources import room

Array = NDArray[Any]
Order = tuple[int, ...] | None


class Function(Protocol):
    """A fitted function. It can be pickled, and holds O(n) numbers."""

    def __call__(self, Z: Array, order: Order = None) -> Array:
        """Its values, or a partial derivative, at validated (m, d) points in any order."""
        ...


class Solution(NamedTuple):
    beta: Array
    fitted: Array
    function: Callable[[], Function]  # built on request: most solves are only steps of a solver


class Factor(ABC):
    """The problem, factored for one vector of noise."""

    @abstractmethod
    def solve(self, y: Array, load: Array | None = None) -> Solution:
        """The solution for one vector y. Earlier solutions stay valid, and the arguments are not changed."""

    @abstractmethod
    def leverages(self) -> Array:
        """The derivatives of fitted_i in y_i. The noise is positive and finite."""

    @abstractmethod
    def log_determinant(self) -> float:
        """log det Q'(Gamma + diag(noise))Q, where Q is an orthonormal basis of {beta: T' beta = 0}.

        The noise is positive and finite. Kernels are compared by this number, so no constant is left out.
        """

    @abstractmethod
    def variance(self, Z: Array, order: Order = None) -> Array:
        """The posterior variance of g, or of a derivative, under the prior covariance G, flat on T."""


class Algebra(ABC):
    """A kernel on `n` points, with `p` free functions that the points determine."""

    n: int
    p: int
    kept: tuple[float, Array, Factor] | None = None

    @abstractmethod
    def factor(self, noise: Array) -> Factor:
        """Factor the problem for a vector of n noises. Earlier factors stay valid."""

    def smoother(self, lam: float, weights: Array) -> Factor:
        """The factor for the noise lam / weights. The last one is kept, for further outputs and bands."""
        if self.kept is None or self.kept[0] != lam or self.kept[1] is not weights:
            self.kept = None  # its memory goes first
            self.kept = lam, weights, self.factor(np.divide(lam, weights, out=room(self.n)))
        return self.kept[2]

    @abstractmethod
    def block(self, rows: Array) -> Array:
        """Gamma[rows][:, rows], for a few rows."""

    @abstractmethod
    def null(self, rows: Array | slice) -> Array:
        """T[rows], in a basis that is well conditioned on all the points."""

    @property
    def rank(self) -> int:
        """The most degrees of freedom that a fit can have."""
        return self.n

    def length(self, beta: Array) -> float:
        """The norm of the coefficients that multiply the rounding in Gamma."""
        return float(np.linalg.norm(beta))

    @property
    def resolution(self) -> float:
        """The least noise that rounding in Gamma does not swamp; 0 where Gamma is never used."""
        return 0.0

    @cached_property
    def scale(self) -> float:
        """Roughly the mean eigenvalue of Gamma off the null space: the unit of noise."""
        rows = spread_rows(self.n, 32 + 2 * self.p)
        return mean_eigenvalue(self.block(rows), self.null(rows))


def mean_eigenvalue(gamma: Array, T: Array) -> float:
    """That of gamma projected off T; or, if rounding is all that the projection leaves, gamma's size."""
    Q, size = np.linalg.qr(T)[0], np.max(np.abs(gamma))
    trace = np.trace(gamma) - np.sum(Q * (gamma @ Q))
    return float(trace / len(gamma) if trace > 1e-13 * size else size or 1.0)


def spread_rows(n: int, most: int) -> Array:
    """At most `most` of n rows, evenly spaced, with the first and the last."""
    return np.linspace(0, n - 1, min(n, most)).round().astype(np.intp)
