"""From a penalty to its kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy as sp

from .balls import KINKS
from .derivation import Derivation
from .effort import attempt
from .errors import NoKernelError, UnsupportedError
from .kernel import Kernel, Solution, Source
from .penalty import Penalty
from .reading import read_penalty
from .symbols import Values, distant

__all__ = ["derive", "green"]


def green(P: Any = None, on: Any = "R", *, L: Any = None, where: Any = (), plus: Any = ()) -> Kernel:
    """The Green function G of a smoothness penalty: P*P G = delta, with the boundary conditions it implies.

    The penalty is the sum over the components of `P` of the integral of (P_i f)^2 over the domain `on`,
    plus the squares in `plus`, among functions that obey the homogeneous constraints in `where`. `P` is
    an operator, a list of them, or the penalty written out in f. Alternatively `L` is P*P itself, and on
    a domain with ends `where` then holds a complete set of boundary conditions.

    Domains are R, R^d, [a, b], [a, oo), circle(period) and sphere. On unbounded ones, functions grow at
    most polynomially. Names other than x are positive parameters. The result has been checked; a problem
    with no kernel raises a ValueError that gives the reason.

    >>> green("D + a").expr
    exp(-a*Abs(x - y))/(2*a)
    >>> green("integral(f'^2) + f(0)^2", on="[0, 1]").expr
    Min(x, y) + 1
    >>> green("D^2").null_space
    (1, x)
    """
    return derive(read_penalty(P, on, L=L, where=where, plus=plus))


@lru_cache(maxsize=128)
def derive(penalty: Penalty) -> Kernel:
    for kink in sp.Tuple(*penalty.expressions).atoms(*KINKS):
        # Generic values cannot stand for all others if the problem changes form between them.
        if not isinstance(kink, sp.Abs) and set() < kink.free_symbols <= {*penalty.parameters}:
            raise UnsupportedError(f"{kink} is defined in pieces; give its parameters values, or name it")
    if penalty.is_ode:
        from .ode import solve
    else:
        from .spectral import solve
    try:
        solution = solve(penalty)
    except NoKernelError as error:
        # The solvers judge at values near 1, which cannot deny a kernel for all others.
        for values in distant(penalty.parameters):
            if attempt(lambda values=values: solve(penalty.subs(values))) is not None:
                example = ", ".join(f"{p} = {value}" for p, value in values.items())
                raise UnsupportedError(
                    f"there is a kernel for {example}, but for parameters near 1, {error}; give them values"
                ) from None
        raise
    return Kernel(penalty.domain, solution.form, tuple(solution.null_space), Derived(penalty, solution))


@dataclass(frozen=True)
class Derived(Source):
    problem: Penalty
    solution: Solution

    @property
    def penalty(self) -> Penalty:
        return self.problem

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        return self.problem.parameters

    @property
    def family(self) -> str:
        return self.problem.family

    @property
    def check(self) -> str:
        check = self.solution.check
        return check if isinstance(check, str) else check()

    @property
    def notes(self) -> tuple[str, ...]:
        return self.solution.notes

    def subs(self, values: Values) -> Kernel:
        return derive(self.problem.subs(values))

    def derivation(self) -> Derivation:
        return Derivation("From the penalty to its kernel", tuple(self.solution.steps()))

    def recipe(self) -> tuple[Callable[..., Kernel], tuple[Any, ...]]:
        # Text, so that a stored kernel does not depend on this package's inner structure.
        return from_dict, (self.problem.to_dict(),)


def from_dict(problem: dict[str, Any]) -> Kernel:
    """The kernel of `Penalty.to_dict()`. Pickles name this function."""
    return green(**problem)
