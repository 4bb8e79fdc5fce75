"""One case under its claims. The functions that take a case run in a worker."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ...symbolic.domains import Circle, Interval, Sphere
from ..case import Case
from ..claims import Claim, Problem
from .isolation import Failure, Pool
from .report import Result, finite

CURVE_POINTS = 160


@lru_cache(maxsize=1)
def _problem(case: Case) -> Problem:
    return Problem(case.recipe.kernel(), case.data, case.fault)


def _prepare(case: Case) -> None:
    _problem(case)


def _judge(case: Case, claim: Claim) -> Result | None:
    verdict = claim.check(_problem(case))
    if verdict is None:
        return None
    distance, tolerance = finite(verdict.distance), finite(verdict.tolerance)
    return Result(claim.name, verdict.status, distance, tolerance, verdict.route, case, verdict.detail)


def _curves(case: Case, claim: Claim) -> dict[str, list[float]] | None:
    """The two fits along the data; in more dimensions, along the path through the first two points."""
    verdict, domain = claim.check(_problem(case)), _problem(case).kernel.domain
    if verdict is None or len(verdict.fits) != 2:
        return None
    X, y = np.asarray(verdict.X), np.asarray(verdict.y)
    if isinstance(domain, Interval | Circle):
        marks, heights = X[:, 0], y
        along = np.linspace(marks.min(), marks.max(), CURVE_POINTS)
        path = along[:, None]
    else:
        marks, heights, along = np.arange(2.0), y[:2], np.linspace(-0.25, 1.25, CURVE_POINTS)
        path = X[0] + along[:, None] * (X[1] - X[0])
        if isinstance(domain, Sphere):
            path /= np.linalg.norm(path, axis=1, keepdims=True)
    curves = {"t": along, "a": verdict.fits[0](path), "b": verdict.fits[1](path), "x": marks, "y": heights}
    return (
        {name: values.tolist() for name, values in curves.items()}
        if np.isfinite(curves["a"] + curves["b"]).all()
        else None
    )


def check_case(pool: Pool, case: Case, claims: Sequence[Claim], timeout: float) -> list[Result]:
    """A result for each claim that applies. If the kernel cannot be made, they all fail with it."""
    with pool.borrowed(timeout) as call:
        broken = call(_prepare, case)
        answers = [broken or call(_judge, case, claim) for claim in claims]
    return [
        Result(claim.name, answer.status, None, None, "", case, answer.detail)
        if isinstance(answer, Failure)
        else answer
        for claim, answer in zip(claims, answers, strict=True)
        if answer is not None
    ]


def curves_of(pool: Pool, case: Case, claim: Claim, timeout: float) -> Any:
    with pool.borrowed(timeout) as call:
        answer = call(_curves, case, claim)
    return None if isinstance(answer, Failure) else answer
