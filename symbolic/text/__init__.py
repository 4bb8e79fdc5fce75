"""Text to mathematics and back, through one small grammar. Text is never run as code."""

from .formulas import parse_formula
from .numbers import exact
from .writing import to_text

__all__ = ["exact", "parse_formula", "to_text"]
