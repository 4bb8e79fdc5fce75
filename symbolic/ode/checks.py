"""The conditions that define a Green function, tested on the result."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, arb

from ..balls import Atom, ball, evaluator, to_accuracy
from ..domains import Circle
from ..errors import UnsupportedError
from ..functionals import Functional
from ..symbols import Values, x, y
from .conditions import Conditions, Element
from .forms import Green
from .fractions import vanishes
from .space import Lift, bracket, derivative, jets, lifted, states, zeros
from .system import as_balls, solve_balls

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
        self.beta = as_balls(np.ones(len(self.centres), dtype=object))
        if null_space:  # the last centres are spare: a null function cannot vanish on a whole cell
            p = len(null_space)
            self.beta[:p] = -solve_balls(T[:, :p], T[:, p:].sum(axis=1)[:, None])[:, 0]
        sources = [
            self.functions(lift, at, 1, cell)[0] * b
            for (at, cell), b in zip(self.centres, self.beta, strict=True)
        ]
        self.left = np.cumsum([0 * sources[0], *sources], axis=0)
        self.right = np.cumsum([0 * sources[0], *sources[::-1]], axis=0)[::-1]

    def jet(self, point: sp.Expr, cell: int, passed: int, count: int) -> np.ndarray:
        """The derivatives of u at a point that has `passed` centres to its left."""
        weights = self.left[passed] @ self.C + self.C @ self.right[passed]
        return self.functions(self.lift, point, count, cell) @ weights[:, None]

    def state(self, point: sp.Expr, cell: int, passed: int) -> np.ndarray:
        return states(
            self.lift, self.conditions.Q, self.jet(point, cell, passed, 2 * self.conditions.m), point
        )

    def passed(self, cell: int) -> int:
        """How many centres lie left of the cell."""
        return sum(own < cell for _, own in self.centres)


class Residuals:
    """By condition, numbers that all vanish if the trial function is what the Green function must give."""

    def __init__(self, u: Trial) -> None:
        self.u, self.lift, self.conditions, self.space = u, u.lift, u.conditions, u.form.space
        self.m, weights = u.conditions.m, u.conditions.weights
        self.places = probes(self.conditions, len(weights) + len(u.form.breaks) + 2, offset=3)
        self.particulars = [self.space.particular(w) for w in weights]
        self.value: dict[Element, Any] = {}
        self.force: dict[Element, Any] = {}
        self.found = {"equation": self._equation()}
        # Green's identity gives the integrals of u: this, and a bracket wherever u is not smooth.
        products = [[self.space.integral(p * w) for w in weights] for p in self.particulars]
        self.integrals = lifted(self.lift, products, len(weights)) @ self.shares
        self.found["jumps and symmetry"] = [*self._at_centres(), *self._at_breaks()]
        self.found["boundary conditions"] = [*self._at_ends(), *self._balance()]

    def _equation(self) -> list[Any]:
        """Off the centres, L u is a combination of the integrals' weights, with coefficients `shares`."""
        u, count = self.u, 2 * self.m + 1
        L = [[derivative(c, 0, at) for c in u.form.penalty.L.coefficients] for at, _ in self.places]
        jet = [u.jet(at, cell, u.passed(cell + j % 2), count) for j, (at, cell) in enumerate(self.places)]
        Lu = np.vstack([row @ column for row, column in zip(lifted(self.lift, L, count), jet, strict=True)])
        w = np.vstack([jets(self.lift, self.conditions.weights, at, 1) for at, _ in self.places])
        self.shares = solve_balls(w.T @ w, w.T @ Lu)[:, 0] if w.size else zeros(0)
        return list(Lu[:, 0] - w @ self.shares)

    def _particular_states(self, at: sp.Expr) -> np.ndarray:
        return states(self.lift, self.conditions.Q, jets(self.lift, self.particulars, at, 2 * self.m), at)

    def _cross(self, at: sp.Expr, jump: np.ndarray) -> np.ndarray:
        if self.particulars:
            self.integrals += bracket(self._particular_states(at), jump)[:, 0]
        return jump[:, 0]

    def _at_centres(self) -> Iterator[Any]:
        """Only Q_0 u jumps, by -beta. Unless integrals need them all, a centre in each cell is enough."""
        u, m = self.u, self.m
        for j, (at, cell) in enumerate(u.centres):
            if self.particulars or j == u.passed(cell):
                jump = self._cross(at, u.state(at, cell, j + 1) - u.state(at, cell, j))
                yield from (*jump[:m], jump[m] + u.beta[j], *jump[m + 1 :])

    def _at_breaks(self) -> Iterator[Any]:
        u, m = self.u, self.m
        for cell, at in enumerate(u.form.breaks, 1):
            state = u.state(at, cell, u.passed(cell))
            jump = self._cross(at, state - u.state(at, cell - 1, u.passed(cell)))
            yield from jump[:m]
            for k in range(m):
                self.value[Element(k, at)], self.force[Element(k, at)] = state[k, 0], -jump[m + k]
                if Element(k, at) not in self.conditions.sources:
                    yield jump[m + k]

    def _at_ends(self) -> Iterator[Any]:
        u, m, conditions, space = self.u, self.m, self.conditions, self.space
        sides = ((conditions.a, -1, self.places[0], 0), (conditions.b, 1, self.places[-1], len(u.centres)))
        for end, outward, (near, cell), passed in sides:
            if end not in (*space.excluded, *space.limits):
                state = u.state(end, cell, passed)
            else:
                phi = states(self.lift, conditions.Q, space.jets(self.lift, near, 2 * m), near)
                free = u.state(near, cell, passed) - self._particular_states(near) @ self.shares[:, None]
                if end in space.excluded:  # a solution is admissible if its bracket with the admissible is 0
                    yield from bracket(np.delete(phi, [*space.excluded[end]], axis=1), free)[:, 0]
                    continue
                state = space.states(self.lift, conditions.Q, end) @ solve_balls(phi, free)
            self._cross(end, -outward * state)
            for k in range(m):
                self.value[Element(k, end)] = state[k, 0]
                self.force[Element(k, end)] = outward * state[m + k, 0]

    def _balance(self) -> list[Any]:
        """C e = 0 and Z'(F + S e) = 0."""
        for w, integral, share in zip(self.conditions.weights, self.integrals, self.shares, strict=True):
            self.value[Element(None, w)], self.force[Element(None, w)] = integral, share
        algebra = self.conditions.without(self.space.excluded)
        e, F = (np.array([of[k] for k in algebra.elements], dtype=object) for of in (self.value, self.force))
        C, S, Z = (lifted(self.lift, matrix, len(e)) for matrix in (algebra.C, algebra.S, algebra.Z.T))
        return [*(C @ e), *(Z @ (F + S @ e))]


def check_in_balls(form: Green, null_space: Sequence[sp.Expr]) -> None:
    found: dict[str, list[Any]] = {}

    def compute() -> list[Any]:
        u = Trial(form, null_space, evaluator(form.conditions.values))
        # Relative to u as well: a tiny kernel would pass any absolute test.
        size = sum((abs(u.jet(at, cell, j, 1)[0, 0]) for j, (at, cell) in enumerate(u.centres[:3])), arb(0))
        scale = 1 + 1 / size.mid() if size > 0 else arb.nan()
        found.update({name: [acb(v) * scale for v in vs] for name, vs in Residuals(u).found.items()})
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
    """Whether the formula for x <= y, mirrored, meets every condition identically."""
    conditions, penalty, m = form.conditions, form.penalty, form.conditions.m
    too_long = m > 4 or len(null_space) > 3 or sp.count_ops(branch) > 150
    if too_long or form.breaks or conditions.weights or form.space.limits or branch.has(Atom):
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
