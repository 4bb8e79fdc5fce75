"""A tile of a matrix as one numba value, kept in vector registers, with arithmetic entry by entry.

A tile has HEIGHT rows of ROW_BYTES bytes. Compilers vectorise a plain loop only along one axis, and only
if it is long; a formula written on tiles is vectorised along both. Nothing here checks an index.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

# A formula needs registers for three tiles. numba keys its cache on the same features.
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # pyright: ignore
HEIGHT, ROW_BYTES = (8, 64) if "+avx512f" in _FEATURES else (4, 32)

intrinsic: Any = extending.intrinsic
_INDEX = ir.IntType(64)


class Tile(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.width = dtype, ROW_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Tile({dtype})")


@extending.register_model(Tile)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, models: Any, tile: Tile) -> None:
        entry = models.lookup(tile.dtype).get_value_type()
        super().__init__(models, tile, ir.VectorType(entry, HEIGHT * tile.width))


def pick(builder: Any, places: Any, first: Any, second: Any = None) -> Any:
    """The entries at `places` in two vectors laid end to end."""
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(places)), list(places))
    return builder.shuffle_vector(first, first if second is None else second, mask)


def _spread(context: Any, builder: Any, value: Any, kind: Any, tile: Any) -> Any:
    """A number as the tile that is full of it."""
    if kind == tile:
        return value
    number = context.cast(builder, value, kind, tile.dtype)
    single = builder.insert_element(ir.VectorType(number.type, 1)(ir.Undefined), number, _INDEX(0))
    return pick(builder, [0] * (HEIGHT * tile.width), single)


def _stacked(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [pick(builder, range(2 * a.type.count), a, b) for a, b in pairs]
    return parts[0]


def _row(builder: Any, tile: Any, i: int) -> Any:
    width = tile.type.count // HEIGHT
    return pick(builder, range(i * width, (i + 1) * width), tile)


def call(builder: Any, name: str, *values: Any) -> Any:
    """One of LLVM's functions of floats, or of vectors of them."""
    kind = values[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else ""
    signature = ir.FunctionType(kind, [kind] * len(values))
    full = f"llvm.{name}.{suffix or kind.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full), values)


def _entrywise(emit: Callable[..., Any], *kinds: Any) -> Any:
    """The signature and code of an operation on tiles and numbers, or on numbers alone."""
    result = next((kind for kind in kinds if isinstance(kind, Tile)), kinds[0])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, value, kind, result) for value, kind in pairs))

    return result(*kinds), generate


def _define(symbol: Any, instruction: str) -> None:
    """Let an operator take a tile, and then a tile or a number."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=["contract"])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _entrywise(emit, *signature.args)[1](context, builder, signature, values)

    extending.type_callable(symbol)(lambda _: lambda a, b: a if isinstance(a, Tile) else None)
    for kinds in (Tile, Tile), (Tile, types.Float):
        extending.lower_builtin(symbol, *kinds)(generate)


for _symbol, _instruction in (operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul"):
    _define(_symbol, _instruction)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c, rounded once."""
    return _entrywise(lambda builder, *values: call(builder, "fma", *values), a, b, c)


@intrinsic
def rint(_: Any, a: Any) -> Any:
    return _entrywise(lambda builder, a: call(builder, "rint", a), a)


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return _entrywise(lambda builder, a: call(builder, "sqrt", a), a)


@intrinsic
def at_least(_: Any, a: Any, floor: Any) -> Any:
    return _entrywise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), a, floor)


@intrinsic
def horner(_: Any, t: Any, coefficients: Any) -> Any:
    """The polynomial in t with a tuple of coefficients, from the constant up."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        terms = [
            _spread(context, builder, c, coefficients.dtype, t)
            for c in cgutils.unpack_tuple(builder, values[1])
        ]
        return reduce(lambda value, c: call(builder, "fmuladd", value, values[0], c), reversed(terms))

    return t(t, coefficients), generate


@intrinsic
def power_of_two(_: Any, k: Any) -> Any:
    """2^k for whole k. One below the least normal exponent it is 0."""
    digits, bias = (52, 1023) if k.dtype == types.float64 else (23, 127)

    def emit(builder: Any, k_: Any) -> Any:
        integers = ir.VectorType(ir.IntType(k.dtype.bitwidth), k_.type.count)
        low = builder.fadd(k_, k_.type(2.0**digits + bias))  # its low bits are k + bias
        return builder.bitcast(builder.shl(builder.bitcast(low, integers), integers(digits)), k_.type)

    return _entrywise(emit, k)


class Access:
    """Writes loads and stores for the array that is an intrinsic's argument number `at`."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any, at: int = 0) -> None:
        self.context, self.builder, self.kind = context, builder, signature.args[at]
        self.array = context.make_array(self.kind)(context, builder, values[at])

    def pointer(self, index: Any, count: int) -> Any:
        first = cgutils.get_item_pointer(self.context, self.builder, self.kind, self.array, index)
        entry = self.context.get_data_type(self.kind.dtype)
        return self.builder.bitcast(first, ir.VectorType(entry, count).as_pointer())

    def load(self, index: Any, count: int) -> Any:
        return self.builder.load(self.pointer(index, count), align=4)

    def store(self, index: Any, vector: Any) -> None:
        self.builder.store(vector, self.pointer(index, vector.type.count), align=4)


@intrinsic
def width_of(_: Any, like: Any) -> Any:
    """The number of columns in a tile of this array's type, as a constant."""
    return types.intp(like), lambda *_: _INDEX(Tile(like.dtype).width)


@intrinsic
def zeros(_: Any, like: Any) -> Any:
    tile = Tile(like.dtype)
    return tile(like), lambda context, *_: context.get_value_type(tile)(None)


@intrinsic
def down(_: Any, A: Any, i: Any, k: Any) -> Any:
    """The tile whose every column is A[i : i + HEIGHT, k]."""
    tile = Tile(A.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        access, (_, i, k) = Access(context, builder, signature, values), values
        entries = (access.load([builder.add(i, _INDEX(row)), k], 1) for row in range(HEIGHT))
        return _stacked(builder, [pick(builder, [0] * tile.width, entry) for entry in entries])

    return tile(A, types.intp, types.intp), generate


@intrinsic
def across(_: Any, A: Any, k: Any, j: Any) -> Any:
    """The tile whose every row is A[k, j : j + width]."""
    tile = Tile(A.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _stacked(
            builder, [Access(context, builder, signature, values).load(values[1:], tile.width)] * HEIGHT
        )

    return tile(A, types.intp, types.intp), generate


@intrinsic
def get(_: Any, A: Any, j: Any) -> Any:
    """A[:HEIGHT, j : j + width]."""
    tile = Tile(A.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        access = Access(context, builder, signature, values)
        return _stacked(builder, [access.load([_INDEX(row), values[1]], tile.width) for row in range(HEIGHT)])

    return tile(A, types.intp), generate


@intrinsic
def put(_: Any, A: Any, j: Any, tile: Any) -> Any:
    """A[:HEIGHT, j : j + width] = tile."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        access = Access(context, builder, signature, values)
        for row in range(HEIGHT):
            access.store([_INDEX(row), values[1]], _row(builder, values[2], row))

    return types.void(A, types.intp, Tile(A.dtype)), generate


def _add_to(access: Access, index: Any, vector: Any) -> None:
    builder, old = access.builder, access.load(index, vector.type.count)
    access.store(index, builder.fadd(old, builder.fpext(vector, old.type)))


@intrinsic
def add_column_sums(_: Any, A: Any, k: Any, j: Any, tile: Any) -> Any:
    """A[k, j : j + width] += tile.sum(axis=0), for a float64 A."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        total = _row(builder, values[3], 0)
        for row in range(1, HEIGHT):
            total = builder.fadd(total, _row(builder, values[3], row), flags=["contract"])
        _add_to(Access(context, builder, signature, values), values[1:3], total)

    return types.void(A, types.intp, types.intp, tile), generate


@intrinsic
def add_row_sums(_: Any, A: Any, k: Any, i: Any, tile: Any) -> Any:
    """A[k, i : i + HEIGHT] += tile.sum(axis=1), for a float64 A."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        sums = values[3]
        while (count := sums.type.count) > HEIGHT:
            sums = builder.fadd(*(pick(builder, range(first, count, 2), sums) for first in (0, 1)))
        _add_to(Access(context, builder, signature, values), values[1:3], sums)

    return types.void(A, types.intp, types.intp, tile), generate
