"""Phi(z) = P G_z is a feature map: <P G_z, P G_t> = G(z, t), modulo the null space (3.13)-(3.15)."""

import numpy as np

from ..problem import Problem, in_rising_precision
from ..quadrature import Quadrature
from ..sections import sections_of
from ..verdict import Verdict

ROUTE = (
    "The penalty's integrals of the sections of G are taken by Gauss quadrature, with no integration by "
    "parts, and compared with the values of G. Both sides evaluate G: one is quadratic in it, and one linear."
)


@in_rising_precision
def check(problem: Problem) -> Verdict | None:
    if (u := sections_of(problem)) is None:
        return None
    inner, error = Quadrature(problem.kernel.penalty, u, u.centres).form()
    at_centres, errors = u(u.centres, 0)
    values, slip = u.weights.T @ at_centres, np.abs(u.weights.T) @ errors
    size = np.max(np.abs(values))
    return Verdict.of(
        "feature_map", np.max(np.abs(inner - values)) / size, np.max(error + slip) / size, ROUTE
    )
