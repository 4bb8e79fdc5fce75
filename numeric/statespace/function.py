"""The fitted function, from its states and adjoints at the nodes."""

from dataclasses import dataclass

import numpy as np

from ...symbolic.errors import GreenkernError
from ..algebra import Array, Order
from ..scans import rises
from .model import Model
from .sweeps import compiled


@dataclass(frozen=True, eq=False)
class Spline:
    """At x[j] + s = x[i] - t, the state is Phi(s) states[:, j] + W(s) Phi(t)' adjoints[:, i].

    i ends the gap, and j is either of its ends. The nearer is preferred: f may be huge in between.
    """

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
            state = self.states[:, :1] * self.model.mirror[: len(self.states), None]
            mirror = Spline(self.model, -self.x[:1], state, self.adjoints[:, :1].copy(), self.intercept)
            mirror._fill(-z[:early][::-1], k, out[:early])
            out[:early] = (-1) ** k * out[:early][::-1]
        return restored(out, permutation)

    def _fill(self, z: Array, k: int, out: Array) -> None:
        model, rows = self.model, self.model.derivatives[k]
        for block in model.transitions.blocks(len(z)):
            nodes, (s, t) = _locate(self.x, z[block], model.transitions.step, k >= model.order)
            there, onward = model.transitions(s), model.transitions(t, parts=1)
            out[block] = _combine(rows, there, onward, nodes, self.states, self.adjoints, self.intercept)


def ascending(values: Array) -> tuple[Array, Array | None]:
    """The values in order, and the permutation that sorts them if they were not."""
    if rises(values := np.ascontiguousarray(values), False):
        return values, None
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
def _locate(x: Array, z: Array, step: float, from_left: bool) -> tuple[Array, Array]:
    """For ascending z, the nodes (j, i) and the distances (s, t). Past the last node, i is len(x).

    With `from_left`, a point at the last node is put in the gap before, where the adjoint is known.
    """
    nodes, distances = np.empty((2, len(z)), np.intp), np.empty((2, len(z)))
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
        s, t = z[p] - x[j], x[j + 1] - z[p] if j < last else 0.0
        back = j < last and t < min(s, step)
        nodes[0, p], nodes[1, p], distances[0, p], distances[1, p] = j + back, j + 1, -t if back else s, t
    return nodes, distances


@compiled
def _combine(
    rows: Array, there: Array, onward: Array, nodes: Array, states: Array, adjoints: Array, intercept: float
) -> Array:
    d, n = rows.shape[1], nodes.shape[1]
    state, adjoint, current, out = np.full((d, n), intercept), np.zeros((d, n)), np.empty(n), np.zeros(n)
    for j in range(len(states)):
        for p in range(n):
            state[j, p] = states[j, nodes[0, p]]
            adjoint[j, p] = adjoints[j, nodes[1, p]] if nodes[1, p] < states.shape[1] else 0.0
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
