"""The representer theorem: the minimiser of the hinge risk over the whole space is a sum of K(., x_i).

Koski's risk, the mean loss plus lam_K |f|^2 / 2 over l points, is ours with lam = l lam_K / 2. The bias lies
outside the span: it is the null space if there is one, and otherwise a constant.
"""

import numpy as np

from ..comparison import meet
from ..losses import Loss
from ..machine import Task
from ..matrices import Array
from ..problem import Problem
from ..routes import Smoother
from ..routes.features import RegularizationOperator, feature_smoother
from ..verdict import Verdict

ROUTE = (
    "Side A minimises the hinge risk over a feature space that also holds sections centred off the data, "
    "with PIQP and a polish. Side B is the SVM's sum over the data. They share the kernel's values."
)


def check(problem: Problem) -> Verdict | None:
    kernel, X, n = problem.kernel, problem.X, len(problem.X)
    if n < 2:
        return None
    labels = np.where(np.argsort(np.argsort(problem.y, kind="stable")) < n // 2, -1.0, 1.0)
    probes, intercept = problem.points[n:], not kernel.null_space
    space = RegularizationOperator(kernel, X, probes)
    bias = np.ones((len(problem.points), 1)) if intercept else problem.null

    def over_all_features(X: Array, lam: float, level: int) -> Smoother:
        if level:  # floats did not settle it
            return feature_smoother(kernel, intercept, probes, X, lam, level)
        design = np.c_[space.features / np.sqrt(lam), bias]
        norm = np.eye(space.features.shape[1], design.shape[1])
        rows = design @ np.linalg.pinv(np.r_[design[:n], norm], 1e-12)[:, :n]
        return Smoother(rows[:n], lambda _: rows[n:], space.error / lam)

    task = Task(kernel, X, Loss("hinge", labels), problem.lam, intercept)
    meeting = meet(over_all_features, task, problem.svm, probes)
    return Verdict.of(
        "representer", meeting.distance, meeting.tolerance, ROUTE, detail=" ".join(meeting.remarks)
    )
