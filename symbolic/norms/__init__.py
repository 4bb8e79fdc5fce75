"""Squared norms and inner products in a kernel's space: written out, or as exact values."""

from abc import abstractmethod
from contextlib import suppress
from typing import Any

import sympy as sp

from ..calculus.terms import real_form
from ..domains import Circle, Domain, Space, Sphere
from ..errors import GreenkernError, UnsupportedError
from ..formulas.forms import Features
from ..kernel import Kernel, Source
from ..symbols import r
from ..text import parse_formula
from .compact import circle_norm, sphere_norm
from .finite_rank import finite_rank, finite_rank_norm
from .line import differential_norm
from .membership import Membership
from .space import space_norm
from .written import written

__all__ = ["Normed", "direct_norm", "inner", "norm2"]


class Normed(Source):
    """A source that knows its norm from those of other kernels."""

    @abstractmethod
    def norm2(self, kernel: Kernel, function: sp.Expr | None) -> sp.Expr: ...


def read_function(function: Any, domain: Domain) -> sp.Expr:
    """A function of the coordinates; on R^d, also of r = |x|."""
    return parse_formula(
        function, (*domain.coordinates, r) if isinstance(domain, Space) else domain.coordinates
    )


def norm2(kernel: Kernel, f: Any = None) -> sp.Expr:
    """The squared norm of the kernel's space: written out in f, or the exact value for a function.

    The value is oo for a function that is too rough, decays too slowly or breaks a constraint. With a null
    space this is a seminorm. If finiteness depends on parameters, the value is a Piecewise. What cannot be
    decided, or has no closed form, raises UnsupportedError.

    >>> from greenkern.symbolic import green
    >>> k = green("D", on="[0, 1]", where=["f(0) = 0"])
    >>> norm2(k)
    Integral(Derivative(f(x), x)**2, (x, 0, 1))
    >>> norm2(k, "sin(pi*x)"), norm2(k, "sqrt(x)"), norm2(k, "1 + x")
    (pi**2/2, oo, oo)
    """
    function = None if f is None else read_function(f, kernel.domain)
    find = kernel.source.norm2 if isinstance(kernel.source, Normed) else direct_norm
    value = find(kernel, function)
    return value if function is None else _completed(value, kernel, function)


def _completed(value: sp.Expr, kernel: Kernel, function: sp.Expr) -> sp.Expr:
    """The norm, found afresh at each single value of a parameter that its cases leave out."""
    if not isinstance(value, sp.Piecewise) or value.args[-1].cond == sp.true:
        return value
    cases = []
    for p, at in sorted((gap.args for gap in value.args[-1].cond.atoms(sp.Ne)), key=str):
        if p.is_Symbol and at.is_number:
            with suppress(GreenkernError):
                fixed = kernel.subs({p: at}) if p in kernel.parameters else kernel
                cases.append((norm2(fixed, function.subs(p, at)), sp.Eq(p, at)))
    return sp.Piecewise(*value.args[:-1], *cases, value.args[-1])


def direct_norm(kernel: Kernel, function: sp.Expr | None) -> sp.Expr:
    """The norm from the kernel's own penalty, or from its features if it has finite rank."""
    if isinstance(kernel.form, Features) and function is None:
        pairs = enumerate(kernel.form.weights, 1)
        return sp.Add(*(sp.Symbol(f"a_{i}", real=True) ** 2 / weight for i, weight in pairs if weight != 0))
    if (
        function is not None
        and kernel.family == "formula"
        and (isinstance(kernel.form, Features) or finite_rank(kernel))
    ):
        return Membership().decide(lambda conditions: finite_rank_norm(kernel, function, conditions))
    penalty = kernel.penalty
    if function is None:
        return written(penalty)

    def value(conditions: Membership) -> sp.Expr:
        if penalty.is_ode:
            return differential_norm(kernel, function, conditions)
        if isinstance(penalty.domain, Circle):
            return circle_norm(penalty, function, conditions)
        if isinstance(penalty.domain, Sphere):
            return sphere_norm(penalty, function, conditions)
        return space_norm(kernel, function, conditions)

    return Membership().decide(lambda conditions: tidy(value(conditions)))


def tidy(value: sp.Expr) -> sp.Expr:
    return min(real_form(value), real_form(sp.expand(value)), key=sp.count_ops)


def inner(kernel: Kernel, f: Any, g: Any) -> sp.Expr:
    """The inner product (|f + g|^2 - |f|^2 - |g|^2) / 2, exactly.

    It is not defined if either function is outside the space, which raises, except that inner(f, f) is oo.

    >>> from greenkern.symbolic import green
    >>> k = green("D + 1")
    >>> inner(k, "exp(-Abs(x - 1))/2", "exp(-2*Abs(x))")
    exp(-2)
    """
    first, second = read_function(f, kernel.domain), read_function(g, kernel.domain)
    if first == second:
        return norm2(kernel, first)
    norms = [norm2(kernel, first), norm2(kernel, second)]
    for function, norm in zip((first, second), norms, strict=True):
        if norm == sp.oo:
            raise GreenkernError(
                f"{function} is outside the space: its norm is infinite, so it has no inner products"
            )
    if any(norm.has(sp.oo) for norm in norms):
        raise UnsupportedError(
            "whether the functions lie in the space depends on the parameters; give them values"
        )
    return tidy((norm2(kernel, first + second) - norms[0] - norms[1]) / 2)
