"""The data and a model's pseudo-observations as one sequence of nodes, and its posterior.

The start of the process is flat. The filter starts instead from theta plus a proper covariance, which is
the same thing when theta is free, and theta and any intercept are found by least squares on the innovations.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..algebra import Array
from . import Declined, sweeps
from .model import Model
from .transitions import BLOCK

MAX_CONDITION = 1e12  # of the normal equations for theta; its square root multiplies the rounding
MAX_CANCELLATION = 1e6  # by negative squares
NOTHING = np.empty(0)


class Chain:
    """`x` holds the positions of all nodes, and `rows` says which of them are the sorted `points`."""

    def __init__(self, model: Model, points: Array) -> None:
        self.model, self.points = model, points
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
        self.x = self.spread(points, np.clip(positions, known.min(), known.max()))
        self.maps = [
            (i, node.map) for i, node in zip(self.extra, model.nodes, strict=True) if node.map is not None
        ]
        self.gaps = (known.max() - known.min() or model.transitions.step) * 2.0 ** np.arange(-60, 1)
        self.covariances = model.transitions(self.gaps)[1]

    def spread(self, values: Array | float, others: Array | float = 0.0) -> Array:
        """Values at the points, as values at all the nodes."""
        out = np.empty(self.size)
        out[self.rows], out[self.extra] = values, others
        return out

    def moves(self, backward: bool = False) -> Iterator[tuple[int, Array]]:
        """Block by block, the index of the first node and the transitions that lead to each."""
        for first in range(0, self.size, BLOCK)[:: -1 if backward else 1]:
            x = self.x[max(first - 1, 0) : first + BLOCK]
            moves = self.model.transitions(x[1:] - x[:-1] if first else np.diff(x, prepend=x[0]))
            for i, matrix in self.maps:
                if first <= i < first + BLOCK:
                    moves[0, :, :, i - first] = matrix
            yield first, moves


class Smoothed(NamedTuple):
    """The posterior mean at the nodes."""

    beta: Array
    states: Array
    adjoints: Array
    intercept: float


class Posterior:
    """A chain, filtered for the noise at its points."""

    def __init__(self, chain: Chain, noise: Array) -> None:
        self.chain, n, m, d = chain, chain.size, chain.model.order, len(chain.dims)
        self.noise = chain.spread(noise, np.array([node.noise for node in chain.model.nodes]))
        self.V, self.L, self.D = np.empty((n, d, d)), np.empty((n, d * (d - 1) // 2)), np.empty((n, d))
        self.drift = np.empty((n * chain.model.intercept, d))
        # A covariance on the scale that the first data resolve: a far larger or smaller one loses digits.
        variances = np.ascontiguousarray(chain.covariances[0, 0])
        level = sweeps.starting_gap(chain.points, noise, chain.x[0] + chain.gaps, variances, m)
        start = chain.covariances[:m, :m, level]
        for first, moves in chain.moves():
            if first == 0:
                moves[1, :m, :m, 0] = start
            sweeps.filter_variances(chain.dims, moves, first, self.noise, self.V, self.L, self.D, self.drift)
        with np.errstate(all="ignore"):
            self._free_terms(np.sqrt(np.diag(start)))

    def _free_terms(self, sizes: Array) -> None:
        """Find `columns`, the orthonormal innovations that the `starts` give with no data."""
        chain, m, d = self.chain, len(sizes), len(self.chain.dims)
        self.starts = np.zeros((m + chain.model.intercept, d + 1))
        self.starts[:m, :m], self.starts[m:, d] = np.diag(sizes), 1
        floor = np.concatenate([1e-25 * sizes, np.zeros(d - m)])
        columns = np.zeros((len(self.starts), chain.size))
        reach = max(
            self._filter(NOTHING, NOTHING, start, column, floor=floor)
            for start, column in zip(self.starts, columns, strict=True)
        )
        self.columns = np.ascontiguousarray(columns[:, :reach])
        self.log_information = -2 * float(np.sum(np.log(sizes)))
        if self._orthonormalise() > 1e3:
            self._orthonormalise()
        negative = chain.extra[self.noise[chain.extra] < 0]
        F = self.D[negative, 0] + self.noise[negative]
        seen = negative < reach
        lost = np.sum(self.columns[:, negative[seen]] ** 2 / -F[seen]) + np.sum(self.noise[negative] / F)
        if not (np.all(F < 0) and lost < MAX_CANCELLATION):
            raise Declined("the terms of the penalty cancel, and the data are too weak to make up for it")

    def _orthonormalise(self) -> float:
        """One step of Cholesky QR. Returns the condition number of the normal equations."""
        S = sweeps.products(self.D, self.noise, NOTHING, self.columns, self.columns)
        sizes = np.sqrt(np.diag(S))
        scaled = S / np.outer(sizes, sizes)
        if not np.all(np.isfinite(scaled)):
            raise Declined("a value is fixed twice, or the variances are beyond the range of floats")
        values, vectors = np.linalg.eigh(scaled)
        if not values[0] * MAX_CONDITION > values[-1]:
            raise Declined("the data barely determine the unpenalised functions")
        change = (vectors / np.sqrt(values)).T / sizes
        self.columns, self.starts = change @ self.columns, change @ self.starts
        self.log_information += float(np.sum(np.log(values)) + 2 * np.sum(np.log(sizes)))
        return values[-1] / values[0]

    def _filter(
        self, y: Array, load: Array, start: Array, innovations: Array, means: Array | None = None,
        floor: Array | None = None,
    ) -> int:  # fmt: skip
        floor = np.zeros(self.D.shape[1]) if floor is None else floor
        means = np.empty((0, 0)) if means is None else means
        return sweeps.filter_means(
            self.chain.dims, self.V, self.D, self.drift, self.noise, y, load, start, floor, innovations, means
        )

    def _smooth(self, y: Array, load: Array, start: Array) -> Smoothed:
        """The posterior mean for a given start. `y` is used up."""
        states, adjoints = np.empty(self.D.shape), np.empty(self.D.shape)
        self._filter(y, load, start, y, states)
        sweeps.smooth_means(self.chain.dims, self.V, self.L, self.D, self.noise, load, y, states, adjoints)
        return Smoothed(y, states, adjoints, float(start[-1]))

    def mean(self, y: Array, load: Array | None) -> Smoothed:
        y, load = self.chain.spread(y), NOTHING if load is None else self.chain.spread(load)
        innovations = np.empty(self.columns.shape[1])
        self._filter(y, load, np.zeros_like(self.starts[0]), innovations)
        theta = -sweeps.products(self.D, self.noise, load, self.columns, innovations[None])[0]
        del innovations
        smoothed = self._smooth(y, load, theta @ self.starts)
        if not np.isfinite(smoothed.beta[0]):  # any NaN in a sweep ends up here
            raise Declined("a value is fixed twice, or the variances are beyond the range of floats")
        return smoothed

    def leverages(self) -> Array:
        return sweeps.leverages(self.chain.dims, self.V, self.D, self.noise, self.columns)[self.chain.rows]

    def log_determinant(self) -> float:
        """log det(Gamma + noise) + log det T'(Gamma + noise)^-1 T over the finite noises, plus a constant."""
        F = np.abs(self.D[:, 0] + self.noise)
        return float(np.sum(np.log(F), where=np.isfinite(F))) + self.log_information

    def variances(self, order: int) -> Array:
        """The posterior variance of a derivative of the fitted function at the points."""
        chain = self.chain
        C, out = np.diag(self.D[-1]), np.empty(chain.size)
        C[0, 0] /= 1 + C[0, 0] / self.noise[-1] if self.noise[-1] else np.inf
        for first, moves in chain.moves(backward=True):
            sweeps.smooth_variances(moves, first, self.noise, self.V, self.L, self.D, C, order, out)
        for start in self.starts:
            out += self._smooth(np.zeros(chain.size), NOTHING, start).states[:, order] ** 2
        return out[chain.rows]
