"""A bound on the work that SymPy's open-ended algorithms may do."""

import sys
from collections.abc import Callable, Iterable
from inspect import CO_GENERATOR
from types import FrameType
from typing import Any, TypeVar

import sympy as sp

EFFORT = 1_500_000  # Python calls for one integral or sum: under a second
T = TypeVar("T")


class _Spent(BaseException):
    """Not an Exception, so that SymPy cannot swallow it."""


def attempt(compute: Callable[[], T], calls: int = 2 * EFFORT) -> T | None:
    """`compute()`, or None if it fails or makes more than `calls` Python calls.

    Calls are counted rather than seconds, so that the answer does not depend on the machine's load,
    and no signal is needed, so that it works in any thread.
    """
    left = calls

    def count(frame: FrameType, *_: Any) -> None:
        nonlocal left
        left -= 1
        # Python ignores an exception in a generator that is being closed, or in a finaliser.
        if left < 0 and not frame.f_code.co_flags & CO_GENERATOR and "sympy" in frame.f_code.co_filename:
            raise _Spent

    before = sys.gettrace()
    sys.settrace(count)
    try:
        return compute()
    except (_Spent, Exception):  # series, limit and integrate give up with errors of every kind
        return None
    finally:
        sys.settrace(before)


def shortest(candidates: Iterable[sp.Expr | None]) -> Any:
    """The candidate with the fewest operations; the first of equals; None if there is none."""
    return min((c for c in candidates if c is not None), key=sp.count_ops, default=None)


def simplified(expr: sp.Expr, calls: int) -> sp.Expr:
    """SymPy's `simplify`, if it ends within `calls` and gives something shorter."""
    return shortest([expr, attempt(lambda: sp.simplify(expr), calls)])
