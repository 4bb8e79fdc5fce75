"""What every solver here settles first: that the symbol is positive, and grows fast enough."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import sympy as sp

from ..domains import Circle, Domain, Sphere
from ..errors import NoKernelError, UnsupportedError
from ..symbols import Values, parameters_of, s
from ..text import to_text
from .positivity import Zeros, require_positive
from .symbol import Sampled, sampled


@dataclass(frozen=True)
class Problem:
    """A symbol that has a bounded Green function at the parameter `values`, where it vanishes at `zeros`."""

    symbol: sp.Expr
    domain: Domain
    values: Values
    zeros: Zeros
    notes: tuple[str, ...]

    @property
    def d(self) -> int:
        return _dimension(self.domain)

    @property
    def sample(self) -> Sampled:
        return sampled(self.symbol.xreplace(self.values))

    @property
    def roughness(self) -> Fraction | float:
        """alpha, such that the first term of G(r) that is not smooth is of size r^alpha."""
        return self.sample.growth - self.d

    @property
    def smoothness(self) -> Any:
        return sp.oo if math.isinf(self.roughness) else math.ceil(self.roughness / 2) - 1

    @property
    def where_checked(self) -> str:
        return ", at generic values of the parameters" if self.values else ""


def _dimension(domain: Domain) -> int:
    return 2 if isinstance(domain, Sphere) else domain.dimension


def exponents(symbol: sp.Expr) -> tuple[sp.Symbol, ...]:
    """The parameters in the powers and orders of a symbol."""
    powers = (e.exp for e in symbol.atoms(sp.Pow) if e.base.has(s))
    return parameters_of(*powers, *(e.order for e in symbol.atoms(sp.besselk)))


def order_in_k(symbol: sp.Expr) -> sp.Expr | None:
    """The power of k that a product of powers of polynomials grows like; None for other symbols."""
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(symbol) if factor.has(s)]
    if all(base.is_polynomial(s) and not power.has(s) for base, power in powers):
        return sp.Add(*(2 * sp.degree(base, s) * power for base, power in powers))
    return None


def posed(
    symbol: sp.Expr, domain: Domain, first: int = 0, prefer: Callable[[Sampled], bool] | None = None
) -> Problem:
    """The problem, or the reason that it has no kernel. Degrees below `first` do not count."""
    d = _dimension(domain)

    def is_bounded(values: Values) -> bool:
        return sampled(symbol.xreplace(values)).growth > d

    def is_usable(values: Values, zeros: Zeros) -> bool:
        return (isinstance(domain, Circle | Sphere) or not any(zeros)) and is_bounded(values)

    def is_best(values: Values, zeros: Zeros) -> bool:
        return is_usable(values, zeros) and (prefer is None or prefer(sampled(symbol.xreplace(values))))

    found = require_positive(symbol, domain, first, is_best)
    if prefer and not is_usable(found.values, found.zeros):
        found = require_positive(symbol, domain, first, is_usable)
    if exponents(symbol) and not is_bounded(found.values):  # generic values are small beside a high dimension
        raised = {p: d * value for p, value in found.values.items() if p in exponents(symbol)}
        found = require_positive(
            symbol.xreplace(raised), domain, first, lambda v, z: is_usable(v | raised, z)
        )
        found = replace(found, values=found.values | raised)
    if not is_bounded(found.values):
        growth = sampled(symbol.xreplace(found.values)).growth
        if growth == d and symbol.has(sp.log, sp.asinh, sp.acosh):
            raise UnsupportedError(
                f"L has order {d}, the dimension, so a logarithm decides whether its kernel is bounded"
            )
        reason = f"L has order {growth}, which does not exceed the dimension {d}"
        if exponents(symbol):
            reason = (
                f"the order of L does not exceed the dimension {d} at any parameter values that were tried"
            )
        elif math.isinf(growth):
            reason = "the symbol of L decays, so its reciprocal has no transform"
        raise NoKernelError(
            f"{reason}: the Green function is unbounded on the diagonal, and the penalty does not control "
            "the value of f at a point"
        )
    notes = found.notes + _conditions(symbol, domain, sampled(symbol.xreplace(found.values)))
    return Problem(symbol, domain, found.values, found.zeros, notes)


def _conditions(symbol: sp.Expr, domain: Domain, sample: Sampled) -> tuple[str, ...]:
    """What was assumed of the parameters, beyond a positive symbol."""
    notes, order, d = [], order_in_k(symbol), _dimension(domain)
    rates = (e.args[0] for e in symbol.atoms(sp.exp) if e.has(s))
    if exponents(symbol) and order is not None and not (order - d).is_positive:
        notes.append(
            f"Only for {to_text(order)} > {d}; otherwise the Green function is unbounded on the diagonal."
        )
    elif order is None and exponents(symbol) and math.isfinite(sample.growth):
        notes.append(f"Only for parameters that give L an order above the dimension {d}.")
    elif any(parameters_of(rate) and not (rate.is_nonnegative or rate.is_nonpositive) for rate in rates):
        notes.append("Only for parameters at which the symbol grows.")
    factors = sp.Mul.make_args(sp.factor_terms(symbol.xreplace({s: sp.Dummy(positive=True)})))
    if any(not e.is_positive and parameters_of(e, *domain.sizes) for e in factors):
        notes.append(
            "At parameter values that give the symbol new zeros, the null space is larger; use subs."
        )
    return tuple(notes)
