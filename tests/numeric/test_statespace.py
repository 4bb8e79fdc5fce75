"""The linear-time algebra against a dense solve in high precision with the symbolic kernel."""

import pickle

import numpy as np
import pytest
from flint import arb, arb_mat, ctx
from greenkern.numeric import gram
from greenkern.numeric.statespace import Declined, chain, supports
from greenkern.numeric.statespace.algebra import StateSpace
from greenkern.symbolic import green, kernel, x
from greenkern.symbolic.balls import ball
from hypothesis import given, settings
from hypothesis import strategies as st


class Dense:
    """The bordered system [[Gamma + noise, T], [T', 0]], inverted in 1000 bits."""

    @ctx.workprec(1000)
    def __init__(self, k, points, noise, intercept):
        self.k, self.points, self.noise = k, [(arb(p),) for p in points], noise
        self.null = [*k.null_space, *[x**0] * intercept]
        n, p = len(points), len(self.null)
        self.rows = self.sections(points, 0)
        system = self.rows.tolist() + [[self.rows[i, n + j] for i in range(n)] + [0] * p for j in range(p)]
        for i in range(n):
            system[i][i] += arb(noise[i]) if noise[i] < np.inf else arb(2) ** 400
        self.system = arb_mat(system).mid()
        self.inverse = self.system.solve(self.system**0, algorithm="approx")

    def sections(self, z, order):
        gamma = self.k.form.balls([(arb(p),) for p in z], self.points, (order,), (0,)).tolist()
        null = [g.diff(x, order) for g in self.null]
        return arb_mat(
            [row + [ball(g, {x: arb(p)}).real for g in null] for row, p in zip(gamma, z, strict=True)]
        )

    @ctx.workprec(1000)
    def solve(self, y, load):
        """beta, and the function of points and an order."""
        noise = [arb(v) if v < np.inf else arb(2) ** 400 for v in self.noise]
        right = [[arb(a) + v * arb(b)] for a, v, b in zip(y, noise, load, strict=True)] + [[0]] * len(
            self.null
        )
        solution = self.inverse * arb_mat(right)

        @ctx.workprec(1000)
        def function(z, order=0):
            return floats(self.sections(z, order) * solution)

        return floats(solution)[: len(y)], function

    @ctx.workprec(1000)
    def leverages(self):
        return np.array([float(1 - v * self.inverse[i, i]) for i, v in enumerate(self.noise.tolist())])

    @ctx.workprec(1000)
    def log_determinant(self):
        n, p = len(self.points), len(self.null)
        T = arb_mat(n, p, [self.rows[i, n + j] for i in range(n) for j in range(p)]).mid()
        return float(abs(self.system.det() / (T.transpose() * T).det()).log())

    @ctx.workprec(1000)
    def variance(self, z, order):
        rows, points = self.sections(z, order), [(arb(p),) for p in z]
        covariance = (
            self.k.form.balls(points, points, (order,), (order,)) - rows * self.inverse * rows.transpose()
        )
        return np.array([float(covariance[i, i]) for i in range(len(z))])


def floats(matrix):
    return np.array([float(v) for v in matrix.entries()])


def errors(k, points, noise, z, intercept=False):
    """The relative error of everything that the algebra offers. Rows of infinite noise get a load."""
    rng = np.random.default_rng(0)
    y = np.sin(1 + 5 * (points - points.min()) / (np.ptp(points) or 1)) + 0.1 * rng.normal(size=len(points))
    load = np.where(noise == np.inf, rng.normal(size=len(y)) / (np.median(noise[noise < np.inf]) or 1), 0)
    dense, factor = (
        Dense(k, points, noise, intercept),
        StateSpace(k, points[:, None], intercept).factor(noise),
    )
    (beta, exact), solution = dense.solve(y, load), factor.solve(y, load if load.any() else None)
    function = pickle.loads(pickle.dumps(solution.function()))

    def relative(found, wanted, floor):
        return np.max(np.abs(found - wanted)) / max(np.max(np.abs(wanted)), floor)

    found = {"fitted": relative(solution.fitted, exact(points), 1)}
    found["beta"] = relative(solution.beta, beta, 1 / (noise.min() + np.max(np.abs(floats(dense.rows)))))
    for order in range(k.penalty.order):
        values, variance = function(z[:, None], (order,)), dense.variance(z, order)
        found[f"derivative {order}"] = relative(values, exact(z, order), np.ptp(z) ** -order)
        difference = np.abs(factor.variance(z[:, None], (order,)) - variance)
        found[f"variance {order}"] = np.max(difference / (variance + 1e-6 * variance.max()))
    if np.all((noise > 0) & (noise < np.inf)):
        found["leverages"] = np.max(np.abs(factor.leverages() - dense.leverages()))
        found["log-determinant"] = abs(factor.log_determinant() - dense.log_determinant()) / len(points)
    return found


def assert_accurate(*arguments, tolerance=1e-9):
    assert not {name: error for name, error in errors(*arguments).items() if not error < tolerance}


POINTS = np.array([0.03, 0.11, 0.2, 0.34, 0.42, 0.58, 0.69, 0.77, 0.9, 0.96])
NEW = np.array([0.7, 0.0, 0.34, 0.26, 0.99])
AWKWARD = np.array([0.5, 0, 1e-12, 0.2, 0.2, 0.5 + 1e-12, 0.7, 0.85, 1 - 1e-12, 1])


@st.composite
def problems(draw):
    def one_of(*choices):
        return draw(st.sampled_from(choices))

    def operator(order):
        if order < 2 or draw(st.booleans()):
            return "1" if order == 0 else f"(D + {one_of(0, 1, -2, 5)})*{operator(order - 1)}"
        return f"(D^2 + {one_of(0, 1)}*D + {one_of(2, 7)})*{operator(order - 2)}"

    def functional():
        terms = [f"{c}*f{chr(39) * one_of(*range(m))}({one_of(0, 1, '1/2')})" for c in (1, 2)]
        integrals = [f"integral({w}*f)" for w in ("1", "x", "cos(2*x)")] if on in bounded else []
        return one_of(terms[0], " + ".join(terms), *integrals[: draw(st.integers(0, 3))])

    bounded = "[0, 1]", "circle(1)"
    m, on = one_of(2, 1, 3), one_of(*bounded, "R", "[0, oo)", "(-oo, 1]")
    return {
        "P": [operator(m), *(operator(one_of(*range(m))) for _ in range(one_of(0, 1)))],
        "on": on,
        "where": [f"{functional()} = 0" for _ in range(one_of(0, 1, 2))],
        "plus": [f"3*({functional()})^2" for _ in range(one_of(0, 1))],
    }


@settings(max_examples=20)
@given(problems(), st.sampled_from([1e-7, 1e-3, 10]), st.booleans())
def test_generated_penalties(problem, noise, awkward):
    k = green(**problem)
    intercept = awkward and not k.null_space
    assert_accurate(k, AWKWARD if awkward else POINTS, noise * (1 + POINTS), NEW, intercept, tolerance=1e-8)


@pytest.mark.parametrize(
    "problem",
    [
        {"P": "D^5", "on": "[0, 1]", "where": ["f(0) = f(1)", "f'(1/2) = 0"]},
        {"P": ["D^2", "800*D"], "on": "[0, 1]"},
        {"P": ["D", "1/10000000"], "on": "circle(1)", "where": ["integral(f) = 0"]},
        {"P": "D^2 + 100000000*D + 1"},
        {"P": "(D + 90)^12"},
        {"P": "D^2 + 3", "on": "circle(1)", "plus": ["f'(0)^2", "(f'(0) + f'(1/3))^2"]},
        {"L": "1 - sqrt(2)*D^2 - D^10"},
        {"L": "1 - D^2", "on": "[0, 1]", "where": ["f'(0) = -f(0)/4", "f'(1) = 0"]},
        {"L": "D^4", "on": "[0, 1]", "where": ["f(0) = f(1) = 0", "f''(0) = f''(1) = 0"]},
    ],
    ids=str,
)
def test_hard_penalties(problem):
    k = green(**problem)
    assert_accurate(k, POINTS, np.full(10, 1e-6), NEW)


@pytest.mark.parametrize(
    "noise",
    [np.zeros(10), 10.0 ** np.array([-14, 12, -3, 14, -12, 0, -14, 7, -9, 3]), np.tile([1e-3, np.inf], 5)],
    ids=["interpolation", "interior point", "loads"],
)
@pytest.mark.parametrize("P", ["D^2", "(D + 3)^3"])
def test_extreme_noise(P, noise):
    assert_accurate(green(P), POINTS, noise, np.r_[NEW, -40, 40], P != "D^2")


@pytest.mark.parametrize(("origin", "unit"), [(1.7e9, 86400), (0, 1e-20), (0, 1e20)])
def test_units_of_x(origin, unit):
    k, z = green("D^3", on="[0, oo)"), origin + unit * NEW
    assert_accurate(k, origin + unit * POINTS, np.full(10, 1e-6 * unit**5.0), z)


def test_a_long_gap_at_high_order():
    assert_accurate(
        green("D^4"), np.r_[POINTS, 300 + POINTS], np.ones(20), np.r_[NEW, 300 + NEW], tolerance=1e-7
    )


def test_an_intercept_beside_slow_rates():
    assert_accurate(green("(D + 1/10000)^2"), AWKWARD, np.full(10, 1e-3), NEW, True)


def test_beta_sums_to_zero_when_a_precise_datum_is_pinned():
    algebra = StateSpace(green("D + 4", on="[0, 1]", where=["f(1) = 0"]), AWKWARD[:, None], True)
    beta = algebra.factor(np.where(AWKWARD == 1, 1e-15, 1e-2)).solve(np.cos(7 * AWKWARD)).beta
    assert abs(beta.sum()) < 1e-12 * np.abs(beta).sum()


def test_higher_derivatives_are_those_of_a_natural_spline():
    from scipy.interpolate import CubicSpline

    y, z = np.sin(6 * POINTS), np.linspace(POINTS[0], POINTS[-1], 17)
    function = StateSpace(green("D^2"), POINTS[:, None], False).factor(np.zeros(10)).solve(y).function()
    np.testing.assert_allclose(
        function(z[:, None], (2,)), CubicSpline(POINTS, y, bc_type="natural")(z, 2), atol=1e-9
    )


@pytest.mark.parametrize(("P", "on", "lam"), [("D^2", "R", 1e-5), ("(D + 9)^2", "circle(1)", 1e-6)])
def test_many_points_satisfy_the_optimality_conditions(P, on, lam):
    """Several blocks of the filter, checked against the Gram matrix at a few rows."""
    k, rng = green(P, on=on), np.random.default_rng(1)
    points = np.sort(rng.random(20_000))
    y, algebra = np.sin(8 * points) + rng.normal(size=20_000), StateSpace(k, points[:, None], False)
    factor = algebra.factor(np.full(20_000, lam))
    beta, fitted, function = factor.solve(y)
    np.testing.assert_allclose(fitted + lam * beta, y, atol=1e-12)
    np.testing.assert_allclose(function()(points[::-1, None]), fitted[::-1], atol=1e-12)
    np.testing.assert_allclose(
        factor.variance(points[::50, None]), lam * factor.leverages()[::50], rtol=1e-10
    )
    rest, T = fitted[::300] - gram(k, points[::300], points) @ beta, algebra.null(slice(None))
    np.testing.assert_allclose(T[::300] @ np.linalg.lstsq(T[::300], rest)[0], rest, atol=1e-14 / lam * 100)
    np.testing.assert_allclose(lam * beta @ T, 0, atol=1e-10)


@pytest.mark.parametrize("noise", [1e-3, 1e-9, 1e-30], ids=["never forgets", "forgets", "stiff"])
@pytest.mark.parametrize(("P", "intercept"), [("D^2", False), ("(D + 9)^2", True)])
def test_two_halves_give_what_one_sweep_does(P, intercept, noise, monkeypatch):
    rng, solutions = np.random.default_rng(1), []
    points = (np.arange(64_000) + rng.random(64_000) / 2)[:, None] / 64_000
    y, noises = np.sin(8 * points[:, 0]) + rng.normal(size=64_000), noise * rng.uniform(1, 2, 64_000)
    for blocks in 2, 1000:
        monkeypatch.setattr(chain, "SPLIT_FROM", blocks)
        factor = StateSpace(green(P), points, intercept).factor(noises * 1e4 ** (noise > 1e-5))
        beta, fitted, function = factor.solve(y, y)
        solutions.append([beta, fitted, function()(points + 1e-6, (2,)), factor.leverages()])
    for split, whole in zip(*solutions, strict=True):
        np.testing.assert_allclose(split, whole, rtol=0, atol=1e-12 * np.abs(whole).max())


def test_a_formula_takes_the_route_of_its_penalty():
    k = kernel("5*(1 + 3*r)*exp(-3*r)")
    assert supports(k)
    assert_accurate(k, AWKWARD, np.full(10, 1e-3), NEW)


def test_other_kernels_are_not_supported():
    assert not supports(green(L="Laplacian^2", on="R^2"))
    assert not supports(green("x*D", on="[1, 2]"))
    assert not supports(kernel("exp(-r^2)"))


@pytest.mark.parametrize(
    ("problem", "points", "noise", "reason"),
    [
        ({"L": "-D^2 - 1", "on": "[0, 1]", "where": ["f(0) = f(1) = 0"]}, POINTS, 1, "changes sign"),
        ({"P": ["D", "1"], "on": "[0, oo)", "where": ["integral(exp(-2*x)*f) = 0"]}, POINTS, 1, "density"),
        ({"P": "D - 300", "on": "[0, 1]"}, POINTS, 1, "cancel"),
        ({"P": "D^5"}, np.r_[POINTS, 1e6 + POINTS], 1e-6, "gap"),
        ({"P": "D", "on": "[0, 1]", "where": ["f(0) = 0"]}, NEW, 0, "fixed twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_declines_what_it_cannot_do_accurately(problem, points, noise, reason):
    with pytest.raises(Declined, match=reason):
        StateSpace(green(**problem), points[:, None], False).factor(np.full(len(points), noise * 1.0)).solve(
            np.sin(9 * points)
        )


def test_loads_on_a_nearly_free_function_lose_no_digits():
    from greenkern.numeric import SVR

    k = green("D^2 + 4*D + 5", on="[0, pi]", plus="f(pi)^2")
    X, y = [[2.651], [2.502], [0.909], [0.452]], [0.0, 0.0, -0.02, 0.94]
    auto, dense = (
        SVR(kernel=k, C=0.05, route=route).fit(X, y).predict([[1.5]]) for route in ("auto", "dense")
    )
    assert auto == pytest.approx(dense, abs=1e-12)
