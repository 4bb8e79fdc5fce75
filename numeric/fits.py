"""From a problem and the rules for its loss and lam to a fit, one for each column of targets."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .algebra import Algebra, Array, Order, spread_rows
from .errors import FitError
from .evaluation.resources import room
from .expansion import Expansion
from .losses import Loss, positive
from .objective import Objective, Optimum
from .primal import Combination
from .routes import Problem
from .scans import moments
from .selection import CRITERIA, Choice, Folds, Search
from .smoothers import smoothers
from .solvers import degrees_of_freedom
from .ties import Tied


@dataclass(frozen=True)
class Rule:
    """How to fit: `lam` is a number or a criterion, and `edf`, if given, overrides it."""

    loss: Callable[[Array, Array], Loss]
    lam: float | str
    tol: float
    edf: float | None = None
    noise_variance: float | None = None

    def criterion(self, loss: Loss) -> str:
        if isinstance(self.lam, str) and self.lam not in CRITERIA:
            raise FitError(f"lam must be a number or one of {', '.join(CRITERIA)}, not {self.lam!r}")
        named = self.lam if isinstance(self.lam, str) else "gcv"
        if loss.name == "squared":
            return "gcv" if named == "cv" and self.edf is not None else named
        if named in ("reml", "loo") or self.edf is not None:
            raise FitError(f"reml, loo and edf need the squared loss; for the {loss.name} loss use 'cv'")
        return "cv"


@dataclass(frozen=True)
class Fit:
    """One fitted function: `offset` plus the optimum for y - offset. Rows are in the problem's order."""

    problem: Problem
    objective: Objective
    offset: float
    choice: Choice
    optimum: Optimum
    given_variance: float | None

    def __call__(self, Z: Array, order: Order = None) -> Array:
        X = self.problem.design.X
        if not any(order or ()) and Z.shape == X.shape and np.array_equal(Z, X):
            return np.add(self.optimum.fitted, self.offset, out=room(len(X)))
        values = self.optimum.function(Z, order)
        return values if any(order or ()) else values + self.offset

    @property
    def norm2(self) -> float:
        if isinstance(self.optimum.function, Combination):
            return self.optimum.function.norm2
        return max(float(self.optimum.beta @ self.optimum.fitted), 0.0)

    @cached_property
    def edf(self) -> float:
        if self.choice.edf is not None:
            return self.choice.edf
        if (
            self.objective.lam == 0
            and self.objective.loss.name == "squared"
            and self.problem.ties is not None
        ):
            return float(len(self.problem.ties[0]))
        edf = degrees_of_freedom(self._leverages, self.problem.design.p, self.objective, self.optimum)
        self.problem.release()
        return edf

    def _leverages(self, noise: Array) -> Array:
        return self.problem.run(lambda algebra: algebra.factor(noise).leverages())

    @cached_property
    def free_coef(self) -> Array:
        """The coefficients of the kernel's null space, and last the intercept."""
        design, function, beta = self.problem.design, self.optimum.function, self.optimum.beta
        if isinstance(function, Expansion | Combination):
            d = function.null_coef
        else:
            rows = spread_rows(len(beta), 64 + 2 * design.p)
            rows = rows if design.at(rows).is_determined() else np.arange(len(beta))
            rest = self.optimum.fitted[rows] - design.evaluator.product(design.X[rows], design.X, beta)
            d = np.linalg.lstsq(design.free(design.X[rows]), rest)[0]
        null_space = design.evaluator.null_space
        coef = np.append(design.basis.to_symbolic @ d, [] if design.intercept else [0.0])
        constants = [(j, float(t)) for j, t in enumerate(null_space) if not t.free_symbols]
        j, size = constants[0] if constants else (-1, 1.0)
        coef[j] += self.offset / size
        return coef

    @property
    def noise_variance(self) -> float:
        """As given, or else RSS / (n - edf)."""
        objective = self._least_squares()
        if self.given_variance is not None:
            return self.given_variance
        rss, left = objective.weights @ (objective.y - self.optimum.fitted) ** 2, len(objective.y) - self.edf
        return float(rss / left) if left > 1e-9 else 0.0

    def deviation(self, Z: Array, order: Order = None) -> Array:
        """The posterior standard deviation of g, under the prior covariance (noise variance / lam) G."""
        objective = self._least_squares()
        free = self.edf if objective.lam == 0 else len(objective.y)
        if self.given_variance is None and free <= self.problem.design.p:
            raise FitError("the null space alone fits these data, so they say nothing of the noise variance")
        if objective.lam:
            amplitude = self.noise_variance / objective.lam
        else:  # the restricted maximum-likelihood estimate
            amplitude = self.norm2 / (self.edf - self.problem.design.p)

        def variance(algebra: Algebra) -> Array:
            if objective.lam == 0 and isinstance(algebra, Tied):
                return algebra.inner.factor(np.zeros(algebra.inner.n)).variance(Z, order)
            return algebra.smoother(objective.lam, objective.weights).variance(Z, order)

        return np.sqrt(amplitude * self.problem.run(variance))

    def _least_squares(self) -> Objective:
        if self.objective.loss.name != "squared":
            raise FitError(f"a posterior needs the squared loss, not the {self.objective.loss.name} loss")
        return self.objective


def _objectives(problem: Problem, Y: Array, weights: Array, rule: Rule) -> list[tuple[Objective, float]]:
    """Each row of Y as an objective whose lam is still to be set, and the offset taken off it."""
    pairs = []
    for y in Y:
        loss = rule.loss(y, weights)
        centred = problem.design.has_constant and not loss.classifies
        mean, spread, _ = moments(y, weights)
        if not 1e-100 < spread < 1e100:
            raise FitError(f"y has a spread of {spread:.2g}, whose squares float64 cannot carry; rescale y")
        offset = mean if centred else 0.0
        rest = np.subtract(y, offset, out=room(len(y))) if offset else y
        pairs.append((Objective(loss, rest, weights, 1.0, rule.tol, problem.report), offset))
    return pairs


def _choices(problem: Problem, objectives: list[Objective], rule: Rule) -> list[Choice]:
    """lam for each objective, with its score."""
    criterion = rule.criterion(objectives[0].loss)
    if criterion == "cv":
        folds = (Folds(problem, objective) for objective in objectives)
        return [fold.best() if isinstance(rule.lam, str) else fold.at(rule.lam) for fold in folds]

    def choose(algebra: Algebra) -> list[Choice]:
        problem.report(f"{criterion}: preparing the smoothers of {algebra.n:,} rows")
        paths = smoothers(algebra, objectives[0].weights, criterion)
        searches = [Search(algebra, o, paths(o.y), criterion, rule.noise_variance) for o in objectives]
        if rule.edf is not None:
            return [search.with_edf(positive("edf", rule.edf)) for search in searches]
        return [search.best() if isinstance(rule.lam, str) else search.at(rule.lam) for search in searches]

    return problem.run(choose)


def score(problem: Problem, Y: Array, weights: Array, rule: Rule) -> float:
    """How well a kernel does at its best lam, on a scale on which outputs add whatever their units."""
    objectives = [objective for objective, _ in _objectives(problem, Y, weights, rule)]
    if rule.lam == 0 and rule.edf is None:  # GCV has no meaning for an interpolant, but the likelihood has
        if objectives[0].loss.name != "squared":
            raise FitError("a kernel's parameters can be fitted at lam=0 only with the squared loss")

        def likelihoods(algebra: Algebra) -> list[float]:
            lam = max(100 * algebra.resolution, 1e-18 * algebra.scale) * weights.max()
            paths = smoothers(algebra, weights, "reml")
            searches = [Search(algebra, o, paths(o.y), "reml", None) for o in objectives]
            return [search.score(lam, search.path(lam)) for search in searches]

        train(problem, Y, weights, rule)  # a kernel that cannot interpolate is refused
        return sum(problem.run(likelihoods)) / len(weights)
    choices = _choices(problem, objectives, rule)
    if rule.lam == "reml":
        return sum(choice.score for choice in choices) / len(weights)
    return sum(math.log(max(choice.score, 1e-300)) for choice in choices)


def train(problem: Problem, Y: Array, weights: Array, rule: Rule) -> list[Fit]:
    """A fit for each row of Y."""
    pairs = _objectives(problem, Y, weights, rule)
    if isinstance(rule.lam, str) or rule.edf is not None:
        choices = _choices(problem, [objective for objective, _ in pairs], rule)
    else:
        choices = [Choice(rule.lam)] * len(pairs)
    fits = []
    for (objective, offset), choice in zip(pairs, choices, strict=True):
        objective = replace(objective, lam=float(choice.lam))
        fits.append(Fit(problem, objective, offset, choice, problem.minimise(objective), rule.noise_variance))
    problem.release()
    return fits
