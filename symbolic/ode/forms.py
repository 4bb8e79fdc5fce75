"""The two shapes of a one-dimensional Green function: stationary, and free-space plus a correction."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from math import factorial
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, acb_mat, arb, ctx

from ..balls import ball, evaluator, is_zero
from ..calculus.limits import is_finite
from ..domains import Circle
from ..errors import GreenkernError
from ..form import Point
from ..penalty import Penalty
from ..powers import in_x_and_y, substituted
from ..semiseparable import Semiseparable
from ..symbols import r, x, y
from .conditions import Conditions
from .exponentials import ConstantSpace, Exponentials, principal_part, root_of
from .modes import Mode
from .space import Lift, SolutionSpace
from .system import System, as_balls, solve_balls


class Green(Semiseparable):
    def __init__(self, conditions: Conditions, space: SolutionSpace) -> None:
        self.conditions, self.space, self.penalty = conditions, space, conditions.penalty
        self.domain, self.breaks = self.penalty.domain, conditions.breaks
        self._known: dict[tuple[str, int], Any] = {}

    @abstractmethod
    def functions(self, lift: Lift) -> Callable[[Lift, sp.Expr, int, int], np.ndarray]:
        """(lift, point, count, cell) -> the first derivatives of the basis, as they are in that cell."""

    @abstractmethod
    def coefficients(self, lift: Lift) -> np.ndarray:
        """C, in balls."""

    @cached_property
    def closed(self) -> Any:
        from .closed import corrected_form, stationary_form

        return stationary_form(self) if isinstance(self, Stationary) else corrected_form(self)

    @property
    def smoothness(self) -> int:
        return self.penalty.order - 1

    def _once(self, name: str, compute: Callable[[Lift], Any]) -> Any:
        """A result that depends on the precision alone."""
        if (name, ctx.prec) not in self._known:
            self._known[name, ctx.prec] = compute(evaluator())
        return self._known[name, ctx.prec]

    def basis(self, point: arb, order: int = 0) -> acb_mat:
        breaks = self._once("breaks", lambda lift: [lift(at).real.mid() for at in self.breaks])
        constants = self._once("constants", lambda lift: {c: lift(c) for c in self.space.constants})
        cell = sum(at <= point.mid() for at in breaks)
        jet = self._once("functions", self.functions)(evaluator({**constants, x: point}), x, order + 1, cell)
        row = list(jet[-1])
        for end in self.space.limits if order <= self.smoothness else ():
            if point == ball(end).real:
                limits = self.space.states(evaluator(), self.conditions.Q, end)[order]
                row[: len(limits)] = limits
        return acb_mat([row])

    def matrix(self) -> acb_mat:
        return self._once("matrix", lambda lift: acb_mat(self.coefficients(lift).tolist()))

    def __reduce__(self) -> tuple[Any, ...]:
        return _derived_form, (self.penalty,)


def _derived_form(penalty: Penalty) -> Any:
    from ..green import derive

    return derive(penalty).form


class Corrected(Green):
    """E(x, y) + psi(x)' M psi(y). The system may hold extra constraints that fix a representative."""

    def __init__(self, conditions: Conditions, system: System) -> None:
        super().__init__(conditions, system.space)
        self.system = system

    def functions(self, lift: Lift) -> Callable[[Lift, sp.Expr, int, int], np.ndarray]:
        if not self.breaks:
            return lambda lift, point, count, _: self.system.smooth_jets(lift, point, count)
        cells = self.system.local(lift, self.space.coupling(lift))
        return lambda lift, point, count, cell: self.system.smooth_jets(lift, point, count) @ cells[cell]

    def coefficients(self, lift: Lift) -> np.ndarray:
        C, n = self.system.solved(lift, solve_balls)[0], self.system.n
        C[:n, :n] += self.space.coupling(lift)
        return as_balls(C)

    @property
    def expr(self) -> sp.Expr:
        if isinstance(self.domain, Circle):
            u, v = (sp.Mod(point, self.domain.period) for point in (x, y))
            return self.closed.expr.xreplace({x: u, y: v, r: sp.Abs(u - v)})
        return in_x_and_y(self.closed.expr)

    def value(self, p: Point, q: Point) -> sp.Expr:
        u, v = (self.domain.reduced(c[0]) if isinstance(self.domain, Circle) else c[0] for c in (p, q))
        value = substituted(self.closed.expr, {x: u, y: v, r: abs(u - v)})
        if not is_finite(value) and {u, v} & {*self.space.limits}:
            from .closed import value_at_limits

            value = value_at_limits(
                self.system, *((u, v) if u == self.conditions.a or v == self.conditions.b else (v, u))
            )
        if not is_finite(value):
            raise GreenkernError(
                f"the kernel's formula is singular at ({u}, {v}), an end where L is singular"
            )
        return value


class Stationary(Green):
    """e(|x - y|) on the line, or its periodic sum on a circle, where only the mean may be constrained."""

    space: ConstantSpace

    def __init__(self, conditions: Conditions, space: ConstantSpace) -> None:
        super().__init__(conditions, space)
        self.period = conditions.b if isinstance(self.domain, Circle) else None
        self.resonant = [mode for mode in space.modes if self._is_resonant(mode)]
        modes = [
            mode._replace(multiplicity=mode.multiplicity + (mode in self.resonant)) for mode in space.modes
        ]
        if conditions.functionals and not any(mode.root == 0 for mode in modes):
            modes.insert(0, Mode(sp.S.Zero, sp.S.Zero, 1, 0))
        self.waves = Exponentials(modes)

    def _is_resonant(self, mode: Mode) -> bool:
        """Whether the mode is periodic."""
        return (
            self.period is not None and is_zero(mode.alpha) and is_zero(sp.sin(mode.beta * self.period / 2))
        )

    @cached_property
    def null_space(self) -> tuple[sp.Expr, ...]:
        labels = zip(self.space.basis.labels, self.space.functions, strict=True)
        if self.period is None:
            return tuple(u for (mode, j, _), u in labels if mode.side == 0 and 2 * j < mode.multiplicity)
        free = [u for (mode, j, _), u in labels if mode in self.resonant and j == 0]
        return tuple(u for u in free if u != 1 or not self.conditions.functionals)

    def series(self, lift: Lift) -> list[Any]:
        """The coefficients of the profile in `waves`."""
        if self.period is None:
            return self._without_null_terms(lift, self.space.profile(lift))
        series = self.waves.residues(lift, lambda mode, turn: self._periodic_residue(lift, mode, turn))
        if self.conditions.functionals:
            series[0] += lift(self.mean_shift)
        return series

    def _without_null_terms(self, lift: Lift, series: list[Any]) -> list[Any]:
        """r^(2j) is zero modulo polynomials of degree <= j; left in, it could swamp the rest in floats."""
        mode = self.waves.modes[0]
        if mode.root == 0 and len(self.waves.modes) > 1:
            at_zero = self.waves.jets(lift, sp.S.Zero, mode.multiplicity) @ np.array(series, dtype=object)
            for j in range(0, mode.multiplicity, 2):
                series[j] -= at_zero[j] / factorial(j)
        return series

    def _periodic_residue(self, lift: Lift, mode: Mode, turn: int) -> list[Any]:
        """That of exp(z r) / (L(z) (1 - exp(z period)))."""
        own = next((m for m in self.space.modes if m[:2] == mode[:2]), None)
        if own is None:
            return [0]
        p, n, phase = lift(self.period), mode.multiplicity, mode.beta * self.period
        turns = lift(sp.cos(phase)) + turn * lift(sp.I) * lift(sp.sin(phase))
        growth = lift(sp.exp(mode.alpha * self.period)) * turns
        gap = [1 - growth, *(-growth * p**k / factorial(k) for k in range(1, n + 1))]
        return principal_part(
            lift, self.space.L, root_of(lift, mode, turn), own.multiplicity, n, gap[own in self.resonant :]
        )

    @cached_property
    def mean_shift(self) -> sp.Expr:
        """The change in the constant term of the Fourier series that `where` and `plus` make."""
        p, eigenvalue = self.period, self.space.L[0]
        stiffness = eigenvalue + sum(q.weight * q.of.density**2 * p for q in self.penalty.plus)
        new = 0 if self.penalty.where else 1 / (p * stiffness)
        return new - (0 if is_zero(eigenvalue) else 1 / (p * eigenvalue)) + sp.S.Zero

    def functions(self, lift: Lift) -> Callable[[Lift, sp.Expr, int, int], np.ndarray]:
        return lambda lift, point, count, _: self.waves.jets(lift, point, count)

    def coefficients(self, lift: Lift) -> np.ndarray:
        return as_balls(self.waves.translation(self.series(lift)))

    @property
    def isotropic(self) -> bool:
        return True

    def profile(self, r: arb, order: int = 0) -> arb:
        series = self._once("series", lambda lift: acb_mat([[acb(c)] for c in self.series(lift)]))
        return (self.basis(r, order) * series)[0, 0].real

    @property
    def expr(self) -> sp.Expr:
        return in_x_and_y(self.closed.expr) if self.period is None else self.closed.expr

    def value(self, p: Point, q: Point) -> sp.Expr:
        gap = p[0] - q[0]
        return self.closed.expr.xreplace(
            {r: self.domain.reduced(gap) if isinstance(self.domain, Circle) else abs(gap)}
        )
