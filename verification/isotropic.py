"""The reproducing property of a kernel that depends on distance alone: the integral of G_z P*P f is f(z).

P*P f is an orthogonal polynomial times a power of the distance from z. The power hides the singularity of G
from the quadrature, and the polynomial makes the integral blind to what G is free to add.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from flint import ctx
from scipy import special

from ..numeric.evaluation import evaluator
from ..symbolic.domains import Circle, Sphere
from ..symbolic.formulas.floats import floats
from ..symbolic.symbols import s
from .comparison import GRAM
from .matrices import Array, ball_columns
from .problem import Problem
from .quadrature import gauss_rule, stretch
from .routes.smoother import BITS

__all__ = ["ROUTE", "reproduced"]

ROUTE = (
    "<G_z, f> is the integral of G_z times P*P f, taken in space by quadrature of the values of G. "
    "It is compared with f(z), taken from the symbol in frequency, with no use of G."
)
FLAT = 4  # the power of the squared distance
WIDTH, REACH = 0.25, 12  # of a bell, and how many widths away it has vanished


def reproduced(problem: Problem, mu: Callable[[Array], Array] | None = None) -> tuple[float, float] | None:
    """The relative difference between <G_z, f> and f(z), and its tolerance.

    On the circle and the sphere, `mu` gives eigenvalues by degree to use in place of 1 / symbol.
    """
    penalty = problem.kernel.penalty
    compact = isinstance(penalty.domain, Circle | Sphere)
    if not compact and (penalty.where or penalty.plus):
        return None
    end, place, density, terms = _on_compact(problem, mu) if compact else _on_space(problem)

    def section(t: Array) -> Array:
        centre = place(np.zeros(1))
        if not problem.precise:
            return evaluator(problem.tested).matrix(place(t), centre)[:, 0]
        with ctx.workprec(BITS):
            G = ball_columns(problem.tested, (), place(t), centre)[:, 0]
            # On a compact domain the integral is blind to a constant, which may be nearly all of G.
            return (G - G[0] * compact).astype(float)

    def integrand(nodes: Array, weights: Array) -> tuple[Any, Any]:
        G, measure = section(nodes), weights * density(nodes)
        return G @ measure, GRAM * np.max(np.abs(G)) * np.sum(np.abs(measure))

    inner, error = stretch(integrand, 0, end)
    size = np.sum(np.abs(terms))
    return abs(inner - np.sum(terms)) / size, error / size + GRAM


def _on_space(problem: Problem) -> tuple[float, Any, Any, Array]:
    """The range of t, the point at t, P*P f times the measure, and the terms whose sum is f(z).

    With u = t^2 / 2 and a = d/2 - 1, the Hankel transform of p! L_p^(a+q)(u) u^q exp(-u) is the same with p
    and q exchanged.
    """
    domain, null_space = problem.kernel.domain, problem.kernel.null_space
    d = domain.dimension
    free = max((int(sp.total_degree(g, *domain.coordinates)) + 1 for g in null_space), default=0)

    def wave(t: Array, p: int, q: int) -> Array:
        u = t**2 / 2
        laguerre = math.factorial(p) * special.eval_genlaguerre(p, d / 2 - 1 + q, u)
        return laguerre * u**q * np.exp(-u) * t ** (d - 1)

    # The trapezoidal rule in log t, crowded towards 0, where the symbol may have any power.
    v = np.arange(-4.25, math.log(REACH), 1 / 32)
    t = np.exp(v - np.exp(-v))
    spectrum = np.nan_to_num(floats(1 / problem.kernel.penalty.symbol, {s: (t / WIDTH) ** 2}))
    terms = wave(t, FLAT, free) * spectrum * t * (1 + np.exp(-v)) / 32 / (2 * np.pi * WIDTH**2) ** (d / 2)
    return REACH, lambda t: WIDTH * np.outer(t, np.eye(d)[0]), lambda t: wave(t, free, FLAT), terms


def _on_compact(problem: Problem, mu: Any) -> tuple[float, Any, Any, Array]:
    """The same in the angle t, where P*P f is a sum of a few modes."""
    penalty = problem.kernel.penalty
    sphere = isinstance(penalty.domain, Sphere)
    radius, n = 1.0 if sphere else float(penalty.domain.sizes[0]) / (2 * np.pi), np.arange(40)
    symbol = floats(penalty.symbol, {s: n * (n + sphere) / radius**2})
    free = 1 + np.max(np.flatnonzero(np.abs(symbol[:32]) < 1e-12 * symbol[1:33].clip(max=1)), initial=0)

    def density(t: Array) -> Array:
        jacobi = special.eval_jacobi(free, FLAT + (sphere - 1) / 2, (sphere - 1) / 2, np.cos(t))
        return jacobi * np.sin(t / 2) ** (2 * FLAT) * (2 * np.pi * np.sin(t) if sphere else 2 * radius)

    def place(t: Array) -> Array:
        return np.c_[np.cos(t), np.sin(t), 0 * t] if sphere else radius * t[:, None]

    (nodes, weights), n = gauss_rule(128), np.arange(free, free + FLAT + 1)
    t = np.pi * (1 + nodes) / 2
    modes = special.eval_legendre(n[:, None], np.cos(t)) if sphere else np.cos(np.outer(n, t))
    height = (2 * n + 1) / (4 * np.pi) if sphere else 1 / (np.pi * radius)
    return (
        np.pi,
        place,
        density,
        height
        * (modes @ (np.pi / 2 * weights * density(t)))
        * np.nan_to_num(mu(1.0 * n) if mu else 1 / symbol[n]),
    )
