"""Mehrotra's interior-point method for the dual of a piecewise quadratic loss.

The dual variable u of a row is one piece, or with epsilon > 0 the sum of a negative and a positive one.
A piece has slacks s to the two ends of its box, with multipliers z. Eliminating them leaves one noise and
one target a row, so a Newton step is a least-squares fit in the kernel's algebra.
"""

import math

import numpy as np
from numba import njit

from .active_set import ActiveSet, finish
from .algebra import Algebra, Array
from .objective import Objective, Optimum
from .scans import largest

MOST_STEPS = 200
FINISHED_UP_TO = 3000  # rows; a nearby fit is first tried as a guess of the active set


def interior_point(algebra: Algebra, objective: Objective, start: Optimum | None = None) -> Optimum:
    """Follow the central path until its guess of the active set can be finished exactly."""
    if start is not None and algebra.n <= FINISHED_UP_TO:
        rounds = 12 if algebra.resolution and algebra.n > 500 else 4  # they factor only the free rows
        warm = finish(algebra, objective, ActiveSet.at(algebra, objective, start), rounds)
        if warm is not None and warm.violation <= objective.allowed(algebra, warm.beta):
            return warm
    path = _Path(algebra, objective)
    best, threshold = None, 1e-8
    for iteration in range(MOST_STEPS):
        path.predict()
        progress = path.progress()
        objective.report(f"interior point step {iteration}: relative gap {progress:.2e}")
        if not math.isfinite(progress):
            break
        if progress < threshold or iteration == MOST_STEPS - 1:
            found = finish(algebra, objective, path.active_set())
            if found is not None and (best is None or found.violation < best.violation):
                best = found
            if best is not None and best.violation <= objective.allowed(algebra, best.beta):
                exact = best.violation <= 10 * objective.rounding(algebra, best.beta)
                if exact or algebra.n > 2000 or progress < 1e-13:
                    break
            if progress < 1e-22:
                break
            threshold = progress / 30
        path.correct()
    if best is None:
        raise objective.failure(path.progress(), objective.gap(path.fitted, path.u))
    return best


class _Path:
    """The iterate. Pieces have the shape (pieces, n); s and z have (2, pieces, n), the low end first."""

    def __init__(self, algebra: Algebra, objective: Objective) -> None:
        self.algebra, self.objective = algebra, objective
        loss, y, weights = objective.loss, objective.y, objective.weights
        self.share = weights / weights.sum()
        low, high = loss.box(y)
        if loss.ridge:  # no row's loss exceeds the objective at g = 0, which makes every box finite
            reach = 2 * np.sqrt(2 * (self.share @ loss.value(y, 0 * y)) / (loss.ridge * self.share))
            reach += objective.spread / loss.ridge
            low, high = np.maximum(low, -reach), np.minimum(high, reach)
        if loss.epsilon:
            self.low, self.high = np.array([low, 0 * y]), np.array([0 * y, high])
            self.target = np.array([y + loss.epsilon, y - loss.epsilon])
        else:
            self.low, self.high, self.target = np.array([low]), np.array([high]), np.array([y])
        self.pieces = (self.low + self.high) / 2
        self.s = np.array([(self.high - self.low) / 2] * 2)
        slope = loss.ridge * self.pieces - self.target
        self.z = np.maximum(np.array([slope, -slope]), 0) + objective.spread
        self.mu = float(np.mean(self.s * self.z, axis=(0, 1)) @ self.share)
        self.infeasibility = 1.0
        # The size of u at which the fit moves by its spread, so that "small" has a meaning when u tends to 0.
        reaction = algebra.scale * objective.c.sum() + loss.ridge
        self.least_u = min(float(self.s.min()), objective.spread / reaction)
        self.stiffness, self.pull, self.step = (np.empty_like(self.pieces) for _ in range(3))
        self.aim, self.dz = np.empty_like(self.s), np.empty_like(self.s)

    def progress(self) -> float:
        size = max(float(self.share @ np.abs(self.u)), self.least_u)
        return max(self.mu / (self.objective.spread * size), self.infeasibility / 100)

    def predict(self) -> None:
        """Factor at the iterate, and find the Newton step towards mu = 0."""
        self.u = self.pieces.sum(axis=0)
        self.load = self.objective.c * self.u
        self.noise = _stiffness(self.s, self.z, self.objective.loss.ridge, self.objective.c, self.stiffness)
        self.factor = self.algebra.factor(self.noise)
        self.aim[:] = 0
        self.length = min(1.0, self._direction())

    def correct(self) -> None:
        """Aim at the central path, allowing for the predicted second-order term, and take the step."""
        predicted = _advance(self.pieces, self.s, self.z, self.step, self.dz, self.length, self.share, False)
        centring = min(1.0, predicted / self.mu) ** 3
        # After a short prediction the second-order term is not to be trusted in full.
        _aim(self.step, self.dz, centring * self.mu, min(1.0, 2 * self.length), self.aim)
        length = min(1.0, 0.99 * self._direction())
        self.mu = _advance(self.pieces, self.s, self.z, self.step, self.dz, length, self.share, True)
        self.infeasibility *= 1 - length

    def _direction(self) -> float:
        """Set the step that makes s z equal to `aim`, and return how far it can be followed."""
        objective = self.objective
        y = _pull(self.pieces, self.s, self.aim, self.target, objective.loss.ridge, self.stiffness, self.pull)
        beta, self.fitted, _ = self.factor.solve(y, self.load)
        change = (beta - self.load) / objective.c
        return _step(
            *(self.s, self.z, self.aim, self.stiffness, self.pull),
            *(self.fitted, change, self.u, objective.spread, self.step, self.dz),
        )

    def active_set(self) -> ActiveSet:
        """An end is active if the predicted step takes more of its slack than of its multiplier."""
        at_low, at_high = self.step < -self.s[0] / 2, self.step > self.s[1] / 2
        if self.objective.loss.ridge:  # an end that was only put there to make the box finite is never active
            low, high = self.objective.loss.box(self.objective.y)
            at_low, at_high = at_low & (self.low == low), at_high & (self.high == high)
        free = ~(at_low | at_high)
        u = np.where(at_low, self.low, np.where(at_high, self.high, self.pieces)).sum(axis=0)
        barrier = (self.z / self.s).sum(axis=0).min(axis=0) / self.objective.c
        return ActiveSet(u, free.any(axis=0), self.fitted, barrier)


@njit(cache=True, error_model="numpy")
def _stiffness(s: Array, z: Array, ridge: float, c: Array, stiffness: Array) -> Array:
    """Fill in each piece's curvature, and return the noise: a row's pieces act like springs in series."""
    noise = np.zeros(len(c))
    for k in range(s.shape[1]):
        for i in range(len(c)):
            stiffness[k, i] = ridge + z[0, k, i] / s[0, k, i] + z[1, k, i] / s[1, k, i]
            noise[i] += c[i] / stiffness[k, i]
    for i in range(len(c)):
        noise[i] = 1 / noise[i]
    return noise


@njit(cache=True, error_model="numpy")
def _pull(
    pieces: Array, s: Array, aim: Array, target: Array, ridge: float, stiffness: Array, pull: Array
) -> Array:
    """Fill in the right-hand sides of g + stiffness step = pull, and return each row's mean of them."""
    count, n = pieces.shape
    for k in range(count):
        for i in range(n):
            barrier = aim[0, k, i] / s[0, k, i] - aim[1, k, i] / s[1, k, i]
            pull[k, i] = target[k, i] - ridge * pieces[k, i] + barrier
    y, last = np.empty(n), count - 1
    for i in range(n):
        a, b = stiffness[0, i], stiffness[last, i]
        y[i] = (pull[0, i] * b + pull[last, i] * a) / (a + b)
    return y


@njit(cache=True, error_model="numpy")
def _step(
    s: Array,
    z: Array,
    aim: Array,
    stiffness: Array,
    pull: Array,
    fitted: Array,
    change: Array,
    u: Array,
    spread: float,
    step: Array,
    dz: Array,
) -> float:
    """Fill in the steps of the pieces and multipliers; return the length at which one would reach zero."""
    count, n = step.shape
    for k in range(count):
        for i in range(n):
            step[k, i] = (pull[k, i] - fitted[i]) / stiffness[k, i]
    first, last = step[0], step[count - 1]
    for i in range(n):  # dividing by a small stiffness loses the digits that the change in beta keeps
        a, b, one, other = stiffness[0, i], stiffness[count - 1, i], first[i], last[i]
        soft = min(a, b) * abs(u[i]) < spread
        last[i] = change[i] - one if soft & (b < a) else other
        first[i] = change[i] - other * (count - 1) if soft & (a <= b) else one
    fastest, rates = 1e-300, np.empty(n)
    for end in range(2):
        for k in range(count):
            slack, multiplier, aimed, own, out = s[end, k], z[end, k], aim[end, k], step[k], dz[end, k]
            for i in range(n):
                inverse = 1 / slack[i]
                rate = (1 - 2 * end) * own[i] * inverse
                out[i] = aimed[i] * inverse - multiplier[i] * (1 + rate)
                rates[i] = max(0.0, -rate, -out[i] / multiplier[i])
            fastest = max(fastest, largest(rates))
    return 1 / fastest


@njit(cache=True)
def _aim(step: Array, dz: Array, mu: float, trust: float, aim: Array) -> None:
    for end in range(2):
        for k in range(step.shape[0]):
            for i in range(step.shape[1]):
                aim[end, k, i] = mu - trust * (1 - 2 * end) * step[k, i] * dz[end, k, i]


@njit(cache=True, fastmath={"reassoc"})
def _advance(
    pieces: Array, s: Array, z: Array, step: Array, dz: Array, length: float, share: Array, move: bool
) -> float:
    """The weighted mean of s z after a step of this length, which is taken if `move`."""
    count, n = step.shape
    total = 0.0
    for end in range(2):
        for k in range(count):
            for i in range(n):
                slack = s[end, k, i] + (1 - 2 * end) * length * step[k, i]
                multiplier = z[end, k, i] + length * dz[end, k, i]
                total += share[i] * slack * multiplier
                if move:
                    s[end, k, i], z[end, k, i] = slack, multiplier
    if move:
        for k in range(count):
            for i in range(n):
                pieces[k, i] += length * step[k, i]
    return total / (2 * count)
