"""A kernel and data as a claim sees them, with what several claims need computed once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import null_space

from ..numeric.evaluation import evaluator
from ..symbolic import Kernel
from .case import Data
from .comparison import GRAM
from .data import probe_points
from .faults import Fault, fault_named
from .losses import LABELLED, Loss
from .machine import Fit, Task, fit_svm
from .matrices import Array

__all__ = ["Problem"]


@dataclass(frozen=True, eq=False)
class Problem:
    """`kernel` states the problem. Under test are `tested` and `svm`, which carry any planted fault."""

    kernel: Kernel
    data: Data
    fault: str | None = None

    @cached_property
    def _fault(self) -> Fault:
        return fault_named(self.fault) if self.fault else Fault("", "")

    @cached_property
    def tested(self) -> Any:
        """The kernel under test; None if the fault cannot be planted in this one."""
        return self._fault.kernel(self.kernel)

    def svm(self, task: Task) -> Fit:
        """The product's fit, from the dual problem."""
        return self._fault.fit(fit_svm(self._fault.task(replace(task, kernel=self.tested))))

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
        return np.r_[self.X, probe_points(self.kernel.domain, self.X, self.rng())]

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
