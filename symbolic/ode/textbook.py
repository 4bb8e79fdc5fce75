"""The textbook form: L with a self-adjoint set of boundary conditions, rewritten as a quadratic form."""

from dataclasses import replace

import sympy as sp

from ..balls import is_zero
from ..calculus.matrices import completed_squares, reduced
from ..domains import Circle
from ..errors import NoKernelError
from ..functionals import Functional, Square
from ..operators import D, Operator
from ..penalty import Penalty
from ..symbols import x
from .conditions import Element, functional_of, is_ordinary, quasi_derivatives


def with_squares(penalty: Penalty) -> Penalty:
    """The penalty (f, L f) as squares, essential constraints and boundary terms."""
    penalty = replace(penalty, terms=divergence_form(penalty.L))
    if isinstance(penalty.domain, Circle):
        return penalty
    at_ends = [
        c for c in penalty.where if c.density == 0 and all(at in penalty.domain.span for *_, at in c.points)
    ]
    named = {at for c in at_ends for *_, at in c.points}
    ends = [end for end in penalty.domain.span if end in named or is_ordinary(penalty, end)]
    if not ends:
        return penalty
    essential, boundary_terms = _boundary_form(penalty, ends, at_ends)
    others = [c for c in penalty.where if c not in at_ends]
    return replace(penalty, where=(*essential, *others), plus=(*boundary_terms, *penalty.plus))


def divergence_form(L: Operator) -> tuple[Square, ...]:
    """The weights p_k of L = sum of (-D)^k p_k D^k."""
    rest, terms = list(L.coefficients), []
    for order in range(len(rest) - 1, -1, -1):
        if is_zero(rest[order]):
            continue
        if order % 2:
            raise NoKernelError(f"L = {L} is not self-adjoint, so it is not P*P: it has a part of odd order")
        k = order // 2
        weight = sp.factor((-1) ** k * rest[order])
        terms.append(Square(weight, D**k))
        for j, c in enumerate(((-D) ** k * (weight * D**k)).coefficients):
            rest[j] -= c
    return tuple(terms)


def _boundary_form(
    penalty: Penalty, ends: list[sp.Expr], conditions: list[Functional]
) -> tuple[list[Functional], list[Square]]:
    m = penalty.order
    jets = [(k, end) for end in ends for k in range(2 * m)]
    values = [Element(k, end) for k, end in jets if k < m]
    if any(c.order >= 2 * m for c in conditions):
        raise NoKernelError(f"a boundary condition for L may hold derivatives up to order {2 * m - 1} only")
    given = sp.Matrix(
        len(conditions),
        len(jets),
        lambda i, j: sum(c for c, *where in conditions[i].points if tuple(where) == jets[j]),
    )
    given = reduced(given)[0]
    if given.rows != len(values):
        raise NoKernelError(
            f"L alone does not fix the boundary conditions: on {penalty.domain} it needs {len(values)} "
            f"independent ones in where, not {given.rows}. Or give P, whose natural conditions are derived"
        )
    if all(c.order < m for c in conditions):
        return conditions, []
    if not all(is_ordinary(penalty, end) for end in ends):
        raise NoKernelError("L is singular at an end, so derivatives there are not bounded; give P instead")

    # In terms of values e and forces F, the conditions read B F + A e = 0.
    Q = quasi_derivatives(penalty)
    outward = {end: -1 if end == penalty.domain.span[0] else 1 for end in ends}
    forces = [
        [outward[end] * Q[k][j].subs(x, end) * int(at == end) for j, at in jets] for k, end in jets if k < m
    ]
    change = sp.Matrix([*forces, *([int(jet == value) for jet in jets] for value in values)])
    rows, pivots = reduced(given * change.inv(iszerofunc=is_zero))
    n = len(values)
    B, A = rows[:, :n], rows[:, n:]
    form = (A * B.T).applyfunc(sp.cancel)
    if not all(map(is_zero, form - form.T)):
        raise NoKernelError(
            "the boundary conditions are not self-adjoint, so the Green function is not symmetric"
        )

    # Solutions are e = B'u and F = -A'u, where u is e at the pivots; and (f, L f) = integral - F'e.
    free = [values[j] for j in pivots if j < n]
    squares = completed_squares(form[: len(free), : len(free)])
    essential = [functional_of(A[i, :], values) for i in range(len(free), n)]
    return essential, [Square(weight, functional_of(row, free)) for weight, row in squares]
