"""Green functions of ordinary differential penalties, on lines, half-lines, intervals and circles."""

from .solving import solve

__all__ = ["solve"]
