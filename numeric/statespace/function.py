"""The fitted function, from its states and adjoints at the nodes."""

from dataclasses import dataclass

import numpy as np

from ...symbolic.errors import GreenkernError
from ..algebra import Array, Order
from .model import Model
from .sweeps import compiled
from .transitions import BLOCK


@dataclass(frozen=True, eq=False)
class Spline:
    """At x[i] + s in a gap of length h, the state is Phi(s) states[i] + W(s) Phi(h - s)' adjoints[i + 1]."""

    model: Model
    x: Array
    states: Array
    adjoints: Array
    intercept: float

    def __call__(self, Z: Array, order: Order = None) -> Array:
        k = order[0] if order else 0
        if k >= len(self.model.derivatives):
            raise GreenkernError(
                f"the fit has derivatives up to order {len(self.model.derivatives) - 1} only"
            )
        z, permutation = ascending(self.model.placed(Z[:, 0]))
        out, early = np.empty(len(z)), np.searchsorted(z, self.x[0])
        self._fill(z[early:], k, out[early:])
        if early:
            # Before the first node f solves Q(-D)f = 0: it is the mirror image of a forecast.
            state = self.states[:1] * (-1.0) ** np.arange(self.states.shape[1])
            mirror = Spline(self.model, -self.x[:1], state, self.adjoints[:1], self.intercept)
            mirror._fill(-z[:early][::-1], k, out[:early])
            out[:early] = (-1) ** k * out[:early][::-1]
        return restored(out, permutation)

    def _fill(self, z: Array, k: int, out: Array) -> None:
        transitions, rows = self.model.transitions, self.model.derivatives[k]
        for first in range(0, len(z), BLOCK):
            nodes, since, until = _locate(self.x, z[first : first + BLOCK], k >= self.model.order)
            there, onward = transitions(since), transitions(until, parts=1)
            values = _combine(rows, there, onward, nodes, self.states, self.adjoints, self.intercept)
            out[first : first + BLOCK] = values


def ascending(values: Array) -> tuple[Array, Array | None]:
    """The values in order, and the permutation that sorts them if they were not."""
    if np.all(values[1:] >= values[:-1]):
        return np.ascontiguousarray(values), None
    permutation = np.argsort(values)
    return values[permutation], permutation


def permuted(values: Array, permutation: Array | None) -> Array:
    return values if permutation is None else values[permutation]


def restored(values: Array, permutation: Array | None) -> Array:
    if permutation is None:
        return values
    out = np.empty_like(values)
    out[permutation] = values
    return out


@compiled
def _locate(x: Array, z: Array, from_left: bool) -> tuple[Array, Array, Array]:
    """For ascending z: the last node not after each, the distance from it, and that to the next.

    With `from_left`, a point at the last node is put in the gap before, where the adjoint is known.
    """
    nodes, since, until = np.empty(len(z), np.intp), np.empty(len(z)), np.empty(len(z))
    i, last = 0, len(x) - 1
    for p in range(len(z)):
        stride = 1
        while stride:
            if i + stride <= last and x[i + stride] <= z[p]:
                i, stride = i + stride, 2 * stride
            else:
                stride //= 2
        j = i
        while from_left and z[p] == x[last] > x[0] and x[j] == z[p]:
            j -= 1
        nodes[p], since[p], until[p] = j, z[p] - x[j], x[j + 1] - z[p] if j < last else 0.0
    return nodes, since, until


@compiled
def _combine(
    rows: Array, there: Array, onward: Array, nodes: Array, states: Array, adjoints: Array, intercept: float
) -> Array:
    d, n = rows.shape[1], len(nodes)
    state, adjoint, current, out = np.full((d, n), intercept), np.zeros((d, n)), np.empty(n), np.zeros(n)
    for j in range(states.shape[1]):
        for p in range(n):
            state[j, p] = states[nodes[p], j]
            adjoint[j, p] = adjoints[nodes[p] + 1, j] if nodes[p] + 1 < len(states) else 0.0
    for j in range(d):
        for p in range(n):
            current[p] = 0.0
        for l in range(d):
            for p in range(n):
                current[p] += onward[0, l, j, p] * adjoint[l, p]
        for p in range(n):
            out[p] += rows[1, j] * current[p]
        for l in range(d):
            if rows[0, l]:
                for p in range(n):
                    out[p] += rows[0, l] * (there[0, l, j, p] * state[j, p] + there[1, l, j, p] * current[p])
    return out
