"""What every solver here settles first: that the symbol is positive, and grows fast enough."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import sympy as sp

from ..domains import Domain, Sphere
from ..errors import NoKernelError
from ..symbols import Values, parameters_of, s
from ..text import to_text
from .positivity import require_positive
from .symbol import Sampled, sampled


@dataclass(frozen=True)
class Problem:
    """A symbol that has a bounded Green function at the parameter `values`, where it vanishes at `zeros`."""

    symbol: sp.Expr
    domain: Domain
    values: Values
    zeros: tuple[sp.Rational, ...]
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

    def is_best(values: Values) -> bool:
        return is_bounded(values) and (prefer is None or prefer(sampled(symbol.xreplace(values))))

    varies = bool(exponents(symbol)) or not symbol.is_polynomial(s)
    found = require_positive(symbol, domain, first, is_best if varies else lambda _: True)
    if prefer and not is_bounded(found.values):
        found = require_positive(symbol, domain, first, is_bounded)
    if not is_bounded(found.values):
        growth = sampled(symbol.xreplace(found.values)).growth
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
    notes = found.notes
    order = order_in_k(symbol)
    if exponents(symbol) and order is not None and not (order - d).is_positive:
        notes += (
            f"Only for {to_text(order)} > {d}; otherwise the Green function is unbounded on the diagonal.",
        )
    elif order is None and exponents(symbol) and math.isfinite(sampled(symbol.xreplace(found.values)).growth):
        notes += (f"Only for parameters that give L an order above the dimension {d}.",)
    elif order is None and any(
        e.args[0].has(s) and not (e.args[0].is_nonnegative or e.args[0].is_nonpositive)
        for e in symbol.atoms(sp.exp)
    ):
        notes += ("Only for parameters at which the symbol grows.",) * bool(found.values)
    return Problem(symbol, domain, found.values, found.zeros, notes)
