"""The solvers against an outside convex solver, and every algebra against the bordered system."""

import subprocess
import sys

import clarabel
import numpy as np
import pytest
from greenkern.numeric import SVC, SVR, ConvergenceError, RegularizationNetwork, panels, routes
from greenkern.numeric.dense import Dense, solve_gram
from greenkern.numeric.expansion import tabulated
from greenkern.numeric.iterative import Iterative
from greenkern.numeric.losses import CLASSIFICATION, REGRESSION, make_loss
from greenkern.numeric.ties import Tied
from greenkern.symbolic import green
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.linalg import null_space
from scipy.optimize import minimize

EPSILON, DELTA, QUANTILE = 0.1, 0.2, 0.3
BY_DEFINITION = {
    "squared": lambda y, g: (y - g) ** 2,
    "epsilon_insensitive": lambda y, g: np.maximum(abs(y - g) - EPSILON, 0),
    "huber": lambda y, g: np.where(abs(y - g) <= DELTA, (y - g) ** 2, 2 * DELTA * abs(y - g) - DELTA**2),
    "quantile": lambda y, g: np.maximum(QUANTILE * (y - g), (QUANTILE - 1) * (y - g)),
    "hinge": lambda y, g: np.maximum(1 - y * g, 0),
    "squared_hinge": lambda y, g: np.maximum(1 - y * g, 0) ** 2,
    "logistic": lambda y, g: np.logaddexp(0, -y * g),
}


def matrices(x, p):
    """A Gram matrix and a null basis with p columns; from p = 2 on it is only conditionally positive."""
    r = abs(x[:, None] - x)
    return [np.exp(-r), np.exp(-(r**2)), r**3 / 12, -(r**5) / 240][p], np.vander(x, p)


def outside_minimum(K, T, y, w, lam, name):
    """The least objective, in the primal over explicit features."""
    N = null_space(T.T) if T.size else np.eye(len(y))
    values, vectors = np.linalg.eigh(N.T @ K @ N)
    F = np.c_[N @ vectors * np.sqrt(np.maximum(values, 0)), T]
    n, ridge = len(y), np.r_[np.full(len(values), 2 * lam), np.zeros(T.shape[1])]
    if name == "logistic":

        def objective(v):
            slope = F.T @ (-w * y / (1 + np.exp(y * (F @ v))))
            return w @ np.logaddexp(0, -y * (F @ v)) + ridge @ v**2 / 2, slope + ridge * v

        return minimize(objective, 0 * ridge, jac=True, options={"gtol": 1e-9}).fun
    # Each loss is the least a^2 + t with t >= slope (y - g - a) - offset, for each of its lines.
    lines = {
        "epsilon_insensitive": [(0, 0), (1, EPSILON), (-1, EPSILON)],
        "huber": [(2 * DELTA, 0), (-2 * DELTA, 0)],
        "quantile": [(QUANTILE, 0), (QUANTILE - 1, 0)],
        "hinge": [(0, 0), (y, 0)],
    }.get(name, [(100, 0), (-100, 0)] if name == "squared" else [(0, 0), (100 * y, 0)])
    smooth = name in ("squared", "huber", "squared_hinge")
    A = np.vstack([np.c_[-np.diag(s + 0 * y) @ np.c_[F, smooth * np.eye(n)], -np.eye(n)] for s, _ in lines])
    b = np.concatenate([offset - s * y for s, offset in lines])
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.tol_gap_abs, settings.tol_gap_rel, settings.tol_feas = False, *[1e-11] * 3
    P, q = sparse.diags(np.r_[ridge, 2 * w, 0 * w]).tocsc(), np.r_[0 * ridge, 0 * w, w]
    cone = [clarabel.NonnegativeConeT(len(b))]
    return clarabel.DefaultSolver(P, q, sparse.csc_matrix(A), b, cone, settings).solve().obj_val


@pytest.mark.parametrize("name", REGRESSION + CLASSIFICATION)
@given(seed=st.integers(0, 10**6), p=st.integers(0, 3), digits=st.sampled_from([1, 12]))
def test_each_loss_agrees_with_an_outside_solver(name, seed, p, digits):
    rng = np.random.default_rng(seed)
    x = np.r_[0:5, rng.uniform(0, 4, 12).round(digits)]
    y, w, lam = np.sin(2 * x) + 0.3 * rng.normal(size=17), rng.uniform(0.5, 2, 17), 10 ** rng.uniform(-3, 1)
    if name in CLASSIFICATION:
        y = np.r_[1, -1, 1, -1, 1, np.sign(y[5:])]
    K, T = matrices(x, p)
    fit = solve_gram(K, T, y, make_loss(name, y, epsilon=EPSILON, delta=DELTA, quantile=QUANTILE), lam, w)
    g = K @ fit.beta + T @ fit.function.null_coef
    value = w @ BY_DEFINITION[name](y, g) + lam * fit.beta @ K @ fit.beta
    assert np.allclose(T.T @ fit.beta, 0, atol=1e-10) and np.allclose(g, fit.fitted, rtol=0, atol=1e-10)
    assert value == pytest.approx(outside_minimum(K, T, y, w, lam, name), rel=1e-8)
    assert 0 <= fit.gap < 1e-9


ALGEBRAS = {
    "dense": Dense,
    "mixed": lambda design: Iterative(design, "mixed"),
    "matrix_free": lambda design: Iterative(design, "matrix_free"),
}


@pytest.mark.parametrize("p", [0, 2])
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("route", ALGEBRAS)
def test_each_algebra_solves_the_bordered_system(route, tied, p):
    rng = np.random.default_rng(p)
    points = rng.uniform(0, 4, 40)
    group = np.r_[0:40, rng.integers(40, size=15 * tied)]
    inner = ALGEBRAS[route](tabulated(*matrices(points, p)))
    algebra, (K, T), n = Tied(inner, group) if tied else inner, matrices(points[group], p), len(group)
    y, load, noise = rng.normal(size=n), rng.normal(size=n), 10 ** rng.uniform(-2, 1, n)

    sparse_noise = np.where(rng.random(n) < 0.3, np.inf, noise)
    W = np.diag(1 / sparse_noise)
    system = np.block([[W @ K + np.eye(n), W @ T], [T.T, np.zeros((p, p))]])
    want = np.linalg.solve(system, np.r_[W @ y + load, np.zeros(p)])
    got = algebra.factor(sparse_noise).solve(y, load)
    assert np.allclose(got.beta, want[:n], atol=1e-8) and np.allclose(got.fitted, np.c_[K, T] @ want)
    assert "dense" not in vars(inner), "conjugate gradients gave up"

    N = null_space(T.T) if p else np.eye(n)
    reduced, factor = N.T @ (K + np.diag(noise)) @ N, algebra.factor(noise)
    leverages = 1 - noise * np.diag(N @ np.linalg.solve(reduced, N.T))
    assert np.allclose(factor.leverages(), leverages)
    assert factor.log_determinant() == pytest.approx(np.linalg.slogdet(reduced)[1])
    assert np.allclose(factor.variance(group[:, None].astype(float)), noise * leverages)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", ["epsilon_insensitive", "huber", "quantile", "hinge", "squared_hinge"])
def test_pair_steps_agree_with_the_interior_point(name, intercept):
    rng = np.random.default_rng(1)
    X, w = rng.normal(size=(120, 3)), rng.integers(0, 3, 120)
    y = np.sin(X.sum(axis=1)) + 0.2 * rng.normal(size=120)
    kind, y = (SVC, y > 0) if name in CLASSIFICATION else (SVR, y)
    fast, plain = (
        kind(C=3, loss=name, tol=1e-9, fit_intercept=intercept, route=route).fit(X, y, w).to_network()
        for route in ("smo", "dense")
    )
    assert np.allclose(fast.predict(X + 0.1), plain.predict(X + 0.1), rtol=0, atol=1e-7)
    assert fast.support_.tolist() == plain.support_.tolist()


@pytest.mark.parametrize(
    ("L", "name", "C"),
    [("Laplacian^2", "epsilon_insensitive", 100), ("Laplacian^2", "huber", 1), ("-Laplacian^3", "hinge", 10)],
)
def test_pair_steps_keep_a_whole_null_space(L, name, C):
    rng = np.random.default_rng(3)
    X = rng.random((400, 2))
    y = np.sin(5 * X[:, 0] * X[:, 1]) - 0.5 + 0.2 * rng.normal(size=400)
    kind, y = (SVC, y > 0) if name in CLASSIFICATION else (SVR, y)
    fast, plain = (
        kind(kernel=green(L=L, on="R^2"), C=C, loss=name, tol=1e-8, route=route).fit(X, y).to_network()
        for route in ("smo", "dense")
    )
    assert np.allclose(fast.predict(X + 0.1), plain.predict(X + 0.1), rtol=0, atol=1e-6)
    assert np.allclose(fast.null_coef_, plain.null_coef_, rtol=0, atol=1e-5)
    assert np.allclose(fast.dual_coef_ @ fast.support_vectors_, 0, atol=1e-12 * C)


@pytest.mark.parametrize("d", [4, 30])
def test_working_sets_meet_the_tolerance_in_float64(d):
    rng = np.random.default_rng(d)
    X = rng.normal(size=(1300, d))
    y = np.sin(X[:, 0]) + 0.3 * rng.normal(size=1300)
    model = SVR(C=2, route="smo").fit(X, y)
    beta, residual, slack = np.zeros(1300), y - model.predict(X[::-1])[::-1], 1e-3 * y.std()
    beta[model.support_] = model.dual_coef_
    assert abs(beta.sum()) < 1e-10 and abs(beta).max() == 2
    assert np.all(abs(residual[abs(beta) < 2]) <= 0.1 + slack)
    assert np.all((np.sign(beta) * residual)[beta != 0] >= 0.1 - slack)


@pytest.mark.parametrize("lam", [1e-9, 1e-2])
@pytest.mark.parametrize("route", ["mixed", "matrix_free"])
def test_iterative_routes_agree_with_the_dense_one(route, lam):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(300, 2))
    fast, plain = (RegularizationNetwork(lam=lam, route=r).fit(X, np.sin(X[:, 0])) for r in (route, "dense"))
    assert np.allclose(fast.predict(X / 2), plain.predict(X / 2), rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("loss", "lam"), [("squared", 0.1), ("squared", 1e-8), ("logistic", 0.01), ("huber", 0.1)]
)
def test_the_routes_for_many_rows_agree_with_the_dense_one(loss, lam, monkeypatch):
    """A low rank, a float32 factor, Newton steps on a low rank, and pair steps with an exact finish."""
    monkeypatch.setattr(routes, "ITERATIVE_FROM", 500)
    rng = np.random.default_rng(2)
    X, w = rng.random((700, 2)), rng.uniform(0.5, 2, 700)
    y = np.sin(9 * X[:, 0] * X[:, 1]) + 0.5 * rng.normal(size=700)
    fast, plain = (
        RegularizationNetwork(green(L="Laplacian^2", on="R^2"), lam, loss=loss, route=route)
        .fit(X, np.sign(y) if loss == "logistic" else y, w)
        .predict(X[::-1] / 2)
        for route in ("auto", "dense")
    )
    assert np.allclose(fast, plain, rtol=0, atol=1e-8)


@pytest.mark.parametrize("n", [5, 32, 70])
def test_factorisations_by_panels(n, monkeypatch):
    monkeypatch.setattr(panels, "PANEL", 16)
    B = np.random.default_rng(n).normal(size=(n, 2 * n))
    A = B @ B.T
    for dtype in np.float64, np.float32:
        U = np.triu(panels.cholesky(np.tril(A).astype(dtype)))
        assert np.allclose(U.T @ U, A, rtol=0, atol=1e3 * np.finfo(dtype).eps)
    band, rotate = panels.to_band(A.copy(), 8)
    H, lower = (
        np.array([rotate(unit) for unit in np.eye(n)]),
        sum(np.diag(band[: n - k, k], -k) for k in range(min(9, n))),
    )
    assert np.allclose(H @ H.T, np.eye(n)) and np.allclose(np.tril(H.T @ A @ H), lower)
    A[-1, -1] = 0
    assert panels.cholesky(A) is None


def test_a_fit_beyond_float64_raises_with_its_gap():
    X = np.linspace(0, 1, 60)[:, None]
    with pytest.raises(ConvergenceError, match="duality gap"):
        RegularizationNetwork(lam=0, gamma=1).fit(X, (-1.0) ** np.arange(60))
    with pytest.raises(ConvergenceError, match="duality gap"):
        SVC(kernel="linear", C=1e18, route="dense").fit(X, np.arange(60) % 2)


def test_the_solvers_import_neither_scikit_learn_nor_sympy():
    code = (
        "import sys, greenkern.numeric.routes; sys.exit('sklearn' in sys.modules or 'sympy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
