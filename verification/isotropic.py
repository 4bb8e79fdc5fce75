"""Integrals of a kernel that depends on distance alone, against functions whose transforms are known."""

import math
from typing import Any

import numpy as np
import sympy as sp
from scipy import special

from ..numeric.evaluation import evaluator
from ..symbolic.domains import Circle, Sphere
from ..symbolic.formulas.floats import floats
from ..symbolic.symbols import s
from .comparison import GRAM
from .matrices import Array
from .problem import Problem

__all__ = ["ROUTE", "modes", "reproduced"]

ROUTE = (
    "<G_z, f> is the integral of G_z times P*P f, taken in space by quadrature of the values of G. "
    "It is compared with f(z), taken from the symbol in frequency, with no use of G."
)

# The tanh-sinh rule on (0, 1), which takes the singularity of G at distance zero in its stride.
_STEP = 1 / 48
_U = np.arange(-176, 177) * _STEP
NODES = special.expit(np.pi * np.sinh(_U))
WEIGHTS = _STEP * np.pi * np.cosh(_U) * NODES * NODES[::-1]
WIDTH, REACH = 0.25, 12  # of a bell, and how many widths away it has vanished
DEGREES = 5


def _integral(values: Array, density: Array) -> tuple[Array, Array]:
    """The integral of values * density over (0, 1), with the errors of the rule and of the values."""
    terms = values * density * WEIGHTS
    fine, coarse = np.sum(terms, axis=-1), 2 * np.sum(terms[..., ::2], axis=-1)
    rounding = GRAM * np.max(np.abs(values)) * np.sum(np.abs(density) * WEIGHTS, axis=-1)
    return fine, np.abs(fine - coarse) + rounding


def modes(problem: Problem) -> tuple[Array, Array, Array]:
    """On the circle or the sphere, for the first penalised degrees: the symbol, G's eigenvalue, and its error."""
    domain, penalty = problem.kernel.domain, problem.kernel.penalty
    n, angle = np.arange(DEGREES)[:, None], np.pi * NODES
    if isinstance(domain, Circle):
        period = float(domain.period)
        eigenvalues = [(2 * sp.pi * j / domain.period) ** 2 for j in range(DEGREES)]
        points, density = period / 2 * NODES[:, None], period * np.cos(n * angle)
    else:
        eigenvalues = [sp.S(j * (j + 1)) for j in range(DEGREES)]
        points = np.c_[np.cos(angle), np.sin(angle), 0 * angle]
        density = 2 * np.pi**2 * np.sin(angle) * special.eval_legendre(n, np.cos(angle))
    origin = [[1.0, 0.0, 0.0]] if isinstance(domain, Sphere) else [[0.0]]
    mu, error = _integral(evaluator(problem.tested).matrix(points, origin)[:, 0], density)
    symbol = np.array([float(penalty.symbol.xreplace({s: value})) for value in eigenvalues])
    kept = symbol != 0
    kept[0] &= not (penalty.where or penalty.plus)
    return symbol[kept], mu[kept], error[kept]


def reproduced(problem: Problem) -> Any:
    """The relative difference between <G_z, f> and f(z), and its tolerance; None if constraints are in the way."""
    penalty = problem.kernel.penalty
    if isinstance(penalty.domain, Circle | Sphere):
        symbol, mu, error = modes(problem)
        size = np.max(1 / symbol)  # f is each mode in turn, scaled so that P*P f has height 1
        return np.max(np.abs(mu - 1 / symbol)) / size, np.max(error) / size
    if penalty.where or penalty.plus:
        return None
    # P*P f is a bell under p Laplacians, which makes it blind to the polynomials that G is free to add.
    d, coordinates = penalty.domain.dimension, penalty.domain.coordinates
    p = max((int(sp.total_degree(g, *coordinates)) + 1 for g in problem.kernel.null_space), default=0)
    t = REACH * NODES
    shell = REACH * t ** (d - 1) * np.exp(-(t**2) / 2) * 2 ** (1 - d / 2) / math.gamma(d / 2)
    G = evaluator(problem.tested).matrix(WIDTH * t[:, None] * np.eye(d)[:1], np.zeros((1, d)))[:, 0]
    inner, error = _integral(
        G, shell * 2**p * math.factorial(p) * special.eval_genlaguerre(p, d / 2 - 1, t**2 / 2)
    )
    spectrum = np.nan_to_num(floats(1 / penalty.symbol, {s: (t / WIDTH) ** 2}))
    value, slip = _integral(
        spectrum * shell * t ** (2 * p) / (2 * np.pi * WIDTH**2) ** (d / 2), np.ones(len(t))
    )
    return abs(inner - value) / value, (error + slip) / value
