"""TeX mathematics as a tree of boxes, and an estimate from above of how wide TeX will set it."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

__all__ = ["Box", "Row", "parse", "source", "width"]

Row = tuple["Box", ...]

CONSTANT = r"\mathord"  # changes nothing in print; marks a constant that may be given a name
FRACTIONS = {r"\frac", r"\tfrac", r"\dfrac"}
SCRIPTS = {"^", "_"}
WORDS = {r"\text", r"\textrm", r"\texttt", r"\mathrm", r"\mathit", r"\operatorname", r"\operatorname*"}
FONTS = {r"\mathbb", r"\mathcal", r"\mathbf", r"\mathsf", r"\boldsymbol"}
ACCENTS = {r"\hat", r"\widehat", r"\tilde", r"\widetilde", r"\bar", r"\overline", r"\vec"}
SIZES = {rf"\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m")} | {
    r"\middle"
}
RELATIONS = {"=", "<", ">"} | {
    "\\" + name
    for name in "le leq ge geq ne neq in notin to mapsto sim approx equiv propto perp subset subseteq mid "
    "iff implies Rightarrow rightarrow Leftrightarrow Longrightarrow longmapsto".split()
}
SIGNS = {"+", "-", r"\pm", r"\mp", r"\times", r"\cdot", r"\wedge", r"\vee", r"\otimes", r"\oplus"}
LARGE = {r"\sum", r"\prod", r"\int", r"\iint", r"\oint"}
GAPS = {r"\quad", r"\qquad"}
NAMES = {
    "\\" + name
    for name in "sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan exp log ln min max lim "
    "sup inf det dim ker deg arg bmod".split()
}

_ARITY = dict.fromkeys(
    SCRIPTS | WORDS | FONTS | ACCENTS | SIZES | {CONSTANT, r"\sqrt", r"\pmod", r"\substack"}, 1
) | dict.fromkeys(FRACTIONS | {r"\binom"}, 2)
_TOKEN = re.compile(r"\\(?:begin|end)\{[a-zA-Z*]+\}|\\operatorname\*|\\[a-zA-Z]+|\\.|\s+|.", re.DOTALL)

# Widths in em of Computer Modern's signs, with the space that TeX puts around them, rounded up.
_EM = (
    dict.fromkeys("0123456789abcegoqsvzr/*", 0.53)
    | dict.fromkeys("ijlt()[]|!',.;", 0.42)
    | dict.fromkeys("dfhknpuxy", 0.61)
    | dict.fromkeys([r"\,", r"\:", r"\;", "\\ ", r"\prime", r"\langle", r"\rangle"], 0.39)
    | dict.fromkeys([" ", r"\!", r"\limits", r"\nolimits", r"\displaystyle"], 0.0)
    | dict.fromkeys(RELATIONS | {r"\dots", r"\ldots", r"\cdots", "M", "W"}, 1.4)
    | dict.fromkeys(SIGNS, 1.23)
    | dict.fromkeys(LARGE, 1.7)
    | {name: 0.5 * len(name) - 0.2 for name in NAMES}
    | dict.fromkeys([r"\iff", r"\implies", r"\Longrightarrow", r"\longmapsto"], 3.0)
    | {r"\quad": 1.0, r"\qquad": 2.0, r"\infty": 1.0, r"\pi": 0.61, r"\pmod": 4.2, r"\sqrt": 1.05}
)


@dataclass(frozen=True)
class Box:
    r"""A sign, a {group}, a command with its arguments, a \left \right fence or a table of cells."""

    head: str
    rows: tuple[Row, ...] = ()
    tail: str = ""
    columns: int = 0

    @property
    def is_fence(self) -> bool:
        return self.tail.startswith(r"\right")

    @property
    def lines(self) -> list[tuple[Row, ...]]:
        """The cells of a table, line by line."""
        return [self.rows[i : i + self.columns] for i in range(0, len(self.rows), self.columns)]

    @cached_property
    def source(self) -> str:
        if self.columns:
            return self.head + r" \\ ".join(" & ".join(map(source, line)) for line in self.lines) + self.tail
        if self.tail:
            return _join([self.head, source(self.rows[0]), self.tail])
        if self.head in SIZES:
            return _join([self.head, source(self.rows[0])])
        return self.head + "".join(f"{{{source(row)}}}" for row in self.rows)

    @cached_property
    def width(self) -> float:
        inner = [width(row) for row in self.rows]
        if self.columns:
            return sum(max(inner[j :: self.columns]) + 1 for j in range(self.columns)) + 1
        if self.is_fence:
            return inner[0] + (1.8 if self.is_tall else 1.3)
        if self.head in SCRIPTS:
            return 0.8 * inner[0] + 0.05
        if self.head in FRACTIONS:
            return max(inner) + 0.45
        if self.head in WORDS:
            return 0.3 + sum(max(box.width, 0.34) for box in self.rows[0])
        if self.head == "{" or self.head in ACCENTS:
            return inner[0]
        return _EM.get(self.head, 0.5 if self.rows else 0.9) + sum(inner)

    @cached_property
    def is_tall(self) -> bool:
        tall = self.head in FRACTIONS or self.head in LARGE or self.columns > 0
        return tall or any(box.is_tall for row in self.rows for box in row)

    def walk(self) -> Iterator["Box"]:
        yield self
        for row in self.rows:
            for box in row:
                yield from box.walk()


def width(row: Row) -> float:
    """The width in em."""
    return sum(box.width for box in row)


def source(row: Row) -> str:
    return _join([box.source for box in row])


def parse(tex: str) -> Row:
    return _row(deque(" " if token.isspace() else token for token in _TOKEN.findall(tex)), ())


def _join(pieces: list[str]) -> str:
    """Concatenate, keeping a command apart from a letter that follows it."""
    return "".join(
        " " + piece if piece[:1].isalpha() and re.search(r"\\[a-zA-Z]+$", before[-20:]) else piece
        for before, piece in zip(["", *pieces], pieces, strict=False)
    )


def _row(tokens: deque[str], ends: tuple[str, ...]) -> Row:
    boxes = []
    while tokens and tokens[0] not in ends:
        boxes.append(_box(tokens))
    return tuple(boxes)


def _skip_space(tokens: deque[str]) -> deque[str]:
    if tokens[0] == " ":
        tokens.popleft()
    return tokens


def _box(tokens: deque[str]) -> Box:
    head = tokens.popleft()
    if head == "{":
        return Box(head, (_row(tokens, ("}",)),), tokens.popleft())
    if head == r"\left":
        head += _skip_space(tokens).popleft()
        inside = _row(tokens, (r"\right",))
        return Box(head, (inside,), tokens.popleft() + _skip_space(tokens).popleft())
    if head.startswith(r"\begin"):
        return _table(head, tokens)
    arity = _ARITY.get(head, 0)
    if head == r"\sqrt" and tokens[0] == "[":
        head += source(_row(tokens, ("]",))) + tokens.popleft()
    arguments = [_box(_skip_space(tokens)) for _ in range(arity)]
    return Box(head, tuple(box.rows[0] if box.head == "{" else (box,) for box in arguments))


def _table(head: str, tokens: deque[str]) -> Box:
    tail = head.replace("begin", "end", 1)
    if head == r"\begin{array}":
        head += _box(tokens).source
    lines: list[list[Row]] = [[]]
    while True:
        lines[-1].append(_row(tokens, ("&", "\\\\", tail)))
        end = tokens.popleft()
        if end == tail:
            break
        if end != "&":
            lines.append([])
    columns = max(map(len, lines))
    cells = tuple(cell for line in lines for cell in [*line, *[()] * (columns - len(line))])
    return Box(head, cells, tail, columns)
