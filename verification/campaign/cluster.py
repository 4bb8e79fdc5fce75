"""The same checks on a Dask cluster, whose scheduler gives a lost worker's cases to another."""

from collections.abc import Generator, Iterable, Sequence

from ..case import Case
from ..claims import Claim
from .checking import check_case
from .isolation import Pool
from .report import Result

PATIENCE = 30  # seconds to wait for the scheduler, and for its first worker

_pool = Pool()  # on a Dask worker; its processes end when that worker does


def _check(case: Case, claims: Sequence[Claim], timeout: float) -> list[Result]:
    return check_case(_pool, case, claims, timeout)


def on_cluster(
    address: str, work: Iterable[tuple[Case, Sequence[Claim]]], timeout: float
) -> Generator[tuple[int, list[Result]]]:
    try:
        from distributed import Client, as_completed
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("a scheduler needs Dask: install greenkern[cluster]") from error

    with Client(address, timeout=PATIENCE, set_as_default=False) as client:
        client.wait_for_workers(1, timeout=PATIENCE)
        sent = {
            client.submit(_check, case, claims, timeout, pure=False): (index, case, claims)
            for index, (case, claims) in enumerate(work)
        }
        for future in as_completed(list(sent), loop=client.loop):
            index, case, claims = sent.pop(future)
            try:
                results = future.result()
            except Exception as error:  # the scheduler gave the case up, or is itself gone
                results = [Result(c.name, "crashed", None, None, "", case, repr(error)) for c in claims]
            yield index, results
