"""Whether a formula is a kernel: a proof, a witness against it, or a search that found none."""

from dataclasses import dataclass, replace

import sympy as sp

from ..domains import Circle, Domain, Interval, Sphere
from ..errors import GreenkernError, NoKernelError, NotAKernelError
from ..symbols import Values, distant, generic_values, parameters_of, r, x, y
from .forms import Radial, TwoPoint
from .proofs import has_positive_spectrum, is_proved
from .reading import form_of


@dataclass(frozen=True)
class Evidence:
    """`check` completes the sentence "The kernel was checked ..."."""

    check: str
    notes: tuple[str, ...] = ()


SEARCHED = Evidence(
    "by a search over many scales for a negative quadratic form, which found none",
    ("Positive definiteness was tested by a search, not proved.",),
)


def require_kernel(expr: sp.Expr, form: Radial | TwoPoint, domain: Domain) -> Evidence:
    """The evidence that a formula is positive semidefinite; NotAKernelError if it is not."""
    if evidence := _proof(expr, form, domain):
        return evidence
    if not (parameters := parameters_of(expr, *domain.sizes)):
        _search(form, domain)
        return SEARCHED
    # With parameters, only a formula that fails at every trial is refused. `subs` tests it again.
    failures, passed = [], False
    near = [dict.fromkeys(parameters, sp.S.One), *(generic_values(parameters, n) for n in (7, 8, 9, 15))]
    for values in (*near, *distant(parameters)):
        if passed and (failures or values not in near):
            break
        try:
            at, formula = domain.subs(values), expr.xreplace(values)
            fixed = form_of(formula, at)
        except GreenkernError:
            continue
        try:
            if not _proof(formula, fixed, at):
                _search(fixed, at)
            passed = True
        except (NotAKernelError, NoKernelError) as error:
            failures.append((_said(values), error))
    if failures and not passed:
        said, error = failures[0]
        error.args = (f"with {said}, {error}; nor is it one at the other values tried",)
        raise error
    notes = [
        f"It is not a kernel for all values of the parameters: not for {said}." for said, _ in failures[:1]
    ]
    return replace(
        SEARCHED, notes=(*notes, "Positive definiteness is tested again when the parameters get values.")
    )


def _said(values: Values) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())


def _proof(expr: sp.Expr, form: Radial | TwoPoint, domain: Domain) -> Evidence | None:
    rules = Evidence(
        "to be positive semidefinite exactly, by the rules for sums, products and powers of kernels"
    )
    if isinstance(domain, Circle):
        # The rules speak of the line, so they serve only where the formula is the same on every turn.
        periodic = form.isotropic and sp.expand(form.formula.subs(r, r + domain.period) - form.formula) == 0
        return rules if periodic and is_proved(form.formula, 1) else None
    if isinstance(domain, Interval) and not form.isotropic:
        symmetric = not expr.has(r) and expr == expr.xreplace({x: y, y: x})
        return rules if symmetric and is_proved(expr, 1) else None
    formula = form.formula if isinstance(domain, Interval) else expr
    if is_proved(formula, domain.dimension) or isinstance(domain, Sphere) and is_proved(form.formula, 3):
        return rules
    if form.isotropic and not isinstance(domain, Sphere) and has_positive_spectrum(formula, domain.dimension):
        return Evidence("to be positive definite exactly: its Fourier transform is positive")
    return None


def _search(form: Radial | TwoPoint, domain: Domain) -> None:
    from .bochner import negative_frequency  # these load NumPy
    from .necessary import negative_atom, rough_break, rough_witness
    from .witness import find_witness

    witness, reason = find_witness(form, domain), None
    if witness is None and isinstance(form, Radial):
        if reason := negative_frequency(form, domain):
            witness = find_witness(form, domain, thorough=True)
        if not (witness := witness or rough_witness(form, domain)):
            reason = reason or rough_break(form, domain) or negative_atom(form, domain)
    if witness is not None:
        shown = f" (points {witness.points}, weights {witness.weights})"
        raise NotAKernelError(
            f"the formula is not positive semidefinite on {domain}, so it is not a kernel: "
            f"its quadratic form is {witness.value.str(3, radius=False)} at {len(witness.points)} points"
            + shown
            * (len(shown) < 150),
            witness.points,
            witness.weights,
        )
    if reason:
        raise NoKernelError(
            f"the formula is not positive semidefinite on {domain}, so it is not a kernel: {reason}, "
            "though no witness of moderate size was found"
        )
