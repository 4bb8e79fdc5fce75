"""The data and a model's pseudo-observations as one sequence of nodes, and its posterior.

The start of the process is flat. The filter starts instead from theta plus a proper covariance, which is
the same thing when theta is free, and theta and any intercept are found by least squares on the innovations.
"""

from typing import NamedTuple

import numpy as np

from ..algebra import Array
from . import Declined, sweeps
from .model import Model
from .transitions import BLOCK

MAX_CONDITION = 1e11  # of the normal equations for theta; its square root multiplies the rounding
MAX_CANCELLATION = 1e6  # by negative squares
MAX_OVERSHOOT = 1e8  # of the filter's estimates over the smoother's; it multiplies the rounding
FEW = 500  # points; up to here the Gram matrix is cheap, so it is not worth losing digits to avoid it
FEW_OVERSHOOT, FEW_CANCELLATION = 1e4, 1e3
MAX_SHRINKAGE = 1e20  # likewise for variances, where its square root does
MOST_KEPT = 2**21  # entries of Phi; beyond that, computing them again costs less than fresh memory
LONG_GAP = "a gap is too long for this order, beside the spacing of the data after it"
SINGULAR = "a value is fixed twice, or the variances are beyond the range of floats"
NOTHING, NO_MEANS = np.empty(0), np.empty((0, 0))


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
        self.span = float(points[-1] - points[0]) or model.transitions.step
        self._kept: dict[int, Array] = {}
        self.gaps = (known.max() - known.min() or model.transitions.step) * 2.0 ** np.arange(-60, 1)
        self.covariances = model.transitions(self.gaps)[1]

    def spread(self, values: Array | float, others: Array | float = 0.0) -> Array:
        """Values at the points, as values at all the nodes."""
        out = np.empty(self.size)
        out[self.rows], out[self.extra] = values, others
        return out

    def moves(self, first: int, parts: int = 2) -> Array:
        """The transitions that lead to the block of nodes from `first`. A short chain keeps them."""
        if first in self._kept:
            return self._kept[first]
        keep = self.size * self.model.transitions.dimension**2 <= MOST_KEPT
        x = self.x[max(first - 1, 0) : first + BLOCK]
        moves = self.model.transitions(
            x[1:] - x[:-1] if first else np.diff(x, prepend=x[0]), 2 if keep else parts
        )
        for i, matrix in self.maps:
            if first <= i < first + BLOCK:
                moves[0, :, :, i - first] = matrix
        if keep:
            self._kept[first] = moves
        return moves


class Smoothed(NamedTuple):
    """The posterior mean at the nodes."""

    beta: Array
    states: Array
    adjoints: Array
    intercept: float


class Posterior:
    """A chain, filtered for the noise at its points."""

    def __init__(self, chain: Chain, noise: Array, for_variances: bool = False, few: bool = False) -> None:
        self.chain, n, m, d = chain, chain.size, chain.model.order, len(chain.dims)
        self.noise = chain.spread(noise, np.array([node.noise for node in chain.model.nodes]))
        self.V, self.L, self.D = np.empty((n, d, d)), np.empty((n, d * (d - 1) // 2)), np.empty((n, d))
        self.inverses = np.empty((n * for_variances, d, d))
        # A covariance on the scale that the first data resolve: a far larger or smaller one loses digits.
        variances = np.ascontiguousarray(chain.covariances[0, 0])
        level = sweeps.starting_gap(chain.points, noise, chain.x[0] + chain.gaps, variances, m)
        if not 1e-250 < variances[level] < 1e250:
            raise Declined(SINGULAR)
        self.stiff = noise.min() < 1e-3 * variances[level]
        with np.errstate(all="ignore"):
            self._filter(chain.covariances[:m, :m, level])
            if self._orthonormalise() > 1e3:
                self._orthonormalise()
            self._limit_cancellation(FEW_CANCELLATION if few else MAX_CANCELLATION)

    def _filter(self, covariance: Array) -> None:
        """Fill V, L and D, and `columns` with the innovations that the free `starts` give with no data."""
        chain, m, d = self.chain, len(covariance), len(self.chain.dims)
        sizes = np.sqrt(np.diag(covariance))
        self.starts = np.zeros((m + chain.model.intercept, d + 1))
        self.starts[:m, :m], self.starts[m:, d] = np.diag(sizes), 1
        self.log_information = -2 * float(np.sum(np.log(sizes)))
        means, columns, lengths = (
            self.starts.copy(),
            np.zeros((len(self.starts), chain.size)),
            np.zeros(m + 1),
        )
        alive, reach, floor = list(range(len(means))), 0, np.pad(1e-25 * sizes, (0, d + 1 - m))
        for first in range(0, chain.size, BLOCK):
            moves = chain.moves(first)
            if first == 0:
                moves = moves.copy()
                moves[1, :m, :m, 0] = covariance
            sweeps.filter_variances(
                chain.dims, moves, first, self.noise, self.V, self.L, self.D, self.inverses
            )
            for j in alive:
                lengths[j] += self._carry(moves, first, NOTHING, NOTHING, means[j], columns[j])
                reach = first + BLOCK
            # The filter forgets its start, often long before the data end.
            alive = [j for j in alive if not (abs(means[j]) <= floor * lengths[j] ** 0.5).all()]
        self.columns = np.ascontiguousarray(columns[:, :reach])

    def _limit_cancellation(self, most: float) -> None:
        """Decline if negative squares multiply the rounding by more than `most`."""
        chain = self.chain
        negative = chain.extra[self.noise[chain.extra] < 0]
        F = self.D[negative, 0] + self.noise[negative]
        seen = negative < self.columns.shape[1]
        lost = np.sum(self.columns[:, negative[seen]] ** 2 / -F[seen]) + np.sum(self.noise[negative] / F)
        if not (np.all(F < 0) and lost < most):
            raise Declined("the terms of the penalty cancel, and the data are too weak to make up for it")

    def _orthonormalise(self) -> float:
        """One step of Cholesky QR. Returns the condition number of the normal equations."""
        S = sweeps.products(self.D, self.noise, NOTHING, self.columns, self.columns)
        sizes = np.sqrt(np.diag(S))
        scaled = S / np.outer(sizes, sizes)
        if not np.all(np.isfinite(scaled)):
            raise Declined(SINGULAR)
        values = np.linalg.eigvalsh(scaled)
        if not values[0] * MAX_CONDITION > values[-1]:
            raise Declined("the data barely determine the unpenalised functions")
        change = np.tril(np.linalg.inv(np.linalg.cholesky(scaled))) / sizes
        self.columns, self.starts = change @ self.columns, change @ self.starts
        self.log_information += float(np.sum(np.log(values)) + 2 * np.sum(np.log(sizes)))
        return values[-1] / values[0]

    def _carry(
        self, moves: Array, first: int, y: Array, load: Array, mean: Array, innovations: Array,
        means: Array = NO_MEANS,
    ) -> float:  # fmt: skip
        return sweeps.filter_means(
            self.chain.dims, moves, first, self.noise, self.L, self.D, y, load, mean, innovations, means
        )

    def _forward(
        self, y: Array, load: Array, start: Array, innovations: Array, means: Array = NO_MEANS
    ) -> None:
        mean = start.copy()
        for first in range(0, len(innovations), BLOCK):
            self._carry(self.chain.moves(first, parts=1), first, y, load, mean, innovations, means)

    def _backward(self, innovations: Array, load: Array, means: Array, intercept: float) -> Smoothed:
        """The innovations and means are used up."""
        adjoints = np.empty(means.shape)
        sweeps.smooth_means(
            self.chain.dims, self.V, self.L, self.D, self.noise, load, innovations, means, adjoints
        )
        return Smoothed(innovations, means, adjoints, float(intercept))

    def _regression(self, innovations: Array, load: Array) -> Array:
        return sweeps.products(self.D, self.noise, load, self.columns, innovations[None])[0]

    def _sizes(self, states: Array) -> Array:
        """The sizes of the derivatives at the data. Only a curvature carried over a gap can swamp them."""
        chain, m = self.chain, self.chain.model.order
        if m < 3:
            return NOTHING
        sizes = np.array([np.max(np.abs(states[chain.rows, j])) for j in range(m)])
        return (sizes + sizes[0] / chain.span ** np.arange(m))[1:]

    def mean(self, y: Array, load: Array | None, rival: float = np.inf) -> Smoothed:
        """`rival` is the size of the terms that cancel in a dense solve, if one is to be had."""
        y, load = self.chain.spread(y), NOTHING if load is None else self.chain.spread(load)
        head, means = np.empty(self.columns.shape[1]), np.empty(self.D.shape)
        self._forward(y, load, np.zeros_like(self.starts[0]), head)
        start = -self._regression(head, load) @ self.starts
        self._forward(y, load, start, y, means)
        if self.stiff:  # rounding in the start, divided by a tiny noise, would spoil T' beta = 0
            change = np.empty((len(head), means.shape[1]))
            correction = -self._regression(y, load) @ self.starts
            self._forward(NOTHING, NOTHING, correction, head, change)
            start += correction
            y[: len(head)] += head
            means[: len(head)] += change
        del head
        filtered = self._sizes(means)
        highest = np.max(np.abs(means[self.chain.rows, 0])) if rival < np.inf else 0.0
        smoothed = self._backward(y, load, means, start[-1])
        if highest > 10 * rival and highest > FEW_OVERSHOOT * np.max(
            np.abs(smoothed.states[self.chain.rows, 0])
        ):
            raise Declined("the loads on a nearly free function cancel")
        if np.any(filtered > MAX_OVERSHOOT * self._sizes(smoothed.states)):
            raise Declined(LONG_GAP)
        if not np.isfinite(smoothed.beta[0]):  # any NaN in a sweep ends up here
            raise Declined(SINGULAR)
        return smoothed

    def leverages(self) -> Array:
        return sweeps.leverages(self.chain.dims, self.V, self.D, self.noise, self.columns)[self.chain.rows]

    def log_determinant(self) -> float:
        """log det(Gamma + noise) + log det T'(Gamma + noise)^-1 T over the finite noises, plus a constant."""
        F = np.abs(self.D[:, 0] + self.noise)
        return float(np.sum(np.log(F), where=np.isfinite(F))) + self.log_information

    def variances(self, order: int, early: Array) -> tuple[Array, Array]:
        """The posterior variance of a derivative at the points, and at distances `early` before all nodes."""
        chain, d = self.chain, len(self.chain.dims)
        C, out = np.diag(self.D[-1]), np.empty(chain.size)
        C[0, 0] /= 1 + C[0, 0] / self.noise[-1] if self.noise[-1] else np.inf
        for first in reversed(range(0, chain.size, BLOCK)):
            arrays = self.noise, self.V, self.L, self.D, self.inverses
            sweeps.smooth_variances(chain.moves(first), first, *arrays, C, order, out)
        L = np.eye(d + 1, d)
        L[np.tril_indices(d, -1)] = self.L[0]
        covariance = L @ C @ L.T  # of the first state and the intercept
        for start in self.starts:
            innovations, means = np.empty(chain.size), np.empty(self.D.shape)
            self._forward(NOTHING, NOTHING, start, innovations, means)
            states = self._backward(innovations, NOTHING, means, start[-1]).states
            out += states[:, order] ** 2
            covariance += np.outer(*[np.append(states[0], start[-1])] * 2)
        out, filtered = np.maximum(out[chain.rows], 0), self.D[chain.rows, order]
        wanted = np.isinf(self.noise[chain.rows])
        if np.any((filtered > MAX_SHRINKAGE * (out + 1e-6 * np.median(filtered))) & wanted):
            raise Declined(LONG_GAP)
        before, size = np.empty(len(early)), chain.model.transitions.dimension
        for first in range(0, len(early), BLOCK):
            Phi, W = chain.model.transitions(early[first : first + BLOCK])
            rows = Phi[order] * chain.model.mirror[:, None]
            before[first : first + BLOCK] = (
                np.sum(rows * (covariance[:size, :size] @ rows), 0) + W[order, order]
            )
        return out, before
