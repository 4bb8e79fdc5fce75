"""Small exact numbers, and weighted choices."""

from fractions import Fraction
from typing import Any

from hypothesis import strategies as st


def among(*options: Any) -> st.SearchStrategy[Any]:
    """One of the options; repeat one to make it likelier."""
    return st.sampled_from(options)


def one_in(n: int) -> st.SearchStrategy[bool]:
    """True once in n draws, and False when shrunk."""
    return st.integers(1, n).map(lambda drawn: drawn == n)


def fractions(text: str) -> st.SearchStrategy[Fraction]:
    return among(*map(Fraction, text.split()))


rates = fractions("1 2 3 1/2 3/2 5/2 4 1/3 2/3 7/4 5 1/5 8 1/10 101/100")
coefficients = fractions("0 1 -1 2 -2 3 1/2 -1/2 -3 5/2 4")
nonzero = fractions("1 -1 2 -2 1/2 3 -1/3")


def combination(*terms: tuple[Any, str]) -> str:
    """The sum of coefficient * text, as one would type it. Empty text stands for 1."""
    parts = [
        f"{c}" if not text else text if c == 1 else f"-{text}" if c == -1 else f"{c}*{text}"
        for c, text in terms
        if c != 0
    ]
    return " + ".join(parts).replace("+ -", "- ")


def power(base: str, exponent: Any) -> str:
    if exponent in (0, 1):
        return base if exponent else ""
    base = base if base.isalpha() else f"({base})"
    return f"{base}^{exponent}" if Fraction(exponent).denominator == 1 else f"{base}^({exponent})"


def product(factors: list[str]) -> str:
    """The factors composed in order."""
    if len(set(factors)) == 1:
        return power(factors[0], len(factors))
    return "*".join(factor if factor.isalpha() else f"({factor})" for factor in factors)
