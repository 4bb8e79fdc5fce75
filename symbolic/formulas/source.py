"""Kernels that are given by a formula or by features."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy as sp

from ..derivation import Derivation, Equation, Step, Tex, Text
from ..domains import Domain
from ..errors import ParseError, UnsupportedError
from ..kernel import Kernel, Source
from ..penalty import Penalty
from ..symbols import Values, parameters_of
from ..text.problems import parse_domain
from .definiteness import Evidence, require_kernel
from .forms import Features, Radial, TwoPoint
from .reading import features_form, form_of, parse_kernel, read_features


def kernel(
    formula: Any = None, on: Any = "R", *, variables: Any = None, features: Any = None, weights: Any = None
) -> Kernel:
    """The kernel with a given formula, or the sum of weights[i] * features[i](p) * features[i](q).

    The formula is in the distance r; in x and y, read for x <= y; in dot = p . q, or x1.. and y1.., on R^d;
    or in t = cos(angle) on the sphere. On the circle r is (x - y) mod period. On the diagonal it means its
    limit. `variables` renames them: one name for r (or t), two for x and y, or a dict such as {"u": "dot"}.

    A formula that is not positive semidefinite raises NotAKernelError, with a witness. The operator is
    found only when `.penalty` is asked for, and a kernel without one still works.

    >>> kernel("exp(-r/l)").subs(l=2)(0, 1)
    exp(-1/2)
    >>> kernel("x", on="[0, 1]").penalty.to_dict()
    {'P': ['D'], 'on': '[0, 1]', 'where': ['f(0) = 0'], 'plus': []}
    >>> kernel(features=["1", "x", "x^2"], weights=[1, 2, 1]).expr
    x**2*y**2 + 2*x*y + 1
    """
    if (formula is None) == (features is None):
        raise ParseError("give either a formula or features")
    if (weights if features is None else variables) is not None:
        raise ParseError("weights go with features, and variables with a formula")
    domain = parse_domain(on)
    if features is None:
        return from_formula(parse_kernel(formula, domain, variables), domain)
    return from_features(*read_features(features, weights, domain), domain)


@lru_cache(maxsize=128)
def from_formula(expr: sp.Expr, domain: Domain) -> Kernel:
    if expr.has(sp.nan, sp.zoo):
        raise UnsupportedError(
            "the formula is 0/0 or infinite at these values; give its limit as a new formula"
        )
    form = form_of(expr, domain)
    return Kernel(domain, form, (), Formula(expr, form, domain, require_kernel(expr, form, domain)))


def from_features(features: tuple[sp.Expr, ...], weights: tuple[sp.Expr, ...], domain: Domain) -> Kernel:
    form = features_form(features, weights, domain)
    return Kernel(domain, form, (), FeatureMap(form, domain))


@dataclass(frozen=True)
class Formula(Source):
    expr: sp.Expr
    form: Radial | TwoPoint
    domain: Domain
    evidence: Evidence

    @property
    def penalty(self) -> Penalty:
        from .inverse import invert

        return invert(self.form, self.domain).penalty

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        return parameters_of(self.expr, *self.domain.sizes)

    @property
    def check(self) -> str:
        return self.evidence.check

    @property
    def notes(self) -> tuple[str, ...]:
        return self.evidence.notes

    def subs(self, values: Values) -> Kernel:
        return from_formula(self.expr.xreplace(values), self.domain.subs(values))

    def derivation(self) -> Derivation:
        from .inverse import inverse_steps

        steps = inverse_steps(self.form, self.domain)
        given = Step(
            "The kernel",
            (
                Text("On {0} we are given the formula", self.domain),
                Equation(Tex("G"), self.form.expr),
                # A search is worth a mention only if no penalty is found, which would prove positivity.
                *[Text(f"It was checked {self.check}.")] * (not self.notes or len(steps) == 1),
            ),
        )
        return Derivation("From the kernel to its penalty", (given, *steps))


@dataclass(frozen=True)
class FeatureMap(Source):
    form: Features
    domain: Domain

    @property
    def penalty(self) -> Penalty:
        raise UnsupportedError(
            "a kernel of finite rank is the Green function of no operator; norm2() gives its norm"
        )

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        return parameters_of(*self.form.features, *self.form.weights, *self.domain.sizes)

    @property
    def check(self) -> str:
        return "to be positive semidefinite exactly: its quadratic form is a sum of squares"

    def subs(self, values: Values) -> Kernel:
        features, weights = (
            tuple(e.xreplace(values) for e in part) for part in (self.form.features, self.form.weights)
        )
        return from_features(features, weights, self.domain.subs(values))

    def derivation(self) -> Derivation:
        pairs = zip(self.form.features, self.form.weights, strict=True)
        listed = [
            Equation(Tex(r"(\psi_{{0}}, \mu_{{0}})", i), Tex("({0}, {1})", *pair))
            for i, pair in enumerate(pairs, 1)
        ]
        kernel = Equation(Tex("G(x, y)"), Tex(r"\sum_i \mu_i \psi_i(x) \psi_i(y)"), self.form.expr)
        steps = (
            Step("The features", (Text("On {0} we are given features and weights:", self.domain), *listed)),
            Step("The kernel", (Text("The weighted inner product of two feature vectors is"), kernel)),
            Step(
                "The space",
                (
                    Text(
                        "Its functions are {0}. If there are several ways to write one, the norm takes the "
                        "coefficients that make it least.",
                        Tex(r"f = \sum_i a_i \psi_i"),
                    ),
                ),
            ),
        )
        return Derivation("From features to their kernel", steps)
