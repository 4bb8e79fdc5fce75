import re
from pathlib import Path

import pytest
import sympy as sp
from greenkern.verification.errata import Comparison, errata
from greenkern.verification.errata.exact import hinge, minimise, tube
from scipy.optimize import minimize


@pytest.fixture(scope="module")
def found():
    return errata()


def test_each_statement_fails_as_printed_and_holds_as_repaired(found):
    assert len(found) == 30
    for erratum in found:
        assert not erratum.printed.holds and erratum.repaired.holds, erratum
        sides = (v for c in (erratum.printed, erratum.repaired) for v in (c.left, c.right))
        assert not any(sp.S(side).has(sp.Float) for side in sides), erratum


def test_the_manual_gives_the_computed_numbers(found):
    page = (Path(__file__).parents[2] / "docs" / "errata.md").read_text().replace(r"\|", "|")
    assert len(re.findall(r"^\| (?!Place|-)", page, re.MULTILINE)) == len(found)
    for erratum in found:
        assert f"`{erratum.printed}` | `{erratum.repaired}`" in page


def test_the_exact_minimiser_agrees_with_a_numerical_one():
    w, b = sp.symbols("w b")
    exact = minimise(w**2 + b**2 / 3, [tube(3 - 2 * w - b, sp.S.Half), hinge(w - 4 * b, 2)])

    def objective(v):
        return (
            v[0] ** 2
            + v[1] ** 2 / 3
            + max(abs(3 - 2 * v[0] - v[1]) - 0.5, 0)
            + 2 * max(1 - v[0] + 4 * v[1], 0)
        )

    rough = minimize(objective, [0, 0], method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-12})
    assert [exact.value, exact[w], exact[b]] == pytest.approx([rough.fun, *rough.x], abs=1e-5)


def test_an_undecided_comparison_does_not_pass_for_false():
    with pytest.raises(TypeError):
        assert Comparison("", sp.Symbol("a"), "=", 1).holds
