"""Derivatives in the distance, from derivatives in the squared chord."""

from collections.abc import Callable, Sequence

from flint import arb, arb_poly


def through_square(square: Sequence[arb], slope: Callable[[int], arb], order: int) -> arb:
    """A derivative of g(q(r)), from the Taylor coefficients of q and the derivatives `slope(j)` of g."""
    step, power, total = arb_poly([0, *square[1:]]), arb_poly([1]), arb(0)
    for j in range(order + 1):
        # At r = 0 the high derivatives of g may be infinite, but then they do not occur.
        if not power[order].is_zero():
            total += power[order] * slope(j) / arb.fac_ui(j)
        power *= step
    return total * arb.fac_ui(order)
