"""A formula, say from a paper, tested as the Green function of a penalty."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from flint import ctx
from scipy.linalg import qr

from ..symbolic.balls import ball
from ..symbolic.derivation import Equation, Step, Tex, Text
from ..symbolic.domains import Interval, Sphere
from ..symbolic.errors import GreenkernError, NoKernelError
from ..symbolic.formulas.forms import Radial, differentiate
from ..symbolic.formulas.reading import form_of, parse_kernel
from ..symbolic.functionals import Functional
from ..symbolic.kernel import Kernel
from ..symbolic.penalty import Penalty
from ..symbolic.symbols import parameters_of, r, x, y
from ..symbolic.text import to_text
from .data import kernel_points, valuations
from .judgement import at_values, sentence
from .matrices import Array, ball_columns, exactly, radius, solved
from .routes.smoother import BITS
from .verdict import Verdict, remarked, rounded

__all__ = ["Witness", "check_claimed"]

VALUATIONS = 3
ROUTE = (
    "The formula is compared with the derived Green function in ball arithmetic, modulo the null space. "
    "The derived one is confirmed independently. "
)


@dataclass(frozen=True)
class Witness:
    """Points and weights w, which annihilate the null space, at which sum w_i w_j G(p_i, p_j) is wrong."""

    points: tuple[tuple[float, ...], ...]
    weights: tuple[float, ...]
    claimed: float
    right: float
    diagnosis: str = ""

    @property
    def digits(self) -> int:
        """Enough to tell the two values apart."""
        gap = abs(self.claimed - self.right) / max(abs(self.claimed), abs(self.right), 1e-300)
        return min(17, 6 - math.floor(math.log10(max(gap, 1e-17))))

    @property
    def text(self) -> Text:
        """The witness, to be typeset."""
        points = [tuple(rounded(c, 10) for c in p) for p in self.points]
        return Text(
            "At the points {0}, with the weights {1}, the sum {2} is {3}, but the formula gives {4}.",
            [p[0] if len(p) == 1 else sp.Tuple(*p) for p in points],
            [rounded(w, self.digits) for w in self.weights],
            Tex(r"\sum_{i,j} w_i w_j G(p_i, p_j)"),
            *(rounded(value, self.digits) for value in (self.right, self.claimed)),
        )

    def __str__(self) -> str:
        digits = self.digits
        names = [
            ", ".join(f"{c:.10g}" for c in p).join("()" if len(p) > 1 else ("", "")) for p in self.points
        ]
        weights = ", ".join(f"{w:.{digits}g}" for w in self.weights)
        what = (
            f"G({names[0]}, {names[0]})"
            if self.weights == (1,)
            else f"With the weights w = ({weights}) at the points p = ({', '.join(names)}), "
            "the sum of w_i w_j G(p_i, p_j)"
        )
        return f"{what} is {self.right:.{digits}g}, but the formula gives {self.claimed:.{digits}g}."


def check_claimed(
    kernel: Kernel, claimed: Any, check: Callable[[Kernel, Kernel], Verdict], seed: int
) -> Verdict:
    """Test a formula at generic parameters. `check(derived, tested)` has `tested` on side B."""
    formula = parse_kernel(claimed, kernel.domain)
    if unknown := [p.name for p in parameters_of(formula) if p not in kernel.parameters]:
        raise GreenkernError(f"the formula has the parameter {unknown[0]}, which the penalty has not")
    trials = [
        Trial(formula, values, derived, seed) for values, derived in valuations(kernel, seed, VALUATIONS)
    ]
    verdicts = []
    for trial in trials:
        try:
            wrong = trial.wrong.any()
        except NoKernelError as reason:
            route = "The formula is read as a function of two points."
            refusal = Verdict("theorem_3_2", "refuted", math.inf, 0.0, route, detail=sentence(str(reason)))
            return at_values(refusal, trial.values)
        if wrong:
            return at_values(
                _refutation(trial, trials, kernel, check(trial.derived, trial.derived)), trial.values
            )
        verdicts.append(check(trial.derived, trial.tested))
    ranks = ("proved", "agrees", "inconclusive", "refuted")
    worst = max(verdicts, key=lambda verdict: (ranks.index(verdict.status), verdict.distance))
    worst = replace(worst, steps=partial(_with_claim, formula, kernel, worst.steps))
    return at_values(worst, *(trial.values for trial in trials))


def _refutation(trial: "Trial", trials: list["Trial"], kernel: Kernel, confirmation: Verdict) -> Verdict:
    witness = replace(
        trial.witness(), diagnosis=_factor(trials) or _swapped(trial) or _broken(trial, kernel.penalty)
    )
    with ctx.workprec(BITS):
        gaps = trial.forms[0] - trial.forms[1]
    verdict = Verdict(
        "theorem_3_2",
        "refuted" if confirmation else "inconclusive",
        float(np.max(np.abs(gaps[trial.wrong].astype(float))) / trial.size),
        float(radius(gaps[trial.wrong]) / trial.size),
        ROUTE + confirmation.route
        if confirmation
        else "The formula differs from the derived Green function.",
        detail=f"Diagnosis: {witness.diagnosis}." if witness.diagnosis else "",
        witness=witness,
        steps=partial(_with_claim, trial.formula, kernel),
    )
    return verdict if confirmation else remarked(verdict, "But the derived one could not be confirmed.")


@dataclass(frozen=True, eq=False)
class Trial:
    """The formula beside the derived kernel, at one value of the parameters."""

    formula: sp.Expr
    values: dict
    derived: Kernel
    seed: int

    @cached_property
    def tested(self) -> Kernel:
        return replace(self.derived, form=form_of(self.formula.xreplace(self.values), self.derived.domain))

    @cached_property
    def points(self) -> Array:
        """Short numbers at the kernel's scale, then points far closer together and far further apart."""
        rng, p, domain = np.random.default_rng(self.seed), len(self.derived.null_space), self.derived.domain
        usual = kernel_points(self.derived, 9 + p, rng)
        if isinstance(domain, Sphere):
            return usual
        grid = 2.0 ** np.floor(np.log2(np.ptp(usual) / 64))
        short = np.round(usual / grid) * grid
        if isinstance(domain, Interval):
            short = np.where((short > float(domain.a)) & (short < float(domain.b)), short, usual)
        close = short[:1] + (short[1:2] - short[:1]) / 256
        return np.r_[short, close, *(kernel_points(self.derived, 2, rng, stretch) for stretch in (4, 24))]

    @cached_property
    @ctx.workprec(BITS)
    def weights(self) -> Array:
        """One row a point: that point, less the combination of anchors that matches it on the null space."""
        n, null = len(self.points), self.derived.null_space
        weights = exactly(np.eye(n))
        if not null:
            return weights
        T = ball_columns(self.derived, null, self.points, self.points[:1])[:, 1:]
        anchors = qr(T[: 9 + len(null)].astype(float).T, pivoting=True)[2][: len(null)]
        weights[:, anchors] -= solved(T[anchors].T, T.T).T
        return np.delete(weights, anchors, axis=0)

    @ctx.workprec(BITS)
    def projected(self, kernel: Kernel) -> Array:
        return self.weights @ ball_columns(kernel, (), self.points, self.points) @ self.weights.T

    @cached_property
    def forms(self) -> tuple[Array, Array]:
        """The claimed and the right matrix, modulo the null space."""
        return self.projected(self.tested), self.projected(self.derived)

    @property
    def size(self) -> float:
        return float(np.max(np.abs(self.forms[1].astype(float))))

    @cached_property
    def wrong(self) -> Array:
        return _differ(*self.forms)

    def witness(self) -> Witness:
        """From one row of weights if that is enough, or else two; the earliest that serve."""
        claimed, right = self.forms
        pairs = sorted(map(tuple, np.argwhere(self.wrong)), key=lambda pair: (pair[0] != pair[1], max(pair)))
        rows = sorted(set(pairs[0]))
        w = self.weights[rows].sum(axis=0).astype(float)
        used = np.flatnonzero(np.abs(w) > 1e-30)
        claim, truth = (float(form[np.ix_(rows, rows)].sum()) for form in (claimed, right))
        return Witness(tuple(map(tuple, self.points[used].tolist())), tuple(w[used].tolist()), claim, truth)


def _with_claim(formula: sp.Expr, kernel: Kernel, rest: Callable[[], Sequence[Step]] = tuple) -> list[Step]:
    parts = [
        Text("The formula"),
        Equation(Tex("G"), formula),
        Text("is claimed to be a Green function, on {0}, of the penalty", kernel.domain),
        Equation(Tex(r"\|Pf\|^2"), kernel.penalty),
        Text("It must then equal the derived one, but for terms in the null space:"),
        Equation(Tex("G"), kernel.expr),
    ]
    return [Step("The claim", parts), *rest()]


@ctx.workprec(BITS)
def _differ(first: Array, second: Array) -> Array:
    """Where two arrays of balls are proven to differ."""
    return np.vectorize(lambda a, b: not a.overlaps(b), [bool])(first, second)


@ctx.workprec(BITS)
def _factor(trials: list[Trial]) -> str:
    """The factor by which the formula is off, as a number times powers of the parameters if it is that."""
    ratios = []
    for trial in trials:
        claimed, right = trial.forms
        ratio = claimed[0, 0] / right[0, 0]
        if not ratio.is_finite() or _differ(claimed, right * ratio).any():
            return ""
        if abs(ratio - 1) < 1e-9:
            return f"off by a factor of 1 {float(ratio - 1):+.3g}".replace(" +", " + ").replace(" -", " - ")
        ratios.append(float(ratio))
    names = list(trials[0].values)
    values = np.array([[float(trial.values[name]) for name in names] for trial in trials])
    for powers in product(sorted(range(-8, 9), key=abs), repeat=len(names)) if len(names) < 4 else ():
        rest = ratios / np.prod(values ** np.array(powers, float), axis=1)
        if np.allclose(rest, rest[0], rtol=1e-12, atol=0):
            factor = _recognised(rest[0]) * sp.Mul(*(p**n for p, n in zip(names, powers, strict=True)))
            return "the sign is wrong" if factor == -1 else f"off by a factor of {to_text(factor)}"
    return "off by a factor that depends on the parameters"


def _recognised(value: float) -> sp.Expr:
    """A short fraction, perhaps times a power of pi or a root; or the number itself."""
    for unit in (
        sp.S.One,
        *(c**n for c in (sp.pi, sp.sqrt(2), sp.sqrt(sp.pi), sp.sqrt(2 * sp.pi)) for n in (1, -1, 2, -2)),
    ):
        fraction = sp.Rational(value / float(unit)).limit_denominator(1000)
        if abs(float(fraction * unit) - value) <= 1e-13 * abs(value):
            return fraction * unit
    return sp.Float(f"{value:.14g}")


def _swapped(trial: Trial) -> str:
    if not trial.formula.has(x, y):
        return ""
    try:
        other = replace(trial, formula=trial.formula.xreplace({x: y, y: x}))
        return "" if other.wrong.any() else "right with x and y swapped; a formula is read for x <= y"
    except NoKernelError:
        return ""


@ctx.workprec(BITS)
def _broken(trial: Trial, penalty: Penalty) -> str:
    """The first condition at points that the formula's sections break."""
    form = trial.tested.form
    if not (penalty.is_ode and isinstance(penalty.domain, Interval)):
        return ""
    formula = form.formula.xreplace({r: y - x}) if isinstance(form, Radial) else form.formula  # pyright: ignore

    def section(order: int, at: sp.Expr, point: float) -> Any:
        """A derivative of G(., point)."""
        first = float(at) <= point
        values = {x: at, y: point} if first else {x: point, y: at}
        return ball(differentiate(formula, (x, y), (order, 0) if first else (0, order)), values).real

    def breaks(c: Functional) -> bool:
        row = [sum(ball(w).real * section(k, at, p) for w, k, at in c.points) for p in trial.points[:, 0]]
        return any(0 not in value for value in trial.weights @ np.array(row))

    for condition in (*penalty.essential, *penalty.natural):
        if condition.density == 0 and breaks(condition.substituted(trial.values)):
            return f"breaks {condition.text} = 0"
    return ""
