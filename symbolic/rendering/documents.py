"""A derivation as LaTeX or Markdown."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from ..derivation import Derivation, Equation, Step, Text
from .abbreviations import Abbreviations
from .boxes import GAPS, Row, parse, source, width
from .escaping import escape, escape_markdown
from .lines import break_lines
from .notation import Notation
from .values import fill, parameters_in, steps_of

__all__ = ["latex", "markdown"]

_PREAMBLE = r"""\documentclass[11pt,a4paper]{article}
\usepackage[margin=25mm]{geometry}
\usepackage{amsmath,amssymb}
\begin{document}"""
_SETTINGS = r"\begingroup\allowdisplaybreaks\renewcommand{\arraystretch}{1.3}\emergencystretch=20em\relax"
_BLANK = "\n\n"
# Room for a formula in em, beside its number: on our page, and in the narrower one of LaTeX's article class.
_PAGE, _COLUMN = 39.0, 31.0
_INLINE = 0.5  # a formula in a sentence is displayed if it is wider than this share of the line
_KEPT_TOGETHER, _BLOCK = 6, 40  # lines that stay on one page, and that TeX holds in memory at once
_CLAUSE = re.compile(r"(where|with|which|so|since|and|while|whose|because)\b")


def latex(derivation: Derivation, standalone: bool = True) -> str:
    """A whole document for pdflatex, or a fragment that needs only amsmath and amssymb."""
    steps = _Latex(derivation, _PAGE if standalone else _COLUMN).steps()
    body = _BLANK.join([_SETTINGS, steps, r"\endgroup"])
    if not standalone:
        return body + "\n"
    title = rf"\begin{{center}}\LARGE {escape(derivation.title)}\end{{center}}"
    return "\n".join([_PREAMBLE, title, body, r"\end{document}", ""])


def markdown(derivation: Derivation) -> str:
    """Markdown with TeX between dollar signs, as Jupyter and GitHub show it."""
    return f"## {escape_markdown(derivation.title)}\n\n{_Markdown(derivation, _PAGE).steps()}\n"


class _Document(ABC):
    gap: str  # between a sentence and a display

    def __init__(self, derivation: Derivation, room: float) -> None:
        self.derivation, self.room = derivation, room
        self.tex = Notation(parameters_in(derivation), mark_constants=True)
        self.abbreviations = Abbreviations(self.tex([list(step.parts) for step in derivation.steps]), room)

    @abstractmethod
    def words(self, text: str) -> str: ...

    @abstractmethod
    def heading(self, number: int, title: str) -> str: ...

    @abstractmethod
    def display(self, formulas: list[list[str]], numbered: bool) -> str:
        """Formulas under one another, each given by its lines."""

    def steps(self) -> str:
        return _BLANK.join(self.step(i, step) for i, step in enumerate(steps_of(self.derivation), 1))

    def step(self, number: int, step: Step) -> str:
        runs: list[list[Any]] = [list(run) for _, run in groupby(step.parts, type)]
        blocks = [self.heading(number, self.words(step.title))]
        for run, following in zip(runs, [*runs[1:], [None]], strict=False):
            if isinstance(run[0], Equation):
                blocks.append(self.equations(run, _stop_before(following[0])))
            else:
                blocks.append(" ".join(map(self.sentences, run)))
        return self.gap.join(blocks)

    def sentences(self, text: Text) -> str:
        definitions: list[Row] = []

        def value(inner: Any) -> str:
            if isinstance(inner, str | Text):
                return self.sentences(Text(inner) if isinstance(inner, str) else inner)
            if isinstance(inner, list | tuple) and inner:
                return ", ".join(map(value, inner))
            row, new = self.abbreviations.shorten(parse(self.tex(inner)))
            definitions.extend(new)
            if width(row) <= _INLINE * self.room and not any(p.columns for box in row for p in box.walk()):
                return f"${source(row).strip()}$"
            return self.gap + self.display([break_lines(row, self.room)], False) + self.gap

        said = fill(text, self.words, value)
        # A stop after a display belongs at its end.
        said = re.sub(r"(\n(?:\\end\{(?:gather|align)\*\}|\$\$)\n+)([.,;:]) ?", r"\2\1", said).strip()
        return said + (f"{self.gap}Here{self.defined(definitions, '.')}{self.gap}" if definitions else "")

    def equations(self, equations: Sequence[Equation], stop: str) -> str:
        shortened = [self.abbreviations.shorten(parse(self.tex(equation))) for equation in equations]
        definitions = [definition for _, new in shortened for definition in new]
        shown = self.display(
            self.punctuated([row for row, _ in shortened], "," if definitions else stop), True
        )
        return shown + (f"{self.gap}where{self.defined(definitions, stop)}" if definitions else "")

    def defined(self, definitions: list[Row], stop: str) -> str:
        return self.gap + self.display(self.punctuated(definitions, stop), False)

    def punctuated(self, formulas: list[Row], stop: str) -> list[list[str]]:
        """The lines of each display. Short formulas share one, unless they carry a condition."""
        rows, may_share = [], False
        for formula in formulas:
            is_short = width(formula) < 0.45 * self.room and not any(box.head in GAPS for box in formula)
            if may_share and is_short and width(rows[-1]) + width(formula) < self.room - 5:
                rows[-1] += parse(r",\qquad ") + formula
            else:
                rows.append(formula)
            may_share = is_short
        stops = [","] * (len(rows) - 1) + [stop]
        return [break_lines(row + parse(end), self.room) for row, end in zip(rows, stops, strict=True)]


def _stop_before(following: Text | None) -> str:
    start = following.template if following else "A"
    return "," if _CLAUSE.match(start) else "" if start[:1].islower() else "."


def _environment(name: str, lines: Sequence[str]) -> str:
    # The braces keep a line that starts with [ or * from being read as an option of \\.
    guarded = ("{}" + line if line.lstrip().startswith(("[", "*")) else line for line in lines)
    return f"\\begin{{{name}}}\n" + " \\\\\n".join(guarded).strip() + f"\n\\end{{{name}}}"


def _aligned(lines: list[str]) -> str:
    return _environment("aligned", lines) if len(lines) > 1 else lines[0]


class _Latex(_Document):
    gap = "\n"

    def words(self, text: str) -> str:
        return escape(text)

    def heading(self, number: int, title: str) -> str:
        return rf"\subsection*{{{number}.\ {title}}}"

    def steps(self) -> str:
        return re.sub(r"\n+(?=\\begin\{|Here\n)", "\n", super().steps())

    def display(self, formulas: list[list[str]], numbered: bool) -> str:
        blocks = []
        for is_long, group in groupby(formulas, lambda lines: len(lines) > _KEPT_TOGETHER):
            if is_long:
                for *lines, last in group:
                    marked = [*(line + r" \notag" for line in lines), last] if numbered else [*lines, last]
                    blocks += self._blocks("align", marked, numbered)
            else:
                blocks += self._blocks("gather", [_aligned(lines) for lines in group], numbered)
        return "\n".join(blocks)

    def _blocks(self, name: str, lines: list[str], numbered: bool) -> list[str]:
        name += "" if numbered else "*"
        return [_environment(name, lines[i : i + _BLOCK]) for i in range(0, len(lines), _BLOCK)]


class _Markdown(_Document):
    gap = _BLANK

    def words(self, text: str) -> str:
        return escape_markdown(text)

    def heading(self, number: int, title: str) -> str:
        return f"### {number}. {title}"

    def display(self, formulas: list[list[str]], numbered: bool) -> str:
        return _BLANK.join(f"$$\n{_aligned(lines)}\n$$" for lines in formulas)
