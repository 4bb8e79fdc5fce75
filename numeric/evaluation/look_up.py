"""Read a table of piecewise polynomials at many arguments.

The exponent and leading bits of an argument pick a row, a polynomial in the remaining bits. A row that
starts with NaN is a gap, or is split further: then its next entry is the first of its SPLIT parts.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from .compiling import compiled, inlined
from .tiles import Access, call, intrinsic, pick

Array = NDArray[np.floating]

SPLIT_BITS = 5
SPLIT = 1 << SPLIT_BITS  # rows for each octave
TERMS = LANES = 8  # coefficients in a row, and rows evaluated at once
_ONE, _FRACTION = 1023 << 52, (1 << 52) - 1  # bits of a float


@intrinsic
def _at_once(_: Any, u: Any, octaves: Any, rows: Any, start: Any) -> Any:
    """Look up LANES arguments from `start` in place; or return False if a row of theirs starts with NaN.

    Compilers would gather the coefficients one by one. Here each row is one load, and Estrin's scheme,
    c[0::2] + t c[1::2] and so on with t^2, folds them all at once.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        u, octaves, rows = (Access(context, builder, signature, values, at) for at in range(3))
        integer, start, parts = ir.IntType(64), values[3], []
        for j in range(LANES):
            bits = builder.bitcast(u.load([builder.add(start, integer(j))], 1), integer)
            first = builder.bitcast(octaves.load([builder.lshr(bits, integer(52))], 1), integer)
            part = builder.and_(builder.lshr(bits, integer(52 - SPLIT_BITS)), integer(SPLIT - 1))
            parts.append(rows.load([builder.add(first, part), integer(0)], TERMS))
        arguments, integers = u.load([start], LANES), ir.VectorType(integer, LANES)
        bits = builder.shl(builder.bitcast(arguments, integers), integers(SPLIT_BITS))
        bits = builder.or_(builder.and_(bits, integers(_FRACTION)), integers(_ONE))
        power = builder.fsub(builder.bitcast(bits, arguments.type), arguments.type(1.5))
        while len(parts) > 1:
            folded = []
            for k in range(len(parts) // 2):
                even, odd = (pick(builder, range(i, 2 * LANES, 2), *parts[2 * k : 2 * k + 2]) for i in (0, 1))
                own = pick(builder, [(k * LANES + j) * 2 // len(parts) for j in range(LANES)], power)
                folded.append(call(builder, "fmuladd", own, odd, even))
            parts, power = folded, builder.fmul(power, power)
        gaps = builder.bitcast(builder.fcmp_unordered("uno", parts[0], parts[0]), ir.IntType(LANES))
        complete = builder.icmp_unsigned("==", gaps, gaps.type(0))
        with builder.if_then(complete, likely=True):
            u.store([start], parts[0])
        return complete

    return types.boolean(u, octaves, rows, types.int64), generate


@inlined
def _alone(argument: float, octaves: Any, rows: Array) -> float:
    bits = np.float64(argument).view(np.int64)
    row = octaves[bits >> 52] + ((bits >> (52 - SPLIT_BITS)) & (SPLIT - 1))
    t = np.int64(((bits << SPLIT_BITS) & _FRACTION) | _ONE).view(np.float64) - 1.5
    while math.isnan(rows[row, 0]) and rows[row, 1]:
        part = math.floor((t + 0.5) * SPLIT)
        row, t = int(rows[row, 1]) + part, (t + 0.5) * SPLIT - part - 0.5
    value = 0.0
    for n in range(TERMS):
        value = value * t + rows[row, TERMS - 1 - n]
    return value


@compiled
def look_up(u: Array, a: float, b: float, octaves: Any, rows: Array) -> bool:
    """Replace u by table(min(a |u|, b)), or by NaN where the table has a gap; False if it had one."""
    for j in range(len(u)):
        argument = a * abs(u[j])
        u[j] = argument if argument < b else b
    complete = True
    for block in range((len(u) + LANES - 1) // LANES):
        start = block * LANES
        if start + LANES > len(u) or not _at_once(u, octaves, rows, start):
            for j in range(start, min(start + LANES, len(u))):
                u[j] = _alone(u[j], octaves, rows)
                complete &= not math.isnan(u[j])
    return complete
