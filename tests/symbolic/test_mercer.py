"""Mercer expansions against the integral operator, and feature maps against the kernel."""

import numpy as np
import pytest
import sympy as sp
from greenkern.symbolic import UnsupportedError, green, kernel
from greenkern.symbolic.symbols import coordinates, x, y
from scipy import integrate

UNIT = {"on": "[0, 1]"}
CLAMPED = ["f(0) = 0", "f'(0) = 0"]


def over(function, *edges):
    return sum(
        integrate.quad(function, a, b, epsabs=1e-13)[0] for a, b in zip(edges, edges[1:], strict=False)
    )


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda: green("D", **UNIT, where=["f(0) = 0"]), "closed"),
        (lambda: green(["D", "2"], **UNIT), "closed"),
        (lambda: green("D", **UNIT, where=["integral(f) = 0"]), "closed"),
        (lambda: green("D", **UNIT, plus=["3*integral(f)^2"]), "closed"),
        (lambda: green(["D", "1"], **UNIT, where=["f(0) = f(1)"]), "closed"),
        (lambda: green("D", **UNIT, where=["f(0) = -f(1)"]), "closed"),
        (lambda: green("D^2", **UNIT, where=["f(0) = f(1) = 0"]), "closed"),
        (lambda: green("D + 2", **UNIT, plus=["4*f(0)^2"]), "equation"),
        (lambda: green("D + 2", **UNIT, plus=["f(0)^2"]), "equation"),
        (lambda: green(["D^2", "3*D"], **UNIT, where=CLAMPED), "equation"),
        (lambda: green("D", **UNIT, plus=["f(1/2)^2"]), "numbers"),
        (lambda: green("D", **UNIT, where=["f(0) = 0", "integral(f) = 0"]), "numbers"),
        (lambda: green("(1 + x)*D", **UNIT, where=["f(0) = 0"]), "numbers"),
        (lambda: kernel("exp(-r^2)", **UNIT), "numbers"),
    ],
)
def test_eigenpairs_of_the_integral_operator(make, kind):
    k, count = make(), 4
    expansion, G = k.mercer(), np.vectorize(sp.lambdify((x, y), k.expr, "math"))
    assert kind == (
        "equation" if expansion.equation is not None else "closed" if expansion.psi else "numbers"
    )
    mu = [float(value) for value in expansion.eigenvalues(count)]
    # No eigenvalue is missed: Nystrom's method finds the same leading ones.
    grid = (np.arange(120) + 0.5) / 120
    assert np.linalg.eigvalsh(G(grid[:, None], grid) / 120)[::-1][:count] == pytest.approx(
        sorted(mu, reverse=True), rel=5e-3
    )
    for value, function in zip(mu, expansion.eigenfunctions(count), strict=True):
        psi = sp.lambdify(x, function, "math")
        assert over(lambda u, psi=psi: psi(u) ** 2, 0, 0.5, 1) == pytest.approx(1, abs=1e-9)
        image = over(lambda u, psi=psi: G(0.3, u) * psi(u), 0, 0.3, 0.5, 1)
        assert image == pytest.approx(value * psi(0.3), abs=1e-10 * mu[0])
    if kind == "equation":
        for root in expansion.frequencies(count):
            at_root, beside = (abs(expansion.equation.subs(expansion.omega, root * c).n()) for c in (1, 1.01))
            assert at_root < 1e-8 * beside


def test_a_null_space_is_left_out():
    expansion = green("D^2", **UNIT).mercer()
    omega = expansion.omega
    assert expansion.equation == sp.cos(omega) * sp.cosh(omega) - 1
    assert float(expansion.frequencies(1)[0]) == pytest.approx(4.730040744862704, rel=1e-10)  # the free beam


def test_a_nearly_free_mode_is_orthogonal_to_the_null_space():
    k = green("(D^2 - 6*D + 34)*(D - 5)", on="[0, 3]", plus=["f'(3)^2", "3*f''(0)^2"])
    psi, null = (sp.lambdify(x, e, "math") for e in (k.mercer().eigenfunctions(1)[0], *k.null_space))
    size = over(lambda u: null(u) ** 2, 0, 3) ** 0.5
    assert over(lambda u: psi(u) * null(u) / size, 0, 3) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("k", "p", "q"),
    [
        (lambda: green(L="exp(-Laplacian/10)", on="circle(2)"), 0.25, 1.5),
        (lambda: green(L="exp(-Laplacian)", on="sphere"), (0.6, 0.8, 0), (0, 0.6, 0.8)),
        (lambda: kernel("exp(cos(r))", on="circle(2*pi)"), 0.25, 1.5),
    ],
)
def test_features_in_weighted_l2_give_the_kernel(k, p, q):
    k = k()
    expansion = k.mercer()
    terms = zip(expansion.eigenvalues(25), expansion.features(p, 25), expansion.features(q, 25), strict=True)
    assert float(sum(mu * u * v for mu, u, v in terms)) == pytest.approx(float(k(p, q)), rel=1e-10)


def test_the_weighted_norm_is_the_penalty():
    assert green(["D", "1"], on="circle(2)").mercer().norm2("sin(pi*x)") == pytest.approx(np.pi**2 + 1)
    assert green(L="Laplacian^2", on="sphere").mercer().norm2("x3", 3) == pytest.approx(16 * np.pi / 3)
    partial = green("D^2", **UNIT, where=CLAMPED).mercer().norm2("x^4 - 4*x^3 + 6*x^2", 8)
    assert 0 < 144 / 5 - partial < 1e-4


@pytest.mark.parametrize(
    ("k", "ends"),
    [
        (lambda: green("D + 2"), (-30, 30)),
        (lambda: green("D^2", **UNIT, plus=["f(0)^2", "2*f'(0)^2"]), (0, 1)),
        (lambda: green("(1 + x)*D", **UNIT, where=["f(1/2) = 0"]), (0, 1)),
        (lambda: green(["D^2", "1"], on="circle(1)"), (0, 1)),
        (lambda: green("D", on="circle(1)", where=["f(1/2) = 0"]), (0, 1)),
        (lambda: green(L="exp(-Laplacian)"), (-30, 30)),
        (lambda: green(L="exp(sqrt(-Laplacian))", on="circle(1)"), (0, 1)),
    ],
)
def test_feature_maps_have_the_kernel_as_inner_product(k, ends):
    k, total = k(), 0.0
    for u, v in zip(k.feature_map(0.25), k.feature_map(0.375), strict=True):
        product = sp.lambdify(x, u * v, "math")
        total += over(product, ends[0], 0.25, 0.375, 0.5, ends[1]) if (u * v).has(x) else float(u * v)
    assert total == pytest.approx(float(k(0.25, 0.375)), rel=1e-9)


def test_feature_map_of_gradients_in_the_plane():
    k, (x1, x2), radius = (
        green(["Grad^2", "sqrt(2)*Grad", "1"], on="R^2"),
        coordinates(2),
        sp.Dummy(positive=True),
    )
    square = sp.lambdify(radius, sum(u**2 for u in k.feature_map((0, 0))).subs({x1: radius, x2: 0}))
    assert over(lambda u: 2 * np.pi * u * square(u), 0, 1, 40) == pytest.approx(float(k((0, 0), (0, 0))))


def test_refusals():
    with pytest.raises(UnsupportedError, match="compact"):
        green("D + 1").mercer()
    with pytest.raises(UnsupportedError, match="subs"):
        green("D + a", **UNIT, plus=["f(0)^2"]).mercer().eigenvalues()


def test_a_gap_in_the_degrees_does_not_end_the_expansion():
    found = kernel("1 + cos(14*r)", on="circle(2*pi)").mercer().eigenvalues(4)
    assert [*map(float, found)] == pytest.approx([2 * np.pi, np.pi, np.pi])


def test_a_nearly_dependent_null_space_costs_no_digits():
    """On so short an interval the penalty is that of D^4 but for a relative 1e-5."""
    nearly, exactly = (green(P, on="[0, 1/100000]").mercer().eigenvalues(2) for P in ("(D + 1)*D^3", "D^4"))
    assert [float(a / b) for a, b in zip(nearly, exactly, strict=True)] == pytest.approx([1, 1], rel=1e-4)
