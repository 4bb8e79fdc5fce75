"""A fitted model as a formula."""

from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from ..symbolic import symbols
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


def latex(model: "KernelMachine") -> str:
    """The form of g, and the numbers that sum up the fit."""
    design, kernel = model._fits[0].problem.design, model.kernel_
    free = [
        rf"d_{{{j + 1}}}"
        + ("" if t == 1 else rf"\,\left({sp.latex(t)}\right)" if t.is_Add else rf"\,{sp.latex(t)}")
        for j, t in enumerate(design.evaluator.null_space)
    ]
    terms = [rf"\sum_{{i=1}}^{{{len(model.support_)}}} \beta_i\, G(x, x_i)", *free, *["b"] * design.intercept]
    numbers = [
        rf"{name} = " + r",\ ".join(sp.latex(sp.Float(v, 4)) for v in np.atleast_1d(values))
        for name, values in [(r"\lambda", model.lam_), (r"\lVert Pg \rVert^2", model.norm2_)]
    ]
    numbers += [
        rf"{sp.latex(symbols.parameter(name))} = {sp.latex(sp.Float(v, 4))}"
        for name, v in model.parameters_.items()
    ]
    loss = model._fits[0].objective.loss.name.replace("_", " ")
    source = kernel if isinstance(kernel, str) else kernel.family
    lines = [
        "g(x) = " + " + ".join(terms),
        r",\quad ".join([rf"\text{{{loss} loss, {source} kernel}}", *numbers]),
    ]
    return r"$$\begin{gathered}" + r" \\ ".join(lines) + r"\end{gathered}$$"
