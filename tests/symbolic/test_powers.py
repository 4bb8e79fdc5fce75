"""Exact values where an exponent is a long fraction."""

import math

import pytest
from greenkern.symbolic import green, kernel


def test_a_formula_with_a_long_exponent():
    assert float(kernel("exp(-r^0.999999999)")(0, 12)) == pytest.approx(math.exp(-(12**0.999999999)), 1e-13)


def test_a_variable_coefficient_with_a_long_exponent():
    a = 0.750000001
    k = green("x*D - a", on="[1, 2]", plus="f(1)^2").subs(a=a)
    want = (1.5 * 1.75) ** a * (1 + (1 - 1.5 ** (-2 * a - 1)) / (2 * a + 1))
    assert float(k(1.5, 1.75)) == pytest.approx(want, 1e-13)
