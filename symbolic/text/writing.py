"""Mathematics as text that the grammar reads back."""

from collections.abc import Sequence
from typing import Any

import sympy as sp
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter


class TextPrinter(StrPrinter):
    def __init__(self, last: Sequence[sp.Symbol]) -> None:
        super().__init__()
        self.last = last

    def _print_Dummy(self, expr: sp.Dummy) -> str:
        return expr.name

    def _print_Exp1(self, expr: sp.Expr) -> str:
        return "exp(1)"

    def _print_hyper(self, expr: Any) -> str:
        above, below = (self.stringify(row, ", ") for row in (expr.ap, expr.bq))
        return f"hyper([{above}], [{below}], {self._print(expr.argument)})"

    def _print_Mul(self, expr: sp.Mul) -> str:
        multiplier, acting = expr.as_independent(*self.last, as_Add=False) if self.last else (1, 1)
        if multiplier == 1 or acting == 1:
            return super()._print_Mul(expr)
        factor = self.parenthesize(acting, PRECEDENCE["Mul"], strict=True)
        if multiplier == -1:
            return f"-{factor}"
        return (
            f"({self._print(multiplier)})*{factor}"
            if multiplier.is_Add
            else f"{self._print(multiplier)}*{factor}"
        )

    def _as_ordered_terms(self, expr: sp.Add, order: Any = None) -> list[sp.Expr]:
        terms = super()._as_ordered_terms(expr, order)
        if self.last:
            terms.sort(key=lambda term: -sum(sp.degree(term, v) for v in self.last if term.is_polynomial(v)))
        # a^2 - D^2 reads better than -D^2 + a^2.
        return (
            terms[::-1]
            if terms[0].could_extract_minus_sign() > terms[-1].could_extract_minus_sign()
            else terms
        )


def to_text(expr: sp.Basic, last: Sequence[sp.Symbol] = ()) -> str:
    """`expr` with ^ for powers; in each product, the factors that hold a symbol of `last` come last."""
    return TextPrinter(last).doprint(expr).replace("**", "^")
