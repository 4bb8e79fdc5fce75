"""The weighted l2 norm is the penalty: f = sum a_i psi_i has |Pf|^2 = sum a_i^2 / mu_i.

The psi_i and mu_i are G's eigenfunctions and eigenvalues, so the domain must be compact. The claim holds if
and only if the psi_i that make the penalty diagonal, with entries 1 / mu_i, have G psi_i = mu_i psi_i.
"""

from functools import partial

import numpy as np

from ...symbolic.domains import Interval, Space
from ...symbolic.errors import UnsupportedError
from ...symbolic.formulas.floats import floats
from ...symbolic.spectral.ritz import TOLERANCE
from ...symbolic.symbols import x
from ..isotropic import reproduced
from ..matrices import Array
from ..problem import Problem, in_rising_precision
from ..quadrature import Quadrature
from ..sections import sections_of
from ..verdict import Verdict

ROUTE = (
    "The first modes psi_i and their penalties 1/mu_i come from the penalty alone, by `mercer`. G is "
    "applied to them by quadrature, and must multiply each by its mu_i, modulo the null space."
)
MODES = 3

verdict = partial(Verdict.of, "weighted_norm", route=ROUTE)


@in_rising_precision
def check(problem: Problem) -> Verdict | None:
    kernel, domain = problem.kernel, problem.kernel.domain
    unbounded = isinstance(domain, Space) or isinstance(domain, Interval) and len(domain.ends) < 2
    if unbounded or kernel.family == "formula":
        return None
    expansion = kernel.mercer()
    if (u := sections_of(problem)) is None:
        found = reproduced(problem, lambda degrees: floats(expansion.mu, {expansion.n: degrees}))
        return found and verdict(*found)
    try:
        mu, functions = np.array(expansion.eigenvalues(MODES), float), expansion.eigenfunctions(MODES)
    except UnsupportedError as refusal:  # the modes are found in floats, which a nearly free one can defeat
        return verdict(np.nan, np.inf, detail=str(refusal))

    def psi(points: Array) -> Array:
        return np.column_stack([floats(function, {x: points}) for function in functions])

    at_centres = psi(u.centres)
    height = np.nanmax(np.abs(np.r_[at_centres, psi(problem.points[:, 0])]))  # a rounded end may lie outside

    def products(nodes: Array, weights: Array) -> tuple[Array, Array]:
        values, errors = u(nodes, 0)
        slip = height * weights @ (errors + TOLERANCE * np.abs(values))
        return (values.T * weights) @ psi(nodes), np.outer(slip, np.ones(MODES))

    applied, error = Quadrature(kernel.penalty, u, u.centres).integral(products)
    size = np.max(mu) * height * np.max(np.sum(np.abs(u.weights), axis=0))
    distance = np.max(np.abs(applied - u.weights.T @ at_centres * mu))
    return verdict(distance / size, np.max(error) / size + 2 * TOLERANCE)
