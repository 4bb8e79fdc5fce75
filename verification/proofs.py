"""Proofs of instances: enclose both minimisers in balls, and bound their distance."""

import numpy as np
from flint import ctx

from .comparison import Reference
from .losses import Loss
from .machine import Task, ball_smoother
from .matrices import Array, exactly, solved, times
from .primal import conditions
from .routes.smoother import BITS, Smoother, Undecided

__all__ = ["proven_bound"]


def proven_bound(reference: Reference, task: Task) -> float | None:
    """A proven bound on the distance between the two sides at the points; None if ties leave it open."""
    A = reference.minimiser
    try:
        B = ball_smoother(task, task.lam * A.loss.weight)
        with ctx.workprec(BITS):
            first, second = (_enclosure(smoother, A.loss, A.pieces) for smoother in (A.smoother, B))
            gaps = times(reference.rows, first) - times(B.at(reference.points), second)
            bound = max((abs(gap) / A.loss.size).upper() for gap in gaps)
    except (Undecided, ZeroDivisionError):
        return None
    return float(np.nextafter(float(bound), np.inf)) if all(gap.is_finite() for gap in gaps) else None


def _enclosure(smoother: Smoother, loss: Loss, pieces: Array) -> Array:
    """Balls around the one gamma that meets the optimality conditions with each row inside its piece."""
    a, b, c = loss.equations(np.zeros(len(pieces)), pieces)
    gamma = solved(conditions(smoother.hat, a, b), c[:, None])[:, 0]
    w = gamma + loss.y - 2 * times(smoother.hat, gamma)  # u + r
    for value, piece, kinks in zip(w, pieces, exactly(loss.kinks(balls=True)), strict=True):
        low, high = kinks[piece + 2], kinks[piece + 3]
        if piece % 2 and not loss.tube:  # the two free pieces are one
            low, high = kinks[1], kinks[4]
        if not low < value < high:
            raise Undecided("a row lies on a kink of the loss")
    return gamma
