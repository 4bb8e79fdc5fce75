"""Sequential minimal optimisation, for any piecewise quadratic loss.

A working set of the free rows and some violators is solved in float32, by pair steps. The residuals
that choose the set, and decide when to stop, are float64 ones.

Pair steps keep the sum of beta, which is all that a free constant asks. A larger null space is met by the
method of multipliers: Q' beta is penalised, and after each working set the null coefficients d move by it.
"""

import numpy as np

from .algebra import Array, spread_rows
from .deflation import Deflated, deflate, deflation
from .expansion import Design, Expansion, Table
from .objective import ROUGH, Objective, Optimum
from .pairs import BLOCKED, pair_steps, wishes
from .panels import cholesky

LARGEST = 12_000  # progress is slow once the free rows no longer fit in the set
BURST = 200_000  # steps between two chances to notice Ctrl-C


@np.errstate(over="ignore", invalid="ignore")  # what float32 cannot hold is left to another route
def smo(design: Design, objective: Objective, start: Optimum | None = None) -> Optimum | None:
    """The minimiser to `tol`; None if float32 stalls, or the steps cost more than an interior point would."""
    if isinstance(design.evaluator, Table) and not _looks_positive(design):
        return None  # the steps would stop at a saddle point
    dual, n, goal = _Dual(design, objective, start), len(objective.y), objective.tol * objective.spread
    best, stale, gram, rng = np.inf, 0, None, np.random.default_rng(0)
    # The more a kernel value costs, the longer it pays to keep them all, with every row in the working set.
    whole = n <= min(2000 + 25 * design.X.shape[1], LARGEST)
    while True:
        up, down, intercept, error = dual.conditions()
        worst = max(error, dual.drift())
        objective.report(f"working set: violation {max(worst, 0) / objective.spread:.2e}")
        if worst <= goal and dual.exact and dual.feasible:
            break
        if (worst <= goal and dual.restore()) or (stale > 5 and not dual.exact):
            dual.confirm()
            continue
        best, stale = (worst, 0) if worst < best else (best, stale + 1)
        if dual.budget < 0 or stale > (5 + 20 * dual.multiplied if whole else 300) or not worst < np.inf:
            return None
        rows = np.arange(n) if whole else _working_set(up - intercept, intercept - down, up == down, rng)
        if gram is None or not whole:
            gram = None  # its memory goes first
            gram = dual.gram(rows)
        at_once = whole and not dual.multiplied
        aim = (
            max(0.9 * goal, 1e-4 * error) if at_once else max(0.03 * worst, goal / 2 * (not dual.multiplied))
        )
        wanted = np.array([up[rows], down[rows]]) - intercept
        if not dual.improve(rows, gram, wanted, max(error, aim), aim, at_once):
            return None
    size = 0 if gram is None else gram.diagonal().max()
    if 1e-15 * np.abs(dual.beta).sum() * size > max(goal, 1e-9 * objective.spread):
        return None  # rounding could hide a violation
    return dual.optimum(intercept, max(error, 0))


def _looks_positive(design: Design) -> bool:
    """Whether Gamma is positive off the null space on a sample of rows, but for rounding to three digits."""
    X = design.X[spread_rows(len(design.X), 200)]
    gamma, Q = design.evaluator.matrix(X), np.linalg.qr(design.free(X))[0]
    slack = 1e-2 * np.abs(gamma).max() or 1.0
    deflate(gamma, Q, deflation(gamma @ Q, Q, 0.0))
    return cholesky(gamma + slack * np.eye(len(X))) is not None


class _Dual:
    """The iterate: beta, Gamma beta and d. It is `exact` if Gamma beta was found in float64."""

    def __init__(self, design: Design, objective: Objective, start: Optimum | None) -> None:
        self.design, self.objective, X, n = design, objective, design.X, len(design.X)
        self.low, self.high = (objective.c * end for end in objective.loss.box(objective.y))
        self.ridge, self.budget = objective.loss.ridge / objective.c, 0.5 * n**3 + 2e6
        self.beta = np.zeros(n) if start is None else np.clip(start.beta, self.low, self.high)
        self.product, self.exact = self._times(self.beta, np.float64), True
        self.rough = objective.tol >= ROUGH
        self.constant = design.has_constant
        self.multiplied, self.level = design.p > self.constant, 0.0
        self.gamma = Deflated(design.evaluator, X, np.empty((n, 0)), np.empty((n, 0)))
        if self.multiplied:
            # Above the largest eigenvalue and the loss's own give, d gains a digit a step at little cost.
            give = (objective.loss.ridge or objective.spread) / objective.c.mean()
            self.level = 3 * n * design.scale + 100 * give
            self.gamma = Deflated.projected(design.evaluator, X, np.linalg.qr(design.free(X))[0], self.level)
        self.d, self.feasible = np.zeros(self.gamma.Q.shape[1]), not (self.multiplied and self.beta.any())

    def fitted(self) -> Array:
        """But for the intercept."""
        Q, B, beta = self.gamma.Q, self.gamma.B, self.beta
        return self.product + Q @ (self.d - beta @ B) - B @ (beta @ Q) if self.multiplied else self.product

    def conditions(self) -> tuple[Array, Array, float, float]:
        """The rows' wishes, the intercept that suits them best, and the violation that it leaves."""
        residual = self.objective.y - self.fitted() - self.ridge * self.beta
        up, down = wishes(residual, self.beta, self.low, self.high, self.objective.loss.epsilon)
        top, bottom = up.max(), down.min()
        if self.constant:  # with a single class, no row can move one of the two ways
            intercept = top if bottom == np.inf else bottom if top == -np.inf else (top + bottom) / 2
            return up, down, intercept, top - bottom
        return up, down, 0.0, max(top, 0) - min(bottom, 0)

    def drift(self) -> float:
        """How far the penalty on Q' beta moves the fit."""
        Q = self.gamma.Q
        return self.level * np.abs(Q @ (self.beta @ Q)).max() if self.multiplied else 0.0

    def gram(self, rows: Array) -> Array:
        gram = self.gamma.at(rows).single()
        gram.flat[:: len(rows) + 1] += self.ridge[rows]
        # An extra row, unbounded and with a zero kernel, absorbs the constraint that no constant asks for.
        return gram if self.constant else np.pad(gram, (0, 1))

    def improve(self, rows: Array, gram: Array, wanted: Array, unit: float, aim: float, last: bool) -> bool:
        """Take pair steps on the rows until their violation is `aim`; False if they overflow.

        `last` asks for an exact product.
        """
        epsilon = np.full(len(rows), self.objective.loss.epsilon)
        state = np.array([self.beta[rows], self.low[rows], self.high[rows], epsilon])
        if not self.constant:
            state, wanted = np.c_[state, [0, -np.inf, np.inf, 0]], np.c_[wanted, [0, 0]]
        up, down = np.clip(wanted / unit, -BLOCKED, BLOCKED).astype(np.float32)
        steps = BURST
        while steps == BURST and self.budget >= 0:
            steps = pair_steps(
                gram, state, up, down, unit, aim / unit, int(min(BURST, self.budget / len(rows) + 1))
            )
            self.budget -= (steps + 10) * len(rows)
            if not (np.isfinite(up).all() and np.isfinite(state[0]).all()):
                return False
        before, self.beta[rows] = self.beta.copy(), state[0, : len(rows)]
        self.exact = last or not self.rough
        self.product += self._times(self.beta - before, np.float64 if self.exact else np.float32)
        self.d += self.level * (self.beta @ self.gamma.Q)
        self.feasible = not self.multiplied
        return True

    def restore(self) -> bool:
        """Make Q' beta = 0 by the least move of the free rows, each as far as it has room; if they can."""
        if not self.feasible:
            Q, beta = self.gamma.Q, self.beta
            room = np.minimum(np.minimum(beta - self.low, self.high - beta), np.abs(beta))
            move = -room * np.linalg.lstsq(room * Q.T, beta @ Q)[0]
            left = np.abs((beta + move) @ Q).max()
            if np.all(np.abs(move) <= room / 2) and left <= 1e-14 * np.linalg.norm(beta):
                self.beta, self.feasible = beta + move, True
        return self.feasible

    def confirm(self) -> None:
        self.product, self.exact, self.rough = self._times(self.beta, np.float64), True, False

    def optimum(self, intercept: float, error: float) -> Optimum:
        design, objective = self.design, self.objective
        fitted = self.fitted() + intercept
        if self.multiplied:
            null_coef = np.linalg.lstsq(design.free(design.X), fitted - self.product)[0]
        else:
            null_coef = intercept / design.free(design.X[:1])[0]
        gap = objective.gap(fitted, self.beta / objective.c)
        function = Expansion.sparse(design, self.beta, null_coef)
        return Optimum(self.beta, fitted, gap, error / objective.spread, function)

    def _times(self, v: Array, precision: type) -> Array:
        """Gamma v: over the rows where v is not zero, or if they are most, by symmetry."""
        X, rows, product = self.design.X, np.flatnonzero(v), self.design.evaluator.product
        if len(rows) > 0.75 * len(v):
            return product(X, None, v, dtype=precision)
        return product(X, X[rows], v[rows], dtype=precision) if len(rows) else np.zeros(len(v))


def _working_set(rise: Array, fall: Array, free: Array, rng: np.random.Generator) -> Array:
    """Violators on each side, and as many free rows as there is room for, the worst first.

    The violators are a random sample and the worst one. The worst alone would crowd in one place.
    """
    n = len(rise)
    side, luck, chosen = min(500, max(250, n // 20)), rng.random(n), np.zeros(n, bool)
    for wish in rise, fall:
        keys = np.where(free, -np.inf, np.where(wish > 0, luck, wish))
        chosen[np.argpartition(-keys, side)[:side]] = chosen[wish.argmax()] = True
    rest, room = np.flatnonzero(free & ~chosen), LARGEST - 2 * side - 2
    if len(rest) > room:
        order = np.argsort(rise[rest])
        rest = rest[np.r_[order[: room // 2], order[len(rest) - room // 2 :]]]
    chosen[rest] = True
    return np.flatnonzero(chosen)
