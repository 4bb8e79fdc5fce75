"""Sums, positive multiples, products and tensor products of kernels."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import sympy as sp

from ..calculus.signs import steady_sign
from ..derivation import Derivation, Equation, Step, Tex, Text
from ..domains import LINE, Interval, Space
from ..errors import GreenkernError, NoKernelError, UnsupportedError
from ..formulas.reading import form_of
from ..functionals import Square
from ..green import Derived, derive
from ..kernel import Kernel
from ..norms import Normed, direct_norm, norm2
from ..norms.tensors import tensor_norm, tensor_written
from ..operators import LAPLACIAN_, Operator
from ..penalty import Penalty
from ..reading import from_operator, from_squares
from ..symbols import Values, parameters_of, s
from ..text import parse_formula
from .forms import Combined, ProductForm, SumForm, TensorForm


def add(first: Kernel, second: Kernel) -> Kernel:
    """G + H, whose squared norm is the least |g|^2 + |h|^2 over all ways to write f = g + h.

    >>> from greenkern.symbolic import kernel
    >>> add(kernel("exp(-r)"), kernel("x*y"))(1, 2)
    exp(-1) + 2
    """
    _require_alike(first, second, "added")
    return _made(SumForm((first, second), (sp.S.One, sp.S.One)), first.domain)


def scale(kernel: Kernel, factor: Any) -> Kernel:
    """c G for c > 0, whose penalty is that of G over c.

    >>> from greenkern.symbolic import green
    >>> scale(green("D + 1"), 2).expr
    exp(-Abs(x - y))
    """
    c = parse_formula(factor)
    if not c.is_finite or not c.is_real or steady_sign(c) != 1:
        raise NoKernelError(
            f"a multiple of a kernel is a kernel only if the factor is positive, and {c} need not be"
        )
    if isinstance(kernel.source, Derived):  # this keeps the structure that the fast solvers read
        return derive(_divided(kernel.penalty, c))
    return _made(SumForm((kernel,), (c,)), kernel.domain)


def multiply(first: Kernel, second: Kernel) -> Kernel:
    """G(p, q) H(p, q), a kernel by Schur's theorem.

    >>> from greenkern.symbolic import kernel
    >>> multiply(kernel("exp(-r)"), kernel("cos(r)"))(0, 1)
    exp(-1)*cos(1)
    """
    _require_alike(first, second, "multiplied")
    return _made(ProductForm((first, second)), first.domain)


def tensor(first: Kernel, second: Kernel) -> Kernel:
    """G(p, q) H(p', q') at the points (p, p') and (q, q'): G takes the leading coordinates, H the rest.

    >>> from greenkern.symbolic import kernel
    >>> motion = kernel("x", on="[0, 1]")
    >>> tensor(motion, motion).expr
    Min(x1, y1)*Min(x2, y2)
    """
    if not isinstance(second, Kernel):
        raise GreenkernError(f"a tensor product takes two kernels, not {type(second).__name__}")
    _require_definite(first, second, "put in a tensor product")
    return _made(TensorForm((first, second)), Space(first.domain.dimension + second.domain.dimension))


def _made(form: Combined, domain: Any) -> Kernel:
    return Kernel(domain, form, (), Combination(form, domain))


def _require_definite(first: Kernel, second: Kernel, verb: str) -> None:
    if first.null_space or second.null_space:
        raise NoKernelError(
            f"a kernel with a null space is only conditionally positive, so it cannot be {verb}; "
            "take reproducing(anchors) first"
        )


def _require_alike(first: Kernel, second: Kernel, verb: str) -> None:
    _require_definite(first, second, verb)
    if first.domain != second.domain:
        raise GreenkernError(
            f"kernels on the domains {first.domain} and {second.domain} cannot be {verb}; "
            "for separate inputs use tensor"
        )


def _divided(penalty: Penalty, c: sp.Expr) -> Penalty:
    def divide(squares: tuple[Square, ...]) -> list[Square]:
        return [replace(q, weight=q.weight / c) for q in squares]

    if penalty.given is not None:
        return from_operator(penalty.L / c, penalty.domain, penalty.given[0], divide(penalty.given[1]))
    return from_squares(divide(penalty.terms), penalty.domain, penalty.where, divide(penalty.plus))


@dataclass(frozen=True)
class Combination(Normed):
    form: Combined
    domain: Any

    @property
    def _weights(self) -> tuple[sp.Expr, ...]:
        return self.form.weights if isinstance(self.form, SumForm) else ()

    @cached_property
    def penalty(self) -> Penalty:  # pyright: ignore
        from ..formulas.inverse import invert

        parts = self.form.parts
        if len(parts) == 1:
            return _divided(parts[0].penalty, self._weights[0])
        if isinstance(self.form, TensorForm):
            raise UnsupportedError(
                "the operator of a tensor product is no function of the Laplacian; see norm2()"
            )
        bounded = isinstance(self.domain, Interval) and self.domain != LINE
        if (
            self._weights
            and not bounded
            and all(isinstance(k.source, Derived) and k.form.isotropic for k in parts)
        ):
            penalties = [k.penalty for k in parts]
            if not any(p.where or p.plus or p.symbol is None for p in penalties):  # then the spectra add
                symbol = sp.factor(1 / sum(1 / p.symbol for p in penalties))
                return from_operator(Operator(symbol.subs(s, -LAPLACIAN_)), self.domain, (), ())
        if self.form.expr.has(sp.Integral, sp.Sum):
            raise UnsupportedError("the operator is found from a closed form, and this kernel has none")
        return invert(form_of(self.form.expr, self.domain), self.domain).penalty

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        return parameters_of(*self._weights, *(p for part in self.form.parts for p in part.parameters))

    @property
    def check(self) -> str:
        return "through its parts, since sums, positive multiples and products of kernels are kernels"

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(note for part in self.form.parts for note in part.notes))

    def subs(self, values: Values) -> Kernel:
        parts = [k.source.subs(values) if values.keys() & {*k.parameters} else k for k in self.form.parts]
        if len(parts) == 1:
            return scale(parts[0], self._weights[0].xreplace(values))
        return reduce({SumForm: add, ProductForm: multiply, TensorForm: tensor}[type(self.form)], parts)

    def norm2(self, kernel: Kernel, function: sp.Expr | None) -> sp.Expr:
        if len(self.form.parts) == 1:
            return sp.piecewise_fold(norm2(self.form.parts[0], function) / self._weights[0])
        if not isinstance(self.form, TensorForm):
            return direct_norm(kernel, function)
        if function is None:
            return tensor_written([factor.penalty for factor in _factors(kernel)])
        return tensor_norm(self.form.parts[0], self.form.parts[1], function)

    def derivation(self) -> Derivation:
        reason = {
            SumForm: "Quadratic forms add, so a sum with positive weights is a kernel:",
            ProductForm: "By Schur's theorem their pointwise product is a kernel:",
            TensorForm: "By Schur's theorem their product, each in its own coordinates, is a kernel:",
        }[type(self.form)]
        given = [Equation(Tex("G_{0}", i), part.expr) for i, part in enumerate(self.form.parts, 1)]
        parts = [Text("We start from"), *given, Text(reason), Equation(Tex("G"), self.form.expr)]
        return Derivation("A new kernel from old ones", (Step("The kernel", parts),))


def _factors(kernel: Kernel) -> list[Kernel]:
    return (
        [k for part in kernel.form.parts for k in _factors(part)]
        if isinstance(kernel.form, TensorForm)
        else [kernel]
    )
