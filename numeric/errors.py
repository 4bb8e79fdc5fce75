"""The ways in which a fit is refused. This module imports no SymPy, so built-in kernels start quickly."""


class FitError(ValueError):
    """The data or the options do not define a fit."""


class ConvergenceError(FitError):
    """A solver could not reach its tolerance. `gap` is the duality gap at which it stopped."""

    def __init__(self, message: str, gap: float = float("inf")) -> None:
        super().__init__(message)
        self.gap = gap
