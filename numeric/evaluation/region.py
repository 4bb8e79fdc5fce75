"""A kernel's domain in floats: which arrays are points of it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..scans import largest
from .look_up import Array
from .loops import arcs

Order = tuple[int, ...]

OFF_SPHERE = 1e-8
EPSILON = 2.0**-52
LARGEST = 1e150  # so that squared distances cannot overflow


class InputError(ValueError):
    """The kernel cannot be evaluated at these points, or to this order."""


@dataclass(frozen=True)
class Region:
    """R^d, an interval, a circle or the sphere. With no dimension it is R^d for whatever d is given."""

    dimension: int | None = None
    text: str = "R^d"
    ends: tuple[float, float] = (-np.inf, np.inf)
    period: tuple[float, float] | None = None  # the nearest float, and what is left over
    sphere: bool = False

    @property
    def diameter(self) -> float:
        """The largest distance between two points: the chord on the sphere, the shorter arc on a circle."""
        return 2.0 if self.sphere else self.period[0] / 2 if self.period else self.ends[1] - self.ends[0]

    def points(self, X: ArrayLike) -> Array:
        points = self._shaped(_real(X))
        if not largest(points.ravel()) <= LARGEST:
            row = np.flatnonzero(~(np.abs(points) <= LARGEST).all(axis=1))[0]
            size = np.abs(points[row]).max()
            cause = "NaN" if np.isnan(size) else "infinity" if np.isinf(size) else f"a value beyond {LARGEST}"
            raise InputError(f"the points contain {cause}, first in row {row}")
        return self._inside(points)

    def reduced(self, x: Array) -> Array:
        """The coordinates x, on a circle brought to [0, period)."""
        if self.period is None:
            return x
        near, (period, rest) = arcs(np.ascontiguousarray(x), self.period), self.period
        return np.where((x >= 0) & (x < period), x, np.where(near < 0, near + rest + period, near))

    def _shaped(self, points: Array) -> Array:
        if self.dimension == 1 and points.ndim == 1:
            return points[:, None]
        if points.ndim != 2 or not points.shape[1] or self.dimension not in (None, points.shape[1]):
            raise InputError(
                f"expected points of {self.text} as an array of shape (n, {self.dimension or 'd'}), "
                f"got shape {points.shape}"
            )
        return points

    def _inside(self, points: Array) -> Array:
        if self.sphere:
            lengths = np.linalg.norm(points, axis=1, keepdims=True)
            self._refuse(points, np.abs(lengths - 1) > OFF_SPHERE, ", whose points have length 1")
            # Points that are already normalised stay as they are, however often they come through.
            return points / np.where(np.abs(lengths - 1) > 2 * EPSILON, lengths, 1)
        a, b = self.ends
        if (a > -np.inf or b < np.inf) and points.size and (points.min() < a or points.max() > b):
            # 0.1 + 0.2 belongs to [0, 0.3].
            slack = 2 * EPSILON * max(abs(end) for end in self.ends if np.isfinite(end))
            self._refuse(points, (points < a - slack) | (points > b + slack))
            return np.clip(points, a, b)
        return points

    def _refuse(self, points: Array, outside: NDArray[np.bool_], hint: str = "") -> None:
        if outside.any():
            rows = np.flatnonzero(outside)
            raise InputError(
                f"the point {points[rows[0]].squeeze().tolist()} in row {rows[0]} is outside the domain "
                f"{self.text}{hint} ({len(rows)} of {len(points)} points are)"
            )


def _real(X: ArrayLike) -> Array:
    try:
        array = np.asarray(X)
        if array.dtype.kind in "biufO":
            # Compiled loops are specialised on being writable, so a read-only array is copied.
            return np.require(array, np.float64, ["C", "A", "W"])
    except (TypeError, ValueError) as error:
        raise InputError(f"the points are not an array of real numbers: {error}") from error
    raise InputError(f"the points must be real numbers, not {array.dtype}")
