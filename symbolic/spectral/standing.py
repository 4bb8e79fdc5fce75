"""Standing waves: the eigenfunctions of a constant-coefficient operator on an interval, exactly."""

import sympy as sp

from ..balls import is_zero
from ..functionals import Functional
from ..penalty import Penalty
from ..symbols import s, x
from .series import n
from .tidying import tidied

omega = sp.Dummy("omega", dummy_index=13, positive=True)


def _applied(functional: Functional, function: sp.Expr) -> sp.Expr:
    return sp.Add(*(c * function.diff(x, order).xreplace({x: at}) for c, order, at in functional.points))


def _functionals(penalty: Penalty) -> tuple[Functional, ...] | None:
    """Those of the penalty, if each is a boundary term or the mean, and the coefficients are constant."""
    found = penalty.functionals
    is_plain = all(
        not c.points
        and not c.density.has(x)
        or c.density == 0
        and all(at in penalty.domain.sizes for _, _, at in c.points)
        for c in found
    )
    return found if is_plain and penalty.family == "interval" else None


def standing_waves(penalty: Penalty) -> tuple[sp.Expr, tuple[sp.Expr, ...]] | None:
    """A frequency and waves, in n >= 1, that obey all the conditions. With a constant, they span L2."""
    if (functionals := _functionals(penalty)) is None:
        return None
    a, b = penalty.domain.sizes
    conditions = [c for c in (*penalty.where, *penalty.natural) if c.density == 0]
    families = [(n, [sp.sin]), (n, [sp.cos]), (n - sp.S.Half, [sp.sin]), (n - sp.S.Half, [sp.cos])]
    families += [(2 * n, [sp.cos, sp.sin]), (2 * n - 1, [sp.cos, sp.sin])]
    for turns, kinds in families:
        frequency = sp.pi * turns / (b - a)
        waves = tuple(sp.sqrt(2 / (b - a)) * kind(frequency * (x - a)) for kind in kinds)
        if any(c.density != 0 for c in functionals) and not has_constant(waves):
            continue  # other waves do not have mean zero
        if all(sp.expand(_applied(c, wave)) == 0 for c in conditions for wave in waves):
            return frequency, waves
    return None


def has_constant(waves: tuple[sp.Expr, ...]) -> bool:
    """Whether a family of waves needs the constant, its member n = 0, to be complete."""
    first = waves[0].subs(n, 0)
    return first != 0 and not first.has(x)


def constant_eigenvalue(penalty: Penalty) -> sp.Expr:
    """mu for the constant, where it is an eigenfunction; 0 if it is free or breaks a constraint."""
    length = penalty.domain.sizes[1] - penalty.domain.sizes[0]

    def of_one(c: Functional) -> sp.Expr:
        return _applied(c, sp.S.One) + c.density * length

    cost = sp.Add(
        *(q.weight * q.of.coefficients[0] ** 2 for q in penalty.terms),
        *(q.weight * of_one(q.of) ** 2 / length for q in penalty.plus),
    )
    return sp.S.Zero if is_zero(cost) or not all(is_zero(of_one(c)) for c in penalty.where) else 1 / cost


def eigenvalue_equation(penalty: Penalty) -> sp.Expr | None:
    """A function of omega that vanishes where mu = 1 / symbol(omega^2); None with interior conditions.

    Past order 4 it is a determinant in z1, z2, ..., the roots of L(z) = 1/mu.
    """
    functionals, conditions = _functionals(penalty), [*penalty.where, *penalty.natural]
    if (
        functionals is None
        or any(c.density != 0 for c in functionals)
        or len(conditions) != 2 * penalty.order
    ):
        return None
    u, kappa = x - penalty.domain.sizes[0], sp.Dummy(positive=True)
    if penalty.order > 2:
        basis = [sp.exp(sp.Dummy(f"z{j + 1}") * u) for j in range(2 * penalty.order)]
        return sp.Determinant(sp.ImmutableMatrix([[_applied(c, e) for e in basis] for c in conditions]))
    basis = [sp.cos(omega * u), sp.sin(omega * u), sp.cosh(kappa * u), sp.sinh(kappa * u)][: len(conditions)]
    matrix = sp.Matrix([[_applied(c, e) for e in basis] for c in conditions])
    determinant = sp.expand(matrix.det(method="berkowitz"), trig=False)
    squares = {e**2: 1 - sp.cos(e.args[0]) ** 2 for e in determinant.atoms(sp.sin)}
    squares |= {e**2: sp.cosh(e.args[0]) ** 2 - 1 for e in determinant.atoms(sp.sinh)}
    if penalty.order == 2:  # the other root s = -kappa^2 of symbol(s) = symbol(omega^2)
        top, middle, _ = sp.Poly(penalty.symbol, s).all_coeffs()
        determinant = sp.expand(determinant.subs(squares)).xreplace({kappa: sp.sqrt(omega**2 + middle / top)})
    waves = (sp.sin, sp.cos, sp.sinh, sp.cosh)
    factors = [e.as_base_exp()[0] for e in sp.Mul.make_args(sp.factor(determinant.subs(squares)))]
    kept = [e for e in factors if e.has(*waves) or e.has(omega) and not e.is_positive]
    return sp.Mul(*(tidied(-e if e.could_extract_minus_sign() else e) for e in kept))
