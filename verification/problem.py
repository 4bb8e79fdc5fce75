"""A kernel and data as a claim sees them, with what several claims need computed once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import Any, ClassVar

import numpy as np
from flint import arb_mat, ctx
from scipy.linalg import null_space

from ..numeric.evaluation import evaluator
from ..symbolic import Kernel
from ..symbolic.balls import to_accuracy
from .case import Data
from .comparison import FLOAT, GRAM
from .data import probe_points
from .faults import Fault, fault_named
from .losses import LABELLED, Loss
from .machine import Fit, Task, fit_in_balls, fit_svm
from .matrices import Array, ball_columns, ball_points, least_squares, matrix, objects, values_at
from .routes.smoother import BITS
from .verdict import Verdict, remarked

__all__ = ["Problem", "in_rising_precision"]


@dataclass(frozen=True, eq=False)
class Problem:
    """`kernel` states the problem. Under test are `tested` and `svm`, which carry any planted fault.

    `rounding` is the error of `gamma`, relative to its largest entry.
    """

    kernel: Kernel
    data: Data
    fault: str | None = None

    precise: ClassVar[bool] = False
    rounding: ClassVar[float] = GRAM

    @cached_property
    def _fault(self) -> Fault:
        return fault_named(self.fault) if self.fault else Fault("", "")

    @cached_property
    def tested(self) -> Any:
        """The kernel under test; None if the fault cannot be planted in this one."""
        return self._fault.kernel(self.kernel)

    def svm(self, task: Task) -> Fit:
        """The product's fit, from the dual problem."""
        solve = fit_in_balls if self.precise else fit_svm
        return self._fault.fit(solve(self._fault.task(replace(task, kernel=self.tested))))

    def fit(self, loss: Loss, lam: float, intercept: bool = False) -> Fit:
        return self.svm(Task(self.kernel, self.X, loss, lam, intercept, "auto"))

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.data.seed)

    @cached_property
    def X(self) -> Array:
        return evaluator(self.kernel).points(self.data.X)

    @cached_property
    def y(self) -> Array:
        """The targets, in the unit of the largest."""
        return np.array(self.data.y) / (np.max(np.abs(self.data.y)) or 1)

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that the two theorems' checks share."""
        y = np.array(self.data.y)
        return {
            "X": self.X,
            "y": np.where(y < 0, -1.0, 1.0) if self.data.loss in LABELLED else y,
            "epsilon": self.data.epsilon,
            "delta": self.data.epsilon,
            "quantile": self.data.quantile,
            "seed": self.data.seed,
            "solver": "any",
            "svm": self.svm if self.fault else fit_svm,
        }

    @cached_property
    def points(self) -> Array:
        """The data's points, followed by others."""
        return np.r_[self.X, probe_points(self.kernel, self.X, self.rng())]

    @cached_property
    def gamma(self) -> Array:
        """G between `points` and the data."""
        return evaluator(self.kernel).matrix(self.points, self.X)

    @cached_property
    def null(self) -> Array:
        """A basis of the null space at `points`."""
        return evaluator(self.kernel).null_basis(self.X)(self.points)

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """Eigenvalues, rising, and eigenvectors of Gamma on the weights that annihilate the null space."""
        n = len(self.X)
        Q = null_space(self.null[:n].T) if self.null.size else np.eye(n)
        mu, V = np.linalg.eigh(Q.T @ self.gamma[:n] @ Q)
        return mu, Q @ V

    @cached_property
    def lam(self) -> float:
        """A weight at which the penalty and the data both matter: up to 300 times below Gamma's norm."""
        size, largest = np.max(np.abs(self.gamma[: len(self.X)])), np.max(self.spectrum[0], initial=0)
        scale = largest if largest > len(self.X) * GRAM * size else size or 1
        return float(scale / 300 ** self.rng().random())


class Precise(Problem):
    """The same problem in ball arithmetic. G is projected off its null space before it is rounded.

    A representative of G can be far larger than its part that matters, which floats then lose.
    """

    precise, rounding = True, 4 * FLOAT

    @cached_property
    @ctx.workprec(4 * BITS)
    def _nearest(self) -> Array:
        """The map from values at the data to those of the nearest null function at `points`."""
        domain = self.kernel.domain
        T = values_at(self.kernel.null_space, domain.coordinates, ball_points(domain, self.points))
        return T @ least_squares(T[: len(self.X)])

    @cached_property
    def gamma(self) -> Array:
        def projected() -> tuple[arb_mat, arb_mat]:
            G, n = ball_columns(self.kernel, (), self.points, self.X), len(self.X)
            half = G - self._nearest @ G[:n]
            # G goes along, much reduced, since nothing at all may be left of it.
            return matrix(half - half @ self._nearest[:n]), matrix(G) * 2.0**-100

        return objects(to_accuracy(projected, 60)[0]).astype(float)

    @cached_property
    def null(self) -> Array:
        nearest = self._nearest.astype(float)
        return nearest @ np.linalg.svd(nearest[: len(self.X)])[0][:, : len(self.kernel.null_space)]

    @cached_property
    def lam(self) -> float:
        return Problem(self.kernel, self.data).lam


Check = Callable[[Problem], Verdict | None]


def in_rising_precision(check: Check) -> Check:
    """Where a claim's check is inconclusive in floats, run it again on the `Precise` problem."""

    @wraps(check)
    def checked(problem: Problem) -> Verdict | None:
        rough = check(problem)
        if rough is None or rough.status != "inconclusive" or rough.tolerance == np.inf:
            return rough
        verdict = check(Precise(problem.kernel, problem.data, problem.fault))
        remark = (
            f"In floats the distance was {rough.distance:.1e}, but rounding allowed {rough.tolerance:.1e}. "
            "So G, and any fit, were computed again in ball arithmetic."
        )
        return rough if verdict is None else remarked(verdict, remark)

    return checked
