"""Run a recursion on two cores: the second half starts from a guess, which a stable recursion forgets.

The first half then goes on into the second until the two agree to rounding. So nothing rests on the guess:
if it is never forgotten, the whole second half is run again.
"""

from collections.abc import Callable

import numpy as np

from ..algebra import Array
from ..evaluation.resources import pool

Step = Callable[[slice, Array], None]

AGREED = 1e-14


def recur(
    blocks: list[slice], step: Step, carry: Array, split: bool, again: Step | None = None
) -> list[Array]:
    """Let `step(block, carry)` update the carry over each block; return the carries before and after all.

    A block that is run for a second time gets `again`, if its step has used up its own input.
    """

    def run(blocks: list[slice], carry: Array) -> list[Array]:
        carries = [carry]
        for block in blocks:
            carries.append(carries[-1].copy())
            step(block, carries[-1])
        return carries

    if not split:
        return run(blocks, carry)
    middle = len(blocks) // 2
    second = pool().submit(run, blocks[middle:], np.zeros_like(carry))
    carries, guesses = run(blocks[:middle], carry), second.result()
    for i, block in enumerate(blocks[middle:]):
        if np.all(np.abs(carries[-1] - guesses[i]) <= AGREED * np.abs(carries[-1])):
            return carries[:-1] + guesses[i:]
        carries.append(carries[-1].copy())
        (again or step)(block, carries[-1])
    return carries
