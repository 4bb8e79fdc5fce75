"""What every route hands over: its solution of the least-squares problem, for all data at once.

Let g minimise sum (gamma_i - g(x_i))^2 + lam ||Pg||^2. Its values at the points are v = H gamma, and the
gradient of its penalty in them is 2 u, where u = gamma - v. The minimiser for any other loss has least
penalty among the functions with its values, so it is such a g too, for a gamma that `primal` finds. H has
eigenvalues in [0, 1] and is 1 on the null space, so no route needs to decide a rank.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from flint import ctx

from ...symbolic.errors import UnsupportedError
from ..matrices import Array, matrix, objects, radius, solved

BITS = 192
MAX_BITS = 16 * BITS


class Undecided(UnsupportedError):
    """A route cannot solve this problem to the accuracy that a verdict needs."""


@dataclass(frozen=True)
class Smoother:
    """`hat` is H, and `at(Z)` takes gamma to the values of g at the rows of Z. Both hold balls or floats.

    Assembly moves a value of g by at most `error` times the sum of |u|.
    """

    hat: Array
    at: Callable[[Array], Array]
    error: float = 0.0


# Builds a smoother from the points, lam and a level; each level is finer than the one before.
Build = Callable[[Array, float, int], Smoother]


def sharp(build: Callable[[], Smoother], bits: int = BITS) -> Smoother:
    """Run `build` at rising precision until its balls, at the data and elsewhere, are tighter than floats."""
    if bits > MAX_BITS:
        raise Undecided(f"the linear system cannot be solved in {MAX_BITS} bits")
    try:
        with ctx.workprec(bits):
            smoother = build()
    except ZeroDivisionError:
        return sharp(build, 2 * bits)

    def at(Z: Array) -> Array:
        with ctx.workprec(bits):
            rows = smoother.at(Z)
        return rows if radius(rows) < 2.0**-70 else sharp(build, 2 * bits).at(Z)

    return replace(smoother, at=at) if radius(smoother.hat) < 2.0**-100 else sharp(build, 2 * bits)


def kernel_smoother(columns: Callable[[Array], Array], X: Array, lam: float, error: float = 0.0) -> Smoother:
    """The smoother in the representer form, where `columns(Z)` is [K(Z, X), T(Z)] and K is off by `error`."""

    def build() -> Smoother:
        top, n = columns(X).astype(object), len(X)
        size = top.shape[1]
        system = np.block([[top], [top[:, n:].T, np.zeros((size - n, size - n))]])
        inverse = matrix(
            solved(objects(matrix(system) + matrix(np.diag(lam * (np.arange(size) < n)))), np.eye(size, n))
        )
        return Smoother(
            objects(matrix(top) * inverse), lambda Z: objects(matrix(columns(Z)) * inverse), error / lam
        )

    return sharp(build)
