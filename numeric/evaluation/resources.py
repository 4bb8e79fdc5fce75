"""Memory and threads: refuse what cannot fit, and spread large sweeps over the cores."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ContextDecorator
from functools import cache, cached_property
from threading import Lock, RLock
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

T = TypeVar("T")

HUGE_PAGE = 2**21  # bytes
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


def room(*shape: int) -> NDArray[np.float64]:
    """An empty array. A large one lies on whole huge pages, whose first touch costs a third as much."""
    count, page = math.prod(shape), HUGE_PAGE // 8
    if count < page:
        return np.empty(shape)
    whole = np.empty(count + 2 * page)
    skip = -whole.ctypes.data % HUGE_PAGE // 8
    return whole[skip : skip + count].reshape(shape)


def copied(values: ArrayLike, *shape: int) -> NDArray[np.float64]:
    """The values, broadcast to the shape, in fresh `room`."""
    out = room(*shape)
    out[...] = values
    return out


def over_strips(task: Callable[[slice], T], n: int, m: int, multiple: int) -> Iterator[T]:
    """`task` on strips of the rows of an n by m sweep, in order; threaded if it is large.

    The strips depend on the shape alone, so sums do not change with the number of threads.
    """
    if n * m <= SMALL_WORK or n <= multiple:
        yield task(slice(0, n))
        return
    # Handing a strip over costs as much as 50,000 entries.
    count = min(16, 2 * (n * m // (4 * SMALL_WORK)) + 2)
    height = multiple * -(-min(STRIP_WORK // m + 1, -(-n // count)) // multiple)
    yield from pool().map(task, [slice(i, min(i + height, n)) for i in range(0, n, height)])


def pool() -> ThreadPoolExecutor:
    """A task in it must not wait for another."""
    return _threading(os.getpid())[0]


def turn() -> AbstractContextManager[bool]:
    """Held while working with a Kernel. The precision of ball arithmetic is one setting for all threads."""
    return _threading(os.getpid())[1]


@cache
def _threading(process: int) -> tuple[ThreadPoolExecutor, AbstractContextManager[bool]]:
    """Anew for each process: threads do not survive a fork, and a lock that they held would stay held."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS), RLock()  # pyright: ignore


_threading(os.getpid())  # before two threads can each make their own


class _SerialBlas(ContextDecorator):
    """Keep BLAS on the calling thread. Its own threads spin long after a call, and take the cores from ours.

    The setting is one for the process, so the last thread to leave restores it.
    """

    lock, inside = Lock(), 0

    @cached_property
    def controller(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController()

    def __enter__(self) -> None:
        with self.lock:
            if not self.inside:
                self.limits = self.controller.limit(limits=1, user_api="blas")
            self.inside += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.inside -= 1
            if not self.inside:
                self.limits.restore_original_limits()


serial_blas = _SerialBlas()
