"""The kernel of a one-dimensional differential penalty."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import sympy as sp
from flint import acb, acb_mat, arb, ctx

from ..balls import ZERO_BITS, evaluator, sign, to_accuracy
from ..derivation import Step
from ..domains import Circle
from ..errors import NoKernelError
from ..functionals import Functional
from ..kernel import Solution
from ..penalty import Penalty
from ..symbols import x
from ..text import to_text
from . import closed
from .checks import BITS, check_in_balls, holds_exactly, probes
from .conditions import Conditions
from .exponentials import ConstantSpace
from .forms import Corrected, Green, Stationary
from .positivity import is_positive_form, is_sum_of_squares, require_positive_symbol
from .space import Space, jets
from .system import System, balls, eliminate

SAMPLES = 10
SWAMPING = 30  # a representative this much larger than another is passed over


def solve(penalty: Penalty) -> Solution:
    conditions, space = prepared(penalty)
    if isinstance(space, ConstantSpace) and _is_stationary(conditions):
        form = Stationary(conditions, space)
        null_space = form.null_space
    else:
        system = System(conditions, space)
        null_space = closed.null_space(system)
        form = Corrected(conditions, system)
    notes = [*_positivity(form, null_space), *_assumptions(conditions), *_excluded(penalty, space)]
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

    return Solution(form, null_space, check, steps, tuple(notes))


def prepared(penalty: Penalty) -> tuple[Conditions, Space]:
    conditions = Conditions(penalty)
    samples = list(islice(conditions.samples(), SAMPLES))
    m, lead = penalty.order, penalty.L.coefficients[-1]
    inside = probes(conditions, 1)[0][0]
    samples = [values for values in samples if sign((-1) ** m * lead.xreplace({x: inside}), values) > 0]
    if not samples:
        raise NoKernelError(
            f"L = {penalty.L} is not P*P: it is negative at high frequencies (the adjoint of D is -D, so P = D "
            "gives L = -D^2)"
        )
    conditions.values = samples[0]
    if penalty.family != "variable":
        return conditions, ConstantSpace(penalty, samples)
    from .variable import VariableSpace

    return conditions, VariableSpace(conditions, samples)


def _is_stationary(conditions: Conditions) -> bool:
    if isinstance(conditions.penalty.domain, Circle):
        return not any(c.points or c.density.has(x) for c in conditions.functionals)
    return conditions.a.is_infinite and conditions.b.is_infinite and not conditions.functionals


def _positivity(form: Green, null_space: Sequence[sp.Expr]) -> list[str]:
    """Refuses a penalty that can be negative; with parameters, says if that depends on them."""
    penalty, conditions = form.penalty, form.conditions
    if is_sum_of_squares(penalty):
        return []
    refusal = NoKernelError(
        "the penalty is negative for some functions, so it is not a sum of squares and has no positive kernel"
    )
    for values in islice(conditions.samples(), 3 * SAMPLES):
        try:
            if (
                sign(
                    (-1) ** penalty.order
                    * penalty.L.coefficients[-1].xreplace({x: probes(conditions, 1)[0][0]}),
                    values,
                )
                <= 0
            ):
                continue
            if isinstance(form.space, ConstantSpace):
                require_positive_symbol(penalty, form.space, values)
        except NoKernelError as error:
            refusal = error
            continue
        if is_positive_form(form, null_space, values):
            conditions.values = values
            example = ", ".join(f"{p} = {float(v):.3g}" for p, v in values.items())
            note = f"a kernel only where the penalty is positive, as it is at {example}; subs() tests other values"
            return [note] if values else []
    raise refusal


def _assumptions(conditions: Conditions) -> list[str]:
    pairs = ", ".join(f"{to_text(left)} < {to_text(right)}" for left, right in conditions.assumed)
    return [f"assumes {pairs}"] if pairs else []


def _excluded(penalty: Penalty, space: Space) -> list[str]:
    """The solutions of P f = 0 that are not in the null space because they grow."""
    if penalty.P is None or not isinstance(space, ConstantSpace):
        return []
    growing = sorted(set().union(*space.excluded.values()))
    with ctx.workprec(ZERO_BITS):
        lift = evaluator(next(Conditions(penalty).samples()))
        jet = space.jets(lift, sp.Rational(3, 7), penalty.order + 1)[:, growing]
        images = [
            np.array([*map(lift, P.coefficients)], dtype=object) @ jet[: P.order + 1] for P in penalty.P
        ]
        lost = [
            space.functions[i] for j, i in enumerate(growing) if all(0 in acb(image[j]) for image in images)
        ]
    if not lost:
        return []
    return [
        f"Pf = 0 also for {', '.join(map(to_text, lost))}: excluded, since f may grow at most polynomially"
    ]


def _representative(form: Corrected, null_space: Sequence[sp.Expr]) -> Corrected:
    """The short kernel, unless null-space terms swamp it; then the one that is pinned at an end."""
    conditions, penalty, best = form.conditions, form.penalty, form
    places = [at for at, _ in probes(conditions, len(null_space) + 3)]
    size, needed = _sizes(form, null_space, places)
    for end in form.system.ends if size > SWAMPING * needed else ():
        if end in form.space.limits:
            continue
        with ctx.workprec(ZERO_BITS):
            orders = eliminate(balls(jets(evaluator(), null_space, end, conditions.m).T))[2]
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
