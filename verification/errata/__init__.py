"""Slips in Andras (2002) and Koski (2005), each with an example worked in exact arithmetic."""

from functools import cache

from . import andras, koski
from .erratum import Comparison, Erratum

__all__ = ["Comparison", "Erratum", "errata"]


@cache
def errata() -> tuple[Erratum, ...]:
    """Work every example: the statement as printed should fail on it, and the repaired one hold.

    >>> first = errata()[0]
    >>> print(first.place, "|", first.printed, "|", first.repaired)
    (2.3), (3.1), (3.8) | primal slope = dual slope: 3/2 = 1/2 | primal slope = dual slope: 1/2 = 1/2
    >>> first.printed.holds, first.repaired.holds
    (False, True)
    """
    return (*andras.errata(), *koski.errata())
