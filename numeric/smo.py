"""Sequential minimal optimisation, for a piecewise quadratic loss when at most the constants are free.

A working set of the free rows and the worst violators is solved in float32, by second-order pair steps.
The residuals that choose the set, and decide when to stop, are float64 ones.

Row i can gain by a rise in beta_i if up_i exceeds the intercept, and by a fall if down_i is below it. So
the fit is optimal when max(up) <= min(down).
"""

import numpy as np
from numba import njit

from .algebra import Array
from .expansion import Design, Expansion
from .objective import Objective, Optimum

LARGEST = 12_000  # progress is slow once the free rows no longer fit in the set
INDEX = 2**14 - 1  # the low bits of a score, which hold its row
BLOCKED = 1e30
BURST = 200_000  # steps between two chances to notice Ctrl-C


def smo(design: Design, objective: Objective, start: Optimum | None = None) -> Optimum | None:
    """The minimiser to `tol`; None if float32 stalls, or the steps cost more than an interior point would."""
    X, evaluator, loss, y, c = design.X, design.evaluator, objective.loss, objective.y, objective.c
    n, goal = len(y), objective.tol * objective.spread
    low, high = (c * end for end in loss.box(y))
    beta = np.zeros(n) if start is None else np.clip(start.beta, low, high)
    kernel_part = np.zeros(n) if start is None else evaluator.product(X, None, beta)
    ridge, budget, gram = loss.ridge / c, 0.5 * n**3 + 2e6, None
    best, stale, exact = np.inf, 0, True
    # The more a kernel value costs, the longer it pays to keep them all, with every row in the working set.
    whole = n <= min(2000 + 25 * X.shape[1], LARGEST)
    precision = np.float32 if not whole and objective.tol >= 1e-5 else np.float64  # confirmed at the end
    while True:
        up, down = _wishes(y - kernel_part - ridge * beta, beta, low, high, loss.epsilon)
        top, bottom = (up.max(), down.min()) if design.p else (max(up.max(), 0), min(down.min(), 0))
        error = top - bottom
        objective.report(f"working set: violation {max(error, 0) / objective.spread:.2e}")
        if error <= goal and exact:
            break
        if error <= goal or (stale > 5 and not exact):
            kernel_part = _times_gram(design, beta, np.float64)
            exact, precision = True, np.float64
            continue
        best, stale = (error, 0) if error < best else (best, stale + 1)
        if budget < 0 or stale > (5 if whole else 300) or not error < np.inf:
            return None

        middle = (top + bottom) / 2
        rows = np.arange(n) if whole else _working_set(up - middle, middle - down, up == down)
        if gram is None or not whole:
            gram = None  # its memory goes first
            gram = evaluator.matrix(X[rows], dtype=np.float32)
            gram.flat[:: len(rows) + 1] += ridge[rows]
            gram = gram if design.p else np.pad(gram, (0, 1))
        state = np.array([beta[rows], low[rows], high[rows], np.full(len(rows), loss.epsilon)])
        wishes = np.array([up[rows], down[rows]])
        if not design.p:  # an extra row, unbounded and with a zero kernel, absorbs the equality constraint
            state = np.column_stack([state, [0, -np.inf, np.inf, 0]])
            wishes = np.column_stack([wishes, [0, 0]])
        scaled = np.clip((wishes - middle) / error, -BLOCKED, BLOCKED).astype(np.float32)
        aim = max(0.9 * goal / error, 1e-4) if whole else max(0.5 * goal / error, 0.03)
        steps = BURST
        while steps == BURST and budget >= 0:
            most = int(min(BURST, budget / len(rows) + 1))
            steps = _pair_steps(gram, state, scaled[0], scaled[1], error, aim, most)
            budget -= (steps + 10) * len(rows)
        before, beta[rows] = beta.copy(), state[0, : len(rows)]
        kernel_part += _times_gram(design, beta - before, precision)
        exact = precision is np.float64

    if 1e-15 * np.abs(beta).sum() * (0 if gram is None else gram.diagonal().max()) > max(
        goal, 1e-9 * objective.spread
    ):
        return None  # rounding could hide a violation
    intercept = (top + bottom) / 2 if design.p else 0.0
    fitted = kernel_part + intercept
    function = Expansion.sparse(design, beta, intercept / design.free(X[:1])[0])
    return Optimum(beta, fitted, objective.gap(fitted, beta / c), max(error, 0) / objective.spread, function)


def _times_gram(design: Design, v: Array, precision: type) -> Array:
    """Gamma v: over the rows where v is not zero, or if they are most, by symmetry."""
    X, rows = design.X, np.flatnonzero(v)
    if len(rows) > 0.75 * len(v):
        return design.evaluator.product(X, None, v, dtype=precision)
    return design.evaluator.product(X, X[rows], v[rows], dtype=precision)


@njit(cache=True)
def _wishes(residual: Array, beta: Array, low: Array, high: Array, epsilon: float) -> tuple[Array, Array]:
    up, down = np.empty(len(beta)), np.empty(len(beta))
    for i in range(len(beta)):
        up[i], down[i] = _wish(residual[i], beta[i], low[i], high[i], epsilon, np.inf)
    return up, down


@njit(cache=True, inline="always")
def _wish(
    residual: float, beta: float, low: float, high: float, epsilon: float, never: float
) -> tuple[float, float]:
    up = residual + (epsilon if beta < 0 else -epsilon) if beta < high else -never
    down = residual + (-epsilon if beta > 0 else epsilon) if beta > low else never
    return up, down


def _working_set(rise: Array, fall: Array, free: Array) -> Array:
    """The worst violators on each side, and as many free rows as there is room for, the worst first."""
    n = len(rise)
    side = min(500, max(250, n // 20))
    chosen = np.zeros(n, bool)
    for wish in rise, fall:
        chosen[np.argpartition(-np.where(free, -np.inf, wish), side)[:side]] = True
    rest, room = np.flatnonzero(free & ~chosen), LARGEST - 2 * side
    if len(rest) > room:
        order = np.argsort(rise[rest])
        rest = rest[np.r_[order[: room // 2], order[len(rest) - room // 2 :]]]
    chosen[rest] = True
    return np.flatnonzero(chosen)


@njit(cache=True, inline="always")
def _key(score: float, row: int) -> int:
    """An int32 that orders as the float32 score, with the row in its low bits: an argmax that vectorises."""
    bits = np.float32(score).view(np.int32)
    ordered = np.int32(bits ^ (np.int32(bits >> 31) & 0x7FFFFFFF))
    return np.int32(np.int32(ordered & ~INDEX) | np.int32(row))  # pyright: ignore


@njit(cache=True, fastmath={"contract", "arcp", "nnan", "nsz"}, error_model="numpy", nogil=True)
def _pair_steps(gram: Array, state: Array, up: Array, down: Array, unit: float, aim: float, most: int) -> int:
    """Take pair steps until max(up) - min(down) <= aim, and count them. `up` and `down` are in `unit`s."""
    beta, low, high, epsilon = state[0], state[1], state[2], state[3]
    n, zero, lowest = len(up), np.float32(0), np.int32(-(2**31))
    diagonal = np.empty(n, np.float32)
    for k in range(n):
        diagonal[k] = gram[k, k]
    size = np.float32(max(np.abs(diagonal).max(), np.abs(gram[0]).max(), 1e-30))
    flat, i = np.float32(1e-7) * size, np.argmax(up)
    for count in range(most):
        top, own, row = up[i], diagonal[i], gram[i]
        best, worst = lowest, lowest
        for k in range(n):
            gain = max(top - down[k], zero)
            curvature = max(own + diagonal[k] - (row[k] + row[k]), flat)
            best = max(best, _key(gain * gain * (size / curvature), k))
            worst = max(worst, np.float32(gain).view(np.int32))
        if worst <= np.float32(aim).view(np.int32):
            return count
        j = best & INDEX
        other = gram[j]
        # A step ends at the box, or at the kink at 0.
        ceiling = 0.0 if epsilon[i] > 0 and beta[i] < 0 else high[i]
        floor = 0.0 if epsilon[j] > 0 and beta[j] > 0 else low[j]
        curvature = max(own + diagonal[j] - 2 * row[j], flat)
        step = min(unit * (top - down[j]) / curvature, ceiling - beta[i], beta[j] - floor)
        # Keeping the scores centred on 0 keeps their digits for the comparisons.
        scaled, centre = np.float32(step / unit), np.float32((top + down[j]) / 2)
        for k, value, new, before in (
            (np.int64(i), top, ceiling if step == ceiling - beta[i] else beta[i] + step, beta[i] >= 0),
            (np.int64(j), down[j], floor if step == beta[j] - floor else beta[j] - step, beta[j] > 0),
        ):
            kink = epsilon[k] / unit
            beta[k] = new
            up[k], down[k] = _wish(value + (kink if before else -kink), new, low[k], high[k], kink, BLOCKED)
        best = lowest
        for k in range(n):
            change = scaled * (row[k] - other[k]) + centre
            up[k] -= change
            down[k] -= change
            best = max(best, _key(up[k], k))
        i = best & INDEX
    return most
