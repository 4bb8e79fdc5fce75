"""Values and derivations as plain text, in the notation of the input where it has one."""

import re
from itertools import groupby
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ..derivation import Derivation, Equation, Tex, Text
from ..functionals import Square, joined, scaled
from ..penalty import Penalty, squared_text
from ..text import to_text
from .boxes import ACCENTS, FONTS, FRACTIONS, GAPS, RELATIONS, SCRIPTS, SIZES, WORDS, Box, Row, parse
from .values import fill, primed, steps_of
from .wrapping import WIDTH, wrapped

__all__ = ["plain", "text"]

_FIRST_SLOT = 0xE000  # private-use characters stand for the values while a template is respelled
_SIGNS = {
    **dict.fromkeys([r"\,", r"\;", r"\:", "\\ ", "~"], " "),
    **dict.fromkeys([r"\!", r"\limits", r"\displaystyle", r"\left.", r"\right."], ""),
    **dict.fromkeys([r"\dots", r"\ldots", r"\cdots"], "..."),
    **dict.fromkeys([r"\cdot", r"\times"], "*"),
    **dict.fromkeys([r"\to", r"\mapsto", r"\longmapsto", r"\rightarrow"], "->"),
    **dict.fromkeys([r"\le", r"\leq"], "<="),
    **dict.fromkeys([r"\ge", r"\geq"], ">="),
    **dict.fromkeys([r"\ne", r"\neq"], "!="),
    **dict.fromkeys([r"\lvert", r"\rvert", r"\mid"], "|"),
    **dict.fromkeys([r"\|", r"\lVert", r"\rVert"], "||"),
    **dict.fromkeys(GAPS, "\t"),
    **{r"\langle": "<", r"\rangle": ">", r"\infty": "oo", r"\pm": "+-", r"\top": "T", r"\ell": "l"},
    **{r"\int": "integral", r"\partial": "d", r"\nabla": "Grad", r"\Delta": "Laplacian", r"\prime": "'"},
    **{
        r"\approx": "~",
        r"\bmod": "mod",
        r"\varepsilon": "epsilon",
        r"\varphi": "phi",
        r"\{": "{",
        r"\}": "}",
    },
}


def plain(derivation: Derivation) -> str:
    """The derivation for a terminal."""
    lines = [derivation.title, "=" * len(derivation.title)]
    for number, step in enumerate(steps_of(derivation), 1):
        lines += ["", f"{number}. {step.title}"]
        for kind, run in groupby(step.parts, type):
            if kind is Text:
                shown, first, rest = " ".join(map(text, run)), 3, 3
            else:
                shown, first, rest = "\n".join(map(text, run)), 7, 11
            lines += [wrapped(line, " " * first, " " * rest) for line in shown.splitlines() if line]
    return "\n".join(lines)


def text(value: Any) -> str:
    """One value as plain text."""
    match value:
        case Text():
            return fill(value, str, text)
        case Tex():
            return _template(value)
        case Equation():
            chain = f" {_respelled(parse(value.relation)).strip()} ".join(map(text, value.sides))
            return chain if value.condition is None else f"{chain},   {text(value.condition)}"
        case list() | tuple():
            return ", ".join(map(text, value)) or "{}"
        case Square():
            return scaled(value.weight, squared_text(value.of))
        case Penalty():
            integrand = joined(map(text, value.terms)) if value.terms else f"f*({value.L})*f"
            return joined([f"integral({integrand})", *map(text, value.plus)])
        case sp.MatrixBase():
            return _matrix(value)
        case sp.Equality():
            return text(Equation(*value.args))
        case sp.Integral(function=integrand, limits=limits):
            signs = "".join(_integral_sign(*map(text, ends)) for _, *ends in reversed(limits))
            inside = f"({text(integrand)})" if integrand.is_Add else text(integrand)
            return signs + inside + "".join(f" d{text(variable)}" for variable, *_ in limits)
        case sp.Basic():
            return to_text(_subscripted(primed(value)))
    return str(value)


def _integral_sign(*ends: str) -> str:
    return "integral" + "".join(mark + _bracketed(end) for mark, end in zip("_^", ends, strict=False)) + " "


def _subscripted(expr: sp.Basic) -> sp.Basic:
    """With partial derivatives written as f_x1x2(x1, x2)."""
    partials = (
        p
        for p in expr.atoms(sp.Derivative)
        if isinstance(p.expr, AppliedUndef) and p.derivative_count.is_Integer
    )
    return expr.xreplace(
        {p: sp.Function(f"{p.expr.name}_{''.join(map(str, p.variables))}")(*p.expr.args) for p in partials}
    )


def _matrix(matrix: sp.MatrixBase) -> str:
    rows = [[text(entry) for entry in row] for row in matrix.tolist()]
    if 1 in matrix.shape:
        return f"[{', '.join(entry for row in rows for entry in row)}]" + "^T" * (len(rows) > 1)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths = widths if sum(widths) + 2 * len(widths) < WIDTH - 8 else [0] * len(widths)
    return "\n" + "".join(f"  [{', '.join(map(str.rjust, row, widths))}]\n" for row in rows)


def _template(template: Tex) -> str:
    values: dict[int, str] = {}

    def slot(value: Any) -> str:
        values[code := _FIRST_SLOT + len(values)] = text(value)
        return f"{{{chr(code)}}}"

    said = _respelled(parse(fill(template, str, slot)), values)
    said = re.sub(r"(?<=[(,])( ?)\*(?=[,)])", r"\1.", said)  # the dot of G(., y) is no product
    return re.sub(r" *\t+ *", "   ", re.sub(r"(?<=\S) +", " ", said)).strip(" ")


def _respelled(row: Row, values: dict[int, str] | None = None) -> str:
    said = ""
    for i, box in enumerate(row):
        piece = (
            ""
            if box.head == " " and i and row[i - 1].source.endswith(r"\langle")
            else _box(box, values or {})
        )
        is_word = box.head.startswith("\\") or (i and row[i - 1].head[:1] in "\\^_" and box.head != " ")
        said += " " + piece if is_word and said[-1:].isalnum() and piece[:1].isalnum() else piece
    return said


def _box(box: Box, values: dict[int, str]) -> str:
    head, inner = box.head, [_respelled(row, values) for row in box.rows]
    if box.columns:
        return (
            "{" + "; ".join(" ".join(_respelled(cell, values) for cell in line) for line in box.lines) + "}"
        )
    if box.is_fence:
        return _sign(head, r"\left") + inner[0].strip() + _sign(box.tail, r"\right")
    if head == "^" and inner[0] == "*":
        return "*"
    if head in SCRIPTS:
        is_product = head == "^" and re.fullmatch(r"(?!oo$|.$)-?\w*[a-zA-Z]\w*", inner[0])
        return head + (f"({inner[0]})" if is_product else _bracketed(inner[0]))
    if head in FRACTIONS:
        return f"{_bracketed(inner[0])}/{_bracketed(inner[1])}"
    if head in ACCENTS:
        return f"{inner[0].strip()}_{head[1:].removeprefix('wide')}"
    if head in WORDS | FONTS | SIZES | {"{"}:
        return inner[0]
    if inner:
        return f"{head[1:]}({', '.join(inner)})"
    return f" {_sign(head)} " if head in RELATIONS - {"="} else _sign(head).translate(values)


def _sign(head: str, prefix: str = "") -> str:
    sign = head.removeprefix(prefix)
    return _SIGNS.get(head, _SIGNS.get(sign, sign.removeprefix("\\")))


def _bracketed(said: str) -> str:
    said = said.strip()
    return said if re.fullmatch(r"[\w*+-]|-?\w+|\w*\([^()]*\)", said) else f"({said})"
