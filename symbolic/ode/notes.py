"""What a reader of the result might not expect, and what was assumed of the parameters."""

from collections.abc import Sequence

import numpy as np
import sympy as sp
from flint import acb, ctx

from ..balls import ZERO_BITS, evaluator
from ..symbols import parameters_of
from ..text import to_text
from .conditions import is_ordinary
from .exponentials import ConstantSpace
from .forms import Corrected, Green

LISTED = 4


def notes(form: Green, null_space: Sequence[sp.Expr], conditional: bool) -> tuple[str, ...]:
    conditions, space, found = form.conditions, form.space, []
    example = ", ".join(f"{p} = {float(v):.3g}" for p, v in conditions.values.items())
    if conditions.assumed:
        found.append("assumes " + ", ".join(f"{to_text(p)} < {to_text(q)}" for p, q in conditions.assumed))
    if space.nonzero:
        listed = ", ".join(map(to_text, space.nonzero))
        found.append(f"assumes no zero of {listed} in the domain, as at {example}; subs() tests other values")
    if form.penalty.family == "variable" and parameters_of(form.penalty.L):
        ends = " and ".join(to_text(end) for end in form.domain.span if not is_ordinary(form.penalty, end))
        if ends:
            found.append(
                f"assumes that solutions behave at {ends} as for {example}; subs() tests other values"
            )
    if conditional:
        found.append(
            f"a kernel only where the penalty is positive, as at {example}; subs() tests other values"
        )
    if isinstance(space, ConstantSpace) and space.excluded:
        found += [f"assumes that {to_text(rate)} is not imaginary" for rate in space.doubtful if rate.is_Pow]
        if not space.switching:
            found += _excluded(form, space)
        elif isinstance(form, Corrected):
            found.append(
                f"which roots of P decay depends on the parameters; derived for those that do at {example}, "
                "and subs() derives it for other values"
            )
    return tuple(found)


def _excluded(form: Green, space: ConstantSpace) -> list[str]:
    """The solutions of P f = 0 that are not in the null space because they grow."""
    if form.penalty.P is None:
        return []
    growing = sorted(set().union(*space.excluded.values()))
    with ctx.workprec(ZERO_BITS):
        lift = evaluator(form.conditions.values)
        jet = space.jets(lift, sp.Rational(3, 7), form.penalty.order + 1)[:, growing]
        images = [
            np.array([*map(lift, P.coefficients)], dtype=object) @ jet[: P.order + 1] for P in form.penalty.P
        ]
        lost = [
            space.functions[i] for j, i in enumerate(growing) if all(0 in acb(image[j]) for image in images)
        ]
    listed = ", ".join([*map(to_text, lost[:LISTED]), *["..."] * (len(lost) > LISTED)])
    return [f"Pf = 0 also for {listed}: excluded, since f may grow at most polynomially"] if lost else []
