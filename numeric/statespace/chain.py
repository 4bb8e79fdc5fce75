"""The data and a model's pseudo-observations as one sequence of nodes."""

import numpy as np

from ..algebra import Array
from ..evaluation.resources import room
from . import sweeps
from .model import Model

MOST_KEPT = 2**19  # entries of Phi; beyond that, computing them again costs less than fresh memory
SPLIT_FROM = 6  # blocks


class Chain:
    """`x` holds the positions of all nodes, and `rows` says which of them are the sorted `points`."""

    def __init__(self, model: Model, points: Array) -> None:
        self.model, self.points = model, np.ascontiguousarray(points)
        self.dims = sweeps.dims(model.transitions.dimension - model.intercept)
        positions = np.array([node.position for node in model.nodes])
        known = np.concatenate([points[[0, -1]], positions[np.isfinite(positions)]])
        before = np.searchsorted(points, positions)
        before[positions == model.ends[1]] = len(points)
        self.extra = before + np.arange(len(before))
        self.size = len(points) + len(before)
        leading = int(np.sum(before == 0))
        self.rows: slice | Array = slice(leading, leading + len(points))
        if np.any((before > 0) & (before < len(points))):
            self.rows = np.delete(np.arange(self.size), self.extra)
        self.blocks = model.transitions.blocks(self.size)
        # A running sum is never forgotten.
        self.splits = len(self.blocks) >= SPLIT_FROM and len(self.dims) == model.order
        self.zeros = np.zeros(len(self.extra))
        self.x = self.spread(points, np.clip(positions, known.min(), known.max()))
        self.maps = [
            (i, node.map) for i, node in zip(self.extra, model.nodes, strict=True) if node.map is not None
        ]
        self.span = float(points[-1] - points[0]) or model.transitions.step
        self._kept: dict[int, Array] = {}
        self.gaps = (known.max() - known.min() or model.transitions.step) * 2.0 ** np.arange(-60, 1)
        self.covariances = model.transitions(self.gaps)[1]

    def spread(self, values: Array, others: Array) -> Array:
        """Values at the points and at the other nodes, as values at all the nodes."""
        out = room(self.size)
        self.place(values, others, slice(0, self.size), out)
        return out

    def place(self, values: Array, others: Array, block: slice, out: Array) -> None:
        """The same for one block of `out`. Empty `values` are zeros."""
        if len(values):
            sweeps.merge(values, self.extra, others, block.start, block.stop, out)
        else:
            out[block] = 0

    def moves(self, block: slice, parts: int = 2) -> Array:
        """The transitions that lead to a block of nodes. A short chain keeps them."""
        if block.start in self._kept:
            return self._kept[block.start]
        keep = self.size * self.model.transitions.dimension**2 <= MOST_KEPT
        moves = self.model.transitions.along(self.x, block, 2 if keep else parts)
        for i, matrix in self.maps:
            if block.start <= i < block.stop:
                moves[0, :, :, i - block.start] = matrix
        if keep:
            self._kept[block.start] = moves
        return moves
