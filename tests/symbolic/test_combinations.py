"""New kernels from old."""

import pickle

import numpy as np
import pytest
import sympy as sp
from flint import arb, ctx
from greenkern.symbolic import GreenkernError, NoKernelError, green, kernel
from greenkern.symbolic.formulas.forms import pair

MADE = {
    "sum": lambda: kernel("exp(-r^2)") + 3 * kernel("(1 + x*y)^2"),
    "product": lambda: green("(D + 1)^2") * kernel("cos(2*r)"),
    "tensor": lambda: kernel("x^2*(3*y - x)/6", "[0, 1]").tensor(kernel("exp(-r^2)")),
    "anchored": lambda: green("D^2").reproducing([0, 2]),
    "anchored in the plane": lambda: green(L="(-Laplacian)^3", on="R^2").reproducing(
        [(0, 0), (1, 0), (2, 0), (0, 1), (1, 1), (0, 2)]
    ),
}


@pytest.mark.parametrize("name", MADE)
def test_balls_match_differences_of_exact_values(name):
    k, h = pickle.loads(pickle.dumps(MADE[name]())), sp.Rational(1, 10**8)
    d = k.domain.dimension
    p, q, first = (sp.Rational(1, 4), sp.S.Half)[:d], (sp.Rational(3, 4), sp.Rational(1, 8))[:d], (1, 0)[:d]
    mixed = sum(
        i * j * k((p[0] + i * h, *p[1:]), (q[0] + j * h, *q[1:])).evalf(50) for i in (1, -1) for j in (1, -1)
    )
    with ctx.workprec(100):
        X, Z = ([tuple(arb(float(c)) for c in point)] for point in (p, q))
        value, slope = k.form.balls(X, Z)[0, 0], k.form.balls(X, Z, first, first)[0, 0]
    assert float(value) == pytest.approx(float(k(p, q)), rel=1e-13)
    assert float(slope) == pytest.approx(float(mixed / (4 * h * h)), rel=1e-12)
    at = dict(zip(sum(pair(d), ()), p + q, strict=True))
    assert float(k.expr.subs(at)) == pytest.approx(float(value), rel=1e-13)


def test_anchoring_matches_the_penalty_with_plus_terms():
    anchored = green("D^2", "[0, 1]").reproducing([0, 1])
    direct = green("D^2", "[0, 1]", plus=["f(0)^2", "f(1)^2"])
    assert anchored(0.2, 0.7) == direct(0.2, 0.7)
    assert anchored.norm2("1 + x^2") == direct.norm2("1 + x^2") == 9
    assert anchored.penalty.to_dict() == direct.penalty.to_dict()


def test_the_anchored_thin_plate_is_positive_definite():
    k = green(L="Laplacian^2", on="R^2").reproducing([(0, 0), (1, 0), (0, 1)])
    X = [tuple(map(arb, p)) for p in np.random.default_rng(0).normal(size=(8, 2)).tolist()]
    assert np.linalg.eigvalsh(np.array(k.form.balls(X, X).tolist(), float))[0] > 1e-6
    assert k.norm2("x1 + 2*x2") == 5


def test_norms_of_sums_multiples_and_tensor_products():
    assert (kernel("exp(-r^2)") * kernel("exp(-r^2)")).norm2("exp(-2*x^2)") == 1
    assert (kernel("exp(-r)") * "c").subs(c=4).norm2("exp(-Abs(x))") == sp.Rational(1, 4)
    assert (5 * green("D^2")).norm2("exp(-x^2)") == green("D^2").norm2("exp(-x^2)") / 5
    motion = green("D", "[0, 1]", where=["f(0) = 0"])
    sheet = motion.tensor(motion)
    assert sheet.norm2("x1*x2 + x1^2*x2^2") == sp.Rational(43, 9)  # the integral of (1 + 4 x1 x2)^2
    assert sheet.norm2("x1") == sp.oo


def test_the_spectra_of_a_sum_add():
    symbol = (green("D + 1") + green("D + 2")).penalty.symbol
    assert symbol.subs(*symbol.free_symbols, 1) == 1 / (sp.Rational(1, 2) + sp.Rational(1, 5))


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (lambda: green("D^2") + green("D + 1"), NoKernelError, "null space"),
        (lambda: kernel("exp(-r)") * kernel("exp(-r)", "R^2"), GreenkernError, "domains"),
        (lambda: -1 * kernel("exp(-r)"), NoKernelError, "positive"),
        (lambda: green("D^2").reproducing([1, 1]), NoKernelError, "do not determine"),
        (lambda: green("D^2").reproducing([1]), GreenkernError, "dimension 2"),
        (lambda: MADE["tensor"]()((2, 0), (0, 0)), GreenkernError, "outside"),
    ],
)
def test_refusals_name_the_cause(make, error, cause):
    with pytest.raises(error, match=cause):
        make()


def test_an_anchored_kernel_keeps_odd_powers_of_the_distance_whole():
    k, ((x,), (y,)) = green("D^2").reproducing([0, 1]), pair(1)
    assert "Abs(x - y)**3" in str(k.expr)
    assert k.expr.subs({x: -2, y: 3}) == k(-2, 3)
