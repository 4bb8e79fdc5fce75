"""Minimise an objective over a kernel's algebra: one solve, Newton's method, or an interior point."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .algebra import Algebra, Array, spread_rows
from .errors import ConvergenceError, FitError
from .interior import interior_point
from .losses import Logistic, Loss
from .objective import Objective, Optimum
from .scans import summing


def minimise(algebra: Algebra, objective: Objective, start: Optimum | None = None) -> Optimum:
    """The minimiser, or a ConvergenceError. `start` has a feasible beta, from a nearby lam."""
    if objective.loss.name == "squared":
        return objective.accept(algebra, _least_squares(algebra, objective))
    if objective.lam == 0:
        return _without_loss(algebra, objective)
    if isinstance(objective.loss, Logistic):
        return objective.accept(algebra, _newton(algebra, objective, objective.loss, start))
    return objective.accept(algebra, interior_point(algebra, objective, start))


def _least_squares(algebra: Algebra, objective: Objective) -> Optimum:
    y, weights, lam = objective.y, objective.weights, objective.lam
    beta, fitted, function = algebra.smoother(lam, weights).solve(y)
    gap, largest = _defects(y, fitted, beta, weights, lam)
    violation = largest / objective.spread if not math.isnan(gap) else math.inf
    return Optimum(beta, fitted, gap, violation, function())


@summing
def _defects(y: Array, fitted: Array, beta: Array, weights: Array, lam: float) -> tuple[float, float]:
    """The weighted sum of squares of y - g - lam beta / w, which is the duality gap, and the largest."""
    gap, bits = 0.0, np.int64(0)
    for i in range(len(y)):
        defect = y[i] - fitted[i] - lam / weights[i] * beta[i]
        gap += weights[i] * defect * defect
        bits = max(bits, np.float64(abs(defect)).view(np.int64))
    return gap, np.int64(bits).view(np.float64)


def _without_loss(algebra: Algebra, objective: Objective) -> Optimum:
    """The limit lam -> 0: the smoothest function whose loss is zero."""
    loss = objective.loss
    if isinstance(loss, Logistic):
        raise FitError("the logistic loss is never zero, so it has no minimiser at lam=0")
    if not (loss.classifies or loss.epsilon):
        return minimise(algebra, replace(objective, loss=Loss("squared", ridge=0.5)))
    # A piecewise linear loss is an exact penalty: the fit stops changing once no coefficient is at C.
    exact = replace(objective, loss=replace(loss, ridge=0.0, high=1.0), weights=np.ones(algebra.n))
    failure = FitError("lam=0 asks for zero loss, which no function of this kernel reaches; raise lam")
    for power in range(3, 25, 3):
        lam = algebra.scale / objective.spread / 10.0**power
        try:
            optimum = minimise(algebra, replace(exact, lam=lam))
        except ConvergenceError as error:  # rounding in the loads at C goes once no row is at C
            failure = ConvergenceError(f"no fit of zero loss was found for lam=0, as {error}", error.gap)
            continue
        if 2 * lam * np.max(np.abs(optimum.beta)) < 0.999:
            return optimum
    raise failure


def _newton(algebra: Algebra, objective: Objective, loss: Logistic, start: Optimum | None) -> Optimum:
    """Damped Newton steps, each a weighted least-squares fit."""
    y, c = objective.y, objective.c

    def value(beta: Array, g: Array) -> float:
        return float(c @ loss.value(y, g) + beta @ g / 2)

    beta, g = np.zeros(len(y)), np.zeros(len(y))
    if start is not None:  # its beta was rescaled, so g no longer goes with it
        noise = newton_noise(loss, c, start.fitted)
        warm = algebra.factor(noise).solve(start.fitted, start.beta)
        if value(warm.beta, warm.fitted) < value(beta, g):
            beta, g = warm.beta, warm.fitted
    change = gap = math.inf
    for iteration in range(100):
        new = algebra.factor(newton_noise(loss, c, g)).solve(g, c * loss.dual(y, g))
        previous, change = change, float(np.max(np.abs(new.fitted - g) / np.maximum(1, np.abs(g))))
        gap = objective.gap(new.fitted, y * np.clip(y * new.beta / c, 0, 1))
        objective.report(f"Newton step {iteration}: change {change:.2e}, gap {gap:.2e}")
        allowed = objective.allowed(algebra, new.beta)
        if change <= min(allowed, 1e-8) or previous / 2 < change <= allowed:
            return Optimum(new.beta, new.fitted, gap, min(change, allowed), new.function())
        step, before = 1.0, value(beta, g)
        while (
            change * step > 1e-2
            and value(beta + step * (new.beta - beta), g + step * (new.fitted - g)) > before
        ):
            step /= 2
        beta, g = beta + step * (new.beta - beta), g + step * (new.fitted - g)
        if iteration == 15 and algebra.p and _separated_for_free(algebra, y):
            raise FitError(
                "a function of the kernel's null space separates the classes, so the logistic loss has no "
                "minimiser; use the hinge loss, or a penalty with a smaller null space"
            )
    raise objective.failure(change, gap)


def _separated_for_free(algebra: Algebra, y: Array) -> bool:
    """Whether some free function, not zero on the data, is nowhere on the wrong side."""
    from scipy.optimize import linprog

    for rows in spread_rows(algebra.n, 500), slice(None):  # classes that overlap mostly do so in a sample
        margins = y[rows, None] * algebra.null(rows)
        margins /= np.max(np.abs(margins)) or 1.0
        best = linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1))
        if not (best.success and np.min(margins @ best.x) > -1e-13 and -best.fun > 1e-7):
            return False
    return True


def newton_noise(loss: Logistic, c: Array, g: Array) -> Array:
    """The noise of the least-squares problem that matches the loss to second order at g."""
    curvature = loss.curvature(g)
    return 1 / (c * np.maximum(curvature, max(1e-14 * curvature.max(), 1e-100)))


def degrees_of_freedom(
    leverages: Callable[[Array], Array], p: int, objective: Objective, optimum: Optimum
) -> float:
    """The trace of the smoother; for other losses, of the weighted one that agrees with the fit locally.

    `leverages` maps a vector of noise to the smoother's diagonal, and p counts the free functions.
    """
    loss, y = objective.loss, objective.y
    if objective.lam == 0:
        return float(max(np.count_nonzero(optimum.beta), p) if loss.classifies or loss.epsilon else len(y))
    if isinstance(loss, Logistic):
        return float(leverages(newton_noise(loss, objective.c, optimum.fitted)).sum())
    least, most = loss.residuals(y, objective.dual(optimum.beta))
    if not loss.ridge:
        return float(max(np.count_nonzero(least == most), p))
    return float(leverages(loss.ridge / objective.c * np.where(least == most, 1, 1e12)).sum())
