"""Side B: the support vector machine with the kernel under test."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from ..numeric.errors import FitError
from ..numeric.evaluation import evaluator
from ..numeric.losses import make_loss
from ..numeric.routes import ROUTES, fit_kernel
from ..numeric.statespace import Declined
from ..symbolic.kernel import Kernel
from .losses import Loss
from .matrices import Array, ball_columns
from .primal import minimise
from .routes.smoother import Smoother, kernel_smoother

__all__ = ["Fit", "Machine", "Task", "fit_svm"]


class Spectrum(NamedTuple):
    """The free functions T at the points, and the Gram matrix off them: U diag(sigma) U', of mean `scale`."""

    T: Array
    U: Array
    sigma: Array
    scale: float

    @classmethod
    def of(cls, kernel: Kernel, X: Array, intercept: bool) -> "Spectrum":
        functions = evaluator(kernel)
        gram, T = functions.matrix(X), np.c_[functions.null_basis(X)(X), np.ones((len(X), int(intercept)))]
        Q = np.linalg.qr(T, "complete")[0][:, T.shape[1] :]
        sigma, U = np.linalg.eigh(Q.T @ gram @ Q)
        mean, largest = float(np.sum(sigma)) / len(X), float(np.max(np.abs(gram)))
        return cls(T, Q @ U, np.maximum(sigma, 0), mean if mean > 1e-13 * largest else largest or 1.0)


@dataclass(frozen=True, eq=False)
class Task:
    """Minimise sum loss + lam ||Pg||^2 with this kernel, whose null space is free, and perhaps a constant."""

    kernel: Kernel
    X: Array
    loss: Loss
    lam: float
    intercept: bool = False
    solver: str = "auto"

    @property
    def free(self) -> tuple[sp.Expr, ...]:
        """The unpenalised functions."""
        return (*self.kernel.null_space, *[sp.S.One] * self.intercept)


@dataclass(frozen=True, eq=False)
class Fit:
    """The SVM's function and coefficients, and the task that was solved."""

    function: Callable[[Array], Array]
    beta: Array
    task: Task

    def __call__(self, Z: Any) -> Array:
        return self.function(evaluator(self.task.kernel).points(Z))


Machine = Callable[[Task], Fit]


def fit_svm(task: Task) -> Fit:
    """The fit of the numeric layer, in floats."""
    if task.solver == "any":
        return _by_any_route(task)
    loss = task.loss
    own = make_loss(loss.name, loss.y, epsilon=loss.epsilon, delta=loss.delta, quantile=loss.quantile)
    optimum = fit_kernel(task.kernel, task.X, loss.y, own, task.lam, None, task.intercept, task.solver)
    return Fit(optimum.function, optimum.beta, task)


def _by_any_route(task: Task) -> Fit:
    """The fit by a route that the data choose at random, among those that take the task."""
    routes = np.random.default_rng(task.X.view(np.uint32).ravel()).permutation(ROUTES[1:]).tolist()
    for route in routes[: routes.index("dense")]:
        with suppress(FitError, Declined):
            return fit_svm(replace(task, solver=route))
    return fit_svm(replace(task, solver="dense"))


def fit_in_balls(task: Task) -> Fit:
    """The same fit from the kernel's exact form, right to the last bit."""
    found = minimise(ball_smoother(task, task.lam), task.loss)
    return Fit(found, found.u / task.lam, task)


def ball_smoother(task: Task, lam: float) -> Smoother:
    """The task's linear algebra in balls, from the kernel's exact form."""
    return kernel_smoother(lambda Z: ball_columns(task.kernel, task.free, Z, task.X), task.X, lam)
