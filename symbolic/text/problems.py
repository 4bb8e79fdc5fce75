"""The grammar's meaning for operators, domains, constraints and penalties."""

import re
from itertools import pairwise
from typing import Any

import sympy as sp

from ..calculus.matrices import completed_squares
from ..domains import LINE, Circle, Domain, Interval, Space, Sphere
from ..errors import NoKernelError, ParseError
from ..functionals import Functional, Square
from ..operators import D_, STAND_INS, D, Grad, Laplacian, Operator
from ..symbols import x
from .formulas import Reader, parse_formula
from .numbers import MAX_LENGTH, expanded
from .spelling import respelled

# What f can appear as: an operator applied to it, a derivative at a point, and under an integral.
APPLIED, AT, INTEGRAL = (sp.Function(name, real=True) for name in ("applied", "at", "integral"))
OPERATORS = {"D": D, "Laplacian": Laplacian, "Grad": Grad}
_NOT_OF_OPERATORS = "floor ceiling Mod Heaviside atan2 Root".split()
_EXTREMA = "Min Max min max".split()  # in other functions, only the last argument may be an operator


class ProblemReader(Reader):
    def __init__(self) -> None:
        super().__init__({"x": x, **OPERATORS})

    def unknown(self, name: str, at: Any = None) -> sp.Expr:
        order = int(name[3:-1]) if "^" in name else name.count("'")
        if at is None or at == x:
            return APPLIED(D_**order)
        if at.has(x, Operator, APPLIED, AT, INTEGRAL) or at.is_extended_real is False:
            raise ParseError("f can be taken at x or at a fixed real point only")
        return AT(order, at)

    def call(self, name: str, arguments: list[Any]) -> Any:
        if name in OPERATORS or name == "integral":
            if len(arguments) != 1:
                raise ParseError(f"{name} takes one argument; an integral runs over the whole domain")
            return INTEGRAL(*arguments) if name == "integral" else self.times(OPERATORS[name], *arguments)
        operators = [a for a in arguments if isinstance(a, Operator)]
        if any(a.expr.has(x) for a in operators):
            raise ParseError("a function of an operator cannot involve x")
        if operators and (name in _NOT_OF_OPERATORS or name not in _EXTREMA and operators != arguments[-1:]):
            raise ParseError(f"an operator cannot stand here in {name}(...)")
        value = super().call(name, [a.expr if isinstance(a, Operator) else a for a in arguments])
        if isinstance(value, sp.Expr) and value.has(*STAND_INS) and not value.has(APPLIED):
            if value.has(x):
                raise ParseError("a function of an operator cannot involve x")
            return Operator(value)
        return value

    def times(self, left: Any, right: Any) -> Any:
        if isinstance(left, Operator) and right.has(APPLIED):
            return APPLIED((left * _operator_on_f(right)).expr)
        return left * right

    def power(self, base: Any, exponent: Any) -> Any:
        if isinstance(exponent, Operator):
            return self.call("exp", [exponent * sp.log(base)])
        return super().power(base, exponent)

    def relation(self, *parts: Any) -> Any:
        if any(getattr(side, "has", lambda *_: False)(AT, INTEGRAL, APPLIED) for side in parts[::2]):
            if set(parts[1::2]) - {"=", "=="}:
                raise NoKernelError("a constraint must be a homogeneous linear equation, not an inequality")
            # In f(0) = f(1) = 0, each side vanishes.
            if parts[-1] == 0:
                return list(parts[:-1:2])
            return [left - right for left, right in pairwise(parts[::2])]
        return super().relation(*parts)


def parse_operator(operator: Any) -> Operator:
    """Text or SymPy-style objects, as an Operator."""
    value = parse_operator_or_penalty(operator)
    if not isinstance(value, Operator):
        raise ParseError("expected an operator such as D^2 + 1; a penalty in f belongs in P")
    return value


def parse_operator_or_penalty(given: Any) -> Operator | tuple[list[Square], list[Square]]:
    """An operator, or the integrated and the other squares of a penalty written in f."""
    reader = ProblemReader()
    value = reader.read(given) if isinstance(given, str) else given
    if isinstance(value, list | tuple) or (isinstance(value, sp.Basic) and not isinstance(value, sp.Expr)):
        raise ParseError(f"expected one operator, not {given!r}; give several as a list of texts")
    if isinstance(value, sp.Expr) and value.has(APPLIED, AT, INTEGRAL):
        return _penalty(value)
    operator = Operator.of(value)
    expr = operator.expr
    if expr.has(APPLIED, AT, INTEGRAL):
        raise ParseError("a penalty is an operator, as in D^2, or is written in f, as in integral(f''^2)")
    if not isinstance(given, str):
        meaning = Reader({"x": x, **{v.name: v for v in STAND_INS}}).rebound
        operator = operator.substituted({v: meaning(v) for v in expr.free_symbols})
    if expr.has(sp.I, sp.oo, -sp.oo):
        raise NoKernelError(f"the coefficients of {Operator(expr)} must be real and finite")
    return operator


def parse_constraints(given: Any) -> list[Functional]:
    """The functionals that a constraint such as f(0) = f(1) = 0 sets to zero."""
    if isinstance(given, Functional):
        return [given]
    value = ProblemReader().read(_text(given, "f(0) = 0"))
    if value is sp.true:  # f(0) - f(0) = 0
        return []
    if not isinstance(value, list):
        raise ParseError(f"the constraint {given!r} must be an equation in f, such as f(0) = 0")
    return [_functional(side) for side in value if side != 0]


def parse_squares(given: Any) -> list[Square]:
    """A sum of squares of functionals, such as 2*f(0)^2 + integral(f)^2."""
    if isinstance(given, Square):
        return [given]
    integrated, others = _penalty(ProblemReader().read(_text(given, "f(0)^2")))
    if integrated:
        raise ParseError("plus holds squares of functionals; an integral of a square belongs in P")
    return others


def _text(given: Any, example: str) -> str:
    if not isinstance(given, str):
        raise ParseError(f"expected text such as {example!r}, not {type(given).__name__}")
    return given


def _outermost(value: sp.Basic) -> list[sp.Expr]:
    """The ways in which f enters `value`, highest derivatives first."""
    if isinstance(value, (APPLIED, AT, INTEGRAL)):
        return [value]
    found = {atom for part in value.args for atom in _outermost(part)}
    return sorted(found, key=sp.default_sort_key, reverse=True)


def _polynomial(value: Any, degree: int, complaint: str) -> tuple[list[sp.Expr], sp.Poly]:
    """`value` as a homogeneous polynomial in the ways in which f enters it."""
    atoms = _outermost(value) if isinstance(value, sp.Expr) and not value.has(Operator) else []
    unknowns = [sp.Dummy(real=True) for _ in atoms]
    hidden = value.xreplace(dict(zip(atoms, unknowns, strict=True))) if atoms else sp.S.Zero
    if atoms and hidden.is_polynomial(*unknowns) and not hidden.has(sp.I, sp.oo, -sp.oo):
        polynomial = sp.Poly(expanded(hidden), *unknowns)
        if all(sum(powers) == degree for powers in polynomial.monoms()):
            return atoms, polynomial
    raise NoKernelError(complaint)


def _linear(value: Any, complaint: str) -> list[tuple[sp.Expr, sp.Expr]]:
    atoms, polynomial = _polynomial(value, 1, complaint)
    return [(polynomial.coeff_monomial(u), atom) for u, atom in zip(polynomial.gens, atoms, strict=True)]


def _operator_on_f(value: sp.Expr) -> Operator:
    terms = _linear(value, "under the integral, each square must be of an expression that is linear in f")
    if not all(isinstance(atom, APPLIED) for _, atom in terms):
        raise ParseError("values of f at points, and integrals, cannot stand under an integral")
    return Operator(sp.Add(*(c * atom.args[0] for c, atom in terms)))


def _functional(value: sp.Expr) -> Functional:
    points, density = [], sp.S.Zero
    complaint = (
        "a constraint must be linear and homogeneous in f, or the functions do not form a vector space"
    )
    for c, atom in _linear(value, complaint):
        if isinstance(atom, APPLIED) or c.has(x):
            raise ParseError("say where f is taken, as in f(0) or integral(f)")
        if isinstance(atom, AT):
            points.append((c, int(atom.args[0]), atom.args[1]))
            continue
        weight = _operator_on_f(atom.args[0]).expr
        if weight.has(*STAND_INS):
            raise ParseError(
                "only f times a weight can be integrated here; for integral(f') write f(b) - f(a)"
            )
        density += c * weight
    return Functional.collected(points[::-1], density)


def _squares(value: Any) -> list[tuple[sp.Expr, sp.Expr]]:
    """A quadratic form as (weight, linear form) pairs: as written, or else by completing squares."""
    complaint = "a penalty must be quadratic in f: a sum of squares, such as integral(f'^2) + f(0)^2"
    atoms, polynomial = _polynomial(value, 2, complaint)
    if written := _written_squares(value, sp.S.One):
        return written
    form = sp.hessian(polynomial.as_expr(), polynomial.gens) / 2
    return [(weight, row.dot(atoms)) for weight, row in completed_squares(form)]


def _split(term: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """A product as its factors without f and those with f."""
    inside = sp.Mul(*(factor for factor in sp.Mul.make_args(term) if _outermost(factor)))
    return term / inside, inside


def _written_squares(value: sp.Expr, scale: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]] | None:
    found = []
    for term in sp.Add.make_args(value):
        weight, inside = _split(term)
        if inside.is_Pow and inside.exp == 2:
            found.append((scale * weight, inside.base))
        elif inside.is_Add and (nested := _written_squares(inside, scale * weight)):
            found += nested
        else:
            return None
    return found


def _penalty(value: Any) -> tuple[list[Square], list[Square]]:
    if not isinstance(value, sp.Expr):
        raise ParseError("expected a sum of squares, such as f(0)^2, not an equation or a list")
    integrated, rest = [], sp.S.Zero
    for term in sp.Add.make_args(value):
        weight, inside = _split(term)
        if inside.is_Add:
            nested = _penalty(sp.Add(*(weight * part for part in inside.args)))
            return _joined(nested, _penalty(value - term) if value != term else ([], []))
        if isinstance(inside, INTEGRAL) and not weight.has(x):
            integrated += [Square(weight * w, _operator_on_f(form)) for w, form in _squares(inside.args[0])]
        else:
            rest += term
    if rest.has(APPLIED) and any(isinstance(atom, APPLIED) for atom in _outermost(rest)):
        raise ParseError("put f under an integral, as in integral(f'^2), or take it at a point, as in f(0)^2")
    others = [Square(w, _functional(form)) for w, form in _squares(rest)] if rest != 0 else []
    if any(square.weight.has(x) for square in others):
        raise ParseError("x can appear under an integral only")
    return sorted(integrated, key=lambda square: -(square.of.order or 0)), others


def _joined(
    first: tuple[list[Square], list[Square]], second: tuple[list[Square], list[Square]]
) -> tuple[list[Square], list[Square]]:
    return first[0] + second[0], first[1] + second[1]


def parse_domain(on: Any) -> Domain:
    """R, R^d, [a, b], [a, oo), (-oo, b], circle(period) or sphere; or a pair of ends."""
    if isinstance(on, Domain):
        return on
    if isinstance(on, sp.Interval):
        on = (on.start, on.end)
    if isinstance(on, list | tuple) and len(on) == 2:
        return Interval(*map(parse_formula, on))
    if len(_text(on, "[0, 1]")) > MAX_LENGTH:
        raise ParseError(f"the text is past the limit of {MAX_LENGTH} characters")
    text = " ".join(respelled(str(on)).split())
    if match := re.fullmatch(r"R(?: ?(?:\^|\*\*)? ?\(?([0-9]{1,9})\)?)?", text):
        return LINE if int(match[1] or 1) == 1 else Space(int(match[1]))
    if text.lower() in ("sphere", "s^2"):
        return Sphere()
    if match := re.fullmatch(r"[Cc]ircle ?\((.*)\)", text):
        return Circle(parse_formula(match[1]))
    if match := re.fullmatch(r"[\[(](.*,.*)[\])]", text):
        ends = Reader().read(f"[{match[1]}]")
        if isinstance(ends, list) and len(ends) == 2 and all(isinstance(end, sp.Expr) for end in ends):
            return Interval(*ends)
    raise ParseError(f"{on!r} is not a domain; write R, R^d, [a, b], [a, oo), circle(period) or sphere")
