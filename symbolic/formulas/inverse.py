"""From a kernel to its penalty. A candidate counts only if it gives the kernel back."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import sympy as sp
from flint import arb, ctx

from ..balls import ball
from ..calculus.pieces import inside
from ..derivation import Equation, Step, Tex, Text
from ..domains import LINE, Circle, Domain, Interval, Space, Sphere
from ..errors import GreenkernError, UnsupportedError
from ..green import derive
from ..penalty import Penalty
from ..symbols import Values, generic_values, parameters_of
from .forms import Radial, TwoPoint
from .generating import poisson_penalties
from .piecewise import piecewise_penalties
from .stationary import stationary_penalties
from .witness import lengths

DIGITS = 18


@dataclass(frozen=True)
class Inverse:
    penalty: Penalty
    steps: tuple[Step, ...]


@lru_cache(maxsize=128)
def invert(form: Radial | TwoPoint, domain: Domain) -> Inverse:
    """The penalty whose kernel the form is; UnsupportedError with the reason if none is found."""
    parameters = parameters_of(form.formula, *domain.sizes)
    # Short fractions, since a parameter may be an exponent.
    trials = (
        {
            p: sp.ceiling(v * (13 + 4 * i)) / (13 + 4 * i)
            for i, (p, v) in enumerate(generic_values(parameters, seed).items())
        }
        for seed in range(40 if parameters else 1)
    )
    samples = [
        at for at in trials if not isinstance(domain, Interval) or (domain.b - domain.a).xreplace(at) > 0
    ]
    if isinstance(form, Radial) and (domain == LINE or isinstance(domain, Space)):
        candidates = stationary_penalties(form, domain)
    elif (
        isinstance(form, Radial)
        and isinstance(domain, Circle | Sphere)
        and (found := list(poisson_penalties(form, domain)))
    ):
        candidates = found
    elif isinstance(domain, Interval | Circle) and samples:
        candidates = piecewise_penalties(form, domain, samples[0])
    else:
        raise UnsupportedError(f"on {domain}, no rule here finds the operator of this kind of formula")
    reason = "its side terms do not take the form of constraints and squares"
    for penalty, steps in candidates:
        outcomes = []
        for values in samples[:6]:
            try:
                outcomes.append(_gives_back(penalty.subs(values) if values else penalty, form, values))
            except GreenkernError as error:  # the formula may be a kernel for some values only
                reason = f"for the candidate L = {penalty.L}, {error}"
            if len(outcomes) == 2:
                break
        if outcomes and all(outcomes):
            return Inverse(penalty, (*steps, _check_step(penalty)))
        reason = f"the candidate L = {penalty.L} has another kernel" if outcomes else reason
    raise UnsupportedError(f"no penalty was found that gives the kernel back: {reason}")


def _places(penalty: Penalty, form: Radial | TwoPoint) -> list[sp.Expr]:
    """Where two kernels are compared: on the scale of a profile, or in each cell between marked points."""
    domain = penalty.domain
    if isinstance(domain, Sphere):
        return [sp.Rational(n, 89) for n in (0, 7, 52, 171)]  # chords, which are all that its forms see
    if isinstance(form, Radial) and (domain == LINE or isinstance(domain, Space)):
        radii = lengths(form)
        return [sp.S.Zero, *(sp.Rational(radii[len(radii) * n // 5]) for n in (2, 3, 4))]
    marks = sorted({*domain.span, *(at for c in penalty.functionals for *_, at in c.points)})
    shares = [sp.Rational(n, 89) for n in (7, 31, 52, 83)]
    return [inside(left, right, share) for left, right in pairwise(marks) for share in shares]


def _gives_back(penalty: Penalty, form: Radial | TwoPoint, values: Values) -> bool:
    back, domain = derive(penalty), penalty.domain
    changes = {"period": domain.period} if isinstance(domain, Circle) else {}
    form = replace(form, formula=form.formula.xreplace(values), **changes)
    places = _places(penalty, form)
    for bits in (128, 512, 4096):
        with ctx.workprec(bits):
            X = [(ball(p).real, *[arb(0)] * (domain.dimension - 1)) for p in places]
            Z = X[:1] if isinstance(domain, Space) or domain == LINE and form.isotropic else X
            given = form.balls(X, Z)
            gaps = (back.form.balls(X, Z) - given).entries()
            errors = [abs(e - gaps[0] * bool(back.null_space)) for e in gaps]
            allowed = max(abs(e).lower() for e in given.entries()) / 10**DIGITS
            if all(e < allowed for e in errors):
                # A symbol that vanishes at 0 frees polynomials, which a kernel that decays leaves out.
                return not back.null_space or len(Z) == 1
            if any(e > allowed for e in errors):
                return False
    return False


def _check_step(penalty: Penalty) -> Step:
    where = " at generic values of the parameters" if penalty.parameters else ""
    constraints = [Text("among functions with {0}.", [Equation(c, 0) for c in penalty.where])] * bool(
        penalty.where
    )
    parts = [
        Text("The penalty is therefore"),
        Equation(Tex(r"\|Pf\|^2"), penalty),
        *constraints,
        Text(
            f"Its kernel was derived afresh{where}, and agrees with the formula "
            f"to {DIGITS} digits in ball arithmetic."
        ),
    ]
    return Step("The penalty", parts)


def inverse_steps(form: Radial | TwoPoint, domain: Domain) -> tuple[Step, ...]:
    try:
        return invert(form, domain).steps
    except GreenkernError as error:
        return (
            Step(
                "The operator",
                [Text("No operator was found: {0}. The formula can still be used as a kernel.", str(error))],
            ),
        )
