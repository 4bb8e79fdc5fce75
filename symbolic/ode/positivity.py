"""Whether a penalty that holds negative squares is still nowhere negative."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import sympy as sp
from flint import acb, ctx

from ..balls import ZERO_BITS, evaluator, sign
from ..domains import Circle
from ..errors import NoKernelError, UnsupportedError
from ..penalty import Penalty, is_positive
from ..symbols import Values, x
from .checks import probes
from .exponentials import ConstantSpace
from .forms import Green
from .space import jets
from .system import as_balls, eliminate

MAX_NODES = 60


def is_sum_of_squares(penalty: Penalty) -> bool:
    """Whether the penalty is visibly never negative."""
    no_ends = isinstance(penalty.domain, Circle) or all(end.is_infinite for end in penalty.domain.sizes)
    integral = all(is_positive(q.weight, penalty.domain) for q in penalty.terms) or (
        no_ends and penalty.symbol is not None and sp.factor(penalty.symbol).is_nonnegative
    )
    return bool(integral) and all(q.weight.is_nonnegative for q in penalty.plus)


def require_positive(form: Green, null_space: Sequence[sp.Expr]) -> bool:
    """Refuses a penalty that can be negative. True if it may be positive for some parameter values only."""
    penalty, conditions, space = form.penalty, form.conditions, form.space
    if is_sum_of_squares(penalty):
        return False
    # On an unbounded domain, a wave packet far from every marked point has the symbol for its penalty.
    crossings = (
        [m.alpha for m in space.modes if m.multiplicity % 2] if isinstance(space, ConstantSpace) else []
    )
    if space.excluded and not conditions.keep(lambda values: all(sign(alpha, values) for alpha in crossings)):
        raise NoKernelError(f"L = {penalty.L} is not P*P: its symbol is negative at some frequencies")
    good = next((values for values in conditions.samples if is_positive_form(form, null_space, values)), None)
    if not conditions.keep(lambda values: values == good):
        raise NoKernelError("the penalty is negative for some functions, so it has no positive kernel")
    return bool(penalty.parameters)


def is_positive_form(form: Green, null_space: Sequence[sp.Expr], values: Values) -> bool:
    """Whether G is positive semidefinite modulo the null space, which it is exactly if the penalty is.

    A function that vanishes to order m at closely spaced nodes has a positive penalty, and the rest of the
    space is spanned by the derivatives of G at the nodes. So one finite matrix decides.
    """
    conditions, m = form.conditions, form.conditions.m
    wanted = _nodes_needed(form, values)
    cells = len(form.breaks) + 1
    nodes = probes(conditions, cells * min(wanted, MAX_NODES // m + 1))
    marks = [
        p
        for p in (conditions.a, *form.breaks, conditions.b)
        if p not in (*form.space.excluded, *form.space.limits)
    ]
    nodes += [(p, conditions.cell(p)) for p in marks]
    nodes.sort(key=lambda node: node[0].xreplace(values).evalf(60))
    with ctx.workprec(2 * ZERO_BITS):
        lift = evaluator(values)
        functions, C = form.functions(lift), form.coefficients(lift)
        U = np.vstack([functions(lift, at, m, cell) for at, cell in nodes])
        K, node = U @ C @ U.T, np.arange(len(U)) // m
        K = np.where(node[:, None] <= node, K, K.T)
        if null_space:
            echelon, rows, pivots = eliminate(
                as_balls(np.vstack([jets(lift, null_space, at, m) for at, _ in nodes]).T)
            )
            rest = [j for j in range(len(K)) if j not in pivots]
            K = K[rest] - echelon[np.ix_(rows, rest)].T @ K[pivots]
            K = K[:, rest] - K[:, pivots] @ echelon[np.ix_(rows, rest)]
        positive = _is_semidefinite(as_balls(K))
    if positive and wanted > MAX_NODES // m + 1:
        raise UnsupportedError("the solutions of L u = 0 oscillate too fast to decide whether L is positive")
    return positive


def _nodes_needed(form: Green, values: Values) -> int:
    """Several in each period of the waves on which the symbol, with frozen coefficients, is negative."""
    conditions, lift = form.conditions, evaluator(values)
    places = [at for at, _ in probes(conditions, 12)]
    fastest = 0.0
    for at in places if form.penalty.L.expr.has(x) else places[:1]:
        c = [complex(lift(c.xreplace({x: at}))).real for c in form.penalty.L.coefficients]
        squares = np.roots([(-1) ** k * a for k, a in enumerate(c[::2])][::-1])
        fastest = max(
            [fastest, *(abs(s) ** 0.5 for s in squares if s.real > 0 and abs(s.imag) < 1e-3 * abs(s))]
        )
    return 4 + int(fastest * max(complex(lift(q - p)).real for p, q in pairwise(places)) * len(places))


def _is_semidefinite(K: np.ndarray) -> bool:
    """By Cholesky's method on the largest pivots."""
    while len(K):
        if any(entry.real < 0 for entry in K.diagonal()):
            return False
        j = max(range(len(K)), key=lambda i: K[i, i].real.lower())
        if 0 in K[j, j]:
            return all(0 in acb(entry) for entry in K.flat)
        rest = [i for i in range(len(K)) if i != j]
        K = K[np.ix_(rest, rest)] - np.outer(K[rest, j], K[j, rest] / K[j, j])
    return True
