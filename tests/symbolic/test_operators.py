import pickle

import numpy as np
import pytest
import sympy as sp
from greenkern.symbolic import D, Operator, x
from greenkern.symbolic.roots import Root, roots
from greenkern.symbolic.symbols import z
from greenkern.symbolic.text.problems import parse_operator
from hypothesis import given
from hypothesis import strategies as st

coefficients = st.sampled_from([sp.S.One, sp.S(-2), x, x**2 + 1, 3 - x])
operators = st.lists(coefficients, min_size=1, max_size=3).map(Operator.from_coefficients)


@given(operators, operators)
def test_a_product_acts_as_one_operator_after_the_other(P, Q):
    u = sp.exp(x) + x**5
    assert sp.expand((P * Q)(u) - P(Q(u))) == 0
    assert parse_operator((P * Q).text).coefficients == (P * Q).coefficients


@given(operators)
def test_the_adjoint_moves_across_the_integral(P):
    u, v = x**2 * (1 - x) ** 2, x**3 * (1 - x) ** 2
    assert sp.Poly(P(u) * v - u * P.adjoint()(v), x).integrate().eval(1) == 0


def test_the_symbol_multiplies_a_wave():
    P, wave = (D + 2) ** 2 - 3 * D**3, sp.exp(5 * sp.I * x)
    assert sp.expand(P(wave) - P.symbol(5) * wave) == 0


def test_operators_pickle_with_their_factors():
    P = (D + x) * (x * D)
    assert pickle.loads(pickle.dumps(P)).parts == P.parts


@pytest.mark.parametrize(
    "polynomial",
    [z**5 - sp.sqrt(2) * z + 1, (z**2 + z + 1) ** 2 * (z**4 + z**2 + 3), z**6 + 2, z**4 - 4 * z**2 + 1],
)
def test_roots_multiply_out_to_the_polynomial(polynomial):
    product = sp.prod((z - root.evalf(40)) ** n for root, n in roots(polynomial, z).items())
    assert max(abs(c) for c in sp.Poly(product - polynomial.evalf(40), z).all_coeffs()) < 1e-35


def test_a_root_with_parameters_takes_values():
    a = sp.Symbol("a", positive=True)
    assert abs(Root(2, -a, 1, 0, 1).subs(a, 10).evalf(30) - 2) < 1e-28


def test_roots_on_which_the_plain_iteration_stalls():
    coefficients = [1, 25, -625, -15625, sp.Rational(49, 16)]
    found = np.sort_complex([complex(root) for root in roots(sp.Poly(coefficients, z).as_expr(), z)])
    assert np.allclose(found, np.sort_complex(np.roots(np.array(coefficients, float))), rtol=1e-9)
