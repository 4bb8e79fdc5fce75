"""A generated problem as plain data: enough to state it, store it and run it again."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

from ..symbolic import Kernel, green, kernel
from .losses import LOSSES

__all__ = ["FAMILIES", "Case", "Data", "Recipe"]

FAMILIES = ("line", "halfline", "interval", "circle", "variable", "radial", "pseudo", "sphere", "formula")
ARGUMENTS = {"green": {"P", "L", "on", "where", "plus"}, "kernel": {"formula", "on", "features", "weights"}}


@dataclass(frozen=True)
class Recipe:
    """The call that makes a kernel, with text for arguments.

    >>> recipe = Recipe("line", {"P": ["D + a"], "on": "R"}, {"a": "2"})
    >>> recipe.code
    "green(P=['D + a'], on='R').subs({'a': '2'})"
    >>> recipe.kernel()(0, 0)
    1/4
    """

    family: str
    arguments: dict[str, Any]
    values: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.family not in FAMILIES:
            raise ValueError(f"there is no family {self.family!r}; choose from {', '.join(FAMILIES)}")
        if unknown := set(self.arguments) - ARGUMENTS[self.function]:
            raise ValueError(f"{self.function} takes no argument {min(unknown)!r}")

    @property
    def function(self) -> str:
        return "kernel" if self.family == "formula" else "green"

    def kernel(self) -> Kernel:
        return (kernel if self.family == "formula" else green)(**self.arguments).subs(self.values)

    @property
    def code(self) -> str:
        call = f"{self.function}({', '.join(f'{name}={value!r}' for name, value in self.arguments.items())})"
        return f"{call}.subs({self.values!r})" if self.values else call


@dataclass(frozen=True)
class Data:
    """Points, targets and the objective sum loss + lam |Pg|^2.

    A loss for classes takes the signs of y as its labels. `epsilon` is the half-width of the tube, or of
    the quadratic part of Huber's loss. If it or `lam` is None, the theorems' checks choose a value at which
    zero, free and bound weights occur together. `seed` places the points at which fits are compared.
    """

    X: list[list[float]]
    y: list[float]
    loss: str = "squared"
    lam: float | None = None
    epsilon: float | None = None
    quantile: float = 0.5
    seed: int = 0

    def __post_init__(self) -> None:
        if self.loss not in LOSSES:
            raise ValueError(f"there is no loss {self.loss!r}; choose from {', '.join(LOSSES)}")
        if len(self.X) != len(self.y) or not len(self.y):
            raise ValueError(f"there are {len(self.X)} points and {len(self.y)} targets")
        numbers = [
            *(c for p in self.X for c in p),
            *self.y,
            self.lam or 0,
            self.epsilon or 0,
            self.quantile,
            self.seed,
        ]
        if not all(map(math.isfinite, numbers)):
            raise ValueError("the data must be finite")


@dataclass(frozen=True)
class Case:
    """A kernel and data. `origin` is the seed and the index that drew it; `fault` names a planted fault."""

    recipe: Recipe
    data: Data
    origin: tuple[int, int] | None = None
    fault: str | None = None

    def __hash__(self) -> int:
        return hash((self.recipe.code, tuple(self.data.y), self.origin, self.fault))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Case":
        origin = stored["origin"] and (int(stored["origin"][0]), int(stored["origin"][1]))
        fault = stored["fault"] and str(stored["fault"])
        return cls(Recipe(**stored["recipe"]), Data(**stored["data"]), origin, fault)

    def reproduction(self, claim: str) -> str:
        """A few lines of Python that check one claim on this case."""
        data = ",\n            ".join(
            ", ".join(f"{name}={getattr(self.data, name)!r}" for name in line.split())
            for line in ("X", "y", "loss lam epsilon quantile seed")
        )
        fault = f", fault={self.fault!r}" if self.fault else ""
        return (
            f"from greenkern.symbolic import {self.recipe.function}\n"
            "from greenkern.verification.claims import Data, check\n"
            f"k = {self.recipe.code}\n"
            f"data = Data({data})\n"
            f"print(check({claim!r}, k, data{fault}))\n"
        )
