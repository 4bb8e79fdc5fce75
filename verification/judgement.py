"""From a task and a route to a verdict: what the checks of the two theorems have in common."""

import math
from dataclasses import dataclass, replace
from typing import Any

from ..numeric.evaluation import evaluator
from ..symbolic.text import to_text
from .comparison import meet
from .machine import Machine, Task
from .matrices import Array
from .primal import outside_solver
from .proofs import proven_bound
from .routes import Build, Undecided
from .statements import THEOREM_3_1, THEOREM_3_2, instance
from .verdict import CAP, Verdict, remarked


@dataclass(frozen=True)
class SideA:
    """A route, what it does and what it shares with side B, and whether it starts from the penalty."""

    build: Build
    text: str
    shared: str
    penalised: bool


def judge(
    claim: str, side: SideA, task: Task, svm: Machine | None, probes: Array, prove: bool = False
) -> Verdict:
    """Solve both sides and compare them. Without `svm`, side B is solved in balls from the kernel's form."""
    first, shared = (
        f"{side.text} It uses {outside_solver(task.loss)}, then a polish.",
        f"They share {side.shared}.",
    )
    data: dict[str, Any] = {"X": task.X.copy(), "y": task.loss.y}
    try:
        meeting = meet(side.build, task, svm, probes)
    except Undecided as reason:
        return Verdict(claim, "inconclusive", math.nan, math.inf, first, detail=sentence(str(reason)), **data)
    points, statement = evaluator(task.kernel).points, THEOREM_3_1 if claim == "theorem_3_1" else THEOREM_3_2
    verdict = Verdict.of(
        claim,
        meeting.distance,
        meeting.tolerance,
        f"{first} {meeting.solver} {shared}",
        fits=(lambda Z: meeting.reference.minimiser(points(Z)), lambda Z: meeting.other(points(Z))),
        detail=" ".join(meeting.remarks),
        steps=lambda: [statement, *instance(task, meeting, side.penalised)],
        **data,
    )
    if verdict.status == "inconclusive":
        return remarked(verdict, f"The problem is so ill-conditioned that the tolerance is above {CAP:g}.")
    bound = proven_bound(meeting.reference, task) if prove and verdict else None
    if bound is None or bound > verdict.tolerance:
        return verdict
    proof = (
        "In ball arithmetic, the exact minimiser over the piecewise polynomials and the exact SVM differ "
        f"by at most {bound:.1e} of the size of y, at the data and at {len(probes)} other points."
    )
    return remarked(replace(verdict, status="proved", bound=bound), proof)


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def listed(values: dict) -> str:
    return ", ".join(f"{name} = {to_text(value)}" for name, value in values.items())


def at_values(verdict: Verdict, *valuations: dict) -> Verdict:
    """The verdict, saying which values the parameters had."""
    said = "; ".join(map(listed, valuations))
    return remarked(verdict, f"The parameters were given the generic values {said}.") if said else verdict
