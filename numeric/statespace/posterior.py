"""The posterior of a chain: means, leverages, the likelihood and variances.

The start of the process is flat. The filter starts instead from theta plus a proper covariance, which is
the same thing when theta is free, and theta and any intercept are found by least squares on the innovations.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..algebra import Array
from ..evaluation.resources import pool, room
from ..scans import largest
from . import Declined, sweeps
from .chain import Chain
from .halves import recur

MAX_CONDITION = 1e11  # of the normal equations for theta; its square root multiplies the rounding
MAX_CANCELLATION = 1e6  # by negative squares
MAX_OVERSHOOT = 1e8  # of the filter's estimates over the smoother's; it multiplies the rounding
FEW = 500  # points; up to here the Gram matrix is cheap, so it is not worth losing digits to avoid it
FEW_OVERSHOOT, FEW_CANCELLATION = 1e4, 1e3
MAX_SHRINKAGE = 1e20  # likewise for variances, where its square root does
LONG_GAP = "a gap is too long for this order, beside the spacing of the data after it"
SINGULAR = "a value is fixed twice, or the variances are beyond the range of floats"
NOTHING, NO_MEANS = np.empty(0), np.empty((0, 0))

Refill = Callable[[slice], None]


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
        self.V, self.L, self.D = room(n, d, d), room(n, d * (d - 1) // 2), room(n, d)
        self.noise, self.inverses = room(n), room(n * for_variances, d, d)
        # A covariance on the scale that the first data resolve: a far larger or smaller one loses digits.
        variances = np.ascontiguousarray(chain.covariances[0, 0])
        level = sweeps.starting_gap(chain.points, noise, chain.x[0] + chain.gaps, variances, m)
        if not 1e-250 < variances[level] < 1e250:
            raise Declined(SINGULAR)
        self.stiff = noise.min() < 1e-3 * variances[level]
        with np.errstate(all="ignore"):
            self._filter(noise, chain.covariances[:m, :m, level])
            self._free(np.sqrt(np.diag(chain.covariances[:m, :m, level])))
            if self._orthonormalise() > 1e3:
                self._orthonormalise()
            self._limit_cancellation(FEW_CANCELLATION if few else MAX_CANCELLATION)

    def _filter(self, noise: Array, covariance: Array) -> None:
        """Fill V, L and D, from the covariance at the first node."""
        chain, m, d = self.chain, len(covariance), len(self.chain.dims)
        others = np.array([node.noise for node in chain.model.nodes], float)

        def step(block: slice, carry: Array) -> None:
            chain.place(noise, others, block, self.noise)
            moves = chain.moves(block)
            if block.start == 0:
                moves = moves.copy()
                moves[1, :m, :m, 0] = covariance
            filled = self.V, self.L, self.D, self.inverses
            sweeps.filter_variances(chain.dims, moves, block.start, self.noise, carry, *filled)

        recur(chain.blocks, step, np.zeros((d, d)), chain.splits)

    def _free(self, sizes: Array) -> None:
        """Fill `columns` with the innovations that the free `starts` give with no data."""
        chain, m, d = self.chain, len(sizes), len(self.chain.dims)
        self.starts = np.zeros((m + chain.model.intercept, d + 1))
        self.starts[:m, :m], self.starts[m:, d] = np.diag(sizes), 1
        self.log_information = -2 * float(np.sum(np.log(sizes)))
        columns, floor = room(len(self.starts), chain.size), np.zeros(d)
        floor[:m] = 1e-21 * sizes

        def follow(j: int) -> int:
            """The filter forgets its start, often long before the data end. This is where."""
            mean, length = self.starts[j, :d].copy(), 0.0
            for block in chain.blocks:
                columns[j, block] = 0
                length += self._carry(
                    block, chain.moves(block, parts=1), NOTHING, 0.0, mean, columns[j], NO_MEANS
                )
                if block.stop < chain.size and np.all(abs(mean) <= floor * length**0.5):
                    return block.stop
            return chain.size

        ends = list((pool().map if len(chain.blocks) > 2 else map)(follow, range(m)))
        if chain.model.intercept:
            self._forward(NOTHING, NOTHING, self.starts[m], columns[m])
            ends.append(chain.size)
        self.columns = columns[:, : max(ends)]
        for column, end in zip(self.columns, ends, strict=True):
            column[end:] = 0
        self.columns = np.ascontiguousarray(self.columns)

    def _limit_cancellation(self, most: float) -> None:
        """Decline if negative squares multiply the rounding by more than `most`."""
        chain = self.chain
        negative = chain.extra[self.noise[chain.extra] < 0]
        if not len(negative):
            return
        F = self.D[negative, 0] + self.noise[negative]
        seen = negative < self.columns.shape[1]
        lost = np.sum(self.columns[:, negative[seen]] ** 2 / -F[seen]) + np.sum(self.noise[negative] / F)
        if not (np.all(F < 0) and lost < most):
            raise Declined("the terms of the penalty cancel, and the data are too weak to make up for it")

    def _orthonormalise(self) -> float:
        """One step of Cholesky QR. Returns the condition number of the normal equations."""
        S = sweeps.products(self.D, self.noise, NOTHING, self.columns, self.columns)
        sizes = np.sqrt(S.diagonal())
        scaled = S / sizes / sizes[:, None]
        if not math.isfinite(scaled.sum()):
            raise Declined(SINGULAR)
        # NumPy's wrappers would take longer than a sweep over a thousand points.
        values = lapack.dsyev(scaled, compute_v=False)[0]
        if not values[0] * MAX_CONDITION > values[-1]:
            raise Declined("the data barely determine the unpenalised functions")
        change = np.ascontiguousarray(
            lapack.dtrtri(lapack.dpotrf(scaled, lower=True)[0], lower=True)[0] / sizes
        )
        self.starts = change @ self.starts
        sweeps.recombine(change, self.columns)
        self.log_information += float((np.log(values) + 2 * np.log(sizes)).sum())
        return values[-1] / values[0]

    def _carry(
        self,
        block: slice,
        moves: Array,
        load: Array,
        intercept: float,
        mean: Array,
        data: Array,
        means: Array,
    ) -> float:
        filtered = self.noise, self.L, self.D
        return sweeps.filter_means(
            self.chain.dims, moves, block.start, *filtered, load, intercept, mean, data, means
        )

    def _forward(
        self, y: Array, load: Array, start: Array, innovations: Array, means: Array = NO_MEANS
    ) -> Refill:
        """Fill `innovations`, as far as they go, and `means`. The result fills a block of them again."""
        chain = self.chain
        blocks, intercept = [block for block in chain.blocks if block.stop <= len(innovations)], start[-1]

        def step(block: slice, mean: Array) -> None:
            chain.place(y, chain.zeros, block, innovations)
            self._carry(block, chain.moves(block, parts=1), load, intercept, mean, innovations, means)

        carries = recur(blocks, step, start[:-1].copy(), chain.splits and len(blocks) == len(chain.blocks))
        return lambda block: step(block, carries[blocks.index(block)].copy())

    def _backward(
        self, innovations: Array, load: Array, means: Array, intercept: float, refill: Refill
    ) -> Smoothed:
        """The innovations and means are used up."""
        chain, adjoints = self.chain, room(*means.shape)

        def step(block: slice, rho: Array) -> None:
            filtered, filled = (self.V, self.L, self.D, self.noise), (innovations, means, adjoints)
            sweeps.smooth_means(chain.dims, block.start, block.stop, *filtered, load, rho, *filled)

        def again(block: slice, rho: Array) -> None:
            refill(block)
            step(block, rho)

        recur(chain.blocks[::-1], step, np.zeros(len(means)), chain.splits, again)
        return Smoothed(innovations, means, adjoints, float(intercept))

    def _regression(self, innovations: Array, load: Array) -> Array:
        return sweeps.products(self.D, self.noise, load, self.columns, innovations[None])[0]

    def _sizes(self, states: Array) -> Array:
        """The sizes of the derivatives at the data. Only a curvature carried over a gap can swamp them."""
        chain, m = self.chain, self.chain.model.order
        if m < 3:
            return NOTHING
        sizes = np.array([largest(states[j, chain.rows]) for j in range(m)])
        return (sizes + sizes[0] / chain.span ** np.arange(m))[1:]

    def mean(self, y: Array, load: Array | None, rival: float = np.inf) -> Smoothed:
        """`rival` is the size of the terms that cancel in a dense solve, if one is to be had."""
        chain, y = self.chain, np.ascontiguousarray(y)
        load = NOTHING if load is None else chain.spread(load, chain.zeros)
        beta, means = room(chain.size), room(*self.D.shape[::-1])
        head = beta[: self.columns.shape[1]]
        self._forward(y, load, np.zeros_like(self.starts[0]), head)
        start = -self._regression(head, load) @ self.starts
        refill = self._forward(y, load, start, beta, means)
        if self.stiff:  # rounding in the start, divided by a tiny noise, would spoil T' beta = 0
            refill = self._correct(load, start, beta, means, refill)
        filtered = self._sizes(means)
        highest = largest(means[0, chain.rows]) if rival < np.inf else 0.0
        smoothed = self._backward(beta, load, means, start[-1], refill)
        if highest > 10 * rival and highest > FEW_OVERSHOOT * largest(smoothed.states[0, chain.rows]):
            raise Declined("the loads on a nearly free function cancel")
        if np.any(filtered > MAX_OVERSHOOT * self._sizes(smoothed.states)):
            raise Declined(LONG_GAP)
        if not np.isfinite(smoothed.beta[0]):  # any NaN in a sweep ends up here
            raise Declined(SINGULAR)
        return smoothed

    def _correct(self, load: Array, start: Array, innovations: Array, means: Array, refill: Refill) -> Refill:
        """Refine the start, and with it the innovations and means, in place."""
        reach, correction = self.columns.shape[1], -self._regression(innovations, load) @ self.starts
        head, change = np.empty(reach), np.empty((len(means), reach))
        self._forward(NOTHING, NOTHING, correction, head, change)
        start += correction

        def add(block: slice) -> None:
            block = slice(block.start, min(block.stop, reach))
            innovations[block] += head[block]
            means[:, block] += change[:, block]

        add(slice(0, reach))
        return lambda block: refill(block) or add(block)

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
        for block in reversed(chain.blocks):
            arrays = self.noise, self.V, self.L, self.D, self.inverses
            sweeps.smooth_variances(chain.moves(block), block.start, *arrays, C, order, out)
        L = np.eye(d + 1, d)
        L[np.tril_indices(d, -1)] = self.L[0]
        covariance = L @ C @ L.T  # of the first state and the intercept
        for start in self.starts:
            innovations, means = room(chain.size), room(*self.D.shape[::-1])
            refill = self._forward(NOTHING, NOTHING, start, innovations, means)
            states = self._backward(innovations, NOTHING, means, start[-1], refill).states
            out += states[order] ** 2
            covariance += np.outer(*[np.append(states[:, 0], start[-1])] * 2)
        out, filtered = np.maximum(out[chain.rows], 0), self.D[chain.rows, order]
        wanted = np.isinf(self.noise[chain.rows])
        if np.any((filtered > MAX_SHRINKAGE * (out + 1e-6 * np.median(filtered))) & wanted):
            raise Declined(LONG_GAP)
        before, size = np.empty(len(early)), chain.model.transitions.dimension
        for block in chain.model.transitions.blocks(len(early)):
            Phi, W = chain.model.transitions(early[block])
            rows = Phi[order] * chain.model.mirror[:, None]
            before[block] = np.sum(rows * (covariance[:size, :size] @ rows), 0) + W[order, order]
        return out, before
