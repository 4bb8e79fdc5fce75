"""Sets of points on which a function that is not positive definite is likely to show it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np

MOST_POINTS = 20_000


@dataclass(frozen=True, eq=False)
class Lattice:
    """Integer points, grouped into orbits of a symmetry group; `starts` is where each orbit begins.

    Weights that are constant on orbits are the lattice's version of a radial wave, and they shrink the
    Gram matrix to one row an orbit.
    """

    points: np.ndarray
    starts: np.ndarray

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self.points))

    @cached_property
    def squares(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct squared distances, and which one parts each orbit's first point from each point."""
        norms = (self.points**2).sum(1)
        squares = norms[self.starts, None] + norms - 2 * self.points[self.starts] @ self.points.T
        distinct, which = np.unique(squares, return_inverse=True)
        return distinct, which.reshape(squares.shape)

    def gram(self, profile: np.ndarray) -> np.ndarray:
        """The sums of the kernel over pairs of orbits, from its values at the distinct distances."""
        return self.sizes[:, None] * np.add.reduceat(profile[self.squares[1]], self.starts, axis=1)


@cache
def segment(n: int) -> Lattice:
    """n points in a row."""
    return Lattice(np.arange(n)[:, None], np.arange(n))


@cache
def _ball(d: int, kind: str, size: int) -> Lattice:
    """At most `size` points about the origin of the cubic lattice, its cell centres, or its even half."""
    best = np.zeros((1, d), int)
    for square in sorted({int(1.25**n) for n in range(1, 50)}):
        reach = int(square**0.5)
        line = np.arange(-reach, reach + 1)
        line = line[line % 2 == 1] if kind == "centres" else line
        points = np.zeros((1, 0), int)
        for _ in range(d):
            rows, columns = np.nonzero((points**2).sum(1)[:, None] + line**2 <= square)
            points = np.c_[points[rows], line[columns]]
            if len(points) > 2 * size:
                break
        points = points[points.sum(1) % 2 == 0] if kind == "even" else points
        if len(points) > size or points.shape[1] < d:
            break
        best = points if len(points) else best
    orbits = np.unique(np.sort(np.abs(best), axis=1), axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(orbits, kind="stable")
    return Lattice(best[order], np.flatnonzero(np.diff(orbits[order], prepend=-1)))


def lattices(d: int, sizes: tuple[int, ...]) -> Iterator[Lattice]:
    """Lattices of about the given sizes, in R^d and in its subspaces."""
    for size in sizes:
        yield segment(min(size, 64 if size < 2000 else 512))
        for n in sorted({*range(2, min(d, 5) + 1), min(d, 8), min(d, 16), d} - {1}):
            for kind in ("cubic", "centres", "even") if n > 2 else ("cubic", "centres"):
                if size > 2 * n and len((lattice := _ball(n, kind, size)).starts) in range(2, 500):
                    yield lattice


def on_interval(a: float, b: float) -> Iterator[np.ndarray]:
    """Rows of points, even and uneven, in windows of many widths and places in [a, b]."""
    anchors = [end for end in (a, b, 0.0, (a + b) / 2) if np.isfinite(end) and a <= end <= b]
    unit = b - a if np.isfinite(b - a) else 1.0
    widths = unit * 4.0 ** np.array([0, 1, -1, 2, -2, 3, -3, 5, -5, 7, -7, 10, -10])
    windows = dict.fromkeys((max(a, c - w), min(b, c + w)) for w in widths for c in anchors)
    for n in (3, 9, 33, 96):
        for low, high in windows:
            even = np.linspace(0, 1, n)
            for shares in (even, (1 - np.cos(np.pi * even[1:-1] ** 1.1)) / 2):
                yield np.clip(low + (high - low) * shares, a, b)[:, None]
    for c, way, n in product(anchors, (1, -1), range(20, 200, 10)):  # far out, and close to an anchor
        for points in (c + way * unit * 2.0 ** (side * n) * np.array([1, 2, 3]) for side in (1, -1)):
            if a < points.min() and points.max() < b and len(set(points)) == 3:
                yield np.sort(points)[:, None]


def in_space(d: int) -> Iterator[np.ndarray]:
    """Random clouds of many sizes in R^d, at the origin and off it."""
    random = np.random.default_rng(0)
    for n in (2, 8, 32, 128):
        for width in 2.0 ** np.array([0, 1, -1, 2, -2, 4, -4, 7, -7, 10, -10]):
            cloud = random.standard_normal((n, d)) * width
            yield from (
                cloud,
                cloud / 4 + random.standard_normal(d) * width,
                cloud * random.random((n, 1)) ** 3,
            )


def on_sphere(most: int) -> Iterator[np.ndarray]:
    """Great circles, and golden spirals over caps of many sizes, of at `most` so many points."""
    for n in (n for n in (2, 4, 12, 32, 100, 256) if n <= most):
        k = np.arange(n)
        yield np.c_[np.cos(2 * np.pi * k / n), np.sin(2 * np.pi * k / n), 0 * k]
        for depth in 2.0 ** np.arange(1, -20, -1):
            z, angle = 1 - depth * (k + 0.5) / n, np.pi * (3 - 5**0.5) * k
            yield np.c_[np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z]
