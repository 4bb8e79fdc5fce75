"""Kernels from formulas and features: values, derivatives, and witnesses against what is no kernel."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy as sp
from flint import arb, ctx
from greenkern.symbolic import NoKernelError, NotAKernelError, ParseError, kernel, x, y
from greenkern.symbolic.effort import attempt
from greenkern.symbolic.formulas.proofs import is_proved
from greenkern.symbolic.symbols import dot, r


@pytest.mark.parametrize(
    ("formula", "on", "point", "diagonal", "smoothness"),
    [
        ("exp(-r^2/2)", "R", 3, 1, sp.oo),
        ("(1 + 2*r)*exp(-2*r)", "R^3", (1, 2, 3), 1, 1),
        ("r*besselk(1, 2*r)", "R^2", (0, 0), sp.Rational(1, 2), 0),
        ("r^2*besselk(2, r)", "R", 0, 2, 1),
        ("exp(-r^(1/100))", "R", 0, 1, 0),
        ("sin(3*r)/r", "R", 1, 3, sp.oo),
        ("Max(0, 1 - r)^4*(4*r + 1)", "R^2", (0, 0), 1, 1),
        ("x^2*(3*y - x)/6", "[0, 1]", 1, sp.Rational(1, 3), 1),
        ("(1 + dot)^2", "R^2", (1, 2), 36, sp.oo),
        ("exp(t)", "sphere", (0, 0, 1), sp.E, sp.oo),
        ("r^2 - r + 1/6", "circle(1)", 5, sp.Rational(1, 6), 0),
    ],
)
def test_diagonal_and_smoothness(formula, on, point, diagonal, smoothness):
    k = kernel(formula, on)
    assert k(point, point) == diagonal
    assert k.form.smoothness == smoothness


def test_a_formula_in_two_points_is_read_for_the_smaller_first():
    k = kernel("s*(1 - u)", "[0, 1]", variables=("s", "u"))
    assert k(0.75, 0.5) == k(0.5, 0.75) == sp.Rational(1, 8)
    assert k.expr.subs({x: sp.Rational(3, 4), y: sp.Rational(1, 2)}) == sp.Rational(1, 8)
    assert kernel("exp(Min(x, y) - Max(x, y))").form.isotropic


def test_features_give_the_polynomial_kernel():
    k = pickle.loads(pickle.dumps(kernel(features=["1", "x", "x^2"], weights=[1, "w", 1]).subs(w=2)))
    assert k(2, -3) == (1 + 2 * -3) ** 2


@pytest.mark.parametrize(("left", "right"), [((1, 0), (0, 0)), ((1, 1), (0, 1)), ((2, 0), (0, 2))])
@pytest.mark.parametrize("q", [(0.5, 0.25), (0.25, 1.0)])
def test_radial_derivatives_match_finite_differences(left, right, q):
    p, form = (0.5, 0.25), kernel("1/(1 + r^2)", "R^2").form
    with ctx.workprec(100):
        got = form.balls([tuple(map(arb, p))], [tuple(map(arb, q))], left, right)[0, 0]
    want = mpmath.diff(lambda a, b, c, d: 1 / (1 + (a - c) ** 2 + (b - d) ** 2), p + q, left + right)
    assert float(got) == pytest.approx(float(want), abs=1e-12)


def test_derivatives_past_the_smoothness_are_refused():
    with pytest.raises(ValueError, match="only 0 derivatives"):
        kernel("exp(-r)").form.balls([(arb(0),)], [(arb(1),)], (1,))


def gaps(p):
    return np.linalg.norm(p[:, None] - p, axis=2)


@pytest.mark.parametrize(
    ("formula", "on", "matrix"),
    [
        ("exp(-r^2.01)", "R", lambda p: np.exp(-(gaps(p) ** 2.01))),
        ("exp(-(r/10^6)^3)", "R^2", lambda p: np.exp(-((gaps(p) / 1e6) ** 3))),
        ("(1 + 1.001*r)*exp(-r)", "R", lambda p: (1 + 1.001 * gaps(p)) * np.exp(-gaps(p))),
        ("Max(0, 1 - r)", "R^2", lambda p: np.maximum(0, 1 - gaps(p))),
        ("sin(r)/r", "R^4", lambda p: np.sinc(gaps(p) / np.pi)),
        ("exp(-r)*cos(r)", "R^3", lambda p: np.exp(-gaps(p)) * np.cos(gaps(p))),
        ("-r^2/sqrt(1 + r^2)", "R^2", lambda p: -(gaps(p) ** 2) / np.sqrt(1 + gaps(p) ** 2)),
        ("r^3", "R", lambda p: gaps(p) ** 3),
        ("1 - r", "[0, 2.1]", lambda p: 1 - gaps(p)),
        ("y", "[0, 1]", lambda p: np.maximum(p, p.T)),
        ("tanh(dot + 1)", "R^2", lambda p: np.tanh(p @ p.T + 1)),
        ("exp(-acos(t)^2)", "sphere", lambda p: np.exp(-(np.arccos(np.clip(p @ p.T, -1, 1)) ** 2))),
        (
            "exp(-9*Min(r, 1 - r)^2)",
            "circle(1)",
            lambda p: np.exp(-9 * np.minimum(gaps(p), 1 - gaps(p)) ** 2),
        ),
    ],
)
def test_a_witness_is_negative_in_floats(formula, on, matrix):
    with pytest.raises(NotAKernelError) as caught:
        kernel(formula, on)
    w = np.array(caught.value.weights, float)
    assert w @ matrix(np.array(caught.value.points, float).reshape(len(w), -1)) @ w < -1e-7 * (w @ w)


def test_a_witness_too_faint_for_floats_is_exact():
    with pytest.raises(NotAKernelError) as caught:
        kernel("exp(-r^2) - exp(-2*r^2)/10^12")
    with mpmath.workdps(500):
        pairs = [
            (mpmath.mpf(p), mpmath.mpf(w.p) / w.q)
            for p, w in zip(caught.value.points, caught.value.weights, strict=True)
        ]
        bumps = [(v * w, mpmath.exp(-((p - q) ** 2))) for p, v in pairs for q, w in pairs]
        assert sum(c * (e - e * e / 10**12) for c, e in bumps) < 0


@pytest.mark.parametrize(
    ("formula", "on"), [("1 - r", "[0, 2]"), ("x*(1.01 - y)", "[0, 1.01]"), ("cos(r)", "R")]
)
def test_kernels_on_the_edge_are_accepted(formula, on):
    assert kernel(formula, on)(0.5, 0.5) > 0


@pytest.mark.parametrize("expr", [sp.exp(-(r**3)), sp.cos(r), 1 / (1 + r**4), sp.exp(r), (dot - 1) ** 2, r])
def test_the_rules_prove_nothing_false(expr):
    assert not is_proved(expr, 2)


def test_parameters_are_tested_again_when_they_get_values():
    k = kernel("exp(-r^p)")
    assert k.subs(p=1.5)(0, 4) == sp.exp(-8)
    with pytest.raises(NotAKernelError):
        k.subs(p=2.5)


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"formula": "1/r"}, NoKernelError, "unbounded"),
        ({"formula": "sqrt(x*y)"}, NoKernelError, "not real"),
        ({"formula": "exp(-r)", "on": "circle(1)"}, NoKernelError, "symmetric"),
        ({"formula": "x1*y2", "on": "R^2"}, NoKernelError, "symmetric"),
        ({"formula": "exp(-r)", "on": "sphere"}, ParseError, "variable"),
        ({"features": ["x"], "weights": [-1]}, NoKernelError, "negative"),
        ({"features": ["x"], "weights": [1, 2]}, ParseError, "weights"),
        ({}, ParseError, "either"),
    ],
)
def test_refusals_name_the_cause(arguments, error, cause):
    with pytest.raises(error, match=cause):
        kernel(**arguments)


def test_effort_is_bounded():
    def endless():
        while True:
            sp.expand((x + 1) ** 2)

    assert attempt(endless, 1000) is None
    assert attempt(lambda: sp.expand((x + 1) ** 2)) == x**2 + 2 * x + 1


@pytest.mark.parametrize("formula", ["exp(-2^(1/(2 + r)))", "exp(-r^(1/(1 + r)))"])
def test_a_power_with_a_moving_exponent_is_no_distance(formula):
    with pytest.raises(NotAKernelError) as caught:
        kernel(formula)
    profile = sp.lambdify(sp.Symbol("r"), sp.sympify(formula))
    points, weights = np.array(caught.value.points), np.array(caught.value.weights, float)
    assert weights @ profile(abs(points[:, None] - points)) @ weights < 0


@pytest.mark.parametrize("formula, on", [("Max(0, 1 - 200*r)", "circle(1)"), ("Abs(x1)*y1", "R^2")])
def test_an_asymmetry_behind_a_kink_is_found(formula, on):
    with pytest.raises(NoKernelError, match="not symmetric"):
        kernel(formula, on)


def test_a_kink_in_a_parameter_survives_the_limit_on_the_diagonal():
    value = kernel("Max(a, 2)*exp(-r)")(0, 0)
    assert [value.subs(*value.free_symbols, a) for a in (1, 50)] == [2, 50]


def test_a_hypergeometric_series_is_proved_only_where_it_converges():
    assert kernel("hyper([1/3, 1/3], [2], (1 + t)/2)", "sphere").notes == ()
    assert not is_proved(sp.hyper([1, 1], [2], dot), 2)
    assert not is_proved(sp.hyper([-sp.S.Half], [2], dot), 2)
    with pytest.raises(NoKernelError, match="unbounded"):
        kernel("hyper([1/3, 2/3], [1], (1 + t)/2)", "sphere")


def arc(p, q):
    return mpmath.acos(mpmath.fdot(p, q)) if p != q else 0


@pytest.mark.parametrize(
    ("formula", "on", "value"),
    [
        (
            "(1 + 5*acos(t))*exp(-5*acos(t))",
            "sphere",
            lambda p, q: (1 + 5 * arc(p, q)) / mpmath.exp(5 * arc(p, q)),
        ),
        (
            "exp(-r^2)*Heaviside(10 - r)",
            "[1, 12]",
            lambda p, q: mpmath.exp(-((p[0] - q[0]) ** 2)) * (abs(p[0] - q[0]) < 10),
        ),
        ("x*(10^9 - y)", "[0, oo)", lambda p, q: min(p + q) * (10**9 - max(p + q))),
    ],
)
def test_a_faint_break_or_a_distant_failure_has_a_witness(formula, on, value):
    with pytest.raises(NotAKernelError) as caught:
        kernel(formula, on)
    with mpmath.workdps(600):
        points = [
            [mpmath.mpf(sp.N(c, 600)) for c in (p if on == "sphere" else [p])] for p in caught.value.points
        ]
        pairs = list(zip(points, map(mpmath.mpmathify, caught.value.weights), strict=True))
        assert sum(v * w * value(p, q) for p, v in pairs for q, w in pairs) < -(mpmath.mpf(10) ** -500)


@pytest.mark.parametrize(
    ("formula", "on", "reason"),
    [
        ("Max(0, 1 - r)^1.49", "R^2", "below 1.5"),  # Askey's bound is (d + 1)/2
        ("exp(-(10*acos(t))^1.01)", "sphere", "below 1.01"),
        ("exp(-r) - cos(r)/1000", "R", "cos.r. with a negative weight"),
    ],
)
def test_breaks_and_tails_refute_what_no_search_can(formula, on, reason):
    with pytest.raises(NoKernelError, match=reason):
        kernel(formula, on)


@pytest.mark.parametrize(("formula", "on"), [("Max(0, 1 - r)^1.5", "R^2"), ("1 - 2*acos(t)/pi", "sphere")])
def test_a_break_of_the_least_order_is_accepted(formula, on):
    assert kernel(formula, on).form.at_zero() == 1


def test_a_formula_that_is_a_kernel_only_far_from_one_is_accepted():
    assert kernel("(a - 100)*exp(-r)").subs(a=102)(0, 0) == 2
