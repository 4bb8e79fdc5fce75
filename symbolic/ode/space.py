"""The solutions of L u = 0, and the free-space kernel that they make.

The linear algebra is written once, on NumPy arrays of objects. A `lift` takes exact expressions into the
numbers to work in: balls for values, rational functions for closed forms.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from ..powers import substituted
from ..symbols import x

Lift = Callable[[sp.Expr], Any]


def unchanged(expr: sp.Expr) -> sp.Expr:
    """The lift that stays in SymPy."""
    return expr


def lifted(lift: Lift, rows: Any, columns: int) -> np.ndarray:
    rows = rows.tolist() if isinstance(rows, sp.MatrixBase) else rows
    array = np.empty((len(rows), columns), dtype=object)
    for i, row in enumerate(rows):
        array[i] = [lift(entry) for entry in row]
    return array


def zeros(*shape: int) -> np.ndarray:
    return np.zeros(shape, dtype=object)


@lru_cache(maxsize=4096)
def derivative(function: sp.Expr, order: int, point: sp.Expr = x) -> sp.Expr:
    if point != x:
        return substituted(derivative(function, order), {x: point})
    return derivative(function, order - 1).diff(x) if order else function


def jets(lift: Lift, functions: Sequence[sp.Expr], point: sp.Expr, count: int) -> np.ndarray:
    """Row k holds the k-th derivatives at the point."""
    return lifted(lift, [[derivative(u, k, point) for u in functions] for k in range(count)], len(functions))


def states(lift: Lift, Q: Sequence[Sequence[sp.Expr]], jet: np.ndarray, point: sp.Expr) -> np.ndarray:
    """From 2m derivatives, the first m of them and the m quasi-derivatives."""
    at = [[derivative(c, 0, point) for c in row] for row in Q]
    return np.vstack([jet[: len(Q)], lifted(lift, at, 2 * len(Q)) @ jet])


def bracket(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """[u, v] = sum of Q_k u v^(k) - u^(k) Q_k v, from states; its derivative is u L v - v L u."""
    m = len(u) // 2
    return u[m:].T @ v[:m] - u[:m].T @ v[m:]


class SolutionSpace(ABC):
    """A basis phi of the solutions of L u = 0, and W: L E = delta for E = phi(x)' W phi(y), x <= y."""

    functions: tuple[sp.Expr, ...]
    constants: tuple[sp.Expr, ...] = ()  # parts of them that are worth evaluating only once
    excluded: dict[sp.Expr, frozenset[int]]  # the phi that are not admissible at an infinite or singular end
    nonzero: tuple[sp.Expr, ...] = ()  # assumed not to vanish in the domain, which depends on the parameters
    limits: tuple[sp.Expr, ...] = ()  # singular ends at which all states have limits

    def jets(self, lift: Lift, point: sp.Expr, count: int) -> np.ndarray:
        return jets(lift, self.functions, point, count)

    def states(self, lift: Lift, Q: Sequence[Sequence[sp.Expr]], end: sp.Expr) -> np.ndarray:
        return states(lift, Q, self.jets(lift, end, 2 * len(Q)), end)

    @abstractmethod
    def coupling(self, lift: Lift) -> np.ndarray:
        """W."""

    @abstractmethod
    def particular(self, weight: sp.Expr) -> sp.Expr:
        """A solution of L p = weight."""

    @abstractmethod
    def integral(self, integrand: sp.Expr) -> sp.Expr:
        """The integral over the domain of a weight times a particular solution."""
