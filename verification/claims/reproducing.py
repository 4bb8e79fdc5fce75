"""The reproducing property: G_z lies in the space, and <G_z, f> = f(z), modulo the null space."""

import numpy as np

from ...symbolic.domains import Circle
from ..comparison import GRAM
from ..isotropic import ROUTE as RADIAL_ROUTE
from ..isotropic import reproduced
from ..matrices import Array
from ..problem import Problem, in_rising_precision
from ..quadrature import Functions, Quadrature
from ..sections import sections_of
from ..verdict import Verdict

ROUTE = (
    "The penalty's inner product of G_z with a wave packet f that obeys the constraints is taken by Gauss "
    "quadrature, and compared with f(z), which does not involve G. G_z is put into the constraints too."
)


@in_rising_precision
def check(problem: Problem) -> Verdict | None:
    if problem.kernel.family == "formula":
        return None
    if (u := sections_of(problem)) is None:
        found = reproduced(problem)
        return found and Verdict.of("reproducing", *found, RADIAL_ROUTE)
    penalty, f = problem.kernel.penalty, admissible(problem, u.centres)

    def both(points: Array, order: int) -> tuple[Array, Array]:
        values, errors = (np.hstack(pair) for pair in zip(u(points, order), f(points, order), strict=True))
        return values, errors

    quadrature = Quadrature(penalty, both, u.centres)
    inner, error = quadrature.form()
    at_centres, slip = (part[:, 0] for part in f(u.centres, 0))
    size = np.sqrt(np.max(np.abs(np.diag(inner)[:-1])) * abs(inner[-1, -1]))  # by Cauchy and Schwarz
    distances = [np.max(np.abs(inner[:-1, -1] - at_centres @ u.weights)) / size]
    tolerances = [np.max(error[:-1, -1] + slip @ np.abs(u.weights)) / size]
    for constraint in penalty.where:
        values, errors = (np.max(np.abs(part[:-1])) for part in quadrature.functional(constraint))
        distances.append(GRAM * values / (errors or 1))  # in the unit of the terms that should cancel
    return Verdict.of("reproducing", max(distances), max(*tolerances, 2 * GRAM), ROUTE)


def admissible(problem: Problem, near: Array) -> Functions:
    """A smooth function that obeys the constraints: a sum of waves, under a bell unless on a circle."""
    penalty, domain = problem.kernel.penalty, problem.kernel.domain
    # The bell must reach the constraints' points, or it would hide them.
    reach = [*near, *(float(at) for c in penalty.where for _, _, at in c.points)]
    periodic, centre, span = isinstance(domain, Circle), np.mean(near), np.ptp(reach)
    if (length := domain.span[1] - domain.span[0]).is_finite:
        span = float(length)
    count = 2 * len(penalty.where) + 3
    phases = problem.rng().uniform(0, 2 * np.pi, count)
    turn, bell = (2 * np.pi, 0) if periodic else (2.0, 1)

    def waves(points: Array, order: int) -> tuple[Array, Array]:
        t, frequencies = (points[:, None] - centre) / span, turn * np.arange(count)
        before, wave = 0, np.exp(1j * (phases + frequencies * t) - bell * t**2) / span**order
        for k in range(order):  # Hermite's recurrence
            before, wave = wave, (1j * frequencies - 2 * bell * t) * wave - 2 * bell * k * before
        return wave.real, GRAM * np.abs(wave)

    rows = np.reshape([Quadrature(penalty, waves, near).functional(c)[0] for c in penalty.where], (-1, count))
    free = np.linalg.svd(rows / np.linalg.norm(rows, axis=1, keepdims=True))[2][len(rows) :]
    mixture = np.sum(free, axis=0)[:, None]

    def function(points: Array, order: int) -> tuple[Array, Array]:
        values, errors = waves(points, order)
        return values @ mixture, errors @ np.abs(mixture)

    return function
