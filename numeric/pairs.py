"""Second-order pair steps on a float32 Gram matrix: the inner loop of sequential minimal optimisation.

Row i can gain by a rise in beta_i if up_i exceeds the intercept, and by a fall if down_i is below it. So
the fit is optimal when max(up) <= min(down).
"""

import numpy as np
from numba import njit

from .algebra import Array

INDEX = 2**14 - 1  # the low bits of a score, which hold its row
BLOCKED = 1e30


@njit(cache=True)
def wishes(residual: Array, beta: Array, low: Array, high: Array, epsilon: float) -> tuple[Array, Array]:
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


@njit(cache=True, inline="always")
def _key(score: float, row: int) -> int:
    """An int32 that orders as the float32 score, with the row in its low bits: an argmax that vectorises."""
    bits = np.float32(score).view(np.int32)
    ordered = np.int32(bits ^ (np.int32(bits >> 31) & 0x7FFFFFFF))
    return np.int32(np.int32(ordered & ~INDEX) | np.int32(row))  # pyright: ignore


@njit(cache=True, fastmath={"contract", "arcp", "nnan", "nsz"}, error_model="numpy", nogil=True)
def pair_steps(gram: Array, state: Array, up: Array, down: Array, unit: float, aim: float, most: int) -> int:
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
