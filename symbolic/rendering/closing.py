"""The steps that end every derivation: the norm, the regularization network and the SVM."""

import sympy as sp

from ..derivation import Equation, Step, Tex, Text
from ..errors import GreenkernError
from ..kernel import Kernel
from ..symbols import x

__all__ = ["closing_steps"]

_WRITTEN_OUT = 6  # the most null functions that are shown one by one


def closing_steps(kernel: Kernel) -> list[Step]:
    """What the kernel is for. With a null space, each of its functions is free and gives one constraint."""
    return [*_norm(kernel), _network(kernel), _svm(kernel)]


def _norm(kernel: Kernel) -> list[Step]:
    try:
        norm = kernel.norm2()
    except GreenkernError:  # a formula whose operator is not known still has a network and an SVM
        return []
    reproduces = Equation(Tex(r"\langle f, G(\cdot, y)\rangle"), Tex("f(y)"))
    if kernel.null_space:
        ending = [
            Text("It is a seminorm, which vanishes on the null space. In its inner product"),
            Equation(
                Tex(r"\Bigl\langle f, \sum_i \beta_i G(\cdot, x_i)\Bigr\rangle"),
                Tex(r"\sum_i \beta_i f(x_i)"),
            ),
            Text("for all weights such that {0} for every null function {1}.", _ANNIHILATES, Tex("p")),
        ]
    else:
        ending = [Text("In its inner product the kernel reproduces values: {0}.", reproduces)]
    opening = Text("The squared norm that belongs to {0} is", Tex("G"))
    return [Step("The norm", [opening, Equation(Tex(r"\|f\|^2"), norm), *ending])]


_ANNIHILATES = Tex(r"\sum_i \beta_i p(x_i) = 0")
_EXPANSION = r"\sum_{i=1}^n \beta_i G(x, x_i)"


def _network(kernel: Kernel) -> Step:
    null = kernel.null_space
    parts = [
        Text("Given data {0} and {1}, the function that minimises", Tex("(x_i, y_i)"), Tex(r"\lambda > 0")),
        Equation(Tex(r"\sum_{i=1}^n \bigl(y_i - g(x_i)\bigr)^2 + \lambda \|g\|^2")),
        Text(
            "is a network with one hidden unit at each data point"
            + (", plus a null function:" if null else ":")
        ),
        Equation(Tex("g(x)"), Tex(_EXPANSION + " + {0}", _null_part(null)) if null else Tex(_EXPANSION)),
    ]
    gram = Tex(r"\Gamma_{ij} = G(x_i, x_j)")
    if not null:
        parts += [
            Text("With {0}, its weights solve", gram),
            Equation(Tex(r"(\Gamma + \lambda I)\beta"), Tex("y")),
        ]
    else:
        parts += [
            Text("Let {0} and {1} for {2}.", gram, Tex("T_{ij} = p_j(x_i)"), _basis(null)),
            Text(
                "If the data determine the null function, so that {0} has rank {1}, the weights solve",
                Tex("T"),
                len(null),
            ),
            Equation(Tex(r"(\Gamma + \lambda I)\beta + T d = y,\qquad T^\top \beta = 0")),
        ]
    return Step("The regularization network", parts)


def _svm(kernel: Kernel) -> Step:
    null = kernel.null_space
    objective = r"\sum_i y_i \beta_i - \varepsilon \sum_i |\beta_i| - \frac{ 1}{ 2} \sum_{i,j} \beta_i \beta_j G(x_i, x_j)"
    constraints = [Tex(r"|\beta_i| \le C"), *_constraints(kernel)]
    parts = [
        Text(
            "With the loss {0} in place of the square, and {1}, the minimiser has the same form. "
            "Its weights maximise the SVM dual",
            Tex(r"\max(|y_i - g(x_i)| - \varepsilon, 0)"),
            Tex(r"C = 1/(2\lambda)"),
        ),
        Equation(Tex(objective)),
        Text("subject to"),
        Equation(Tex(r",\qquad ".join(f"{{{i}}}" for i in range(len(constraints))), *constraints)),
    ]
    if null:
        ending = Text(
            "There is one equality for each null function, and the coefficients {0} are their Lagrange multipliers.",
            Tex("d_j"),
        )
    else:
        ending = Text(
            "A free constant added to {0} would bring the further constraint {1}.",
            Tex("g"),
            Tex(r"\sum_i \beta_i = 0"),
        )
    return Step("The support vector machine", [*parts, ending])


def _basis(null: tuple[sp.Expr, ...]) -> Equation | Text:
    if len(null) > _WRITTEN_OUT:
        return Text("a basis {0} of the null space", Tex(r"p_1, \dots, p_{0}", len(null)))
    return Text("{0}", [Equation(Tex("p_{0}", j), p) for j, p in enumerate(null, 1)])


def _null_part(null: tuple[sp.Expr, ...]) -> Tex:
    return Tex(r"\sum_{j=1}^{0} d_j p_j(x)", len(null)) if len(null) > 1 else Tex("d_1 p_1(x)")


def _constraints(kernel: Kernel) -> list[Tex]:
    """T' beta = 0, written out for this null space."""
    if len(kernel.null_space) > _WRITTEN_OUT:
        return [Tex(r"T^\top \beta = 0")]
    names = {c: "x_i" if c == x else f"x_i{j}" for j, c in enumerate(kernel.domain.coordinates, 1)}
    at_data = {c: sp.Symbol(name, real=True) for c, name in names.items()}
    term = {False: r"\sum_i \beta_i\, {0} = 0", True: r"\sum_i \beta_i \left({0}\right) = 0"}
    return [
        Tex(r"\sum_i \beta_i = 0")
        if p == 1
        else Tex(term[p.is_Add or p.could_extract_minus_sign()], p.xreplace(at_data))
        for p in kernel.null_space
    ]
