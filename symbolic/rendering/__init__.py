"""Derivations and values as LaTeX, Markdown and plain text."""

from .documents import latex, markdown
from .escaping import escape
from .notation import tex
from .printouts import describe, describe_latex
from .terminal import plain

__all__ = ["describe", "describe_latex", "escape", "latex", "markdown", "plain", "tex"]
