"""One-dimensional kernels, against the literature and against their defining property."""

import json
import pickle

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from flint import arb
from greenkern.symbolic import D, NoKernelError, UnsupportedError, green, r, x, y
from greenkern.symbolic.balls import ball, to_accuracy
from greenkern.symbolic.ode import checks, solving, system
from greenkern.symbolic.reading import read_penalty
from greenkern.symbolic.text import parse_formula

UNIT = "[0, 1]"
PINNED = ["f(0) = 0", "f(1) = 0"]
CLAMPED = ["f(0) = 0", "f'(0) = 0"]

# For x <= y. Covariances of classical processes, and influence functions of strings and beams.
TEXTBOOK = [
    ({"P": "D + a"}, "exp(-a*(y - x))/(2*a)"),
    ({"P": (D + sp.Symbol("a")) ** 2}, "(1 + a*(y - x))*exp(-a*(y - x))/(4*a^3)"),
    ({"P": "D^2"}, "(y - x)^3/12"),
    ({"P": ["D^2", "a^2"]}, "exp(-a*(y - x)/sqrt(2))*sin(a*(y - x)/sqrt(2) + pi/4)/(2*a^3)"),
    ({"P": "D + a", "on": "[0, oo)", "where": "f(0) = 0"}, "sinh(a*x)*exp(-a*y)/a"),
    ({"P": "D", "on": "[0, b]", "where": "f(0) = f(b) = 0"}, "x*(b - y)/b"),
    ({"P": ["D", "a"], "on": "[0, b]"}, "cosh(a*x)*cosh(a*(b - y))/(a*sinh(a*b))"),
    ({"P": "D^2", "on": UNIT, "where": CLAMPED}, "x^2*(3*y - x)/6"),
    ({"P": "integral(f''^2) + f(0)^2 + f'(0)^2", "on": UNIT}, "1 + x*y + x^2*(3*y - x)/6"),
    ({"L": "-D^2 - k^2", "on": UNIT, "where": PINNED}, "sin(k*x)*sin(k*(1 - y))/(k*sin(k))"),
    ({"L": "-D^2", "on": UNIT, "where": ["f'(0) = c*f(0)", "f'(1) = 0"]}, "x + 1/c"),
    ({"L": "D^4", "on": UNIT, "where": [*PINNED, "f''(0) = f''(1) = 0"]}, "x*(1 - y)*(2*y - x^2 - y^2)/6"),
    ({"P": "D + a", "on": "circle(2*pi)"}, "cosh(a*(y - x - pi))/(2*a*sinh(pi*a))"),
    ({"P": "D^2", "on": "circle(1)"}, "-bernoulli(4, y - x)/24"),
    ({"P": "x*D", "on": "[1, 2]", "where": "f(1) = 0"}, "1 - 1/x"),
    ({"P": "x^(1/4)*D", "on": UNIT, "where": "f(0) = 0"}, "2*sqrt(x)"),
    ({"P": ["sqrt(x)*D", "sqrt(x)", "n/sqrt(x)"], "on": "[0, oo)"}, "besseli(n, x)*besselk(n, y)"),
]


def number(expr, values=None):
    return float(to_accuracy(lambda: ball(expr, values)).real)


@pytest.mark.parametrize(("problem", "formula"), TEXTBOOK, ids=str)
def test_textbook_kernels(problem, formula):
    k, want = green(**problem), parse_formula(formula, [x, y])
    values = dict(zip(k.parameters, (sp.Rational(7, 5), sp.Rational(9, 4)), strict=False))
    p, q = (sp.Rational(n, 7) + int(problem.get("on") == "[1, 2]") for n in (2, 5))
    expected = pytest.approx(number(want, {**values, x: p, y: q}), rel=1e-14)
    assert number(k(p, q), values) == expected
    assert number(k.expr, {**values, x: q, y: p, r: q - p}) == expected
    assert sp.count_ops(k.expr) <= 1.5 * sp.count_ops(want) + 8
    assert not k.expr.has(sp.I)


# Each with a function that obeys the constraints.
REPRODUCED = [
    ({"P": ["D^2 + D + 2", "D - 1"], "on": "[1, 2]", "where": "f'(1) = 2*f(1)",
      "plus": "3*(f(2) - f(3/2))^2"}, "exp(2*x)"),
    ({"P": ["D^3", "D", "1"], "on": UNIT, "where": "integral(x*f) = 0"}, "x^2 - 1/2"),
    ({"P": "D^3 + D + 1", "on": UNIT, "where": "f(0) = 0"}, "sin(x)"),
    ({"P": "D^2 + 1", "on": UNIT, "where": "f'(1/2) = 0"}, "cos(3*x - 3/2)"),
    ({"P": "D^2 + 1", "on": "circle(2*pi)", "plus": "f(1)^2"}, "cos(2*x) + sin(x)"),
    ({"P": "D^2", "on": "circle(1)", "plus": "integral(f)^2"}, "2 + cos(2*pi*x)"),
    ({"P": "D^2", "where": "f(0) = 0"}, "x*exp(-x^2) + 3*x"),
    ({"P": "(D + 1)*D", "on": "[0, oo)", "plus": "f'(0)^2"}, "1 + exp(-2*x)"),
    ({"P": ["D", "1"], "on": "(-oo, 1]", "plus": "integral(exp(x)*f)^2"}, "exp(2*x)"),
    ({"P": "D + 1/1000000000", "on": UNIT}, "cos(x)"),
    ({"P": "integral(f'^2 - 9*f^2)", "on": UNIT, "where": PINNED}, "x*(1 - x)"),
    ({"P": "(x*D)^2", "on": "[1, 2]"}, "x^3"),
    ({"P": "exp(x)*D", "on": "[0, oo)", "where": "f(0) = 0"}, "1 - exp(-3*x)"),
    ({"P": "x*D", "on": "[1, 2]", "where": "integral(f) = 0"}, "x - 3/2"),
    ({"P": ["D", "sqrt(x)"], "on": "[0, oo)"}, "exp(-x)"),
]  # fmt: skip


@pytest.mark.parametrize(("problem", "function"), REPRODUCED, ids=str)
def test_the_penalty_reproduces_values(problem, function):
    """<f, sum of beta_i G(., y_i)> = sum of beta_i f(y_i), by quadrature of P f P G, with no use of L."""
    k, f = green(**problem), parse_formula(function, [x])
    penalty, m = k.penalty, k.penalty.order
    ends = (0, *k.domain.sizes)[-2:]
    a, b = (float(np.clip(float(end), -20, 20)) for end in ends)
    centres = max(a, min(0, b - 1)) + np.linspace(0.13, 0.9, len(k.null_space) + 1)
    T = np.array([[number(n, {x: arb(c)}) for c in centres] for n in k.null_space]).reshape(-1, len(centres))
    beta = np.linalg.svd(T)[2][-1] if k.null_space else np.ones(1)

    marks = sorted({a, b, *centres, *map(float, k.form.breaks), *np.arange(np.ceil(a), b, 2)})
    nodes, weights = np.polynomial.legendre.leggauss(14)
    points = np.concatenate([(p + q + (q - p) * nodes) / 2 for p, q in zip(marks, marks[1:], strict=False)])
    weights = np.concatenate([(q - p) * weights / 2 for p, q in zip(marks, marks[1:], strict=False)])

    def u(at, order):
        X, Z = ([(arb(float(c)),) for c in cs] for cs in (at, centres))
        return np.array(to_accuracy(lambda: k.form.balls(X, Z, (order,))).tolist(), float) @ beta

    def sampled(expr, at=points):
        return np.array([float(v) for v in map(sp.lambdify(x, expr, "mpmath"), map(mp.mpf, at))])

    jets, total = [u(points, order) for order in range(m + 1)], 0.0
    for q in penalty.terms:
        Pu = sum(sampled(c) * jet for c, jet in zip(q.of.coefficients, jets, strict=False))
        total += weights @ (sampled(q.weight * q.of(f)) * Pu)
    for q in penalty.plus:
        of_f = sum(c * f.diff(x, n).subs(x, at) for c, n, at in q.of.points) + weights @ sampled(
            q.of.density * f
        )
        of_u = sum(c * u([at], n)[0] for c, n, at in q.of.points) + weights @ (
            sampled(q.of.density) * jets[0]
        )
        total += float(q.weight * of_f * of_u)
    assert total == pytest.approx(beta @ sampled(f, centres), abs=1e-9)
    assert number(k(centres[0], centres[-1])) == pytest.approx(
        float(to_accuracy(lambda: k.form.balls([(arb(centres[0]),)], [(arb(centres[-1]),)]))[0, 0]), rel=1e-12
    )


@pytest.mark.parametrize(
    ("problem", "null_space"),
    [
        ({"P": "D + 1", "on": "[0, oo)"}, [sp.exp(-x)]),
        ({"P": "D - 1", "on": "[0, oo)"}, []),
        ({"P": "D^2", "on": UNIT, "where": "f(1/2) = 0"}, [x - sp.S.Half]),
        ({"P": "D^2 + 1", "on": "circle(2*pi)"}, [sp.cos(x), sp.sin(x)]),
        ({"P": "D^2 + 1", "on": "circle(6)"}, []),
        ({"L": "-D^2 - pi^2", "on": UNIT, "where": PINNED}, [sp.sin(sp.pi * x)]),
        ({"P": "D + 800", "on": UNIT, "plus": "f(1)^2"}, []),
        ({"P": "D + x"}, [sp.exp(-(x**2) / 2)]),
        ({"P": "D - x"}, []),
    ],
    ids=str,
)
def test_null_spaces(problem, null_space):
    assert list(green(**problem).null_space) == null_space


def test_natural_conditions():
    natural = green(["D^2", "a*D"], on=UNIT, where="f(0) = 0", plus="c*f(1)^2").penalty.natural
    assert [str(c) for c in natural] == ["f''(0)", "f'''(1) - a^2*f'(1) - c*f(1)", "f''(1)"]


def test_substitution_is_right_where_the_formula_is_zero_over_zero():
    general = green("(D + a)*(D + b)")
    assert general.subs(a=2, b="2")(0, 1) == 3 * sp.exp(-2) / 32
    assert general.subs(b="a").expr == green("(D + a)^2").expr
    assert general.subs({"a": 0, "b": 0}).null_space == (1, x)


def test_the_hermite_kernel_has_the_oscillator_s_spectrum():
    """G(0, 0) is the sum of h_n(0)^2 / (2 n + 1) over the Hermite functions."""
    series = mp.nsum(lambda j: mp.binomial(2 * j, j) / 4**j / (4 * j + 1), [0, mp.inf], method="levin")
    assert number(green(["D", "x"])(0, 0)) == pytest.approx(float(series / mp.sqrt(mp.pi)), rel=1e-10)


def test_a_value_at_an_end_where_the_formula_is_indeterminate():
    k = green(["D", "x^2"], on="[0, oo)")
    assert number(k(0, 1)) == pytest.approx(number(k("10^-30", 1)), rel=1e-14)


@pytest.mark.parametrize(
    ("problem", "reason"),
    [
        ({"L": "D^2"}, "negative"),
        ({"L": "(D^2 + 1)*(D^2 + 2)"}, "negative"),
        ({"L": "-D^2 - 10", "on": UNIT, "where": PINNED}, "negative"),
        ({"L": "-D^2 - 2", "on": "circle(2*pi)"}, "negative"),
        ({"P": "integral(f'^2 + f^2) - 2*f(0)^2", "on": "[0, oo)"}, "negative"),
        ({"L": "1 + D - D^2"}, "self-adjoint"),
        ({"L": "D^4", "on": UNIT, "where": [*PINNED, "f'''(0) = f''(1) = 0"]}, "self-adjoint"),
        ({"L": "1 - D^2", "on": UNIT}, "boundary conditions"),
        ({"P": "D - D"}, "zero"),
        ({"P": "2"}, "order 0"),
        ({"P": "D", "on": UNIT, "where": "f(0) = 1"}, "homogeneous"),
        ({"P": "D", "on": UNIT, "where": "f'(0) = 0"}, "not bounded"),
        ({"P": "D", "on": UNIT, "where": "f(2) = 0"}, "outside"),
        ({"P": "D", "on": "[1, 0]"}, "empty"),
        ({"P": ["D", "1"], "where": "integral(f) = 0"}, "not bounded"),
        ({"P": "x*D", "on": UNIT, "where": "f(0) = 0"}, "singular"),
        ({"P": "x*D", "on": "[-1, 1]"}, "singular"),
    ],
    ids=str,
)
def test_refusals_give_the_reason(problem, reason):
    with pytest.raises(NoKernelError, match=reason):
        green(**problem)


@pytest.mark.parametrize(
    "fault", [lambda X: X * (1 + arb(2) ** -80), lambda X: X[::-1]], ids=["scaled", "permuted"]
)
def test_a_wrong_solution_is_withheld(monkeypatch, fault):
    solved = system.System.solved
    monkeypatch.setattr(system.System, "solved", lambda *args: (fault(solved(*args)[0]), None))
    with pytest.raises(UnsupportedError, match="failed its check"):
        solving.solve(read_penalty(["D", "1"], UNIT, where="f(0) = 0"))


def test_the_checks_of_a_formula_can_fail():
    k = green("D^2", on=UNIT, where=CLAMPED)
    right = x**2 * (3 * y - x) / 6
    assert k.check.startswith("exactly") and checks.holds_exactly(k.form, right, ())
    assert not checks.holds_exactly(k.form, right + x**2 * y**2, ())
    assert not checks.agrees(k.form, k.expr * (1 + sp.Rational(1, 10**30)))


@pytest.mark.parametrize("problem", [problem for problem, _ in TEXTBOOK[::2] + REPRODUCED[::2]], ids=str)
def test_a_kernel_comes_back_from_text_and_from_a_pickle(problem):
    k = green(**problem)
    assert green(**json.loads(json.dumps(k.penalty.to_dict()))).penalty == k.penalty
    assert pickle.loads(pickle.dumps(k)).penalty == k.penalty


@pytest.mark.parametrize("a", [200, 3000])
def test_a_minor_of_size_exp_minus_2a_is_not_taken_for_zero(a):
    k = green("D - a", on="[0, 1]", where="f(0) = 0").subs(a=a)
    assert k.null_space == ()
    at = sp.Rational(1, a)
    assert float(k(at, at)) == pytest.approx(float(sp.exp(2) - 1) / (2 * a), rel=1e-13)


def test_an_entry_that_cancels_to_exp_minus_450_is_not_taken_for_zero():
    assert green("D - x", on="[0, 30]", where="f(0) = 0").null_space == ()


def test_a_null_space_that_precision_cannot_settle_is_refused():
    with pytest.raises(UnsupportedError, match="null space"):
        green("D - x", on="[0, 3000]", where="f(0) = 0")


def test_a_coefficient_that_may_vanish_inside_is_noted():
    k = green("(x - a)*D", on="[0, 3]", where=["f(0) = 0"])
    assert any("no zero of x - a" in note for note in k.notes)
    assert k.subs(a=4)(2, 3) == sp.integrate((x - 4) ** -2, (x, 0, 2))
    with pytest.raises(NoKernelError, match="singular inside"):
        k.subs(a=1)
    assert green("(x + a)*D", on="[0, 3]", where=["f(0) = 0"]).notes == ()


def test_a_penalty_that_changes_form_with_a_parameter_is_refused():
    with pytest.raises(UnsupportedError, match="in pieces"):
        green("D", on="[0, 1]", plus="Max(0, a - 10)*f(0)^2")


def test_what_was_assumed_at_a_singular_end_is_noted():
    k = green("x^(a/100)*D", on="[0, 1]", where=["f(0) = 0"])
    assert any("behave at 0" in note for note in k.notes)
    with pytest.raises(NoKernelError):
        k.subs(a=60)


def test_a_periodic_weight_is_integrated_across_the_poles_of_the_tangent():
    k = green("integral((2 + sin(x))*f'^2)", on="[0, 10]", where="f(0) = 0")
    expected = mp.quad(lambda u: 1 / (2 + mp.sin(u)), [0, 2, 4, 6, 7])
    assert float(k(7, 8)) == pytest.approx(float(expected), rel=1e-12)


def test_a_singular_end_that_is_regular_for_some_parameters_is_not_denied_a_kernel():
    with pytest.raises(UnsupportedError, match="depends on the parameters"):
        green("integral(x^a*f'^2)", on="[0, 1]", where="f(0) = 0")


@pytest.mark.parametrize(
    "problem",
    [{"L": "a - 200 - D^2"}, {"P": "integral(f'^2) - 100*a*f(1)^2", "on": "[0, 1]", "where": "f(0) = 0"}],
)
def test_values_near_one_do_not_deny_a_kernel_for_distant_ones(problem):
    with pytest.raises(UnsupportedError, match="there is a kernel for a = 1"):
        green(**problem)
