"""Theorem 3.2 of Andras (2002): a regularization problem is solved by a support vector machine."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..symbolic.errors import GreenkernError
from ..symbolic.kernel import Kernel
from ..symbolic.symbols import x
from .claimed import check_claimed
from .data import make_task, probe_points, valuations
from .judgement import SideA, at_values, judge
from .machine import Machine, Task, fit_svm
from .routes import route_for
from .routes.tails import oscillates
from .theorem_3_1 import feature_side
from .verdict import Verdict, remarked

__all__ = ["check_theorem_3_2"]

PROVE_UP_TO = 8  # points


def check_theorem_3_2(
    k: Kernel,
    X: Any = None,
    y: Any = None,
    *,
    loss: str = "squared",
    lam: float | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
    quantile: float = 0.5,
    claimed: Any = None,
    seed: int = 0,
    prove: bool | None = None,
    solver: str = "auto",
    svm: Machine = fit_svm,
) -> Verdict:
    """Check that the minimiser of sum loss(y, g) + lam ||Pg||^2 is the SVM whose kernel is `k`.

    Side A minimises from the penalty alone. Side B is the SVM with the Green function, its null space free
    and no other intercept. Whatever is left out of X, y, lam, epsilon and delta, and any parameter of the
    kernel, is drawn from the seed. The loss is squared, epsilon_insensitive, huber or quantile; or, for
    labels -1 and 1, hinge, squared_hinge or logistic.

    `claimed` is a formula to test as the Green function in place of the derived one: modulo the null space,
    at three generic values of the parameters. A proof in ball arithmetic is tried for constant coefficients
    in one dimension, on up to 8 points or if `prove` is true. `solver` forces one of the numeric layer's
    routes, or "any" that applies. `svm` replaces side B by another function from a `Task` to a `Fit`.

    >>> from greenkern.symbolic import green
    >>> check_theorem_3_2(green("D^2", on="[0, 1]"), [0.1, 0.3, 0.6, 0.8], [1, 3, 2, 5], lam=0.01).status
    'proved'
    >>> verdict = check_theorem_3_2(green("D + a"), claimed="exp(-a*r)/a")
    >>> verdict.status, verdict.witness.diagnosis
    ('refuted', 'off by a factor of 2')
    """
    options = {"epsilon": epsilon, "delta": delta, "quantile": quantile}

    def check(derived: Kernel, tested: Kernel) -> Verdict:
        rng = np.random.default_rng(seed)
        task = replace(
            make_task(derived, X, y, loss, lam, rng, False, **options), kernel=tested, solver=solver
        )
        probes = probe_points(derived, task.X, rng)
        try:
            penalty = derived.penalty
        except GreenkernError as reason:
            if claimed is not None:
                raise
            verdict = judge("theorem_3_2", feature_side(task, probes), task, svm, probes)
            return remarked(verdict, f"P is that of Theorem 3.1, since no operator is known: {reason}.")
        # The space of a formula that decays holds no polynomial, even if its symbol vanishes at 0.
        route = route_for(penalty, decaying=derived.family == "formula" and not derived.null_space)
        side = SideA(*route, "the data and the statement of the penalty", penalised=True)
        wanted = len(task.X) <= PROVE_UP_TO and svm is fit_svm if prove is None else prove
        machine = svm if tested is derived else None
        return judge("theorem_3_2", side, task, machine, probes, wanted and _provable(task))

    if claimed is not None:
        return check_claimed(k, claimed, check, seed)
    [(values, k)] = valuations(k, seed, 1)
    return at_values(check(k, k), values)


def _provable(task: Task) -> bool:
    """Whether side A's balls are rigorous, and the optimality conditions are piecewise linear."""
    penalty = task.kernel.penalty
    constant = penalty.family != "variable" and not any(c.density.has(x) for c in penalty.functionals)
    return penalty.is_ode and constant and task.loss.name != "logistic" and not oscillates(penalty)
