"""Regularization restores stability: changing y by e changes Pg by at most |e| / (2 sqrt(lam)).

This is for the squared loss. Along an eigenvector of Gamma the factor is sqrt(mu) / (mu + lam), so the
bound is attained where mu = lam, while with no penalty the factor 1 / sqrt(mu) has no bound.
"""

import numpy as np

from ..losses import Loss
from ..problem import Problem, in_rising_precision
from ..verdict import Verdict

ROUTE = (
    "The network is fitted again to targets moved at random, along the least stable direction, and along the "
    "direction in which the bound must be attained. Each change is measured with the shared Gram matrix."
)


@in_rising_precision
def check(problem: Problem) -> Verdict | None:
    (mu, directions), n = problem.spectrum, len(problem.y)
    gamma = problem.gamma[:n]
    rounding = n * problem.rounding * np.max(np.abs(gamma))
    if np.max(mu, initial=0) <= rounding:  # the null space explains any data, so nothing can change
        return None
    lam = mu[-1]
    before = problem.fit(Loss("squared", problem.y), lam).beta

    def share(e: np.ndarray) -> float:
        """The square of the change, over that of the bound."""
        change = problem.fit(Loss("squared", problem.y + e), lam).beta - before
        return 4 * lam * (change @ gamma @ change) / (e @ e)

    beyond = max(share(problem.rng().standard_normal(n)), share(directions[:, 0])) - 1
    distance = max(beyond, abs(share(directions[:, -1]) - 1))
    return Verdict.of("stability", distance, 4 * (1 + np.linalg.norm(problem.y)) * rounding / lam, ROUTE)
