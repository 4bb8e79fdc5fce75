"""The criteria for lam against their definitions, worked out with the smoother matrix."""

import numpy as np
import pytest
from greenkern.numeric import SVC, SVR, RegularizationNetwork
from greenkern.symbolic import green, kernel
from scipy.linalg import null_space

rng = np.random.default_rng(0)
X = rng.uniform(0, 6, 40).round(1)
Y = np.sin(X) + 0.3 * rng.normal(size=40)
W = rng.uniform(0.5, 2, 40)
K, N = abs(X[:, None] - X) ** 3 / 12, null_space(np.vander(X, 2).T)


@pytest.fixture(scope="module")
def cubic():
    return green("D^2")


def by_definition(criterion, lam):
    reduced = N.T @ (K + np.diag(lam / W)) @ N
    rest = (lam / W)[:, None] * (N @ np.linalg.solve(reduced, N.T))  # the identity less the smoother
    amplitude = Y @ N @ np.linalg.solve(reduced, N.T @ Y) / 38
    return {
        "gcv": 40 * W @ (rest @ Y) ** 2 / np.trace(rest) ** 2,
        "loo": W @ (rest @ Y / np.diag(rest)) ** 2 / W.sum(),
        "reml": 38 + np.linalg.slogdet(2 * np.pi * amplitude * reduced)[1],
        "edf": 40 - np.trace(rest),
    }[criterion]


@pytest.mark.parametrize("route", ["dense", "auto"])
@pytest.mark.parametrize("criterion", ["gcv", "loo", "reml"])
def test_the_chosen_lam_minimises_its_criterion(cubic, criterion, route):
    model = RegularizationNetwork(cubic, criterion, route=route).fit(X, Y, W)
    curve, best = model.score_curve_, by_definition(criterion, model.lam_)
    assert curve.score.min() == pytest.approx(best, rel=1e-9)
    others = model.lam_ * np.r_[0.999, 1.001, np.logspace(-4, 4, 20)]
    assert all(best < by_definition(criterion, lam) for lam in others)
    assert model.edf_ == pytest.approx(by_definition("edf", model.lam_))
    scaled = RegularizationNetwork(cubic, criterion, route=route).fit(1e5 * X, 1e-7 * Y, W)
    assert scaled.lam_ == pytest.approx(1e15 * model.lam_, rel=1e-4)


def test_a_wanted_edf(cubic):
    model = RegularizationNetwork(cubic, edf=6.5).fit(X, Y, W)
    assert by_definition("edf", model.lam_) == pytest.approx(6.5)
    line = RegularizationNetwork(cubic, edf=2).fit(X, Y)
    assert np.allclose(line.predict(X), np.polyval(np.polyfit(X, Y, 1), X), atol=1e-5)
    for edf in 1.5, 39:
        with pytest.raises(ValueError, match="edf must be at"):
            RegularizationNetwork(cubic, edf=edf).fit(X, Y)


def test_a_nearly_repeated_row_does_not_lure_gcv_into_interpolating(cubic):
    x = np.r_[np.linspace(0, 6, 40), 1e-7]
    y = np.sin(x) + 0.3 * np.r_[(noise := np.random.default_rng(1).normal(size=40)), noise[0] + 1e-4]
    assert RegularizationNetwork(cubic).fit(x, y).edf_ < 12


def test_the_search_stops_where_float64_does():
    x = np.linspace(0, 6, 80)[:, None]
    model = RegularizationNetwork(gamma=0.1).fit(x, np.sin(2.5 * x[:, 0]))
    assert model.lam_ == model.score_curve_.lam[0] and model.edf_ > 8


def test_cross_validation_scores_the_held_out_loss(cubic):
    x = np.linspace(0, 6, 40)
    y = np.sin(x) + 0.3 * np.random.default_rng(2).normal(size=40)
    model, held_out = SVR(cubic, C="cv").fit(x, y), 0
    for fold in range(5):
        test = np.arange(40) % 5 == fold
        fit = SVR(cubic, C=1 / (2 * model.lam_)).fit(x[~test], y[~test])
        held_out += np.maximum(abs(y[test] - fit.predict(x[test])) - 0.1, 0).sum()
    assert model.score_curve_.score.min() == pytest.approx(held_out / 40)
    assert np.std(model.predict(x) - np.sin(x)) < 0.2


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_cross_validation_for_classes(loss):
    model = SVC(C="cv", loss=loss).fit(X[:, None], Y > 0)
    assert model.score([[1], [2], [4], [5]], [True, True, False, False]) == 1


def test_a_symbolic_parameter_is_fitted_by_the_same_criterion():
    model = RegularizationNetwork(kernel("exp(-a*r^2)"), "reml").fit(X, Y)
    a = model.parameters_["a"]
    at = [RegularizationNetwork(lam="reml", gamma=a * c).fit(X[:, None], Y) for c in (1, 0.1, 0.9, 1.1, 10)]
    assert np.argmin([fit.score_curve_.score.min() for fit in at]) == 0
    assert not model.kernel_.parameters and np.allclose(
        model.predict(X), at[0].predict(X[:, None]), atol=1e-5
    )


def test_gcv_finds_a_minimum_near_interpolation_that_many_residuals_support(cubic):
    x = np.arange(120.0)
    y = np.sin(x / 20) + 0.2 * np.sin(1.9 * x) + 0.01 * np.random.default_rng(0).normal(size=120)
    model = RegularizationNetwork(cubic).fit(x, y)
    curve = model.score_curve_
    assert model.lam_ == curve.lam[curve.score.argmin()] and model.edf_ > 96
    assert curve.score[curve.edf < 20].min() < curve.score[(curve.edf > 20) & (curve.edf <= 96)].min()


def test_cross_validation_ignores_the_order_of_the_rows():
    points = np.column_stack([X, W])
    a, b = (
        RegularizationNetwork(loss="huber").fit(points[rows], Y[rows])
        for rows in (np.arange(40), X.argsort())
    )
    assert a.lam_ == pytest.approx(b.lam_, rel=1e-9)
