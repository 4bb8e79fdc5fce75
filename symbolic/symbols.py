"""The variables of formulas, parameters, and the values at which parameters are tried."""

import random
from collections.abc import Iterable, Iterator, Sequence

import sympy as sp

x, y, t, dot = sp.symbols("x y t dot", real=True)
r = sp.Symbol("r", nonnegative=True)
f = sp.Function("f", real=True)

# Dummies cannot clash with a parameter of the same name; fixed indices keep them equal across processes.
s = sp.Dummy("s", dummy_index=1, nonnegative=True)  # the eigenvalue |k|^2 of -Laplacian
z = sp.Dummy("z", dummy_index=2)  # the eigenvalue of D, on exp(z x)

Values = dict[sp.Symbol, sp.Expr]


def coordinates(d: int) -> tuple[sp.Symbol, ...]:
    """x on the line, x1..xd in more dimensions."""
    return (x,) if d == 1 else tuple(sp.Symbol(f"x{i + 1}", real=True) for i in range(d))


def parameter(name: str) -> sp.Symbol:
    return sp.Symbol(name, positive=True)


def parameters_of(*expressions: sp.Basic) -> tuple[sp.Symbol, ...]:
    """The parameters that occur, in alphabetical order."""
    symbols = set().union(*(e.free_symbols for e in expressions))
    return tuple(sorted((p for p in symbols if p.is_positive and not p.is_Dummy), key=str))


def generic_values(parameters: Iterable[sp.Symbol], seed: int = 0) -> Values:
    """Rationals with no simple relation among them: near 1 for seed 0, more widely spread for later seeds."""
    draw, spread = random.Random(seed), 1.5 + min(seed, 30) / 2
    return {p: sp.Rational(round(10007 * spread ** draw.uniform(-1, 1)), 10007) for p in parameters}


def sample(expr: sp.Expr, *free: sp.Symbol) -> Values:
    """Generic values for the symbols of `expr` other than `free`."""
    return generic_values(sorted(expr.free_symbols - set(free), key=str))


def extremes(symbols: Sequence[sp.Symbol], reach: int = 10**6) -> Iterator[Values]:
    """Generic values, with each symbol in turn `reach` times larger and smaller."""
    for v in symbols:
        for factor in (sp.Integer(reach), sp.Rational(1, reach)):
            yield {u: c * factor if u == v else c for u, c in generic_values(symbols).items()}


def distant(symbols: Sequence[sp.Symbol]) -> Iterator[Values]:
    """Each symbol in turn at 1000 and 1/1000, with the others at 1: short numbers, fit to solve with."""
    for v in symbols:
        for value in (sp.Integer(1000), sp.Rational(1, 1000)):
            yield dict.fromkeys(symbols, sp.S.One) | {v: value}


def trials(symbols: Iterable[sp.Symbol], reach: int = 10**6) -> Iterator[Values]:
    """Generic values, of both signs where those are allowed; then the extremes."""
    listed = sorted(symbols, key=sp.default_sort_key)
    for seed in range(24 if listed else 1):
        negated = {v for i, v in enumerate(listed) if not v.is_nonnegative and (seed >> i % 4) % 2}
        yield {v: -c if v in negated else c for v, c in generic_values(listed, seed).items()}
    yield from extremes(listed, reach)
