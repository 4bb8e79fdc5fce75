import numpy as np
import pytest
from greenkern.symbolic import green
from greenkern.verification import check_theorem_3_2

BRIDGE = {"P": "D", "on": "[0, b]", "where": ["f(0) = 0", "f(b) = 0"]}


@pytest.mark.parametrize(
    ("problem", "formula"),
    [
        (BRIDGE, "x*(b - y)/b"),
        ({"P": "D^2", "on": "[0, 1]"}, "x^2*(3*y - x)/6"),  # another representative
        ({"L": "Laplacian^2", "on": "R^2"}, "r^2*(log(r) + 5)/(8*pi)"),
        ({"L": "-Laplacian*exp(-Laplacian/4)", "on": "R^2"}, "-(expint(1, r^2) + log(r^2))/(4*pi)"),
        (
            {"L": "Laplacian^2 - Laplacian/8", "on": "sphere"},  # two logarithms cancel on the diagonal
            "-2*(log(1 - t) + pi*hyper([1/2 + 8^(-1/2), 1/2 - 8^(-1/2)], [1], (1 + t)/2)/cos(pi/sqrt(8)))/pi",
        ),
    ],
)
def test_a_right_formula_is_accepted(problem, formula):
    assert check_theorem_3_2(green(**problem), claimed=formula, loss="epsilon_insensitive")


@pytest.mark.parametrize(
    ("problem", "formula", "diagnosis"),
    [
        (BRIDGE, "2*x*(b - y)/b", "off by a factor of 2"),
        (BRIDGE, "x*(b - y)", "off by a factor of b"),
        (BRIDGE, "(1 + 10^-20)*x*(b - y)/b", "off by a factor of 1"),
        (BRIDGE, "y*(b - x)/b", "right with x and y swapped"),
        (BRIDGE, "x", "breaks f(b) = 0"),
        ({"P": "D", "on": "[0, 1]", "where": ["f(0) = 0"]}, "x*(1 - y)", "breaks f'(1) = 0"),
        ({"P": "D"}, "r/2", "the sign is wrong"),
        ({"L": "Laplacian^2", "on": "R^2"}, "r^2*log(r)", "off by a factor of 8*pi"),
        ({"P": "D + 1"}, "Piecewise((exp(-r)/2, r < 10), (0, True))", ""),
    ],
)
def test_a_wrong_formula_is_refuted_and_diagnosed(problem, formula, diagnosis):
    verdict = check_theorem_3_2(green(**problem), claimed=formula, solver="dense")
    assert verdict.status == "refuted" and verdict.distance > verdict.tolerance
    assert verdict.witness.diagnosis.startswith(diagnosis)


def test_the_witness_can_be_checked_by_hand():
    witness = check_theorem_3_2(green("D^2"), claimed="r^3/12 + r^4", solver="dense").witness
    w, x = np.array(witness.weights), np.array(witness.points)[:, 0]
    r = np.abs(x[:, None] - x)
    assert len(w) == 3 and np.allclose([w.sum(), w @ x], 0)
    assert [witness.right, witness.claimed] == pytest.approx([w @ r**3 @ w / 12, w @ (r**3 / 12 + r**4) @ w])


def test_a_formula_that_is_no_symmetric_finite_function_is_refuted():
    assert check_theorem_3_2(green("D + 1"), claimed="1/r").status == "refuted"
    assert "symmetric" in check_theorem_3_2(green("D", on="circle(1)"), claimed="r").detail


def test_a_stray_parameter_is_refused():
    with pytest.raises(ValueError, match="parameter c"):
        check_theorem_3_2(green("D + a"), claimed="exp(-c*r)")


def test_a_parameter_may_be_an_exponent():
    matern = green(L="(a^2 - Laplacian)^(nu + 1/2)")
    assert check_theorem_3_2(matern, claimed="(r/(2*a))^nu*besselk(nu, a*r)/(sqrt(pi)*gamma(nu + 1/2))")
