"""The SVM obeys the optimality conditions (2.4)-(2.10), and its primal and dual values are equal.

The bias is the null space if there is one, and otherwise a constant.
"""

import numpy as np

from ..comparison import SOLVER
from ..losses import Loss
from ..problem import Problem, in_rising_precision
from ..verdict import Verdict

ROUTE = (
    "The solver's weights and function are put into the constraints, the expansion (2.10), the conditions of "
    "complementary slackness and both objectives. It shares the Gram matrix, so it cannot notice a wrong G."
)
EPSILON = 0.1


@in_rising_precision
def check(problem: Problem) -> Verdict:
    y, lam, n = problem.y, problem.lam, len(problem.y)
    loss, intercept = Loss("epsilon_insensitive", y, EPSILON), not problem.kernel.null_space
    fit = problem.fit(loss, lam, intercept)
    beta, g = fit.beta, fit(problem.points)
    T = np.linalg.qr(np.ones((len(g), 1)) if intercept else problem.null)[0]
    expansion = problem.gamma @ beta
    bias, norm2 = g - expansion, beta @ expansion[:n]
    primal = np.sum(loss.value(g[:n])) + lam * norm2
    dual = 2 * lam * (y @ beta - EPSILON * np.sum(np.abs(beta)) - norm2 / 2)
    defects = {
        "the constraints (2.6)": lam * T[:n].T @ beta,
        "the box (2.7) and slackness (2.9)": loss.defect(g[:n], lam * beta),
        "the expansion (2.10)": bias - T @ (T.T @ bias),
        "the duality gap": (primal - dual) / n,
    }
    worst = max(defects, key=lambda name: np.max(np.abs(defects[name])))
    # Each defect is a sum of these terms, and there are two evaluations of them.
    terms = np.max(np.abs(problem.gamma)) * np.sum(np.abs(beta)) + np.max(np.abs(bias)) + 1
    distance, detail = np.max(np.abs(defects[worst])), f"The largest defect is in {worst}."
    tolerance = 2 * problem.rounding * terms + SOLVER * np.ptp(y)
    return Verdict.of("duality", distance, tolerance, ROUTE, detail=detail)
