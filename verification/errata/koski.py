"""Examples for T. Koski, "Lecture Notes 5: Regularization for SVM and Representer Theorem"."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import sympy as sp
from sympy import Rational

from .andras import HALF, Data, a, affine, b, exponential, linear, projected_norm2, w, x
from .erratum import Comparison, Erratum
from .exact import Term, form, hinge, minimise, value_at

erratum = partial(Erratum, "Koski (2005)")


def hinges(f: Any, data: Data, weight: Any = None) -> list[Term]:
    """The hinge losses of f, averaged unless a weight is given."""
    return [hinge(y * f.subs(x, p), weight or Rational(1, len(data))) for p, y in data]


def weighted(weights: Sequence[Any], left: Sequence[Any], right: Sequence[Any]) -> Any:
    return sum(m * u * v for m, u, v in zip(weights, left, right, strict=True))


def risks() -> Iterator[Erratum]:
    pairs = [(1, 1), (-1, -1), (1, -1)]
    mistakes = sum(h * y < 0 for h, y in pairs)
    yield erratum(
        "0-1 loss",
        "The two cases are exchanged, and the test is on h(x).",
        "Predictions (1, -1, 1) of the labels (1, -1, -1)",
        Comparison("total loss = mistakes", sum(h == y for h, y in pairs), "=", mistakes),
        Comparison("total loss = mistakes", sum(h != y for h, y in pairs), "=", mistakes),
    )
    apart = sp.S(sum(abs(h - y) for h, y in pairs))
    yield erratum(
        "0-1 loss",
        "For labels +-1 the loss is |h - y|/2.",
        "Predictions (1, -1, 1) of the labels (1, -1, -1)",
        Comparison("total loss = mistakes", apart, "=", mistakes),
        Comparison("total loss = mistakes", apart / 2, "=", mistakes),
    )

    line, pair = w * x + b, [(-1, -1), (1, 1)]
    alternating = minimise(0, hinges(line, [(-1, 1), (0, -1), (1, 1)]))
    steep, steeper = (value_at({w: sp.S(v), b: sp.S(0)}, 0, hinges(line, pair)) for v in (1, 2))
    yield erratum(
        "Ill-posedness",
        "The minimiser may fail to be unique, but need not.",
        "x = (-1, 0, 1), y = (1, -1, 1), and then x = y = (-1, 1)",
        Comparison("corners of the bounded set of minimisers > 1", len(alternating.corners), ">", 1),
        Comparison("risk of x + risk of 2x = 0", steep + steeper, "=", 0),
    )

    lam = sp.S(4)
    wanted = minimise(lam * w**2 / 2, hinges(line, pair))[w]
    dropped = minimise(w**2 / 2, hinges(line, pair))[w]
    svm = minimise(w**2 / 2, hinges(line, pair, 1 / (len(pair) * lam)))[w]
    yield erratum(
        "L1SVM risk",
        "The factor lambda has been dropped. With it, the risk is that of the SVM with C = 1/(l lambda).",
        "K = xz, x = y = (-1, 1), lambda = 4",
        Comparison("slope = slope under lambda", dropped, "=", wanted),
        Comparison("slope of the SVM = slope under lambda", svm, "=", wanted),
    )

    data = [(1, -1), (3, 1)]
    least = minimise(HALF * w**2 / 2, hinges(line, data)).value

    def attains(weights: Sequence[Any], bias: Any) -> Comparison:
        f = sum(v * linear(p, x) for v, (p, _) in zip(weights, data, strict=True)) + bias
        risk = minimise(HALF * form(linear, [p for p, _ in data], weights) / 2, hinges(f, data)).value
        return Comparison("least risk in this form = least risk", risk, "=", least)

    yield erratum(
        "f_SVM, f*",
        "The bias b of the hinge loss stays, outside the span, and makes the weights sum to zero.",
        "K = xz, x = (1, 3), y = (-1, 1), lambda = 1/2",
        attains([a, w], 0),
        attains([a, -a], b),
    )


def spaces() -> Iterator[Erratum]:
    mu, unit = [HALF], [1]
    inner = weighted(mu, unit, unit)
    yield erratum(
        "Weighted norm",
        "The weights are mu_i, as in the inner product, not their squares.",
        "mu_1 = 1/2, v the first unit vector",
        Comparison("|v|^2 = <v, v>", sum(m**2 * v**2 for m, v in zip(mu, unit, strict=True)), "=", inner),
        Comparison("|v|^2 = <v, v>", sum(m * v**2 for m, v in zip(mu, unit, strict=True)), "=", inner),
    )

    psi, inverse = [1], [1 / m for m in mu]
    section, value = [m * p for m, p in zip(mu, psi, strict=True)], weighted([1], unit, psi)
    stray = [m * v for m, v in zip(mu, unit, strict=True)]
    yield erratum(
        "Construction (3)",
        "The middle sum has one factor mu_i too many. Both ends are right.",
        "mu_1 = 1/2, phi = psi_1, psi_1(z) = 1",
        Comparison("middle sum = phi(z)", weighted(inverse, section, stray), "=", value),
        Comparison("middle sum = phi(z)", weighted(inverse, section, unit), "=", value),
    )

    # K(z, .) is the constant 1, so its squared norm has to be K(z, z).
    mu, split = [HALF, HALF], [a, 1 - a]
    norm2, diagonal = weighted([1 / m for m in mu], split, split), weighted(mu, [1, 1], [1, 1])
    yield erratum(
        "Inner product on H_a",
        "The psi_i must be independent. Otherwise take the coefficients of least norm.",
        "psi_1 = psi_2 = 1, mu = (1/2, 1/2); K(z, .) = 1, written first as psi_1",
        Comparison("|K(z, .)|^2 = K(z, z)", norm2.subs(a, 1), "=", diagonal),
        Comparison("|K(z, .)|^2 = K(z, z)", minimise(norm2).value, "=", diagonal),
    )

    yield erratum(
        "Any kernel",
        "The kernel must be positive semidefinite.",
        "K(., 0) - K(., 1) for K = |x - z|, and then for K = exp(-|x - z|)/2",
        Comparison("squared norm >= 0", form(lambda p, q: abs(p - q), [0, 1], [1, -1]), ">=", 0),
        Comparison("squared norm >= 0", form(exponential, [0, 1], [1, -1]), ">=", 0),
    )

    def norm_formula(f: Any) -> Comparison:
        whole, in_span = projected_norm2(f, affine, [0, 1]), projected_norm2(f, affine, [0])
        return Comparison(f"|f|^2 = a' K a for f = {f}", whole, "=", in_span)

    yield erratum(
        "Norm formula",
        "It holds for f*, which lies in the span, not for every f.",
        "K = 1 + xz, x_1 = 0",
        norm_formula(1 + x),
        norm_formula(affine(x, 0)),
    )


def errata() -> Iterator[Erratum]:
    yield from risks()
    yield from spaces()
