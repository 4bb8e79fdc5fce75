"""From Poisson kernels on the circle and the sphere to their operators."""

from collections.abc import Iterator

import sympy as sp

from ..derivation import Equation, Step, Tex, Text
from ..domains import Circle, Sphere
from ..operators import LAPLACIAN_, Operator
from ..penalty import Penalty
from ..reading import from_operator
from ..symbols import r, s, t
from .forms import Radial


def poisson_penalties(form: Radial, domain: Circle | Sphere) -> Iterator[tuple[Penalty, list[Step]]]:
    """The penalty of scale * (cosh(b) - t)^power, whose eigenvalues fall as exp(-b n); t is cos(angle)."""
    if isinstance(domain, Circle):
        angle, unit = sp.Dummy(real=True), domain.period / (2 * sp.pi)
        profile = form.formula.subs(r, unit * angle).subs(sp.sin(angle / 2) ** 2, (1 - t) / 2)
        profile = profile.subs(sp.cos(angle), t)
        if profile.has(angle):
            return
    else:
        profile, unit = form.expr, sp.S.One
    base, power = sp.factor_terms(profile).as_independent(t, as_Add=False)[1].as_base_exp()
    if not base.is_polynomial(t) or sp.degree(base, t) != 1:
        return
    pole = sp.cancel(t - base / base.diff(t))
    if (pole - 1).is_nonpositive:
        return
    b = abs(pole.args[0]) if isinstance(pole, sp.cosh) else sp.acosh(pole)
    scale, m = profile.subs(t, 0) / pole**power, sp.sqrt(s + sp.Rational(1, 4))
    if isinstance(domain, Circle) and power == -1:
        spectrum = domain.period * sp.exp(-b * unit * sp.sqrt(s)) / sp.sinh(b)
    elif isinstance(domain, Sphere) and 2 * power in (-1, -3):
        spectrum = 2 * sp.sqrt(2) * sp.pi * sp.exp(-b * m) * (1 / m if 2 * power == -1 else 2 / sp.sinh(b))
    else:
        return
    L = Operator((1 / (scale * spectrum)).subs(s, -LAPLACIAN_))
    parts = [
        Text("By the generating function of the harmonics, where {0} has the eigenvalue {1} the kernel has",
             Tex(r"-\Delta"), s),
        Equation(Tex(r"\mu"), scale * spectrum),
        Text("The operator has the reciprocal eigenvalues, so"),
        Equation(Tex("L"), L),
    ]  # fmt: skip
    yield from_operator(L, domain, (), ()), [Step("The operator", parts)]
