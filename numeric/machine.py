"""What the three estimators share: g = sum beta_i G(., x_i) + null functions + intercept, and its fitting."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .algebra import Array
from .errors import FitError
from .evaluation import OrderLike
from .evaluation.base import multi_index
from .evaluation.resources import turn
from .fits import Fit, Rule, score, train
from .inputs import Kernels, checked_points, checked_weights
from .objective import silent
from .routes import ordering
from .scans import largest

if TYPE_CHECKING:
    import sympy as sp

Method = TypeVar("Method", bound=Callable[..., Any])


def _announce(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _in_turn(method: Method) -> Method:
    """For a method that may use ball arithmetic, which the built-in kernels never do."""

    @wraps(method)
    def wrapped(self: "KernelMachine", *arguments: Any, **options: Any) -> Any:
        with nullcontext() if isinstance(self.kernel, str) else turn():
            return method(self, *arguments, **options)

    return cast(Method, wrapped)


def _each(value: Callable[[Fit], Any], doc: str, gather: Callable[[list[Any]], Any] = np.array) -> Any:
    """A fitted attribute: one value, or with several outputs or classes one for each."""

    @_in_turn
    def get(self: "KernelMachine") -> Any:
        check_is_fitted(self)
        return self._gather([value(fit) for fit in self._fits], gather)

    return property(get, doc=doc)


class KernelMachine(BaseEstimator):
    kernel: Any
    gamma: Any
    degree: int
    coef0: float
    fit_intercept: bool | str
    route: str
    verbose: bool

    def _rule(self) -> Rule:
        raise NotImplementedError

    @_in_turn
    def _fit(self, X: Array, y: Array, targets: Array, weights: Array) -> Self:
        """Fit validated data. `targets` is (n,) or (n, k); `y` is kept as the caller gave it."""
        rule, kept = self._rule(), slice(None) if weights.min() > 0 else np.flatnonzero(weights)
        kernels = Kernels(self, X, weights, _announce if self.verbose else silent)
        order = ordering(kernels.X[kept])
        rows = kept if isinstance(order, slice) else np.arange(len(X))[kept][order]
        Y, w = np.ascontiguousarray(targets.reshape(len(X), -1)[rows].T), weights[rows]
        values = {}
        if kernels.parameters:
            from .parameters import fit_parameters

            def trial(values: dict[str, float]) -> float:
                kernels.report(f"parameters {values}")
                return score(kernels.problem(rows, values), Y, w, rule)

            values = fit_parameters(trial, kernels.parameters, kernels.X[rows])
        problem = kernels.problem(rows, values)
        self._fits = train(problem, Y, w, rule)
        self._rows, self._origin, self._several = rows, kernels.origin, targets.ndim == 2
        self.kernel_ = self.kernel if problem.kernel is None else problem.kernel
        self.parameters_, self.X_fit_, self.y_fit_ = values, X, y
        return self

    def _weights(self, sample_weight: ArrayLike | None, n: int) -> Array:
        self.__dict__.pop("_fits", None)  # a refit that fails leaves no stale model behind
        return checked_weights(sample_weight, n)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fits")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        return tags

    def _gather(self, values: list[Any], gather: Callable[[list[Any]], Any] = np.array) -> Any:
        return gather(values) if self._several else values[0]

    @_in_turn
    def _evaluate(self, X: ArrayLike, order: OrderLike = None, return_std: bool = False) -> Any:
        check_is_fitted(self)
        Z = checked_points(self, X)
        index = multi_index(order, Z.shape[1])
        if self._precomputed:
            if return_std or any(index):
                raise FitError("a precomputed kernel gives neither derivatives nor return_std")
            return Z[:, self.support_] @ self.dual_coef_.T + self.intercept_
        Z = self._fits[0].problem.design.evaluator.points(Z if self._origin is None else Z - self._origin)
        values = self._gather([fit(Z, index) for fit in self._fits], np.column_stack)
        if not largest(values.ravel()) < np.inf:
            raise FitError("the fitted function overflows float64 at these points")
        if not return_std:
            return values
        return values, self._gather([fit.deviation(Z, index) for fit in self._fits], np.column_stack)

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.kernel_, str) and self.kernel_ == "precomputed"

    def derivative(self, X: ArrayLike, order: OrderLike = 1, return_std: bool = False) -> Any:
        """A derivative of the fitted function g; in several dimensions `order` is a tuple such as (1, 0).

        With `return_std`, for the squared loss, also its posterior standard deviation.
        """
        return self._evaluate(X, order, return_std)

    lam_ = _each(lambda fit: fit.objective.lam, "The weight of the penalty, 1 / (2 C).")
    edf_ = _each(lambda fit: fit.edf, "The effective degrees of freedom: the trace of the smoother.")
    norm2_ = _each(lambda fit: fit.norm2, "The penalty ||Pg||^2 of the fit.")
    gap_ = _each(lambda fit: fit.optimum.gap, "The duality gap: at most this is left of the objective.")
    loss_ = _each(lambda fit: fit.objective.loss, "The loss, with its default widths filled in.", list)
    score_curve_ = _each(lambda fit: fit.choice.curve, "The criterion against lam, if lam was chosen.", list)
    null_coef_ = _each(lambda fit: fit.free_coef[:-1], "The coefficients of `kernel.null_space`.")

    @property
    @_in_turn
    def noise_variance_(self) -> Any:
        """For the squared loss, the noise variance of a row of weight 1: as given, or RSS / (n - edf)."""
        check_is_fitted(self)
        squared = self._fits[0].objective.loss.name == "squared"
        return self._gather([fit.noise_variance for fit in self._fits]) if squared else None

    @property
    @_in_turn
    def intercept_(self) -> Any:
        """The added constant; 0 if there is none, as when the null space holds the constants."""
        check_is_fitted(self)
        if self._origin is not None:
            return self._gather([float(fit(-self._origin[None])[0]) for fit in self._fits])
        return self._gather([float(fit.free_coef[-1]) for fit in self._fits])

    def _coefficients(self) -> Array:
        check_is_fitted(self)
        beta = np.zeros((len(self._fits), len(self.X_fit_)))
        beta[:, self._rows] = [fit.optimum.beta for fit in self._fits]
        return beta

    @property
    def support_(self) -> Array:
        """The rows whose beta is not zero: the support vectors, or the centres of the hidden units."""
        return np.flatnonzero(self._coefficients().any(axis=0))

    @property
    def support_vectors_(self) -> Array:
        """The points of `support_`."""
        support = self.support_
        return self.X_fit_[support]

    @property
    def dual_coef_(self) -> Array:
        """beta on `support_`: the SVM's alpha - alpha*, and the network's output weights."""
        beta = self._coefficients()[:, self.support_]
        return self._gather(list(beta))

    @_in_turn
    def hidden_units(self, X: ArrayLike) -> Array:
        """G(x, x_i) for the i of `support_`: g is this times `dual_coef_`, plus its free part."""
        support, Z = self.support_, checked_points(self, X)
        if self._precomputed:
            return Z[:, support]
        return self._fits[0].problem.design.evaluator.matrix(Z, self.X_fit_[support])

    @property
    @_in_turn
    def expr(self) -> "sp.Expr | list[sp.Expr]":
        """The fitted function in SymPy, in x or x1..xd, for up to 500 support vectors."""
        from .display import expressions

        check_is_fitted(self)
        return self._gather(expressions(self), list)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        if isinstance(self.kernel, str):  # then SymPy need not be imported
            return super().__repr__(N_CHAR_MAX)
        from .display import text

        return text(self)

    def _repr_latex_(self) -> str | None:
        from .display import latex

        return latex(self) if self.__sklearn_is_fitted__() else None

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Notebooks prefer HTML to LaTeX, so a fitted model offers none."""
        text = self._repr_latex_()
        return (
            super()._repr_mimebundle_(**options)
            if text is None
            else {"text/plain": repr(self), "text/latex": text}
        )

    @property
    def _repr_html_(self) -> Any:
        if self.__sklearn_is_fitted__():
            raise AttributeError("a fitted model is shown as LaTeX")
        return super()._repr_html_

    def plot(self, ax: Any = None) -> Any:
        """The data and the fit, with its band or tube and support vectors. Needs the extra `plot`."""
        from .plotting import plot_fit

        check_is_fitted(self)
        return plot_fit(self, ax)

    def plot_score(self, ax: Any = None) -> Any:
        """The criterion against lam. Needs the extra `plot`."""
        from .plotting import plot_score

        check_is_fitted(self)
        return plot_score(self, ax)

    def _as(self, view: type, **options: Any) -> Any:
        """This fit as another estimator, whose own `fit` on the same data would find it again."""
        check_is_fitted(self)
        shared = ("gamma", "degree", "coef0", "fit_intercept", "route", "verbose")
        other = view(kernel=self.kernel_, **{name: getattr(self, name) for name in shared}, **options)
        parameters = self.get_params(deep=False)
        other.__dict__.update({name: value for name, value in vars(self).items() if name not in parameters})
        return other
