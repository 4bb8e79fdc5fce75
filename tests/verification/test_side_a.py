"""The routes against kernels from textbooks, with no derived kernel anywhere."""

import numpy as np
import pytest
from greenkern.symbolic.reading import read_penalty
from greenkern.verification.routes import route_for
from scipy.special import airy, k1

POINTS = np.array([0.125, 0.3, 0.3, 0.55, 0.55 + 1e-9, 0.9, 0.2, 0.0625, 0.95])
N, LAM = 6, 0.05


def airy_kernel(x, y):
    return np.pi * (airy(x)[2] - 3**0.5 * airy(x)[0]) * airy(y)[0]


def resonant_kernel(r):
    return ((15 - 6 * r**2) * np.sin(r) + (r**3 - 15 * r) * np.cos(r)) / 96


CASES = {
    "decaying null function": (
        {"P": "D + 1", "on": "[0, oo)"},
        lambda x, y: np.exp(x - y) / 2,
        [lambda x: np.exp(-x)],
    ),
    "growing solution": ({"P": "D - 1", "on": "[0, oo)"}, lambda x, y: np.exp(x - y) / 2, []),
    "stiff": ({"P": "D + 500"}, lambda x, y: np.exp(500 * (x - y)) / 1000, []),
    "oscillating null space": (
        {"P": "D^2 + 1"},
        lambda x, y: (np.sin(y - x) - (y - x) * np.cos(y - x)) / 4,
        [np.sin, np.cos],
    ),
    "resonant null space": (
        {"P": "(D^2 + 1)^2"},
        lambda x, y: resonant_kernel(y - x),
        [np.sin, np.cos, lambda x: x * np.sin(x), lambda x: x * np.cos(x)],
    ),
    "repeated and integral constraints": (
        {"P": "D", "on": "[0, 1]", "where": ["f(0) = 0", "f(1) = 0", "f(0) = f(1)", "integral(f) = 0"]},
        lambda x, y: x * (1 - y) - 3 * x * y * (1 - x) * (1 - y),
        [],
    ),
    "Airy": ({"P": ["D", "sqrt(x)"], "on": "[0, oo)", "where": ["f(0) = 0"]}, airy_kernel, []),
    "free at infinity": (
        {"P": "exp(x)*D", "on": "[0, oo)", "where": ["f(0) = 0"]},
        lambda x, y: -np.expm1(-2 * x) / 2,
        [],
    ),
    "Matern 1": (
        {"L": "(1 - Laplacian)^(3/2)"},
        lambda x, y: (y - x + 1e-99) * k1(y - x + 1e-99) / np.pi,
        [],
    ),
    "Poisson": (
        {"L": "exp((-Laplacian)^(1/2))", "on": "circle(2*pi)"},
        lambda x, y: np.sinh(1) / (2 * np.pi * (np.cosh(1) - np.cos(y - x))),
        [],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_smoother_is_that_of_the_textbook_kernel(case):
    problem, G, null = CASES[case]
    K = G(np.minimum.outer(POINTS, POINTS[:N]), np.maximum.outer(POINTS, POINTS[:N]))
    columns = np.column_stack([K, *(p(POINTS) for p in null)])
    system = np.block([[columns[:N]], [columns[:N, N:].T, np.zeros((len(null), len(null)))]])
    want = columns @ np.linalg.inv(system + LAM * np.diag(np.arange(len(system)) < N))[:, :N]
    smoother = route_for(read_penalty(**problem))[0](POINTS[:N, None], LAM, 0)
    np.testing.assert_allclose(
        smoother.at(POINTS[:, None]).astype(float), want, atol=1e-13 if len(null) < 4 else 1e-10
    )
