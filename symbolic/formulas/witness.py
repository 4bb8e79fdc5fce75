"""The search for points and weights that make a formula's quadratic form negative.

Floats propose; a witness is returned only once ball arithmetic has shown its form to be negative.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import flint
import numpy as np
import sympy as sp

from ..balls import ball, midpoint
from ..domains import Circle, Domain, Interval, Sphere
from ..effort import attempt
from ..symbols import r
from . import designs
from .floats import floats, is_quick
from .forms import Radial, TwoPoint

CLEAR = 1e-4  # a form this negative, relative to the largest entry, ends the search
NOISE = 1e-13


@dataclass(frozen=True)
class Witness:
    """sum_ij weights[i] weights[j] k(points[i], points[j]) = value < 0."""

    points: list[Any]
    weights: list[Any]
    value: flint.arb


@dataclass(frozen=True)
class _Trial:
    """A set of points. Rows of its Gram matrix stand for `sizes` points each, which share a weight."""

    points: np.ndarray
    sizes: np.ndarray
    floats: np.ndarray
    balls: Callable[[], flint.arb_mat]

    def lowest(self) -> float:
        """The least eigenvalue, relative to the largest entry."""
        matrix = self.floats / np.sqrt(np.outer(self.sizes, self.sizes))
        if np.isnan(matrix).any() or not matrix.any():
            return 0.0
        return np.linalg.eigvalsh(matrix)[0] / np.abs(matrix).max()

    def rounded(self) -> Witness | None:
        """The witness from the lowest eigenvector, with as few digits as keep it clearly negative."""
        root = np.sqrt(self.sizes)
        vector = np.linalg.eigh(self.floats / np.outer(root, root))[1][:, 0] / root
        vector /= vector[np.abs(vector).argmax()]
        rounded = (np.round(vector, digits) for digits in (1, 2, 3, 6))
        good = (w for w in rounded if w @ self.floats @ w < 0.9 * (vector @ self.floats @ vector))
        with flint.ctx.workprec(256):
            return self._confirm(self.balls(), [float(w) for w in next(good, vector)])

    def eliminated(self) -> Witness | None:
        """A witness too faint for floats, from the first negative pivot of a Cholesky factorisation."""
        with flint.ctx.workprec(1536):
            matrix = self.balls()
            n = matrix.nrows()
            rows = [row + [flint.arb(i == j) for j in range(n)] for i, row in enumerate(matrix.tolist())]
            for i, row in enumerate(rows):
                if row[i] < 0:
                    return self._confirm(matrix, [midpoint(w) for w in row[n:]])
                for below in rows[i + 1 :] if row[i] > 0 else ():
                    ratio = (below[i] / row[i]).mid()
                    below[i : n + i + 1] = [
                        u - ratio * v for u, v in zip(below[i:], row[i : n + i + 1], strict=False)
                    ]
        return None

    def _confirm(self, matrix: flint.arb_mat, weights: list[Any]) -> Witness | None:
        w = flint.arb_mat([[flint.arb(v) if isinstance(v, float) else ball(v).real for v in weights]])
        value = (w * matrix * w.transpose())[0, 0]
        if not value < 0:
            return None
        spread = [v for v, size in zip(weights, self.sizes, strict=True) for _ in range(size)]
        kept = [i for i, v in enumerate(spread) if v]
        points = [p[0] if len(p) == 1 else tuple(p) for p in self.points[kept].tolist()]
        return Witness(points, [spread[i] for i in kept], value)


def find_witness(form: Radial | TwoPoint, domain: Domain, thorough: bool = False) -> Witness | None:
    """A small witness that is as clearly negative as can be found, or None. The form has no parameters."""
    if isinstance(form, Radial) and not isinstance(domain, Sphere):
        trials = _lattice_trials(form, domain, thorough)
    else:
        trials = _cloud_trials(form, domain, thorough)
    faint, small, best = [], [], None
    for trial in trials:
        if best and len(trial.points) > len(best[1].points):
            if witness := best[1].rounded():
                return witness
            best = None
        if (lowest := trial.lowest()) < -NOISE * len(trial.sizes):
            # Of two witnesses, prefer the one whose form is not tiny in absolute terms either.
            score = lowest * min(1, np.abs(trial.floats).max())
            faint.append((score, len(faint), trial))
            if lowest < -CLEAR and (best is None or score < 1.1 * best[0]):
                best = (score, trial)
        if (
            lowest < 1e-9
            and 8 <= len(trial.sizes) <= (64 if form.isotropic else 12)
            and len(trial.points) < 200
        ):
            small.append(trial)
    # Rounding can fake a negative eigenvalue where a formula cancels, so look well down the list.
    faint = [trial for *_, trial in sorted(faint) if len(trial.sizes) <= 64 or len(faint) < 12 or thorough]
    factorised = [] if _is_left_to_spectrum(form, domain, thorough) else _spread(small, 12)
    found = chain(map(_Trial.rounded, faint[:3] + _spread(faint[3:], 9)), map(_Trial.eliminated, factorised))
    return next(filter(None, found), None)


def _is_left_to_spectrum(form: Radial | TwoPoint, domain: Domain, thorough: bool) -> bool:
    """A slow formula on the sphere gets a long search only once a Legendre coefficient is seen negative."""
    return isinstance(domain, Sphere) and not thorough and not is_quick(form.formula)


def _spread(items: list[_Trial], count: int) -> list[_Trial]:
    return items[:: max(1, len(items) // count)]


def lengths(form: Radial) -> np.ndarray:
    """The distances, four to an octave, over which the profile changes most."""
    octaves = np.arange(-100, 100, 4)
    with flint.ctx.workprec(1024):  # floats may cancel to nothing near 0
        centre = ball(form.at_zero()).real
        moved = (abs(form.profile(flint.arb(2) ** int(n)) - centre) > abs(centre) / 1000 for n in octaves)
        start = next((n for n, far in zip(octaves, moved, strict=True) if far), 0) if centre != 0 else -4
    radii = 2.0 ** np.arange(start - 3, start + 22, 0.25)
    steps = np.nan_to_num(np.abs(np.diff(floats(form.formula, {r: radii}))))
    return radii[: 4 + np.flatnonzero(steps > 1e-3 * steps.max()).max(initial=8)]


def _lattice_trials(form: Radial, domain: Domain, thorough: bool) -> Iterator[_Trial]:
    extent, origin = np.inf, 0.0
    if isinstance(domain, Circle):
        extent = float(domain.period)
    elif isinstance(domain, Interval):
        a, b = _ends(domain)
        extent, origin = b - a, a if np.isfinite(a) else min(b, 0)
    way = -1 if isinstance(domain, Interval) and domain.a.is_infinite and domain.b.is_finite else 1
    spacings = lengths(form)
    if not thorough:
        spacings = np.r_[spacings[0] * 2.0 ** np.array([-24, -16, -12, -8, -6, -4, -3, -2, -1]), spacings]
    # Six bits keep the points exact in floats.
    mantissa, exponent = np.frexp(spacings)
    spacings = np.ldexp(np.round(mantissa * 64) / 64, exponent)
    # Where the profile has a kink, lattices that put many pairs just at that distance do best.
    spacings = np.r_[spacings, [float(radius) / m**0.5 for radius in kinks(form) for m in range(1, 13)]]
    centre = float(ball(form.at_zero()).real)
    with flint.ctx.workprec(512):
        exact = np.array([float(form.profile(flint.arb(h))) for h in spacings])
    cancels = ~(np.abs(floats(form.formula, {r: spacings}) - exact) <= 1e-13 * (np.abs(exact) + abs(centre)))
    noisy = spacings[cancels & (spacings <= np.median(spacings))].max(initial=0)
    sizes = (2500, designs.MOST_POINTS) if thorough else (2, 3, 5, 13, 33, 90, 140, 700)
    for lattice in dict.fromkeys(designs.lattices(domain.dimension, sizes)):
        if thorough and lattice.points.shape[1] < domain.dimension:
            continue
        n, roots = len(lattice.points), np.sqrt(lattice.squares[0])
        widest = extent / n if isinstance(domain, Circle) else extent / (n - 1)
        fitted = np.r_[spacings[spacings < widest], [widest * (1 - 2.0**-40)] * bool(np.isfinite(widest))]
        profiles = np.where(roots > 0, floats(form.formula, {r: np.outer(fitted, roots)}), centre)
        points = np.pad(lattice.points, ((0, 0), (0, domain.dimension - lattice.points.shape[1])))
        for h, profile in zip(fitted, profiles, strict=True):
            matrix = lattice.gram(profile if h > noisy else profile * np.nan)
            yield _Trial(
                origin + way * h * points, lattice.sizes, matrix, partial(_lattice_balls, form, lattice, h)
            )


def kinks(form: Radial) -> tuple[sp.Expr, ...]:
    """The last radii at which the profile breaks, if they can be listed."""
    return attempt(lambda: form.breaks[-2:]) or ()


def _ends(domain: Interval) -> tuple[float, float]:
    """The ends as floats that lie in the domain."""
    a, b = float(domain.a), float(domain.b)
    return (
        np.nextafter(a, b) if np.isfinite(a) and sp.Rational(a) < domain.a else a,
        np.nextafter(b, a) if np.isfinite(b) and sp.Rational(b) > domain.b else b,
    )


def _lattice_balls(form: Radial, lattice: designs.Lattice, spacing: float) -> flint.arb_mat:
    profile = [form.profile(flint.arb(int(m)).sqrt() * spacing) for m in lattice.squares[0]]
    return flint.arb_mat(lattice.gram(np.array(profile, object)).tolist())


def _cloud_trials(form: Radial | TwoPoint, domain: Domain, thorough: bool) -> Iterator[_Trial]:
    clouds: Iterable[np.ndarray]
    if isinstance(domain, Sphere):
        clouds = designs.on_sphere(12 if _is_left_to_spectrum(form, domain, thorough) else 256)
    elif isinstance(domain, Circle):
        clouds = designs.on_interval(0.0, float(domain.period) * (1 - 2.0**-8))
    elif isinstance(domain, Interval):
        clouds = designs.on_interval(*_ends(domain))
    else:
        clouds = designs.in_space(domain.dimension)
    for points in clouds:
        matrix = _float_gram(form, points)
        if np.isnan(np.diag(matrix)).all() and len(points) < 100:
            np.fill_diagonal(matrix, [float(_cloud_balls(form, domain, p[None])[0, 0]) for p in points])
        if (kept := np.isfinite(np.diag(matrix))).any():
            points, matrix = points[kept], matrix[np.ix_(kept, kept)]
            yield _Trial(
                points, np.ones(len(points), int), matrix, partial(_cloud_balls, form, domain, points)
            )


def _float_gram(form: Radial | TwoPoint, points: np.ndarray) -> np.ndarray:
    # The points of an interval come in order, so the upper triangle has x <= y.
    i, j = np.triu_indices(len(points))
    if isinstance(form, Radial):
        chords = np.minimum(np.linalg.norm(points[i] - points[j], axis=1), 2)
        upper = np.where(i == j, float(ball(form.at_zero()).real), floats(form.formula, {r: chords}))
    else:
        upper = floats(
            form.formula, dict(zip(form.left + form.right, (*points[i].T, *points[j].T), strict=True))
        )
    matrix = np.empty((len(points), len(points)))
    matrix[i, j] = matrix[j, i] = upper
    return matrix


def _cloud_balls(form: Radial | TwoPoint, domain: Domain, points: np.ndarray) -> flint.arb_mat:
    X = [tuple(map(flint.arb, p)) for p in points.tolist()]
    if isinstance(domain, Sphere):
        X = [tuple(c / sum(c * c for c in p).sqrt() for c in p) for p in X]  # pyright: ignore
    matrix = flint.arb_mat(len(X), len(X))
    for i, p in enumerate(X):
        for j, entry in enumerate(form.balls([p], X[i:]).entries(), i):
            matrix[i, j] = matrix[j, i] = entry
    return matrix
