"""The feature map Phi(z) = P G(., z) of a Green function."""

from typing import Any

import sympy as sp

from .calculus.monomials import multi_indices
from .calculus.pieces import ordered
from .domains import Circle, Sphere
from .errors import UnsupportedError
from .formulas.forms import distance, scalar_product
from .functionals import Functional
from .kernel import Kernel
from .operators import GRAD_, Operator
from .penalty import Penalty, is_positive
from .spectral.compact import spectrum_of
from .spectral.hankel import Hankel
from .spectral.radial import transform
from .spectral.series import Series
from .spectral.sums import closed_form, summands
from .spectral.symbol import reciprocal
from .symbols import r, s, x, y


def feature_map(kernel: Kernel, z: Any) -> tuple[sp.Expr, ...]:
    """Phi(z) = P G(., z): a function of x for each component of P, then a number for each `plus` term.

    The integrals of the products of the functions, and the products of the numbers, add up to G(z, t).
    With a null space that holds for combinations of points whose weights annihilate it. Where only L is
    known, and for Grad on the sphere, P is the positive square root of L.

    >>> from greenkern.symbolic import green
    >>> green("integral(f'^2) + f(0)^2", on="[0, 1]").feature_map(0.5)
    (Piecewise((1, x < 1/2), (0, True)), 1)
    """
    penalty, z = kernel.penalty, kernel.domain.point(z)
    if any(c.has(*kernel.domain.coordinates) for c in z):
        raise UnsupportedError("the features are functions of x, so the point needs another name")
    weights = [q.weight for q in (*penalty.terms, *penalty.plus)]
    if penalty.is_ode and all(is_positive(weight, kernel.domain) for weight in weights):
        return _differential(kernel, penalty, z[0])
    if isinstance(kernel.domain, Circle | Sphere) and penalty.is_diagonal:
        return (_harmonic(penalty, z),)
    if (
        penalty.symbol is None
        or kernel.domain.sizes not in ((), (-sp.oo, sp.oo))
        or penalty.where
        or penalty.plus
    ):
        raise UnsupportedError(
            "the penalty is not written as a sum of squares, so there is no P; give P, not L"
        )
    return tuple(feature for p in penalty.P or (None,) for feature in _radial(penalty, p, z))


def _differential(kernel: Kernel, penalty: Penalty, z: sp.Expr) -> tuple[sp.Expr, ...]:
    domain = kernel.domain
    expr = kernel.expr.replace(sp.Mod, lambda point, _: point)
    if isinstance(domain, Circle):
        z, expr = domain.reduced(z), expr.xreplace({r: sp.Abs(x - y)})
    below = ordered(expr, x, y)
    sides = below.xreplace({y: z}), below.xreplace({x: z, y: x})
    # The derivatives are those of the smooth pieces: P G has jumps, but no deltas.
    left, right = (
        side.rewrite([sp.Min, sp.Max, sp.Abs, sp.Heaviside, sp.sign], sp.Piecewise) for side in sides
    )
    section = sp.piecewise_fold(sp.Piecewise((left, x < z), (right, True)))

    def piecewise(operator: Any) -> sp.Expr:
        parts = section.args if isinstance(section, sp.Piecewise) else [(section, True)]
        return sp.Piecewise(*((_brief(operator(e)), condition) for e, condition in parts))

    def applied(c: Functional) -> sp.Expr:
        total = sp.Add(*(w * piecewise(lambda e, k=k: e.diff(x, k)).subs(x, at) for w, k, at in c.points))
        if c.density == 0:
            return total
        return total + sp.Integral(c.density * section, (x, *domain.span))

    functions = [piecewise(lambda e, q=q: sp.sqrt(q.weight) * q.of(e)) for q in penalty.terms]
    return (*functions, *(sp.sqrt(q.weight) * applied(q.of) for q in penalty.plus))


def _brief(expr: sp.Expr) -> sp.Expr:
    return min(expr, sp.factor_terms(sp.expand(expr)), key=sp.count_ops) if sp.count_ops(expr) < 200 else expr


def _root(penalty: Penalty) -> sp.Expr:
    """The symbol of the positive square root of L."""
    return sp.powdenest(sp.sqrt(penalty.symbol))


def _harmonic(penalty: Penalty, z: tuple[sp.Expr, ...]) -> sp.Expr:
    series = spectrum_of(penalty)
    P = penalty.P or ()
    symbol = P[0].spectrum() if len(P) == 1 and not P[0].expr.has(GRAD_) else _root(penalty)
    root = Series(
        reciprocal(symbol), series.period, tuple((degree, sp.sqrt(mu)) for degree, mu in series.fixed)
    )
    at = sp.Mod(x - z[0], root.period) if root.period else scalar_product(penalty.domain.coordinates, z)
    if terms := summands(root):
        return closed_form(root, terms)[0].xreplace({root.variable: at})
    return root.written(at)


def _radial(penalty: Penalty, component: Operator | None, z: tuple[sp.Expr, ...]) -> list[sp.Expr]:
    """A component g(Laplacian) Grad^m gives every m-th derivative of the transform of g / symbol."""
    coordinates = penalty.domain.coordinates
    if component is None:
        m, spectrum = 0, reciprocal(_root(penalty))
    else:
        m = int(sp.degree(component.expr, GRAD_)) if component.expr.has(GRAD_) else 0
        factor = Operator(component.expr.xreplace({GRAD_: sp.S.One})).spectrum()
        spectrum = sp.powsimp(factor * reciprocal(penalty.symbol))
    profile = transform(spectrum, len(z))
    if profile is None:
        if spectrum.subs(s, 0).has(sp.zoo, sp.nan):
            raise UnsupportedError(
                "no rule gives the transform of this feature map, whose integral diverges at 0"
            )
        profile = Hankel(spectrum, len(z)).written()
    section = profile.xreplace({r: distance(coordinates, z)})
    return [
        sp.sqrt(count) * section.diff(*zip(coordinates, index, strict=True))
        for count, index in multi_indices(len(z), m)
    ]
