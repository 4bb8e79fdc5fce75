"""Every regularization network is an SVM whose kernel is the Green function (Theorem 3.2)."""

from ...symbolic.errors import GreenkernError
from ..problem import Problem
from ..theorem_3_2 import check_theorem_3_2
from ..verdict import Verdict


def check(problem: Problem) -> Verdict | None:
    try:
        _ = problem.kernel.penalty
    except GreenkernError:  # the theorem starts from a penalty, and some formulas have no known one
        return None
    return check_theorem_3_2(problem.kernel, loss=problem.data.loss, lam=problem.data.lam, **problem.options)
