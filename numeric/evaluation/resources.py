"""Memory and threads: refuse what cannot fit, and spread large sweeps over the cores."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

import numba

T = TypeVar("T")

SMALL_BYTES = 2**26  # not worth a system call
SMALL_WORK = 2**19  # entries; not worth starting threads
STRIP_WORK = 2**24  # entries between two chances to notice Ctrl-C


class TooLargeError(ValueError):
    """The problem needs more memory than the machine has free."""


def require_memory(size: float, what: str) -> None:
    """Raise `TooLargeError` unless `size` bytes are free for `what`."""
    if size > SMALL_BYTES:
        import psutil

        free = psutil.virtual_memory().available
        if size > free:
            raise TooLargeError(
                f"{what} needs {size / 2**30:,.1f} GiB of memory, and {free / 2**30:,.1f} GiB are free"
            )


def over_strips(task: Callable[[int, int], T], n: int, m: int, multiple: int) -> Iterator[T]:
    """`task(start, stop)` on strips of the rows of an n by m sweep, in order; threaded if it is large.

    The strips depend on the shape alone, so sums do not change with the number of threads.
    """
    if n * m <= SMALL_WORK:
        yield task(0, n)
        return
    count = min(
        16, 2 * (n * m // (4 * SMALL_WORK)) + 2
    )  # handing a strip over costs as much as 50,000 entries
    height = multiple * -(-min(STRIP_WORK // m + 1, -(-n // count)) // multiple)
    yield from _pool(os.getpid()).map(lambda start: task(start, min(start + height, n)), range(0, n, height))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process: threads do not survive a fork."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)  # pyright: ignore


def serial_blas() -> AbstractContextManager[Any]:
    """Keep BLAS on the calling thread, for products made inside our own threads."""
    return _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
