"""A formula on arrays in float64: good enough to search with, never to conclude from."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp

from ..balls import ball

_NUMPY = {
    sp.Add: np.add, sp.Mul: np.multiply, sp.Pow: np.power, sp.Min: np.minimum, sp.Max: np.maximum,
    sp.And: np.logical_and, sp.Or: np.logical_or, sp.Lt: np.less, sp.Le: np.less_equal, sp.Gt: np.greater,
    sp.Ge: np.greater_equal, sp.Eq: np.equal, sp.Ne: np.not_equal, sp.exp: np.exp, sp.log: np.log,
    sp.sin: np.sin, sp.cos: np.cos, sp.tan: np.tan, sp.sinh: np.sinh, sp.cosh: np.cosh, sp.tanh: np.tanh,
    sp.asin: np.arcsin, sp.acos: np.arccos, sp.atan: np.arctan, sp.asinh: np.arcsinh, sp.Abs: np.abs,
    sp.sign: np.sign, sp.floor: np.floor,
}  # fmt: skip
_SCIPY = {sp.besselj: "jv", sp.besseli: "iv", sp.besselk: "kv", sp.erf: "erf", sp.erfc: "erfc"}


def floats(expr: sp.Expr, values: Mapping[sp.Symbol, Any]) -> np.ndarray:
    """`expr` at arrays of values, with NaN wherever floats fail."""
    shape = np.broadcast_shapes(*(np.shape(v) for v in values.values()))
    with np.errstate(all="ignore"):
        found = np.broadcast_to(np.real(_walk(expr, values)), shape).astype(float)
    return np.where(np.isfinite(found), found, np.nan)


def is_quick(expr: sp.Expr) -> bool:
    """Whether NumPy and SciPy know all its functions, so that none is taken in balls, point by point."""
    known = {*_NUMPY, *_SCIPY, sp.Piecewise}
    return all(node.func in known for node in expr.atoms(sp.Function) if node.free_symbols)


def _walk(expr: Any, values: Mapping[sp.Symbol, Any]) -> Any:
    if expr is sp.true or expr is sp.false:
        return bool(expr)
    if expr.is_Symbol:
        return values[expr]
    if not expr.free_symbols:
        value = complex(ball(expr))
        return value if value.imag else value.real
    if isinstance(expr, sp.Piecewise):
        pieces = [(_walk(holds, values), _walk(piece, values)) for piece, holds in expr.args]
        return reduce(lambda rest, pair: np.where(*pair, rest), reversed(pieces), np.nan)
    if function := _NUMPY.get(expr.func):
        args = [_walk(arg, values) for arg in expr.args]
        return function(args[0]) if len(args) == 1 else reduce(function, args)
    if name := _SCIPY.get(expr.func):
        from scipy import special

        *orders, argument = (_walk(arg, values) for arg in expr.args)
        if not any(map(np.iscomplexobj, orders)):
            return getattr(special, name)(*orders, argument)
    symbols = list(expr.free_symbols)
    arrays = np.broadcast_arrays(*(values[symbol] for symbol in symbols))
    points, which = np.unique(np.stack(arrays, -1).reshape(-1, len(symbols)), axis=0, return_inverse=True)
    found = np.array([complex(ball(expr, dict(zip(symbols, p, strict=True)))) for p in points.tolist()])
    return np.real_if_close(found)[which].reshape(arrays[0].shape)
