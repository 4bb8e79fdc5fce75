"""Points and targets for a check, drawn from a seed at the kernel's own scale."""

from typing import Any

import numpy as np
import sympy as sp
from numpy.random import Generator

from ..numeric.evaluation import evaluator
from ..symbolic.combinations.forms import Combined, TensorForm
from ..symbolic.domains import Domain, Interval, Sphere
from ..symbolic.errors import GreenkernError
from ..symbolic.green import Derived
from ..symbolic.kernel import Kernel
from ..symbolic.symbols import generic_values
from .losses import LABELLED, Loss
from .machine import Spectrum, Task
from .matrices import Array
from .primal import rough_start
from .routes.spectral import first_bend

__all__ = ["make_task", "probe_points", "sample_points", "valuations"]

MAX_POINTS = 300  # side A is dense, and in high precision
PROBES = 12


def valuations(kernel: Kernel, seed: int, count: int) -> list[tuple[dict, Kernel]]:
    """The kernel at `count` generic values of its parameters, among those at which it exists."""
    if not kernel.parameters:
        return [({}, kernel)]
    found, refusal = [], None
    for attempt in range(40):
        drawn = generic_values(kernel.parameters, seed % 3 + 2 * attempt)
        values = {p: _shortened(value, sp.prime(12 + i)) for i, (p, value) in enumerate(drawn.items())}
        try:
            found.append((values, kernel.subs(values)))
        except GreenkernError as error:
            refusal = error
        if len(found) == count:
            break
    if not found:
        raise GreenkernError(f"no generic values of the parameters suit ({refusal}); give them with subs")
    return found


def _shortened(value: sp.Expr, prime: int) -> sp.Expr:
    """A nearby fraction with this denominator. As an exponent, a long one would stall SymPy."""
    numerator = round(float(value) * prime)
    return sp.Rational(numerator + (numerator % prime == 0), prime)


def sample_points(domain: Domain, n: int, rng: Generator, length: float = 2.0, marks: Any = ()) -> Array:
    """n points of the domain. If it is much longer than `length`, they gather at its ends and at `marks`."""
    if isinstance(domain, Sphere):
        points = rng.normal(size=(n, 3))
        return points / np.linalg.norm(points, axis=1)[:, None]
    if domain.dimension > 1:
        return rng.uniform(-1, 1, (n, domain.dimension)) * length / np.sqrt(domain.dimension)
    low, high = map(float, domain.span)
    even = (np.arange(n) + rng.uniform(0.15, 0.85, n)) / n
    if high - low <= 4 * length:
        return rng.permutation(low + (high - low) * even)[:, None]
    centres = np.resize([*(end for end in (low, high) if np.isfinite(end)), *marks] or [0.0], n)
    first, last = np.maximum(centres - length, low), np.minimum(centres + length, high)
    return rng.permutation(first + (last - first) * even)[:, None]


def _factors(kernel: Kernel) -> tuple[Kernel, ...]:
    """For a kernel made from others, those whose domains make up its own."""
    form = kernel.form
    return () if not isinstance(form, Combined) else form.parts[: 1 + isinstance(form, TensorForm)]


def kernel_points(kernel: Kernel, n: int, rng: Generator, stretch: float = 1.0) -> Array:
    """n points that feel the kernel's boundary, its constraints, and the length at which its symbol bends."""
    if parts := _factors(kernel):
        return np.hstack([kernel_points(part, n, rng, stretch) for part in parts])
    if not isinstance(kernel.source, Derived):
        return sample_points(kernel.domain, n, rng, 2 * stretch)
    penalty = kernel.penalty
    bend = None if penalty.symbol is None else first_bend(penalty.symbol)
    marks = [float(at) for c in penalty.functionals for _, _, at in c.points]
    return sample_points(kernel.domain, n, rng, stretch * (1.5 / bend if bend else 2), marks)


def probe_points(kernel: Kernel, X: Array, rng: Generator) -> Array:
    """Points off the data: among them, close to some of them, and a little beyond them."""
    if parts := _factors(kernel):
        shares = np.hsplit(X, [parts[0].domain.dimension])
        probes = [probe_points(part, share, rng) for part, share in zip(parts, shares, strict=False)]
        return np.hstack([points[-PROBES:] if len(parts) > 1 else points for points in probes])
    domain = kernel.domain
    if isinstance(domain, Sphere):
        spread = sample_points(domain, PROBES, rng)
    else:
        # In more dimensions the corners of the data's box are beyond them.
        width = np.ptp(X) * (X.shape[1] == 1) + (np.ptp(X, axis=0).max() == 0)
        low, high = X.min(axis=0) - width / 8, X.max(axis=0) + width / 8
        if isinstance(domain, Interval):
            low, high = np.maximum(low, float(domain.a)), np.minimum(high, float(domain.b))
        even = rng.permuted(np.tile(np.linspace(0.005, 0.995, PROBES), (X.shape[1], 1)), axis=1).T
        spread = low + (high - low) * even
    near = X[rng.integers(len(X), size=4)]
    near = near + (spread[:4] - near) * np.array([[0.1], [0.03], [1e-2], [1e-3]])
    points = np.r_[spread[: PROBES - 4 * (X.shape[1] > 1)], near]
    return points / np.linalg.norm(points, axis=1)[:, None] if isinstance(domain, Sphere) else points


def make_task(
    kernel: Kernel,
    X: Any,
    y: Any,
    name: str,
    lam: float | None,
    rng: Generator,
    intercept: bool,
    **options: Any,
) -> Task:
    """The problem to check. What was left out is drawn until zero, free and bound coefficients all occur."""
    functions, p = evaluator(kernel), len(kernel.null_space) + intercept
    if X is None and y is not None:
        raise GreenkernError("y was given without X")
    X = functions.points(kernel_points(kernel, 10 + p + p // 2, rng) if X is None else X)
    if not 0 < len(X) <= MAX_POINTS:
        raise GreenkernError(
            f"a check takes 1 to {MAX_POINTS} points, not {len(X)}; pass a sample of the data"
        )
    if y is not None and (y := np.array(y, float)).shape != (len(X),):
        raise GreenkernError(f"expected y of shape ({len(X)},), got {y.shape}")
    if lam is not None and not 0 < lam < np.inf:
        raise GreenkernError(f"lam = 1/(2C) must be positive and finite, not {lam}")

    T, U, sigma, scale = Spectrum.of(kernel, X, intercept)

    def draw() -> tuple[int, Task]:
        signal = U @ (np.sqrt(sigma / scale) * rng.normal(size=len(sigma))) + T @ rng.normal(size=p) / (2 + p)
        targets = y if y is not None else signal + rng.normal(size=len(X)) / 2
        if y is None and name in LABELLED:
            targets = np.where(np.argsort(np.argsort(targets)) < len(X) // 2, -1.0, 1.0)
        spread = float(np.std(targets) or np.max(np.abs(targets))) or 1.0
        given = {key: value for key, value in options.items() if value is not None}
        defaults = {"epsilon": spread * rng.uniform(0.1, 0.4), "delta": spread * rng.uniform(0.1, 0.5)}
        loss = Loss(name, targets, **defaults | given)
        weight = lam or scale * 10 ** rng.uniform(-1.3, 0) / (1 if loss.curvature else spread)
        hat = np.eye(len(X)) - (U * (weight / (sigma + weight))) @ U.T
        return _variety(hat, loss), Task(kernel, X, loss, float(weight), intercept)

    best = draw()
    for _ in range(15):
        if best[0] == 0:
            break
        best = max(best, draw(), key=lambda drawn: drawn[0])
    return best[1]


def _variety(hat: Array, loss: Loss) -> int:
    """Minus the number of kinds of coefficient that this loss can have, but this fit has not."""
    if loss.name == "squared":
        return 0
    v, u = rough_start(hat, loss)
    if loss.name == "logistic":
        return -int(np.max(np.abs(v)) > 12)  # the null space may separate the classes
    pieces = loss.pieces(v, u)
    zero = (pieces == 0) | (loss.name in LABELLED) & (pieces * loss.y < 0)
    kinds = np.where(zero, 0, np.abs(pieces))
    return min(len(set(kinds)) - (3 if loss.tube or loss.name == "hinge" else 2), 0)
