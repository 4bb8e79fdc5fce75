"""A campaign: cases go out to workers in any order, and their results come back in the order of the cases."""

import contextlib
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import replace

from joblib import Parallel, delayed

from ..case import FAMILIES, Case
from ..claims import Claim, named
from .checking import check_case, curves_of
from .isolation import Pool
from .report import Report, Result

TIMEOUT = 300.0  # seconds for one claim on one case, with room to compile on a busy machine
SHRUNK = 3  # refuted cases
PLOTTED = 6

Work = Iterable[tuple[Case, Sequence[Claim]]]
Progress = Callable[[list[Result], int], None]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a campaign. `report` holds the problems that were finished."""

    def __init__(self, report: Report) -> None:
        super().__init__(repr(report))
        self.report = report


def verify(
    cases: int = 200,
    seed: int = 0,
    *,
    claims: Sequence[str | Claim] = (),
    families: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float = TIMEOUT,
    fault: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Check the claims (all, by default) on generated problems of the families (all, by default).

    The report depends on `seed`, not on `jobs` (the number of processes; all cores by default) nor on
    `scheduler` (the address of a Dask scheduler to use in their place). A check that raises, kills its
    process or takes more than `timeout` seconds is reported as such, and the others go on. `fault` names
    one to plant. `progress` is called with the results of each problem and the number of problems.
    Ctrl-C raises `Interrupted`.

    >>> report = verify(2, seed=1, claims=["duality"], jobs=1)
    >>> bool(report), [(result.family, result.status) for result in report.results]
    (True, [('line', 'agrees'), ('halfline', 'agrees')])
    """
    from .drawing import draw_case

    if cases < 1:
        raise ValueError(f"a campaign needs at least one case, not {cases}")
    if unknown := set(families) - set(FAMILIES):
        raise ValueError(f"there is no family {min(unknown)!r}; choose from {', '.join(FAMILIES)}")
    if fault:
        from ..faults import fault_named

        fault_named(fault)
    chosen = named(claims)
    drawn = (replace(draw_case(seed, index, families or FAMILIES), fault=fault) for index in range(cases))
    work = ((case, chosen) for case in drawn)
    return run(work, cases, seed, jobs, scheduler, timeout, progress, explain={c.name: c for c in chosen})


def replay(
    report: Report,
    *,
    failed: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float = TIMEOUT,
    progress: Progress | None = None,
) -> Report:
    """Run a report's checks again from its stored cases: all, or only those that `failed`.

    >>> first = verify(cases=1, jobs=1, claims=["posterior_mean"])
    >>> [result.status for result in replay(first, jobs=1).results]
    ['agrees']
    """
    work = replayed_work(report, failed)
    claims = {claim.name: claim for _, some in work for claim in some}
    return run(work, len(work), report.seed, jobs, scheduler, timeout, progress, explain=claims)


def replayed_work(report: Report, failed: bool) -> list[tuple[Case, list[Claim]]]:
    work: dict[Case, list[Claim]] = {}
    for result in report.failures if failed else report.results:
        work.setdefault(result.case, []).extend(named([result.claim]))
    return list(work.items())


def run(
    work: Work,
    planned: int,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    timeout: float,
    progress: Progress | None,
    explain: Mapping[str, Claim] | None = None,
) -> Report:
    """Do the work. For the claims in `explain`, go on to shrink refuted cases and trace the worst fits."""
    if jobs is not None and jobs < 1:
        raise ValueError(f"jobs must be at least 1, not {jobs}")
    if not 0 < timeout <= 1e6:
        raise ValueError(f"the timeout must be between 0 and a million seconds, not {timeout}")
    done: dict[int, list[Result]] = {}
    improved: dict[int, Result] = {}

    def report() -> Report:
        results = (improved.get(id(r), r) for index in sorted(done) for r in done[index])
        return Report(seed, tuple(results), planned, len(done))

    with contextlib.closing(Pool()) as pool:
        if scheduler:
            from .cluster import on_cluster

            stream = on_cluster(scheduler, work, timeout)
        else:
            stream = _on_cores(pool, work, jobs, timeout)
        try:
            for index, results in stream:
                done[index] = results
                if progress:
                    progress(results, planned)
            for old, new in _explained(pool, report().results, explain, timeout) if explain else ():
                improved[id(old)] = new
        except KeyboardInterrupt:
            raise Interrupted(report()) from None
        finally:
            pool.close()
            stream.close()
    return report()


def _on_cores(
    pool: Pool, work: Work, jobs: int | None, timeout: float
) -> Generator[tuple[int, list[Result]]]:
    def numbered(index: int, case: Case, claims: Sequence[Claim]) -> tuple[int, list[Result]]:
        return index, check_case(pool, case, claims, timeout)

    # Threads are enough, since each only waits for its own process.
    parallel = Parallel(jobs or -1, backend="threading", return_as="generator_unordered", batch_size=1)
    yield from parallel(delayed(numbered)(index, *item) for index, item in enumerate(work))


def _explained(
    pool: Pool, results: Sequence[Result], claims: Mapping[str, Claim], timeout: float
) -> Iterable[tuple[Result, Result]]:
    """The worst results, each with its better-documented version."""
    from .drawing import shrink

    refuted = {r.case: r for r in reversed(results) if r.status == "refuted"}
    to_shrink = list(refuted.values())[::-1][:SHRUNK]
    with_fits = (r for r in results if r.claim.startswith("theorem") and r.distance is not None)
    to_plot = sorted(with_fits, key=lambda r: r.severity, reverse=True)[:PLOTTED]
    for result in (r for r in results if any(r is other for other in (*to_shrink, *to_plot))):
        claim, new = claims[result.claim], result

        def is_refuted(case: Case, claim: Claim = claim) -> bool:
            return any(r.status == "refuted" for r in check_case(pool, case, [claim], timeout))

        if result in to_shrink:
            new = replace(new, shrunk=shrink(result.case, is_refuted))
        if result in to_plot:
            new = replace(new, curves=curves_of(pool, result.case, claim, timeout))
        yield result, new
