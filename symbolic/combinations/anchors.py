"""A positive definite kernel from one with a null space."""

from dataclasses import dataclass
from typing import Any

import sympy as sp

from ..balls import is_zero
from ..calculus.limits import is_finite, limit, step
from ..derivation import Derivation, Equation, Step, Tex, Text
from ..errors import GreenkernError, NoKernelError, UnsupportedError
from ..form import Point
from ..functionals import Functional, Square
from ..kernel import Kernel
from ..norms import Normed, norm2
from ..penalty import Penalty
from ..reading import from_squares
from ..symbols import Values, f, parameters_of, r
from .forms import Anchored


def reproducing(kernel: Kernel, anchors: Any) -> Kernel:
    """The kernel of the full norm |Pf|^2 + the sum of f(a)^2 over the anchors a.

    There is one anchor for each null function, and values at the anchors must determine a null function.

    >>> from greenkern.symbolic import green
    >>> k = reproducing(green("D"), [0])
    >>> k(2, 3), k.null_space, k.norm2("1")
    (3, (), 1)
    """
    domain, null = kernel.domain, kernel.null_space
    listed = list(anchors) if hasattr(anchors, "__len__") and not isinstance(anchors, str) else [anchors]
    if (
        domain.dimension > 1
        and listed
        and all(isinstance(a, str) or not hasattr(a, "__len__") for a in listed)
    ):
        listed = [listed]
    if len(listed) != len(null):
        raise GreenkernError(
            f"the null space has dimension {len(null)}, so it takes that many anchors, not {len(listed)}"
        )
    if not null:
        return kernel
    points = tuple(map(domain.point, listed))
    values = sp.Matrix(
        [[n.xreplace(dict(zip(domain.coordinates, a, strict=True))) for n in null] for a in points]
    )
    echelon, pivots = values.T.row_join(sp.eye(len(null))).rref(iszerofunc=is_zero)
    if pivots[-1] >= len(null):
        raise NoKernelError(
            "the anchors do not determine the null space: a null function vanishes at all of them"
        )
    cardinal = tuple(sp.factor(u) for u in echelon[:, len(null) :] * sp.Matrix(null))
    form = Anchored(kernel, points, cardinal)
    return Kernel(domain, form, (), Anchoring(form))


@dataclass(frozen=True)
class Anchoring(Normed):
    form: Anchored

    @property
    def penalty(self) -> Penalty:
        base = self.form.base.penalty
        if not base.is_ode:
            raise UnsupportedError(
                "here a Penalty cannot hold values at points; norm2() writes the full norm out"
            )
        values = (Square(sp.S.One, Functional(((sp.S.One, 0, a),))) for (a,) in self.form.anchors)
        return from_squares(base.terms, base.domain, base.where, (*base.plus, *values))

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        return parameters_of(*self.form.base.parameters, *(c for a in self.form.anchors for c in a))

    @property
    def family(self) -> str:
        return self.form.base.family if self.form.base.penalty.is_ode else "formula"

    @property
    def check(self) -> str:
        return f"before it was anchored: {self.form.base.check}"

    def subs(self, values: Values) -> Kernel:
        anchors = [[c.xreplace(values) for c in a] for a in self.form.anchors]
        return reproducing(self.form.base.source.subs(values), anchors)

    def norm2(self, kernel: Kernel, function: sp.Expr | None) -> sp.Expr:
        seminorm = norm2(self.form.base, function)
        if function is None:
            return seminorm + sp.Add(*(f(*a) ** 2 for a in self.form.anchors))
        if seminorm == sp.oo:
            return seminorm
        return sp.piecewise_fold(
            seminorm + sp.Add(*(self._value(function, a) ** 2 for a in self.form.anchors))
        )

    def _value(self, function: sp.Expr, at: Point) -> sp.Expr:
        """A function of finite seminorm is continuous, so a limit from any side is its value."""
        xs = self.form.base.domain.coordinates
        function = function.subs(r, sp.sqrt(sum(c**2 for c in xs)))
        inward = -1 if self.form.base.domain.sizes[1:] == at else 1
        near = function.xreplace(dict(zip(xs, (at[0] + inward * step, *at[1:]), strict=True)))
        if not is_finite(value := limit(near)):
            raise UnsupportedError(f"cannot find the function's value at the anchor {at}")
        return value

    def derivation(self) -> Derivation:
        base = self.form.base.source.derivation()
        anchors = [a[0] if len(a) == 1 else Tex("({0})", list(a)) for a in self.form.anchors]
        formula = r"G(p, q) - \sum_i u_i(p) {G(a_i, q)} - \sum_j u_j(q) {G(p, a_j)}"
        formula += r" + \sum_{i,j} u_i(p) \bigl(G(a_i, a_j) + \delta_{ij}\bigr) u_j(q)"
        parts = [
            Text("Add {0} to the penalty, for the anchors {1}.", Tex(r"\sum_i f(a_i)^2"), anchors),
            Text("The null functions that are 1 at one anchor and 0 at the others are"),
            *(Equation(Tex("u_{0}", i), u) for i, u in enumerate(self.form.cardinal, 1)),
            Text("They are orthonormal, and orthogonal to every function that vanishes at the anchors. So"),
            Equation(Tex("K(p, q)"), Tex(formula)),
            Text("is the kernel of the full norm. From here on it is called {0}.", Tex("G")),
        ]
        return Derivation(base.title, (*base.steps, Step("Anchoring the null space", parts)))
