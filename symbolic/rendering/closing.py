"""The steps that end every derivation: the norm, the regularization network and the SVM."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from ..derivation import Equation, Step, Tex, Text
from ..errors import GreenkernError
from ..functionals import Functional
from ..kernel import Kernel
from ..symbols import x

__all__ = ["closing_steps", "joined", "null_terms"]

_WRITTEN_OUT = 6  # the most null functions that are shown one by one


def closing_steps(kernel: Kernel) -> list[Step]:
    """What the kernel is for. With a null space, each of its functions is free and gives one constraint."""
    # In several dimensions x_1 is a coordinate, so data points are counted above the line.
    xi, xj = (Tex(f"x_{i}" if kernel.domain.dimension == 1 else f"x^{{({i})}}") for i in "ij")
    return [
        Step("The norm", _norm(kernel, xi)),
        Step("The regularization network", _network(kernel.null_space, xi, xj)),
        Step("The support vector machine", _svm(kernel, xi, xj)),
    ]


def _norm(kernel: Kernel, xi: Tex) -> list[Text | Equation]:
    if kernel.null_space:
        reproduces = [
            Text("It is a seminorm, which vanishes on the null space. In its inner product"),
            Equation(
                Tex(r"\Bigl\langle f, \sum_i \beta_i G(\cdot, {0})\Bigr\rangle", xi),
                Tex(r"\sum_i \beta_i f({0})", xi),
            ),
            Text(
                "whenever {0} for every null function {1}.", Tex(r"\sum_i \beta_i p({0}) = 0", xi), Tex("p")
            ),
        ]
    else:
        identity = Tex(r"\langle f, G(\cdot, y)\rangle = f(y)")
        reproduces = [Text("In its inner product the kernel reproduces values: {0}.", identity)]
    try:
        norm = Equation(Tex(r"\|f\|^2"), kernel.norm2())
    except GreenkernError:  # a formula whose operator is not known still has a network and an SVM
        return [
            Text("The kernel defines a norm {0}, though no formula for it was found.", Tex(r"\|f\|")),
            *reproduces,
        ]
    if constraints := [Equation(functional, 0) for functional in _where(kernel)]:
        return [Text("Among the functions with {0}, the squared norm is", constraints), norm, *reproduces]
    return [Text("The squared norm that belongs to {0} is", Tex("G")), norm, *reproduces]


def _where(kernel: Kernel) -> tuple[Functional, ...]:
    try:
        return kernel.penalty.where
    except GreenkernError:  # a norm can be known from features alone
        return ()


def null_terms(null: Sequence[sp.Expr]) -> list[Tex]:
    """The terms of a general null function."""
    if len(null) > _WRITTEN_OUT:
        return [Tex(r"\sum_{j=1}^{0} \theta_j p_j(x)", len(null))]
    return [Tex(r"\theta_{0} {1}", j, _factor(p)) for j, p in enumerate(null, 1)]


def _network(null: tuple[sp.Expr, ...], xi: Tex, xj: Tex) -> list[Text | Equation]:
    units = Tex(r"\sum_{i=1}^n \beta_i G(x, {0})", xi)
    gram = Tex(r"\Gamma_{ij} = G({0}, {1})", xi, xj)
    problem = [
        Text(
            "Given data {0} and {1}, the function that minimises", Tex("({0}, y_i)", xi), Tex(r"\lambda > 0")
        ),
        Equation(Tex(r"\sum_{i=1}^n \bigl(y_i - g({0})\bigr)^2 + \lambda \|g\|^2", xi)),
    ]
    if not null:
        return [
            *problem,
            Text("is a network with one hidden unit at each data point:"),
            Equation(Tex("g(x)"), units),
            Text("With {0}, its weights solve", gram),
            Equation(Tex(r"(\Gamma + \lambda I)\beta"), Tex("y")),
        ]
    if len(null) > _WRITTEN_OUT:
        basis = Text("a basis {0} of the null space", Tex(r"p_1, \dots, p_{0}", len(null)))
    else:
        basis = [Equation(Tex("p_{0}", j), p) for j, p in enumerate(null, 1)]
    return [
        *problem,
        Text("is a network with one hidden unit at each data point, plus a null function:"),
        Equation(Tex("g(x)"), joined(" + ", [units, *null_terms(null)])),
        Text("Let {0} and {1}, with {2}.", gram, Tex("T_{ij} = p_j({0})", xi), basis),
        Text(
            "If the data determine the null function, so that {0} has rank {1}, the weights solve",
            Tex("T"),
            len(null),
        ),
        Equation(Tex(r"(\Gamma + \lambda I)\beta + T \theta = y,\qquad T^\top \beta = 0")),
    ]


def _svm(kernel: Kernel, xi: Tex, xj: Tex) -> list[Text | Equation]:
    if kernel.null_space:
        remark = Text(
            "Each null function gives one equality, whose Lagrange multiplier is its {0}.", Tex(r"\theta_j")
        )
    else:
        remark = Text(
            "A free constant added to {0} would also require {1}.", Tex("g"), Tex(r"\sum_i \beta_i = 0")
        )
    quadratic = Tex(r"\frac{ 1}{ 2} \sum_{i,j} \beta_i \beta_j G({0}, {1})", xi, xj)
    return [
        Text(
            "With the loss {0} in place of the square, and {1}, the minimiser has the same form. "
            "Its weights maximise the SVM dual",
            Tex(r"\max(|y_i - g({0})| - \varepsilon, 0)", xi),
            Tex(r"C = 1/(2\lambda)"),
        ),
        Equation(Tex(r"\sum_i y_i \beta_i - \varepsilon \sum_i |\beta_i| - {0}", quadratic)),
        Text("subject to"),
        Equation(joined(r",\qquad ", [Tex(r"|\beta_i| \le C"), *_constraints(kernel)])),
        remark,
    ]


def _constraints(kernel: Kernel) -> list[Tex]:
    """T' beta = 0, written out for this null space."""
    if len(kernel.null_space) > _WRITTEN_OUT:
        return [Tex(r"T^\top \beta = 0")]
    names = {c: "x_i" if c == x else f"x_{j}^(i)" for j, c in enumerate(kernel.domain.coordinates, 1)}
    at_data = {c: sp.Symbol(name, real=True) for c, name in names.items()}
    return [Tex(r"\sum_i \beta_i {0} = 0", _factor(p.xreplace(at_data))) for p in kernel.null_space]


def _factor(p: sp.Expr) -> Any:
    if p.is_Add or p.could_extract_minus_sign():
        return Tex(r"\left({0}\right)", p)
    return Tex("") if p == 1 else p


def joined(between: str, values: list[Tex]) -> Tex:
    return Tex(between.join(f"{{{i}}}" for i in range(len(values))), *values)
