"""Side A: ways to minimise loss + lam ||Pg||^2 that never see the derived kernel or its null space."""

from functools import partial

from ...symbolic.penalty import Penalty
from . import galerkin, spectral
from .smoother import Build, Smoother, Undecided

__all__ = ["Build", "Smoother", "Undecided", "route_for"]


def route_for(penalty: Penalty, decaying: bool = False) -> tuple[Build, str]:
    """The route for a penalty, and its description. If `decaying`, R^d has no free polynomials."""
    if penalty.is_ode:
        return partial(galerkin.galerkin_smoother, penalty), galerkin.ROUTE
    return partial(spectral.spectral_smoother, penalty, decaying), spectral.route(penalty)
