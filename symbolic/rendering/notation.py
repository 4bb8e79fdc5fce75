"""Single values as TeX."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE

from ..derivation import Equation, Tex, Text
from ..domains import Circle, Domain, Interval, Space, Sphere
from ..functionals import Functional, Square, derivative_text
from ..operators import D_, STAND_INS, Operator
from ..penalty import Penalty
from ..roots import Root
from ..symbols import coordinates, x
from ..text.writing import TextPrinter
from .boxes import CONSTANT, FONTS, WORDS, Box, Row, parse, source
from .escaping import GREEK, escape
from .values import fill, parameters_in, primed

__all__ = ["Notation", "integral_over", "tex"]

_RELATIONS = {"<=": r"\le", ">=": r"\ge", "!=": r"\ne", "==": "="}
_STAND_INS = dict(zip(STAND_INS, ("D", r"\Delta", r"\nabla"), strict=True))
_FIXED = set("xyrtfdei")  # letters that keep their meaning beside a parameter such as x_0


def tex(value: Any) -> str:
    r"""TeX for one value: an expression, matrix, operator, functional, domain, penalty or template.

    >>> from greenkern.symbolic import D, f, x
    >>> print(tex(x * D**2 - 1), "and", tex(f(x).diff(x).subs(x, 0)))
    x D^{2} - 1 and f'(0)
    """
    return Notation(parameters_in(value))(value)


def integral_over(domain: Domain, integrand: Any) -> Tex:
    if isinstance(domain, Interval | Circle):
        ends = (0, domain.period) if isinstance(domain, Circle) else domain.sizes
        return Tex(r"\int_{1}^{2} {0} \,dx", integrand, *ends)
    return Tex(r"\int_{1} {0} \,dx", integrand, domain)


class Notation(LatexPrinter):
    """The notation of one document. A letter of ours that the user took for a parameter gets a tilde."""

    def __init__(self, parameters: Sequence[sp.Symbol] = (), mark_constants: bool = False) -> None:
        super().__init__({"mat_str": "matrix", "fold_frac_powers": True})
        self.mark_constants = mark_constants  # roots and rates, which a document may want to name
        spelled = {p: "".join(_spelled(p.name)) for p in parameters}
        counts = Counter(spelled.values())
        self.parameters = {p: text if counts[text] == 1 else _word(p.name) for p, text in spelled.items()}
        self.taken = {_spelled(p.name)[0] for p in parameters} - _FIXED

    def __call__(self, value: Any) -> str:
        match value:
            case Tex():
                ours = Tex(self._set_apart(value.template), *value.values)
                return fill(ours, str, self._slot)
            case Text():
                return fill(value, lambda words: rf"\text{{{escape(words)}}}" if words else "", self)
            case str():
                return self(Text(value))
            case Equation():
                chain = f" {_RELATIONS.get(value.relation, value.relation)} ".join(map(self, value.sides))
                return chain if value.condition is None else rf"{chain},\qquad {self(value.condition)}"
            case list() | tuple():
                return r",\ ".join(map(self, value)) or r"\emptyset"
            case Functional():
                terms = [self._scaled(c, _derivative(k) + self._of(at)) for c, k, at in value.points]
                return _sum(terms + [rf"\int {self._scaled(value.density, 'f')} \,dx"] * (value.density != 0))
            case Square():
                return self._square(value)
            case Domain():
                return self._domain(value)
            case Penalty():
                return self._penalty(value)
        return self._print(primed(value) if isinstance(value, sp.Basic | sp.MatrixBase) else value)

    def _slot(self, value: Any) -> str:
        """In braces a leading sign would lose the space around it."""
        text = self(value)
        return text if text.startswith(r"\pm") else f"{{{text}}}"

    def _set_apart(self, template: str) -> str:
        def marked(row: Row) -> Row:
            return tuple(
                Box("{", ((Box(r"\tilde", ((box,),)),),), "}")
                if box.head in self.taken
                else replace(
                    box, rows=box.rows if box.head in WORDS | FONTS else tuple(map(marked, box.rows))
                )
                for box in row
            )

        # Parsing would put braces round a bare exponent, and so make a slot of it.
        bare = re.sub(r"(?<!\\)([_^])(\d)", r"\1{ \2}", template)
        return source(marked(parse(bare))) if self.taken else template

    def _scaled(self, c: sp.Expr, text: str) -> str:
        if c in (1, -1):
            return text if c == 1 else f"- {text}"
        return rf"\left({self(c)}\right) {text}" if c.is_Add else f"{self(c)} {text}"

    def _of(self, *arguments: sp.Basic) -> str:
        inside = ", ".join(map(self._print, arguments))
        return rf"{{\left({inside}\right)}}" if "\\" in inside or len(inside) > 20 else f"({inside})"

    def _square(self, square: Square) -> str:
        of = square.of
        if isinstance(of, Functional):
            inside = self(of)
        elif of.expr.is_polynomial(D_) and not of.expr.has(*STAND_INS[1:]):
            terms = [self._scaled(c, _derivative(k) + "(x)") for k, c in enumerate(of.coefficients) if c != 0]
            inside = _sum(terms[::-1])
        else:
            inside = self._scaled(of.expr, "f")
            if of.expr.has(STAND_INS[2]):
                return self._scaled(square.weight, rf"\left|{inside}\right|^{{2}}")
        bare = inside.startswith("f") and " " not in inside
        return self._scaled(square.weight, rf"{inside}^{{2}}" if bare else rf"\left({inside}\right)^{{2}}")

    def _penalty(self, penalty: Penalty) -> str:
        squares = [self._square(q) for q in penalty.terms] or [r"f \, " + self._scaled(penalty.L.expr, "f")]
        integrand = squares[0] if len(squares) == 1 else rf"\left[{_sum(squares)}\right]"
        integral = self(integral_over(penalty.domain, x)).replace(r"{x} \,dx", rf"{integrand} \,dx")
        return _sum([integral, *map(self._square, penalty.plus)])

    def _domain(self, domain: Domain) -> str:
        match domain:
            case Interval(a, b) if domain.ends:
                opening, closing = "(" if a.is_infinite else "[", ")" if b.is_infinite else "]"
                return rf"\left{opening}{self(a)}, {self(b)}\right{closing}"
            case Circle(period):
                return rf"\mathbb{{R}} / {self._scaled(period, _INTEGERS)}"
            case Space(d):
                return rf"\mathbb{{R}}^{{{d}}}"
            case Sphere():
                return r"\mathbb{S}^{2}"
            case Interval():
                return r"\mathbb{R}"
        return self(domain.text)

    def _name(self, name: str) -> str:
        """One of our own names, which may end in primes or in a bracketed index, as in f'' and f^(4)."""
        stem, primes, above = re.split(r"('*)(?:\^\((.*)\))?$", name, maxsplit=1)[:3]
        letter, index = _spelled(stem)
        letter = rf"\tilde{{{letter}}}" if letter in self.taken else letter
        return letter + index + primes + (f"^{{({above})}}" if above else "")

    def _print_Symbol(self, expr: sp.Symbol, style: str = "plain") -> str:
        if expr.name == "dot" and expr not in self.parameters:
            return r"(x \cdot y)"
        if _STAND_INS.get(expr) in self.taken:
            return r"\mathrm{Lap}"
        return self.parameters.get(expr) or _STAND_INS.get(expr) or self._name(expr.name)

    _print_Dummy = _print_MatrixSymbol = _print_Symbol

    def _print_AppliedUndef(self, expr: Any, exp: str | None = None) -> str:
        if expr.name == "Abs":
            return self._print_Abs(expr, exp)
        text = self._name(expr.name) + self._of(*expr.args)
        return f"{text}^{{{exp}}}" if exp else text

    def _print_Function(self, expr: Any, exp: str | None = None) -> str:
        if isinstance(expr, AppliedUndef):
            return self._print_AppliedUndef(expr, exp)
        return super()._print_Function(expr, exp)

    def _print_Operator(self, expr: Operator) -> str:
        return self._print(expr.expr)

    def parenthesize(self, item: Any, level: int, is_neg: bool = False, strict: bool = False) -> str:
        return super().parenthesize(item.expr if isinstance(item, Operator) else item, level, is_neg, strict)

    def _needs_mul_brackets(self, expr: sp.Expr, first: bool = False, last: bool = False) -> bool:
        return super()._needs_mul_brackets(expr.expr if isinstance(expr, Operator) else expr, first, last)

    def _print(self, expr: Any, **options: Any) -> str:
        if expr is sp.EulerGamma:
            return r"\gamma_{\mathrm{Euler}}"
        root = expr.args[0] if isinstance(expr, sp.re | sp.im) else expr
        if self.mark_constants and isinstance(root, Root):
            power = f"^{{{options['exp']}}}" if options.get("exp") else ""
            return f"{CONSTANT}{{{super()._print(expr)}}}{power}"
        return super()._print(expr, **options)

    def _print_Mul(self, expr: sp.Expr) -> str:
        factors = sp.Mul.make_args(expr)
        last = [p for p in factors if _comes_last(p)]
        if last and (rest := sp.Mul(*(p for p in factors if p not in last))) != 1:
            return self._scaled(rest, self.parenthesize(sp.Mul(*last), PRECEDENCE["Mul"], strict=True))
        variables = expr.free_symbols - set(self.parameters)
        if self.mark_constants and variables:
            rate, rest = expr.as_independent(*variables, as_Add=False)
            surds = [p.base for p in rate.atoms(sp.Pow) if p.exp == sp.S.Half]
            is_surd = len(surds) > 1 or any(base.is_Add for base in surds)
            if (
                is_surd
                and rate.is_algebraic_expr()
                and (rest.is_Symbol or rest.is_Add or isinstance(rest, sp.Abs))
            ):
                sign, rate = ("- ", -rate) if rate.could_extract_minus_sign() else ("", rate)
                constant = self.parenthesize(rate, PRECEDENCE["Mul"], strict=True)
                return f"{sign}{CONSTANT}{{{constant}}} {self.parenthesize(rest, PRECEDENCE['Mul'])}"
        return super()._print_Mul(expr)

    def _print_Derivative(self, expr: sp.Derivative) -> str:
        if not isinstance(expr.expr, AppliedUndef):
            return super()._print_Derivative(expr)
        partials = (rf"\partial_{{{self(v)}}}" + f"^{{{self(n)}}}" * (n != 1) for v, n in expr.variable_count)
        at_x = expr.expr.args == coordinates(len(expr.expr.args))
        return "".join(partials) + " " + (self._name(expr.expr.name) if at_x else self(expr.expr))

    def _print_polygamma(self, expr: Any, exp: str | None = None) -> str:
        order, argument = expr.args
        text = self._name("psi") + f"^{{({self(order)})}}" * (order != 0) + self._of(argument)
        return f"{text}^{{{exp}}}" if exp else text

    def _print_re(self, expr: Any, exp: str | None = None) -> str:
        part = self._print(expr.args[0])
        return self._do_exponent(rf"\operatorname{{{type(expr).__name__.title()}}}\left({part}\right)", exp)

    _print_im = _print_re

    def _print_Pow(self, expr: Any) -> str:
        if expr.base == STAND_INS[2]:  # in print, the square of nabla is the Laplacian
            return rf"\nabla^{{\otimes {self(expr.exp)}}}"
        if expr.base.is_Symbol and self._print(expr.base).endswith(")}"):
            return rf"\bigl({self._print(expr.base)}\bigr)^{{{self(expr.exp)}}}"
        return super()._print_Pow(expr)

    def _as_ordered_terms(self, expr: sp.Add, order: Any = None) -> list[sp.Expr]:
        return TextPrinter(STAND_INS if expr.has(*STAND_INS) else ())._as_ordered_terms(expr, order)

    def _print_Integral(self, expr: sp.Integral) -> str:
        return super()._print_Integral(expr).replace(r"\int\limits", r"\int")


_INTEGERS = r"\mathbb{Z}"


def _comes_last(factor: sp.Expr) -> bool:
    """Operators, sums and integrals stand after their coefficient, never above its denominator."""
    return (
        factor.has(*STAND_INS)
        or isinstance(factor, sp.Sum | sp.Integral)
        or getattr(factor, "integrates", False)
    )


def _spelled(name: str) -> tuple[str, str]:
    """The letter and the subscript of a name: kappa, a1 and sigma_x as one writes them."""
    found = re.fullmatch(r"([A-Za-z]+)(?:_?([0-9]+)|_([A-Za-z0-9]+))?", name)
    if not found:
        return _word(name), ""
    letter, index = found[1], found[2] or found[3]
    return _word(letter), f"_{{{_word(index)}}}" if index else ""


def _word(word: str) -> str:
    if word in GREEK or word == "lamda":
        return "\\" + word.replace("lamda", "lambda")
    if re.fullmatch(r"[A-Za-z]?[0-9]*", word):
        return word
    font = r"\mathit" if word.isascii() and word.isalnum() else r"\text"
    return "".join(f"{font}{{{escape(word[i : i + 8])}}}" for i in range(0, len(word), 8))


def _derivative(order: int) -> str:
    return derivative_text(order) if order <= 3 else f"f^{{({order})}}"


def _sum(terms: list[str]) -> str:
    first = next((i for i, term in enumerate(terms) if not term.startswith("-")), 0)
    terms = [*terms[first : first + 1], *terms[:first], *terms[first + 1 :]]
    return " + ".join(terms).replace(" + -", " -") or "0"
