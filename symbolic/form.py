"""The structure of a kernel, which the printer, the float evaluator and the solvers all read."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import sympy as sp
from flint import arb, arb_mat

Point = tuple[sp.Expr, ...]
Points = Sequence[Sequence[arb]]
Order = Sequence[int] | None  # a derivative's multi-index


class Form(ABC):
    """A kernel as a function of two points: exactly, and in ball arithmetic."""

    @property
    @abstractmethod
    def expr(self) -> sp.Expr:
        """The closed form, right for every pair of points."""

    @property
    @abstractmethod
    def smoothness(self) -> Any:
        """How many derivatives may be taken in each argument; an int or oo."""

    @abstractmethod
    def value(self, p: Point, q: Point) -> sp.Expr:
        """The exact value at two points, the diagonal included."""

    @abstractmethod
    def balls(self, X: Points, Z: Points, left: Order = None, right: Order = None) -> arb_mat:
        """The matrix of values or derivatives at the current precision. Parameters must have values."""

    @property
    def isotropic(self) -> bool:
        """Whether the kernel depends on one distance alone, so that it has a `profile`."""
        return False

    def profile(self, r: arb, order: int = 0) -> arb:
        """The kernel, or a derivative of it, as a function of the distance r >= 0.

        The distance is Euclidean, or (x - y) mod period on the circle, or the chord on the sphere.
        """
        raise NotImplementedError("the kernel is not isotropic")
