"""From kernels to penalties."""

import json

import mpmath
import pytest
import sympy as sp
from greenkern.symbolic import UnsupportedError, green, kernel
from greenkern.symbolic.domains import LINE
from greenkern.symbolic.formulas import inverse
from greenkern.symbolic.formulas.reading import form_of, parse_kernel
from greenkern.symbolic.formulas.stationary import stationary_penalties
from greenkern.symbolic.formulas.transforms import spectrum
from greenkern.symbolic.reading import read_penalty
from greenkern.symbolic.symbols import r, s


def read_formula(formula):
    """The form of a formula on the line, positive definite or not."""
    return form_of(parse_kernel(formula, LINE), LINE)


@pytest.mark.parametrize(
    ("formula", "d"),
    [
        ("(1 + r + r^2/3)*exp(-r)", 1),
        ("r^3*exp(-2*r)*cos(r)", 1),
        ("exp(-r)*sin(r)/r", 3),
        ("r^2*exp(-r^2)", 3),
        ("exp(-r^2)*cos(3*r)", 1),
        ("1/((1 + r^2)^3*(4 + r^2)^4)", 3),
        ("(2 + r^2)^(-20/3)", 1),
        ("1/cosh(2*r)", 1),
    ],
)
def test_transforms_match_quadrature(formula, d):
    expr, k = read_formula(formula).formula, 0.7
    profile = sp.lambdify(r, expr, "mpmath")
    wave = {1: lambda u: 2 * mpmath.cos(k * u), 3: lambda u: 4 * mpmath.pi * u * mpmath.sin(k * u) / k}[d]
    want = mpmath.quad(lambda u: profile(u) * wave(u), [0, 1, 3, 10, 30, 90])
    assert complex(spectrum(expr, d).subs(s, k * k)) == pytest.approx(float(want), rel=1e-10)


@pytest.mark.parametrize(
    ("formula", "on", "symbol"),
    [
        ("exp(-r/l)", "R^2", "l/(2*pi)*(1/l^2 + s)^(3/2)"),
        ("r^(1/3)*besselk(1/3, r)", "R", "(1 + s)^(5/6)/(2^(1/3)*sqrt(pi)*gamma(5/6))"),
        ("exp(-r^2/2)", "R^3", "exp(s/2)/(2*pi)^(3/2)"),
        ("1/(1 + r^2)", "R", "exp(sqrt(s))/pi"),
        ("exp(-sqrt(3)*r/2)*sin(r/2 + pi/6)/sqrt(3)", "R", "1 + s + s^2"),
        ("2*exp(-r) - exp(-2*r)", "R", "(s + 1)*(s + 4)/12"),
    ],
)
def test_symbols_of_the_textbook_kernels(formula, on, symbol):
    got, want = kernel(formula, on).penalty.symbol, sp.sympify(symbol)
    values = {"s": 0.37, "l": 1.3}
    got, want = (float(e.subs({v: values[v.name] for v in e.free_symbols})) for e in (got, want))
    assert got == pytest.approx(want, rel=1e-12)


def test_a_rational_spectrum_is_factorised():
    (P,) = kernel("(1 + r)*exp(-r)").penalty.P
    assert P.coefficients == (sp.S.Half, 1, sp.S.Half)


@pytest.mark.parametrize(
    "problem",
    [
        {"P": ["D"], "on": "[0, b]", "where": ["f(0) = 0", "f(b) = 0"], "plus": []},
        {"P": ["D^2"], "on": "[0, 1]", "where": [], "plus": ["f(0)^2", "f'(0)^2"]},
        {"P": ["D"], "on": "[0, 1]", "where": ["integral(f) = 0"], "plus": []},
        {"P": ["D"], "on": "R", "where": ["f(0) = 0"], "plus": []},
        {"P": ["D + 2"], "on": "[0, oo)", "where": ["f(0) = 0"], "plus": []},
        {"P": ["D"], "on": "circle(1)", "where": ["integral(f) = 0"], "plus": []},
    ],
)
def test_the_penalty_of_a_derived_formula_is_the_original(problem):
    assert kernel(green(**problem).expr, problem["on"]).penalty.to_dict() == problem


@pytest.mark.parametrize(
    ("formula", "on"),
    [("1 - r", "[0, 1]"), ("x/y", "[1, 2]"), ("sin(x)*sin(1 - y)", "[0, 1]"), ("(1 + r)*exp(-r)", "[0, 2]")],
)
def test_the_penalty_as_text_gives_the_kernel_back(formula, on):
    k = kernel(formula, on)
    back = green(**json.loads(json.dumps(k.penalty.to_dict())))
    p, q = (k.domain.a + sp.Rational(n, 7) for n in (5, 2))
    assert float(back(p, q)) == pytest.approx(float(k(p, q)), rel=1e-13)


def test_a_quotient_of_operators_reads_back():
    penalty = kernel("1/(1 + r^2)", "R^2").penalty
    assert read_penalty(**penalty.to_dict()).symbol == penalty.symbol


def test_a_wronskian_is_recognised():
    penalty = kernel("pi*(airybi(x) - sqrt(3)*airyai(x))*airyai(y)", "[0, oo)").penalty
    assert penalty.L.coefficients == (penalty.domain.coordinates[0], 0, -1)


def test_a_wrong_candidate_is_rejected(monkeypatch):
    wrong = list(stationary_penalties(read_formula("1.000000001*exp(-7*r)"), LINE))
    monkeypatch.setattr(inverse, "stationary_penalties", lambda *_: wrong)
    with pytest.raises(UnsupportedError, match="another kernel"):
        inverse.invert(read_formula("exp(-7*r)"), LINE)


def test_a_kernel_without_an_operator_still_works():
    k = kernel("exp(-r^(3/2))")
    with pytest.raises(UnsupportedError, match="Fourier transform"):
        _ = k.penalty
    assert k(0, 1) == sp.exp(-1)
    assert "No operator was found" in k.derivation.markdown()


def test_the_derivation_runs_from_the_kernel_to_its_norm():
    titles = [step.title for step in kernel("x", "[0, 1]").derivation.steps]
    assert titles[:5] == [
        "The kernel",
        "The operator",
        "Constraints and boundary terms",
        "The penalty",
        "The norm",
    ]


@pytest.mark.parametrize(
    ("formula", "on", "eigenvalue", "mu"),
    [
        ("(3/4)/(5/4 - cos(2*pi*r/3))", "circle(3)", (4 * sp.pi / 3) ** 2, 3 / 4),
        ("1/sqrt(5/4 - t)", "sphere", 6, float(sp.pi) / 5),
        ("(3/4)/(5/4 - t)^(3/2)", "sphere", 6, float(sp.pi)),
    ],
)
def test_poisson_kernels_have_geometric_eigenvalues(formula, on, eigenvalue, mu):
    """Each is a generating function at 1/2; mu is its eigenvalue of degree 2."""
    assert float(1 / kernel(formula, on).penalty.symbol.subs(s, eigenvalue)) == pytest.approx(mu, rel=1e-13)
