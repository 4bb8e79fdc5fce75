"""Boundaries, constraints and plus terms as one finite-rank correction of the free-space kernel.

G(x, y) = E(x, y) + psi(x)' M psi(y). The functions psi are the solutions phi of L u = 0, a particular
solution for each weight of an integral, and a derivative of E(x, .) for each element at a marked point.
The conditions on G(., y) are linear in its coefficients and in psi(y): A M + B = 0.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, acb_mat, ctx

from ..balls import MAX_BITS, ZERO_BITS, evaluator
from ..errors import UnsupportedError
from ..symbols import Values
from .conditions import Conditions, Element
from .space import Lift, SolutionSpace, bracket, derivative, jets, lifted, states, zeros


@dataclass(frozen=True)
class Layout:
    """A square, invertible part of A. The other columns, `free`, belong to the null space."""

    rows: list[int]
    pivots: list[int]
    free: list[int]
    supports: list[list[int]]  # for each free column, the pivots that its null vector needs


class System:
    def __init__(self, conditions: Conditions, space: SolutionSpace) -> None:
        self.conditions, self.space = conditions, space
        self.ends = [end for end in (conditions.a, conditions.b) if end not in space.excluded]
        self.algebra = conditions.without(space.excluded)
        self.particulars = [space.particular(w) for w in conditions.weights]
        self.n = len(space.functions)
        self.smooth = self.n + len(self.particulars)
        self.size = self.smooth + len(conditions.sources)
        self.solutions: dict[Any, tuple[np.ndarray, np.ndarray]] = {}  # by parameter values and precision

    def smooth_jets(self, lift: Lift, point: sp.Expr, count: int) -> np.ndarray:
        return np.hstack([self.space.jets(lift, point, count), jets(lift, self.particulars, point, count)])

    def local(self, lift: Lift, W: np.ndarray) -> list[np.ndarray]:
        """For each cell between marked points, psi as a combination of its smooth members."""
        cells = [
            np.eye(self.smooth, self.size, dtype=int).astype(object)
            for _ in range(len(self.conditions.breaks) + 1)
        ]
        for j, (order, at) in enumerate(self.conditions.sources, self.smooth):
            phi = self.space.jets(lift, at, (order or 0) + 1)[-1]
            for cell, matrix in enumerate(cells):
                matrix[: self.n, j] = (W.T if cell >= self.conditions.cell(at) else W) @ phi
        return cells

    def assemble(self, lift: Lift) -> np.ndarray:
        """[A | B], with a column of each for every psi."""
        conditions, size, m = self.conditions, self.size, self.conditions.m
        W = self.space.coupling(lift)
        cells = self.local(lift, W)
        units = np.eye(2 * size, dtype=int).astype(object)
        value: dict[Element, Any] = {}
        force: dict[Element, Any] = {}
        brackets, tails = zeros(len(self.particulars), 2 * size), []

        for end, outward, free_space in ((conditions.a, -1, W), (conditions.b, 1, W.T)):
            near = np.hstack([cells[conditions.cell(end)], zeros(self.smooth, size)])
            near[: self.n, size : size + self.n] = free_space
            if end in self.space.excluded:
                tails += [near[i] for i in sorted(self.space.excluded[end])]
                continue
            particular = states(lift, conditions.Q, jets(lift, self.particulars, end, 2 * m), end)
            state = np.hstack([self.space.states(lift, conditions.Q, end), particular]) @ near
            brackets += outward * bracket(particular, state)
            for k in range(m):
                value[Element(k, end)], force[Element(k, end)] = state[k], outward * state[m + k]

        for j, e in enumerate(conditions.sources, self.smooth):
            value[e], force[e] = units[size + j].copy(), units[j]
            value[e][:size] = (
                self.smooth_jets(lift, e.at, (e.order or 0) + 1)[-1] @ cells[conditions.cell(e.at)]
            )

        # Green's identity: the integral of w u is that of p L u, less [p, u] between the ends.
        for j, (w, p) in enumerate(zip(conditions.weights, self.particulars, strict=True)):
            row = units[size + self.n + j] - brackets[j]
            row[self.n : self.smooth] += [lift(integral) for integral in self.integrals[j]]
            for i, (order, at) in enumerate(conditions.sources, self.smooth):
                row[i] += lift(derivative(p, order or 0, at))
            value[Element(None, w)], force[Element(None, w)] = row, units[self.n + j]

        elements = self.algebra.elements
        e, F = (
            np.array([of[k] for k in elements], dtype=object).reshape(-1, 2 * size) for of in (value, force)
        )
        C, S, Z = (
            lifted(lift, matrix, len(elements))
            for matrix in (self.algebra.C, self.algebra.S, self.algebra.Z.T)
        )
        return np.vstack([sparse_product(C, e), sparse_product(Z, F + sparse_product(S, e)), *tails])

    @cached_property
    def integrals(self) -> list[list[sp.Expr]]:
        return [[self.space.integral(p * w) for w in self.conditions.weights] for p in self.particulars]

    @cached_property
    def generic(self) -> tuple[np.ndarray, int]:
        """[A | B] at generic parameter values, and the precision at which its minors are told from zero.

        A minor may be as small, beside its terms, as the entries are beside each other: exp(-400), say.
        """
        numbers = self.conditions.penalty.L.expr.atoms(sp.Rational)
        least = bits = ZERO_BITS + 16 * self.n + 2 * max((c.q.bit_length() for c in numbers), default=0)
        while True:
            with ctx.workprec(bits):
                whole = as_balls(self.assemble(evaluator(self.conditions.values)))
                if not all(entry.is_finite() for entry in whole.flat):
                    raise UnsupportedError("a solution of L u = 0 is singular at an end or a marked point")
                # An entry that has cancelled counts by the size of its terms.
                sizes = [abs(e) if 0 not in e else e.rad() * 2**bits for e in whole.flat if not e.is_zero()]
                logs = [float(size.upper().log_base(2)) for size in sizes]
                spread = self.size * (max(logs, default=0) - min(logs, default=0))
                if bits > least or spread < least / 2 or _is_regular(whole[:, : self.size]):
                    return whole, bits
            bits = least + int(min(spread, MAX_BITS))

    @cached_property
    def layout(self) -> Layout:
        whole, bits = self.generic
        with ctx.workprec(bits):
            # A row that only says "this coefficient is 0" is settled by leaving the function out.
            present = [[j for j, entry in enumerate(row) if not entry.is_zero()] for row in whole]
            settled = {
                i: js[0] for i, js in enumerate(present) if len(js) == 1 and i >= len(self.algebra.elements)
            }
            columns = [j for j in range(self.size) if j not in settled.values()]
            rows = [i for i in range(len(whole)) if i not in settled]
            echelon, chosen, pivots = eliminate(whole[np.ix_(rows, columns)])
        free = [j for j in range(len(columns)) if j not in pivots]
        supports = [
            [columns[p] for i, p in zip(chosen, pivots, strict=True) if 0 not in echelon[i, j]] for j in free
        ]
        return Layout(
            [rows[i] for i in chosen], [columns[j] for j in pivots], [columns[j] for j in free], supports
        )

    def independent_rows(self, columns: list[int]) -> list[int]:
        whole, bits = self.generic
        with ctx.workprec(bits):
            return eliminate(whole[:, columns])[1]

    def solved(self, lift: Lift, solve: Any) -> tuple[np.ndarray, np.ndarray]:
        """M, and the coefficients of a basis of the null space. M is zero in the rows and columns `free`."""
        layout, whole = self.layout, self.assemble(lift)[self.layout.rows]
        pivots, free, k = layout.pivots, layout.free, len(layout.pivots)
        M, N = zeros(self.size, self.size), zeros(self.size, len(free))
        N[free, range(len(free))] = 1
        if k:
            X = -solve(whole[:, pivots], whole[:, [*free, *(self.size + j for j in pivots + free)]])
            for column, support in enumerate(layout.supports):
                N[support, column] = X[[pivots.index(j) for j in support], column]
            # Terms n(y) h(x) are dropped, since G is defined modulo the null space.
            M[np.ix_(pivots, pivots)] = X[:, len(free) : len(free) + k] - X[:, len(free) + k :] @ N[pivots].T
        return M, N

    def in_balls(self, values: Values | None = None) -> tuple[np.ndarray, np.ndarray]:
        return self.solved(evaluator(values), solve_balls)


def _is_regular(A: np.ndarray) -> bool:
    return len(eliminate(A)[2]) == A.shape[1]


def sparse_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right, passing over the zeros of `left`."""
    product = zeros(len(left), right.shape[1])
    for (i, j), entry in np.ndenumerate(left):
        if entry == 0:  # of a ball, true only for an exact zero; != would also pass over an uncertain one
            continue
        product[i] += right[j] * entry
    return product


as_balls = np.vectorize(acb, otypes=[object])


def solve_balls(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    # Plain elimination is indifferent to the columns' scales, which may differ by exp(800).
    X = acb_mat(A.tolist()).solve(acb_mat(B.tolist()), nonstop=True, algorithm="lu")
    return np.array(X.tolist(), dtype=object)


def eliminate(A: np.ndarray) -> tuple[np.ndarray, list[int], list[int]]:
    """The echelon form, with its pivot rows and columns. A ball that holds zero counts as zero."""
    A, rows, columns = A.copy(), [], []
    for index, entry in np.ndenumerate(A):  # before its radius can swamp a small entry
        A[index] = acb(0) if 0 in entry else entry
    for j in range(A.shape[1]):
        live = [i for i in range(len(A)) if 0 not in A[i, j]]
        for i in set(range(len(A))) - set(live):
            A[i, j] = acb(0)
        pivot = max((i for i in live if i not in rows), key=lambda i: A[i, j].abs_lower(), default=None)
        if pivot is None:
            continue
        A[pivot] = [acb(0) if 0 in entry else entry / A[pivot, j] for entry in A[pivot]]
        for i in live:
            if i != pivot:
                A[i, j:] -= A[pivot, j:] * A[i, j]
        rows, columns = [*rows, pivot], [*columns, j]
    return A, rows, columns
