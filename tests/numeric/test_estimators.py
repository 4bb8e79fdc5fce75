"""The estimators' protocol, their invariances, and awkward input."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from greenkern.numeric import SVC, SVR, RegularizationNetwork
from greenkern.numeric.losses import CLASSIFICATION, REGRESSION
from greenkern.symbolic import green, x
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline, make_smoothing_spline
from sklearn import svm
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

derived = cache(green)
rng = np.random.default_rng(0)
X = np.sort(rng.uniform(0, 6, 30))[:, None]
Y = np.sin(X[:, 0]) + 0.2 * rng.normal(size=30)
Z = np.linspace(0.5, 5.5, 7)[:, None]


def close(got, want, tolerance=1e-9):
    return np.shape(got) == np.shape(want) and np.allclose(got, want, rtol=0, atol=tolerance)


@pytest.mark.parametrize("model", [RegularizationNetwork(lam=1.0), SVR(), SVC()], ids=repr)
def test_scikit_learn_checks(model):
    results = check_estimator(model, on_skip=None, on_fail=None)
    assert len(results) > 50 and [r["check_name"] for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("loss", REGRESSION + CLASSIFICATION)
@settings(max_examples=5)
@given(seed=st.integers(0, 10**6), P=st.sampled_from(["D", "D^2", "D^3", "(D + 1)^2"]), dense=st.booleans())
def test_invariances(loss, seed, P, dense):
    rng = np.random.default_rng(seed)
    t = np.r_[0:5, rng.integers(0, 256, 15) / 64]
    y, w = np.sin(2 * t) + 0.3 * rng.normal(size=20), np.r_[[1] * 5, rng.integers(0, 4, 15)]
    if loss in CLASSIFICATION:
        y = np.r_[1, -1, 1, -1, 1, np.sign(y[5:])]
    lam, at = 10 ** rng.uniform(-3, -1), np.linspace(-1, 5, 9)

    def fit(t, y, w, lam=lam):
        options = {"loss": loss, "quantile": 0.31, "route": "dense" if dense else "auto"}
        return RegularizationNetwork(derived(P), lam, **options).fit(t, y, w)

    want, order = fit(t, y, w).predict(at), rng.permutation(20)
    assert close(fit(t[order], y[order], w[order]).predict(at), want, 1e-8)
    assert close(fit(t.repeat(w), y.repeat(w), None).predict(at), want, 1e-8)
    assert close(fit(t + 2**30, y, w).predict(at + 2**30), want, 1e-8)
    if P != "(D + 1)^2":
        unit, m = 2.0 ** rng.integers(-30, 30), len(derived(P).null_space)
        assert close(fit(unit * t, y, w, lam * unit ** (2 * m - 1)).predict(unit * at), want, 1e-8)
    if loss in REGRESSION:
        unit = 10.0 ** rng.integers(-20, 20)
        scaled = fit(t, unit * (y + 1013), w, lam if loss in ("squared", "huber") else lam / unit)
        assert close(scaled.predict(at) / unit - 1013, want, 1e-8)


def test_splines_agree_with_scipy():
    smooth, want = (
        RegularizationNetwork(derived("D^2"), 0.1).fit(X, Y),
        make_smoothing_spline(X[:, 0], Y, lam=0.1),
    )
    assert close(smooth.predict(Z), want(Z[:, 0])) and close(smooth.derivative(Z), want(Z[:, 0], 1))
    through = RegularizationNetwork(derived("D^2"), 0).fit(np.r_[X, X], np.r_[Y - 1, Y + 1])
    assert close(through.predict(Z), CubicSpline(X[:, 0], Y, bc_type="natural")(Z[:, 0]), 1e-7)
    assert through.edf_ == 30


def test_the_gradient_of_a_thin_plate_spline():
    plane = np.random.default_rng(3).random((20, 2))
    model = RegularizationNetwork(green(L="Laplacian^2", on="R^2"), 0.01).fit(plane, plane[:, 0] ** 2)
    difference = (model.predict(plane + [1e-6, 0]) - model.predict(plane - [1e-6, 0])) / 2e-6
    assert close(model.derivative(plane, (1, 0)), difference, 1e-7)
    with pytest.raises(ValueError, match="smoothness"):
        model.derivative(plane, (1, 1))


def test_machines_agree_with_libsvm():
    ours, theirs = (kind(C=5, tol=1e-9).fit(X, Y) for kind in (SVR, svm.SVR))
    assert close(ours.predict(Z), theirs.predict(Z), 1e-4) and close(ours.support_, theirs.support_)
    assert close(ours.hidden_units(Z) @ ours.dual_coef_ + ours.intercept_, ours.predict(Z))
    K = (X @ X.T / 9 + 1) ** 2
    table = SVC(kernel="precomputed").fit(K, Y > 0).decision_function(K)
    assert close(table, svm.SVC(kernel="precomputed", tol=1e-9).fit(K, Y > 0).decision_function(K), 1e-4)
    poly = SVC(kernel="poly", gamma=1 / 9, coef0=1, degree=2).fit(X, Y > 0)
    assert close(poly.decision_function(X), table)


def test_bands_agree_with_a_gaussian_process():
    model = RegularizationNetwork(lam=0.04, gamma=0.5, fit_intercept=False, noise_variance=0.04).fit(X, Y)
    process = GaussianProcessRegressor(RBF(1), alpha=0.04, optimizer=None).fit(X, Y)
    assert close(model.predict(Z, return_std=True), process.predict(Z, return_std=True))
    difference = np.array([-1, 1]) / 2e-4
    covariance = process.predict([[2 - 1e-4], [2 + 1e-4]], return_cov=True)[1]
    assert close(
        model.derivative([[2]], return_std=True)[1], [(difference @ covariance @ difference) ** 0.5], 1e-6
    )


@pytest.mark.parametrize("loss", REGRESSION)
def test_conversions_keep_the_function_and_refit_to_it(loss):
    network = RegularizationNetwork(derived("D^2"), 0.05, loss=loss).fit(X, Y)
    machine = network.to_svm()
    assert pytest.approx(10) == machine.C and machine.to_network().lam == pytest.approx(0.05)
    assert close(machine.predict(Z), network.predict(Z), 0)
    assert close(clone(machine).fit(X, Y).predict(Z), network.predict(Z))


@pytest.mark.parametrize("loss", CLASSIFICATION)
def test_several_classes_with_any_labels(loss):
    labels = np.array(["low", "middle", "high"])[(X[:, 0] // 2).astype(int)]
    model = SVC(C=100, loss=loss).fit(X, labels)
    assert model.predict([[1], [3], [5]]).tolist() == ["low", "middle", "high"]
    assert close(model.to_network().predict(Z), model.decision_function(Z), 0)
    assert model.to_network().to_svm().predict(Z).tolist() == model.predict(Z).tolist()


def test_each_output_is_fitted_on_its_own():
    columns = np.c_[Y, 1e6 * Y[::-1] ** 2]
    both = RegularizationNetwork().fit(X, columns)
    for j, column in enumerate(columns.T):
        alone = RegularizationNetwork().fit(X, column)
        assert np.allclose(
            np.array(both.predict(Z, return_std=True))[..., j], alone.predict(Z, return_std=True)
        )


@pytest.mark.parametrize("P", ["D^2", "(D + 1)^2", "rbf", "linear"])
def test_expr_is_the_fitted_function(P):
    model = SVR(derived(P) if "D" in P else P).fit(X[::4], Y[::4] + 100)
    expr = model.expr
    assert close([float(expr.subs(x, sp.Float(z))) for z in Z[:, 0]], model.predict(Z))
    assert r"\lambda = 0.5" in model._repr_latex_()


def test_a_derived_kernel_in_a_pipeline_a_search_and_a_pickle():
    frame = pd.DataFrame({"time": X[:, 0]}).sample(frac=1, random_state=0)
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), SVR(derived("D^2")))
    search = GridSearchCV(pipeline, {"svr__C": [1e-4, 10]}, cv=2, n_jobs=2).fit(frame, Y[frame.index])
    assert search.best_params_ == {"svr__C": 10}
    assert close(pickle.loads(pickle.dumps(search.best_estimator_)).predict(frame), search.predict(frame), 0)


@pytest.mark.parametrize("loss", REGRESSION)
def test_constant_y_and_a_single_row(loss):
    for kernel in "rbf", derived("D^2"):
        assert close(RegularizationNetwork(kernel, loss=loss).fit(X[:8], [7.1] * 8).predict(Z), [7.1] * 7)
    assert close(RegularizationNetwork(lam=1, loss=loss).fit([[1]], [3]).predict(Z), [3] * 7)


def test_an_undetermined_intercept_is_the_midpoint():
    model = SVR(epsilon=0.5).fit(X[:4], [1, 1, 1.1, 1.4])
    assert len(model.support_) == 0 and close(model.predict(Z), [1.2] * 7)
    assert close(SVR(kernel="linear", C=0.25, epsilon=0.5).fit([[-1], [1]], [0, 4]).intercept_, 2)


def test_classes_that_a_free_function_separates():
    model = SVC(derived("D^2")).fit(X, X[:, 0] > 3)
    margins = np.sign(X[:, 0] - 3) * model.decision_function(X)
    assert len(model.support_) == 0 and 1 - 1e-9 < margins.min() < 10


def test_huge_and_infinite_c():
    line = np.arange(4)[:, None] + 1_700_000_000
    model = SVC(kernel="linear", C=1e10).fit(line, [-1, 1, -1, 1])
    assert close(model.decision_function(line), [-1, -1 / 3, 1 / 3, 1], 1e-4)
    hard = SVC(kernel="linear", C=np.inf).fit(line, [-1, -1, 1, 1])
    assert close(hard.decision_function(line), [-3, -1, 1, 3])


def test_the_callers_arrays_are_neither_changed_nor_kept():
    t, y, w = X[::-1].copy(), Y[::-1].copy(), np.ones(30)
    model = RegularizationNetwork(derived("D^2")).fit(t, y, w)
    assert close(t, X[::-1], 0) and close(y, Y[::-1], 0)
    before = model.predict(Z, return_std=True)
    t[:], y[:], w[:] = 0, 0, 0
    assert close(model.predict(Z, return_std=True), before, 0)


def test_constraints_switch_the_intercept_off():
    pinned = RegularizationNetwork(green("D", on="[0, 6]", where=["f(0) = 0"]), 1).fit(X, Y + 5)
    assert close(pinned.predict([0]), [0])
    with pytest.raises(ValueError, match="outside the domain"):
        pinned.predict([7])


@pytest.mark.parametrize(
    ("options", "data", "cause"),
    [
        ({}, ([0, 1, np.nan], [1, 2, 3]), "NaN"),
        ({}, ([0, 1, 2], [1, 2, np.inf]), "infinity"),
        ({}, ([1, 1, 1], [1, 2, 3]), "null space"),
        ({}, ([0, 1, 2], [1, 2, 3], [0, 0, 1]), "null space"),
        ({}, ([0, 1, 2], [1, 2, 3], [1, -1, 1]), "negative"),
        ({}, ([0, 1, 2], [0, 1e200, 0]), "rescale y"),
        ({"lam": -1}, ([0, 1, 2], [1, 2, 3]), "lam must be"),
        ({"lam": "aic"}, ([0, 1, 2], [1, 2, 3]), "lam must be"),
        ({"loss": "hinge"}, ([0, 1, 2], [1, 2, 3]), "-1 or 1"),
        ({"loss": "huber", "lam": "reml"}, ([0, 1, 2], [1, 2, 3]), "squared loss"),
        ({"loss": "logistic", "lam": 1}, ([0, 1, 2], [-1, 1, 1]), "separates"),
        ({"kernel": "rbf"}, (np.arange(1e6)[:, None], np.arange(1e6)), "memory"),
    ],
)
def test_refusals_name_the_cause(options, data, cause):
    with pytest.raises(ValueError, match=cause):
        RegularizationNetwork(**{"kernel": derived("D^2")} | options).fit(*data)


def test_verbose_shows_progress(capsys):
    SVR(verbose=True).fit(X, Y)
    assert "relative gap" in capsys.readouterr().err


def test_logistic_probabilities_and_the_noise_variance():
    from sklearn.linear_model import LogisticRegression

    draw = np.random.default_rng(3)
    points = draw.normal(size=(40, 2))
    response = points @ [1, -1] + draw.normal(size=40)
    ours = SVC("linear", C=2, loss="logistic").fit(points, response > 0)
    theirs = LogisticRegression(C=2, tol=1e-10).fit(points, response > 0)
    assert np.allclose(ours.predict_proba(points), theirs.predict_proba(points), atol=1e-6)
    # With almost no penalty, the estimate is that of ordinary least squares.
    rss = np.linalg.lstsq(np.c_[points, np.ones(40)], response)[1][0]
    assert RegularizationNetwork("linear", lam=1e-9).fit(points, response).noise_variance_ == pytest.approx(
        rss / 37
    )
