"""A derivation as data: the computation records it, and `rendering` sets it."""

from dataclasses import dataclass
from typing import Any

__all__ = ["Derivation", "Equation", "Step", "Tex", "Text"]


class _Template:
    def __init__(self, template: str, *values: Any) -> None:
        self.template, self.values = template, values


class Tex(_Template):
    r"""Notation that SymPy lacks, such as Tex(r"\|{0}\|^2", value). Never holds a user's text.

    {0}, {1}, ... stand for the values. Every other brace is LaTeX's own and is not doubled, so a literal
    number in braces takes a space: ^{ 2}.
    """


class Text(_Template):
    """Sentences in plain English, in which {0}, {1}, ... stand for mathematical values."""


class Equation:
    """A displayed chain sides[0] = sides[1] = ..., valid where `condition` (a value, or None) holds."""

    def __init__(self, *sides: Any, relation: str = "=", condition: Any = None) -> None:
        self.sides, self.relation, self.condition = sides, relation, condition


@dataclass(frozen=True)
class Step:
    title: str
    parts: tuple[Text | Equation, ...] | list[Text | Equation]


@dataclass(frozen=True, repr=False)
class Derivation:
    r"""The steps from a penalty to its kernel, or back, each with the identity that was used or checked.

    >>> from greenkern.symbolic import green
    >>> derivation = green("D + a").derivation
    >>> derivation.steps[0].title
    'The penalty'
    >>> derivation.latex().startswith(r"\documentclass")
    True
    """

    title: str
    steps: tuple[Step, ...]

    def latex(self, standalone: bool = True) -> str:
        """A whole document for pdflatex, or a fragment that needs only amsmath and amssymb."""
        from .rendering import latex

        return latex(self, standalone)

    def markdown(self) -> str:
        from .rendering import markdown

        return markdown(self)

    def __repr__(self) -> str:
        from .rendering import plain

        return plain(self)

    _repr_markdown_ = markdown
