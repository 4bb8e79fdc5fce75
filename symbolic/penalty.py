"""A smoothness penalty: a quadratic form on the functions of a domain."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy as sp

from .domains import Circle, Domain, Interval, Sphere
from .functionals import Functional, Square, derivative_text, joined, scaled
from .operators import D_, GRAD_, LAPLACIAN_, Operator
from .symbols import Values, parameters_of, s, x

__all__ = ["Penalty"]


@dataclass(frozen=True, repr=False)
class Penalty:
    """The sum of the integrals of the squares `terms` and of the squares `plus`, on {f: `where` vanish}.

    If it was given by L, `given` holds the conditions that came with L. In one dimension a differential L
    is then also written as squares, whose weights may be negative though their sum is not.

    >>> from greenkern.symbolic import green
    >>> penalty = green("D + a", on="[0, 1]", where=["f(0) = 0"]).penalty
    >>> penalty.L, penalty.essential, penalty.natural
    (a^2 - D^2, (f(0),), (f'(1) + a*f(1),))
    >>> penalty.to_dict()
    {'P': ['D + a'], 'on': '[0, 1]', 'where': ['f(0) = 0'], 'plus': []}
    """

    domain: Domain
    L: Operator
    terms: tuple[Square, ...] = ()
    where: tuple[Functional, ...] = ()
    plus: tuple[Square, ...] = ()
    given: tuple[tuple[Functional, ...], tuple[Square, ...]] | None = None

    @property
    def P(self) -> Any:
        """The components of P, or None if the penalty was not given as a sum of positive squares."""
        if self.given is not None or not all(is_positive(q.weight, self.domain) for q in self.terms):
            return None
        return tuple(sp.sqrt(q.weight) * q.of for q in self.terms)

    @cached_property
    def symbol(self) -> Any:
        """The eigenvalue of L as a function of s, that of -Laplacian; None for variable coefficients."""
        return None if self.L.expr.has(x) else self.L.spectrum()

    @cached_property
    def order(self) -> Any:
        """m, half the order of L; None if L is not differential."""
        if self.domain.dimension == 1:
            return None if self.L.order is None else self.L.order // 2
        return int(sp.degree(self.symbol, s)) if self.symbol.is_polynomial(s) else None

    @property
    def is_ode(self) -> bool:
        return self.domain.dimension == 1 and self.order is not None

    @property
    def family(self) -> str:
        if isinstance(self.domain, Sphere):
            return "sphere"
        if self.L.expr.has(x) or any(q.of.expr.has(x) or q.weight.has(x) for q in self.terms):
            return "variable"
        if isinstance(self.domain, Circle):
            return "circle"
        if self.order is None:
            return "pseudo"
        if isinstance(self.domain, Interval):
            return ("line", "halfline", "interval")[len(self.domain.ends)]
        return "radial"

    @property
    def functionals(self) -> tuple[Functional, ...]:
        """Those of the constraints and of the plus terms."""
        return (*self.where, *(q.of for q in self.plus))

    @property
    def is_diagonal(self) -> bool:
        """Whether L has constant coefficients, and the only functional, if any, is integral(f)."""
        xs = self.domain.coordinates
        return self.symbol is not None and not any(c.points or c.density.has(*xs) for c in self.functionals)

    @property
    def expressions(self) -> tuple[sp.Expr, ...]:
        """Everything in the problem that may hold a parameter."""
        return (
            self.L.expr,
            *self.domain.sizes,
            *(q.of.expr for q in self.terms),
            *(q.weight for q in (*self.terms, *self.plus)),
            *(e for functional in self.functionals for e in functional.expressions),
        )

    @cached_property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        return parameters_of(*self.expressions)

    @property
    def essential(self) -> tuple[Functional, ...]:
        """The constraints: functionals that vanish on every admissible function."""
        return self.where

    @cached_property
    def natural(self) -> tuple[Functional, ...]:
        """The further functionals at the ends that vanish on a minimiser, from integration by parts."""
        from .ode.conditions import natural_conditions

        return natural_conditions(self) if self.is_ode else ()

    def subs(self, values: Values) -> "Penalty":
        from .reading import from_operator, from_squares

        where, plus = self.given or (self.where, self.plus)
        rest = (
            self.domain.subs(values),
            [c.substituted(values) for c in where],
            [q.substituted(values) for q in plus],
        )
        if self.given is not None:
            return from_operator(self.L.substituted(values), *rest)
        return from_squares([q.substituted(values) for q in self.terms], *rest)

    def to_dict(self) -> dict[str, Any]:
        """The problem as JSON-safe text: green(**penalty.to_dict()) gives the kernel back."""
        where, plus = self.given or (self.where, self.plus)
        if self.given is not None:
            operator: dict[str, Any] = {"L": self.L.text}
        elif all(q.weight == 1 for q in self.terms):
            operator = {"P": [q.of.text for q in self.terms]}
        else:
            operator = {
                "P": [f"integral({joined(scaled(q.weight, squared_text(q.of)) for q in self.terms)})"]
            }
        return operator | {
            "on": self.domain.text,
            "where": [f"{c.text} = 0" for c in where],
            "plus": [scaled(q.weight, squared_text(q.of)) for q in plus],
        }

    def __repr__(self) -> str:
        from .rendering import describe

        return describe(self)

    def _repr_latex_(self) -> str:
        from .rendering import describe_latex

        return describe_latex(self)


def squared_text(of: Operator | Functional) -> str:
    if isinstance(of, Functional):
        text = of.text
    elif of.expr.is_polynomial(D_) and not of.expr.has(LAPLACIAN_, GRAD_):
        terms = [scaled(c, derivative_text(k)) for k, c in enumerate(of.coefficients) if c != 0]
        text = joined(terms[::-1])
    else:
        text = f"({of.text}) f" if of.expr.is_Add or "/" in of.text else f"{of.text} f"
    return (
        f"{text}^2"
        if text.startswith(("f", "integral")) and " " not in text and "^" not in text
        else f"({text})^2"
    )


def is_positive(weight: sp.Expr, domain: Domain) -> bool:
    """Whether SymPy can tell that `weight` is nowhere negative on the domain."""
    if isinstance(domain, Interval) and domain.ends:
        u = sp.Dummy(positive=True)
        a, b = domain.a, domain.b
        inside = a + u if b.is_infinite else b - u if a.is_infinite else (a + b * u) / (1 + u)
        weight = sp.factor(weight.xreplace({x: inside})) if weight.has(x) else weight
    return bool(weight.is_nonnegative)
