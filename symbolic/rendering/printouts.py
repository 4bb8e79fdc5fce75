"""What operators, penalties and kernels show in a terminal and in Jupyter."""

import re
from typing import Any

import sympy as sp

from ..derivation import Equation, Tex, Text
from ..domains import Circle, Domain, Sphere
from ..kernel import Kernel
from ..ode.closed import Coefficient
from ..penalty import Penalty
from ..symbols import r, t, x, y
from .boxes import parse
from .constants import named_constants
from .lines import break_lines
from .notation import Notation, tex
from .terminal import text
from .values import fill, parameters_in
from .wrapping import labelled

__all__ = ["describe", "describe_latex", "formula_facts", "headline", "tabulated"]

_LABEL, _ROOM = 10, 45.0  # columns of a label in a terminal; em of a line in Jupyter
_LONG, _TOO_LONG = 130, 900  # characters of a formula whose constants get names, and of one that is left out
Facts = list[tuple[str, Any]]


def describe(value: Any) -> str:
    """The printout for a terminal."""
    if not isinstance(value, Kernel | Penalty):
        return text(value)
    (name, domain), *facts = _facts(value)
    return f"{name} {domain.text}\n" + labelled([(label, text(fact)) for label, fact in facts], "  ", _LABEL)


def headline(kernel: Kernel) -> str:
    """What defines the kernel, in one line."""
    if kernel.family == "formula":
        return f"{text(kernel.expr)} on {kernel.domain.text}"
    stated = f"{text(kernel.penalty)} on {kernel.domain.text}"
    return text([stated, *_conditions(kernel.penalty.where)])


def describe_latex(value: Any) -> str:
    """The printout for Jupyter."""
    if not isinstance(value, Kernel | Penalty):
        return rf"$\displaystyle {tex(value)}$"
    return tabulated(_facts(value))


def tabulated(facts: Facts) -> str:
    """Values beside their labels, as one formula for Jupyter."""
    notation = Notation(parameters_in(facts))
    rows = []
    for label, fact in facts:
        # MathJax prints the inside of \text as it stands, so signs with a meaning in TeX are left out of it.
        formula = fill(fact, _words, notation) if isinstance(fact, Text) else notation(fact)
        lines = break_lines(parse(formula), _ROOM)
        shown = lines[0] if len(lines) == 1 else r"\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}"
        rows.append(rf"&\textsf{{{label}}} && {shown}")
    return r"$\displaystyle \begin{aligned}" + r" \\[3pt] ".join(rows) + r"\end{aligned}$"


def _words(words: str) -> str:
    signs = {"^": r"{}^{\wedge}", "\\": r"\backslash ", "~": r"\sim ", "<": r"\lt ", ">": r"\gt "}
    pieces = re.split(r"([#$%&_{}^\\~<>])", words)
    return "".join(signs.get(p, "\\" + p) if i % 2 else rf"\text{{{p}}}" for i, p in enumerate(pieces) if p)


def _facts(value: Kernel | Penalty) -> Facts:
    if isinstance(value, Penalty):
        natural = [("natural", _conditions(value.natural))] if value.natural else []
        factor = [("P", value.P)] if value.P else []
        return [("Penalty on", value.domain), *_penalty_facts(value), *factor, ("L = P*P", value.L), *natural]
    facts: Facts = [("Kernel on", value.domain), *formula_facts(value)]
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


def formula_facts(kernel: Kernel) -> Facts:
    """G, and what its letters stand for."""
    expr, names, size = kernel.expr, {}, len(text(kernel.expr))
    if size > _LONG:
        if not isinstance(kernel.domain, Circle):
            expr = expr.xreplace({sp.Abs(x - y): r})
        expr, names = named_constants(expr, {p.name for p in kernel.parameters})
    if len(text([expr, *names.values()])) > _TOO_LONG:
        return [("G", Text(f"too long to show ({size:,} characters): see .expr or the derivation"))]
    meanings: list[Any] = [*_variables(expr, kernel.domain), *(Equation(*pair) for pair in names.items())]
    if solved := expr.atoms(Coefficient):
        meanings.append(Text("{0} and the like solve the derivation's linear system", min(solved, key=str)))
    return [("G", expr), *(("" if i else "with", meaning) for i, meaning in enumerate(meanings))]


def _penalty_facts(penalty: Penalty) -> Facts:
    facts: Facts = [("penalty", penalty)]
    if penalty.where:
        facts.append(("subject to", _conditions(penalty.where)))
    return facts + ([("parameters", _positive(penalty.parameters))] if penalty.parameters else [])


def _variables(expr: sp.Expr, domain: Domain) -> list[Tex]:
    if expr.has(t) and isinstance(domain, Sphere):
        return [Tex(r"t = \cos(\text{angle between } x \text{ and } y)")]
    if expr.has(r) and isinstance(domain, Circle):
        return [Tex(r"r = (x - y) \bmod {0}", domain.period)]
    return [Tex("r = |x - y|")] * expr.has(r)


def _conditions(functionals: Any) -> list[Equation]:
    return [Equation(functional, 0) for functional in functionals]


def _positive(parameters: tuple[sp.Symbol, ...]) -> Equation:
    return Equation(parameters, 0, relation=">")
