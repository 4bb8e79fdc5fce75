"""The kernel of a one-dimensional differential penalty."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import sympy as sp
from flint import acb_mat, arb, ctx

from ..balls import MAX_BITS, ZERO_BITS, evaluator, is_zero, sign, to_accuracy
from ..derivation import Step
from ..domains import Circle
from ..errors import NoKernelError, UnsupportedError
from ..functionals import Functional
from ..kernel import Solution
from ..penalty import Penalty
from ..symbols import x
from . import closed
from .checks import BITS, check_in_balls, holds_exactly, probes
from .conditions import Conditions
from .exponentials import ConstantSpace
from .forms import Corrected, Green, Stationary
from .notes import notes
from .positivity import require_positive
from .space import SolutionSpace, derivative, jets
from .system import System, as_balls, eliminate

SWAMPING = 30  # a representative this much larger than another is passed over


def solve(penalty: Penalty) -> Solution:
    conditions, space = prepared(penalty)
    if isinstance(space, ConstantSpace) and _is_stationary(conditions):
        form = Stationary(conditions, space)
        null_space = form.null_space
    else:
        system = System(conditions, space)
        null_space = closed.null_space(system)
        if system.generic[1] > MAX_BITS:
            _require_unpenalised(conditions, null_space)
        form = Corrected(conditions, system)
    conditional = require_positive(form, null_space)
    if isinstance(form, Corrected) and null_space and not penalty.parameters:
        form = _representative(form, null_space)
    check_in_balls(form, null_space)

    @cache
    def check() -> str:
        modulo = ", modulo the null space" if null_space else ""
        if holds_exactly(form, form.closed.branch, null_space):
            return f"exactly: equation, jumps, boundary conditions and symmetry{modulo}"
        generic = " at generic parameter values" if penalty.parameters else ""
        return f"to {BITS} bits{generic}: equation, jumps, boundary conditions and symmetry{modulo}"

    def steps() -> list[Step]:
        from .steps import steps

        return steps(form, null_space, check())

    return Solution(form, null_space, check, steps, notes(form, null_space, conditional))


def prepared(penalty: Penalty) -> tuple[Conditions, SolutionSpace]:
    conditions = Conditions(penalty)
    inside = probes(conditions, 1)[0][0]
    lead = (-1) ** penalty.order * penalty.L.coefficients[-1].xreplace({x: inside})
    if not (lead.is_positive or conditions.keep(lambda values: sign(lead, values) > 0)):
        raise NoKernelError(
            f"L = {penalty.L} is not P*P: it is negative at high frequencies (the adjoint of D is -D, "
            "so P = D gives L = -D^2)"
        )
    if penalty.family != "variable":
        return conditions, ConstantSpace(conditions)
    from .variable import VariableSpace

    return conditions, VariableSpace(conditions)


def _require_unpenalised(conditions: Conditions, null_space: Sequence[sp.Expr]) -> None:
    """Past the limit of precision the system may only seem singular, so its null space is put into P."""
    ends = [end for end in (conditions.a, conditions.b) if end.is_finite]
    places = ends + [at for at, _ in probes(conditions, 3)]
    images = (q.of(n) for q in conditions.penalty.terms for n in null_space)
    if not all(is_zero(derivative(image, 0, at)) for image in images for at in places):
        raise UnsupportedError(f"the null space cannot be found within the limit of {MAX_BITS} bits")


def _is_stationary(conditions: Conditions) -> bool:
    if isinstance(conditions.penalty.domain, Circle):
        return conditions.penalty.is_diagonal
    return conditions.a.is_infinite and conditions.b.is_infinite and not conditions.functionals


def _representative(form: Corrected, null_space: Sequence[sp.Expr]) -> Corrected:
    """The short kernel, unless null-space terms swamp it; then the one that is pinned at an end."""
    conditions, penalty, best = form.conditions, form.penalty, form
    places = [at for at, _ in probes(conditions, len(null_space) + 3)]
    size, needed = _sizes(form, null_space, places)
    for end in form.system.ends if size > SWAMPING * needed else ():
        if end in form.space.limits:
            continue
        with ctx.workprec(ZERO_BITS):
            orders = eliminate(as_balls(jets(evaluator(), null_space, end, conditions.m).T))[2]
        if len(orders) == len(null_space):
            pins = tuple(Functional(((sp.S.One, k, end),)) for k in orders)
            pinned = replace(penalty, where=penalty.where + pins, given=None)
            other = Corrected(conditions, System(Conditions(pinned), form.space))
            if (smaller := _sizes(other, null_space, places)[0]) * SWAMPING < size:
                best, size = other, smaller * SWAMPING
    return best


def _sizes(form: Green, null_space: Sequence[sp.Expr], places: list[sp.Expr]) -> tuple[arb, arb]:
    """The largest entry of a Gram matrix, and of its projection off the null space."""

    def compute() -> list[acb_mat]:
        lift = evaluator()
        points = [(lift(at).real,) for at in places]
        K = acb_mat(form.balls(points, points))
        T = acb_mat(np.vstack([jets(lift, null_space, at, 1) for at in places]).tolist())
        hat = T * (T.transpose() * T).solve(T.transpose(), nonstop=True, algorithm="lu")
        off = K - hat * K
        return [K, off - off * hat]

    sizes = [max(abs(entry).mid() for entry in matrix.entries()) for matrix in to_accuracy(compute, 100)]
    return sizes[0], sizes[1]
