"""Kernels from a symbol, against mpmath, SciPy and the defining equations."""

import pickle

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from flint import arb, ctx
from greenkern.symbolic import NoKernelError, UnsupportedError, green
from greenkern.symbolic.balls import ball, to_accuracy
from greenkern.symbolic.domains import LINE, Circle, Sphere
from greenkern.symbolic.spectral import compact, radial, series, transforms
from greenkern.symbolic.spectral.hankel import Hankel
from greenkern.symbolic.spectral.positivity import is_nonnegative, require_positive
from greenkern.symbolic.symbols import parameter, r, s, t
from scipy import integrate, special

a, b = parameter("a"), parameter("b")


def profile(kernel, at, order=0):
    return float(to_accuracy(lambda: [kernel.form.profile(arb(at), order), arb(1e-3)], 44)[0])


@pytest.mark.parametrize(
    ("L", "d"),
    [
        ("(2 - Laplacian)^3", 2),
        ("(Laplacian^2 + 1)^2", 3),
        ("1 - Laplacian - Laplacian^3", 2),
        ("(1 - Laplacian)^3*(4 - Laplacian)^2", 5),
        ("(1 - Laplacian)^(10/3)", 1),
        ("(1 - Laplacian)^5/(2 - Laplacian)", 2),
        ("exp(-Laplacian)/(1 - Laplacian)", 4),
        ("exp(2*sqrt(-Laplacian))", 2),
        ("exp(sqrt(1 - Laplacian))", 3),
        ("1/(exp(Laplacian) + exp(2*Laplacian))", 2),
        ("(1 - Laplacian)*exp(-Laplacian)", 2),
        ("1 + (-Laplacian)^(7/2)", 3),
    ],
)
def test_values_are_the_fourier_integral(L, d):
    kernel = green(L=L, on=f"R^{d}" if d > 1 else "R")
    symbol = sp.lambdify(s, 1 / kernel.penalty.symbol, "math")
    for radius in (0, 0.75):

        def integrand(k, radius=radius):
            return symbol(k * k) * k ** (d - 1) * special.hyp0f1(d / 2, -((k * radius) ** 2) / 4)

        edges = [0, *np.geomspace(0.01, 2000, 60)]
        pieces = zip(edges, edges[1:], strict=False)
        wanted = sum(integrate.quad(integrand, *piece, epsabs=1e-14, limit=200)[0] for piece in pieces)
        wanted *= 2 / ((4 * np.pi) ** (d / 2) * special.gamma(d / 2))
        exact = kernel([0] * d, [radius] + [0] * (d - 1))
        assert not exact.has(sp.Float)
        assert [float(exact), profile(kernel, radius)] == pytest.approx([wanted] * 2, rel=1e-8)


@pytest.mark.parametrize(
    ("L", "d", "nullity"),
    [("Laplacian^2", 2, 3), ("Laplacian^2 - a^2*Laplacian", 3, 1), ("Laplacian^2 - a*Laplacian^3", 2, 3)],
)
def test_polynomial_symbols_solve_their_equation(L, d, nullity):
    kernel = green(L=L, on=f"R^{d}")
    powers = [kernel.expr]
    for _ in range(3):
        powers.append(sp.expand(-powers[-1].diff(r, 2) - (d - 1) * powers[-1].diff(r) / r))
    c = sp.Poly(kernel.penalty.symbol, s).all_coeffs()[::-1]
    at = {a: sp.Rational(3, 2)}
    # Away from 0, L G is a constant at most, and the flux of the field whose divergence it is tends to 1.
    assert abs(sum(u * v for u, v in zip(c, powers, strict=False)).subs(at).subs(r, sp.Float(1, 40))) < 1e-20
    field = sum(u * v for u, v in zip(c[1:], powers, strict=False)).diff(r)
    flux = -2 * sp.pi ** sp.Rational(d, 2) / sp.gamma(sp.Rational(d, 2)) * r ** (d - 1) * field
    assert float(flux.subs(at).subs(r, sp.Float("1e-6", 60))) == pytest.approx(1, abs=1e-8)
    assert len(kernel.null_space) == nullity


@pytest.mark.parametrize(
    ("L", "on"),
    [
        ("(1 - Laplacian)^2*(3 - Laplacian)^2", "R^2"),
        ("Laplacian^2*(1 - Laplacian)^2", "R^2"),
        ("Laplacian^2*exp(-Laplacian)", "R^3"),
        ("Laplacian^2 + (-Laplacian)^(7/2)", "R^2"),
        ("(1 - Laplacian)^(9/2)", "sphere"),
        ("(1 - Laplacian)^(13/4)", "circle(3)"),
    ],
)
def test_derivatives_are_consistent_and_continuous_at_zero(L, on):
    kernel, h = green(L=L, on=on), 2.0**-14
    for order in range(4):
        slope = (profile(kernel, 0.5 + h, order) - profile(kernel, 0.5 - h, order)) / (2 * h)
        assert slope == pytest.approx(profile(kernel, 0.5, order + 1), rel=1e-6)
        assert profile(kernel, 0, order + 1) == pytest.approx(profile(kernel, 1e-14, order + 1), abs=1e-6)


@pytest.mark.parametrize(
    ("spectrum", "d"),
    [((1 + s) ** sp.Rational(-6, 5), 2), (sp.exp(-s), 5), (1 / ((s - 1) ** 2 + sp.S("1/400")), 3)],
)
def test_quadrature_reaches_high_precision_within_its_radius(spectrum, d):
    formula = radial.transform(spectrum, d)
    for radius in (1e-20, 1.0, 400.0):
        with ctx.workprec(1000):
            wanted, size = (ball(formula, {r: arb(u)}).real for u in (radius, 1e-20))
        with ctx.workprec(128):
            got = Hankel(spectrum, d).profile(arb(radius))
        assert got.overlaps(wanted)
        assert got.rad() < 1e-26 * size


@pytest.mark.parametrize(("L", "on"), [("Laplacian^2", "sphere"), ("(-Laplacian)^(3/5)", "circle(3)")])
def test_slow_series_reach_high_precision_within_their_radius(L, on):
    form = green(L=L, on=on).form
    for radius in (1e-15, 1e-3, 1.0, 2.0):
        with ctx.workprec(400):
            wanted = ball(form.formula, {r: arb(radius)}).real
        with ctx.workprec(128):
            got = form.series.profile(arb(radius))
        assert got.overlaps(wanted)
        assert got.rad() < 1e-25


@pytest.mark.parametrize(
    ("L", "options", "nullity"),
    [
        ("-Laplacian^3", {}, 1),
        ("-Laplacian^3", {"where": ["integral(f) = 0"]}, 0),
        ("Laplacian*(Laplacian + 2)*(-Laplacian - 6)", {}, 9),
        ("(Laplacian^2 + 1)*(1 - Laplacian)", {}, 0),
        ("(Laplacian + 2)^2*(1 - Laplacian)", {}, 3),
        ("exp(sqrt(1/4 - Laplacian))", {}, 0),
        ("exp(-Laplacian/10)", {}, 0),
    ],
)
def test_sphere_is_the_legendre_sum(L, options, nullity):
    kernel, n = green(L=L, on="sphere", **options), np.arange(4000.0)
    with np.errstate(divide="ignore", over="ignore"):
        mu = np.nan_to_num(1 / sp.lambdify(s, kernel.penalty.symbol)(n * (n + 1)), posinf=0, neginf=0)
    for q in ((0, 0, 1), (0.6, 0, 0.8), (0, 0, -1)):
        wanted = np.polynomial.legendre.legval(q[2], mu * (2 * n + 1) / (4 * np.pi))
        got = [float(kernel((0, 0, 1), q)), profile(kernel, np.sqrt(2 - 2 * q[2]))]
        assert got == pytest.approx([wanted] * 2, abs=1e-12)
    assert len(kernel.null_space) == nullity


@pytest.mark.parametrize(
    "L",
    [
        "exp(sqrt(-Laplacian))",
        "(-Laplacian)^(9/4)",
        "(1 - Laplacian)^3/(2 - Laplacian)",
        "(1 - Laplacian)^(5/2)",
    ],
)
def test_circle_is_the_fourier_sum(L):
    kernel, k = green(L=L, on="circle(3)"), 2 * np.pi / 3 * np.arange(-30000.0, 30001)
    with np.errstate(divide="ignore", over="ignore"):
        mu = np.nan_to_num(1 / sp.lambdify(s, kernel.penalty.symbol)(k * k), posinf=0)
    for y in (0, 0.5, 7):
        assert float(kernel(0, y)) == pytest.approx(mu @ np.cos(k * y) / 3, abs=1e-12)


def test_a_plus_term_in_the_mean_sets_the_constant_mode():
    free, held = (green(L="Laplacian^2", on="sphere", plus=plus) for plus in ([], ["a*integral(f)^2"]))
    assert sp.simplify(held.expr - free.expr) == 1 / (16 * sp.pi**2 * a)
    assert held.null_space == ()


def test_series_values_evaluate_to_any_precision_after_substitution():
    value = green(L="(a^2 - Laplacian)^2", on="sphere")((0, 0, 1), (0, 0, 1)).subs(a, 2)
    with mp.workdps(40):
        wanted = mp.nsum(lambda n: (2 * n + 1) / (n * n + n + 4) ** 2, [0, mp.inf]) / (4 * mp.pi)
        assert abs(mp.mpf(str(value.evalf(35))) / wanted - 1) < 1e-33


def test_symbolic_orders_state_their_range():
    kernel = green(L="(-Laplacian)^m", on="R^2")
    assert "2*m > 2" in kernel.notes[0]
    assert kernel.subs(m=2).expr == r**2 * sp.log(r) / (8 * sp.pi)
    assert len(kernel.subs(m="5/2").null_space) == 6


def test_kernels_pickle_and_derive():
    for call in (
        {"L": "1 + (-Laplacian)^(3/2)", "on": "R^2"},
        {"L": "Laplacian^2 - a*Laplacian", "on": "sphere"},
    ):
        kernel = green(**call)
        assert pickle.loads(pickle.dumps(kernel)).expr == kernel.expr
        assert "The check" in [step.title for step in kernel.derivation.steps]
        assert "\\begin{document}" in kernel.derivation.latex()


@pytest.mark.parametrize(
    ("L", "on", "error", "words"),
    [
        ("1 - Laplacian", "R^2", NoKernelError, "unbounded"),
        ("1 - Laplacian", "sphere", NoKernelError, "unbounded"),
        ("exp(Laplacian)", "R", NoKernelError, "unbounded"),
        ("Laplacian*(Laplacian + 2)", "R^2", NoKernelError, "negative"),
        ("Laplacian*(Laplacian + 3)", "sphere", NoKernelError, "negative"),
        ("(-1 - Laplacian)^(3/2)", "R", NoKernelError, "not real"),
        ("(Laplacian + 1)^2", "R^2", NoKernelError, "infinite dimension"),
        ("exp(-Laplacian/10^14)", "sphere", UnsupportedError, "too narrow"),
    ],
)
def test_refusals(L, on, error, words):
    with pytest.raises(error, match=words):
        green(L=L, on=on)


def test_the_checks_catch_planted_faults(monkeypatch):
    wrong = sp.Rational(1_000_001, 1_000_000)

    def scaled(owner, name, by):
        right = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: by(right(*args)))

    faults = [
        (transforms.Bessel, "kernel", lambda e: wrong * e, "(7 - Laplacian)^2", "R^2"),
        (transforms.Bessel, "finite_part", lambda e: wrong * e, "(11 - Laplacian)^2", "R^2"),
        (Hankel, "profile", lambda v: v * 1.000001, "7 + (-Laplacian)^(5/2)", "R^2"),
        (compact, "closed_form", lambda pair: (pair[0] + t / 10**6, pair[1]), "7*Laplacian^2", "sphere"),
        (series._Split, "slope", lambda v: v * 1.000001, "(7 - Laplacian)^2", "sphere"),
    ]
    for owner, name, by, L, on in faults:
        scaled(owner, name, by)
        with pytest.raises(UnsupportedError, match="failed its check"):
            green(L=L, on=on)
        monkeypatch.undo()


def test_positivity_is_judged_on_the_spectrum():
    assert require_positive(s * (s - 2), Sphere()).zeros == (0, 1)
    assert require_positive(sp.expand((s - 4 * sp.pi**2) ** 2), Circle(sp.S.One)).zeros == (1,)
    assert require_positive((s - 101) * (s - 120), Circle(2 * sp.pi)).zeros == ()
    with pytest.raises(NoKernelError, match="degree 11"):
        require_positive((s - 101) * (s - 122), Circle(2 * sp.pi))
    assert is_nonnegative(sp.expand((s - sp.sqrt(2)) ** 2))
    assert not is_nonnegative((s - 5) ** 2 - sp.Rational(1, 10**30))
    assert not is_nonnegative(sp.exp(s) - sp.Rational(2719, 1000) * s)
    assert is_nonnegative(sp.exp(s) - sp.Rational(2718, 1000) * s)


def test_positivity_that_depends_on_parameters_is_noted():
    found = require_positive(s**2 - a * s + b, LINE)
    assert found.notes
    assert found.values[a] ** 2 < 4 * found.values[b]
    assert not require_positive(s**2 + a * s + b, LINE).notes


def test_the_transform_of_a_hyperbolic_secant():
    line, space = (green(L="cosh(2*sqrt(-Laplacian))", on=on) for on in ("R", "R^3"))
    assert not (line.expr.has(sp.Integral) or space.expr.has(sp.Integral))
    cuts = mp.linspace(0, 24, 7)
    assert float(line(0, 1)) == pytest.approx(mp.quad(lambda k: mp.cos(k) * mp.sech(2 * k), cuts) / mp.pi)
    for u in (0, 1):
        expected = mp.quad(lambda k, u=u: k**2 * mp.sinc(k * u) * mp.sech(2 * k), cuts) / (2 * mp.pi**2)
        assert float(space((0, 0, 0), (0, 0, u))) == pytest.approx(expected)


def test_conditions_on_parameters_are_noted_however_far_off():
    assert "positive" in green(L="1000 - a - Laplacian + Laplacian^2", on="R^2").notes[0]
    assert "constant" in green(L="(1 - Laplacian)^2", on="sphere", plus="-a*integral(f)^2/1000").notes[0]


def test_a_kernel_that_a_logarithm_bounds_is_not_denied():
    with pytest.raises(UnsupportedError, match="logarithm"):
        green(L="sqrt(1 - Laplacian)*log(2 - Laplacian)^2")
