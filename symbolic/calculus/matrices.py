"""Exact linear algebra, with zeros recognised in ball arithmetic."""

from itertools import combinations

import sympy as sp

from ..balls import is_zero


def reduced(matrix: sp.Matrix) -> tuple[sp.Matrix, tuple[int, ...]]:
    """The nonzero rows of the reduced echelon form, and its pivots."""
    if not matrix.rows or not matrix.cols:
        return sp.zeros(0, matrix.cols), ()
    echelon, pivots = matrix.rref(iszerofunc=is_zero)
    return echelon[: len(pivots), :].applyfunc(sp.cancel), pivots


def null_rows(matrix: sp.Matrix) -> sp.Matrix:
    """Rows that span the null space."""
    echelon, pivots = reduced(matrix)
    free = [j for j in range(matrix.cols) if j not in pivots]
    rows = sp.zeros(len(free), matrix.cols)
    for i, j in enumerate(free):
        rows[i, j] = 1
        for k, pivot in enumerate(pivots):
            rows[i, pivot] = -echelon[k, j]
    return rows


def completed_squares(form: sp.Matrix) -> list[tuple[sp.Expr, sp.Matrix]]:
    """A symmetric matrix as a sum of weight * row row', by Lagrange's reduction."""
    units, found = [sp.eye(form.rows)[:, i] for i in range(form.rows)], []
    trials = [*units, *(u + v for u, v in combinations(units, 2))]
    while v := next((v for v in trials if not is_zero(v.dot(form * v))), None):
        weight, row = sp.cancel(v.dot(form * v)), form * v
        found.append((weight, (row / weight).applyfunc(sp.cancel)))
        form = (form - row * row.T / weight).applyfunc(sp.cancel)
    return found
