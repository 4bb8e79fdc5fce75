"""Plain text in lines that fit a terminal. A formula breaks between terms, outside brackets if it can."""

import re
from collections.abc import Sequence
from itertools import accumulate

__all__ = ["WIDTH", "labelled", "wrapped"]

WIDTH = 80
# Where a line may start, and what that costs in columns left empty. A sign goes with what follows it.
_PLACES = {
    "gap": (r"(?<=,)  +", -20),
    "term": (r" (?=(?:[-+]|[<>=]=?|\+-|->) )", 5),
    "word": (r"(?:(?<=[a-zA-Z]{2})|(?<=[,.:;])|(?<= a)) ", 0),
    "space": (r"(?<! [-+<>=])(?<! [<>]=) ", 20),
    "factor": (r"(?<=\))(?=[*/])", 45),
}
_BREAKS = re.compile("|".join(f"(?P<{name}>{pattern})" for name, (pattern, _) in _PLACES.items()))
_DEPTH_COST, _SHORTEST = 25, 8


def wrapped(line: str, first: str, rest: str) -> str:
    """`line` after the indent `first`, and continued after `rest`."""
    depths = list(accumulate(((c in "([{") - (c in ")]}") for c in line), initial=0))
    lines, start, indent = [], 0, first
    while len(line) > (limit := start + WIDTH - len(indent)):
        places = [
            (_PLACES[str(m.lastgroup)][1] + _DEPTH_COST * depths[m.start()] + limit - m.start(), m)
            for m in _BREAKS.finditer(line, start + _SHORTEST, limit + 4)
            if m.start() <= limit
        ]
        place = min(places, key=lambda p: p[0])[1] if places else _BREAKS.search(line, max(limit, start) + 1)
        if place is None:
            break
        lines.append(indent + line[start : place.start()].rstrip())
        start, indent = len(line) - len(line[place.end() :].lstrip()), rest
    return "\n".join([*lines, indent + line[start:]])


def labelled(facts: Sequence[tuple[str, str]], indent: str = "", least: int = 0) -> str:
    """Facts beside their labels, which take at least `least` columns."""
    width = max(least, *(len(label) for label, _ in facts)) + 2
    return "\n".join(
        wrapped(fact, indent + label.ljust(width), indent + " " * width) for label, fact in facts
    )
