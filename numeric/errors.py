"""The ways in which a fit is refused. This module imports no SymPy, so built-in kernels start quickly."""


class FitError(ValueError):
    """The data or the options do not define a fit.

    >>> from greenkern.numeric import SVR
    >>> try:
    ...     SVR(C=-1).fit([[0], [1]], [0, 1])
    ... except FitError as error:
    ...     print(error)
    C must be a positive finite number, not -1
    """


class ConvergenceError(FitError):
    """A solver could not reach its tolerance. `gap` is the duality gap at which it stopped.

    >>> from greenkern.numeric import RegularizationNetwork
    >>> try:  # a wide Gaussian cannot interpolate a zigzag in float64
    ...     RegularizationNetwork(lam=0, gamma=1e-4).fit([[i] for i in range(40)], [0, 1] * 20)
    ... except ConvergenceError as error:
    ...     print(error.gap > 0)
    True
    """

    def __init__(self, message: str, gap: float = float("inf")) -> None:
        super().__init__(message)
        self.gap = gap
