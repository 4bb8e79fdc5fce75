"""Pictures of kernels. matplotlib comes with the extra `plot`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx

from .domains import Circle, Interval, Sphere
from .errors import GreenkernError
from .kernel import Kernel
from .text import exact

__all__ = ["plot_kernel", "pyplot"]

_CURVE, _MAP = 161, 81  # points along a section, and along each side of the map
_BITS = (64, 256, 1024, 4096)


def pyplot() -> Any:
    try:
        import matplotlib.pyplot
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "plots need matplotlib: install greenkern with its extra, greenkern[plot]"
        ) from error
    return matplotlib.pyplot


def plot_kernel(
    kernel: Kernel,
    at: Sequence[float] | None = None,
    span: tuple[float, float] | None = None,
    axes: Any = None,
) -> Any:
    """Draw the sections G(., y) for y in `at`, and the map of G(x, y), over `span`. Returns the figure.

    On R^d the points lie on the first axis, and on the sphere they are angles along the equator.
    Parameters are drawn at 1, or at 1, 2, 3, ... if they are ends of the domain, as the title then says.
    `axes` is a pair of matplotlib axes to draw on; the second may be None, for no map.

    >>> from greenkern.symbolic import green
    >>> figure = green("D", on="[0, 1]", where=["f(0) = f(1) = 0"]).plot(at=[0.5])
    >>> float(figure.axes[0].lines[0].get_ydata().max())
    0.25
    """
    plt = pyplot()
    values = _trial_values(kernel)
    kernel = kernel.subs(values)
    low, high = span or _span(kernel)
    if not low < high:
        raise GreenkernError(f"span must be (low, high) with low < high, not {span}")
    centres = np.linspace(low, high, 5)[1:4] if at is None else np.atleast_1d(at).astype(float)
    if isinstance(kernel.domain, Interval):
        for end in (low, high, *centres):
            kernel.domain.point(exact(end) + sp.Rational(1, 10**12) * exact((low + high) / 2 - end))
    along = np.union1d(np.linspace(low, high, _CURVE), centres)
    sections = _values(kernel, along, centres)

    left, right = plt.subplots(1, 2, figsize=(9, 3.7), layout="constrained")[1] if axes is None else axes
    unit = (
        " (angle)"
        if isinstance(kernel.domain, Sphere)
        else " (first coordinate)" * (kernel.domain.dimension > 1)
    )
    for centre, section in zip(centres, sections.T, strict=True):
        left.plot(along, section, label=f"$y = {centre:.3g}$")
    left.set(xlabel=f"$x${unit}", ylabel="$G(x, y)$", xlim=(low, high))
    left.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3, frameon=False, fontsize="small")
    if right is not None:
        _draw_map(kernel, np.linspace(low, high, _MAP), right, left.get_xlabel())
    remarks = [f"{name} = {value}" for name, value in values.items()]
    remarks += ["modulo the null space"] * bool(kernel.null_space)
    left.set_title(", ".join([f"Kernel on {kernel.domain.text}", *remarks]), parse_math=False)
    return left.figure


def _draw_map(kernel: Kernel, grid: np.ndarray, ax: Any, label: str) -> None:
    low, high, half = grid[0], grid[-1], (grid[1] - grid[0]) / 2
    extent = (low - half, high + half) * 2
    image = ax.imshow(_values(kernel, grid, grid).T, origin="lower", extent=extent, interpolation="bilinear")
    ax.set(xlabel=label, ylabel="$y$", xlim=(low, high), ylim=(low, high))
    ax.figure.colorbar(image, ax=ax, label="$G(x, y)$")


def _trial_values(kernel: Kernel) -> dict[sp.Symbol, int]:
    ends = [p for size in kernel.domain.sizes for p in kernel.parameters if size.has(p)]
    return dict.fromkeys(kernel.parameters, 1) | {p: i for i, p in enumerate(dict.fromkeys(ends), 1)}


def _span(kernel: Kernel) -> tuple[float, float]:
    """The whole domain if it is bounded; otherwise a few times the distance over which G decays."""
    domain = kernel.domain
    if isinstance(domain, Sphere | Circle):
        return (0.0, float(domain.period)) if isinstance(domain, Circle) else (-np.pi, np.pi)
    ends = [float(end) for end in domain.ends] if isinstance(domain, Interval) else []
    if len(ends) == 2:
        return ends[0], ends[1]
    reach = 4.0
    if kernel.form.isotropic and not kernel.null_space and not ends:
        distances = 2.0 ** np.arange(-20, 21)
        profile = np.abs(_values(kernel, np.zeros(1), np.append(0, distances))[0])
        felt = distances[profile[1:] > 0.3 * profile[0]]
        reach = 6 * float(felt[-1]) if 0 < len(felt) < len(distances) else reach
    if not ends:
        return -reach, reach
    return (ends[0], ends[0] + reach) if domain.sizes[1].is_infinite else (ends[0] - reach, ends[0])


def _values(kernel: Kernel, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """G between points of one line or great circle, to more digits than a picture shows."""

    def place(u: float) -> tuple[arb, ...]:
        start = (arb(u).cos(), arb(u).sin()) if isinstance(kernel.domain, Sphere) else (arb(u),)
        return (*start, *[arb(0)] * (kernel.domain.dimension - len(start)))

    form = kernel.form
    if form.isotropic:  # few distances occur on a regular grid
        gaps = np.abs(first[:, None] - second)
        rounded = np.array([float(f"{gap:.12g}") for gap in gaps.flat])
        distances, index = np.unique(rounded, return_inverse=True)
        first, second, shape = first.min() + distances, first.min(keepdims=True), gaps.shape
    else:
        shape = (len(first), len(second))
        index = np.arange(shape[0] * shape[1])
    for bits in _BITS:
        with ctx.workprec(bits):
            balls = form.balls([place(u) for u in first], [place(u) for u in second]).entries()
        values, errors = np.array([(float(b.mid()), float(b.rad())) for b in balls]).T
        if np.isfinite(values).all() and errors.max() <= 1e-6 * np.abs(values).max():
            return values[index].reshape(shape)
    raise GreenkernError("the kernel could not be evaluated over this range: give a narrower span")
