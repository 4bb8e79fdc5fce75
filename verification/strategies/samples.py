"""Data on a domain: scattered points with ties, near ties and ends, in several units, with any loss."""

import math
import random

from hypothesis import strategies as st

from ...symbolic import Kernel
from ...symbolic.domains import Circle, Domain, Interval, Sphere
from ..case import Data
from ..losses import LABELLED, LOSSES
from .choices import among, one_in

SPAN = 4.0  # the length of the stretch that data cover along an unbounded direction


def window(domain: Domain) -> tuple[float, float]:
    """The range of each coordinate."""
    if isinstance(domain, Circle):
        return 0.0, float(domain.period)
    if not isinstance(domain, Interval):
        return -1.0, 1.0
    a, b = float(domain.a), float(domain.b)
    low = a if math.isfinite(a) else b - SPAN if math.isfinite(b) else -SPAN / 2
    return low, b if math.isfinite(b) else low + SPAN


def placed(domain: Domain, point: list[float]) -> list[float]:
    return [c / math.hypot(*point) for c in point] if isinstance(domain, Sphere) else point


def numbered_point(domain: Domain, number: int) -> list[float]:
    """A point in general position. Shrinking coordinates would line points up; shrinking numbers does not."""
    low, high = window(domain)
    source, digits = random.Random(number), 3 - math.floor(math.log10(high - low))
    shares = (0.001 + 0.998 * source.random() for _ in range(domain.dimension))
    return placed(domain, [round(low + (high - low) * share, digits) for share in shares])


def datasets(kernel: Kernel) -> st.SearchStrategy[Data]:
    """Data on the kernel's domain that determine its null space, with a loss and its parameters."""
    return data_on(kernel.domain, len(kernel.null_space))


@st.composite
def data_on(draw: st.DrawFn, domain: Domain, free: int) -> Data:
    """Data that determine a null space of up to `free` dimensions."""
    low, high = window(domain)
    n = free + 2 + draw(st.integers(0, 9))
    numbers = draw(st.lists(st.integers(0, 4095), min_size=n, max_size=n))
    X = [numbered_point(domain, 4096 * i + number) for i, number in enumerate(numbers)]
    if isinstance(domain, Interval) and domain.ends and draw(one_in(5)):
        # The float nearest to an end such as pi may lie outside.
        X.append(
            [float(end) if (end := draw(among(*domain.ends))).is_Rational else math.nextafter(float(end), 0)]
        )
    if draw(one_in(5)):
        gap = (high - low) * draw(among(0, 0, 0, 1e-3, 1e-4, 1e-6, 1e-8))
        X.append(placed(domain, [X[0][0] + gap, *X[0][1:]]) if gap else X[0])
    noise = draw(st.lists(st.integers(-100, 100), min_size=len(X), max_size=len(X)))
    waves, rough = draw(st.integers(0, 8)), draw(among(1, 0.3, 0.3, 0.1))
    y = [
        math.sin(waves * (p[0] - low) / (high - low)) + rough * e / 100 for p, e in zip(X, noise, strict=True)
    ]
    unit, offset = draw(among(1, 1, 1, 1, 1, 100, 0.01)), draw(among(0, 0, 0, 0, 0, 1, 30))
    loss = draw(among(*LOSSES[:2], *LOSSES[:2], *LOSSES))
    if loss not in LABELLED:
        y = [float(f"{unit * round(value + offset, 3):.6g}") for value in y]
    else:
        y, unit = [1.0, -1.0, *(1.0 if value >= 0 else -1.0 for value in y[2:])], 1
    if loss == "logistic":  # it has no minimiser if a free function separates the classes
        X, y = X + X[:free], y + [-label for label in y[:free]]
    return Data(
        X,
        y,
        loss,
        lam=draw(among(0.1, 0.01, 1.0, 0.001, 1e-4, 1e-5, 10.0)) if draw(one_in(3)) else None,
        epsilon=unit * draw(among(0.1, 0.05, 0.2, 0.5, 0.01)) if draw(one_in(3)) else None,
        quantile=draw(among(0.5, 0.3, 0.9, 0.15)) if loss == "quantile" else 0.5,
        seed=draw(st.integers(0, 999)),
    )
