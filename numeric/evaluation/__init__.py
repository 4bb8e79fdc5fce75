"""Kernels as float64 array functions. docs/accuracy.md says how the numbers are made.

Importing this package, and using `gaussian` and `polynomial`, does not import SymPy.
"""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .base import Evaluator, NullBasis, OrderLike
from .dot_product import Polynomial
from .radial import Gaussian
from .region import InputError
from .resources import TooLargeError, require_memory, turn

if TYPE_CHECKING:
    from ...symbolic.kernel import Kernel

__all__ = [
    "Evaluator",
    "InputError",
    "NullBasis",
    "TooLargeError",
    "evaluator",
    "gaussian",
    "gram",
    "polynomial",
    "require_memory",
]

FEW_ENTRIES = 10_000


def gaussian(gamma: float) -> Evaluator:
    """exp(-gamma |x - z|^2), in any dimension."""
    return Gaussian(_nonnegative("gamma", gamma))


def polynomial(gamma: float, coef0: float, degree: int) -> Evaluator:
    """(gamma x.z + coef0)^degree, in any dimension. With coef0 < 0 it would not be positive definite."""
    if _nonnegative("degree", degree) % 1:
        raise InputError(f"degree must be a whole number, not {degree!r}")
    return Polynomial(_nonnegative("gamma", gamma), _nonnegative("coef0", coef0), int(degree))


def evaluator(kernel: "Kernel") -> Evaluator:
    """The array functions of a kernel whose parameters all have values. Its tables are kept between calls."""
    from .dispatch import evaluator_of

    return evaluator_of(kernel)


def gram(
    k: "Kernel",
    X: ArrayLike,
    Z: ArrayLike | None = None,
    *,
    left: OrderLike = None,
    right: OrderLike = None,
    digits: int | None = None,
) -> Any:
    """The matrix G(x_i, z_j) in float64, right to about 1e-13 of its largest entry.

    X and Z are (n, d) arrays, or flat ones in one dimension; Z is X if left out. `left` and `right`
    take derivatives in the first and second argument: a count, or a tuple such as (1, 0). With `digits`
    the result is a `flint.arb_mat`, whose radii are at most 10^-digits of its largest entry.

    >>> from greenkern.symbolic import green
    >>> brownian = green("D", on="[0, 1]", where=["f(0) = 0"])
    >>> gram(brownian, [0.25, 0.5]).tolist()
    [[0.25, 0.25], [0.25, 0.5]]
    >>> gram(green("D + 1"), [0], [1], digits=40)[0, 0].str(30, radius=False)
    '0.183939720585721160797761885081'
    """
    from ...symbolic.errors import UnsupportedError
    from .reference import ball_gram
    from .rounding import midpoints

    with turn():
        functions = evaluator(k)
        X, Z, left, right = functions.arguments(X, Z, left, right)
        if digits is not None:
            return ball_gram(k, X, Z, left, right, digits)
        matrix = functions.matrix(X, Z, left, right)
        if Z is not X and 0 < matrix.size <= FEW_ENTRIES:
            # Between distant points all entries may be far below the diagonal, which sets the error.
            sizes = [np.abs(functions.diagonal(*side)).max() ** 0.5 for side in ((X, left), (Z, right))]
            if np.abs(matrix).max() < sizes[0] * sizes[1] / 50:
                with suppress(UnsupportedError):  # a series or an integral may not reach that far down
                    matrix = midpoints(ball_gram(k, X, Z, left, right, 17))
    if matrix.size and not np.isfinite([matrix.min(), matrix.max()]).all():
        raise InputError("the kernel's values at these points overflow float64")
    return matrix


def _nonnegative(name: str, value: float) -> float:
    if not isinstance(value, int | float | np.integer | np.floating) or not 0 <= value < np.inf:
        raise InputError(f"{name} must be a finite number >= 0, not {value!r}")
    return float(value)
