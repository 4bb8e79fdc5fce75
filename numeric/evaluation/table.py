"""A function of a distance, tabulated from ball arithmetic to full precision, as far as it is asked for.

Each octave of the argument is bisected until a Chebyshev interpolant resolves the function, and the
interpolant is cut into short rows of low degree for `look_up`. Octaves suit a singularity at 0 and
any unit of length. Around a kink, or among endless oscillations, bisection goes on only where many values
are wanted, and the rest are computed one by one.
"""

from collections import Counter
from collections.abc import Callable
from threading import Lock

import numpy as np
from flint import arb, ctx
from numpy.polynomial import chebyshev as series

from ...symbolic.balls import to_accuracy
from . import chebyshev
from .chebyshev import TOLERANCE
from .look_up import SPLIT, TERMS, look_up
from .loops import aligned
from .region import Array, InputError

COUNTS = 9, 17, 33  # nested sets of nodes
FREE_DEPTH = 6  # bisections made for even one value
WORTH = 64  # deeper, a piece is fitted once it has been asked for this many
BALLS = Lock()  # as `resources.turn`, but among the threads of one sweep

_GAP = np.r_[np.nan, np.zeros(TERMS - 1)]
_TO_POWERS = np.array([np.pad(series.cheb2poly([0] * k + [1]), (0, TERMS - 1 - k)) for k in range(TERMS)])
_TO_POWERS *= 2.0 ** np.arange(TERMS)  # a row's variable runs over [-1/2, 1/2]


class Table:
    """`function` on [0, limit], to within rounding of its size at 0 or on the octave, whichever is larger.

    A narrow peak could hide between the nodes, so each piece is also checked at `landmarks(start, stop)`.
    """

    def __init__(
        self, function: Callable[[arb], arb], limit: float, landmarks: Callable[[float, float], list[float]]
    ) -> None:
        self._function, self._landmarks = function, landmarks
        # A bounded range is scaled to end with an octave, so that nothing beyond it is evaluated.
        bounded = limit < np.inf
        self._unit = float(np.nextafter(1 / limit, np.inf)) if bounded else 1.0
        self._top = float(np.nextafter(1.0, 0.0)) if bounded else 2.0**1022
        with BALLS:
            (origin,) = self._values([arb(0)], 0.0)
        self._floor = abs(origin)
        self._octaves = np.zeros(2048, np.int64)
        self._octaves[0] = SPLIT
        self._rows = np.repeat([_GAP, np.r_[origin, np.zeros(TERMS - 1)]], SPLIT, axis=0)
        self._used = len(self._rows)
        self._unresolved: dict[tuple[float, float], float] = {}  # piece -> the function's size on it
        self._asked: Counter[tuple[float, float]] = Counter()
        self.arguments = (self._unit, self._top, self._octaves, self._rows.copy())  # of `look_up`

    def __call__(self, r: Array) -> Array:
        values = r.flatten()
        if not look_up(values, *self.arguments):
            gaps = np.isnan(values)
            wanted, inverse = np.unique(r.ravel()[gaps], return_inverse=True)
            with BALLS, ctx.workprec(128):
                values[gaps] = self._extend(wanted)[inverse]
        return values.reshape(r.shape)

    def _extend(self, r: Array) -> Array:
        points, values = np.minimum(self._unit * r, self._top), r.copy()
        look_up(values, *self.arguments)  # another thread may have been here first
        wanted = points[np.isnan(values)]
        # Other threads go on reading the old arrays.
        self._octaves = self._octaves.copy()
        for exponent in np.unique(np.frexp(wanted)[1]).tolist():
            if not self._octaves[exponent + 1022]:
                self._octaves[exponent + 1022] = self._new_rows()
            start = 2.0 ** (exponent - 1)
            self._cover(wanted, start, start, int(self._octaves[exponent + 1022]), SPLIT, self._floor)
        rows = aligned(self._rows.size, self._rows).reshape(-1, TERMS)
        rows[:] = self._rows
        self.arguments = (self._unit, self._top, self._octaves, rows)
        values = r.copy()
        look_up(values, *self.arguments)
        for i in np.flatnonzero(np.isnan(values)):
            (values[i],) = self._values([arb(points[i])], self._floor)
        return values

    def _cover(self, wanted: Array, start: float, width: float, row: int, count: int, scale: float) -> None:
        """Fill those of the `count` rows from `row` on, for [start, start + width), that are wanted."""
        piece, wanted = (start, width), wanted[slice(*np.searchsorted(wanted, [start, start + width]))]
        if not len(wanted):
            return
        if piece not in self._unresolved:
            self._asked[piece] += len(wanted)
            if width < start / 2 ** (FREE_DEPTH + 1) and self._asked[piece] < WORTH:
                return
            coefficients, scale = self._fit(start, width, scale)
            if coefficients is not None:
                self._store(coefficients, row, count, scale)
                return
            self._unresolved[piece] = scale
        if count == 1:
            row, count = self._parts(row), SPLIT
        for half in (0, 1):
            first = row + half * count // 2
            self._cover(
                wanted, start + half * width / 2, width / 2, first, count // 2, self._unresolved[piece]
            )

    def _fit(self, start: float, width: float, scale: float) -> tuple[Array | None, float]:
        """The Chebyshev coefficients on a piece, if they converge, and the function's size."""
        if width <= np.spacing(start):  # the piece holds a single float
            return self._values([arb(start)], scale), scale
        points = chebyshev.nodes(arb(start), arb(start) + width, COUNTS[-1])
        values = np.full(COUNTS[-1], np.nan)
        for count in COUNTS:
            used = np.linspace(0, COUNTS[-1] - 1, count).astype(int)
            new = used[np.isnan(values[used])]
            values[new] = self._values([points[i] for i in new], scale)
            scale = max(scale, np.abs(values[used]).max(), 1e-290)
            if chebyshev.resolved(values[used], scale):
                # Taking the level off first keeps the transform's rounding off a nearly constant function.
                coefficients = chebyshev.transform(count) @ (values[used] - values[0])
                coefficients[0] += values[0]
                return (coefficients if self._confirmed(coefficients, start, width, scale) else None), scale
        return None, scale

    def _confirmed(self, coefficients: Array, start: float, width: float, scale: float) -> bool:
        marks = self._unit * np.array(self._landmarks(start / self._unit, (start + width) / self._unit))
        marks += width * 2.0**-24  # just beside a peak, odd derivatives show it too
        marks = marks[(start < marks) & (marks < start + width)]
        if not len(marks):
            return True
        fitted = series.chebval(2 * (marks - start) / width - 1, coefficients)
        return np.abs(fitted - self._values(list(map(arb, marks)), scale)).max() <= 16 * TOLERANCE * scale

    def _store(self, coefficients: Array, row: int, count: int, scale: float) -> None:
        parts = np.pad(coefficients, (0, max(0, TERMS - len(coefficients))))[None]
        while len(parts) < count:
            parts = chebyshev.halve(parts)
        coarse = np.abs(parts[:, TERMS:]).sum(axis=1) > TOLERANCE * scale
        self._rows[row : row + count] = np.where(coarse[:, None], _GAP, parts[:, :TERMS] @ _TO_POWERS)
        for i in np.flatnonzero(coarse).tolist():
            self._store(parts[i], self._parts(row + i), SPLIT, scale)

    def _parts(self, row: int) -> int:
        """The first of the rows into which `row` is split."""
        if not self._rows[row, 1]:
            first = self._new_rows()
            self._rows[row, 1] = first
        return int(self._rows[row, 1])

    def _new_rows(self) -> int:
        first, self._used = self._used, self._used + SPLIT
        if self._used > len(self._rows):
            self._rows = np.vstack([self._rows, np.broadcast_to(_GAP, self._rows.shape)])
        return first

    def _values(self, points: list[arb], scale: float) -> Array:
        radii = points if self._unit == 1 else [(point / self._unit).mid() for point in points]
        balls = to_accuracy(lambda: [arb(scale), *map(self._function, radii)], 56)
        values = np.array([float(value) for value in balls[1:]])
        if not np.abs(values).max() < 1e300:
            raise InputError("the kernel's values at these points overflow float64")
        return values
