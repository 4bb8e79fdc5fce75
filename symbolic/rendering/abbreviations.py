"""Names for the parts of a formula that repeat, or that no line break can make fit."""

import re
from collections import Counter
from dataclasses import replace
from string import ascii_uppercase

from .boxes import CONSTANT, FRACTIONS, SCRIPTS, WORDS, Box, Row, parse, source, width

__all__ = ["Abbreviations"]

_RIGID = 0.8  # the widest box that cannot be broken, as a share of the line
_MOST_LINES, _MOST_COLUMNS = 22, 10  # of a table; amsmath allows ten columns
_MOST_NAMES = 12  # in one matrix; past this it is set in parts
_FREQUENT = 3  # times in the document that a long constant must occur to get a name
_PROSE = re.compile(r"\\text\{[^{}]*\}|\\[A-Za-z]+")
_SHORT = 3.0  # em: a name would save nothing


class Abbreviations:
    """The names given so far in one document. A name stands for the same text wherever it appears."""

    def __init__(self, formulas: str, room: float) -> None:
        """`formulas` is all the mathematics of the document, and `room` the width of a line in em."""
        boxes = [part for box in parse(formulas) for part in box.walk()]
        used = set(_PROSE.sub("", formulas))
        self.letter = next((letter for letter in "AUVWQZ" + ascii_uppercase if letter not in used), r"\aleph")
        counts = Counter(box.source for box in boxes if box.head == CONSTANT and box.width > 1.2 * _SHORT)
        self.frequent = {text for text, count in counts.items() if count >= _FREQUENT}
        self.room = room
        self.names: dict[str, Row] = {}
        self.pending: list[Row] = []

    def shorten(self, row: Row) -> tuple[Row, list[Row]]:
        """The formula, with no part too wide to set, and the definitions of the names that are new in it."""
        self.pending = [row]
        rows = []
        while self.pending:
            row = self._name_constants(self.pending.pop(0))
            fits = width(row) < self.room - 1 and not any(_is_oversize(p) for box in row for p in box.walk())
            rows.append(row if fits else self._fit(row if rows else self._share(row)))
        return rows[0], rows[1:]

    def _name_constants(self, row: Row) -> Row:
        named: list[Box] = []
        for box in row:
            if box.head != CONSTANT:
                named.append(
                    replace(box, rows=tuple(map(self._name_constants, box.rows))) if box.rows else box
                )
            elif box.source in self.frequent:
                first, *others = box.rows[0]
                named += self._name(first.rows[0] if first.head == r"\left(" and not others else box.rows[0])
            else:
                named += self._name_constants(box.rows[0])
        return tuple(named)

    def _name(self, row: Row) -> Row:
        key = source(row).strip()
        if key not in self.names:
            self.names[key] = name = parse(f"{self.letter}_{{{len(self.names) + 1}}}")
            self.pending += (
                self._parts(row[0], source(name)) if row[0].columns else [name + parse(" = ") + row]
            )
        return self.names[key]

    def _parts(self, table: Box, name: str) -> list[Row]:
        """A table as its left and right halves if these fit, and otherwise row by row."""
        middle = (table.columns + 1) // 2
        halves = [
            replace(table, rows=tuple(cell for line in table.lines for cell in line[a:b]), columns=b - a)
            for a, b in ((0, middle), (middle, table.columns))
        ]
        if "matrix" in table.head and all(
            h.columns > 1 and h.width < self.room - 14 and not _is_oversize(h) for h in halves
        ):
            return [
                parse(rf"\text{{{side} part of }}{name} = \left[{half.source}\right]")
                for side, half in zip(("left", "right"), halves, strict=True)
            ]
        return [
            parse(rf"\text{{row {i} of }}{name} = \left({', '.join(map(source, line))}\right)")
            for i, line in enumerate(table.lines, 1)
        ]

    def _share(self, row: Row) -> Row:
        """In a formula of several lines, name the roots and the sums in brackets that repeat."""
        while width(row) > 2 * self.room:
            parts = [
                part for box in row for part in box.walk() if part.width > 2 * _SHORT and _is_value(part)
            ]
            counts = Counter(part.source for part in parts)
            best = max(
                parts, key=lambda part: (counts[part.source] - 1) * (part.width - _SHORT), default=None
            )
            if best is None or (counts[best.source] - 1) * (best.width - _SHORT) < self.room / 2:
                break
            name = self._name(best.rows[0] if best.is_fence else (best,))
            row = _replaced(row, best, name)
        return row

    def _fit(self, row: Row) -> Row:
        fitted: list[Box] = []
        base = 0.0  # an exponent cannot be parted from what carries it
        for box in row:
            is_script = box.head in SCRIPTS
            fitted += self._fit_box(box, _RIGID * self.room - base * is_script)
            base = base if is_script else min(fitted[-1].width, 0.6 * self.room)
        return tuple(fitted)

    def _fit_box(self, box: Box, limit: float) -> Row:
        if any(_is_oversize(part) for part in box.walk()):
            if box.columns and _is_oversize(box):
                return self._name((box,))
        elif box.width <= limit or box.head in WORDS:
            return (box,)
        if box.is_fence or box.head == "{" or box.width <= limit:
            rows = tuple(map(self._fit, box.rows))
            is_matrix = box.head == r"\left[" and len(box.rows[0]) == 1 and box.rows[0][0].columns
            return rows[0] if is_matrix and not rows[0][0].columns else (replace(box, rows=rows),)
        if box.head in FRACTIONS and width(box.rows[1]) < limit / 2:
            over = replace(box, rows=(parse("1"), box.rows[1]))
            return (over, Box(" "), Box(r"\left(", (self._fit(box.rows[0]),), r"\right)"))
        return self._name_cells(box, limit)

    def _name_cells(self, box: Box, limit: float) -> Row:
        """Name the widest arguments or cells until the box fits; a matrix that never would is listed."""
        stand_in = parse(f"{self.letter}_{{{len(self.names) + len(box.rows)}}}")
        for most in sorted({*map(width, box.rows), 0.0}, reverse=True):
            wide = [
                width(row) > max(most, _SHORT) and not _is_condition(box, j) for j, row in enumerate(box.rows)
            ]
            trial = replace(
                box, rows=tuple(stand_in if w else row for w, row in zip(wide, box.rows, strict=True))
            )
            if (
                "matrix" in box.head
                and len({r for w, r in zip(wide, box.rows, strict=True) if w}) > _MOST_NAMES
            ):
                break
            if trial.width <= limit:
                rows = (self._name(row) if w else row for w, row in zip(wide, box.rows, strict=True))
                return (replace(box, rows=tuple(rows)),)
        if "cases" in box.head:
            return _run_in(replace(box, rows=tuple(map(self._fit, box.rows))))
        return self._name((box,)) if box.columns else (box,)


def _is_oversize(box: Box) -> bool:
    return "matrix" in box.head and (box.columns > _MOST_COLUMNS or len(box.lines) > _MOST_LINES)


def _is_condition(box: Box, cell: int) -> bool:
    return "cases" in box.head and cell % box.columns > 0


def _is_value(box: Box) -> bool:
    """Whether a box is a root, or a sum in round brackets, rather than a list of arguments."""
    if box.head == r"\left(":
        heads = {inner.head for inner in box.rows[0]}
        return bool(heads & {"+", "-"}) and "," not in heads
    return box.head.startswith(r"\sqrt")


def _replaced(row: Row, old: Box, name: Row, outside: Row = ()) -> Row:
    """A name in place of `old`. A function's brackets stay: unlike a factor's, they follow no space."""
    boxes: list[Box] = []
    for i, box in enumerate(row):
        if box.source != old.source:
            before = (*outside, *row[:i]) if box.head == "{" else ()
            boxes.append(replace(box, rows=tuple(_replaced(inner, old, name, before) for inner in box.rows)))
        elif box.is_fence and (*outside, *row[:i])[-1:] not in ((), (Box(" "),)):
            boxes.append(replace(box, rows=(name,)))
        else:
            boxes += name
    return tuple(boxes)


def _run_in(cases: Box) -> Row:
    """Cases one after another, where they are too wide for a table."""
    gap = (Box(";"), Box(r"\quad"))
    lines = [tuple(box for cell in line for box in (*cell, Box("\\ "))) for line in cases.lines]
    return (Box(r"\left\{", (tuple(box for line in lines for box in (*gap, *line))[2:],), r"\right\}"),)
