"""Pictures of fitted models. matplotlib comes with the extra `plot`."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from ..symbolic.domains import Sphere
from ..symbolic.plotting import pyplot

__all__ = ["plot_fit", "plot_score", "unit_vectors"]

_MANY = 2000  # points, beyond which they are drawn small, and as pixels in a vector format


def unit_vectors(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """The points of the sphere at these angles, in degrees."""
    phi, theta = np.radians(latitude), np.radians(longitude)
    return np.column_stack([np.cos(phi) * np.cos(theta), np.cos(phi) * np.sin(theta), np.sin(phi)])


def plot_fit(model: Any, ax: Any = None) -> Any:
    """Draw the data and the fitted function, and return the axes.

    One input gives a curve, with its 95% band (squared loss) or its tube and support vectors. Two inputs
    or the sphere give a map. More give the fitted values against the observed ones.

    >>> from greenkern.numeric import SVR
    >>> from greenkern.symbolic import green
    >>> ax = SVR(kernel=green("D^2"), epsilon=0.2).fit([0, 1, 2, 3], [0, 2, 1, 3]).plot()
    >>> sorted(ax.get_legend_handles_labels()[1])
    ['data', 'fit', 'support vectors', 'tube']
    """
    check_is_fitted(model)
    if isinstance(model.kernel_, str) and model.kernel_ == "precomputed":
        raise ValueError("a model with a precomputed kernel has no points to draw")
    ax = _axes(ax)
    on_sphere = isinstance(getattr(model.kernel_, "domain", None), Sphere)
    d = model.X_fit_.shape[1]
    if d == 1 and not is_classifier(model):
        _curve(model, ax)
    elif d == 1:
        _margin(model, ax)
    elif (d == 2 or on_sphere) and model.y_fit_.ndim == 1:
        _map(model, ax, on_sphere)
    else:
        _agreement(model, ax)
    if ax.get_legend_handles_labels()[0]:
        place = "best" if len(model.X_fit_) <= 10 * _MANY else "upper left"  # the search reads every point
        for text in ax.legend(loc=place, fontsize="small").get_texts():
            text.set_parse_math(False)
    return ax


def plot_score(model: Any, ax: Any = None) -> Any:
    """Draw the criterion that chose `lam` against `lam`, marking the choice, and return the axes.

    >>> from greenkern.numeric import RegularizationNetwork
    >>> from greenkern.symbolic import green
    >>> model = RegularizationNetwork(kernel=green("D^2")).fit(range(8), [0, 2, 3, 5, 4, 4, 2, 1])
    >>> model.plot_score().get_ylabel()
    'GCV score'
    """
    check_is_fitted(model)
    curves = model.score_curve_ if isinstance(model.score_curve_, list) else [model.score_curve_]
    if curves[0] is None:
        raise ValueError("lam was given, not chosen, so there is no score to draw: fit with lam='gcv'")
    ax = _axes(ax)
    for j, (curve, lam, edf) in enumerate(
        zip(curves, np.ravel(model.lam_), np.ravel(model.edf_), strict=True)
    ):
        ax.semilogx(curve.lam, curve.score, ".-", color=f"C{j}", markersize=4)
        ax.axvline(lam, color=f"C{j}", ls="--", label=rf"$\lambda$ = {lam:.4g}, edf = {edf:.4g}")
    ax.set(xlabel=r"$\lambda$", ylabel=f"{curves[0].criterion.upper()} score")
    ax.legend(fontsize="small")
    return ax


def _axes(ax: Any) -> Any:
    return pyplot().subplots(figsize=(7, 4.2), layout="constrained")[1] if ax is None else ax


def _losses(model: Any) -> list[Any]:
    """One for each output, or each class against the rest."""
    return model.loss_ if isinstance(model.loss_, list) else [model.loss_]


def _dots(ax: Any, u: Any, v: Any, size: float = 12, **style: Any) -> Any:
    many = len(u) > _MANY
    return ax.scatter(u, v, **{"s": size / 6 if many else size, "linewidths": 0, "rasterized": many} | style)


def _support(model: Any, ax: Any, u: np.ndarray, v: np.ndarray) -> None:
    """Ring the support vectors, for the losses that leave other points out."""
    rows = model.support_
    if _losses(model)[0].name in ("epsilon_insensitive", "hinge", "squared_hinge") and 0 < len(rows) <= _MANY:
        _dots(
            ax,
            u[rows],
            v[rows],
            45,
            facecolors="none",
            edgecolors="k",
            linewidths=0.6,
            label="support vectors",
        )


def _grid(x: np.ndarray) -> np.ndarray:
    return np.linspace(x.min(), x.max(), min(max(500, 2 * len(x)), 4000))


def _curve(model: Any, ax: Any) -> None:
    x = model.X_fit_[:, 0]
    grid = _grid(x)
    if _losses(model)[0].name == "squared":
        fit, deviation = model.predict(grid[:, None], return_std=True)
        half, name = 1.96 * deviation.reshape(len(grid), -1), "95% band"
    else:
        fit = model.predict(grid[:, None])
        half = np.array([loss.epsilon for loss in _losses(model)])
        name = "tube" if _losses(model)[0].name == "epsilon_insensitive" else ""
    fit, y = fit.reshape(len(grid), -1), model.y_fit_.reshape(len(x), -1)
    for j in range(y.shape[1]):
        colour, shown = f"C{j}", "_" * (j > 0)  # matplotlib leaves out labels that start with _
        _dots(ax, x, y[:, j], color=colour if y.shape[1] > 1 else "0.45", label=shown + "data")
        ax.plot(grid, fit[:, j], color=colour, label=shown + "fit")
        if name:
            low, high = (fit - half)[:, j], (fit + half)[:, j]
            ax.fill_between(grid, low, high, color=colour, alpha=0.2, linewidth=0, label=shown + name)
    if y.shape[1] == 1:
        _support(model, ax, x, y[:, 0])
    ax.set(xlabel="$x$", ylabel="$y$")


def _margin(model: Any, ax: Any) -> None:
    x = model.X_fit_[:, 0]
    grid = _grid(x)
    ax.plot(grid, model.decision_function(grid[:, None]), color="0.3")
    level = np.searchsorted(model.classes_, model.y_fit_) * 2 / (len(model.classes_) - 1) - 1
    ax.axhline(0, color="0.8", zorder=0)
    _classes(model, ax, x, level)
    ax.set(xlabel="$x$", ylabel="decision function")


def _classes(model: Any, ax: Any, u: np.ndarray, v: np.ndarray) -> None:
    for j, label in enumerate(model.classes_):
        rows = model.y_fit_ == label
        _dots(ax, u[rows], v[rows], color=f"C{j}", label=f"class {label}")
    _support(model, ax, u, v)


def _map(model: Any, ax: Any, on_sphere: bool) -> None:
    X = model.X_fit_
    if on_sphere:
        u, v = np.degrees([np.arctan2(X[:, 1], X[:, 0]), np.arcsin(np.clip(X[:, 2], -1, 1))])
        u = min(u, u % 360, key=np.ptp)  # a region across the date line stays in one piece
    else:
        u, v = X.T
    sides = (np.linspace(w.min(), w.max() if np.ptp(w) else w.min() + 1, 100) for w in (u, v))
    U, V = np.meshgrid(*sides)
    points = unit_vectors(V.ravel(), U.ravel()) if on_sphere else np.column_stack([U.ravel(), V.ravel()])
    fit = model.predict(points).reshape(U.shape)
    if is_classifier(model):
        for j, label in enumerate(model.classes_):
            ax.contourf(U, V, fit == label, levels=[0.5, 1.5], colors=f"C{j}", alpha=0.15)
        if len(model.classes_) == 2:
            margin = model.decision_function(points).reshape(U.shape)
            ax.contour(
                U, V, margin, levels=[-1, 0, 1], colors="0.3", linestyles=[":", "-", ":"], linewidths=1
            )
        _classes(model, ax, u, v)
    else:
        filled = ax.contourf(U, V, fit, levels=14)
        _dots(
            ax, u, v, 18, c=model.y_fit_, norm=filled.norm, edgecolors="w", linewidths=0.4 * (len(u) <= _MANY)
        )
        ax.figure.colorbar(filled, ax=ax, label="fit; dots show the data")
        _support(model, ax, u, v)
    ax.set(xlabel="longitude" if on_sphere else "$x_1$", ylabel="latitude" if on_sphere else "$x_2$")


def _agreement(model: Any, ax: Any) -> None:
    y = model.y_fit_
    if is_classifier(model):
        scores = model.decision_function(model.X_fit_).reshape(len(y), -1)
        for j, label in enumerate(model.classes_):
            own = scores[y == label, min(j, scores.shape[1] - 1)]
            ax.hist(own, np.histogram_bin_edges(scores, 40), color=f"C{j}", alpha=0.6, label=f"class {label}")
        ax.set(xlabel="decision function", ylabel="points")
        return
    _dots(ax, y.ravel(), model.predict(model.X_fit_).ravel())
    ax.axline((y.mean(), y.mean()), slope=1, color="0.5", linewidth=1)
    ax.set(xlabel="observed", ylabel="fitted")
