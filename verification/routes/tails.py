"""An unbounded end of the domain, as one very long piece."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import sympy as sp
from flint import arb, ctx

from ...symbolic.balls import ball
from ...symbolic.penalty import Penalty
from ...symbolic.symbols import s
from ..matrices import Array, middles
from .elements import Mesher, Piece, condensed, joined
from .smoother import Undecided

DOUBLINGS = 80


def _change(new: Array, old: Array, unit: Array) -> float:
    """The largest difference of two stiffnesses, in units of the diagonal of a third."""
    roots = np.array([abs(arb(entry)).mid().sqrt() or arb(1) for entry in unit.diagonal()])
    return float(np.max(np.abs(((new - old) / np.outer(roots, roots)).astype(float))))


def _roots(penalty: Penalty) -> Array:
    """Roughly the zeros of the symbol, in s = k^2."""
    return np.roots([float(ball(c).real) for c in sp.Poly(penalty.symbol, s).all_coeffs()])


def oscillates(penalty: Penalty) -> bool:
    """Whether the domain has an unbounded end, with constant coefficients and a solution nearly a wave."""
    unbounded = penalty.family in ("line", "halfline")
    return unbounded and any(abs(root.imag) < 0.2 * root.real for root in _roots(penalty).tolist())


@lru_cache(maxsize=32)
def clamped_tail(penalty: Penalty, span: float, level: int, bits: int) -> Piece:
    """For constant coefficients: a piece so long that it costs nothing to let f vanish at its far end.

    That holds for every f of polynomial growth and finite penalty, and excludes the others.
    """
    m, mesher = penalty.order, Mesher(penalty, [], level + 1)
    rate, rounded = np.sqrt(np.max(np.abs(_roots(penalty)))), oscillates(penalty)
    if rate == 0:  # the minimiser is one polynomial
        return mesher.element(arb(0), arb(span) * 2**DOUBLINGS)[0]
    # Where a null function oscillates for ever, the first element's error adds up: so it is very short.
    with ctx.workprec(bits + 4 * m * DOUBLINGS):
        piece: Piece = mesher.element(arb(0), arb(2.0 ** (-4 * m) / rate))[0]
        unit = piece.stiffness[:m, :m]
        for _ in range(4 * DOUBLINGS):
            shorter, piece = piece, joined(piece, piece, m)
            if rounded:  # doubling a wave would inflate the balls
                piece = replace(piece, stiffness=middles(piece.stiffness), rounded=True)
            unit = shorter.stiffness[:m, :m] if shorter.length < span else unit
            if _change(piece.stiffness[:m, :m], shorter.stiffness[:m, :m], unit) < 2.0**-DOUBLINGS:
                return piece
    raise Undecided("the penalty of the unbounded end does not settle")


def free_tail(mesher: Mesher, end: arb, direction: int, span: float) -> Piece:
    """For variable coefficients: a piece with a free far end, lengthened until that no longer matters.

    While the minimiser grows faster than a power, lengthening goes on. No such function is a piecewise
    polynomial, so in the end its penalty is felt and it drops out.
    """
    m, outer = mesher.m, 2 * mesher.m + len(mesher.densities)
    order = np.r_[0:m, 2 * m : outer, m : 2 * m] if direction > 0 else np.r_[m:outer, 0:m]
    piece = mesher.piece(end - span * (direction < 0), arb(span))
    unit = piece.stiffness[np.ix_(order[:-m], order[:-m])]
    before, reach, growth = unit, 1.0, -np.inf
    for _ in range(DOUBLINGS):
        near, far = condensed(piece.stiffness[np.ix_(order, order)], outer - m)
        reached = float(np.max(np.abs(far[0].astype(float)))) + 1e-300
        grown = np.log2(reached / reach)
        if _change(near, before, unit) < mesher.tolerance and grown < growth + 1e-3:
            return piece
        before, reach, growth, length = near, reached, grown, piece.length
        start = end + length if direction > 0 else end - 2 * length
        more = mesher.piece(start, length, slack=1 / min(1.0, reach))
        piece = joined(piece, more, m) if direction > 0 else joined(more, piece, m)
    raise Undecided("the penalty of the unbounded end does not settle")
