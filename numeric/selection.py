"""Choose lam. Every search runs in the kernel's own unit of noise, so the units of x and y do not matter."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from .algebra import Algebra, Array
from .errors import ConvergenceError, FitError
from .objective import VISIBLE, Objective, Optimum, silent
from .routes import Problem
from .smoothers import Path, Smooth

CRITERIA = ("gcv", "reml", "loo", "cv")
FOLDS = 5


class ScoreCurve(NamedTuple):
    """The criterion at the values of lam that were tried, in rising order. For "cv", `edf` is NaN."""

    criterion: str
    lam: Array
    score: Array
    edf: Array


class Choice(NamedTuple):
    lam: float
    score: float = math.nan
    edf: float | None = None
    curve: ScoreCurve | None = None


@dataclass(frozen=True)
class Search:
    """A search for lam along the least-squares path of one y."""

    algebra: Algebra
    objective: Objective
    path: Path
    criterion: str
    noise_variance: float | None

    def score(self, lam: float, fit: Smooth) -> float:
        weights, n, free = self.objective.weights, self.algebra.n, self.algebra.n - self.algebra.p
        # If y is in the null space the residuals are rounding; this floor then picks the smoothest fit.
        floor = (1e-14 * self.objective.spread) ** 2
        if self.criterion == "gcv":
            return n * (fit.rss + floor * weights.sum()) / max(n - fit.edf, 1e-8) ** 2
        if self.criterion == "loo":
            return (
                weights
                @ ((fit.residuals**2 + floor) / np.maximum(1 - fit.leverages, 1e-8) ** 2)
                / weights.sum()
            )
        # Minus twice the restricted log-likelihood, with the prior covariance amplitude * G.
        energy = max(fit.energy, 0) + floor * weights.sum() / lam
        amplitude = energy / max(free, 1) if self.noise_variance is None else self.noise_variance / lam
        return energy / amplitude + free * math.log(2 * math.pi * amplitude) + fit.log_determinant

    def at(self, lam: float) -> Choice:
        fit = self.path(lam)
        length = math.sqrt(max(fit.rss - fit.within, 0) * self.heaviest) / lam  # at least |beta|
        reachable = self.objective.unseen(self.algebra, length) < VISIBLE / 10
        return Choice(lam, float(self.score(lam, fit)) if reachable else math.inf, float(fit.edf))

    @cached_property
    def heaviest(self) -> float:
        return float(self.objective.weights.max())

    def scan(
        self, margin: float, goal: float | None = None, settled: Callable[[list[Choice]], bool] | None = None
    ) -> list[Choice]:
        """Fits from within `margin` degrees of freedom of the null space down to interpolation.

        It stops sooner at `goal` degrees of freedom, or once the fits so far have `settled` the matter.
        """
        algebra, weights = self.algebra, self.objective.weights
        most = algebra.rank
        least = max(30 * algebra.resolution * weights.max(), 1e-80 * algebra.scale * weights.mean())
        fits = [self.at(max(algebra.scale * weights.sum() / margin, least))]
        while _edf(fits[0]) > algebra.p + 10 * margin and len(fits) < 20:  # the scale is only an estimate
            fits.insert(0, self.at(100 * fits[0].lam))

        def progress(fit: Choice) -> float:
            return math.log(max(_edf(fit) - algebra.p, 0) + 1) + 4 * _edf(fit) / most

        step = math.log(10)
        goal = most - margin if goal is None else min(goal, most - 1e-7)
        while _edf(fits[-1]) < goal and fits[-1].lam > least:
            fits.append(self.at(max(fits[-1].lam / math.exp(step), least)))
            if fits[-1].score == math.inf:  # float64 reaches no further
                return fits[:-1]
            self.objective.report(f"{self.criterion}: lam {fits[-1].lam:.4g}, score {fits[-1].score:.6g}")
            if settled is not None and settled(fits):
                break
            gain = max(progress(fits[-1]) - progress(fits[-2]), 1e-3)
            step = min(max(0.45 * step / gain, 0.5), 1.5 * step, math.log(30))
        return fits

    def best(self) -> Choice:
        from scipy.optimize import minimize_scalar

        n = self.algebra.n

        def settled(fits: list[Choice]) -> bool:
            """From here on no fit is sound, and the score is not falling."""
            few = _edf(fits[-1]) > 0.8 * n and _residual_count(n, *fits[-2:]) < n / 5
            return few and fits[-1].score > fits[-2].score

        fits = self.scan(1e-3, settled=settled)
        scores = [fit.score for fit in fits]

        def sound(i: int) -> bool:
            """Near interpolation the score also dips by chance, when a few close points decide it."""
            if i == 0 or _edf(fits[i]) <= 0.8 * n:
                return True
            return (
                scores[i] == min(scores[i - 1 : i + 2]) and _residual_count(n, *fits[i - 1 : i + 1]) >= n / 5
            )

        i = min(filter(sound, range(len(fits))), key=lambda i: scores[i])
        while i + 1 < len(fits) and fits[i + 1].score < fits[i].score:
            i += 1
        best = fits[i]
        if 0 < i < len(fits) - 1:
            near = cache(lambda t, lam=best.lam: self.at(lam * math.exp(t)))
            bounds = math.log(fits[i + 1].lam / best.lam), math.log(fits[i - 1].lam / best.lam)
            found = minimize_scalar(lambda t: near(t).score, bounds=bounds, options={"xatol": 1e-5})
            if near(found.x).score < best.score:
                fits.append(best := near(found.x))
        return best._replace(curve=_curve(self.criterion, fits))

    def with_edf(self, edf: float) -> Choice:
        from scipy.optimize import brentq

        fits = self.scan(min(max((edf - self.algebra.p) / 100, 1e-7), 1e-3), edf)
        if len(fits) > 1 and _edf(fits[0]) <= edf <= _edf(fits[-1]):
            rough = next(i for i, fit in enumerate(fits) if i and _edf(fit) >= edf)
            ends = math.log(fits[rough].lam) - 1e-3, math.log(fits[rough - 1].lam) + 1e-3
            return self.at(math.exp(brentq(lambda t: self.path(math.exp(t)).edf - edf, *ends)))
        for end in fits[0], fits[-1]:
            if abs(_edf(end) - edf) <= 1e-6:
                return end
        bound = f"at least {self.algebra.p}" if edf < _edf(fits[0]) else f"at most {_edf(fits[-1]):.10g}"
        raise FitError(f"edf must be {bound} for this kernel and these points, not {edf:.10g}")


def _edf(fit: Choice) -> float:
    return math.nan if fit.edf is None else fit.edf


def _residual_count(n: int, before: Choice, fit: Choice) -> float:
    """Satterthwaite's tr(I - H)^2 / tr((I - H)^2), between the smoothers H at two values of lam."""
    a, b, ratio = n - _edf(before), n - _edf(fit), fit.lam / before.lam
    # By the resolvent identity, tr((I - H_a)(I - H_b)) = (b - ratio a) / (1 - ratio).
    return a * b * (1 - ratio) / (b - ratio * a) if b > ratio * a else b


def _curve(criterion: str, fits: list[Choice]) -> ScoreCurve:
    return ScoreCurve(criterion, *np.array(sorted((fit.lam, fit.score, _edf(fit)) for fit in fits)).T)


class Folds:
    """Cross-validation of the loss itself. Each fold's fit starts from its last one."""

    def __init__(self, problem: Problem, objective: Objective) -> None:
        self.problem, self.objective, y = problem, objective, objective.y
        if len(y) < 2:
            raise FitError("cross-validation needs at least two rows, but n_samples=1")
        # Dealing out the sorted rows balances the folds, whatever order the rows came in.
        keys = [y, *problem.design.X.T[::-1], *([y] if objective.loss.classifies else [])]
        fold = np.argsort(np.lexsort(keys)) % FOLDS
        self.splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
        self.problems = [problem.at(train) for train, _ in self.splits]
        self.last: dict[int, tuple[float, Optimum]] = {}
        self.training_loss: dict[float, float] = {}

    def at(self, lam: float) -> Choice:
        whole, held_out, training = self.objective, 0.0, 0.0
        y, weights = whole.y, whole.weights
        for k, ((train, test), problem) in enumerate(zip(self.splits, self.problems, strict=True)):
            start = None
            if k in self.last:
                before, start = self.last[k]
                start = start._replace(beta=start.beta * (before / lam))
            part = replace(
                whole, y=y[train], weights=weights[train], lam=lam, tol=max(whole.tol, 1e-4), report=silent
            )
            optimum = problem.minimise(part, start)
            if len(train) > 2000:
                problem.release()
            self.last[k] = lam, optimum
            held_out += weights[test] @ whole.loss.value(
                y[test], optimum.function(self.problem.design.X[test])
            )
            training += part.weights @ whole.loss.value(part.y, optimum.fitted)
        self.training_loss[lam] = float(training)
        whole.report(f"cv: lam {lam:.4g}, score {held_out / weights.sum():.6g}")
        return Choice(lam, float(held_out / weights.sum()))

    def best(self) -> Choice:
        """Walk down from the smoothest fit until overfitting is plain, and then halve the step."""
        problem, objective = self.problem, self.objective
        unit = (
            problem.design.scale
            * objective.weights.mean()
            / (1 if objective.loss.ridge else objective.spread)
        )
        cheap = problem.linear_time or len(objective.y) <= 500
        fits = [best := self.at(10 * len(objective.y) * unit)]
        while fits[-1].lam > unit * (1e-40 if problem.linear_time else 1e-9):
            try:
                fits.append(last := self.at(fits[-1].lam / 10**0.5))
            except ConvergenceError:  # float64 reaches no further
                break
            if last.score < best.score * (1 - 1e-9):
                best = last
            first, before, now = (self.training_loss[fit.lam] for fit in (fits[0], fits[-2], last))
            if now <= 1e-9 * first or before * (1 - 1e-7) < now < first * (1 - 1e-4):
                break  # the fit is as close as it can get
            overfits = now <= self.training_loss[best.lam] / 2
            settled = not cheap and best.score < 0.9 * fits[0].score
            if last.lam < best.lam / 20 and (overfits or settled):
                break
        if fits[-1].lam < best.lam < fits[0].lam:
            fits += [self.at(best.lam * 10**power) for power in (-0.25, 0.25)]
            best = min([best, *fits[-2:]], key=lambda fit: fit.score)
        return best._replace(curve=_curve("cv", fits))
