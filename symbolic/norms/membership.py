"""What must hold for a function to lie in the space."""

from collections.abc import Callable, Iterator

import sympy as sp

from ..calculus.signs import steady_sign
from ..errors import UnsupportedError
from ..symbols import Values, parameters_of, trials


class Outside(Exception):
    """The function is not in the space."""


class Membership:
    """Conditions on the parameters, gathered along the way. One that plainly fails raises Outside."""

    def __init__(self) -> None:
        self.needed: list[sp.Basic] = []
        self.present: list[sp.Expr] = []  # where one of these vanishes, so does the term that would diverge

    def positive(self, expr: sp.Expr, size: sp.Expr = sp.S.One) -> None:
        """A term with the coefficient `size` diverges unless expr > 0."""
        if (sign := steady_sign(expr)) == 1:
            return
        self.unless_zero(size)
        if sign is not None:
            raise Outside
        numerator, denominator = sp.fraction(sp.factor(expr))
        varying = [a for a in sp.Mul.make_args(numerator * denominator) if steady_sign(a) != 1]
        self._add(sp.expand(sp.Mul(*varying)) > 0)

    def unless_zero(self, size: sp.Expr) -> None:
        """What puts the function outside the space is gone where `size` vanishes."""
        if size.is_real and size.free_symbols <= set(parameters_of(size)) and steady_sign(size) is None:
            self.present.append(sp.factor(size))

    def zero(self, expr: sp.Expr) -> None:
        """A constraint or a jump that must vanish."""
        if expr is sp.zoo or (sign := steady_sign(expr)):
            raise Outside
        if sign is None:
            self._add(sp.Eq(sp.factor(expr), 0))

    def _add(self, condition: sp.Basic) -> None:
        if condition.free_symbols - set(parameters_of(condition)):
            raise UnsupportedError("cannot decide whether the norm is finite")
        self.needed.append(condition)

    def samples(self, symbols: set[sp.Symbol]) -> Iterator[Values]:
        """Values of the symbols at which the inequalities hold."""
        inequalities = sp.And(*(c for c in self.needed if not isinstance(c, sp.Eq)))
        return (
            at for at in trials(symbols | inequalities.free_symbols) if inequalities.xreplace(at) == sp.true
        )

    def decide(self, compute: Callable[["Membership"], sp.Expr]) -> sp.Expr:
        """The value where the conditions hold and oo where they fail; nan where neither is known."""
        try:
            finite = [(compute(self), sp.And(*(c for c in self.needed if not self._is_implied(c))))]
        except Outside:
            finite = []
        return sp.Piecewise(*finite, (sp.oo, sp.And(*(sp.Ne(factor, 0) for factor in self._factors()))))

    def _is_implied(self, condition: sp.Basic) -> bool:
        """Whether another inequality is plainly stronger, as a > 3/2 is than a > 1."""
        gaps = {c: c.gts - c.lts for c in self.needed if isinstance(c, sp.Gt | sp.Lt)}
        margins = {c: gap / gap.as_coeff_Add()[1].primitive()[0] for c, gap in gaps.items()}
        return condition in margins and any((margins[condition] - m).is_positive for m in margins.values())

    def _factors(self) -> set[sp.Expr]:
        """The factors of `present` that may vanish."""
        factors = (a for size in self.present for a in sp.Mul.make_args(sp.numer(size)))
        bases = {a.base if a.is_Pow and a.exp.is_positive else a for a in factors}
        return {base for base in bases if not steady_sign(base)}
