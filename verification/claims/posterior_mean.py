"""The regularization network is the Bayesian posterior mean.

The prior on g has covariance G / lam and is flat on the null space; the noise has unit variance.
"""

import numpy as np
from flint import arb, ctx

from ..losses import Loss
from ..matrices import matrix, objects, solved
from ..problem import Problem, in_rising_precision
from ..verdict import Verdict

ROUTE = (
    "A Gaussian process with a vast prior variance on the null space is conditioned on the data in ball "
    "arithmetic, and compared with the fitted network. They share the Gram matrix."
)
VAST = 160  # bits; the mean is within about 2^-160 of its limit


@in_rising_precision
def check(problem: Problem) -> Verdict:
    y, n = problem.y, len(problem.y)
    fit = problem.fit(Loss("squared", y), problem.lam)
    with ctx.workprec(4 * VAST):
        flat = matrix(problem.null) * matrix(problem.null[:n].T) * arb(2) ** VAST
        prior = objects(matrix(problem.gamma) / arb(problem.lam) + flat)
        weights = objects(matrix(prior) * matrix(solved(prior[:n] + np.eye(n), np.eye(n)))).astype(float)
    mean, beta = weights @ y, (y - weights[:n] @ y) / problem.lam
    # An error in the terms of g acts as one in y, which the weights carry to each point.
    terms = np.max(np.abs(problem.gamma)) * np.sum(np.abs(beta)) + 1
    tolerance = problem.rounding * terms * (1 + np.max(np.sum(np.abs(weights), axis=1)))
    return Verdict.of("posterior_mean", np.max(np.abs(fit(problem.points) - mean)), tolerance, ROUTE)
