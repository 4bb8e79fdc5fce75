"""Constant coefficients: exponential polynomials, and kernels by residues."""

from collections.abc import Sequence
from math import comb, factorial
from typing import Any

import numpy as np
import sympy as sp

from ..balls import is_zero, sign
from ..errors import NoKernelError, UnsupportedError
from ..roots import Root
from ..symbols import x, z
from ..text.numbers import expanded
from .conditions import Conditions
from .modes import Mode, modes
from .space import Lift, SolutionSpace, derivative, zeros


class Exponentials:
    """The functions u^j exp(alpha u) cos(beta u), and the same with sin, of u = x - origin."""

    def __init__(self, modes: Sequence[Mode], origin: sp.Expr = sp.S.Zero) -> None:
        self.modes, self.origin = modes, origin
        self.labels = [
            (mode, j, odd)
            for mode in modes
            for j in range(mode.multiplicity)
            for odd in range(1 + (mode.beta != 0))
        ]
        self.index = {(mode.alpha, mode.beta, j, odd): i for i, (mode, j, odd) in enumerate(self.labels)}
        u = x - origin
        self.functions = tuple(
            u**j * sp.exp(mode.alpha * u) * (sp.sin if odd else sp.cos)(mode.beta * u)
            for mode, j, odd in self.labels
        )

    def jets(self, lift: Lift, point: sp.Expr, count: int) -> np.ndarray:
        rows = zeros(count, len(self.labels))
        rows[0] = [lift(derivative(u, 0, point)) for u in self.functions]
        if count == 1:
            return rows
        # A derivative mixes each function with its partner, sin or cos, and with the next lower power of u.
        alpha = np.array([lift(m.alpha) for m, _, _ in self.labels], dtype=object)
        beta = np.array([lift(m.beta if odd else -m.beta) for m, _, odd in self.labels], dtype=object)
        power = np.array([j for _, j, _ in self.labels], dtype=object)
        partner = [self.index.get((m.alpha, m.beta, j, 1 - odd), 0) for m, j, odd in self.labels]
        lower = [self.index.get((m.alpha, m.beta, j - 1, odd), 0) for m, j, odd in self.labels]
        for k in range(1, count):
            above = rows[k - 1]
            rows[k] = alpha * above + beta * above[partner] + power * above[lower]
        return rows

    def translation(self, profile: Sequence[Any]) -> np.ndarray:
        """W such that phi(x)' W phi(y) = e(y - x), where e(r) has the coefficients `profile`."""
        W = zeros(len(self.labels), len(self.labels))
        for (mode, n, odd), c in zip(self.labels, profile, strict=True):
            # cos(y - x) = cos x cos y + sin x sin y, and sin(y - x) = cos x sin y - sin x cos y.
            pairs = [(0, 1, 1), (1, 0, -1)] if odd else [(0, 0, 1), (1, 1, 1)][: 1 + (mode.beta != 0)]
            for i in range(n + 1):
                for left, right, unit in pairs:
                    row = self.index[-mode.alpha, mode.beta, i, left]
                    W[row, self.index[mode.alpha, mode.beta, n - i, right]] += (
                        unit * (-1) ** i * comb(n, i) * c
                    )
        return W

    def residues(self, lift: Lift, residue: Any) -> list[Any]:
        """The coefficients of a sum over the roots; residue(mode, +-1) gives those of r^j exp(root r)."""
        profile = []
        for mode in self.modes:
            turn, i = mode.side or 1, lift(sp.I)
            own = residue(mode, turn)
            if isinstance(i, sp.Expr):  # to be printed, so without conjugates, and real parts left unexpanded
                own = [sp.together(sp.expand(c)) for c in own]
                pairs = [
                    (2 * sp.re(c, evaluate=False), -2 * turn * sp.im(c, evaluate=False)) if c else (0, 0)
                    for c in own
                ]
            else:
                others = residue(mode, -turn) if mode.beta != 0 else own
                pairs = [(u + v, turn * i * (u - v)) for u, v in zip(own, others, strict=True)]
            profile += own if mode.beta == 0 else [c for pair in pairs for c in pair]
        return profile


def taylor(coefficients: Sequence[Any], centre: Any, count: int) -> list[Any]:
    """The first Taylor coefficients of a polynomial at `centre`, by repeated synthetic division."""
    rest, found = list(coefficients), []
    for _ in range(count):
        for k in range(len(rest) - 2, -1, -1):
            rest[k] = rest[k] + centre * rest[k + 1]
        found.append(rest.pop(0) if rest else 0)
    return found


def quotient(above: Sequence[Any], below: Sequence[Any]) -> list[Any]:
    """The power series above / below, to the length of `above`."""
    found: list[Any] = []
    for k, c in enumerate(above):
        found.append((c - sum(below[k - j] * found[j] for j in range(k))) / below[0])
    return found


def principal_part(
    lift: Lift, L: Sequence[sp.Expr], root: Any, multiplicity: int, count: int, over: Any = None
) -> list[Any]:
    """The coefficients of r^j exp(root r) in the residue of exp(z r) / (L(z) g(z)).

    `count` is the order of the pole, and `over` is the series of g at the root, without its leading zero.
    """
    series = quotient(
        [lift(sp.S.One)] + [0] * (count - 1),
        taylor([*map(lift, L)], root, multiplicity + count)[multiplicity:],
    )
    series = quotient(series, over) if over else series
    return [series[count - 1 - j] / factorial(j) for j in range(count)]


def root_of(lift: Lift, mode: Mode, turn: int) -> Any:
    if mode.rate.has(Root) and turn == (mode.side or 1):
        return turn * lift(mode.rate)
    return lift(mode.alpha) + (turn * lift(sp.I) * lift(mode.beta) if mode.beta != 0 else 0)


class ConstantSpace(SolutionSpace):
    def __init__(self, conditions: Conditions) -> None:
        penalty, self.a, self.b = conditions.penalty, conditions.a, conditions.b
        self.L = penalty.L.coefficients
        self.polynomial = penalty.L.symbol(z / sp.I)
        infinite = [(end, side) for end, side in ((self.a, -1), (self.b, 1)) if end.is_infinite]
        self.modes = modes(self.polynomial, signed=bool(infinite))
        origin = next((end for end in (self.a, self.b) if not end.is_infinite), sp.S.Zero)
        self.basis = Exponentials(self.modes, origin)
        self.functions = self.basis.functions
        self.constants = tuple({root for mode in self.modes for root in mode.root.atoms(Root)})
        # Of a neutral root, the lower half of the powers of x have a finite penalty.
        self.excluded = {
            end: frozenset(
                i
                for i, (mode, j, _) in enumerate(self.basis.labels)
                if mode.side == side or (mode.side == 0 and 2 * j >= mode.multiplicity)
            )
            for end, side in infinite
        }
        # Whether the parameters decide which roots decay.
        self.switching = bool(infinite and penalty.parameters) and self.modes != modes(
            self.polynomial, signed=False
        )
        # An imaginary root of even multiplicity is legitimate, but changes the null space.
        self.doubtful = [
            mode.rate
            for mode in self.modes
            if infinite
            and mode.side > 0
            and mode.multiplicity % 2 == 0
            and not mode.alpha.is_positive
            and mode.rate.free_symbols
        ]
        if not conditions.keep(lambda values: all(sign(rate, values) for rate in self.doubtful)):
            raise UnsupportedError(
                "whether the roots of L are imaginary depends on the parameters; give them values"
            )

    def jets(self, lift: Lift, point: sp.Expr, count: int) -> np.ndarray:
        return self.basis.jets(lift, point, count)

    def profile(self, lift: Lift) -> list[Any]:
        """e(r): the residues of exp(z r) / L(z) left of the imaginary axis, and half of those on it."""

        def residue(mode: Mode, turn: int) -> list[Any]:
            n = mode.multiplicity
            if mode.side > 0:
                return [0] * n
            return [
                c / (2 + mode.side) for c in principal_part(lift, self.L, root_of(lift, mode, turn), n, n)
            ]

        return self.basis.residues(lift, residue)

    def coupling(self, lift: Lift) -> np.ndarray:
        return self.basis.translation(self.profile(lift))

    def particular(self, weight: sp.Expr) -> sp.Expr:
        for _, _, rate in exponential_terms(weight):
            decays = {self.a: sp.re(rate).is_positive, self.b: sp.re(rate).is_negative}
            if not all(decays[end] for end in self.excluded):
                raise NoKernelError(
                    f"the integral of f with the weight {weight} over an unbounded domain "
                    "is not bounded by the penalty"
                )
        return undetermined(self.L, weight)

    def integral(self, integrand: sp.Expr) -> sp.Expr:
        primitive = undetermined((sp.S.Zero, sp.S.One), integrand)
        upper, lower = (sp.S.Zero if end.is_infinite else primitive.subs(x, end) for end in (self.b, self.a))
        return upper - lower


def exponential_terms(function: sp.Expr) -> list[tuple[sp.Expr, int, sp.Expr]]:
    """(c, n, rate) for each term c x^n exp(rate x)."""
    found = []
    waves = function.replace(
        lambda e: e.func in (sp.sin, sp.cos, sp.sinh, sp.cosh) and e.has(x), lambda e: e.rewrite(sp.exp)
    )
    for term in sp.Add.make_args(expanded(waves)):
        c, n, rate = sp.S.One, 0, sp.S.Zero
        for factor in sp.Mul.make_args(sp.factor_terms(term)):
            base, power = factor.as_base_exp()
            if not factor.has(x):
                c *= factor
            elif base == x and power.is_Integer and power > 0:
                n += int(power)
            elif not base.has(x) and not power.diff(x).has(x):
                c, rate = c * base ** power.subs(x, 0), rate + power.diff(x) * sp.log(base)
            else:
                raise UnsupportedError(f"the weight {function} is not made of polynomials, exp, sin and cos")
        found.append((c, n, rate))
    return found


def undetermined(L: Sequence[sp.Expr], function: sp.Expr) -> sp.Expr:
    """A solution of L p = function: exp(rate x) L(rate + D)^-1 x^n for each term."""
    total = sp.S.Zero
    for c, n, rate in exponential_terms(function):
        series = [sp.expand(a) for a in taylor(L, rate, len(L) + n)]
        skip = next(k for k, a in enumerate(series) if not is_zero(a))
        inverse = quotient([sp.S.One] + [0] * n, series[skip:])
        powers = sp.Add(
            *(
                a * sp.Rational(factorial(n), factorial(n - k + skip)) * x ** (n - k + skip)
                for k, a in enumerate(inverse)
            )
        )
        total += c * powers * sp.exp(rate * x)
    return sp.expand_mul(total.as_real_imag()[0]) if total.has(sp.I) else total
