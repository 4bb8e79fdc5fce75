"""The linear-algebra interface, in O(n) time and memory."""

from functools import cached_property, partial

import numpy as np
from scipy.linalg import qr

from ...symbolic.errors import GreenkernError
from ...symbolic.kernel import Kernel
from ..algebra import Algebra, Array, Factor, Order, Solution
from ..evaluation import NullBasis, evaluator
from .chain import Chain
from .function import Spline, ascending, permuted, restored
from .model import model
from .posterior import FEW, Posterior


class StateSpace(Algebra):
    """A kernel that `supports` accepts, on (n, 1) points. `intercept` adds a constant to the null space."""

    def __init__(self, kernel: Kernel, X: Array, intercept: bool) -> None:
        self.kernel, self.X, self.intercept = kernel, X, intercept
        self.n, self.p = len(X), len(kernel.null_space) + intercept
        self.model = model(kernel.penalty, intercept, X)
        points, self.permutation = ascending(self.model.placed(X[:, 0]))
        self.chain = Chain(self.model, points)

    def factor(self, noise: Array) -> Factor:
        return _Factor(self, Posterior(self.chain, permuted(noise, self.permutation), few=self.n <= FEW))

    def block(self, rows: Array) -> Array:
        return evaluator(self.kernel).matrix(self.X[rows])

    def null(self, rows: Array | slice) -> Array:
        return self._null_basis(self.X[rows])

    @cached_property
    def _null_basis(self) -> NullBasis:
        return evaluator(self.kernel).null_basis(self.X, self.intercept)

    @cached_property
    def log_constant(self) -> float:
        """What the chain's log-determinant lacks. On p points that determine T, the true one is 0."""
        T = permuted(self.null(slice(None)), self.permutation)
        rows = np.sort(qr(T.T, mode="r", pivoting=True)[1][: self.p]) if self.p else np.empty(0, int)
        volume = np.linalg.slogdet(T[rows])[1] - np.linalg.slogdet(np.linalg.qr(T, mode="r"))[1]
        chain = Chain(self.model, self.chain.points[[0, *rows, -1]])
        typical = self.model.transitions(np.array([chain.span]))[1, 0, 0, 0]
        noise = np.array([np.inf, *[typical] * self.p, np.inf])
        return 2 * volume - Posterior(chain, noise).log_determinant()


class _Factor(Factor):
    def __init__(self, algebra: StateSpace, posterior: Posterior) -> None:
        self.algebra, self.posterior = algebra, posterior

    def solve(self, y: Array, load: Array | None = None) -> Solution:
        chain, permutation = self.algebra.chain, self.algebra.permutation
        load = None if load is None else permuted(load, permutation)
        rival = np.inf if load is None or self.algebra.n > FEW else self.algebra.scale * np.abs(load).sum()
        beta, states, adjoints, intercept = self.posterior.mean(permuted(y, permutation), load, rival)
        return Solution(
            restored(beta[chain.rows], permutation),
            restored(states[0, chain.rows], permutation),
            partial(Spline, chain.model, chain.x, states, adjoints, intercept),
        )

    def leverages(self) -> Array:
        return restored(self.posterior.leverages(), self.algebra.permutation)

    def log_determinant(self) -> float:
        return self.posterior.log_determinant() + self.algebra.log_constant

    def variance(self, Z: Array, order: Order = None) -> Array:
        """The new points join the chain as data of infinite noise."""
        chain, k = self.algebra.chain, order[0] if order else 0
        if k >= chain.model.order:
            raise GreenkernError(
                f"derivatives have a finite variance up to order {chain.model.order - 1} only"
            )
        z = chain.model.placed(Z[:, 0])
        early = z < chain.x[0]
        points, permutation = ascending(np.concatenate([chain.points, z[~early]]))
        noise = np.full(len(points), np.inf)
        noise[: self.algebra.n] = self.posterior.noise[chain.rows]
        joint = Posterior(Chain(chain.model, points), permuted(noise, permutation), for_variances=True)
        out = np.empty(len(z))
        within, out[early] = joint.variances(k, chain.x[0] - z[early])
        out[~early] = restored(within, permutation)[self.algebra.n :]
        return out
