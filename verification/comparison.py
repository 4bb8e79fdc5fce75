"""Two fitted functions meet: how far apart they are, and how far rounding alone could put them.

A backward stable solver returns the exact minimiser for data that are off by its rounding errors. Those are
bounded from the stated accuracy of the Gram matrix, and carried to the probes by the inverse of side A's
optimality conditions. Nothing that side B returns enters the tolerance, so no fault there can widen it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from ..numeric.errors import ConvergenceError
from ..numeric.evaluation import evaluator
from ..numeric.losses import spread
from .machine import Machine, Spectrum, Task, ball_smoother
from .matrices import Array
from .primal import Minimiser, conditions, inverted, minimise, polish
from .routes import Build
from .verdict import CAP, decide

__all__ = ["Meeting", "meet"]

GRAM = 1e-13  # the accuracy of `gram`, relative to its largest entry
SOLVER = 1e-11  # the violation of the optimality conditions that `fit_kernel` may leave, over y's spread
FLOAT = 2.0**-50  # a few roundings: of the values compared, and in the choice of a loss's piece
FINEST = 2  # the last level of side A


def weights(task: Task) -> list[float]:
    """Powers of two to try as a factor of both the loss and lam. They change only the conditioning.

    The last makes a bound multiplier as large as the residuals. If lam is then still far below the kernel's
    scale, the fit nearly interpolates, and larger ones keep the penalty visible beside the data.
    """
    loss = task.loss
    least = 0 if loss.curvature else round(np.log2(max(np.std(loss.y), 1e-6 * loss.size)))
    most = min(
        round(np.log2(Spectrum.of(task.kernel, task.X, task.intercept).scale / task.lam)) - 5,
        50 if loss.curvature else 500,
    )
    return [2.0**power for power in [*range(most, least + 5, -10)[:6], least]]


@dataclass(frozen=True, eq=False)
class Reference:
    """Side A's minimiser at the probes, followed by the data; with `free` unpenalised functions expected."""

    minimiser: Minimiser
    points: Array
    free: int

    @cached_property
    def rows(self) -> Array:
        smoother, n = self.minimiser.smoother, len(self.minimiser.v)
        return np.r_[smoother.at(self.points[:-n]), smoother.hat]

    @cached_property
    def values(self) -> Array:
        return self.minimiser.through(self.rows)

    @property
    def size(self) -> float:
        """The largest number in a residual."""
        return max(self.minimiser.loss.size, self.minimiser.loss.tube, np.max(np.abs(self.values)))

    @cached_property
    def linearised(self) -> list[tuple[Array, Array, Array, Array]]:
        """a, b, the pseudo-inverse and the open directions, with the rows on a kink held, then freed."""
        A = self.minimiser
        sides = [A.loss.pieces(A.v, A.u + shift * CAP * A.loss.size) for shift in (-1, 1)]
        held = np.where(sides[0] % 2 == 1, sides[1], sides[0])
        held[(sides[0] < 0) & (sides[1] > 0) & (A.loss.tube > 0)] = 0  # a narrow tube lies between
        freed = np.where(sides[0] == sides[1], sides[0], 1)
        slopes = (A.loss.equations(A.v, pieces)[:2] for pieces in (held, freed))
        return [(a, b, *inverted(conditions(A.hat, a, b))) for a, b in slopes]

    @cached_property
    def open(self) -> tuple[Array, Array]:
        """What the conditions leave open: null functions, and changes of beta that leave the fit alone."""
        directions, rows = self.linearised[0][3], self.rows.astype(float)
        if not directions.size:
            return rows[:, :0], rows[:, :0]
        _, sigma, Vt = np.linalg.svd(self.minimiser.hat @ directions, full_matrices=False)
        functions = rows @ directions @ Vt.T
        return functions[:, sigma > 0.5], functions[:, sigma <= 0.5]

    @cached_property
    def projector(self) -> Array:
        """Removes the null functions that the data leave open."""
        Q = np.linalg.qr(self.open[0])[0]
        return np.eye(len(Q)) - Q @ Q.T

    def distance(self, values: Array) -> float:
        """From other values at the points. Where the null part is open, theirs need only be optimal too."""
        A, gap = self.minimiser, np.abs(self.projector @ (values - self.values))
        defect = np.abs(A.loss.defect(values[-len(A.v) :], A.u)) if self.open[0].size else 0.0
        return float(np.nan_to_num(max(np.max(gap), np.max(defect)), nan=np.inf)) / A.loss.size

    def tolerance(self, in_values: float, in_multipliers: float) -> float:
        """The distance that these errors in each value and multiplier can cause, with side A's own."""
        A, rows = self.minimiser, self.rows.astype(float)
        if self.open[0].shape[1] > self.free:
            return np.inf
        # The multipliers of a repeated point meet the same rounded kernel, so only their sum counts.
        ties = np.unique(self.points[-len(A.u) :], axis=0, return_inverse=True)[1].ravel()
        in_values += A.smoother.error * np.sum(np.abs(np.bincount(ties, A.u))) + FLOAT * self.size
        carried = [
            np.abs(self.projector @ rows @ inverse) @ (a * in_values + b * in_multipliers + A.residual)
            for a, b, inverse, _ in self.linearised
        ]
        direct = np.sum(np.abs(self.projector), axis=1) * in_values
        loose = np.sum(np.abs(self.projector @ self.open[1]), axis=1) * np.linalg.norm(A.u)
        return float(np.max(np.max(carried, axis=0) + direct + loose) + np.max(A.residual)) / A.loss.size


@dataclass(frozen=True, eq=False)
class Meeting:
    """The outcome, with the two functions that were compared. `remarks` are sentences for the verdict."""

    distance: float
    tolerance: float
    reference: Reference
    other: Callable[[Array], Array]
    solver: str
    remarks: tuple[str, ...]


def meet(build: Build, task: Task, svm: Machine | None, probes: Array) -> Meeting:
    """Compare side A with the fit of `svm`; in balls, if floats cannot decide or there is none."""
    points = np.r_[probes, task.X]

    @cache
    def weighted(weight: float, level: int) -> Reference:
        smoother = build(task.X, task.lam * weight, level)
        return Reference(minimise(smoother, replace(task.loss, weight=weight)), points, len(task.free))

    *larger, least = tried = weights(task)
    good = (weight for weight in larger if weighted(weight, 0).tolerance(0, 0) < SOLVER)
    weight = next(good, None) or (
        min(tried, key=lambda w: weighted(w, 0).tolerance(0, 0)) if larger else least
    )
    side_a, loss, lam = partial(weighted, weight), task.loss, task.lam * weight

    def judged(
        other: Callable[[Array], Array], tolerance: Callable[[Reference], float], solver: str
    ) -> Meeting:
        """Side A is refined until it agrees or has settled; its last move then counts as an error."""
        values, level = other(points), 0
        while True:
            A = side_a(level)
            distance, rounding = A.distance(values), tolerance(A)
            drift = A.distance(side_a(level - 1).values) if level and distance > rounding else 0.0
            agreed = distance <= rounding and (rounding <= CAP or not A.minimiser.smoother.error)
            if agreed or level and drift <= rounding or level == FINEST:
                if (
                    distance > rounding and A.tolerance(0, 0) > CAP
                ):  # side A is itself unsure, so refutes nothing
                    rounding = np.inf
                return Meeting(distance, rounding + drift, A, other, solver, (_OPEN,) * bool(A.open[0].size))
            level += 1

    def in_floats(A: Reference) -> float:
        largest, u = np.max(np.abs(evaluator(task.kernel).matrix(points, task.X))), np.abs(A.minimiser.u)
        return A.tolerance(
            GRAM * (largest * np.sum(u) / lam + A.size) + SOLVER * spread(loss.y), SOLVER * np.max(u)
        )

    def in_balls(solved: Task, *remarks: str) -> Meeting:
        smoother, start = ball_smoother(solved, solved.lam * weight), side_a(0).minimiser
        precise = polish(smoother, replace(solved.loss, weight=weight), start.v + start.u)
        left = float(np.max(precise.residual))
        meeting = judged(precise, lambda A: A.tolerance(left, left), _BALLS)
        return replace(meeting, remarks=(*meeting.remarks, *remarks))

    if svm is None:
        return in_balls(task)
    try:
        fit = svm(task)
    except ConvergenceError:
        if in_floats(side_a(0)) <= CAP:  # floats would have done
            raise
        return in_balls(task, "The problem is so ill-conditioned that the solver in floats declined it.")
    meeting = judged(
        fit, in_floats, f"Side B is greenkern's SVM solver ({fit.task.solver} route) with the kernel."
    )
    if decide(meeting.distance, meeting.tolerance) != "inconclusive":
        return meeting
    floats = (
        f"the solver's fit was within {meeting.distance:.1e}, but rounding allowed {meeting.tolerance:.1e}"
    )
    return in_balls(fit.task, f"Floats could not decide: {floats}.")


_BALLS = "Side B is the expansion in the kernel, solved in ball arithmetic with the same polish."
_OPEN = (
    "The data leave part of the null function open, so the fits are compared modulo that part, "
    "and side B's is checked to be optimal too."
)
