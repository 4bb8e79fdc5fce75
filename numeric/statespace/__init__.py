"""Linear time and memory in one dimension, for any penalty with constant coefficients.

factorisation.py writes the penalty as the integral of (Qf)^2 plus squares of functionals; model.py turns
that into a Markov process and a few pseudo-observations; transitions.py carries the process over gaps;
chain.py adds the data; sweeps.py, halves.py and posterior.py filter and smooth them; algebra.py and
function.py are what a solver sees. Importing this file loads none of them, nor numba.
"""

from typing import TYPE_CHECKING

from ...symbolic.errors import GreenkernError, UnsupportedError

if TYPE_CHECKING:
    from ...symbolic.kernel import Kernel

__all__ = ["Declined", "supports"]


class Declined(UnsupportedError):
    """The linear-time route would not be accurate for this problem, so another must be used."""


def supports(kernel: "Kernel") -> bool:
    """Whether the kernel's penalty is one-dimensional and differential, with constant coefficients."""
    if kernel.domain.dimension != 1 or kernel.parameters:
        return False
    try:
        penalty = kernel.penalty
    except GreenkernError:
        return False
    return penalty.is_ode and penalty.family != "variable"
