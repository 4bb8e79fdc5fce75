"""How functions behave at an infinite or singular end, measured in balls very far out."""

from collections.abc import Sequence

import sympy as sp
from flint import acb, arb, ctx

from ..balls import ball, evaluator
from ..errors import UnsupportedError
from ..symbols import Values, x

MARGIN = 0.04  # logarithms and oscillation move a measured exponent by less
# (near, far, least exponent, bits). Nearer points serve for what is too fast, or cancels too much, to be
# evaluated far out; there only a large exponent means anything.
SCALES = (
    (2**100, 2**200, 0, 1024),
    (2**100, 2**200, 0, 4096),
    (2**6, 2**8, 12, 1024),
    (4, 8, 12, 1024),
    (2, 3, 12, 1024),
)


def exponent(function: sp.Expr, end: sp.Expr, outward: int, values: Values) -> float:
    """p such that |function| behaves as h^p, where h is |x|, or 1 / the distance to a finite end."""

    def log_size(h: int) -> arb:
        places = (sp.Rational(k * h, 10) for k in (10, 13, 17, 23))
        points = (outward * u if end.is_infinite else end.xreplace(values) - outward / u for u in places)
        sizes = [abs(ball(function, {**values, x: point})) for point in points]
        return sum(sizes, arb(0)).log()

    for near, far, least, bits in SCALES:
        with ctx.workprec(bits):
            slope = (log_size(far) - log_size(near)) / (arb(far) / near).log()
            if slope.rel_accuracy_bits() > 10 and abs(slope) > least:
                return float(slope) if least == 0 else float(slope.sgn()) * float("inf")
            if least == 0 and slope.rad() < 1e-3:
                return float(slope)
    raise UnsupportedError(f"the behaviour of {function} at {end} cannot be determined")


def is_below(power: float, threshold: float, what: sp.Expr) -> bool:
    if threshold - MARGIN < power < threshold - 1e-9 and abs(power - threshold) > 1e-9:
        raise UnsupportedError(
            f"{what} is too close to the borderline at a singular end to tell if it converges"
        )
    return power <= threshold - MARGIN


def vanishing_point(function: sp.Expr, a: sp.Expr, b: sp.Expr, values: Values) -> float | None:
    """A place inside (a, b) where `function` cannot be shown finite, real and not zero."""
    with ctx.workprec(200):
        left, right = (
            arb(10**12) * sp.sign(end).p if end.is_infinite else ball(end, values).real for end in (a, b)
        )
        margin = arb(2) ** -40 * min(arb(1), (right - left).mid())
        pieces: list[Sequence[arb]] = [((left + margin).mid(), (right - margin).mid())]
        for _ in range(4000):
            if not pieces:
                return None
            low, high = pieces.pop()
            value = acb(evaluator({**values, x: low.union(high)})(function))
            if not (value.is_finite() and 0 in value.imag and 0 not in value.real):
                middle = ((low + high) / 2).mid()
                if high - low < margin * arb(2) ** -20:
                    return float(middle)
                pieces += [(low, middle), (middle, high)]
    raise UnsupportedError(f"it cannot be shown that {function} keeps its sign on the domain")
