"""Kernels of problems that are given by a symbol in s = |k|^2: on R^d, the circle and the sphere."""

from ..domains import Circle, Sphere
from ..errors import NoKernelError, UnsupportedError
from ..kernel import Solution
from ..penalty import Penalty

__all__ = ["solve"]


def solve(penalty: Penalty) -> Solution:
    """The checked kernel of a penalty that commutes with translations and rotations."""
    # Imported here, so that `formulas` can use `positivity` without paying for these.
    from .compact import solve_compact
    from .radial import solve_radial

    if isinstance(penalty.domain, Circle | Sphere):
        if penalty.is_diagonal:
            return solve_compact(penalty)
    elif not penalty.functionals:
        return solve_radial(penalty)
    elif any(c.density.is_number and c.density != 0 for c in penalty.functionals):
        raise NoKernelError(f"the integral of f over all of {penalty.domain} is not a bounded functional")
    raise UnsupportedError(
        "with this operator, the only constraint or plus term is integral(f), on a circle or the sphere; "
        "to pin the null space at points, use reproducing(anchors)"
    )
