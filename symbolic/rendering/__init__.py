"""Derivations and values as LaTeX, Markdown and plain text."""

from .documents import latex, markdown
from .escaping import escape
from .notation import tex
from .printouts import describe, describe_latex, headline
from .terminal import plain
from .wrapping import labelled

__all__ = [
    "describe",
    "describe_latex",
    "escape",
    "headline",
    "labelled",
    "latex",
    "markdown",
    "plain",
    "tex",
]
