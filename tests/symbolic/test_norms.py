"""Exact norms, against the reproducing property and against quadrature."""

import mpmath
import pytest
import sympy as sp
from greenkern.symbolic import GreenkernError, UnsupportedError, f, green, kernel, x
from greenkern.symbolic.norms.integrals import closed
from greenkern.symbolic.symbols import parameter

MOTION = {"P": "D", "on": "[0, 1]", "where": ["f(0) = 0"]}
SOBOLEV = {"P": ["D", "1"]}
THIN_PLATE = {"L": "Laplacian^2", "on": "R^2"}
GAUSSIAN = {"L": "exp(-Laplacian/2)"}
SPHERE = {"L": "Laplacian^2", "on": "sphere"}


@pytest.mark.parametrize(
    "problem",
    [
        {"P": "(D + 2)^2"},
        {"P": "D^2", "on": "[0, 1]", "where": ["f(0) = 0"], "plus": ["3*integral(f)^2"]},
        {"L": "1 - D^2", "on": "[0, 1]", "where": ["f(0) = 0", "f'(1) = -f(1)"]},
        {"P": "x*D", "on": "[1/4, 2]", "where": ["f(2) = 0"]},
        {"L": "(1 - Laplacian)^(5/4)"},
        {"L": "exp((-Laplacian)^(1/2))"},
        GAUSSIAN,
    ],
)
def test_a_section_has_the_diagonal_as_its_norm(problem):
    k, z = green(**problem), sp.Rational(1, 3)
    section = k.expr.subs(sp.Symbol("y", real=True), z)
    assert complex(k.norm2(section)) == pytest.approx(float(k(z, z)), rel=1e-13)


@pytest.mark.parametrize("formula", ["exp(-r)", "(1 + r)*exp(-r)", "exp(-r^2)"])
@pytest.mark.parametrize("on", ["R^2", "R^3"])
def test_a_radial_kernel_has_norm_one(formula, on):
    assert kernel(formula, on).norm2(formula) == 1


@pytest.mark.parametrize(
    ("function", "on", "marks"),
    [
        ("x*exp(-(x - 1)^2)*cos(2*x)", "R", [-9, 0, 1, 9]),
        ("1/(1 + x^2)", "R", [-mpmath.inf, 0, mpmath.inf]),
        ("(2 + x^2)^(-5/4)", "R", [-mpmath.inf, 0, mpmath.inf]),
        ("(1 - exp(-x))/x", "[0, oo)", [0, 1, mpmath.inf]),
        ("x^(3/2)*exp(-x)", "[0, oo)", [0, 1, 10, 60]),
        ("exp(-x^2)", "[-1, 2]", [-1, 2]),
        ("log(1 + x)", "[0, 1]", [0, 1]),
        ("1/x", "[-2, -1]", [-2, -1]),
    ],
)
def test_values_match_quadrature(function, on, marks):
    g = sp.sympify(function, {"x": x})
    with mpmath.workdps(25):
        integrand = sp.lambdify(x, g**2 + g.diff(x) ** 2, "mpmath")
        want = mpmath.quad(integrand, [mpmath.mpf(m) or 1e-12 for m in marks])
    assert float(green(["D", "1"], on).norm2(function)) == pytest.approx(float(want), rel=1e-10)


@pytest.mark.parametrize(
    ("problem", "function", "value"),
    [
        (SOBOLEV, "sin(x)/x", 4 * sp.pi / 3),  # by Parseval: pi/2 times the integral of 1 + k^2 over [-1, 1]
        (THIN_PLATE, "x1 + exp(-(x1 - 1)^2 - x2^2)", 4 * sp.pi),
        (THIN_PLATE, "exp(-x1^2 - x1*x2 - x2^2)", 3 * sp.sqrt(3) * sp.pi),
        (THIN_PLATE, "Max(0, 1 - r^2)^2", 64 * sp.pi / 3),  # the Laplacian is 16 r^2 - 8
        (SPHERE, "x1*x2 + 1", 36 * 4 * sp.pi / 15),  # a harmonic of degree 2
        ({"L": "(-Laplacian)^(3/2)", "on": "circle(1)"}, "x^2*(1 - x)^2", 36 * sp.zeta(5) / sp.pi**5),
        ({"L": "(D^2 + 1)^2"}, "sin(x)", 0),
    ],
)
def test_known_values(problem, function, value):
    assert green(**problem).norm2(function) == value


def test_the_two_routes_on_the_sphere_agree():
    k = green(L="(1 - Laplacian)^3", on="sphere")
    assert k.norm2("x3^3 + x3^2") == k.norm2("Abs(x3)^2*(x3 + 1) + Piecewise((0, x3 < 2), (1, True))")


@pytest.mark.parametrize(
    ("problem", "function"),
    [
        (MOTION, "1 + x"),
        (MOTION, "asin(x)"),
        (MOTION, "floor(2*x)"),
        (MOTION, "x/(2*x - 1)"),
        (SOBOLEV, "(1 + x^2)^(-1/4)"),
        (SOBOLEV, "sin(x)"),
        (SOBOLEV, "sign(x)*exp(-Abs(x))"),
        ({"P": "D - 1", "on": "[0, oo)"}, "exp(x)"),
        ({"P": "D", "on": "circle(1)"}, "x"),
        ({"P": "D", "on": "[0, 1]", "where": ["integral(f) = 0"]}, "x"),
        (THIN_PLATE, "x1*x2"),
        (THIN_PLATE, "exp(-r)"),
        (THIN_PLATE, "Max(0, 1 - r^2)"),
        ({"L": "(1 - Laplacian)^2", "on": "R^3"}, "exp(-r)/r"),
        (GAUSSIAN, "1/(1 + x^2)"),
        (GAUSSIAN, "1 + exp(-x^2/4)"),
        (SPHERE, "log(1 - x3)"),
    ],
)
def test_functions_outside_the_space(problem, function):
    assert green(**problem).norm2(function) == sp.oo


def test_finiteness_can_depend_on_a_parameter():
    a, norm = parameter("a"), green("D^2", "[0, 1]").norm2("x^a")
    assert [norm.subs(a, v) for v in (2, sp.Rational(3, 2))] == [4, sp.oo]
    assert norm.subs(a, 1) is not sp.oo  # here the divergent term vanishes


def test_what_cannot_be_decided_is_refused():
    with pytest.raises(UnsupportedError, match="cannot decide"):
        green(**MOTION).norm2("x^2*sin(1/x)")


def test_a_closed_form_that_quadrature_contradicts_is_dropped():
    assert closed(sp.pi, [({}, mpmath.pi)]) == sp.pi
    assert closed(sp.pi, [({}, mpmath.pi + 1e-9)]) is None


def test_the_written_norm_gives_the_value():
    k = green(["D^2", "2*D"], "[0, 1]", plus=["(f(1) - f'(0))^2"])
    assert k.norm2().replace(f, sp.Lambda(x, x**3 + x)).doit() == k.norm2("x^3 + x")


def test_inner_products_reproduce_values():
    k = green(**MOTION)
    assert k.inner("Min(x, 1/3)", "sin(x)") == sp.sin(sp.Rational(1, 3))
    with pytest.raises(GreenkernError, match="outside the space"):
        k.inner("sqrt(x)", "x")


def test_dependent_features_take_the_least_norm():
    k = kernel(features=["1", "x", "1 + x"])
    assert [k.norm2(g) for g in ("2 + x", "x^2")] == [k(0, 0), sp.oo]  # 2 + x is the section at 0
    assert kernel("(1 + dot)^2", "R^2").norm2("x1*x2") == sp.S.Half


def test_a_constraint_that_is_broken_by_a_tiny_amount_is_broken():
    k = green("D", on="[0, 1]", where="f(1) = 0")
    assert k.norm2("cosh(200*x) - sinh(200*x)") == sp.oo


@pytest.mark.parametrize(
    "function, value, norm",
    [
        ("x + (a - 2)*(a - 2.01)", 2, 1),
        ("x + a - 10^7", 10**7, 1),
        ("x + Max(0, a - 10)", 11, sp.oo),
        ("Max(a, 2)*x", 30, 900),
        ("Max(0, a - 10)*x", 13, 9),
    ],
)
def test_a_norm_holds_far_from_the_sampled_parameters(function, value, norm):
    k = green("D", on="[0, 1]", where=["f(0) = 0"])
    assert k.norm2(function).subs(parameter("a"), value) == norm


@pytest.mark.parametrize("function", ["1/(x + 100 - a)", "1/(x^2 - x + 100 - a)"])
def test_a_pole_that_enters_for_a_narrow_range_of_a_parameter_is_refused(function):
    with pytest.raises(UnsupportedError, match="depends on the parameters"):
        green("D", on="[0, 1]").norm2(function)


@pytest.mark.parametrize(
    "on, function, ends",
    [
        ("circle(2*pi)", "exp(cos(x))", (0, 2 * mpmath.pi)),
        ("circle(1)", "sin(4*pi*x)*exp(cos(2*pi*x) - sin(2*pi*x)/2) + 1", (0, 0.5, 1)),
        ("[1, 3]", "(3 - x)^(5/2)", (1, 3)),
    ],
)
def test_rules_for_waves_and_shifted_powers_agree_with_quadrature(on, function, ends):
    g = sp.sympify(function, {"x": x})
    expected = mpmath.quad(sp.lambdify(x, (g.diff(x) + g) ** 2, "mpmath"), ends)
    assert float(green("D + 1", on=on).norm2(function)) == pytest.approx(float(expected), rel=1e-10)


def test_a_function_is_among_the_features_at_single_values_of_a_parameter():
    a = parameter("a")
    powers = kernel("(1 + x*y)^3").norm2("x^a")
    assert [powers.subs(a, n) for n in (1, 2, 3, 4)] == [1 / sp.binomial(3, n) for n in (1, 2, 3)] + [sp.oo]
    waves = kernel("cos(a*r)").norm2("sin(x)")
    assert (waves.subs(a, 1), waves.subs(a, 2)) == (1, sp.oo)


def test_a_kernel_that_grows_exponentially_holds_functions_that_do():
    k = green("integral(exp(-x)*f'^2)", on="[0, oo)", where="f(0) = 0")
    assert k.norm2("exp(x/4) - 1") == sp.Rational(1, 8)
    assert k.norm2("exp(x/2) - 1") == sp.oo
    assert green("D - x").norm2("exp(x^2/2)") == sp.oo  # P f = 0, but the domain excludes it


@pytest.mark.parametrize("function", ["x^a", "x^a*log(x)", "x^2*(1 - x)^a", "Max(x - 1/2, 0)^a"])
def test_symbolic_powers_at_ends_and_breaks_agree_with_quadrature(function):
    a, power = parameter("a"), sp.Rational(7, 3)
    norm = green("D^2", on="[0, 1]", where=["f(0) = 0", "f'(0) = 0"]).norm2(function)
    g = sp.sympify(function.replace("Max(x - 1/2, 0)", "(x - 1/2)"), {"x": x, "a": power})
    expected = mpmath.quad(sp.lambdify(x, g.diff(x, 2) ** 2, "mpmath"), [0.5 * ("Max" in function), 1])
    assert float(norm.subs(a, power)) == pytest.approx(float(expected), rel=1e-10)
    assert norm.subs(a, sp.Rational(3, 2)) == sp.oo
