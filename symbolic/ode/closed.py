"""Closed forms: the linear algebra redone exactly, and the shortest way to write the result."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, ctx
from sympy.core.symbol import Str

from ..balls import Atom, evaluator
from ..effort import shortest
from ..errors import UnsupportedError
from ..roots import Root
from ..symbols import r, x, y
from .checks import agrees
from .exponentials import ConstantSpace, Exponentials
from .forms import Stationary
from .fractions import Field, TooLong, field_for
from .shortening import shortened
from .space import Lift, derivative, unchanged
from .system import System, as_balls

ORDERED = {x: sp.Min(x, y), y: sp.Max(x, y)}
LONGEST = 600  # operations; past this, the linear system says it better


@dataclass(frozen=True)
class Closed:
    expr: sp.Expr  # for every pair of points, in x, y and their distance r
    branch: sp.Expr  # for x <= y


class Coefficient(Atom):
    """Coefficient(problem, name, i, j, *parameters): an entry of the solution of a problem's linear system.

    It is exact and can be evaluated to any precision, where written out it would fill pages.
    """

    def ball(self, of: Callable[[sp.Basic], acb]) -> acb:
        problem, name, i, j, *given = self.args
        values = [of(value) for value in given]
        key = tuple(str(value.mid().real.man_exp()) for value in values)
        system = _system(problem.name)
        if (key, ctx.prec) not in system.solutions:
            parameters = system.conditions.penalty.parameters
            system.solutions[key, ctx.prec] = system.in_balls(dict(zip(parameters, values, strict=True)))
        (M, N), pivots = system.solutions[key, ctx.prec], system.layout.pivots
        return acb(N[int(i), int(j)] if name.name == "n" else M[pivots[int(i)], pivots[int(j)]])

    def _eval_is_commutative(self) -> bool:
        return True

    def _sympystr(self, printer: Any) -> str:
        return f"{self.args[1]}_{self.args[2] + 1}_{self.args[3] + 1}"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return f"{self.args[1].name}_{{{self.args[2] + 1},{self.args[3] + 1}}}" + (
            f"^{{{exp}}}" if exp else ""
        )


@lru_cache(maxsize=32)
def _system(problem: str) -> System:
    from ..reading import read_penalty
    from .solving import prepared

    return System(*prepared(read_penalty(**json.loads(problem))))


def _coefficient(system: System, name: str, i: int, j: int) -> sp.Expr:
    penalty = system.conditions.penalty
    return Coefficient(Str(json.dumps(penalty.to_dict())), Str(name), i, j, *penalty.parameters)


def _field(system: System, compute: Callable[[Lift], Any], *more: sp.Expr) -> Field:
    if any(u.has(Root) for u in system.space.functions):
        raise TooLong
    return field_for(compute, evaluator(system.conditions.values), *more)


def null_space(system: System) -> tuple[sp.Expr, ...]:
    layout = system.layout
    if not layout.free:
        return ()
    psi, found = functions(system), []
    for k, (free, support) in enumerate(zip(layout.free, layout.supports, strict=True)):
        weights = []
        if support:
            try:
                weights = _null_weights(system, free, support)
            except TooLong:
                weights = [_coefficient(system, "n", i, k) for i in support]
        found.append(psi[free] + sp.Add(*(c * psi[i] for c, i in zip(weights, support, strict=True))))
    return tuple(found)


def _null_weights(system: System, free: int, support: list[int]) -> list[sp.Expr]:
    rows = system.independent_rows(support)
    field = field_for(system.assemble, evaluator(system.conditions.values))
    A = system.assemble(field)[rows]
    weights = [shortened(-c) for c in field.solve(A[:, support], A[:, [free]])[:, 0]]
    if any(c is None or c.has(Root) for c in weights):
        raise TooLong
    return weights


def profile(waves: Exponentials, series: Callable[[Lift], list[Any]], values: Any) -> sp.Expr:
    """The function of r whose coefficients in `waves` are given by `series`."""
    terms = [derivative(u, 0, r + waves.origin) for u in waves.functions]
    with suppress(TooLong):
        field = field_for(series, evaluator(values), *terms)
        if not any(u.has(Root) for u in terms):
            parts = [c * field(u) for c, u in zip(series(field), terms, strict=True)]
            keys = [(mode.alpha**2, mode.beta) for mode, _, _ in waves.labels]
            groups = [
                sum(part for part, own in zip(parts, keys, strict=True) if own == key)
                for key in dict.fromkeys(keys)
            ]
            if (best := shortest(_sums([[sum(parts)], groups] if len(groups) > 1 else [groups]))) is not None:
                return best
    return sp.Add(*(c * u for c, u in zip(series(unchanged), terms, strict=True)))  # a sum over the roots


def _sums(ways: Sequence[Sequence[Any]]) -> Iterator[sp.Expr]:
    """Each way to split a value into parts, with every part shortened."""
    for parts in ways:
        with suppress(TooLong):
            written = [shortened(part) for part in parts]
            if None not in written:
                total = sp.Add(*written)
                symbolic_powers = any(not power.exp.is_Rational for power in total.atoms(sp.Pow))
                yield sp.powsimp(total, deep=True, combine="exp") if symbolic_powers else total


def stationary_form(form: Stationary) -> Closed:
    expr = profile(form.waves, form.series, form.conditions.values)
    return _checked(form, [Closed(expr, expr.xreplace({r: y - x}))])


@lru_cache(maxsize=8)
def free_space(system: System) -> Closed:
    """E."""
    space = system.space
    if isinstance(space, ConstantSpace):
        e = profile(space.basis, space.profile, system.conditions.values)
        return Closed(e, e.xreplace({r: y - x}))
    phi = np.array(space.functions, dtype=object)
    branch = sp.factor_terms(phi @ space.coupling(unchanged) @ _in_y(phi))
    return Closed(branch.xreplace(ORDERED), branch)


@lru_cache(maxsize=8)
def functions(system: System) -> list[sp.Expr]:
    """psi."""
    psi = [*system.space.functions, *system.particulars]
    if not system.conditions.sources:
        return psi
    E = free_space(system).branch
    for order, at in system.conditions.sources:
        if isinstance(system.space, ConstantSpace):
            unit = (-sp.sign(x - at)) ** ((order or 0) % 2)
            slope = derivative(E.xreplace({x: 0, y: x}), order or 0)
            psi.append(unit * slope.xreplace({x: sp.Abs(x - at)}))
        else:
            left, right = (side.diff(y, order).xreplace({y: at}) for side in (E, E.xreplace({x: y, y: x})))
            psi.append(sp.Piecewise((left, x <= at), (right, True)))
    return psi


def linear_system(system: System) -> list[sp.Matrix]:
    """A, R and M, with A M = R, over the functions that are needed."""
    field, pivots = _field(system, system.assemble), system.layout.pivots
    A = system.assemble(field)[np.ix_(system.layout.rows, pivots)]
    M = system.solved(field, field.solve)[0][np.ix_(pivots, pivots)]
    matrices = [np.vectorize(field.of, otypes=[object])(matrix) for matrix in (A, A @ M, M)]
    if sum(len(entry.above) + len(entry.below) for matrix in matrices for entry in matrix.flat) > LONGEST:
        raise TooLong
    found = [[[*map(shortened, row)] for row in matrix] for matrix in matrices]
    entries = [entry for matrix in found for row in matrix for entry in row]
    if None in entries or sum(map(sp.count_ops, entries)) > LONGEST:
        raise TooLong
    return [sp.Matrix(matrix) for matrix in found]


def value_at_limits(system: System, u: sp.Expr, v: sp.Expr) -> sp.Expr:
    """G(u, v) for u <= v, where the formula is 0 * oo at one of them: from the limits of the solutions."""
    space, Q = system.space, system.conditions.Q
    if system.size > system.n:
        return sp.nan
    rows = [
        space.states(unchanged, Q, p)[0] if p in space.limits else space.jets(unchanged, p, 1)[0]
        for p in (u, v)
    ]
    field = _field(system, system.assemble, *rows[0], *rows[1])
    left, right = (np.array([*map(field, row)], dtype=object) for row in rows)
    return shortened(field.of(left @ (system.solved(field, field.solve)[0] + space.coupling(field)) @ right))


def _in_y(functions: Any) -> np.ndarray:
    return np.array([u.xreplace({x: y}) for u in functions], dtype=object)


def corrected_form(form: Any) -> Closed:
    system = form.system
    E, psi = free_space(system), functions(system)
    written: list[Closed] = []
    with suppress(TooLong):
        written = sorted(
            _written_out(system, E, psi),
            key=lambda closed: sp.count_ops(closed.expr.xreplace({r: sp.Abs(x - y)})),
        )
    short = (closed for closed in written if sp.count_ops(closed.expr) <= LONGEST)
    return _checked(form, chain(short, _implicit(system, E, psi)))


def _implicit(system: System, E: Closed, psi: list[sp.Expr]) -> Iterator[Closed]:
    pivots = system.layout.pivots
    with ctx.workprec(system.generic[1]):
        M = as_balls(system.in_balls(system.conditions.values)[0][np.ix_(pivots, pivots)])
    u = [psi[i] for i in pivots]
    v = _in_y(u)
    rows = (
        sp.Add(
            *(_coefficient(system, "c", *sorted((i, j))) * v[j] for j in range(len(u)) if 0 not in M[i, j])
        )
        for i in range(len(u))
    )
    correction = sp.Add(*(left * row for left, row in zip(u, rows, strict=True)))
    yield Closed(E.expr + correction, E.branch + correction)


def _checked(form: Any, candidates: Iterable[Closed]) -> Closed:
    for closed in candidates:
        if agrees(form, closed.expr.xreplace({r: sp.Abs(x - y)})):
            return closed
    raise UnsupportedError("the closed form disagrees with the kernel's values, so it is withheld")


def _written_out(system: System, E: Closed, psi: list[sp.Expr]) -> Iterator[Closed]:
    """G as one product, as E plus a product, and with its polynomial part apart; in x, and in x - a."""
    a, n = system.conditions.a, system.n
    shifts = [{}] + ([{x: x + a, y: y + a}] if a != 0 and not a.is_infinite else [])
    rows = [[u.xreplace(shift) for u in (*psi, *_in_y(psi))] for shift in shifts]
    field = _field(system, system.assemble, *(u for row in rows for u in row))
    M = system.solved(field, field.solve)[0]
    C = M.copy()
    C[:n, :n] += system.space.coupling(field)
    plain = np.array([bool(u.is_polynomial(x)) for u in psi])
    polynomial = np.outer(plain, plain).astype(int).astype(object)
    for shift, row in zip(shifts, rows, strict=True):
        u, v = np.array([field(e) for e in row], dtype=object).reshape(2, -1)
        back = {x: x - a, y: y - a} if shift else {}

        def ways(matrix: np.ndarray, u: np.ndarray = u, v: np.ndarray = v) -> Iterator[sp.Expr]:
            blocks = [matrix * polynomial, matrix * (1 - polynomial)]
            splits = [[matrix]] + ([blocks] if plain.any() and not plain.all() else [])
            with suppress(TooLong):
                yield from _sums([[field.of(u @ block @ v) for block in split] for split in splits])

        for correction in ways(M):
            yield Closed(E.expr + correction.xreplace(back), E.branch + correction.xreplace(back))
        for branch in ways(C) if not system.conditions.sources else ():
            yield Closed(_for_any_order(branch.xreplace(back)), branch.xreplace(back))


def _for_any_order(branch: sp.Expr) -> sp.Expr:
    """Min and Max in place of x and y, except in parts that are symmetric or depend on the distance."""
    if branch == branch.xreplace({x: y, y: x}):
        return branch
    if not (branch.has(x) and branch.has(y)):
        return branch.xreplace(ORDERED)
    if (
        branch.is_Add
        and (slope := branch.coeff(y)) == -branch.coeff(x)
        and not (rest := branch - slope * y + slope * x).has(x, y)
    ):
        return slope * r + rest
    swapped = {part.xreplace({x: y, y: x}) for part in branch.args} if branch.is_Add or branch.is_Mul else ()
    return branch.func(*(part if part in swapped else _for_any_order(part) for part in branch.args))
