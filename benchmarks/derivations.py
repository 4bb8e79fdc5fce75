"""Derivations on an interval, check included, beside the plain SymPy recipe: dsolve, solve, simplify.

Each runs in a new process, after the imports, and the two formulas are compared at a pair of points.
"""

import multiprocessing
import time

import sympy as sp
from greenkern.symbolic import green, x, y

CUT_OFF = 25.0
PINNED, CLAMPED = ["f(0) = 0", "f(1) = 0"], ["f(0) = 0", "f'(0) = 0"]
PROBLEMS = [
    (["D"], PINNED),
    (["D", "a"], []),
    (["D + a"], ["f(0) = 0"]),
    (["D^2"], CLAMPED),
    (["D^2", "a*D"], PINNED),
    (["(D + a)^2"], CLAMPED),
    (["D^2 + a^2"], CLAMPED),
    (["D^2", "D", "1"], []),
    (["D^2", "2*a^2"], []),
    (["D^3"], [*CLAMPED, "f''(0) = 0"]),
    (["D^3", "a*D^2"], [*CLAMPED, "f(1) = 0"]),
    (["(D + a)^3"], [*CLAMPED, "f''(0) = 0"]),
]


def product(P, where, _):
    k = green(P, on="[0, 1]", where=where)
    assert k.check
    return k.expr


def recipe(P, where, problem):
    """Given L and all boundary conditions, which the product has to find for itself."""
    L, conditions = problem
    u, n = sp.Function("u"), len(L) - 1
    general = sp.dsolve(sum(c * u(x).diff(x, k) for k, c in enumerate(L))).rhs
    constants = sorted((s for s in general.free_symbols if s.name.startswith("C")), key=str)
    others = sp.symbols(f"K:{n}")
    sides = [general, general.subs(dict(zip(constants, others, strict=True)))]
    equations = [sum(c * sides[at].diff(x, k).subs(x, at) for c, k, at in points) for points in conditions]
    equations += [(sides[1] - sides[0]).diff(x, k).subs(x, y) - int(k == n - 1) / L[-1] for k in range(n)]
    return sp.simplify(general.subs(sp.solve(equations, [*constants, *others], dict=True)[0]))


def timed(method, *arguments):
    start = time.perf_counter()
    formula = method(*arguments)
    seconds = time.perf_counter() - start
    point = {s: sp.Rational({"x": 2, "y": 5}.get(s.name, 9), 7) for s in formula.free_symbols}
    return seconds, complex(formula.subs(point).evalf(30))


def in_new_process(method, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(int)  # waits for the imports
        try:
            return pool.apply_async(timed, (method, *arguments)).get(CUT_OFF)
        except multiprocessing.TimeoutError:
            return CUT_OFF, None


def main():
    totals = [0.0, 0.0]
    print("| P | Constraints | Order of L | greenkern | SymPy recipe |\n|---|---|---|---|---|")
    for P, where in PROBLEMS:
        penalty = green(P, on="[0, 1]", where=where).penalty
        problem = penalty.L.coefficients, [c.points for c in (*penalty.essential, *penalty.natural)]
        (ours, value), (theirs, other) = (in_new_process(m, P, where, problem) for m in (product, recipe))
        assert value is not None and (other is None or abs(value - other) < 1e-14 * abs(value)), (
            value,
            other,
        )
        totals = [totals[0] + ours, totals[1] + theirs]
        cells = (f"`{', '.join(P)}`", len(where), 2 * penalty.order, f"{ours:.2f} s")
        print(
            "|",
            " | ".join(map(str, cells)),
            "|",
            "cut off |" if other is None else f"{theirs:.2f} s |",
            flush=True,
        )
    print(f"\nTotal: {totals[0]:.1f} s against {totals[1]:.0f} s, a ratio of {totals[1] / totals[0]:.0f}.")


if __name__ == "__main__":
    main()
