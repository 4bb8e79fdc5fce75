"""A model as a formula, and what it shows in a terminal and in Jupyter."""

import copy
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp
from sklearn.base import BaseEstimator

from ..symbolic import Kernel, symbols
from ..symbolic.derivation import Equation, Tex, Text
from ..symbolic.rendering.closing import joined, null_terms
from ..symbolic.rendering.printouts import formula_facts, headline, tabulated
from .errors import FitError

if TYPE_CHECKING:
    from .machine import KernelMachine

MOST_TERMS = 500


def expressions(model: "KernelMachine") -> list[sp.Expr]:
    """g for each output. Points are exact, and coefficients keep every digit of their float."""
    kernel, centres = model.kernel_, model.support_vectors_
    if model._precomputed:
        raise FitError("a precomputed kernel has no formula")
    if len(centres) > MOST_TERMS:
        raise FitError(f"expr is for up to {MOST_TERMS} support vectors, and this model has {len(centres):,}")
    at = symbols.coordinates(centres.shape[1])
    units = [_unit(model, at, tuple(sp.Rational(repr(c)) for c in centre)) for centre in centres.tolist()]
    terms = [*units, *getattr(kernel, "null_space", ()), 1]
    rows = np.column_stack(
        [np.atleast_2d(model.dual_coef_), np.atleast_2d(model.null_coef_), np.atleast_1d(model.intercept_)]
    )
    return [
        sp.Add(*(sp.Float(c, 17) * term for c, term in zip(row, terms, strict=True) if c)) for row in rows
    ]


def _unit(model: "KernelMachine", at: Any, centre: tuple[sp.Expr, ...]) -> sp.Expr:
    if not isinstance(model.kernel_, str):
        return model.kernel_.form.value(tuple(at), model.kernel_.domain.point(centre))
    functions: Any = model._fits[0].problem.design.evaluator
    gamma, pairs = sp.Rational(repr(functions.gamma)), list(zip(at, centre, strict=True))
    if model.kernel_ == "rbf":
        return sp.exp(-gamma * sum((a - c) ** 2 for a, c in pairs))
    return (gamma * sum(a * c for a, c in pairs) + sp.Rational(repr(functions.coef0))) ** functions.degree


class _Verbatim(str):
    __repr__ = str.__str__


def text(model: "KernelMachine") -> str:
    """scikit-learn's printout, with the kernel in one line."""
    shown = copy.copy(model)
    if isinstance(model.kernel, Kernel):
        shown.kernel = _Verbatim(f"<{headline(model.kernel)}>")
    return BaseEstimator.__repr__(shown)


def latex(model: "KernelMachine") -> str:
    """The form of g, its kernel, and the numbers that sum up the fit."""
    design, kernel = model._fits[0].problem.design, model.kernel_
    terms = [Tex(r"\sum_{i=1}^{0} \beta_i G(x, x_i)", len(model.support_))]
    terms += null_terms(design.evaluator.null_space) + [Tex("b")] * design.intercept
    loss = model._fits[0].objective.loss.name.replace("_", " ")
    facts: list[tuple[str, Any]] = [(type(model).__name__, Equation(Tex("g(x)"), joined(" + ", terms)))]
    if isinstance(kernel, str):
        facts.append(("kernel", Text(kernel)))
    else:  # with its parameters still as letters: their fitted values are long fractions
        facts += formula_facts(model.kernel if isinstance(model.kernel, Kernel) else kernel)
    if fitted := [Equation(symbols.parameter(n), _rounded(v)) for n, v in model.parameters_.items()]:
        facts.append(("fitted", fitted))
    weights = [
        Equation(Tex(r"\lambda"), _rounded(model.lam_)),
        Equation(Tex(r"\|g\|^2"), _rounded(model.norm2_)),
    ]
    return tabulated([*facts, ("loss", Text(loss)), ("penalty", weights)])


def _rounded(values: Any) -> list[sp.Float]:
    return [sp.Float(value, 4) for value in np.atleast_1d(values)]
