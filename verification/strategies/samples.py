"""Data on a domain: scattered points with ties, near ties and ends, in several units, with any loss."""

import math
import random
from dataclasses import dataclass
from operator import add

from hypothesis import strategies as st

from ...symbolic import Kernel
from ...symbolic.domains import Circle, Domain, Interval, Sphere
from ..case import Data
from ..losses import LABELLED, LOSSES
from .choices import among

NUMBERS = 1024  # of points, for each row
SPAN = 4.0  # the length of the stretch that data cover along an unbounded direction


def window(domain: Domain) -> tuple[float, float]:
    """The range of each coordinate."""
    if not isinstance(domain, Interval | Circle):
        return -1.0, 1.0
    a, b = map(float, domain.span)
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


@dataclass(frozen=True)
class Design:
    """The choices behind a data set, made before its domain is known so that the two shrink separately."""

    rows: list[tuple[int, int]]  # a point's number, and the noise there in hundredths
    end: int | None  # which end of an interval is among the points
    gap: float | None  # between the first point and a twin, as a share of the window
    waves: int
    roughness: float
    unit: float
    offset: float
    loss: str
    lam: float | None
    epsilon: float | None
    quantile: float
    seed: int

    def on(self, domain: Domain, free: int) -> Data:
        """Data that determine a null space of up to `free` dimensions."""
        (low, high), source = window(domain), random.Random(self.seed)
        rows = [*self.rows, *((self.seed, source.randint(-100, 100)) for _ in range(free))]
        X = [numbered_point(domain, NUMBERS * i + number) for i, (number, _) in enumerate(rows)]
        if self.end is not None and isinstance(domain, Interval) and domain.ends:
            end = domain.ends[self.end]  # the float nearest to one such as pi may lie outside
            X.append([float(end) if end.is_Rational else math.nextafter(float(end), (low + high) / 2)])
        if self.gap is not None:
            X.append(placed(domain, [X[0][0] + self.gap * (high - low), *X[0][1:]]) if self.gap else X[0])
        noise = [*(e for _, e in rows), 50, -70]
        y = [
            math.sin(self.waves * (p[0] - low) / (high - low)) + self.roughness * e / 100
            for p, e in zip(X, noise, strict=False)
        ]
        unit = 1 if self.loss in LABELLED else self.unit
        if self.loss in LABELLED:
            y = [1.0, -1.0, *(1.0 if value >= 0 else -1.0 for value in y[2:])]
        else:
            y = [float(f"{unit * round(value + self.offset, 3):.6g}") for value in y]
        if self.loss == "logistic":  # it has no minimiser if a free function separates the classes
            X, y = X + X[:free], y + [-label for label in y[:free]]
        return Data(X, y, self.loss, self.lam, self.epsilon and unit * self.epsilon, self.quantile, self.seed)


rows = st.tuples(st.integers(0, NUMBERS - 1), st.integers(-100, 100))
designs = st.builds(
    Design,
    # One list would most often be as short as it may be.
    rows=st.builds(add, st.lists(rows, min_size=2, max_size=7), st.lists(rows, max_size=7)),
    end=among(*[None] * 8, 0, -1),
    gap=among(*[None] * 28, 0, 0, 0, 1e-3, 1e-4, 1e-6, 1e-8),
    waves=st.integers(0, 8),
    roughness=among(1, 0.3, 0.3, 0.1),
    unit=among(1, 1, 1, 1, 1, 100, 0.01),
    offset=among(0, 0, 0, 0, 0, 1, 30),
    loss=among(*LOSSES[:2], *LOSSES[:2], *LOSSES),
    lam=among(*[None] * 14, 0.1, 0.01, 1.0, 0.001, 1e-4, 1e-5, 10.0),
    epsilon=among(*[None] * 10, 0.1, 0.05, 0.2, 0.5, 0.01),
    quantile=among(0.5, 0.3, 0.9, 0.15),
    seed=st.integers(0, 999),
)


def datasets(kernel: Kernel) -> st.SearchStrategy[Data]:
    """Data on the kernel's domain that determine its null space, with a loss and its parameters."""
    return designs.map(lambda design: design.on(kernel.domain, len(kernel.null_space)))
