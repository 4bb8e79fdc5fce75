"""From balls to floats."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, cast

import numpy as np
from flint import acb, acb_mat, arb, arb_mat

from ...symbolic.balls import MAX_BITS, ball, to_accuracy
from ...symbolic.errors import UnsupportedError
from .region import Array

TIGHT = 2.0**-56  # a radius that rounding would not notice


def precisions(bits: int = 160) -> Iterator[int]:
    """Rising precisions, for a computation that judges its own accuracy."""
    while bits <= MAX_BITS:
        yield bits
        bits *= 2
    raise UnsupportedError(f"the kernel is undefined at these points, or needs more than {MAX_BITS} bits")


@lru_cache(maxsize=4096)
def nearest(number: Any) -> float:
    """The float nearest to an exact number; NaN if it is not real."""
    if number.is_infinite:
        return float(number)
    value = to_accuracy(lambda: ball(number), 80)
    return float(value.real) if 0 in value.imag else np.nan


@lru_cache(maxsize=4096)
def leftover(number: Any) -> float:
    """number - nearest(number)."""
    value = nearest(number)
    if not np.isfinite(value):
        return np.nan
    return float(to_accuracy(lambda: [arb(value), ball(number).real - value], 120)[1])


def exactly(X: Array) -> list[tuple[arb, ...]]:
    return [tuple(map(arb, point)) for point in X.tolist()]


def midpoints(matrix: arb_mat | acb_mat) -> Any:
    kind: Any = float if isinstance(matrix, arb_mat) else complex
    return np.array(list(map(kind, cast(Any, matrix).entries())), kind).reshape(
        matrix.nrows(), matrix.ncols()
    )


def radii(matrix: arb_mat | acb_mat) -> Array:
    """Infinite where a ball is undefined."""
    found = [float(entry.rad()) if entry.is_finite() else np.inf for entry in matrix.entries()]
    return np.reshape(found, (matrix.nrows(), matrix.ncols()))


def cholesky(gram: acb_mat, bits: int) -> tuple[acb_mat, acb_mat, list[arb]]:
    """An exact triangular R with R* R close to gram + diag(slack), its inverse, and the slack.

    The slack, which falls as the precision `bits` rises, stands in for whatever that precision cannot
    tell from zero. A column that is exactly zero gets a zero row of R.
    """
    n = gram.nrows()
    sizes = [abs(gram[k, k]).upper() for k in range(n)]
    slack = [
        (size * arb(2) ** (24 - bits) + gram[k, k].rad() ** 2 / size * 2**140).upper() if size > 0 else arb(0)
        for k, size in enumerate(sizes)
    ]
    R = [[entry.mid() for entry in row] for row in gram.tolist()]
    for k in range(n):
        pivot = (R[k][k].real + slack[k]).mid().sqrt().mid() if sizes[k] > 0 else arb(1)
        R[k] = [acb(0)] * k + [acb(pivot)] + [(entry / pivot).mid() for entry in R[k][k + 1 :]]
        for i in range(k + 1, n):
            factor = R[k][i].conjugate()
            R[i][i:] = [(a - factor * b).mid() for a, b in zip(R[i][i:], R[k][i:], strict=True)]
    identity = acb_mat([[int(i == j) for j in range(n)] for i in range(n)])
    inverse = acb_mat(R).solve(identity, nonstop=True, algorithm="lu")
    return acb_mat([row if size > 0 else [0] * n for row, size in zip(R, sizes, strict=True)]), inverse, slack
