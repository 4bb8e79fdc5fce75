"""What every isotropic kernel obeys at its breaks and at infinity, where a search sees too little.

A kernel is nowhere rougher than on the diagonal, and the waves that it tends to have positive weights.
"""

from collections import defaultdict
from contextlib import suppress
from math import comb

import flint
import sympy as sp

from ..balls import ball, sign
from ..calculus.limits import limit, step
from ..calculus.terms import terms
from ..domains import Circle, Domain, Sphere
from ..errors import UnsupportedError
from ..symbols import r
from .forms import Radial
from .witness import Witness, kinks

ORDERS = (1, 2, 4, 8)


def _breaks(form: Radial, domain: Domain) -> list[sp.Expr]:
    """The lengths of the arcs at which the formula may break. On the sphere it may at the antipode."""
    if isinstance(domain, Sphere):
        return [*(2 * sp.asin(chord / 2) for chord in kinks(form) if chord < 2), sp.pi]
    a, b = domain.span
    return [radius for radius in kinks(form) if radius + radius / 2**20 < b - a]  # with room for a cluster


def _difference(form: Radial, domain: Domain, arc: sp.Expr, m: int, h: sp.Expr) -> flint.arb:
    """The inner product of two m-th differences with the step h, `arc` apart on a geodesic."""

    def at(length: sp.Expr) -> flint.arb:
        return form.profile(ball(2 * sp.sin(length / 2) if isinstance(domain, Sphere) else length).real)

    centre = arc + h / 3 if arc else arc  # so that no point falls on the break itself
    pairs = ((-1) ** abs(j) * comb(2 * m, m + j) * at(abs(centre + j * h)) for j in range(-m, m + 1))
    return sum(pairs, flint.arb(0))


def rough_witness(form: Radial, domain: Domain) -> Witness | None:
    """Two tight clusters, a break apart, whose differences violate the Cauchy-Schwarz inequality."""
    for arc in _breaks(form, domain):
        for bits, m in ((bits, m) for bits in (24, 400) for m in ORDERS):
            h = arc / 2**bits
            with flint.ctx.workprec(2 * m * bits + 512):
                own, across = (_difference(form, domain, at, m, h) for at in (sp.S.Zero, arc))
                if (value := 2 * (own - abs(across))) < 0:
                    lengths = [start + j * h for start in (sp.S.Zero, arc + h / 3) for j in range(m + 1)]
                    sides = (1, -1 if across > 0 else 1)
                    weights = [side * (-1) ** j * comb(m, j) for side in sides for j in range(m + 1)]
                    return Witness([_point(domain, length) for length in lengths], weights, value)
    return None


def _point(domain: Domain, length: sp.Expr) -> sp.Expr | tuple[sp.Expr, ...]:
    """The point that far along a geodesic."""
    if isinstance(domain, Sphere):
        return sp.cos(length), sp.sin(length), sp.S.Zero
    a, b = domain.span
    return a + length if a.is_finite else b - length if b.is_finite else length


def rough_break(form: Radial, domain: Domain) -> str | None:
    """Why a break makes the spectrum change sign at high frequencies, in words; or None.

    In d dimensions a singularity of order q at 0 gives k^(-q - d), and one of order p at a positive
    distance gives a wave of the size k^(-p - (d + 1)/2). So p >= q + (d - 1)/2; at the antipode, which
    is one point, p >= q.
    """
    d, m = 2 if isinstance(domain, Sphere) else domain.dimension, ORDERS[-1]

    def order(at: sp.Expr, unit: sp.Expr) -> float:
        with flint.ctx.workprec(4096):
            sizes = [abs(_difference(form, domain, at, m, unit / 2**n)).log_base(2) for n in (80, 120, 160)]
        first, second = (float(sizes[i] - sizes[i + 1]) / 40 for i in (0, 1))
        return second if abs(first - second) < 1e-7 else float("nan")  # only a pure power counts

    for arc in _breaks(form, domain):
        is_antipode = isinstance(domain, Sphere) and arc == sp.pi
        p, needed = order(arc, arc), order(sp.S.Zero, arc) + (0 if is_antipode else (d - 1) / 2)
        if p < min(needed, 2 * m) - 1e-6:
            return (
                f"its break at the distance {arc} has the order {p:.7g}, and an order below {needed:.7g} "
                "makes its spectrum negative at high frequencies"
            )
    return None


def negative_atom(form: Radial, domain: Domain) -> str | None:
    """Why the waves that the formula tends to are no kernel, in words; or None.

    Their weights are the atoms of the spectral measure (Wiener).
    """
    a, b = domain.span
    if isinstance(domain, Circle | Sphere) or (b - a).is_finite:
        return None
    amplitudes = defaultdict(lambda: sp.S.Zero)
    with suppress(UnsupportedError):
        for (g, h), c in terms(form.formula, r).items():
            decay, phase = h.as_real_imag()
            amplitudes[phase] += c * g * sp.exp(decay)
        if any(g.has(sp.sin, sp.cos, sp.besselj, sp.bessely, sp.sinc) for g in amplitudes.values()):
            return None
        weights = {phase / r: limit(g.subs(r, 1 / step)) for phase, g in amplitudes.items()}
        if sp.zoo in weights.values() or any(k.has(r) for k in weights):
            return None
        for k, weight in weights.items():
            if sign(weight) < 0:
                shape = f"cos({abs(k) * r})" if k else "a constant"
                return f"at large distances it holds {shape} with a negative weight"
    return None
