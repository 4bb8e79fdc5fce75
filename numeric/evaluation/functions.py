"""Lists of functions of one point, such as features or a null space, on arrays and without cancellation."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np
import sympy as sp
from flint import acb_mat, arb, arb_mat
from numpy.polynomial import chebyshev as series

from ...symbolic import balls
from ...symbolic.formulas.forms import differentiate
from ...symbolic.symbols import coordinates
from . import chebyshev
from .region import EPSILON, Array, Order
from .rounding import exactly, midpoints

Term = tuple[tuple[int, int], ...]  # (axis, degree) for each factor of a product of Chebyshev polynomials
Sampler = Callable[[Sequence[Sequence[arb]]], arb_mat]


def evaluate(functions: Sequence[sp.Expr], X: Array, order: Order) -> Array:
    """A derivative of the functions at X, one column each, to within rounding of the largest value."""
    if are_polynomials(functions, X.shape[1]):
        box = Box.around(X)
        terms = box.expand(functions)[0]
        return box.terms_at(terms, X, order) @ midpoints(
            balls.to_accuracy(lambda: box.expand(functions)[1], 56)
        )
    return sample(sampler(functions, order), X)


def are_polynomials(functions: Sequence[sp.Expr], dimension: int) -> bool:
    return all(function.is_polynomial(*coordinates(dimension)) for function in functions)


@dataclass(frozen=True)
class Box:
    """centre +- half along each axis. Polynomials are expanded in its own Chebyshev polynomials."""

    centre: Array
    half: Array

    @classmethod
    def around(cls, X: Array) -> "Box":
        low, high = X.min(axis=0), X.max(axis=0)
        centre, half = (low + high) / 2, (high - low) / 2
        # A spread that is only rounding must not be blown up to look like data.
        flat = half <= 2 * EPSILON * np.abs(centre)
        return cls(centre, np.where(flat, np.where(centre, np.abs(centre), 1.0), half))

    def expand(self, polynomials: Sequence[sp.Expr]) -> tuple[list[Term], arb_mat]:
        """The terms that occur, and their coefficients at the current precision, one column a polynomial."""
        axes, of = coordinates(len(self.centre)), balls.evaluator()
        rows: dict[Term, list[arb]] = defaultdict(lambda: [arb(0)] * len(polynomials))
        for column, polynomial in enumerate(polynomials):
            used = [axis for axis, symbol in enumerate(axes) if symbol in polynomial.free_symbols] or [0]
            for degrees, coefficient in sp.Poly(polynomial, *(axes[axis] for axis in used)).terms():
                for factors in product(*map(enumerate, map(self._power, used, degrees))):
                    term = tuple((axis, k) for axis, (k, _) in zip(used, factors, strict=True) if k)
                    rows[term][column] += of(coefficient).real * prod(share for _, share in factors)
        return list(rows), arb_mat(list(rows.values()))

    def _power(self, axis: int, degree: int) -> list[arb]:
        """(centre + half t)^degree in the Chebyshev polynomials of t."""
        centre, half, shares = arb(self.centre[axis]), arb(self.half[axis]), [arb(1)]
        for _ in range(degree):
            raised = [centre * share for share in shares] + [arb(0)]
            for k, share in enumerate(shares):
                raised[k + 1] += half * share / 2
                raised[abs(k - 1)] += half * share / 2
            shares = raised
        return shares

    def terms_at(self, terms: Sequence[Term], X: Array, order: Order) -> Array:
        out = np.ones((len(terms), len(X)))
        for row, term in zip(out, terms, strict=True):
            for axis, degree in (dict.fromkeys(np.flatnonzero(order), 0) | dict(term)).items():
                derivative = series.chebder([0] * degree + [1], order[axis], 1 / self.half[axis])
                row *= series.chebval((X[:, axis] - self.centre[axis]) / self.half[axis], derivative)
        return out.T


def sampler(functions: Sequence[sp.Expr], order: Order) -> Sampler:
    """A derivative of the functions at exact points, at the current precision."""
    axes = tuple(coordinates(len(order)))
    derivatives = [differentiate(function, axes, order) for function in functions]

    def at(points: Sequence[Sequence[arb]]) -> arb_mat:
        each = (balls.evaluator(dict(zip(axes, point, strict=True))) for point in points)
        return acb_mat([list(map(of, derivatives)) for of in each]).real

    return at


def sample(at: Sampler, X: Array) -> Array:
    """`at` in floats. On the line, crowds of points are interpolated wherever that is exact to rounding."""

    def rounded(points: Callable[[], Sequence[Sequence[arb]]]) -> Array:
        return midpoints(balls.to_accuracy(lambda: at(points()), 56))

    if X.shape[1] > 1:
        return np.vstack([rounded(lambda i=i: exactly(X[i : i + 256])) for i in range(0, len(X), 256)])
    points, inverse = np.unique(X[:, 0], return_inverse=True)
    parts, pending = [], [(0, len(points))]
    while pending:
        start, stop = pending.pop()
        own = points[start:stop]
        if len(own) <= chebyshev.FEW:
            parts.append(rounded(lambda own=own: exactly(own[:, None])))
            continue
        if len(own) <= chebyshev.MANY:
            values = rounded(lambda own=own: [(node,) for node in chebyshev.panel(own)])
            if chebyshev.resolved(values, np.abs(values).max()):
                parts.append(chebyshev.weights(own, own[0], own[-1]) @ values)
                continue
        pending += reversed(chebyshev.bisect(points, start, stop))
    return np.vstack(parts)[inverse]
