"""A symbol as a numerical function of s = |k|^2: its values, its growth and its scales."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from itertools import pairwise

import sympy as sp
from flint import arb, ctx

from ..balls import ball
from ..errors import UnsupportedError
from ..symbols import s

OCTAVES = 200  # features of a symbol are looked for at wavenumbers from 2^-OCTAVES to 2^OCTAVES
_NEGLIGIBLE = arb((1, -(1 << 70)))


def _compiled(expr: sp.Expr) -> Callable[[arb], arb]:
    """`ball` for thousands of real arguments: the tree is walked once. NaN where the value is not real."""
    if not expr.has(s):
        value = ball(expr)
        constant = value.real if 0 in value.imag else arb.nan()
        return lambda _: constant
    if expr == s:
        return lambda u: u
    if expr.is_Add or expr.is_Mul:
        join = operator.add if expr.is_Add else operator.mul
        first, rest = map(_compiled, expr.as_two_terms())
        return lambda u: join(first(u), rest(u))
    if isinstance(expr, sp.exp):
        inner = _compiled(expr.args[0])
        return lambda u: inner(u).exp()
    if expr.is_Pow and not expr.exp.has(s):
        base, power = _compiled(expr.base), ball(expr.exp).real
        return lambda u: b if (b := base(u)).is_zero() and power > 0 else b**power
    return lambda u: v.real if 0 in (v := ball(expr, {s: u})).imag else arb.nan()


class Sampled:
    """A real function of s with no parameters. Its values are accurate to the current precision."""

    def __init__(self, expr: sp.Expr) -> None:
        self.expr, self._at_precision = expr, cache(lambda _: _compiled(expr))

    def __call__(self, u: arb) -> arb:
        bits = ctx.prec
        value = self._at_precision(bits)(u)
        for more in (2, 6, 24):  # as exp(s) - 1 needs near 0
            if value.rel_accuracy_bits() >= bits - 16 or abs(value) < _NEGLIGIBLE:
                break
            with ctx.workprec(more * bits):
                value = self._at_precision(more * bits)(u.mid())
        return value

    def _slope(self, octave: int) -> float:
        """d log(value) / d log(k) at k = 2^octave; NaN if the value is out of range."""
        with ctx.workprec(96):
            low, high = (self(arb((1, 2 * (octave + i)))) for i in (0, 1))
            slope = (high / low).log() / arb.const_log2()
        return float(slope) if slope.is_finite() and slope.rad() < 1e-12 * (1 + abs(slope)) else math.nan

    def _power(self, end: int) -> Fraction | float:
        far = self._slope(end << 50)  # so far out that logarithmic factors do not show
        if not abs(far) < 1e6:
            near = [
                slope for octave in (8, 32, 128, 256) if not math.isnan(slope := self._slope(end * octave))
            ]
            if len(near) >= 2 and abs(near[-1] - near[-2]) < 1e-9:
                far = near[-1]
            elif known := [slope for slope in self._slopes.values() if not math.isnan(slope)]:
                return math.copysign(math.inf, near[-1] if len(near) >= 2 else known[-(end > 0)])
            else:
                raise UnsupportedError("the growth of the symbol cannot be determined")
        simple = Fraction(far).limit_denominator(10**6)
        return simple if abs(simple - far) < 1e-13 * (1 + abs(far)) else Fraction(far)

    @cached_property
    def growth(self) -> Fraction | float:
        """p such that the function behaves as k^p for large k; infinite if it beats every power."""
        return self._power(1)

    @cached_property
    def vanishing(self) -> Fraction | float:
        """p such that the function behaves as k^p for small k."""
        return self._power(-1)

    @cached_property
    def _slopes(self) -> dict[int, float]:
        """The slope in each octave, as far as the function stays within range."""
        with ctx.workprec(64):
            logs = []
            for octave in range(-OCTAVES, OCTAVES):
                logs.append(float(abs(self(arb((1, 2 * octave)))).log()) / math.log(2))
                if abs(logs[-1]) > 1e7:
                    break
        return {i - OCTAVES: b - a for i, (a, b) in enumerate(pairwise(logs))}

    @cached_property
    def scales(self) -> tuple[float, float]:
        """Wavenumbers below and above which the function is a plain power, or has grown out of all count."""
        slopes, low, high = self._slopes, float(self.vanishing), float(self.growth)
        first = next((i for i, slope in slopes.items() if not abs(slope - low) < 0.1), 0)
        if math.isinf(high):
            last = max((i for i, slope in slopes.items() if abs(slope - low) < 8), default=first)
        else:
            last = max((i for i, slope in slopes.items() if not abs(slope - high) < 0.1), default=first)
        # A logarithmic factor never settles, but is smooth.
        return 2.0**first, 2.0 ** (max(first, last) + 1)


def reciprocal(symbol: sp.Expr) -> sp.Expr:
    return sp.powsimp(1 / symbol, combine="exp") if symbol.has(sp.exp) else 1 / symbol


sampled = lru_cache(maxsize=256)(Sampled)
