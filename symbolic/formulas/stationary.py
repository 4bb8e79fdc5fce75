"""From a stationary or radial kernel to its operator, whose symbol is 1 over the Fourier transform."""

from collections.abc import Iterator

import sympy as sp

from ..derivation import Equation, Step, Tex, Text
from ..domains import Domain
from ..errors import UnsupportedError
from ..functionals import Square
from ..operators import LAPLACIAN_, Operator
from ..penalty import Penalty
from ..reading import from_operator, from_squares
from ..symbols import s
from .factors import radial_squares, stable_factor
from .forms import Radial
from .transforms import spectrum, transform_pairs


def stationary_penalties(form: Radial, domain: Domain) -> Iterator[tuple[Penalty, list[Step]]]:
    """The penalty by P if the symbol factorises, then by L, each with the steps that led to it."""
    d = domain.dimension
    transform = spectrum(form.formula, d)
    if transform is None or transform.has(sp.I):
        raise UnsupportedError(
            "the formula's Fourier transform is not known here: the rules cover sums of exponentials, damped "
            "waves, Gaussians, Bessel K, inverse multiquadrics and sech, times powers of r"
        )
    symbol = _monic(1 / transform)
    L = Operator(symbol.subs(s, -LAPLACIAN_))
    steps = [_spectrum_step(form, domain, symbol), *_operator_steps(L, symbol)]
    squares = radial_squares(symbol)
    if d == 1 and symbol.is_polynomial(s) and (factor := stable_factor(symbol)):
        squares = [factor]
    if squares:
        yield from_squares(squares, domain, (), ()), [*steps, _factorisation_step(squares)]
    yield from_operator(L, domain, (), ()), steps


def _spectrum_step(form: Radial, domain: Domain, symbol: sp.Expr) -> Step:
    opening = "The kernel depends on {0} alone, so its operator is a function of the Laplacian."
    parts: list[Text | Equation] = [Text(opening, Tex("r = |x - y|"))]
    pairs = transform_pairs(form.formula, domain.dimension) or ()
    if 1 < len(pairs) <= 4:
        parts.append(Text("With {0} for the squared wavenumber, its terms have the Fourier transforms", s))
        parts += [*(Equation(*pair, relation=r"\longmapsto") for pair in pairs), Text("So")]
    else:
        parts.append(Text("Its Fourier transform is"))
    definition = Tex(r"\int_{0} G(|z|)\, e^{-i k \cdot z} \,dz", domain)
    parts.append(Equation(definition, 1 / symbol, condition=Equation(s, Tex("|k|^2"))))
    return Step("The spectrum", parts)


def _operator_steps(L: Operator, symbol: sp.Expr) -> Iterator[Step]:
    reason = "The equation {0} makes the symbol the reciprocal of this, and {1} is the symbol of {2}:"
    parts = [Text(reason, Tex(r"L G = \delta"), s, Tex(r"-\Delta")), Equation(Tex("L"), L)]
    yield Step("The operator", parts)
    if symbol.subs(s, 0) == 0:
        remark = (
            "The symbol vanishes at 0, so the penalty alone leaves polynomials of low degree free. "
            "The kernel's space holds only the functions that decay."
        )
        yield Step("Behaviour at infinity", [Text(remark)])


def _factorisation_step(squares: list[Square]) -> Step:
    several = len(squares) > 1
    product = Tex(r"L = \sum_i P_i^* P_i" if several else "L = P^* P")
    components = (
        Equation(Tex("P_{0}", i) if several else Tex("P"), sp.sqrt(q.weight) * q.of)
        for i, q in enumerate(squares, 1)
    )
    reason = Text("The symbol is a sum of squared moduli, so {0} with", product)
    return Step("The factorisation", [reason, *components])


def _monic(symbol: sp.Expr) -> sp.Expr:
    """The symbol as a constant times powers of monic polynomials and other factors."""
    constant, rest = sp.S.One, sp.S.One
    for factor in sp.Mul.make_args(symbol):
        base, power = factor.as_base_exp()
        if not factor.has(s):
            constant *= factor
        elif base.has(s) and base.is_polynomial(s) and (lead := sp.LC(base, s)).is_positive:
            constant, rest = (
                constant * lead**power,
                rest * sp.collect(sp.expand(base / lead), s, sp.factor) ** power,
            )
        else:
            rest *= factor
    return sp.Mul(sp.factor(sp.powsimp(constant)), rest)
