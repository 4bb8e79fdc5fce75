"""Break a formula into aligned lines, at the places where a typesetter would."""

import math
import re
from typing import NamedTuple

from .boxes import FRACTIONS, GAPS, LARGE, NAMES, RELATIONS, SCRIPTS, SIGNS, Box, Row, parse, source, width

__all__ = ["break_lines"]

_OPENED = 0.55  # brackets wider than this share of the line may be broken inside
_LINE_COST, _DEPTH_COST = 10, 8


class _Piece(NamedTuple):
    """Boxes that stay together, the cost of starting a line with them, and what such a line starts with."""

    boxes: Row
    cost: float
    lead: str


def break_lines(row: Row, room: float) -> list[str]:
    """The lines, each at most `room` em wide and with one alignment mark unless it is alone."""
    if width(row) <= room:
        return [source(row)]
    left = row[: next((i for i, box in enumerate(row) if box.head in RELATIONS), 0)]
    pieces = _pieces(row[len(left) :], room)
    if width(left) > min(0.25 * room, room - 3 - max(width(piece.boxes) for piece in pieces)):
        left, pieces = (), _pieces(row, room)
    starts = _starts(pieces, room - width(left))
    if len(starts) == 1:
        return [source(row)]
    lines = []
    for start, end in zip(starts, [*starts[1:], len(pieces)], strict=True):
        boxes = tuple(box for piece in pieces[start:end] for box in piece.boxes)
        text = source(boxes).strip(" ") + (" " if boxes[-1].head == "\\ " else "")
        lines.append(f"&{pieces[start].lead}{text}" if start else f"{source(left)}&{text}")
    return lines


def _opened(row: Row, room: float, depth: int = 0) -> list[tuple[Box, int]]:
    """The boxes with their depth in brackets, wide brackets being taken apart."""
    boxes: list[tuple[Box, int]] = []
    for box in row:
        if box.head == r"\middle":
            boxes.append((Box(r"\Big", box.rows), depth))
        elif box.head == r"\text" and box.width > _OPENED * room:
            words = re.findall(r"(?:\\ |[^ ])+ ?| ", source(box.rows[0]))
            boxes += [(Box(box.head, (parse(word),)), depth) for word in words]
        elif box.width <= _OPENED * room or not (box.head == "{" or box.is_fence):
            boxes.append((box, depth))
        elif box.head == "{":
            boxes += _opened(box.rows[0], room, depth)
        else:
            size = r"\bigg" if box.is_tall else r"\Big"
            (opening,) = parse(box.head.replace(r"\left", size + "l", 1))
            (closing,) = parse(box.tail.replace(r"\right", size + "r", 1))
            boxes += [(opening, depth), *_opened(box.rows[0], room, depth + 1), (closing, depth)]
    return boxes


def _pieces(row: Row, room: float) -> list[_Piece]:
    pieces: list[_Piece] = []
    before, spaced = "(", False
    for box, depth in _opened(row, room):
        place = _break_before(box, before, spaced)
        if place or not pieces:
            cost, lead = place or (0, "")
            pieces.append(_Piece((box,), cost + _DEPTH_COST * depth, lead))
        else:
            pieces[-1] = pieces[-1]._replace(boxes=(*pieces[-1].boxes, box))
        spaced = box.head == " "
        if not spaced and box.head not in SCRIPTS and box.head != r"\limits":
            before = box.head
    return pieces


def _break_before(box: Box, before: str, spaced: bool) -> tuple[float, str] | None:
    """The cost and the lead of a line that starts with `box`, if one may."""
    head = box.head
    if (
        head in SCRIPTS
        or head in GAPS
        or head in {" ", ",", ".", ";", "'", ")", "]", r"\limits", r"\biggr", r"\Bigr"}
    ):
        return None
    if before in GAPS:
        return 0, r"\quad "
    if head in RELATIONS:
        return 2, ""
    if before in {",", ";"}:
        return 3, r"\quad "
    if before in RELATIONS | SIGNS | NAMES | LARGE | {"(", "[", r"\biggl", r"\Bigl"}:
        return 60, r"\quad "
    if head in SIGNS:
        return 5, r"\quad "
    if spaced and (
        box.is_fence or head in FRACTIONS | NAMES | {r"\biggl", r"\Bigl", r"\operatorname", r"\sqrt", "e"}
    ):
        return 30, r"\quad \times "
    return 100, r"\quad "


def _starts(pieces: list[_Piece], room: float) -> list[int]:
    """The first piece of each line, for the least total cost."""
    widths = [width(piece.boxes) for piece in pieces]
    indents = {lead: width(parse(lead)) for lead in {piece.lead for piece in pieces}}
    best = [(math.inf, 0)] * len(pieces) + [(0.0, 0)]
    for start in reversed(range(len(pieces))):
        used = indents[pieces[start].lead] if start else 0
        for end in range(start + 1, len(pieces) + 1):
            used += widths[end - 1]
            if used > room and end > start + 1:
                break
            cost = _LINE_COST + pieces[start].cost + 3 * (1 - used / room) ** 2 + best[end][0]
            best[start] = min(best[start], (cost, end))
    starts = [0]
    while (end := best[starts[-1]][1]) < len(pieces):
        starts.append(end)
    return starts
