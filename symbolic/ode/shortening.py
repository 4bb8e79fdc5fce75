"""A rational function of exponentials, written as a textbook would: real, factored, in sinh and cosh."""

from collections import defaultdict
from functools import lru_cache, reduce
from operator import mul
from typing import Any, NamedTuple

import sympy as sp
from flint import fmpq_mpoly

from ..effort import shortest
from .fractions import Field, Fraction, TooLong

MAX_DEGREE = 200  # past it factoring can take minutes, and the factors are longer than their product
MAX_FACTORED = 600  # terms
MAX_WRITTEN = 110  # terms of all factors together

Exponents = tuple[int, ...]  # doubled, so that centring keeps them whole


class Written(NamedTuple):
    """A factor as I^turns * exp(shift) * expr."""

    expr: sp.Expr
    shift: Exponents
    turns: int


def shortened(value: Fraction) -> Any:
    """A short real expression, or None if the value is not real."""
    value = value.reduced()
    if len(value.above) + len(value.below) > MAX_FACTORED:
        raise TooLong
    writer, forms = Writer(value.field), [value]
    parts = [part for part in (value.above, value.below) if not part.is_zero()]
    if sum(len(p) for part in parts for p, _ in writer.factors(part)[1]) > MAX_WRITTEN:
        raise TooLong
    for variable, degree, _ in value.field.relations:  # take square roots out of the denominator
        last = forms[-1]
        if (
            degree == 2
            and len(last.below) <= 12
            and (mirror := writer.mirrored(last.below, variable)) != last.below
        ):
            forms.append(Fraction(value.field, last.above * mirror, last.below * mirror).reduced())
    forms = [form for form in forms if len(form.above) <= max(len(value.above), 24)]
    styles = (0,) if not _holds(value, writer.growing) or writer.formal else (0, 1, -1)
    best = shortest(writer.quotient(form, style) for form in forms for style in styles)
    if not _holds(value, [*writer.growing, *writer.turning, writer.i]):
        best = shortest([best, sp.factor_terms(writer.plain(value.above)) / writer.plain(value.below)])
    if best is None:
        mirror = writer.conjugate(value.below)
        best = writer.quotient(Fraction(value.field, value.above * mirror, value.below * mirror).reduced(), 0)
    return best


def _holds(value: Fraction, generators: list[int]) -> bool:
    return any(part.degrees()[k] > 0 for part in (value.above, value.below) for k in generators)


class Writer:
    """Writes the polynomials of a field. Its generators exp(u) are `growing`, and exp(I u) `turning`."""

    def __init__(self, field: Field) -> None:
        self.field, generators = field, field.generators
        self.growing = [k for k, g in enumerate(generators) if g.base is sp.E]
        self.turning = [k for k, g in enumerate(generators) if g.base is None]
        self.i = field.ring.gens().index(field.i)
        self.values = [
            field.units[g] * g.power
            if k in self.growing + self.turning
            else g.base ** (field.units[g] * g.power)
            for k, g in enumerate(generators)
        ]
        # Only cosh and sinh stay real when an exponent may be imaginary.
        self.formal = not all(self.values[k].is_real for k in self.growing)
        self.factored: dict[str, Any] = {}

    def mirrored(self, polynomial: fmpq_mpoly, variable: fmpq_mpoly) -> fmpq_mpoly:
        return polynomial.compose(*(-g if g == variable else g for g in self.field.ring.gens()))

    def conjugate(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """The complex conjugate, up to a monomial."""
        top = polynomial.degrees()
        terms = {
            tuple(top[k] - n if k in self.turning else n for k, n in enumerate(powers)): c
            * (-1) ** int(powers[self.i])
            for powers, c in polynomial.terms()
        }
        return self.field.ring.from_dict(terms)

    def factors(self, polynomial: fmpq_mpoly) -> tuple[sp.Rational, list[tuple[fmpq_mpoly, int]]]:
        key = str(polynomial)
        if key not in self.factored:
            monomial = polynomial.term_content()
            if (rest := polynomial / monomial).total_degree() > MAX_DEGREE:
                constant, factors = monomial.factor()
                factors.append((rest, 1))
            else:
                constant, factors = polynomial.factor()
            self.factored[key] = sp.Rational(int(constant.p), int(constant.q)), factors
        return self.factored[key]

    def quotient(self, value: Fraction, style: int) -> sp.Expr | None:
        """`style` puts each factor's exponents around zero (0), below it (1) or above it (-1)."""
        if value.above.is_zero():
            return sp.S.Zero
        constant, written = sp.S.One, []
        for polynomial, unit in ((value.above, 1), (value.below, -1)):
            c, factors = self.factors(polynomial)
            constant *= c**unit
            tried = [(self.factor(p, style), p, int(n)) for p, n in self.regrouped(factors)]
            written += [(w, n * unit) for w, _, n in tried if w]
            if rest := [p**n for w, p, n in tried if not w]:  # complex factors, real only together
                if not (w := self.factor(self.field.reduced(reduce(mul, rest)), style)):
                    return None
                written.append((w, unit))
        shift = tuple(sum(w.shift[k] * n for w, n in written) for k in range(len(self.values)))
        turns = sum(w.turns * n for w, n in written)
        if turns % 2 or any(shift[k] for k in self.turning):
            return None
        factors = [(w.expr, n) for w, n in written]
        return _product(
            constant * (-1) ** (turns // 2 % 2), [*factors, (sp.exp(self.exponent(shift, self.growing)), 1)]
        )

    def regrouped(self, factors: list[tuple[fmpq_mpoly, int]]) -> list[tuple[fmpq_mpoly, int]]:
        """Joins factors in the same exponentials: e^2 - 1 is one sinh, not two half-angle factors."""
        groups: dict[Any, list[fmpq_mpoly]] = defaultdict(list)
        for j, (p, n) in enumerate(factors):
            used = tuple(k for k, degree in enumerate(p.degrees()) if degree > 0)
            pure = len(p) > 1 and set(used) <= {*self.growing, *self.turning, self.i}
            groups[tuple(k for k in used if k != self.i) if pure else j, n].append(p)
        joined = []
        for (_, n), members in groups.items():
            whole = self.field.reduced(reduce(mul, members))
            joined += [(whole, n)] if len(whole) <= max(map(len, members)) else [(p, n) for p in members]
        return joined

    def exponent(self, doubled: Exponents, among: list[int]) -> sp.Expr:
        return _halved(tuple((doubled[k], self.values[k]) for k in among if doubled[k]))

    def factor(self, polynomial: fmpq_mpoly, style: int) -> Written | None:
        terms = [(tuple(map(int, powers)), c) for powers, c in polynomial.terms()]
        size, ring = len(self.values), self.field.ring
        low, high = (
            [extreme(powers[k] for powers, _ in terms) for k in range(size)] for extreme in (min, max)
        )
        edge = {
            0: [a + b for a, b in zip(low, high, strict=True)],
            1: [2 * n for n in high],
            -1: [2 * n for n in low],
        }
        shift = tuple(
            edge[style][k] if k in self.growing else edge[0][k] if k in self.turning else 0
            for k in range(size)
        )

        # exp(u) = cosh u + sinh u and exp(I v) = cos v + I sin v, with u and v up to sign.
        waves: dict[Any, fmpq_mpoly] = defaultdict(lambda: ring.constant(0))
        for powers, c in terms:
            rest = ring.from_dict(
                {tuple(0 if k in self.growing + self.turning else n for k, n in enumerate(powers)): c}
            )
            u, v = (
                tuple(2 * powers[k] - shift[k] if k in among else 0 for k in range(size))
                for among in (self.growing, self.turning)
            )
            for growth, a in _even_and_odd(u, sp.cosh, sp.sinh, 1) if style == 0 else [((sp.exp, u), 1)]:
                for turn, b in _even_and_odd(v, sp.cos, sp.sin, self.field.i):
                    waves[growth, turn] += rest * a * b
        coefficients = {
            key: c for key, wave in waves.items() if not (c := self.field.reduced(wave)).is_zero()
        }
        turns = {int(powers[self.i]) for c in coefficients.values() for powers in c.monoms()}
        if len(turns) != 1:
            return None
        turn = turns.pop()
        parts = [
            (
                c / self.field.i**turn,
                grow(self.exponent(u, self.growing)) * wave(self.exponent(v, self.turning)),
            )
            for ((grow, u), (wave, v)), c in coefficients.items()
        ]
        if len(parts) == 1:
            return Written(self.plain(parts[0][0]) * parts[0][1], shift, turn)
        return Written(sp.Add(*(self.coefficient(c, wave) for c, wave in parts)), shift, turn)

    def coefficient(self, polynomial: fmpq_mpoly, wave: sp.Expr) -> sp.Expr:
        constant, factors = self.factors(polynomial)
        return _product(constant, [*((self.plain(p), int(n)) for p, n in factors), (wave, 1)])

    def plain(self, polynomial: fmpq_mpoly) -> sp.Expr:
        return sp.Add(
            *(
                sp.Mul(
                    sp.Rational(int(c.p), int(c.q)),
                    *(v ** int(n) for v, n in zip(self.values, powers, strict=True) if n),
                )
                for powers, c in polynomial.terms()
            )
        )


@lru_cache(maxsize=4096)
def _halved(terms: tuple[tuple[int, sp.Expr], ...]) -> sp.Expr:
    """Half the sum of n * value, with any factor that all terms share taken out."""
    total = sp.Add(*(sp.Rational(n, 2) * value for n, value in terms))
    if not total.is_Add:
        return total
    shared = sp.Mul(*set.intersection(*({*sp.Mul.make_args(term.as_coeff_Mul()[1])} for term in total.args)))
    content, rest = sp.Add(*(term / shared for term in total.args)).primitive()
    return shortest([sp.Mul(content, shared, rest), total])


def _even_and_odd(exponents: Exponents, even: Any, odd: Any, unit: Any) -> list[tuple[Any, Any]]:
    lead = next((n for n in exponents if n), 0)
    upright = tuple(-n for n in exponents) if lead < 0 else exponents
    return (
        [((even, upright), 1), ((odd, upright), -unit if lead < 0 else unit)]
        if lead
        else [((even, upright), 1)]
    )


def _product(constant: sp.Rational, factors: list[tuple[sp.Expr, int]]) -> sp.Expr:
    """The product, with its signs where they cost least."""
    kept = []
    for factor, n in factors:
        if factor.is_Add:
            content, factor = factor.primitive()
            minus = sum(term.could_extract_minus_sign() for term in factor.args)
            flip = 2 * minus > len(factor.args)
            constant, factor = constant * (-content if flip else content) ** n, -factor if flip else factor
        kept.append((factor, n))
    whole = constant * sp.Mul(*(factor**n for factor, n in kept))
    if whole.could_extract_minus_sign() and not whole.is_Add:
        for k, (factor, n) in enumerate(kept):
            if n % 2 and factor.is_Add and any(term.could_extract_minus_sign() for term in factor.args):
                kept[k], constant = (-factor, n), -constant
                break
    return constant * sp.Mul(*(factor**n for factor, n in kept))
