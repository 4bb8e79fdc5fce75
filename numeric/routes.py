"""Choose the fastest exact route for a kernel on given points, and fit by it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .algebra import Algebra, Array
from .dense import Dense
from .errors import ConvergenceError, FitError
from .evaluation import Evaluator, evaluator
from .expansion import Design, make_design
from .interior import FINISHED_UP_TO
from .iterative import FACTORED_UP_TO, Iterative
from .losses import Logistic, Loss
from .objective import ROUGH, Objective, Optimum, silent
from .primal import Noiseless, Primal, primal
from .scans import rises
from .solvers import minimise
from .ties import Tied, distinct

if TYPE_CHECKING:
    from ..symbolic import Kernel

T = TypeVar("T")

ROUTES = ("auto", "dense", "mixed", "matrix_free", "state_space", "smo")
HANDFUL = 50  # points
ITERATIVE_FROM = 1500  # points; below, a float64 factor costs less than the products of conjugate gradients
DENSE_UP_TO = 20_000


class Problem:
    """A kernel on valid points, sorted if they have one coordinate. `kernel` is None for a built-in one."""

    def __init__(
        self,
        kernel: "Kernel | None",
        functions: Evaluator,
        X: Array,
        intercept: bool,
        route: str = "auto",
        report: Callable[[str], None] = silent,
    ) -> None:
        if route not in ROUTES:
            raise FitError(f"route must be one of {', '.join(ROUTES)}, not {route!r}")
        self.kernel, self.route, self.report = kernel, route, report
        self.design = make_design(functions, X, intercept)
        self._algebras: dict[str, Algebra] = {}

    def at(self, rows: Array) -> "Problem":
        design = self.design
        return Problem(
            self.kernel, design.evaluator, design.X[rows], design.intercept, self.route, self.report
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "primal"} | {"_algebras": {}}

    def release(self) -> None:
        """Let go of the matrices. They are made again if they are needed."""
        for algebra in self._algebras.values():  # a factor refers back to its algebra
            algebra.kept = getattr(algebra, "inner", algebra).kept = None
        self._algebras = {}
        if features := self.__dict__.pop("primal", None):
            features.kept = None

    @cached_property
    def ties(self) -> tuple[Array, Array] | None:
        period, X = self.design.evaluator.region.period, self.design.X
        return distinct(X if period is None else X % period[0])

    @cached_property
    def linear_time(self) -> bool:
        if self.route not in ("auto", "state_space"):
            return False
        if self.kernel is not None and self.design.X.shape[1] == 1:
            from .statespace import supports

            # Finding a formula's operator takes longer than a small dense fit.
            worth = (
                self.route == "state_space" or self.kernel.family != "formula" or len(self.design.X) > 1000
            )
            if worth and supports(self.kernel):
                return True
        if self.route == "state_space":
            raise FitError("the state-space route needs a one-dimensional kernel with constant coefficients")
        return False

    @cached_property
    def primal(self) -> Primal | None:
        return primal(self.design) if self.route == "auto" else None

    def run(self, task: Callable[[Algebra], T], general: str = "dense") -> T:
        """`task` on a linear-time algebra, if there is one and it is accurate, else on the general one."""
        if self.primal is not None:
            with suppress(Noiseless):
                return task(self.primal)
        if self.linear_time:
            from .statespace import Declined

            try:
                return task(self._algebra("state_space"))
            except Declined:
                if self.route == "state_space":
                    raise
        return task(self._algebra(general))

    def _algebra(self, route: str) -> Algebra:
        if route not in self._algebras:
            inner = self._build(route, self.design if self.ties is None else self.design.at(self.ties[0]))
            self._algebras[route] = inner if self.ties is None else Tied(inner, self.ties[1])
        return self._algebras[route]

    def _build(self, route: str, design: Design) -> Algebra:
        if route == "state_space" and self.kernel is not None:
            from .statespace.algebra import StateSpace

            return StateSpace(self.kernel, design.X, design.intercept)
        if route == "dense":
            return Dense(design)
        return Iterative(design, self.route, self.report)

    def _general(self, objective: Objective) -> str:
        if self.route in ("dense", "mixed", "matrix_free"):
            return "dense" if self.route == "dense" else "iterative"
        n = len(self.design.X) if self.ties is None else len(self.ties[0])
        mild = objective.loss.name in ("squared", "logistic") and "dense" not in self._algebras
        if n < ITERATIVE_FROM or (n <= DENSE_UP_TO and not mild):
            return "dense"
        if objective.lam == 0 or not (objective.loss.ridge or isinstance(objective.loss, Logistic)):
            return "dense"  # noise near 0 defeats a preconditioner
        return "iterative"

    def _by_pairs(self, objective: Objective) -> bool:
        loss, n = objective.loss, len(objective.y)
        possible = objective.lam > 0 and not isinstance(loss, Logistic)
        if self.route == "smo" and not possible:
            raise FitError("the route 'smo' needs lam > 0 and a piecewise quadratic loss")
        if self.route != "auto":
            return self.route == "smo"
        # Where an interior point is cheap, its exact answer is the better one.
        large = n > (150 if self.kernel is None and objective.tol >= ROUGH else 500)
        return possible and large and loss.name != "squared" and not (self.primal or self.linear_time)

    def minimise(self, objective: Objective, start: Optimum | None = None) -> Optimum:
        if self._by_pairs(objective):
            from .smo import smo

            # The last digits come sooner from the active set that the first ones show.
            finished = self.route == "auto" and objective.tol < ROUGH and len(objective.y) <= FINISHED_UP_TO
            optimum = smo(self.design, replace(objective, tol=ROUGH) if finished else objective, start)
            if optimum is not None and not finished:
                return optimum
            if self.route == "smo":
                raise ConvergenceError("pair steps in float32 stalled before reaching tol; use route='auto'")
            start = optimum or start
        if self.linear_time and self.route == "auto" and len(objective.y) <= HANDFUL:
            # Unlike the filter's, the Gram matrix's rounding has a known bound; where that is small, it wins.
            with suppress(FitError):
                dense = self._algebra("dense")
                optimum = _minimise_pooled(dense, objective, start)
                if objective.rounding(dense, optimum.beta) <= 1e-10:
                    return optimum
        general = self._general(objective)
        if general == "iterative" and len(objective.y) > FACTORED_UP_TO:
            objective = replace(objective, tol=max(objective.tol, 1e-6))
        return self.run(lambda algebra: _minimise_pooled(algebra, objective, start), general)


def _minimise_pooled(algebra: Algebra, objective: Objective, start: Optimum | None) -> Optimum:
    """As lam tends to 0, least squares interpolates each point's mean of y."""
    loss = objective.loss
    if objective.lam or not isinstance(algebra, Tied) or loss.classifies or loss.epsilon:
        return minimise(algebra, objective, start)
    weights = algebra.total(objective.weights)
    share = objective.weights / weights[algebra.group]
    mean, deviation = algebra.pool(objective.y, share)
    if loss.name != "squared" and np.max(np.abs(deviation)) > 1e-12 * objective.spread:
        raise FitError("lam=0 asks for zero loss, but a repeated point has several values of y; raise lam")
    pooled = minimise(algebra.inner, replace(objective, y=mean, weights=weights))
    return pooled._replace(beta=share * pooled.beta[algebra.group], fitted=pooled.fitted[algebra.group])


def ordering(X: Array) -> Array | slice:
    """The order in which a `Problem` wants these points."""
    return slice(None) if X.shape[1] > 1 or rises(X.ravel(), False) else np.argsort(X[:, 0])


def fit_kernel(
    kernel: "Kernel",
    X: ArrayLike,
    y: ArrayLike,
    loss: Loss,
    lam: float,
    weights: ArrayLike | None = None,
    intercept: bool = False,
    route: str = "auto",
) -> Optimum:
    """Minimise sum w loss(y, g) + lam ||Pg||^2, for positive weights, without scikit-learn.

    `.function(Z)` of the result takes an (m, d) array of points. A route other than "auto" is forced.
    """
    functions = evaluator(kernel)
    X, y = functions.points(X), np.asarray(y, np.float64)
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, np.float64)
    order = np.arange(len(y))[ordering(X)]
    problem = Problem(kernel, functions, X[order], intercept, route)
    optimum = problem.minimise(Objective(loss, y[order], weights[order], float(lam), tol=1e-11))
    back = np.argsort(order)
    return optimum._replace(beta=optimum.beta[back], fitted=optimum.fitted[back])
