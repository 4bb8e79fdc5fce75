"""The grammar, and its meaning for formulas."""

import difflib
import operator
import re
from collections.abc import Iterable, Mapping
from functools import cache, reduce
from itertools import accumulate, pairwise
from typing import Any

import sympy as sp

from ..balls import FUNCTIONS
from ..errors import GreenkernError, ParseError
from ..roots import Root
from ..symbols import parameter, parameters_of
from .numbers import (
    MAX_LENGTH,
    MAX_NESTING,
    bounded,
    decimal,
    exact,
    require_small_indices,
    require_small_power,
)
from .spelling import respelled

Variables = Iterable[sp.Symbol] | Mapping[str, sp.Expr]

_CONSTANTS = {
    **{"pi": sp.pi, "I": sp.I, "EulerGamma": sp.EulerGamma, "True": sp.true},
    **dict.fromkeys(("oo", "inf", "Inf", "infty", "infinity", "Infinity"), sp.oo),
}
_FUNCTIONS: dict[str, Any] = {
    **{function.__name__: function for function in FUNCTIONS},
    **{name: getattr(sp, name) for name in ("hyper", "Piecewise", "bernoulli", "Eq")},
    **{"sqrt": sp.sqrt, "cbrt": sp.cbrt, "ln": sp.log, "abs": sp.Abs, "min": sp.Min, "max": sp.Max},
    **{"arcsin": sp.asin, "arccos": sp.acos, "arctan": sp.atan, "Gamma": sp.gamma, "Root": Root},
}
# SymPy expands these at whole arguments, at a cost that grows with the argument.
_COUNTING = """gamma Gamma loggamma digamma polygamma factorial binomial beta zeta bernoulli lerchphi"""
_COMPARISONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge, "=": sp.Eq, "==": sp.Eq}
_HINTS = [
    (r"[eE]", "write exp(...) for the exponential, or give the parameter another name"),
    (r"i", "write I for the imaginary unit, or give the parameter another name"),
    (r"[xyrt]|x[1-9]\d*|dot", "it is reserved for a variable; {variables}"),
    (r"D|Laplacian|Grad", "an operator cannot stand here"),
    (r"D\d+|DD+", "write powers with ^, as in D^2"),
    (r"[a-z]\w*D|Df|[a-z]f", "write products with *, as in a*D"),
    (r"d[xyt]", "write D for the derivative, and integral(f'^2) with no dx"),
    (r"D_?x+", "write D for d/dx, and x*D or D*x for a product"),
    (r"(?i:lap+la[cs]\w*|nabla|grad(ient)?)", "the operators are D, Laplacian and Grad"),
    (r"nan|NaN|zoo|None", "it is not a number"),
]


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark.open("grammar.lark", rel_to=__file__, parser="lalr", propagate_positions=True)


def pointed(message: str, text: str, position: int) -> str:
    """The message, then the text around `position` with a caret under it."""
    start = max(0, position - 50)
    return f"{message}\n    {text[start : position + 25]}\n    {' ' * (position - start)}^"


def _syntax_hint(text: str, position: int, unclosed: int) -> str:
    if "|" in text:
        return "; write Abs(...) for the absolute value"
    if unclosed:
        return "; the brackets do not match"
    if re.fullmatch(r"\d,\d", text[max(position - 1, 0) : position + 2]):
        return "; write decimals with a point"
    return {
        ",": "; give several operators as a list, each in its own quotes",
        "\\": "; of LaTeX only single signs are read, so write a/b, exp(x) and sqrt(x)",
    }.get(text[position : position + 1], "")


class Reader:
    """Gives a parse tree its meaning, with one method for each rule of the grammar."""

    def __init__(self, variables: Variables = ()) -> None:
        self.names: dict[str, Any] = (
            dict(variables) if isinstance(variables, Mapping) else {v.name: v for v in variables}
        )

    def read(self, text: str) -> Any:
        from lark import UnexpectedInput

        if len(text) > MAX_LENGTH:
            raise ParseError(f"the text is past the limit of {MAX_LENGTH} characters")
        self.text = text = " ".join(respelled(text).split())
        depths = list(accumulate(((c in "([") - (c in ")]") for c in text), initial=0))
        if max(depths) > MAX_NESTING:
            raise ParseError(f"the text is past the limit of {MAX_NESTING} levels of nesting")
        try:
            tree = _parser().parse(text)
        except UnexpectedInput as error:
            ended = getattr(getattr(error, "token", None), "type", "") == "$END"
            position = len(text) if ended else error.pos_in_stream or 0
            cause = "the text ends too early" if ended else f"unexpected {text[position]!r}"
            raise ParseError(
                pointed(cause + _syntax_hint(text, position, depths[-1]), text, position)
            ) from None
        return self._visit(tree, 0)

    def _visit(self, tree: Any, depth: int) -> Any:
        if isinstance(tree, str):
            return tree
        if depth > 3 * MAX_NESTING:
            raise ParseError(f"the text is past the limit of {MAX_NESTING} levels of nesting")
        parts = [self._visit(child, depth + 1) for child in tree.children]
        try:
            value = getattr(self, tree.data)(*parts)
        except GreenkernError as error:
            raise type(error)(pointed(str(error), self.text, tree.meta.start_pos)) from None
        except (
            TypeError,
            ValueError,
            AttributeError,
            ArithmeticError,
            LookupError,
            NotImplementedError,
        ) as error:
            # SymPy rejects ill-formed arguments with all of these.
            raise ParseError(
                pointed(f"this has no meaning here ({error})", self.text, tree.meta.start_pos)
            ) from None
        if isinstance(value, sp.Expr) and _inner(value).has(sp.nan, sp.zoo, sp.AccumBounds):
            raise ParseError(pointed("this is undefined or divides by zero", self.text, tree.meta.start_pos))
        return value

    def number(self, digits: str) -> sp.Expr:
        return decimal(str(digits))

    def name(self, name: str) -> Any:
        name = str(name)
        if name in self.names or name in _CONSTANTS:
            return self.names.get(name, _CONSTANTS.get(name))
        variables = f"here the variables are {', '.join(self.names)}" if self.names else "none can stand here"
        for pattern, hint in _HINTS:
            if re.fullmatch(pattern, name):
                raise ParseError(f"{name} cannot be a parameter: {hint.format(variables=variables)}")
        if name in _FUNCTIONS and name not in ("gamma", "Gamma", "beta", "zeta", "Chi"):
            raise ParseError(f"{name} is a function: write {name}(...)")
        return parameter(name)

    def call(self, name: str, arguments: list[Any]) -> Any:
        if name not in _FUNCTIONS:
            close = difflib.get_close_matches(name, _FUNCTIONS, n=1, cutoff=0.7)
            close = ["integral"] if name in ("int", "integrate", "Integral") else close
            hint = (
                f"did you mean {close[0]}?"
                if close and len(name) > 2
                else f"for a product, write {name}*(...)"
            )
            raise ParseError(f"{name} is not a known function; {hint}")
        if name == "Piecewise":
            return sp.Piecewise(*arguments)
        if name == "hyper":
            above, below, argument = arguments
            require_small_indices(name, [*_numbers(above), *_numbers(below)])
            return bounded(sp.hyper(above, below, *_numbers([argument])))
        arguments = _numbers(arguments)
        if _FUNCTIONS[name] not in (sp.Min, sp.Max, sp.Mod, sp.Eq, sp.atan2, sp.log, Root):
            require_small_indices(name, arguments if name in _COUNTING.split() else arguments[:-1])
        if name == "exp" and arguments[0].has(sp.log):
            require_small_power(sp.Integer(10), arguments[0])
        fixed = arguments[-1:] if name == "Mod" else arguments[:-1] if name.startswith("bessel") else []
        if any(e.free_symbols - {*parameters_of(e)} for e in fixed):
            raise ParseError(f"the {'modulus' if name == 'Mod' else 'order'} of {name} must be a constant")
        if name == "Root" and (arguments[0] not in range(len(arguments) - 2) or arguments[-1].is_zero):
            raise ParseError("Root(j, c_0, ..., c_n) needs a whole j from 0 to n - 1, and c_n other than 0")
        if name in ("sqrt", "cbrt") and len(arguments) > 1:
            raise ParseError(f"{name} takes one argument")
        value = _FUNCTIONS[name](*arguments)
        return bounded(value) if isinstance(value, sp.Expr) else value

    def unknown(self, name: str, at: Any = None) -> Any:
        raise ParseError("f stands for the unknown function, and belongs in where, plus or integral(...)")

    def items(self, *items: Any) -> list[Any]:
        return list(items)

    def group(self, items: list[Any]) -> Any:
        return items[0] if len(items) == 1 else tuple(items)

    def brackets(self, items: Iterable[Any] = ()) -> list[Any]:
        return list(items)

    def signed(self, sign: str, value: Any) -> Any:
        return -_numbers([value])[0] if sign == "-" else _numbers([value])[0]

    def sum(self, first: Any, *rest: Any) -> Any:
        terms = [self.signed(sign, term) for sign, term in zip(rest[::2], rest[1::2], strict=True)]
        return reduce(operator.add, _numbers([first, *terms]))

    def product(self, first: Any, *rest: Any) -> Any:
        value, sign, previous = _numbers([first])[0], "", ""
        for part in rest:
            if isinstance(part, str):
                sign = part
                continue
            if not sign and previous == "/":
                raise ParseError("a/b c is ambiguous: write a/(b*c) or a/b*c")
            if not sign and value.is_Number and _numbers([part])[0].is_Number:
                raise ParseError("two numbers stand side by side; write * between them")
            value = self.times(value, *_numbers([part])) if sign != "/" else value / _numbers([part])[0]
            bounded(_inner(value))
            sign, previous = "", sign
        return value

    def times(self, left: Any, right: Any) -> Any:
        return left * right

    def power(self, base: Any, exponent: Any) -> Any:
        base, exponent = _numbers([base, exponent])
        require_small_power(_inner(base), _inner(exponent))
        value = base**exponent
        bounded(_inner(value))
        return value

    def relation(self, *parts: Any) -> Any:
        pairs = pairwise(_numbers(parts[::2]))
        return sp.And(*(_COMPARISONS[sign](*pair) for sign, pair in zip(parts[1::2], pairs, strict=True)))

    def conjunction(self, *parts: Any) -> Any:
        return sp.And(*parts)

    def condition(self, *parts: Any) -> Any:
        return sp.Or(*parts)

    def rebound(self, value: Any) -> sp.Expr:
        """A SymPy expression whose symbols mean what their names would mean in text."""
        value = exact(value)
        for symbol in value.free_symbols:
            if symbol.name not in self.names and symbol.is_positive is False:
                raise ParseError(f"parameters are positive, and the symbol {symbol} is declared not to be")
        if value.has(sp.nan, sp.zoo):
            raise ParseError(f"{value} is undefined")
        return value.xreplace({symbol: self.name(symbol.name) for symbol in value.free_symbols})


def _inner(value: Any) -> sp.Expr:
    """An operator's expression, or the expression itself."""
    return value if value.is_commutative else getattr(value, "expr", value)


def _numbers(values: Iterable[Any]) -> list[Any]:
    values = list(values)
    if not all(isinstance(value, sp.Expr) for value in values):
        raise ParseError("a list or a comparison cannot stand here; group with round brackets")
    return values


def parse_formula(formula: Any, variables: Variables = ()) -> sp.Expr:
    """Text, a number or a SymPy expression, as an exact expression in `variables` and positive parameters.

    `variables` holds symbols, or maps names to what they stand for.

    >>> parse_formula("2a^2 + 0.1")
    2*a**2 + 1/10
    """
    reader = Reader(variables)
    return _numbers([reader.read(formula)])[0] if isinstance(formula, str) else reader.rebound(formula)
