"""The conditions that define a Green function, tested on the result."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, ctx

from ..balls import ZERO_BITS, Atom, ball, evaluator, to_accuracy
from ..domains import Circle
from ..errors import UnsupportedError
from ..functionals import Functional
from ..symbols import Values, x, y
from .conditions import Conditions, Element
from .forms import Green
from .fractions import vanishes
from .space import Lift, bracket, derivative, jets, lifted, states
from .system import balls, eliminate, solve_balls

BITS = 128


def probes(conditions: Conditions, count: int, offset: int = 0) -> list[tuple[sp.Expr, int]]:
    """`count` points in order, and their cells: in each cell in turn, at no special place."""
    marks = [p for p in (conditions.a, *conditions.breaks, conditions.b) if not p.is_infinite] or [sp.S.Zero]
    edges = (
        [marks[0] - 2] * bool(conditions.a.is_infinite)
        + marks
        + [marks[-1] + 2] * bool(conditions.b.is_infinite)
    )
    cells = list(pairwise(edges)) if len(edges) == len(conditions.breaks) + 2 else [(edges[0], edges[-1])]
    found = []
    for cell, (left, right) in enumerate(cells):
        share = len(range(cell, count, len(cells)))
        places = (
            sp.Rational(1009 * j + 311 + 97 * offset + 13 * (j * j % 17), 1009 * share) for j in range(share)
        )
        found += [(left + (right - left) * place, cell) for place in places]
    return found


class Trial:
    """u = the sum of beta_i G(., y_i), where beta annihilates the null space; in balls."""

    def __init__(self, form: Green, null_space: Sequence[sp.Expr], lift: Lift) -> None:
        self.form, self.lift, self.conditions = form, lift, form.conditions
        self.functions, self.C = form.functions(lift), form.coefficients(lift)
        self.centres = probes(self.conditions, max(len(null_space), len(form.breaks)) + 1)
        T = np.vstack([jets(lift, null_space, at, 1) for at, _ in self.centres]).T
        with ctx.workprec(ZERO_BITS + ctx.prec):
            pivots = eliminate(
                np.vstack(
                    [jets(evaluator(self.conditions.values), null_space, at, 1) for at, _ in self.centres]
                ).T
            )[2]
        others = [j for j in range(len(self.centres)) if j not in pivots]
        self.beta = balls(np.ones(len(self.centres), dtype=object))
        if pivots:
            self.beta[pivots] = -solve_balls(T[:, pivots], T[:, others].sum(axis=1)[:, None])[:, 0]
        self.sources = [
            self.functions(lift, at, 1, cell)[0] * b
            for (at, cell), b in zip(self.centres, self.beta, strict=True)
        ]

    def jet(self, point: sp.Expr, cell: int, passed: int, count: int) -> np.ndarray:
        """The derivatives of u at a point that has `passed` centres to its left."""
        nothing = 0 * self.sources[0]
        weights = self.C.T @ sum(self.sources[:passed], nothing) + self.C @ sum(
            self.sources[passed:], nothing
        )
        return (self.functions(self.lift, point, count, cell) @ weights)[:, None]

    def state(self, point: sp.Expr, cell: int, passed: int) -> np.ndarray:
        return states(
            self.lift, self.conditions.Q, self.jet(point, cell, passed, 2 * self.conditions.m), point
        )

    def passed(self, cell: int) -> int:
        """How many centres lie left of the cell."""
        return sum(own < cell for _, own in self.centres)


def residuals(form: Green, null_space: Sequence[sp.Expr], lift: Lift) -> dict[str, list[Any]]:
    """By condition, numbers that all vanish exactly if u is what the Green function must give."""
    u, conditions, space, m = Trial(form, null_space, lift), form.conditions, form.space, form.conditions.m
    weights, last, everything = conditions.weights, len(form.breaks), len(u.centres)
    found: dict[str, list[Any]] = {"jumps and symmetry": [], "boundary conditions": []}

    # Off the centres, L u is a combination of the integrals' weights.
    places = probes(conditions, len(weights) + last + 2, offset=3)
    L = lifted(
        lift, [[derivative(c, 0, at) for c in form.penalty.L.coefficients] for at, _ in places], 2 * m + 1
    )
    Lu = np.vstack(
        [L[j] @ u.jet(at, cell, u.passed(cell + j % 2), 2 * m + 1) for j, (at, cell) in enumerate(places)]
    )
    w = np.vstack([jets(lift, weights, at, 1) for at, _ in places])
    share = solve_balls(w.T @ w, w.T @ Lu)[:, 0] if weights else np.zeros(0, dtype=object)
    found["equation"] = list(Lu[:, 0] - w @ share)

    # Green's identity gives the integrals of u, piece by piece.
    particulars = [space.particular(weight) for weight in weights]
    integrals = (
        lifted(lift, [[space.integral(p * weight) for weight in weights] for p in particulars], len(weights))
        @ share
    )

    def cross(point: sp.Expr, change: np.ndarray) -> None:
        if weights:
            integrals[:] += bracket(
                states(lift, conditions.Q, jets(lift, particulars, point, 2 * m), point), change
            )[:, 0]

    for passed, ((at, cell), beta) in enumerate(zip(u.centres, u.beta, strict=True)):
        jump = u.state(at, cell, passed + 1) - u.state(at, cell, passed)
        cross(at, jump)
        found["jumps and symmetry"] += [*jump[:m, 0], jump[m, 0] + beta, *jump[m + 1 :, 0]]

    value: dict[Element, Any] = {}
    force: dict[Element, Any] = {}
    for cell, at in enumerate(form.breaks, 1):
        state = u.state(at, cell, u.passed(cell))
        jump = state - u.state(at, cell - 1, u.passed(cell))
        cross(at, jump)
        found["jumps and symmetry"] += [
            *jump[:m, 0],
            *(jump[m + k, 0] for k in range(m) if Element(k, at) not in conditions.sources),
        ]
        for k in range(m):
            value[Element(k, at)], force[Element(k, at)] = state[k, 0], -jump[m + k, 0]

    for end, outward, cell, passed in ((conditions.a, -1, 0, 0), (conditions.b, 1, last, everything)):
        near = places[0 if outward < 0 else -1][0]
        phi = states(lift, conditions.Q, space.jets(lift, near, 2 * m), near)
        particular = states(lift, conditions.Q, jets(lift, particulars, near, 2 * m), near) @ share[:, None]
        if end in space.excluded:  # the admissible solutions are those whose bracket with each other vanishes
            admissible = [i for i in range(2 * m) if i not in space.excluded[end]]
            found["boundary conditions"] += list(
                bracket(phi[:, admissible], u.state(near, cell, passed) - particular)[:, 0]
            )
            continue
        if end in space.limits:
            state = space.states(lift, conditions.Q, end) @ solve_balls(phi, u.state(near, cell, passed))
        else:
            state = u.state(end, cell, passed)
        cross(end, -outward * state)
        for k in range(m):
            value[Element(k, end)], force[Element(k, end)] = state[k, 0], outward * state[m + k, 0]

    for weight, integral, alpha in zip(weights, integrals, share, strict=True):
        value[Element(None, weight)], force[Element(None, weight)] = integral, alpha
    algebra = conditions.over([end for end in (conditions.a, conditions.b) if end not in space.excluded])
    e, F = (np.array([of[k] for k in algebra.elements], dtype=object) for of in (value, force))
    C, S, Z = (lifted(lift, matrix, len(e)) for matrix in (algebra.C, algebra.S, algebra.Z.T))
    found["boundary conditions"] += [*(C @ e), *(Z @ (F + S @ e))]
    # Relative to u as well: a tiny kernel would pass any absolute test.
    size = sum(abs(u.jet(at, cell, passed, 1)[0, 0]) for passed, (at, cell) in enumerate(u.centres))
    scale = 1 + 1 / size.mid() if size > 0 else acb("nan")
    return {name: [acb(v) * scale for v in values] for name, values in found.items()}


def check_in_balls(form: Green, null_space: Sequence[sp.Expr]) -> None:
    found: dict[str, list[Any]] = {}

    def compute() -> list[Any]:
        found.update(residuals(form, null_space, evaluator(form.conditions.values)))
        return [acb(1), *found.values()]

    to_accuracy(compute, BITS)
    if failed := [name for name, values in found.items() if not all(0 in v for v in values)]:
        raise UnsupportedError(
            f"the candidate kernel failed its check ({', '.join(failed)}), so it is withheld"
        )


def agrees(form: Green, formula: sp.Expr) -> bool:
    """Whether a formula in x and y is real and equal to the form, for points in either order."""
    conditions = form.conditions
    places = probes(conditions, len(form.breaks) + 3, offset=1)
    pairs = [(0, 1), (-1, 1), *((j, j) for j in range(2, len(places)))]

    def compare() -> list[Any]:
        lift = evaluator(conditions.values)
        functions, C = form.functions(lift), form.coefficients(lift)
        rows = [functions(lift, at, 1, cell)[0] for at, cell in places]
        found = []
        for i, j in pairs:
            first, second = sorted((i % len(places), j))
            point: Values = {
                x: places[i][0].xreplace(conditions.values),
                y: places[j][0].xreplace(conditions.values),
            }
            want = acb(rows[first] @ C @ rows[second]).real
            found.append([want, ball(formula, {**conditions.values, **point}) - want])
        return found

    try:
        return all(0 in difference for _, difference in to_accuracy(compare, BITS))
    except UnsupportedError:
        return False


def holds_exactly(form: Green, branch: sp.Expr, null_space: Sequence[sp.Expr]) -> bool:
    """Whether the formula for x <= y, mirrored, meets the equation, jumps and boundary conditions identically."""
    conditions, penalty, m = form.conditions, form.penalty, form.conditions.m
    if (
        m > 4
        or form.breaks
        or conditions.weights
        or form.space.limits
        or len(null_space) > 3
        or sp.count_ops(branch) > 150
    ):
        return False
    if branch.has(Atom):
        return False
    branch = sp.expand(branch)
    sides = {conditions.a: branch, conditions.b: branch.xreplace({x: y, y: x})}
    left, right = sides.values()
    null = [n.xreplace({x: y}) for n in null_space]

    def applied(functional: Functional) -> sp.Expr:
        return sp.Add(
            *(c * derivative(sides[conditions.same.get(at, at)], k, at) for c, k, at in functional.points)
        )

    jumps = [derivative(right, k, y) - derivative(left, k, y) for k in range(2 * m)]
    jumps[-1] -= 1 / penalty.L.coefficients[-1].xreplace({x: y})
    images = [
        sp.Add(*(c * derivative(u, k) for k, c in enumerate(penalty.L.coefficients))) for u in (left, right)
    ]
    defects = [*images, *map(applied, (*penalty.where, *penalty.natural))]
    if isinstance(penalty.domain, Circle):
        if penalty.where or penalty.plus:
            return False
        defects += [applied(Functional(((1, k, conditions.a), (-1, k, conditions.b)))) for k in range(2 * m)]
    return all(map(vanishes, jumps)) and all(vanishes(_wronskian([*null, defect])) for defect in defects)


def _wronskian(functions: list[sp.Expr]) -> sp.Expr:
    """Zero if the last function of y is a combination of the others; by minors, and left unexpanded."""
    if len(functions) == 1:
        return functions[0]
    minors = (_wronskian(functions[:j] + functions[j + 1 :]) for j in range(len(functions)))
    return sp.Add(
        *((-1) ** j * functions[j].diff(y, len(functions) - 1) * minor for j, minor in enumerate(minors))
    )
