"""What the renderers ask of the values in a derivation."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ..derivation import Derivation, Equation, Step, Tex, Text
from ..domains import Domain
from ..functionals import Functional, Square, derivative_text
from ..penalty import Penalty
from ..symbols import parameters_of

__all__ = ["fill", "parameters_in", "primed", "steps_of"]


def fill(template: Tex | Text, words: Callable[[str], str], value: Callable[[Any], str]) -> str:
    """The template with `value` applied to what its slots hold, and `words` to the text between them."""
    slots = "|".join(map(str, range(len(template.values)))) or "(?!)"
    pieces = re.split(rf"\{{({slots})\}}", template.template)
    return "".join(value(template.values[int(p)]) if i % 2 else words(p) for i, p in enumerate(pieces))


def primed(expr: Any) -> Any:
    """With each derivative of a function of one variable as a function of its own, such as f''(0)."""
    # A printer that takes a product apart would turn |u|^5 into u^4 |u|.
    powers = (p for p in expr.atoms(sp.Pow) if isinstance(p.base, sp.Abs) and p.exp.is_Integer)
    names = {p: sp.Function("Abs")(*p.base.args) ** p.exp for p in powers}
    for part in expr.atoms(sp.Derivative, sp.Subs):
        derivative = part.expr if isinstance(part, sp.Subs) else part
        if not isinstance(derivative, sp.Derivative):
            continue
        function = derivative.expr
        if not isinstance(function, AppliedUndef) or function.args != (derivative.variable_count[0][0],):
            continue
        order = derivative.derivative_count
        marks = derivative_text(order)[1:] if order.is_Integer else f"^({order})"
        at = dict(zip(part.variables, part.point, strict=True)) if isinstance(part, sp.Subs) else {}
        names[part] = sp.Function(function.name + marks)(function.args[0].xreplace(at))
    return expr.xreplace(names)


def steps_of(derivation: Derivation) -> list[Step]:
    """The steps, the first of which ends by saying that the parameters are positive."""
    steps = list(derivation.steps)
    if parameters := parameters_in(derivation):
        assumed = Text("Throughout, {0}.", Equation(parameters, 0, relation=">"))
        steps[0] = replace(steps[0], parts=[*steps[0].parts, assumed])
    return steps


def parameters_in(value: Any) -> tuple[sp.Symbol, ...]:
    return parameters_of(*_expressions(value))


def _expressions(value: Any) -> Iterator[Any]:
    match value:
        case sp.Basic() | sp.MatrixBase():
            yield value
        case list() | tuple():
            for part in value:
                yield from _expressions(part)
        case Derivation() | Step() | Equation() | Tex() | Text() | Square():
            yield from _expressions(list(vars(value).values()))
        case Functional():
            yield from value.expressions
        case Domain():
            yield from value.sizes
        case Penalty():
            yield from value.parameters
