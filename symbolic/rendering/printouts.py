"""What operators, penalties and kernels show in a terminal and in Jupyter."""

import re
from typing import Any

import sympy as sp

from ..derivation import Equation, Tex, Text
from ..domains import Circle, Domain, Sphere
from ..kernel import Kernel
from ..penalty import Penalty
from ..symbols import r, t
from .boxes import parse
from .lines import break_lines
from .notation import Notation, tex
from .terminal import text, wrapped
from .values import fill, parameters_in

__all__ = ["describe", "describe_latex"]

_LABEL, _ROOM = 12, 45.0
Facts = list[tuple[str, Any]]


def describe(value: Any) -> str:
    """The printout for a terminal."""
    if not isinstance(value, Kernel | Penalty):
        return text(value)
    (name, domain), *facts = _facts(value)
    lines = (wrapped(text(fact), f"  {label:<{_LABEL}}", " " * (_LABEL + 2)) for label, fact in facts)
    return "\n".join([f"{name} {domain.text}", *lines])


def describe_latex(value: Any) -> str:
    """The printout for Jupyter."""
    if not isinstance(value, Kernel | Penalty):
        return rf"$\displaystyle {tex(value)}$"
    facts = _facts(value)
    notation = Notation(parameters_in(facts))
    rows = []
    for label, fact in facts:
        # MathJax prints the inside of \text as it stands, so signs with a meaning in TeX are left out of it.
        formula = fill(fact, _words, notation) if isinstance(fact, Text) else notation(fact)
        lines = break_lines(parse(formula), _ROOM)
        shown = lines[0] if len(lines) == 1 else r"\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}"
        rows.append(rf"&\textsf{{{label}}} && {shown}")
    return r"$\displaystyle \begin{aligned}" + r" \\ ".join(rows) + r"\end{aligned}$"


def _words(words: str) -> str:
    signs = {"^": r"{}^{\wedge}", "\\": r"\backslash ", "~": r"\sim ", "<": r"\lt ", ">": r"\gt "}
    pieces = re.split(r"([#$%&_{}^\\~<>])", words)
    return "".join(signs.get(p, "\\" + p) if i % 2 else rf"\text{{{p}}}" for i, p in enumerate(pieces) if p)


def _facts(value: Kernel | Penalty) -> Facts:
    if isinstance(value, Penalty):
        natural = [("natural", _conditions(value.natural))] if value.natural else []
        factor = [("P", value.P)] if value.P else []
        return [("Penalty on", value.domain), *_penalty_facts(value), *factor, ("L = P*P", value.L), *natural]
    facts: Facts = [("Kernel on", value.domain), ("G", value.expr), *_variables(value.expr, value.domain)]
    if value.family != "formula":
        facts += _penalty_facts(value.penalty)
    elif value.parameters:
        facts.append(("parameters", _positive(value.parameters)))
    if value.null_space:
        basis = value.null_space
        shown = basis if len(basis) <= 10 else (*basis[:6], Tex(r"\dots"), basis[-1])
        facts.append(("null space", Text("only conditionally positive, modulo {0}", Tex(r"\{{0}\}", shown))))
    checked = [("checked", Text(value.check))] if value.check else []
    return facts + [("note", Text(note)) for note in value.notes] + checked


def _penalty_facts(penalty: Penalty) -> Facts:
    facts: Facts = [("penalty", penalty)]
    if penalty.where:
        facts.append(("subject to", _conditions(penalty.where)))
    return facts + ([("parameters", _positive(penalty.parameters))] if penalty.parameters else [])


def _variables(expr: sp.Expr, domain: Domain) -> Facts:
    if expr.has(t) and isinstance(domain, Sphere):
        return [("with", Tex(r"t = \cos(\text{angle between } x \text{ and } y)"))]
    if expr.has(r):
        on_circle = isinstance(domain, Circle)
        return [("with", Tex(r"r = (x - y) \bmod {0}", domain.period) if on_circle else Tex("r = |x - y|"))]
    return []


def _conditions(functionals: Any) -> list[Equation]:
    return [Equation(functional, 0) for functional in functionals]


def _positive(parameters: tuple[sp.Symbol, ...]) -> Equation:
    return Equation(parameters, 0, relation=">")
