"""Linear operators: differential ones on the line, and functions of the Laplacian anywhere."""

from collections.abc import Iterable
from functools import cached_property, reduce
from math import comb
from typing import Any

import sympy as sp

from .errors import NoKernelError, ParseError, UnsupportedError
from .symbols import Values, s, x
from .text.numbers import MAX_ORDER, degree_bound, exact, expanded
from .text.writing import to_text

__all__ = ["D", "Grad", "Laplacian", "Operator"]

MAX_VARIABLE_ORDER = 12

# Commuting stand-ins. In an operator's `expr` they act first, and functions of x multiply afterwards.
D_ = sp.Dummy("D", dummy_index=3)
LAPLACIAN_ = sp.Dummy("Laplacian", dummy_index=4)
GRAD_ = sp.Dummy("Grad", dummy_index=5)
STAND_INS = (D_, LAPLACIAN_, GRAD_)
_ORDERS = {D_: 1, LAPLACIAN_: 2, GRAD_: 1}


class Operator(sp.AtomicExpr):
    """A linear operator, built from `D` = d/dx, `Laplacian`, `Grad`, numbers, parameters and functions of x.

    `*` composes, so x*D is x d/dx and D*x is x d/dx + 1. `Grad**m` stands for all m-th derivatives.
    An operator without x may be put into any function: sympy.exp(-Laplacian/2).

    >>> (x * D) ** 2
    x^2*D^2 + x*D
    >>> (x * D).adjoint()
    -x*D - 1
    >>> (D**2 + 1)(sp.sin(2 * x))
    -3*sin(2*x)
    """

    is_commutative = False
    is_number = False
    _op_priority = 20.0  # so that SymPy leaves x * D to __rmul__
    expr: sp.Expr
    parts: tuple["Operator", ...]  # what it was composed of, if they do not commute: the way to solve it

    def __new__(cls, expr: Any, parts: tuple["Operator", ...] = ()) -> "Operator":
        self = super().__new__(cls)
        self.expr, self.parts = sp.sympify(expr, strict=True), parts
        if degree_bound(self.expr, _ORDERS) > 2 * MAX_ORDER:
            raise ParseError(
                f"the operator's order is past the limit, {MAX_ORDER} for P and twice that for L"
            )
        return self

    @classmethod
    def of(cls, value: Any) -> "Operator":
        """An operator, a multiplier, or a SymPy expression that holds operators."""
        if isinstance(value, Operator):
            return value
        value = exact(value)
        if not value.has(Operator):
            return cls(value)
        parts = [cls.of(part) for part in value.args]
        if value.is_Add or value.is_Mul:
            return reduce(cls.__add__ if value.is_Add else cls.__mul__, parts)
        if any(part.expr.has(x) for part in parts):
            raise UnsupportedError("a function or fractional power of an operator cannot involve x")
        return cls(value.func(*(part.expr for part in parts)))

    @classmethod
    def from_coefficients(cls, coefficients: Iterable[sp.Expr]) -> "Operator":
        return cls(sp.Add(*(c * D_**k for k, c in enumerate(coefficients))))

    @cached_property
    def on_line(self) -> sp.Expr:
        """`expr` in one dimension, where Grad is D and the Laplacian is D^2."""
        return self.expr.xreplace({LAPLACIAN_: D_**2, GRAD_: D_})

    @cached_property
    def coefficients(self) -> Any:
        """(c_0, ..., c_m) of the sum of c_k(x) D^k, or None if the operator is not differential."""
        if not self.on_line.is_polynomial(D_):
            return None
        by_power = sp.collect(expanded(self.on_line), D_, evaluate=False)
        found = {int(sp.degree(power, D_)): lowest_terms(c) for power, c in by_power.items()}
        order = max((k for k, c in found.items() if c != 0), default=-1)
        return tuple(found.get(k, sp.S.Zero) for k in range(order + 1))

    @property
    def order(self) -> int | None:
        return None if self.coefficients is None else len(self.coefficients) - 1

    def _differential(self) -> tuple[sp.Expr, ...]:
        if self.coefficients is None:
            raise UnsupportedError(
                f"{self} is not a differential operator, so it cannot act on functions of x"
            )
        return self.coefficients

    def adjoint(self) -> "Operator":
        """The formal adjoint: the sum of (-D)^k c_k."""
        if not self.expr.has(x):
            return Operator(self.expr.xreplace({D_: -D_, GRAD_: -GRAD_}))
        return Operator(sp.Add(*(((-D) ** k * c).expr for k, c in enumerate(self._differential()))))

    def gram(self) -> "Operator":
        """P*P, kept in factors where P is."""
        if self.expr.has(x):
            return self.adjoint() * self
        product = sp.S.One
        for factor in sp.Mul.make_args(self.expr):
            base, power = factor.as_base_exp()
            if base is sp.E:
                product *= sp.exp(sp.expand(power + Operator(power).adjoint().expr))
            elif base.has(D_, GRAD_) and not power.has(*STAND_INS):
                square = expanded(base * Operator(base).adjoint().expr)
                product *= square.subs(GRAD_**2, LAPLACIAN_) ** power
            else:
                product *= factor * Operator(factor).adjoint().expr
        return Operator(product)

    def symbol(self, k: Any) -> sp.Expr:
        """The multiplier of exp(i k x), on the line."""
        return self.on_line.xreplace({D_: sp.I * k})

    def spectrum(self) -> sp.Expr:
        """The eigenvalue of a self-adjoint operator without x, as a function of s, that of -Laplacian."""
        if self.expr.has(D_) and sp.expand(self.expr - self.adjoint().expr) != 0:
            raise NoKernelError(
                f"L = {self} is not self-adjoint, so it is not P*P: it has a part of odd order"
            )
        return self.expr.xreplace({D_: sp.I * sp.sqrt(s), LAPLACIAN_: -s})

    def __call__(self, function: Any) -> sp.Expr:
        function = exact(function)
        return sp.Add(*(c * function.diff(x, k) for k, c in enumerate(self._differential())))

    def __add__(self, other: Any) -> "Operator":
        return Operator(self.expr + Operator.of(other).expr)

    def __mul__(self, other: Any) -> "Operator":
        other = Operator.of(other)
        if not (self.expr.has(x) or other.expr.has(x)) or not other.expr.has(x, *STAND_INS):
            return Operator(self.expr * other.expr, (other, *self.parts) if self.parts else ())
        if not self.expr.has(*STAND_INS):
            return Operator(self.expr * other.expr, (self, *other.parts) if other.parts else ())
        left, right = self._differential(), other._differential()
        leibniz = sp.Add(
            *(
                a * comb(k, i) * b.diff(x, i) * D_ ** (k - i + j)
                for k, a in enumerate(left)
                for j, b in enumerate(right)
                for i in range(k + 1)
            )
        )
        product = Operator.from_coefficients(Operator(leibniz).coefficients)
        return Operator(product.expr, (*(self.parts or [self]), *(other.parts or [other])))

    def __pow__(self, power: Any) -> "Operator":
        power = exact(power)
        if not (self.expr.has(x) and self.expr.has(*STAND_INS)):
            return Operator(self.expr**power)
        if not (power.is_Integer and 0 <= power * degree_bound(self.expr, _ORDERS) <= MAX_VARIABLE_ORDER):
            raise UnsupportedError(
                f"with variable coefficients, powers must be whole and the order at most {MAX_VARIABLE_ORDER}"
            )
        return reduce(Operator.__mul__, [self] * int(power)) if power else Operator(1)

    def __neg__(self) -> "Operator":
        return Operator(-self.expr)

    def __radd__(self, other: Any) -> "Operator":
        return self + other

    def __sub__(self, other: Any) -> "Operator":
        return self + -Operator.of(other)

    def __rsub__(self, other: Any) -> "Operator":
        return -self + other

    def __rmul__(self, other: Any) -> "Operator":
        return Operator.of(other) * self

    def __truediv__(self, other: Any) -> "Operator":
        divisor = Operator.of(other)
        if divisor.expr.has(x) and self.expr.has(*STAND_INS):
            raise ParseError(f"dividing an operator by {divisor} is ambiguous; write 1/({divisor})*({self})")
        return self * divisor**-1

    def __rtruediv__(self, other: Any) -> "Operator":
        return Operator.of(other) / self

    def substituted(self, values: Values) -> "Operator":
        return Operator(self.expr.xreplace(values), tuple(part.substituted(values) for part in self.parts))

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return self.expr.free_symbols - set(STAND_INS)

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> "Operator":
        return Operator(self.expr.subs(old, new))

    def _hashable_content(self) -> tuple[sp.Expr]:
        return (self.expr,)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return Operator, (self.expr, self.parts)

    @property
    def text(self) -> str:
        """Text that reads back as this operator."""
        return "*".join(f"({part})" for part in self.parts) or str(self)

    def _sympystr(self, printer: Any) -> str:
        return to_text(self.expr, last=STAND_INS)

    def _repr_latex_(self) -> str:
        from .rendering import describe_latex

        return describe_latex(self)


def lowest_terms(coefficient: sp.Expr) -> sp.Expr:
    """A coefficient in lowest terms, so that one that vanishes is seen to."""
    return sp.factor(coefficient) if coefficient.is_Add and coefficient.has(x) else coefficient


D, Laplacian, Grad = map(Operator, STAND_INS)
