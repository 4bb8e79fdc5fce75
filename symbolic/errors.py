"""Every refusal is one of these, and says why."""

from collections.abc import Sequence
from typing import Any

__all__ = ["GreenkernError", "NoKernelError", "NotAKernelError", "ParseError", "UnsupportedError"]


class GreenkernError(ValueError):
    """The base of all refusals.

    >>> issubclass(GreenkernError, ValueError)
    True
    """


class ParseError(GreenkernError):
    """The input cannot be read as mathematics of the expected kind, or is past a limit of size.

    >>> from greenkern.symbolic import green
    >>> green("D + e")
    Traceback (most recent call last):
    ParseError: ...
    """


class NoKernelError(GreenkernError):
    """The problem has no kernel, for the mathematical reason given.

    >>> from greenkern.symbolic import green
    >>> green("D", on="[0, 1]", where=["f(0) = 1"])
    Traceback (most recent call last):
    NoKernelError: ...
    """


class UnsupportedError(GreenkernError):
    """An answer may exist, but none of the rules here gives one that can be checked.

    >>> from greenkern.symbolic import green
    >>> green(["D^2", "sin(x)"], on="[0, 1]")
    Traceback (most recent call last):
    UnsupportedError: ...
    """


class NotAKernelError(GreenkernError):
    """The formula K is not positive semidefinite: sum of w_i w_j K(p_i, p_j) < 0 for `weights` and `points`.

    >>> from greenkern.symbolic import kernel
    >>> kernel("exp(-r^3)")
    Traceback (most recent call last):
    NotAKernelError: ...
    """

    def __init__(self, message: str, points: Sequence[Any] = (), weights: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.points, self.weights = points, weights
