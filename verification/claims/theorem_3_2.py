"""Every regularization network is an SVM whose kernel is the Green function (Theorem 3.2)."""

from ..problem import Problem
from ..theorem_3_2 import check_theorem_3_2
from ..verdict import Verdict


def check(problem: Problem) -> Verdict | None:
    if problem.kernel.family == "formula":  # the theorem starts from a penalty
        return None
    return check_theorem_3_2(problem.kernel, loss=problem.data.loss, lam=problem.data.lam, **problem.options)
