"""The named claims. Each module here is one: its docstring states it, and its `check(problem)` tests it.

`check` returns a Verdict, or None where the claim does not apply.
"""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from ...symbolic import Kernel
from ..case import Data
from ..problem import Problem
from ..verdict import Verdict

__all__ = ["Claim", "Data", "Problem", "check", "claims"]


@dataclass(frozen=True)
class Claim:
    name: str
    statement: str
    test: Callable[[Problem], Verdict | None]

    def check(self, problem: Problem) -> Verdict | None:
        return None if problem.tested is None else self.test(problem)


@cache
def claims() -> dict[str, Claim]:
    """Every claim, by name.

    >>> claims()["posterior_mean"].statement
    'The regularization network is the Bayesian posterior mean.'
    """
    modules = {m.name: import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)}
    return {name: Claim(name, (m.__doc__ or "").split("\n")[0], m.check) for name, m in modules.items()}


def named(chosen: Sequence[str | Claim]) -> list[Claim]:
    """These claims, each once; all of them if none is given."""
    for name in chosen:
        if isinstance(name, str) and name not in claims():
            raise ValueError(f"there is no claim {name!r}; choose from {', '.join(claims())}")
    return [claims()[c] if isinstance(c, str) else c for c in dict.fromkeys(chosen or claims())]


def check(claim: str, kernel: Kernel, data: Data, fault: str | None = None) -> Verdict | None:
    """The verdict of one claim on a kernel and data; None if it does not apply to them.

    >>> from greenkern.symbolic import green
    >>> data = Data(X=[[0.1], [0.4], [0.5], [0.9]], y=[1, -1, 0, 2])
    >>> [check("reproducing", green("D + 1"), data, fault).status for fault in (None, "scaled_kernel")]
    ['agrees', 'refuted']
    """
    return named([claim])[0].check(Problem(kernel, data, fault))
