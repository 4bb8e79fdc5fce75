"""Case number i of seed s, and its shrinking.

Hypothesis is driven from bytes that depend on (s, i) alone. Its ordinary engine adapts to earlier examples
and to constants in the modules that happen to be loaded, so it would not give the same case everywhere.
"""

import contextlib
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, given, settings
from hypothesis.database import InMemoryExampleDatabase

from ..case import FAMILIES, Case
from ..strategies import cases

ATTEMPTS = 200  # cases that one shrinking may try


class StillFails(Exception):
    pass


def _test(family: str, body: Callable[[Case], Any]) -> Any:
    @settings(
        parent=settings.get_profile("default"),
        database=InMemoryExampleDatabase(),
        derandomize=False,
        deadline=None,
        phases=(Phase.reuse, Phase.shrink),
        suppress_health_check=list(HealthCheck),  # pyright: ignore[reportArgumentType]
        verbosity=Verbosity.quiet,
        report_multiple_bugs=False,
    )
    @given(cases(family))
    def test(case: Case) -> None:
        body(case)

    return test


def _bytes(seed: int, index: int) -> bytes:
    return random.Random(f"{seed}:{index}").randbytes(8192)


def draw_case(seed: int, index: int, families: Sequence[str] = FAMILIES) -> Case:
    """The families take turns, so that even a short run meets them all."""
    drawn: list[Case] = []
    _test(families[index % len(families)], drawn.append).hypothesis.fuzz_one_input(_bytes(seed, index))
    return replace(drawn[0], origin=(seed, index))


def shrink(case: Case, fails: Callable[[Case], bool]) -> Case:
    """The simplest case that Hypothesis finds to fail as `case` does; itself if it was not drawn here."""
    if (
        case.origin is None
        or replace(draw_case(*case.origin, [case.recipe.family]), fault=case.fault) != case
    ):
        return case
    known: dict[str, bool] = {}
    simplest = [case]

    def body(drawn: Case) -> None:
        candidate = replace(drawn, fault=case.fault)
        if (key := repr(candidate)) not in known:
            known[key] = len(known) < ATTEMPTS and fails(candidate)
        if known[key]:
            simplest[0] = candidate  # Hypothesis ends by running the simplest again
            raise StillFails

    test = _test(case.recipe.family, body)
    with contextlib.suppress(StillFails):
        test.hypothesis.fuzz_one_input(_bytes(*case.origin))
        return case
    with contextlib.suppress(StillFails):
        test()
    return simplest[0]
