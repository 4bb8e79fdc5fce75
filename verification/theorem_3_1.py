"""Theorem 3.1 of Andras (2002): a support vector machine solves a regularization problem."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..symbolic.errors import GreenkernError
from ..symbolic.kernel import Kernel
from .data import make_task, probe_points, valuations
from .judgement import SideA, at_values, judge
from .machine import Machine, Task, fit_svm
from .matrices import Array
from .routes.features import feature_smoother
from .verdict import Verdict

__all__ = ["check_theorem_3_1"]


def check_theorem_3_1(
    k: Kernel,
    X: Any = None,
    y: Any = None,
    *,
    C: float | None = None,
    epsilon: float | None = None,
    loss: str = "epsilon_insensitive",
    delta: float | None = None,
    quantile: float = 0.5,
    seed: int = 0,
    solver: str = "auto",
    svm: Machine = fit_svm,
) -> Verdict:
    """Check that the SVM with kernel `k` minimises sum loss(y, f + b) + lam ||Pf||^2, where lam = 1/(2C).

    P = P_K pr is the `RegularizationOperator` of the kernel and the data. The bias b is a constant, or any
    function of the kernel's null space if it has one. Whatever is left out of X, y, C, epsilon and delta,
    and any parameter of the kernel, is drawn from the seed. `solver` and `svm` are as in `check_theorem_3_2`.

    >>> from greenkern.symbolic import kernel
    >>> check_theorem_3_1(kernel("exp(-r^2)", on="R^2")).status
    'agrees'
    """
    if C is not None and not 0 < C < np.inf:
        raise GreenkernError(f"C must be positive and finite, not {C}")
    rng, [(values, k)] = np.random.default_rng(seed), valuations(k, seed, 1)
    options = {"epsilon": epsilon, "delta": delta, "quantile": quantile}
    task = make_task(k, X, y, loss, C and 1 / (2 * C), rng, not k.null_space, **options)
    probes = probe_points(k, task.X, rng)
    verdict = judge("theorem_3_1", feature_side(task, probes), replace(task, solver=solver), svm, probes)
    return at_values(verdict, values)


def feature_side(task: Task, probes: Array) -> SideA:
    return SideA(
        partial(feature_smoother, task.kernel, task.intercept, probes),
        "Side A builds a feature map from the eigenvectors of the kernel on the data and the probes, and "
        "minimises over all of that feature space, with the operator P of the theorem.",
        "the data and the kernel's values, so this tests duality, C and the bias, "
        "and cannot notice a wrong kernel",
        penalised=False,
    )
