"""Faults to plant on the side under test. A claim that holds under all of them would verify nothing."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..symbolic import Kernel, green
from ..symbolic.penalty import Penalty
from .machine import Fit, Task

__all__ = ["FAULTS", "Fault", "fault_named"]


@dataclass(frozen=True)
class Fault:
    """A change to the kernel, to the problem that the solver is given, or to the fit that it returns.

    `kernel` gives None for a kernel that cannot have this fault.
    """

    name: str
    description: str
    kernel: Callable[[Kernel], Kernel | None] = lambda kernel: kernel
    task: Callable[[Task], Task] = lambda task: task
    fit: Callable[[Fit], Fit] = lambda fit: fit


def _differential(kernel: Kernel) -> Penalty | None:
    return kernel.penalty if kernel.family != "formula" and kernel.penalty.is_ode else None


def _wrong_condition(kernel: Kernel) -> Kernel | None:
    """The kernel without the first constraint; if there is none, with the natural one at an end replaced."""
    penalty = _differential(kernel)
    if penalty is None or penalty.given is not None:
        return None
    problem, ends = penalty.to_dict(), getattr(penalty.domain, "ends", ())
    if problem["where"]:
        return green(**problem | {"where": problem["where"][1:]})
    return green(**problem | {"where": [f"f({ends[0]}) = 0"]}) if ends else None


def _wrong_operator(kernel: Kernel) -> Kernel | None:
    penalty = _differential(kernel)
    if penalty is None or penalty.P is None or penalty.symbol is None or kernel.null_space:
        return None
    problem = penalty.to_dict()
    return green(**problem | {"P": [*problem["P"], "1/100"]})


def _fewer_constraints(kernel: Kernel) -> Kernel | None:
    return replace(kernel, null_space=kernel.null_space[:-1]) if kernel.null_space else None


def _shifted(fit: Fit) -> Fit:
    return replace(fit, function=lambda Z: fit(Z) + 1e-4 * fit.task.loss.size)


def _rounded(fit: Fit) -> Fit:
    return replace(fit, function=lambda Z: fit(Z).astype(np.float32).astype(float))


def _moved(task: Task) -> Task:
    return replace(task, X=np.roll(task.X, 1, axis=0))


def _wider(task: Task) -> Task:
    return replace(task, loss=replace(task.loss, epsilon=1.001 * task.loss.epsilon))


FAULTS = {
    fault.name: fault
    for fault in (
        Fault("scaled_kernel", "G is multiplied by 1 + 1e-6.", kernel=lambda k: k * "1.000001"),
        Fault(
            "wrong_boundary", "G has a constraint too few, or f = 0 at a free end.", kernel=_wrong_condition
        ),
        Fault("wrong_operator", "G is derived with 1e-4 f^2 added to the penalty.", kernel=_wrong_operator),
        Fault(
            "dropped_null", "One null function and its constraint are left out.", kernel=_fewer_constraints
        ),
        Fault("doubled_lam", "lam is 1/C, not 1/(2C).", task=lambda t: replace(t, lam=2 * t.lam)),
        Fault(
            "nudged_lam", "lam is multiplied by 1 + 1e-6.", task=lambda t: replace(t, lam=(1 + 1e-6) * t.lam)
        ),
        Fault("wrong_bias", "The bias is off by 1e-4 of the size of y.", fit=_shifted),
        Fault(
            "toggled_bias",
            "A bias is free on one side only.",
            task=lambda t: replace(t, intercept=not t.intercept),
        ),
        Fault("wider_tube", "epsilon is multiplied by 1.001.", task=_wider),
        Fault("misaligned_rows", "The points are one row out of step with the targets.", task=_moved),
        Fault("single_precision", "Predictions pass through float32.", fit=_rounded),
    )
}


def fault_named(name: str) -> Fault:
    if name not in FAULTS:
        raise ValueError(f"there is no fault {name!r}; choose from {', '.join(FAULTS)}")
    return FAULTS[name]
