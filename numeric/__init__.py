"""Arrays, solvers and estimators. Names are imported on first use, so the solvers need no scikit-learn."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import ConvergenceError, FitError
    from .estimators import SVC, SVR, RegularizationNetwork
    from .evaluation import gram

__all__ = ["SVC", "SVR", "ConvergenceError", "FitError", "RegularizationNetwork", "gram"]

_HOMES = {"gram": "evaluation", "ConvergenceError": "errors", "FitError": "errors"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES.get(name, 'estimators')}", __name__), name)


def __dir__() -> list[str]:
    return __all__
