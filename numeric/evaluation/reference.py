"""Any kernel, entry by entry in ball arithmetic: slow, plain, and what the fast routes answer to."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, arb_mat

from ...symbolic.balls import to_accuracy
from ...symbolic.domains import Circle, Domain, Interval, Sphere
from ...symbolic.kernel import Kernel
from .base import Evaluator
from .region import Array, InputError, Order, Region
from .rounding import exactly, leftover, midpoints, nearest

TRUSTED = 5e-14  # the largest bound on an entry's error, over the largest entry


def region_of(domain: Domain) -> Region:
    if isinstance(domain, Interval):
        return Region(1, domain.text, ends=(nearest(domain.a), nearest(domain.b)))
    if isinstance(domain, Circle):
        return Region(1, domain.text, period=(nearest(domain.period), leftover(domain.period)))
    return Region(domain.dimension, domain.text, sphere=isinstance(domain, Sphere))


def balls(kernel: Kernel, X: Array, Z: Array, left: Order, right: Order) -> arb_mat:
    """The matrix at the current precision."""

    def placed(points: Array) -> list[tuple[arb, ...]]:
        if not isinstance(kernel.domain, Sphere):
            return exactly(points)
        return [tuple(c / sum(c * c for c in p).sqrt() for c in p) for p in exactly(points)]  # pyright: ignore

    rows = placed(X)
    return kernel.form.balls(rows, rows if Z is X else placed(Z), left, right)


def ball_gram(kernel: Kernel, X: Array, Z: Array, left: Order, right: Order, digits: int) -> arb_mat:
    """The matrix, with radii below 10^-digits of its largest entry."""
    if not isinstance(digits, int | np.integer) or not 1 <= digits <= 2000:
        raise InputError(f"digits must be a whole number from 1 to 2000, not {digits!r}")
    return to_accuracy(lambda: balls(kernel, X, Z, left, right), math.ceil(digits * math.log2(10)))


class Reference(Evaluator):
    """The evaluator of a Kernel. Subclasses read the structure of its form to be faster."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.form: Any = kernel.form
        self.region = region_of(kernel.domain)
        self.null_space = kernel.null_space

    @cached_property
    def smoothness(self) -> float:  # pyright: ignore
        return float(self.form.smoothness)

    def __reduce__(self) -> tuple[Any, ...]:
        from .dispatch import evaluator_of

        return evaluator_of, (self.kernel,)

    def _block(self, X: Array, Z: Array, left: Order, right: Order) -> Array:
        return midpoints(ball_gram(self.kernel, X, Z, left, right, 17))

    def _repaired(self, values: Array, errors: Array, X: Array, Z: Array, left: Order, right: Order) -> Array:
        """`values`, with every entry whose bound in `errors` is too large computed again in balls."""
        with np.errstate(invalid="ignore"):
            sure = np.abs(values) - errors
        scale = float(np.max(sure, where=np.isfinite(sure), initial=0.0))
        doubtful = ~(np.isfinite(values) & (errors <= TRUSTED * scale))
        for i in np.flatnonzero(doubtful.any(axis=1)):
            point, others = X[i : i + 1], Z[doubtful[i]]
            _, row = to_accuracy(
                lambda p=point, q=others: (arb(scale), balls(self.kernel, p, q, left, right)), 56
            )
            values[i, doubtful[i]] = midpoints(row)[0]
        return values
