"""A statement as printed and as repaired, each tried on an example."""

from dataclasses import dataclass
from typing import Any

import sympy as sp


@dataclass(frozen=True)
class Comparison:
    """What a statement asserts of two exact numbers."""

    meaning: str
    left: Any
    relation: str
    right: Any

    @property
    def holds(self) -> bool:
        # bool() raises on a relation that SymPy cannot decide, so nothing passes by default.
        relation = "==" if self.relation == "=" else self.relation
        return bool(sp.Rel(sp.expand(self.left), sp.expand(self.right), relation))

    def __str__(self) -> str:
        return f"{self.meaning}: {self.left} {self.relation} {self.right}"


@dataclass(frozen=True)
class Erratum:
    """A place in a paper, its repair, and an example that tells the two apart."""

    paper: str
    place: str
    repair: str
    example: str
    printed: Comparison
    repaired: Comparison

    @property
    def confirmed(self) -> bool:
        return self.repaired.holds and not self.printed.holds
