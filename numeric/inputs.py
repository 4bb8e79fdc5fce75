"""An estimator's arguments, checked: its data, and its kernel placed on them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array, validate_data

from .algebra import Array
from .errors import FitError
from .evaluation import Evaluator, evaluator, gaussian, polynomial
from .evaluation.resources import copied
from .expansion import Table
from .losses import positive
from .routes import Problem

if TYPE_CHECKING:
    from ..symbolic import Kernel
    from .machine import KernelMachine

BUILT_IN = ("rbf", "linear", "poly", "precomputed")


def _columns(kernel: Any, X: Any) -> Any:
    """A flat X is one column, but only for a one-dimensional Kernel."""
    if getattr(getattr(kernel, "domain", None), "dimension", None) == 1 and np.ndim(X) < 2:
        return np.asarray(X).reshape(-1, 1)
    return X


def _plain(array: Any, ndim: int, kinds: str = "f") -> bool:
    """Whether scikit-learn's checks, which take longer than a small fit, would pass the array as it is."""
    ready = type(array) is np.ndarray and array.ndim == ndim and array.size and array.dtype.kind in kinds
    return bool(ready and array.itemsize == 8 and np.isfinite(array).all())


def checked_data(model: "KernelMachine", X: ArrayLike, y: Any, *, labels: bool) -> tuple[Array, Array]:
    """Copies of X and y, which the model keeps."""
    points = _columns(model.kernel, X)
    plain = _plain(points, 2) and _plain(y, 1, "fi") and len(points) == len(y)
    options = {"dtype": np.float64, "multi_output": not labels, "y_numeric": not labels}
    points, y = validate_data(model, points, y, skip_check_array=plain, **options)
    if not labels and not (plain and y.dtype.kind == "f"):
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
    return copied(points, *points.shape), np.array(y) if labels else copied(y, *y.shape)


def checked_points(model: "KernelMachine", X: ArrayLike) -> Array:
    points = _columns(model.kernel_, X)
    plain = _plain(points, 2)
    return validate_data(
        model, points, reset=False, skip_check_array=plain, dtype=np.float64, ensure_min_samples=0
    )


def checked_weights(sample_weight: Any, n: int) -> Array:
    if sample_weight is None:
        return copied(1.0, n)
    given = np.full(n, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(given, ensure_2d=False, dtype=np.float64, copy=True, input_name="sample_weight")
    if weights.shape != (n,):
        raise FitError(f"expected sample_weight of shape ({n},), got {weights.shape}")
    if weights.min() < 0:
        raise FitError(f"sample_weight is negative in row {np.argmax(weights < 0)}; weights must be >= 0")
    if not weights.any():
        raise FitError("every sample weight is zero, so there is nothing to fit")
    return weights


class Kernels:
    """The problems of an estimator's kernel on X, one for each value of the kernel's parameters."""

    def __init__(
        self, model: "KernelMachine", X: Array, weights: Array, report: Callable[[str], None]
    ) -> None:
        self.route, self.report, self.X = model.route, report, X
        self.origin: Array | None = None
        self.kernel: Kernel | None = None
        if not isinstance(model.fit_intercept, bool | np.bool_) and model.fit_intercept != "auto":
            raise FitError(f"fit_intercept must be True, False or 'auto', not {model.fit_intercept!r}")
        self.intercept = bool(model.fit_intercept)
        if isinstance(model.kernel, str):
            self.functions, self.parameters = self._built_in(model, weights), []
            return
        from .. import symbolic

        if not isinstance(model.kernel, symbolic.Kernel):
            raise FitError(f"kernel must be a Kernel or one of {', '.join(BUILT_IN)}, not {model.kernel!r}")
        self.kernel, self.parameters = model.kernel, [p.name for p in model.kernel.parameters]
        if model.fit_intercept == "auto":
            self.intercept = not _is_pinned(model.kernel)

    def _built_in(self, model: "KernelMachine", weights: Array) -> Evaluator:
        X = self.X
        match model.kernel:
            case "rbf":
                return gaussian(_gamma(model.gamma, X, weights))
            case "poly":
                return polynomial(_gamma(model.gamma, X, weights), model.coef0, model.degree)
            case "linear":
                if self.intercept:  # then the origin does not matter, and a far one would take the digits
                    self.origin = origin = weights @ X / weights.sum()
                    self.X = X - origin
                return polynomial(1.0, 0.0, 1)
            case "precomputed":
                if X.shape[0] != X.shape[1]:
                    raise FitError(f"a precomputed kernel must be a square matrix, not of shape {X.shape}")
                if np.max(np.abs(X - X.T)) > 1e-6 * np.max(np.abs(X)):
                    raise FitError("a precomputed kernel must be symmetric")
                self.X = np.arange(len(X), dtype=np.float64)[:, None]
                return Table((X + X.T) / 2)
        raise FitError(
            f"kernel must be one of {', '.join(BUILT_IN)} or a Kernel, not {model.kernel!r}; "
            "make a Kernel with greenkern.symbolic.green or .kernel"
        )

    def problem(self, rows: Array | slice, values: dict[str, float]) -> Problem:
        kernel = None if self.kernel is None else self.kernel.subs(values)
        functions = self.functions if kernel is None else evaluator(kernel)
        return Problem(
            kernel, functions, functions.points(self.X)[rows], self.intercept, self.route, self.report
        )


def _gamma(gamma: Any, X: Array, weights: Array) -> float:
    """As in scikit-learn, except that "scale" counts a row as often as its weight says."""
    if not isinstance(gamma, str):
        return positive("gamma", gamma, zero=True)
    if gamma not in ("scale", "auto"):
        raise FitError(f"gamma must be a number, 'scale' or 'auto', not {gamma!r}")
    share = weights / weights.sum()
    shifted = X - X[np.argmax(weights), 0]
    variance = np.sum(share @ (shifted - np.mean(share @ shifted)) ** 2) if gamma == "scale" else X.shape[1]
    return 1 / float(variance or 1.0)


def _is_pinned(kernel: "Kernel") -> bool:
    """Whether the penalty has `where` or `plus` terms, which a free constant would undo."""
    from ..symbolic import GreenkernError

    if kernel.family == "formula" and (kernel.domain.dimension > 1 or kernel.form.isotropic):
        return False
    try:
        penalty = kernel.penalty
    except GreenkernError:  # a formula whose operator is not known
        return False
    return bool(penalty.where or penalty.plus or (penalty.given and any(penalty.given)))
