"""Badly scaled problems are right or refused, and long fits can be stopped."""

import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
from flint import ctx
from greenkern.numeric import SVC, SVR, RegularizationNetwork, gram
from greenkern.numeric.errors import ConvergenceError
from greenkern.symbolic import green, kernel

rng = np.random.default_rng(0)
X, Z = rng.random((30, 2)), rng.random((5, 2))
Y = np.sin(5 * X[:, 0]) + 0.3 * rng.normal(size=30)
MANY = np.random.default_rng(1).random((1500, 2))
LABELS = np.where(Y + rng.normal(size=30) > 0, 1, -1)


def exact_fit(G, free, points, y, noise, at):
    """The least-squares fit, by a bordered solve in 100 digits."""
    with mpmath.workdps(100):
        points, at = (mpmath.matrix(a.tolist()).tolist() for a in (points, at))
        rows = [[G(p, q) for q in points] + free(p) for p in points + at]
        n, p = len(points), len(free(points[0]))
        M = mpmath.matrix(rows[:n] + [[row[n + j] for row in rows[:n]] + [0] * p for j in range(p)])
        M += mpmath.diag([*noise, *[0] * p])
        return np.array(list(mpmath.matrix(rows[n:]) * mpmath.lu_solve(M, [*y, *[0] * p])), float)


@pytest.mark.parametrize(("unit", "lam"), [(1e6, 1e-2), (1.0, 1e-12)])
def test_a_polynomial_kernel_at_any_unit_lam_and_weights(unit, lam):
    weights = np.logspace(-4, 4, 30)
    model = RegularizationNetwork("poly", lam, gamma=0.5, coef0=2).fit(unit * X, Y, weights)
    exact = exact_fit(
        lambda p, q: (mpmath.fdot(p, q) / 2 + 2) ** 3, lambda p: [1], unit * X, Y, lam / weights, unit * Z
    )
    assert np.allclose(model.predict(unit * Z), exact, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["linear", "poly", "features"])
@pytest.mark.parametrize("criterion", ["gcv", "reml", "loo"])
def test_features_agree_with_the_gram_matrix(name, criterion):
    k = kernel(features=["1", "x1", "sin(3*x1)", "x2^2"], on="R^2") if name == "features" else name
    a, b = (RegularizationNetwork(k, criterion, coef0=1, route=r).fit(X, Y) for r in ("auto", "dense"))
    assert a.score_curve_.score.min() == pytest.approx(b.score_curve_.score.min(), rel=1e-8)
    b.set_params(lam=a.lam_).fit(X, Y)
    for order in (0, 0), (1, 0), (1, 1):
        assert np.allclose(a.derivative(Z, order, True), b.derivative(Z, order, True), atol=1e-6)
    for attribute in "edf_", "norm2_", "intercept_", "dual_coef_":
        assert np.allclose(getattr(a, attribute), getattr(b, attribute))


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
def test_a_linear_classifier_in_huge_units_is_the_unpenalised_one(loss):
    huge = SVC("linear", loss=loss).fit(1e8 * X, LABELS).decision_function(1e8 * Z)
    plain = SVC("linear", 1e6, loss=loss, route="dense").fit(X, LABELS).decision_function(Z)
    assert np.allclose(huge, plain, atol=1e-4)


def test_the_squared_hinge_at_a_tiny_c_is_the_best_line():
    x = X[:, 0]
    spline = SVC(green("D^2"), 1e-12, loss="squared_hinge").fit(x, LABELS)
    line = SVC("linear", 1e12, loss="squared_hinge").fit(x[:, None], LABELS)
    assert np.allclose(spline.decision_function(x), line.decision_function(x[:, None]), atol=1e-8)


def test_ties_that_disagree_do_not_limit_lam():
    k = green(L="Laplacian^2", on="R^2")
    tied = RegularizationNetwork(k, 1e-14).fit(np.r_[X, X], np.r_[Y + 1, Y - 1])
    assert np.allclose(tied.predict(Z), RegularizationNetwork(k, 0).fit(X, Y).predict(Z), atol=1e-8)


@pytest.mark.parametrize("route", ["state_space", "dense"])
def test_an_intercept_that_is_almost_in_the_null_space_is_kept(route):
    x, z = X[:, :1], Z[:, :1]
    model = RegularizationNetwork(green("(D + 1e-9)^2", on="[0, 1]"), 0.01, route=route).fit(x, Y)
    # In the limit the free functions are the quadratics, and the kernel is the cubic one.
    exact = exact_fit(
        lambda p, q: abs(p[0] - q[0]) ** 3 / 12, lambda p: [1, p[0], p[0] ** 2], x, Y, [0.01] * 30, z
    )
    assert np.allclose(model.predict(z), exact, rtol=0, atol=1e-7)


def test_opposite_labels_on_almost_one_point_are_right_or_refused():
    def fit(gap, C):
        x = [0, 0.2, 0.3, 0.5, 0.5 + gap, 0.7, 0.8, 1]
        return SVC(green("D^2"), C, tol=1e-9).fit(x, [1, 1, -1, 1, -1, 1, -1, -1]).decision_function

    # The pair acts as a dipole of strength C times its gap.
    near, nearer = (fit(gap, 30 / gap)(Z[:, 0]) for gap in (2.0**-26, 2.0**-38))
    assert np.allclose(near, nearer, atol=1e-5)
    with pytest.raises(ConvergenceError):
        fit(2.0**-50, 30 * 2.0**50)
    assert np.allclose(fit(2.0**-26, np.inf)([0.5, 0.5 + 2.0**-26]), [1, -1], atol=1e-5)


def test_a_problem_too_large_is_refused_before_it_is_allocated():
    points = rng.random((2_000_000, 1))
    with pytest.raises(ValueError, match="GiB of memory"):
        RegularizationNetwork().fit(points, points[:, 0])


def test_a_new_process_predicts_the_same_and_reports_and_stops_a_long_fit():
    kernels = "rbf", "poly", green(L="Laplacian^2", on="R^2"), green("D - 1", on="[0, 1]")
    pairs = [(SVR(k).fit(X[:, :d], Y), Z[:, :d]) for k, d in zip(kernels, (2, 2, 2, 1), strict=True)]
    code = """if True:
        import pickle, signal, sys, numpy as np
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pairs = pickle.load(sys.stdin.buffer)
        pickle.dump([model.predict(at) for model, at in pairs], sys.stdout.buffer)
        sys.stdout.flush()
        data = np.random.default_rng(0).random((50_000, 9))
        pairs[0][0].set_params(C=1e4, verbose=True).fit(data[:, 1:], data[:, 0])
    """
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as child:  # pyright: ignore
        try:
            child.stdin.write(pickle.dumps(pairs))
            child.stdin.flush()
            assert np.array_equal(pickle.load(child.stdout), [model.predict(at) for model, at in pairs])
            assert b"violation" in child.stderr.readline()
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=120)[1]
        finally:
            child.kill()


def test_dummy_variables_and_a_repeated_column_beside_one_in_huge_units():
    points = np.column_stack([1e9 * X[:, 0], np.eye(3)[np.arange(30) % 3], X[:, 1], 100 * X[:, 1], 0 * Y])
    at = np.column_stack([1e9 * Z[:, 0], Z, Z, Z])  # these break the relations
    exact = exact_fit(mpmath.fdot, lambda p: [1], points, Y, [1e-6] * 30, at)
    assert np.allclose(RegularizationNetwork("linear", 1e-6).fit(points, Y).predict(at), exact, atol=1e-9)
    a, b = (RegularizationNetwork("linear", 0.1, route=r).fit(points[:, 1:], Y) for r in ("auto", "dense"))
    assert np.allclose(a.predict(at[:, 1:], return_std=True), b.predict(at[:, 1:], return_std=True))


@pytest.mark.parametrize("offset", [1e2, 3e2, 1e4, 3e6, 1e9])
def test_powers_far_from_the_origin_are_right_or_refused(offset):
    x, z = X[:, :1] + offset, Z[:, :1] + offset
    exact = exact_fit(lambda p, q: (p[0] * q[0] + 1) ** 3, lambda p: [1], x, Y, [0.01] * 30, z)
    try:
        model = RegularizationNetwork("poly", 0.01, gamma=1, coef0=1).fit(x, Y)
    except ConvergenceError:
        assert offset > 1e2
    else:
        assert np.allclose(model.predict(z), exact, rtol=0, atol=1e-5)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("label", [-1, 1])
def test_pair_steps_fit_a_single_class(loss, label):
    model = RegularizationNetwork(lam=1, loss=loss, route="smo").fit(X, np.full(30, label))
    assert np.allclose(model.predict(Z), label) and model.gap_ == 0


@pytest.mark.filterwarnings("error")
def test_pair_steps_hand_over_what_float32_cannot_hold():
    points = MANY[:200]
    labels, K = points[:, 0] > points[::-1, 1], np.exp(-3 * np.sum((points[:, None] - points) ** 2, axis=2))
    for matrix, C in (K + 1e6, 50), (K, 1e-60):
        fast, plain = (
            SVC("precomputed", C, loss="squared_hinge", route=r).fit(matrix, labels).decision_function(matrix)
            for r in ("auto", "dense")
        )
        assert np.allclose(fast, plain, atol=1e-3)


@pytest.mark.parametrize("n", [100, 400])
def test_an_indefinite_matrix_is_refused_on_every_route(n):
    with pytest.raises(ValueError, match="not positive semidefinite"):
        SVR("precomputed", 50).fit(np.tanh(MANY[:n] @ MANY[:n].T - 1), MANY[:n, 0])


def test_pair_steps_accept_a_matrix_that_is_indefinite_by_rounding():
    K, y = np.exp(-3 * np.sum((MANY[:400, None] - MANY[:400]) ** 2, axis=2)), MANY[:400, 0]
    rounded, exact = (SVR("precomputed").fit(matrix, y).predict(K) for matrix in (K.round(4), K))
    assert np.allclose(rounded, exact, rtol=0, atol=5e-3)


@pytest.mark.parametrize("route", ["auto", "dense"])
def test_a_kernel_that_overflows_is_refused(route):
    with pytest.raises(ValueError, match="overflow float64"):
        RegularizationNetwork("poly", 1, gamma=1, degree=5, route=route).fit(1e100 * MANY, MANY[:, 0])


def test_a_table_reaches_the_largest_distance():
    far = gram(green(L="Laplacian^2", on="R^3"), [[1e150] * 3, [-1e150] * 3])[0, 1]
    assert far == pytest.approx(-(12**0.5) * 1e150 / (8 * np.pi), rel=1e-14)


def test_threads_do_not_disturb_each_others_precision():
    def fit(k):
        return (
            RegularizationNetwork(k, 1e-4, route="dense").fit(MANY[:200, 0], MANY[:200, 1]).predict(Z[:, 0])
        )

    kernels, before = [green(["D^2", a], on="[0, 1]") for a in (2, 3, 5, 7)], ctx.prec
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(fit, kernels))
    assert ctx.prec == before
    assert np.array_equal(together, list(map(fit, kernels)))


def test_the_squared_hinge_with_weights_as_uneven_as_boosting_makes_them():
    points, weights = MANY[:300], 10 ** (-30 * MANY[300:600, 0])
    labels, heavy = points[:, 0] > MANY[600:900, 0], weights > 1e-12
    every, few = (
        SVC(C=50, loss="squared_hinge", gamma=6, route="dense").fit(points, labels, w).decision_function(Z)
        for w in (weights, weights * heavy)
    )
    assert np.allclose(every, few, rtol=0, atol=1e-8)


def test_degrees_of_freedom_next_to_interpolation():
    k, weights = green(L="Laplacian^2", on="R^2"), np.logspace(-2, 2, 30)
    lam = RegularizationNetwork(k, edf=30 - 1e-5).fit(X, Y, weights).lam_
    assert 30 - RegularizationNetwork(k, lam).fit(X, Y, weights).edf_ == pytest.approx(1e-5, rel=1e-5)
