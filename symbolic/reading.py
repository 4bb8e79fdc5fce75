"""From what the user gives to a Penalty, refusing what is not one."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from .balls import is_zero
from .domains import Circle, Domain, Interval
from .errors import NoKernelError, ParseError, UnsupportedError
from .functionals import Functional, Square
from .operators import D_, GRAD_, LAPLACIAN_, Operator
from .penalty import Penalty
from .symbols import x
from .text.numbers import expanded
from .text.problems import (
    parse_constraints,
    parse_domain,
    parse_operator,
    parse_operator_or_penalty,
    parse_squares,
)

MAX_PARTS = 256  # components of P, constraints, or plus terms


def read_penalty(P: Any = None, on: Any = "R", *, L: Any = None, where: Any = (), plus: Any = ()) -> Penalty:
    """The arguments of `green`, as a Penalty."""
    if (not _listed(P)) == (L is None):
        raise ParseError("give either P, the operator of the penalty, or L = P*P")
    domain = parse_domain(on)
    constraints = [c for given in _listed(where) for c in parse_constraints(given)]
    squares = [q for given in _listed(plus) for q in parse_squares(given)]
    if L is not None:
        return from_operator(parse_operator(L), domain, constraints, squares)
    terms: list[Square] = []
    for component in map(parse_operator_or_penalty, _listed(P)):
        integrated, others = (
            ([Square(sp.S.One, component)], []) if isinstance(component, Operator) else component
        )
        terms, squares = terms + integrated, others + squares
    return from_squares(terms, domain, constraints, squares)


def _listed(given: Any) -> list[Any]:
    listed = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    if len(listed) > MAX_PARTS:
        raise ParseError(f"the list is past the limit of {MAX_PARTS} entries")
    return listed


def from_squares(
    terms: Sequence[Square], domain: Domain, where: Sequence[Functional], plus: Sequence[Square]
) -> Penalty:
    for q in terms:
        _require_on(domain, q.weight * q.of)
    terms = [q for q in terms if q.weight != 0 and q.of.coefficients != ()]
    L = Operator(0)
    for q in terms:
        L += q.of.adjoint() * q.weight * q.of if q.weight.has(x) else q.weight * q.of.gram()
    penalty = Penalty(domain, _usable(L, domain), tuple(terms), *_placed(domain, where, plus))
    if domain.dimension == 1 and any(q.of.order is None for q in terms):
        _require_no_ends(domain)
        return from_operator(L, domain, where, plus)
    if penalty.is_ode and any(q.of.order > penalty.order for q in terms):
        raise NoKernelError(
            "the squares of highest order cancel, so the penalty is negative for some functions"
        )
    return _continuous(penalty)


def from_operator(
    L: Operator, domain: Domain, where: Sequence[Functional], plus: Sequence[Square]
) -> Penalty:
    _require_on(domain, L)
    if domain.dimension == 1:
        L = Operator(L.on_line) if L.expr.has(GRAD_) else L
    elif L.expr.has(GRAD_):
        raise ParseError("Grad has several components, so it belongs in P; in L write Laplacian")
    given = _placed(domain, where, plus)
    penalty = Penalty(domain, _usable(L, domain), (), *given, given)
    if penalty.is_ode:
        from .ode.textbook import with_squares

        penalty = with_squares(penalty)
    elif penalty.symbol is not None:  # computing it checks that L is self-adjoint
        _require_no_ends(domain)
    return _continuous(penalty)


def _require_no_ends(domain: Domain) -> None:
    if isinstance(domain, Interval) and domain.ends:
        raise UnsupportedError(
            f"an operator that is not differential has no single meaning on {domain}, which has an end"
        )


def _require_on(domain: Domain, operator: Operator) -> None:
    expr = operator.expr
    if expr.has(sp.zoo, sp.nan, sp.I):
        raise NoKernelError(f"the coefficients of {operator} must be real and finite")
    if expr.has(x) and operator.coefficients is None:
        raise UnsupportedError("with variable coefficients, the operator must be differential")
    if domain.dimension == 1:
        return
    if expr.has(D_, x):
        raise ParseError(f"D and x belong to one dimension; on {domain} use Laplacian and Grad")
    if expr.has(GRAD_) and not (expr.is_polynomial(GRAD_) and sp.Poly(expanded(expr), GRAD_).is_monomial):
        raise ParseError(
            f"the parts of {operator} have different shapes; list them apart, as in ['Grad', '1']"
        )


def _usable(L: Operator, domain: Domain) -> Operator:
    if L.expr.has(GRAD_):
        L = Operator(sp.factor(expanded(L.expr).subs(GRAD_, sp.sqrt(LAPLACIAN_))))
    if L.coefficients is not None and all(map(is_zero, L.coefficients)):
        raise NoKernelError("the penalty's integral is zero for every function, so it defines no kernel")
    if L.order == 0:
        raise NoKernelError(
            "the penalty has order 0: with no derivative in it, its Green function is a delta, "
            "and the value of f at a point is unbounded"
        )
    return L


def _placed(
    domain: Domain, where: Sequence[Functional], plus: Sequence[Square]
) -> tuple[tuple[Functional, ...], tuple[Square, ...]]:
    """The functionals with their points checked, and reduced on a circle; those that vanish are dropped."""

    def place(functional: Functional) -> Functional:
        if functional.points and domain.dimension > 1:
            raise UnsupportedError(
                f"on {domain}, f cannot be taken at a point here; use reproducing(anchors)"
            )
        if any(e.has(sp.zoo, sp.nan) for e in functional.expressions):
            raise NoKernelError("a constraint or plus term divides by zero")
        for _, _, at in functional.points:
            if at.is_infinite or isinstance(domain, Interval) and domain.excludes(at):
                raise NoKernelError(f"the point {at} in {functional} is outside the domain {domain}")
        if not isinstance(domain, Circle):
            return functional
        points = (
            (c, k, at if (at / domain.period).free_symbols else domain.reduced(at))
            for c, k, at in functional.points
        )
        return Functional.collected(points, functional.density)

    squares = (Square(q.weight, place(q.of)) for q in plus if q.weight != 0)
    return tuple(filter(None, map(place, where))), tuple(q for q in squares if q.of)


def _continuous(penalty: Penalty) -> Penalty:
    """The penalty, unless it takes a derivative at a point that its integral does not control."""
    for functional in penalty.functionals:
        if penalty.is_ode and functional.order >= penalty.order:
            raise NoKernelError(
                f"{functional} is not bounded by a penalty of order {penalty.order}, which controls "
                f"derivatives at a point up to order {penalty.order - 1} only"
            )
    return penalty
