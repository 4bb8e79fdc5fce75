"""The scikit-learn estimators. All minimise sum w loss(y, g(x)) + lam ||Pg||^2, with lam = 1 / (2 C)."""

import math
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from .algebra import Array
from .errors import FitError
from .fits import Rule
from .inputs import checked_data
from .losses import CLASSIFICATION, REGRESSION, make_loss, positive
from .machine import KernelMachine
from .selection import CRITERIA


class _Regressor(MultiOutputMixin, RegressorMixin, KernelMachine):
    loss: str
    epsilon: float | None
    delta: float | None
    quantile: float

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit y of shape (n,) or (n, k). X is (n, d), or flat for a one-dimensional Kernel."""
        X, y = checked_data(self, X, y, labels=False)
        if self.loss in CLASSIFICATION and not np.all(np.abs(y) == 1):
            raise FitError(f"the {self.loss} loss needs y to be -1 or 1; SVC takes any labels")
        return self._fit(X, y, y, self._weights(sample_weight, len(X)))

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """g at the points; with `return_std`, for the squared loss, also its posterior standard deviation."""
        return self._evaluate(X, None, return_std)

    def _widths(self) -> dict[str, Any]:
        return {"epsilon": self.epsilon, "delta": self.delta, "quantile": self.quantile}


class RegularizationNetwork(_Regressor):
    """The g that minimises sum w loss(y, g(x)) + lam ||Pg||^2, with the null space of P free.

    kernel: a Kernel, whose symbolic parameters are fitted; or "rbf", "linear", "poly" or "precomputed",
        with scikit-learn's `gamma`, `degree` and `coef0`.
    lam: a number (0 interpolates), or "gcv", "reml", "loo" or "cv". For a loss other than the squared
        one, "gcv" means "cv": five-fold cross-validation of that loss.
    edf: the degrees of freedom wanted; it sets lam.
    loss: "squared", "epsilon_insensitive", "huber" or "quantile"; or, for y in {-1, 1}, "hinge",
        "squared_hinge" or "logistic". `epsilon` and `delta` default to a tenth of y's standard deviation.
    fit_intercept: "auto" adds a free constant unless the penalty has `where` or `plus` terms.
    noise_variance: for `return_std` and "reml"; it is estimated if left out.
    route: "auto", or to force one "dense", "mixed", "matrix_free", "state_space" or "smo".

    >>> from greenkern.symbolic import green
    >>> spline = RegularizationNetwork(kernel=green("D^2"), lam=1).fit([0, 1, 2, 3, 4], [0, 1, 4, 1, 0])
    >>> (391 * spline.predict([0, 1, 2])).round(9)
    array([174., 595., 808.])
    """

    def __init__(
        self,
        kernel: Any = "rbf",
        lam: float | str = "gcv",
        *,
        edf: float | None = None,
        loss: str = "squared",
        epsilon: float | None = None,
        delta: float | None = None,
        quantile: float = 0.5,
        fit_intercept: bool | str = "auto",
        noise_variance: float | None = None,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        route: str = "auto",
        verbose: bool = False,
    ) -> None:
        self.kernel, self.lam, self.edf, self.loss = kernel, lam, edf, loss
        self.epsilon, self.delta, self.quantile = epsilon, delta, quantile
        self.fit_intercept, self.noise_variance = fit_intercept, noise_variance
        self.gamma, self.degree, self.coef0, self.route, self.verbose = gamma, degree, coef0, route, verbose

    def _rule(self) -> Rule:
        lam = self.lam if isinstance(self.lam, str) else positive("lam", self.lam, zero=True)
        variance = None if self.noise_variance is None else positive("noise_variance", self.noise_variance)
        if variance and lam == 0 and self.edf is None:
            raise FitError("lam=0 means that there is no noise, so noise_variance cannot be given")
        tol = 1e-9 if self.loss == "squared" else 1e-7
        return Rule(partial(make_loss, self.loss, **self._widths()), lam, tol, self.edf, variance)

    def to_svm(self) -> "SVR | SVC":
        """The same function as a support vector machine with C = 1 / (2 lam) (Theorem 3.2)."""
        lam = _common_lam(self, self.lam)
        C = lam if isinstance(lam, str) else 1 / (2 * lam) if lam else math.inf
        if self.loss not in CLASSIFICATION:
            return self._as(SVR, C=C, loss=self.loss, tol=self._rule().tol, **self._widths())
        svm = self._as(SVC, C=C, loss=self.loss, tol=self._rule().tol)
        svm.classes_ = getattr(
            self, "_labels", np.arange(self.y_fit_.shape[1]) if self._several else np.array([-1, 1])
        )
        svm.y_fit_ = svm._classes_of(self.y_fit_)
        return svm


class SVR(_Regressor):
    """Support vector regression: minimise C sum w loss(y, g(x)) + ||Pg||^2 / 2, with P's null space free.

    The dual has one equality constraint for each free function. `C` may be "cv". `tol` bounds the largest
    violation of the optimality conditions, over the standard deviation of y; small fits are exact.
    The other options are those of `RegularizationNetwork`.

    >>> svr = SVR(kernel="linear", epsilon=0.5).fit([[-1], [1]], [-2, 2])
    >>> svr.predict([[2]]).round(9), svr.dual_coef_.round(9)
    (array([3.]), array([-0.75,  0.75]))
    """

    def __init__(
        self,
        kernel: Any = "rbf",
        C: float | str = 1.0,
        *,
        epsilon: float | None = 0.1,
        loss: str = "epsilon_insensitive",
        tol: float = 1e-3,
        fit_intercept: bool | str = "auto",
        delta: float | None = None,
        quantile: float = 0.5,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        route: str = "auto",
        verbose: bool = False,
    ) -> None:
        self.kernel, self.C, self.loss, self.tol, self.fit_intercept = kernel, C, loss, tol, fit_intercept
        self.epsilon, self.delta, self.quantile = epsilon, delta, quantile
        self.gamma, self.degree, self.coef0, self.route, self.verbose = gamma, degree, coef0, route, verbose

    def _rule(self) -> Rule:
        return _svm_rule(self, REGRESSION, **self._widths())

    def to_network(self) -> RegularizationNetwork:
        """The same function as a regularization network with lam = 1 / (2 C) (Theorem 3.1)."""
        return self._as(
            RegularizationNetwork, lam=_common_lam(self, self.C), loss=self.loss, **self._widths()
        )


class SVC(ClassifierMixin, KernelMachine):
    """Support vector classification: minimise C sum w loss(y g(x)) + ||Pg||^2 / 2, with P's null space free.

    `loss` is "hinge", "squared_hinge" or "logistic". Labels may be anything; more than two classes are
    fitted one against the rest. The other options are those of `SVR`.

    >>> svc = SVC(kernel="linear", C=10).fit([[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"])
    >>> svc.support_, svc.predict([[3]]).tolist()
    (array([1, 2]), ['yes'])
    """

    def __init__(
        self,
        kernel: Any = "rbf",
        C: float | str = 1.0,
        *,
        loss: str = "hinge",
        tol: float = 1e-3,
        fit_intercept: bool | str = "auto",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        route: str = "auto",
        verbose: bool = False,
    ) -> None:
        self.kernel, self.C, self.loss, self.tol, self.fit_intercept = kernel, C, loss, tol, fit_intercept
        self.gamma, self.degree, self.coef0, self.route, self.verbose = gamma, degree, coef0, route, verbose

    def _rule(self) -> Rule:
        return _svm_rule(self, CLASSIFICATION)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the labels y. X is (n, d), or flat for a one-dimensional Kernel."""
        X, y = checked_data(self, X, y, labels=True)
        weights = self._weights(sample_weight, len(X))
        classes = np.unique(y[weights > 0])
        if y.dtype.kind not in "biuU" and len(classes) > 2:
            check_classification_targets(y)
        if len(classes) < 2:
            raise FitError(
                "classification needs at least two classes of positive weight, but there is 1 class"
            )
        self.classes_ = classes
        return self._fit(X, y, self._signs(y), weights)

    def _signs(self, y: Array) -> Array:
        return np.where(
            y == self.classes_[1] if len(self.classes_) == 2 else y[:, None] == self.classes_, 1.0, -1.0
        )

    def _classes_of(self, g: Array) -> Array:
        return self.classes_[(g > 0).astype(int) if g.ndim == 1 else g.argmax(axis=1)]

    def decision_function(self, X: ArrayLike) -> Array:
        """g at the points: positive for `classes_[1]`, or one column a class."""
        return self._evaluate(X)

    def predict(self, X: ArrayLike) -> Array:
        """The class of each point."""
        return self._classes_of(self._evaluate(X))

    @available_if(lambda self: self.loss == "logistic")
    def predict_proba(self, X: ArrayLike) -> Array:
        """For the logistic loss, 1 / (1 + exp(-g)), scaled to sum to 1 over the classes."""
        g = self._evaluate(X)
        logs = -np.logaddexp(0, -(np.column_stack([-g, g]) if g.ndim == 1 else g))
        return np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))

    def to_network(self) -> RegularizationNetwork:
        """The decision function as a network with lam = 1 / (2 C), fitted to -1 and 1 (Theorem 3.1)."""
        network = self._as(RegularizationNetwork, lam=_common_lam(self, self.C), loss=self.loss)
        network.y_fit_, network._labels = self._signs(self.y_fit_), vars(network).pop("classes_")
        return network


def _svm_rule(svm: SVR | SVC, losses: tuple[str, ...], **widths: Any) -> Rule:
    if svm.loss not in losses:
        raise FitError(
            f"the loss of {type(svm).__name__} must be one of {', '.join(losses)}, not {svm.loss!r}"
        )
    lam = svm.C if svm.C in CRITERIA else 0.0 if math.inf == svm.C else 1 / (2 * positive("C", svm.C))
    return Rule(partial(make_loss, svm.loss, **widths), lam, positive("tol", svm.tol))


def _common_lam(model: KernelMachine, rule: float | str) -> float | str:
    """The fitted lam; or, if several outputs each have their own, the criterion that chose them."""
    values = np.unique(model.lam_)
    return rule if len(values) > 1 and isinstance(rule, str) else float(values[0])
