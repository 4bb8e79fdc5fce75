"""The sign of an isotropic formula's spectrum, which decides whether it is a kernel (Bochner, Schoenberg)."""

from functools import cache

import flint
import numpy as np

from ..balls import ball
from ..domains import LINE, Circle, Domain, Space, Sphere
from ..symbols import r, s
from .floats import floats
from .forms import Radial
from .transforms import spectrum
from .witness import kinks, lengths

WAVES = 240


def negative_frequency(form: Radial, domain: Domain) -> str | None:
    """Where the spectrum of a form without parameters is negative, in words; or None."""
    if isinstance(domain, Circle | Sphere):
        top = float(domain.period) / 2 if isinstance(domain, Circle) else 2.0
        index = _negative_wave(form, top, "circle" if isinstance(domain, Circle) else "sphere", False)
        return None if index is None else f"its coefficient of degree {index} is negative"
    if domain != LINE and not isinstance(domain, Space):
        return None
    if (exact := spectrum(form.formula, domain.dimension)) is not None:
        with flint.ctx.workprec(256):
            for k in 2.0 ** np.r_[np.arange(0, 20, 0.125), -np.arange(0, 40, 0.25), np.arange(20, 100)]:
                if ball(exact, {s: k * k}).real < 0:
                    return f"its Fourier transform is negative at |k| = {k:.3g}"
        return None
    # A kernel times a Gaussian is a kernel, so a window of any width may be used.
    breaks = kinks(form)
    unit = float(breaks[-1]) if breaks else float(lengths(form)[0]) * 64
    compact = not floats(form.formula, {r: unit * np.linspace(1.001, 50, 500)}).any()
    for top, windowed in [(unit, False)] * compact + [(unit * 4.0**n, True) for n in range(-1, 6)]:
        if (index := _negative_wave(form, top, domain.dimension, windowed)) is not None:
            return f"its Fourier transform is negative near |k| = {index / top:.3g}"
    return None


def _negative_wave(form: Radial, top: float, space: int | str, windowed: bool) -> int | None:
    """A wave whose coefficient is negative by far more than two quadrature rules differ."""
    results = []
    for order in (7, 12):
        radii, weights, waves = _waves(space, order)
        values = floats(form.formula, {r: top * radii}) * weights * np.exp(-40 * radii**2 * windowed)
        results.append(waves @ values)
    coarse, fine = results
    margin = 30 * np.abs(coarse - fine).max() + 1e-12 * np.abs(values).sum()  # pyright: ignore
    return int(fine.argmin()) if fine.min() < -margin else None


@cache
def _waves(space: int | str, order: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gauss nodes on [0, 1], crowded at both ends; their weights; the zonal waves there."""
    from scipy import special

    inner = 2.0 ** np.arange(-22, -7)
    edges = np.r_[0, inner, np.arange(1, 128) / 128, 1 - inner[::-1], 1]
    nodes, weights = np.polynomial.legendre.leggauss(order)
    half = np.diff(edges)[:, None] / 2
    u, weights, n = (
        (edges[:-1, None] + half * (1 + nodes)).ravel(),
        (half * weights).ravel(),
        np.arange(WAVES),
    )
    if space == "circle":
        return u, weights, np.cos(np.pi * np.outer(n[:100], u))
    if space == "sphere":
        return u, weights * u, np.polynomial.legendre.legvander(1 - 2 * u * u, 60).T
    d = int(space)
    return u, weights * u ** (d - 1), special.hyp0f1(d / 2, -(np.outer(n, u) ** 2) / 4)
