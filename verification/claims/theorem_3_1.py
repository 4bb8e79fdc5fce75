"""Every SVM is a regularization network (Theorem 3.1)."""

from ..problem import Problem
from ..theorem_3_1 import check_theorem_3_1
from ..verdict import Verdict


def check(problem: Problem) -> Verdict:
    data = problem.data
    return check_theorem_3_1(
        problem.kernel, loss=data.loss, C=data.lam and 1 / (2 * data.lam), **problem.options
    )
