"""Fit the parameters that a kernel leaves symbolic, by the criterion that chooses lam."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from .algebra import Array

Values = dict[str, float]


def fit_parameters(score: Callable[[Values], float], names: Sequence[str], X: Array) -> Values:
    """The positive values of least score. Values at which the kernel or the fit is refused are passed over.

    A parameter may be a length, a rate, the square of either, or a pure number. So it is first scanned over
    such powers of the distances in the data, and then refined locally, on a logarithmic scale.
    """
    scores: dict[tuple[float, ...], float] = {}
    refusals: list[ValueError] = []

    def at(logs: Sequence[float] | Array) -> float:
        values = tuple(float(f"{math.exp(t):.6g}") for t in logs)  # short decimals keep the algebra quick
        if values not in scores:
            try:
                scores[values] = min(score(dict(zip(names, values, strict=True))), 1e299)
            except ValueError as error:
                refusals.append(error)
                scores[values] = 1e300
        return scores[values]

    extent = math.log(float(np.linalg.norm(np.ptp(X, axis=0))) or 1.0)
    spacing = extent - math.log(len(X) + 1) / X.shape[1]
    lengths = np.linspace(extent + 1, spacing, 7)
    trials = np.r_[lengths, -lengths, 2 * lengths[1::2], -2 * lengths[1::2], 0.0]
    # Far outside the domain's own sizes nothing changes any more; an end of the domain must clear the data.
    trials = np.append(trials, math.log(2 * np.max(np.abs(X)) or 1.0))
    point = np.full(len(names), min(trials, key=lambda t: at([t] * len(names))))
    if at(point) == 1e300 and len(names) == 1:
        raise refusals[0]
    for axis in range(len(names) if len(names) > 1 else 0):
        point = min((np.where(np.arange(len(names)) == axis, t, point) for t in trials), key=at)
    if at(point) == 1e300:
        raise refusals[0]

    low, high = trials.min() - 5, trials.max() + 5
    if len(names) == 1:
        t = point[0]
        for step in 1.0, -1.0:
            while low < t + step < high and at([t + step]) < at([t]) - 1e-7:
                t += step
        minimize_scalar(lambda t: at([t]), bounds=(t - 1, t + 1), options={"xatol": 1e-4})
    else:
        simplex = np.vstack([point, point + np.eye(len(names))])
        options = {"initial_simplex": simplex, "xatol": 1e-2, "fatol": 1e-5, "maxfev": 80 * len(names)}
        minimize(at, point, method="Nelder-Mead", bounds=[(low, high)] * len(names), options=options)
    return dict(zip(names, min(scores, key=lambda values: scores[values]), strict=True))
