"""The compiled sweeps, against NumPy and SymPy."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import sympy as sp
from greenkern.numeric.evaluation import InputError, TooLargeError, gaussian, polynomial


def plain(name, X, Z):
    if name == "gaussian":
        return np.exp(-sum(np.subtract.outer(x, z) ** 2 for x, z in zip(X.T, Z.T, strict=True)) / X.shape[1])
    return (X @ Z.T / X.shape[1] + 1) ** 3


@pytest.mark.parametrize("name", ["gaussian", "polynomial"])
@pytest.mark.parametrize(("n", "d"), [(1, 1), (37, 2), (1501, 7), (801, 30)])
def test_sweeps_agree_with_numpy(name, n, d):
    rng = np.random.default_rng(n)
    X, Z, v = rng.normal(size=(n, d)), rng.normal(size=(700, d)), rng.normal(size=(700, 11))
    k = pickle.loads(pickle.dumps(gaussian(1 / d) if name == "gaussian" else polynomial(1 / d, 1, 3)))
    square, cross, w = plain(name, X, X), plain(name, X, Z), rng.normal(size=n)
    size = np.abs(square).max()
    for got, want, tolerance in [
        (k.matrix(X), square, 1e-14),
        (k.matrix(X, Z), cross, 1e-14),
        (np.tril(k.matrix(X, lower=True)), np.tril(square), 1e-14),
        (k.matrix(X, dtype=np.float32), square, 2e-6),
        (k.diagonal(X), np.diag(square), 1e-14),
        (k.product(X, None, w), square @ w, 1e-12),
        (k.product(X, Z, v[:, :2]), cross @ v[:, :2], 1e-12),
        (k.product(X, Z, v), cross @ v, 1e-12),
    ]:
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * size)


def test_every_padding_of_a_tile():
    rng, k = np.random.default_rng(0), gaussian(1 / 3)
    for n in range(1, 35):
        X, Z, v = (
            np.asfortranarray(rng.normal(size=(n, 3))),
            rng.normal(size=(35 - n, 3)),
            rng.random((34, 3)),
        )
        for other, G in (None, plain("gaussian", X, X)), (Z, plain("gaussian", X, Z)):
            np.testing.assert_allclose(k.matrix(X, other), G, rtol=1e-14)
            np.testing.assert_allclose(k.product(X, other, v[: G.shape[1]]), G @ v[: G.shape[1]], rtol=1e-14)


def test_the_inlined_exponential_is_right_over_its_whole_range():
    r = np.r_[np.linspace(0, 26, 5000), 1e3, 1e140]
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(gaussian(1).matrix([[0]], r[:, None])[0], np.exp(-r * r), rtol=6e-16)


def test_far_clusters_in_high_dimension_lose_no_digits():
    X = np.random.default_rng(0).normal(size=(60, 40)) + 1e9 * (np.arange(60) % 2)[:, None]
    np.testing.assert_allclose(gaussian(1 / 40).matrix(X), plain("gaussian", X, X), rtol=0, atol=1e-15)


@pytest.mark.parametrize(
    ("left", "right"), [((1, 0), (0, 0)), ((1, 1), (2, 0)), ((0, 2), (0, 2)), ((3,), (2,))]
)
def test_derivatives_agree_with_sympy(left, right):
    p, q = sp.symbols(f"p:{len(left)}"), sp.symbols(f"q:{len(left)}")
    P, Q = sp.Matrix(p), sp.Matrix(q)
    X = np.random.default_rng(1).normal(size=(4, len(left)))
    for k, expr in [
        (gaussian(0.5), sp.exp(-(P - Q).dot(P - Q) / 2)),
        (polynomial(2, 1, 4), (2 * P.dot(Q) + 1) ** 4),
    ]:
        function = sp.lambdify([p, q], expr.diff(*zip(p + q, left + right, strict=True)))
        want = np.array([[function(a, b) for b in X] for a in X])
        np.testing.assert_allclose(k.matrix(X, None, left, right), want, rtol=1e-12, atol=1e-13)
        v = np.arange(4.0)
        for axis in np.eye(len(left), dtype=int):
            np.testing.assert_allclose(k.product(X, None, v, axis), k.matrix(X, None, axis) @ v, rtol=1e-12)
        if left == right:
            np.testing.assert_allclose(k.diagonal(X, left), np.diag(want), rtol=1e-12)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda k: k.matrix([[0.0], [np.nan]]), "NaN, first in row 1"),
        (lambda k: k.matrix([[np.inf]]), "infinity"),
        (lambda k: k.matrix([[1j]]), "real numbers"),
        (lambda k: k.matrix([[1], [2, 3]]), "real numbers"),
        (lambda k: k.matrix([1, 2]), "shape"),
        (lambda k: k.matrix([[1]], [[1, 2]]), "coordinates"),
        (lambda k: k.matrix([[1, 2]], left=1), r"such as \(1, 0\)"),
        (lambda k: k.matrix([[1]], left=-1), "whole numbers"),
        (lambda k: k.product([[1]], [[1]], [1, 2]), "shape"),
        (lambda k: gaussian(-1), "gamma"),
        (lambda k: polynomial(1, 1, 2.5), "degree"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call(gaussian(1))


def test_a_matrix_too_large_for_memory_is_refused():
    with pytest.raises(TooLargeError, match="memory"):
        gaussian(1).matrix(np.zeros((3_000_000, 1)))


def test_builtin_kernels_do_not_import_sympy():
    code = "import sys, greenkern.numeric.evaluation as e; e.gaussian(1); sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("stretch", [1, 1000])
def test_float32_gaussians_are_right_to_six_digits_wherever_the_points_lie(stretch):
    draw = np.random.default_rng(5)
    X, v = 1e9 + draw.uniform(-1, 1, (400, 3)), draw.normal(size=400)
    X[200:] += 2 * (stretch - 1)
    exact = np.exp(-np.sum((X[:, None] - X) ** 2, axis=2))
    assert np.abs(gaussian(1.0).matrix(X, dtype=np.float32) - exact).max() < 1e-6
    assert np.abs(gaussian(1.0).product(X, None, v, dtype=np.float32) - exact @ v).max() < 2e-5
