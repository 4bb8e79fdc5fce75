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


def test_a_polynomial_of_high_degree_is_left_unfactored():
    k = green("x^400*D", on="[1, 3]", where="f(1) = 0")
    assert float(k(1.001, 2)) == pytest.approx((1 - 1.001**-799) / 799, 1e-11)


def test_a_symbol_with_the_laplacian_in_an_exponent_is_refused_where_it_is_negative():
    with pytest.raises(ValueError, match="negative"):
        green(L="12^(-Laplacian) - 5")
