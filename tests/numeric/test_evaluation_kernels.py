"""Float Gram matrices of every kind of form, against textbook formulas in mpmath and against balls."""

import pickle
from functools import cache

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from greenkern.numeric.evaluation import InputError, evaluator, gaussian, gram
from greenkern.symbolic import green, kernel

DIRICHLET = ["f(0) = 0", "f(1) = 0"]


def line(a, b, n=300):
    return np.r_[a, np.random.default_rng(n).uniform(a, b, n - 2), b][:, None]


def cloud(d, n=200):
    X = np.random.default_rng(d).normal(size=(n, d))
    X[1] = X[0] + 1e-9
    return X


def sphere():
    X = cloud(3)
    X[-1] = -X[0]
    return X / np.linalg.norm(X, axis=1)[:, None]


def sample(X):
    return np.r_[0:3, len(X) - 3 : len(X)]


def assert_near(got, want, size=None, tolerance=1e-13):
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * (size or np.abs(want).max()))


def bridge(a):
    return lambda x, y: mp.sinh(a * x) * mp.sinh(a * (1 - y)) / (a * mp.sinh(a))


@pytest.mark.parametrize(
    ("make", "X", "formula"),
    [
        (lambda: green(["D", "800"], "[0, 1]", where=DIRICHLET), line(0, 1), bridge(800)),
        (lambda: green(["D", "1e-7"], "[0, 1]", where=DIRICHLET), line(0, 1), bridge(mp.mpf("1e-7"))),
        (
            lambda: kernel("sinh(800*x)*sinh(800*(1 - y))/(800*sinh(800))", "[0, 1]"),
            line(0, 1, 20),
            bridge(800),
        ),
        (
            lambda: green("D^2", "[1e9, oo)", where=["f(1e9) = 0", "f'(1e9) = 0"]),
            line(1e9, 1e9 + 1),
            lambda x, y: (x - 10**9) ** 2 * (3 * y - x - 2 * 10**9) / 6,
        ),
        (
            lambda: green(["D", "sqrt(x)"], "[0, oo)", where=["f(0) = 0"]),
            line(120, 121),
            lambda x, y: mp.pi * (mp.airybi(x) - mp.sqrt(3) * mp.airyai(x)) * mp.airyai(y),
        ),
        (
            lambda: green("D + 1", "circle(2*pi)"),
            line(-1e9, 1e9),
            lambda x, y: mp.cosh((y - x) % (2 * mp.pi) - mp.pi) / (2 * mp.sinh(mp.pi)),
        ),
        (lambda: kernel("Max(0, 1 - 3*r)"), line(0, 1), lambda x, y: max(0, 1 - 3 * (y - x))),
        (lambda: green("D + 1e-20"), line(0, 1e21), lambda x, y: mp.exp((x - y) / 10**20) * 10**20 / 2),
    ],
)
def test_where_the_textbook_formula_fails_in_floats(make, X, formula):
    got, rows = gram(make(), X), sample(X)
    with mp.workdps(60):
        want = [[float(formula(*sorted(map(mp.mpf, (x, y))))) for y in X[::10, 0]] for x in X[rows, 0]]
    assert_near(got[rows, ::10], want, np.abs(got).max())
    assert (got == got.T).all()


KERNELS = {
    "matern": (lambda: green("(D + 3)^3"), line(-9, 9), 2),
    "periodic": (lambda: green("D^3", "circle(3)"), line(-5, 5), 2),
    "pinned circle": (lambda: green("D^2", "circle(3)", where=["f(1) = 0"]), line(-5, 5), 1),
    "stiff": (
        lambda: green(["D^2", "90*D"], "[0, 1]", where=["f(1/3) = 0", "integral(f) = 0"]),
        line(0, 1),
        1,
    ),
    "oscillating": (lambda: green(["D^2", "2"], "[0, oo)"), line(0, 30), 1),
    "many turns": (lambda: green("D^2 + 1"), line(0, 1e9, 60), 1),
    "bessel": (lambda: green(L="(4 - Laplacian)^3", on="R^2"), cloud(2), (0, 1)),
    "polyharmonic": (lambda: green(L="Laplacian^4", on="R^2"), cloud(2), (1, 1)),
    "wide": (lambda: kernel("1/(1 + r^2)", "R^30"), cloud(30), (1,) + (0,) * 29),
    "sphere": (lambda: green(L="Laplacian^2", on="sphere"), sphere(), None),
    "fractional": (lambda: kernel("x^(3/2) + y^(3/2) - (y - x)^(3/2)", "[0, 1]"), line(0, 1), None),
    "dot": (lambda: kernel("exp(dot/4)", "R^2"), cloud(2), (1, 1)),
    "power": (lambda: kernel("3*(dot/2 + 1)^2", "R^2"), cloud(2), (1, 0)),
    "features": (lambda: kernel(features=["1", "sin(x)", "exp(x)"], weights=[1, 2, 3]), line(-9, 2), 2),
    "sum": (lambda: 2 * kernel(features=["x"]) + green("(D + 1)^2"), line(-3, 3), 1),
    "product": (lambda: kernel(features=["1", "x"]) * green("(D + 1)^2"), line(-3, 3), 1),
    "tensor": (
        lambda: green(["D^2", "1"], "[0, 1]").tensor(kernel("exp(-r^2)")),
        np.abs(cloud(2)) % 1,
        (1, 0),
    ),
    "anchored": (lambda: green("D^2").reproducing(["1/3", "2"]), line(-3, 3), 1),
    "anchored far": (lambda: green("D^2").reproducing(["1e9 + 1/3", "1e9 + 2"]), line(1e9, 1e9 + 3, 12), 1),
}


@cache
def made(name):
    return KERNELS[name][0]()


@pytest.mark.parametrize("name", KERNELS)
def test_every_route_agrees_with_balls(name):
    k, (_, X, order) = made(name), KERNELS[name]
    functions, rows, v = evaluator(k), sample(X), np.random.default_rng(0).normal(size=(len(X), 2))
    for left, right in dict.fromkeys([(None, None), (order, None), (order, order)]):
        got = functions.matrix(X, None, left, right)
        size = np.abs(got).max()
        want = np.array(gram(k, X[rows], left=left, right=right, digits=17).tolist(), float)
        assert_near(got[np.ix_(rows, rows)], want, size)
        assert_near(functions.matrix(X[rows], X, left, right), got[rows], size)
        if right is None:
            assert_near(functions.product(X, None, v, left), got @ v, size, 1e-12)
        if left == right:
            assert_near(functions.diagonal(X, left), np.diag(got), size)


@pytest.mark.parametrize(
    ("make", "X", "order"),
    [
        (lambda: green(L="Laplacian^2", on="R^2"), cloud(2, 9)[1:], (1, 0)),
        (lambda: kernel("(1 + r)*exp(-r)", "R^3"), cloud(3, 9)[1:], (0, 2, 0)),
        (lambda: kernel("exp(-r^(3/2))"), line(0, 1, 9), (1,)),
        (lambda: green("D^3"), line(0, 1, 9), (4,)),
        (lambda: green(["D^2", "1"], "[-1, 2]") * kernel("exp(-r^2)", "[-1, 2]"), line(0, 1, 9), (2,)),
    ],
)
def test_fitted_functions_have_derivatives_as_far_as_they_are_continuous(make, X, order):
    functions, v = evaluator(make()), np.cos(np.arange(len(X)))
    axis = np.sign(order)
    after, before = (functions.product(X + h * axis, X, v, order - axis) for h in (1e-6, -1e-6))
    assert_near(functions.product(X, X, v, order), (after - before) / 2e-6, tolerance=1e-5)
    with pytest.raises(InputError, match="smoothness"):
        functions.product(X, X, v, order + axis)
    with pytest.raises(InputError, match="smoothness"):
        functions.diagonal(X, order)


def test_threads_fill_a_table_as_they_go():
    X, v = cloud(3, 1200), np.ones(1200)
    r = np.linalg.norm(X[:, None] - X, axis=2)
    want = np.maximum(0, 1 - r / 3) ** 2
    assert_near(evaluator(kernel("Max(0, 1 - r/3)^2", "R^3")).product(X, None, v), want @ v)
    assert_near(gram(kernel("exp(-r)", "R^3"), X), np.exp(-r), tolerance=2e-15)


def test_narrow_peaks_between_the_nodes_are_not_missed():
    r = 71 * np.pi + np.linspace(-0.01, 0.01, 200)
    k = evaluator(kernel("exp(-100000*sin(r)^2)"))
    assert_near(k.matrix([0], r)[0], np.exp(-1e5 * np.sin(r) ** 2))
    assert_near(k.matrix(r, [0], left=1)[:, 0], -1e5 * np.sin(2 * r) * np.exp(-1e5 * np.sin(r) ** 2))


def test_distant_points_keep_their_own_digits():
    np.testing.assert_allclose(gram(green("D + 1"), [0], [300, 301]), np.exp([[-300, -301]]) / 2, rtol=1e-14)


def test_high_precision():
    entry = gram(green("D + 1"), [0], [1], digits=60)[0, 0]
    with mp.workdps(80):
        assert abs(mp.mpf(entry.str(70, radius=False, more=True)) - mp.exp(-1) / 2) < 1e-60


def test_a_gaussian_formula_uses_the_builtin_loop():
    functions = evaluator(kernel("3*exp(-r^2/8)", "R^2"))
    assert type(functions) is type(gaussian(1))
    assert_near(functions.matrix(cloud(2)), 3 * gaussian(1 / 8).matrix(cloud(2)))


@pytest.mark.parametrize(
    ("make", "X"),
    [
        (lambda: green("D^4"), line(1.7e9, 1.7e9 + 60)),
        (lambda: green("D^3"), line(0, 1e-12)),
        (lambda: green("D^2 + 1e-12"), line(0, 1)),
        (lambda: green("D*(D^2 + 1)"), line(1e9, 1e9 + 100)),
        (lambda: green("D^2", "[0, 1]", where=["f(0) = 0"]), line(0.5, 1)),
        (lambda: green(L="-Laplacian^3", on="R^2"), cloud(2) * [1e-6, 1e3] + [5, 1e9]),
    ],
)
def test_null_bases_are_well_conditioned_and_span_the_null_space(make, X):
    k = make()
    basis = pickle.loads(pickle.dumps(evaluator(k).null_basis(X)))
    assert np.linalg.cond(basis(X)) < 50
    rows, axes = np.arange(0, len(X), 20), k.domain.coordinates
    for order in (0, 1):
        with mp.workdps(80):
            given = [sp.lambdify(axes, u.diff(axes[0], order), "mpmath") for u in k.null_space]
            T = mp.matrix([[u(*map(mp.mpf, X[i])) for u in given] for i in rows])
            if not order:
                change = mp.inverse(T.T * T) * T.T * mp.matrix(basis(X)[rows])
            want = np.array((T * change).tolist(), float)
        assert_near(basis(X, (order,) + (0,) * (len(axes) - 1))[rows], want, tolerance=1e-11)
    assert_near(basis.to_symbolic, np.array(change.tolist(), float), tolerance=1e-10)


def test_a_null_basis_does_not_hide_degenerate_data():
    X = np.c_[np.arange(4.0), [0.3, 0.1 + 0.2, 0.3, 0.3]]
    assert np.linalg.matrix_rank(evaluator(green(L="Laplacian^2", on="R^2")).null_basis(X)(X), 1e-10) == 2


def test_evaluators_pickle():
    X = KERNELS["oscillating"][1]
    functions = evaluator(made("oscillating"))
    assert (pickle.loads(pickle.dumps(functions)).matrix(X) == functions.matrix(X)).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gram(green("(D + a)*(D + rate)"), [0]), "no value: a, rate"),
        (lambda: gram(made("stiff"), [0.5, 1.5]), r"1.5 in row 1 is outside the domain \[0, 1\]"),
        (lambda: gram(made("tensor"), [[2, 0]]), "outside the domain"),
        (lambda: gram(made("sphere"), [[0, 0, 2]]), "length 1"),
        (lambda: gram(made("bessel"), [[0, 0, 0]]), r"shape \(n, 2\)"),
        (lambda: gram(made("matern"), [0], left=3), "up to order 2"),
        (lambda: gram(made("matern"), [0], digits=0), "digits"),
        (lambda: gram(made("dot"), [[100, 100]]), "overflow"),
        (lambda: gram("rbf", [0]), "expected a Kernel"),
    ],
)
def test_refusals_name_the_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
