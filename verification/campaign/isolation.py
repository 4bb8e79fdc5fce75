"""Calls made in other processes, so that one that dies or hangs costs only its own answer.

A worker reads pickled calls from its input and ends when that closes. The time limit is its own
`faulthandler` watchdog, which fires inside compiled code too, and says where the call was stuck.
"""

import contextlib
import faulthandler
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cloudpickle

# One thread each, and a fixed order of sets, so that results do not depend on the number of workers.
ENVIRONMENT = {"PYTHONHASHSEED": "0"} | {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")
}
FRAMES = 6  # of a traceback, in a report


@dataclass(frozen=True)
class Failure:
    status: str
    detail: str


class Worker:
    def __init__(self) -> None:
        self.log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (closed with the worker)
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=os.environ | ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the campaign, which then ends its workers
        )

    def call(self, request: bytes, timeout: float) -> Any:
        self.log.truncate(0)
        try:
            pickle.dump((request, timeout), self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            code = self.process.wait()
        self.log.seek(0)
        log = self.log.read().decode(errors="replace")
        _, timed_out, stack = log.rpartition("Timeout (")
        if timed_out:
            frames = [line for line in stack.split("\n\n")[-1].splitlines() if line.startswith("  File")]
            return Failure("timeout", "\n".join([*frames[:FRAMES][::-1], f"no answer within {timeout:g} s"]))
        return Failure(
            "crashed", "\n".join([*log.splitlines()[: 2 * FRAMES], f"the process ended with code {code}"])
        )

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        for stream in (self.process.stdin, self.process.stdout, self.log):
            with contextlib.suppress(OSError):
                stream.close()


class Pool:
    """A worker for each thread that calls at once. It is kept, with its caches, until it dies."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.idle: list[Worker] = []
        self.workers: list[Worker] = []
        self.closed = False

    @contextlib.contextmanager
    def borrowed(self, timeout: float) -> Any:
        """Give `call(function, *arguments)`, which returns the value or a Failure, all on one worker."""
        held: list[Worker] = []

        def call(function: Callable[..., Any], *arguments: Any) -> Any:
            with self.lock:
                if self.closed:
                    return Failure("crashed", "the campaign was stopped")
                if not held and not self.idle:
                    self.workers.append(Worker())
                    self.idle.append(self.workers[-1])
                held[:] = held or [self.idle.pop()]
            answer = held[0].call(cloudpickle.dumps((function, arguments)), timeout)
            if held[0].process.poll() is not None:
                held.pop().close()
            return answer

        yield call
        self.idle += held

    def close(self) -> None:
        with self.lock:
            self.closed = True
        for worker in self.workers:
            worker.process.kill()  # a thread that waits for it then closes it
        for worker in self.idle:
            worker.close()


def serve() -> None:
    """A worker's life."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a check prints must not get among the answers
    faulthandler.enable()
    while sys.stdin.buffer.peek(1):  # pyright: ignore[reportAttributeAccessIssue]
        request, timeout = pickle.load(sys.stdin.buffer)
        try:
            function, arguments = pickle.loads(request)  # imports, which the limit does not count
            faulthandler.dump_traceback_later(timeout, exit=True)
            answer = function(*arguments)
        except Exception:
            answer = Failure("crashed", traceback.format_exc(limit=-FRAMES, chain=False).rstrip())
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers)
        answers.flush()
