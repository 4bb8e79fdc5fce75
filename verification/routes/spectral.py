"""A discrete kernel made from the symbol alone, by quadrature of 1 / symbol over the frequencies.

On R^d the kernel is an integral of Omega_d(k r) k^(d-1) / symbol, where Omega_d is the mean of a plane wave
over all directions. A smooth window in k r ends it: what is cut off oscillates, and cancels to rounding.
On the circle and the sphere the low modes are summed, and the high ones vary so slowly that their sum is
such an integral. Above level 0 the first modes, which hold most of the kernel, are summed in balls.
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import combinations_with_replacement as choices

import numpy as np
import sympy as sp
from flint import arb, ctx
from scipy import special
from scipy.spatial.distance import cdist

from ...symbolic.balls import ball, is_zero
from ...symbolic.domains import Circle, Domain, Sphere
from ...symbolic.formulas.floats import floats
from ...symbolic.penalty import Penalty
from ...symbolic.symbols import s, x
from ..matrices import Array, ball_points, exactly, middles
from .smoother import BITS, Smoother, Undecided, kernel_smoother

ROUTE = (
    "Side A builds a discrete kernel by {} of 1/symbol, and reads the null space off the symbol's zeros. "
    "It tests G, but assumes the representer form."
)

ROUNDING = 2e-15  # of a sum of several hundred products of library functions, relative to its largest terms
BLOCK = 256  # distances at a time
FIRST = 32  # modes; the high-pass part has none of them above level 0

Profile = Callable[[Array], tuple[Array, float]]  # distances -> kernel values, and their largest sum of terms
Basis = Callable[[Array], Array]


def route(penalty: Penalty) -> str:
    return ROUTE.format("summation" if isinstance(penalty.domain, Circle | Sphere) else "radial quadrature")


def spectral_smoother(penalty: Penalty, decaying: bool, X: Array, lam: float, level: int) -> Smoother:
    """The smoother of a penalty that has a symbol, on R^d, the circle or the sphere."""
    compact = isinstance(penalty.domain, Circle | Sphere)
    profile, null, first = (
        _series(penalty, level) if compact else (*_transform(penalty, decaying, X, level), [])
    )
    sizes: list[float] = []

    def columns(Z: Array) -> Array:
        distances, inverse = np.unique(_distances(penalty, Z, X), return_inverse=True)
        blocks = [profile(distances[i : i + BLOCK]) for i in range(0, len(distances), BLOCK)]
        sizes.extend(size for _, size in blocks)
        K = np.concatenate([values for values, _ in blocks])[inverse].reshape(len(Z), -1)
        return np.c_[_with_modes(K, first, penalty.domain, Z, X) if first else K, null(Z)]

    top = columns(X)
    return kernel_smoother(lambda Z: top if Z is X else columns(Z), X, lam, ROUNDING * max(sizes))


@ctx.workprec(BITS)
def _with_modes(K: Array, weights: list[arb], domain: Domain, Z: Array, X: Array) -> Array:
    """K plus the first zonal modes between Z and X, with these weights, in high precision."""
    Z, X = ball_points(domain, Z), ball_points(domain, X)
    if isinstance(domain, Sphere):
        cosines, mode = Z @ X.T, arb.legendre_p
    else:
        cosines, mode = np.cos((Z - X.T) * (2 * arb.pi() / ball(domain.sizes[0]).real)), arb.chebyshev_t
    sums = [[sum(w * mode(t, n) for n, w in enumerate(weights)) for t in row] for row in cosines]
    return middles(exactly(K) + np.array(sums, object))


def _distances(penalty: Penalty, Z: Array, X: Array) -> Array:
    """Euclidean distances; angles on the circle and the sphere."""
    if isinstance(penalty.domain, Sphere):
        return 2 * np.arctan2(cdist(Z, X), cdist(Z, -X))
    if isinstance(penalty.domain, Circle):
        turns = cdist(Z, X) / float(penalty.domain.period)
        return 2 * np.pi * np.abs(turns - np.round(turns))
    return cdist(Z, X)


def _inverse_symbol(penalty: Penalty, eigenvalues: Array) -> Array:
    values = floats(1 / penalty.symbol, {s: eigenvalues})
    # Floats overflow only at the extreme nodes, whose weight is nil.
    if np.any(np.isnan(values) & (eigenvalues > 1e-20) & (eigenvalues < 1e20)):
        raise Undecided("the symbol cannot be evaluated in floats")
    return np.nan_to_num(values)


@cache
def _nodes(level: int, depth: int) -> tuple[Array, Array, Array]:
    """A trapezoidal rule in z = k r, logarithmic down to exp(-depth) and uniform far out; and the window."""
    width, bend, step = 13.0 * 2**level, 16.0 * 3**level, 0.1 / 3**level
    middle = 20 + 6.5 * width
    u = np.arange(-round((depth + 4) / step), round((middle + 6.5 * width) / bend / step)) * step
    fall = np.exp(-u - depth)
    z = bend * np.logaddexp(0, u - fall)
    return z, step * bend * special.expit(u - fall) * (1 + fall), special.erfc((z - middle) / width) / 2


@cache
def _waves(d: int, terms: int, level: int, depth: int) -> tuple[Array, Array]:
    """Omega_d at the nodes, and the same less the first `terms` terms of its Taylor series."""
    with ctx.workprec(128 + round(1.5 * _nodes(level, depth)[0][-1])):  # the series cancel like exp(-z)
        order, squares = arb(d) / 2, [-((arb(z) / 2) ** 2) for z in _nodes(level, depth)[0]]
        whole = [q.hypgeom_0f1(order) for q in squares]
        first = arb.fac_ui(terms) * order.rising(terms)
        rest = [q**terms / first * q.hypgeom([1], [terms + 1, order + terms]) for q in squares]
        return np.array(whole, float), np.array(rest, float)


def _high_pass(k: Array, corner: float, order: int) -> tuple[Array, Array]:
    """A smooth step that vanishes like k^(2 order) at 0, and one minus it."""
    q = (k / corner) ** 2
    with np.errstate(divide="ignore"):
        log = order * np.where(q < 1, np.log(-np.expm1(-q)), np.log1p(-np.exp(-q))) if order else 0 * q
    return np.exp(log), -np.expm1(log)


def _hankel(
    density: Callable[[Array], Array], d: int, r: Array, corner: float, order: int, level: int, low: float = 0
) -> tuple[Array, float]:
    """The integral over k > 0 of density(k) Omega_d(k r), or of its high-pass part alone.

    `low` is the least k at which the density has a feature, or 0 for the high-pass part. In the low-pass
    part Omega_d loses `order` Taylor terms, which the null space makes no use of.
    """
    apart, least = r > 0, min(low or corner, corner)
    depth = 16 * (level + max(1, math.ceil((10 - np.log(np.min(r[apart], initial=1) * least)) / 16)))
    (z, weights, window), (whole, rest) = _nodes(level, depth), _waves(d, order * (low > 0), level, depth)
    k = z / r[apart, None]
    high, below = _high_pass(k, corner, order)
    terms = density(k) * (high * whole * window + (low > 0) * below * rest) * weights / r[apart, None]
    values, size = np.empty(len(r)), np.max(np.sum(np.abs(terms), axis=1), initial=0.0)
    values[apart] = np.sum(terms, axis=1)
    if not apart.all():
        step = 0.1 / 3**level
        k = corner * np.exp(np.arange(round((np.log(least / corner) - 45) / step), round(40 / step)) * step)
        terms = density(k) * _high_pass(k, corner, order)[0] * k * step
        # Further out a power law holds, whose terms are a geometric series.
        ratio = (terms[-1] / terms[-51]) ** (1 / 50) if terms[-1] > 0 else 0.0
        values[~apart] = centre = np.sum(terms) + terms[-1] * ratio / (1 - ratio)
        size = max(size, centre)
    return values, float(size)


@lru_cache(maxsize=32)
def first_bend(symbol: sp.Expr) -> float | None:
    """Roughly the least k at which the symbol leaves its first power law, if it does."""
    k = 2.0 ** np.arange(-50, 50)
    with np.errstate(all="ignore"):
        slopes = np.diff(np.log2(np.abs(floats(symbol, {s: k**2}))))
    known = np.isfinite(slopes)
    bends = k[:-1][known][np.abs(slopes[known] - slopes[known][:1]) > 0.4]
    return float(bends[0]) if len(bends) else None


@lru_cache(maxsize=32)
def _vanishing(symbol: sp.Expr) -> int:
    """The power of s at which the symbol vanishes at 0, rounded up: polynomials of lower degree are free."""
    with ctx.workprec(4096):
        values = (ball(symbol, {s: arb(2) ** -bits}).real for bits in (250, 500, 1000))
        first, second = -np.diff([float(value.log() / arb(2).log()) for value in values])
    # A factor log(s)^-q adds nearly q to both falls, and frees nothing.
    power, q = (second - first) / 250, 2 * first - second
    return max(math.ceil(power - 1e-9 - 1e-3 * abs(q)), 0)


def _transform(penalty: Penalty, decaying: bool, X: Array, level: int) -> tuple[Profile, Basis]:
    if penalty.where or penalty.plus:
        raise Undecided("no independent route handles constraints together with this operator")
    d, order = X.shape[1], 0 if decaying else _vanishing(penalty.symbol)
    centre, diameter = X.mean(axis=0), float(np.max(cdist(X, X))) or 1.0
    constant = 2 / ((4 * np.pi) ** (d / 2) * math.gamma(d / 2))

    def density(k: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.nan_to_num(constant * k ** (d - 1) * _inverse_symbol(penalty, k**2), posinf=0)

    def profile(r: Array) -> tuple[Array, float]:
        return _hankel(
            density, d, r, 2 / diameter, order, level, low=first_bend(penalty.symbol) or 2 / diameter
        )

    def monomials(Z: Array) -> Array:
        U = (Z - centre) / diameter
        columns = [np.prod(U[:, list(c)], axis=1) for j in range(order) for c in choices(range(d), j)]
        return np.reshape(columns, (len(columns), len(Z))).T

    return profile, monomials


@lru_cache(maxsize=32)
def _series(penalty: Penalty, level: int) -> tuple[Profile, Basis, list[arb]]:
    """The kernel less its first modes, the null space, and the weights of those modes."""
    sphere = isinstance(penalty.domain, Sphere)
    measure = 4 * sp.pi if sphere else penalty.domain.sizes[0]
    unit, shift = (sp.S.One, sp.S.Half) if sphere else ((2 * sp.pi / measure) ** 2, sp.S.Zero)
    corner, order, scale, total = 200.0 * 3**level, 8, float(unit), float(measure)

    def density(nu: Array) -> Array:
        """Multiplicity over eigenvalue and measure, at nu = degree + shift."""
        values = _inverse_symbol(penalty, scale * np.maximum(nu**2 - float(shift) ** 2, 1e-30))
        return 2 * nu**sphere * values / total

    def exact(n: int) -> sp.Expr:
        value = penalty.symbol.xreplace({s: unit * ((n + shift) ** 2 - shift**2)})
        return value + (_mean_weight(penalty, measure) if n == 0 else 0)

    nu = np.arange(round(6.5 * corner)) + float(shift)
    rough = np.abs(floats(penalty.symbol, {s: scale * (nu**2 - float(shift) ** 2)}))
    doubtful = sorted({0, *np.flatnonzero(rough[:-1] < 1e-2 * rough[1:])[:32].tolist()})
    free = [n for n in doubtful if exact(n) != sp.oo and is_zero(exact(n))]
    weights, plain = np.zeros(len(nu)), np.setdiff1d(range(len(nu)), doubtful)
    weights[plain] = density(nu[plain])

    @ctx.workprec(256)
    def weight(n: int) -> arb:
        count = 2 * n + 1 if sphere else min(n + 1, 2)
        return arb(0) if n in free else ball(count / (measure * exact(n))).real

    first = [weight(n) for n in range(FIRST if level else 0)]
    weights[doubtful] = [float(weight(n)) for n in doubtful]
    weights[: len(first)] = 0
    weights *= _high_pass(nu, corner, order)[1]

    def rapid(nu: Array) -> Array:
        return density(np.maximum(nu, corner / 16)) * (nu > corner / 16)

    def profile(angle: Array) -> tuple[Array, float]:
        near = angle < 40 * order**0.5 / corner  # further away the high modes cancel
        a = angle[near]
        high, size = _hankel(rapid, 1 + sphere, a, corner, order, level)
        if sphere:
            values = weights @ special.legendre_p_all(len(nu) - 1, np.cos(angle))[0]
            # Hilb's expansion of the Legendre polynomials, to two terms.
            ratio = 1 / np.sinc(a / np.pi)
            second = _hankel(rapid, 4, a, corner, order, level)[0]
            high = np.sqrt(ratio) * (high + (ratio * np.cos(a) - 1) / 16 * second)
        else:
            values = np.cos(np.outer(angle, nu)) @ weights
        values[near] += high
        # Rounding the angle, or its cosine, moves the n-th mode by n, or n^2 / 2, roundings.
        return values, size + float(np.abs(weights) @ (1 + nu ** (1 + sphere) / 40))

    def modes(Z: Array) -> Array:
        if sphere:
            polar, azimuth = np.arctan2(np.hypot(Z[:, 0], Z[:, 1]), Z[:, 2]), np.arctan2(Z[:, 1], Z[:, 0])
            waves = [(k, special.sph_harm_y(n, k, polar, azimuth)) for n in free for k in range(n + 1)]
        else:
            waves = [(n, np.exp(2j * np.pi * n * Z[:, 0] / total)) for n in free]
        columns = [part for k, wave in waves for part in (np.real(wave), np.imag(wave))[: 1 + (k > 0)]]
        return np.reshape(columns, (len(columns), len(Z))).T

    return profile, modes, first


def _mean_weight(penalty: Penalty, measure: sp.Expr) -> sp.Expr:
    """What `where` and `plus` add to the eigenvalue of the constants."""
    if any(c.points or c.density.has(x) for c in penalty.functionals):
        raise Undecided("no independent route handles these constraints together with this operator")
    return (
        sp.oo
        if penalty.where
        else sum((q.weight * q.of.density**2 * measure for q in penalty.plus), sp.S.Zero)
    )
