"""Exact mathematics: from a smoothness penalty to its kernel, and back."""

from .derivation import Derivation
from .errors import GreenkernError, NoKernelError, NotAKernelError, ParseError, UnsupportedError
from .green import green
from .kernel import Kernel
from .operators import D, Grad, Laplacian, Operator
from .penalty import Penalty
from .symbols import f, r, t, x, y

# Last, because importing the module of the same name binds it here too.
from .formulas import kernel  # isort: skip

__all__ = [
    "D",
    "Derivation",
    "Grad",
    "GreenkernError",
    "Kernel",
    "Laplacian",
    "NoKernelError",
    "NotAKernelError",
    "Operator",
    "ParseError",
    "Penalty",
    "UnsupportedError",
    "f",
    "green",
    "kernel",
    "r",
    "t",
    "x",
    "y",
]
