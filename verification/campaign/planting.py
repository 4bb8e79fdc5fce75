"""The campaign run against planted faults, to show that its checks can fail."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..case import FAMILIES
from ..claims import Claim, named
from ..faults import FAULTS, Fault
from .report import Report
from .running import TIMEOUT, Progress, run

CASES = 18


@dataclass(frozen=True)
class Detection:
    """For each claim, on how many problems it was refuted under `fault`, and on how many it was checked."""

    fault: Fault
    refuted: dict[str, tuple[int, int]]

    @property
    def caught(self) -> bool:
        return any(count for count, _ in self.refuted.values())


def plant_faults(
    cases: int = CASES,
    seed: int = 0,
    *,
    claims: Sequence[str | Claim] = (),
    families: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float = TIMEOUT,
    progress: Progress | None = None,
) -> tuple[list[Detection], Report]:
    """Run the claims on `cases` problems under each fault that fits them, and first with none.

    A refutation counts only if the same claim held on the same problem without the fault.
    """
    from .drawing import draw_case

    chosen, faults = named(claims), [None, *FAULTS]
    drawn = (draw_case(seed, index, families or FAMILIES) for index in range(cases))
    work = ((replace(case, fault=fault), chosen) for case in drawn for fault in faults)
    report = run(work, cases * len(faults), seed, jobs, scheduler, timeout, progress)
    held = {
        (r.case.origin, r.claim)
        for r in report.results
        if not r.case.fault and r.status in ("proved", "agrees")
    }

    def count(fault: str, claim: str) -> tuple[int, int]:
        under = (r for r in report.results if (r.case.fault, r.claim) == (fault, claim))
        statuses = [r.status for r in under if (r.case.origin, claim) in held]
        return statuses.count("refuted"), len(statuses)

    return [Detection(f, {c.name: count(f.name, c.name) for c in chosen}) for f in FAULTS.values()], report
