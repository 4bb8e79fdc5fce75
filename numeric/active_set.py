"""The exact finish: solve the optimality conditions on a guessed active set, and repair the guess.

A bound row has u at an end of its box or at the kink 0, and so infinite noise. A free row must have the
residual that its u asks for. It gets a little noise about its present u, a proximal step, so that a
singular Gram matrix leaves u where it was, inside the box, in the directions that do not matter.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from .algebra import Algebra, Array, Factor, spread_rows
from .objective import VISIBLE, Objective, Optimum
from .ties import Tied


class ActiveSet(NamedTuple):
    u: Array
    free: Array
    fitted: Array
    damping: Array  # the proximal noise, if the row is free

    @classmethod
    def at(cls, algebra: Algebra, objective: Objective, start: Optimum) -> "ActiveSet":
        u = objective.dual(start.beta)
        least, most = objective.loss.residuals(objective.y, u)
        return cls(u, least == most, start.fitted, np.full(len(u), 1e-10 * algebra.scale))


def finish(algebra: Algebra, objective: Objective, guess: ActiveSet, rounds: int = 16) -> Optimum | None:
    """The best feasible point found from the guess, if any."""
    loss, y, c = objective.loss, objective.y, objective.c
    low, high = loss.box(y)
    u, free, fitted, damping = guess
    if loss.classifies and not u.any():  # a free function separates the classes, and so do its multiples
        fitted = fitted / max(1.0, np.min(y * fitted))
    side = np.where(u < 0, -1.0, 1.0)  # which piece a free row is on
    typical = np.median(damping[free]) if free.any() else 1e-6 * damping.min()
    damping = np.where(free, damping, np.minimum(damping, 1e3 * typical))
    response = algebra.scale + loss.ridge / c.max()  # of a residual to its beta
    unit = min(np.max(np.abs(c * u)) + objective.spread / response, np.max(c * (high - low)))
    reach = objective.spread / loss.ridge if loss.ridge else np.inf  # the size of u, if its box has no end
    best = None
    for _ in range(rounds):
        noise = loss.ridge / c + np.maximum(damping, 8 * algebra.resolution)
        target = np.where(free, y - side * loss.epsilon - loss.ridge * u, fitted)
        loose, anchors = _undetermined(algebra, free)
        load = c * u
        if np.any(
            np.abs(load[~free] @ loose[~free]) > 1e-12 * np.abs(load).sum() * np.abs(loose).max(axis=0)
        ):
            break  # the bound rows break T' beta = 0, and no free row can mend it
        noise[~free] = np.inf
        noise[anchors] = algebra.scale
        factor = algebra.factor(noise)
        solution = factor.solve(target, load)
        if len(anchors):
            shift = _centre(loose, y - solution.fitted, *loss.residuals(y, u), free)
            solution = factor.solve(target + shift, load)
        fitted = solution.fitted
        u = np.where(free, solution.beta / c, u)

        floor = np.where(side > 0, 0.0, low) if loss.epsilon else low
        ceiling = np.where(side < 0, 0.0, high) if loss.epsilon else high
        margin = np.minimum(1e-14 * unit / c, 1e-10 * np.minimum(ceiling - floor, reach))
        under, over = free & (u <= floor + margin), free & (u >= ceiling - margin)
        u = np.where(under, floor, np.where(over, ceiling, u))
        least, most = loss.residuals(y, u)
        up, down = (y - fitted - most) / objective.spread, (least - y + fitted) / objective.spread
        excess = np.maximum(up, down)
        violation, left = float(np.maximum(excess.max(), 0)), under | over
        rounding = objective.rounding(algebra, c * u)
        objective.report(f"active set: {np.count_nonzero(free)} free rows, violation {violation:.2e}")
        if not np.isfinite(violation):
            break
        if not left.any():
            stalled = best is not None and best[0] / 2 < violation <= rounding
            if best is None or violation < best[0]:
                best = violation + _wobble(algebra, objective, factor, load), u, solution
            if stalled or violation <= max(rounding / 100, objective.tol / 1000 * (algebra.n > 2000)):
                break
        entered = ~free & (excess > rounding)
        side = np.where(entered & (u == 0), np.where(up > 0, 1.0, -1.0), np.where(entered, np.sign(u), side))
        if not (left.any() or entered.any()):
            damping = damping / 1000
        free = free & ~left | entered
    if best is None:
        return None
    violation, u, solution = best
    return Optimum(c * u, solution.fitted, objective.gap(solution.fitted, u), violation, solution.function())


def _wobble(algebra: Algebra, objective: Objective, factor: Factor, load: Array) -> float:
    """How far rounding in huge loads that cancel, as on close points of opposite label, can move the fit."""
    rounding = 2.0**-53 * load / objective.spread
    if algebra.resolution or np.max(np.abs(rounding)) * algebra.scale < VISIBLE / 1000:
        return 0.0  # `Objective.unseen` covers a Gram matrix
    points = algebra.group if isinstance(algebra, Tied) else np.arange(algebra.n)
    shift = np.max(np.abs(factor.solve(0 * load, rounding * (1 - 2 * (points % 2))).fitted))
    return float(shift) if shift > VISIBLE else 0.0


def _undetermined(algebra: Algebra, free: Array) -> tuple[Array, Array]:
    """The null functions that vanish on the free rows, at all rows; and as many rows that determine them."""
    rows = np.flatnonzero(free)
    nothing = np.empty((algebra.n, 0)), np.empty(0, np.intp)
    if not algebra.p:
        return nothing
    size = np.max(np.abs(algebra.null(spread_rows(algebra.n, 64))))
    for some in rows[spread_rows(len(rows), 64)], rows:
        T = np.vstack([algebra.null(some), np.zeros((algebra.p, algebra.p))])
        _, values, directions = np.linalg.svd(T, full_matrices=False)
        if values[-1] > 1e-11 * size:
            return nothing
    loose = algebra.null(slice(None)) @ directions[values <= 1e-11 * size].T  # pyright: ignore
    return loose, qr(loose.T, mode="r", pivoting=True)[1][: loose.shape[1]]


def _inward(T: Array, low: Array, high: Array) -> Array:
    """A d with T d as far inside [low, high] as possible, up to a margin of 1."""
    from scipy.optimize import linprog

    rows, limits = np.vstack([-T, T]), np.concatenate([-low, high])
    near = np.argsort(limits)[: min(500, np.count_nonzero(np.isfinite(limits)))]
    cost, bounds = np.append(np.zeros(T.shape[1]), -1), [(None, None)] * T.shape[1] + [(None, 1)]
    best = linprog(cost, np.column_stack([rows[near], np.ones(len(near))]), limits[near], bounds=bounds)
    return best.x[:-1] if best.success else np.zeros(T.shape[1])


def _centre(loose: Array, residual: Array, least: Array, most: Array, free: Array) -> Array:
    """Move along each undetermined null function to the midpoint of the interval that is optimal."""
    shift, outside = np.zeros(len(residual)), np.maximum(residual - most, least - residual)[~free].max()
    if loose.shape[1] > 1 and outside > 0:  # one function at a time may be blocked where all together are not
        shift = (
            loose
            @ _inward(loose[~free], *((residual - end)[~free] / outside for end in (most, least)))
            * outside
        )
    for v in loose.T:
        rows = ~free & (np.abs(v) > 1e-9 * np.max(np.abs(v)))
        ends = np.array([residual - shift - most, residual - shift - least])[:, rows] / v[rows]
        first, last = ends.min(axis=0).max(), ends.max(axis=0).min()
        shift += v * ((first + last) / 2 if np.isfinite(last - first) else np.clip(0, first, last))
    return shift
