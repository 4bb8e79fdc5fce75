"""Adaptive Gauss-Legendre quadrature at any precision. Its radii are estimates, not proofs."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from flint import arb, arb_mat, ctx

from ..errors import UnsupportedError

GUARD_BITS = 32
MOST_BITS = 448
MOST_PANELS = 3000


def wanted_bits() -> int:
    """The accuracy that integrals and series aim for at this precision, in steps so that work is shared."""
    return min(max(48, 16 * math.ceil((ctx.prec - 24) / 16)), MOST_BITS)


@lru_cache(maxsize=32)
def _rule(bits: int) -> tuple[list[arb], arb_mat]:
    """Nodes on [-1, 1], and rows that give a function's mean and its two highest Legendre coefficients."""
    n = 8 + bits // 4
    with ctx.workprec(bits + 2 * GUARD_BITS):
        pairs = [arb.legendre_p_root(n, i, weight=True) for i in range(n)]
        rows = [[(j + 0.5) * w * u.legendre_p(j) for u, w in pairs] for j in (0, n - 1, n - 2)]
    return [u for u, _ in pairs], arb_mat(rows)


def nodes(a: float, b: float, bits: int) -> list[arb]:
    return [a + (u + 1) * ((b - a) / 2) for u in _rule(bits)[0]]


class Panel(NamedTuple):
    urgency: float
    a: float
    b: float
    value: arb
    size: arb  # roughly the integral of the absolute value
    error: arb


class Integral(NamedTuple):
    value: arb
    narrowest: float  # the width of a panel, which tells how near a singularity comes


def integrate(
    values: Callable[[float, float], Sequence[arb]],
    bits: int,
    core: tuple[float, float],
    widest: Callable[[float], float] = lambda _: math.inf,
    end: float = math.inf,
) -> Integral:
    """The integral up to `end` of a function that decays steadily outside `core`.

    `values(a, b)` gives it at `nodes(a, b, bits)`. Panels are dyadic, so that callers can cache by them;
    going up, the one that starts at x is at most `widest(x)` wide.
    """
    weights, tolerance = _rule(bits)[1], arb((1, -bits))

    def panel(a: float, b: float) -> Panel:
        samples = values(a, b)
        mean, last, previous = (weights * arb_mat(len(samples), 1, samples)).entries()
        if not mean.is_finite():
            raise UnsupportedError("the symbol cannot be evaluated over all of the spectrum")
        size = (sum(map(abs, samples), arb(0)) / len(samples)).upper()
        # The rule is exact to twice the degree of these coefficients; a power below 2 leaves a margin.
        top = last.abs_lower() + previous.abs_lower()  # what the samples' radii hide is in the mean's
        error = size * (top / size) ** 1.7 * (b - a) if top > 0 else arb(0)
        urgency = -float(error.upper().log()) if error > 0 else math.inf
        return Panel(urgency, a, b, mean * (b - a), size * (b - a), error.upper())

    start = min(2.0 * math.floor(core[0] / 2), end)
    panels, size = [], arb(0)
    for way, edge in ((1, core[1]), (-1, start)):
        for a, b in _dyadic(start, way, edge, widest, end):
            panels.append(panel(a, b))
            size += panels[-1].size
            if (a >= edge if way > 0 else b < edge) and panels[-1].size <= tolerance * size:
                break
    heapq.heapify(panels)
    while panels[0].error * 8 > tolerance * size:
        worst = heapq.heappop(panels)
        if len(panels) > MOST_PANELS or worst.b - worst.a < 1e-13 * max(1, abs(worst.a)):
            raise UnsupportedError("the symbol is too nearly singular for its transform to be evaluated")
        middle = (worst.a + worst.b) / 2
        for half in (panel(worst.a, middle), panel(middle, worst.b)):
            heapq.heappush(panels, half)
        size = sum((p.size for p in panels), arb(0))
    error = sum((p.error for p in panels), 4 * tolerance * size)
    return Integral(sum((p.value for p in panels), arb(0, error.upper())), min(p.b - p.a for p in panels))


def _dyadic(
    start: float, way: int, edge: float, widest: Callable[[float], float], end: float
) -> Iterator[tuple[float, float]]:
    """Panels outwards from `start`, which widen beyond `edge`."""
    x = start
    for _ in range(MOST_PANELS):
        if way > 0 and x >= end:
            return
        room = min(max(2, way * (x - edge)), widest(x) if way > 0 else math.inf)
        width = 2.0 ** math.floor(math.log2(room))
        while x % width:
            width /= 2
        yield (x, x + width) if way > 0 else (x - width, x)
        x += way * width
    raise UnsupportedError("the transform of the symbol converges too slowly to be evaluated")
