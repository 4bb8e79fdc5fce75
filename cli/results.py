"""What `greenkern fit` reports: a summary, a table of predictions, a picture and the verdicts."""

import csv
import io
import re
from typing import Any

import numpy as np

from .inputs import Clock, Inputs

__all__ = ["figure", "predictions", "summary", "verdicts"]

_SAMPLE = 20  # rows on which the theorems are checked


def summary(model: Any, inputs: Inputs, fitted: np.ndarray) -> list[tuple[str, str]]:
    curve = _last(model.score_curve_)
    shape = [f"{name} = {value:.4g}" for name, value in _shape(_last(model.loss_)).items()]
    facts = [("loss", ", ".join([_last(model.loss_).name, *shape]))]
    facts += [(str(name), f"{value:.6g} (fitted)") for name, value in model.parameters_.items()]
    facts += [
        ("lam", _each(model.lam_, ".4g") + (f" (by {curve.criterion.upper()})" if curve is not None else "")),
        ("degrees of freedom", _each(model.edf_, ".2f")),
    ]
    if hasattr(model, "classes_"):
        wrong = fitted != inputs.y
        return [*facts, ("error", f"{wrong.sum()} of the fitted rows misclassified ({wrong.mean():.1%})")]
    residuals = inputs.y - fitted
    facts.append(("error", f"{np.sqrt(np.mean(residuals**2)):.4g} (root mean square, on the fitted rows)"))
    if inputs.X.shape[1] == 1 and np.ptp(residuals) > 1e-9 * np.ptp(inputs.y):
        rho = autocorrelation(inputs.X[:, 0], residuals)
        is_clear = curve is not None and rho > 2 / np.sqrt(len(residuals))
        advice = ": with correlated noise the chosen lam is too small, so consider --edf" * bool(is_clear)
        facts.append(("autocorrelation", f"{rho:.2f} (of neighbouring residuals){advice}"))
    return facts


def _each(values: Any, form: str) -> str:
    """With more than two classes there is one fit for each."""
    return ", ".join(format(value, form) for value in np.ravel(values))


def _last(values: Any) -> Any:
    return values[-1] if isinstance(values, list | np.ndarray) else values


def _shape(loss: Any) -> dict[str, Any]:
    """The loss's own parameter, if it has one."""
    shapes = {
        "epsilon_insensitive": {"epsilon": loss.epsilon},
        "huber": {"delta": loss.high / 2},
        "quantile": {"quantile": loss.high},
    }
    return shapes.get(loss.name, {})


def autocorrelation(x: np.ndarray, residuals: np.ndarray) -> float:
    """At lag 1, in the order of x; rows with equal x keep the order of the file."""
    centred = residuals[np.argsort(x, kind="stable")] - residuals.mean()
    return float(centred[1:] @ centred[:-1] / (centred @ centred))


def predictions(model: Any, inputs: Inputs, fitted: np.ndarray) -> str:
    """CSV: the columns that were read, then the results, for each row that was fitted."""
    results = {"predicted": fitted}
    if not hasattr(model, "classes_"):
        results["residual"] = inputs.y - fitted
        if _last(model.loss_).name == "squared":
            results["std"] = model.predict(inputs.X, return_std=True)[1]
    header = list(inputs.columns)
    for name in results:
        while name in header:
            name = f"fit_{name}"
        header.append(name)
    out = io.StringIO()
    rows = zip(*(column.tolist() for column in [*inputs.columns.values(), *results.values()]), strict=True)
    csv.writer(out, lineterminator="\n").writerows(map(_inert, row) for row in (header, *rows))
    return out.getvalue()


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, and some start a new cell at a semicolon."""
    if not isinstance(cell, str) or re.fullmatch(r"[+-]?[0-9.]+(e[+-]?[0-9]+)?", cell):
        return cell
    return re.sub(r"(^|;)(?=\s*[=+@-])", r"\1'", cell)


def figure(model: Any, inputs: Inputs, y: str) -> Any:
    ax = model.plot()
    names = [*inputs.axes, "decision function" if hasattr(model, "classes_") else y]
    if len(inputs.axes) <= 2:
        for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=False):
            axis.set_label_text(name, parse_math=False)
            if name in inputs.clocks:
                _mark_dates(axis, inputs.clocks[name])
    if len(inputs.axes) != 1:
        ax.set_title(y, parse_math=False)
    return ax.figure


def _mark_dates(axis: Any, clock: Clock) -> None:
    from matplotlib import dates

    first, last = dates.date2num([clock.dates.min(), clock.dates.max()])
    locator = dates.AutoDateLocator(minticks=3, maxticks=8)
    days = [day for day in locator.tick_values(*dates.num2date([first, last])) if first <= day <= last]
    instants = np.array([day.replace(tzinfo=None) for day in dates.num2date(days)], "datetime64[us]")
    axis.set_ticks(clock.count(instants), dates.ConciseDateFormatter(locator).format_ticks(days))


def verdicts(model: Any, inputs: Inputs) -> tuple[int, list[Any]]:
    """Theorems 3.1 and 3.2 at the fitted kernel and lam, on a fixed random sample of the rows."""
    from ..verification import check_theorem_3_1, check_theorem_3_2

    kernel, X, y = model.kernel_, inputs.X, inputs.y
    if hasattr(model, "classes_"):  # the last class against the rest
        y = np.where(y == model.classes_[-1], 1.0, -1.0)
    size = min(len(y), max(_SAMPLE, 2 * len(kernel.null_space)))
    rows = np.sort(np.random.default_rng(0).choice(len(y), size, replace=False))
    X, y = X[rows], y[rows]
    shape = _shape(_last(model.loss_))
    tube = shape.get("epsilon", 0.1 * float(y.std() or 1))
    return size, [
        check_theorem_3_1(kernel, X, y, C=1 / (2 * _last(model.lam_)), epsilon=tube),
        check_theorem_3_2(kernel, X, y, loss=_last(model.loss_).name, lam=_last(model.lam_), **shape),
    ]
