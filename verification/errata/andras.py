"""Examples for P. Andras, "The Equivalence of Support Vector Machine and Regularization Neural Networks"."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import sympy as sp
from sympy import Rational, oo

from .erratum import Comparison, Erratum
from .exact import Minimum, Term, form, gram, minimise, tube, value_at

erratum = partial(Erratum, "Andras (2002)")
x, a, w, b = sp.symbols("x a w b", real=True)
beta = sp.symbols("beta:3", real=True)
HALF, QUARTER = Rational(1, 2), Rational(1, 4)
Data = Sequence[tuple[Any, Any]]

S = [(-1, -2), (1, 2)]
ON_S = "K = xz, x = (-1, 1), y = (-2, 2), eps = 1/2"
ON_M = "P = D + 1 on R, G = exp(-|x - z|)/2"


def linear(p: Any, q: Any) -> Any:
    return p * q


def affine(p: Any, q: Any) -> Any:
    return 1 + p * q


def exponential(p: Any, q: Any) -> Any:
    return sp.exp(-sp.Abs(p - q)) / 2


def cubic(p: Any, q: Any) -> Any:
    return sp.Abs(p - q) ** 3 / 12


def clamped(p: Any, q: Any) -> Any:
    """The Green function of D^4 on [0, 1] with f(0) = f'(0) = 0."""
    return cubic(p, q) - (p**3 + q**3) / sp.S(12) + p * q * (p + q) / sp.S(4)


def first_order(g: Any) -> Any:
    return g.diff(x) + g


def second_derivative(g: Any) -> Any:
    return g.diff(x, 2)


def energy(P: Callable[[Any], Any], g: Any, breaks: Sequence[Any]) -> Any:
    """The integral of (Pg)^2, piece by piece, with no appeal to a kernel."""
    total = 0
    for low, high in pairwise(map(sp.S, breaks)):
        inside = high - 1 if low == -oo else low + 1 if high == oo else (low + high) / 2
        piece = g.xreplace({v: v.args[0] * sp.sign(v.args[0].subs(x, inside)) for v in g.atoms(sp.Abs)})
        total += sp.integrate(sp.expand(P(piece) ** 2), (x, low, high))
    return total


def losses(g: Any, data: Data, C: Any, epsilon: Any = HALF) -> list[Term]:
    return [tube(y - g.subs(x, p), epsilon, C) for p, y in data]


def primal(data: Data, C: Any) -> Minimum:
    """(2.3) for K = xz, with the factor C."""
    return minimise(w**2 / 2, losses(w * x + b, data, C))


def dual(kernel: Callable[..., Any], data: Data, C: Any, epsilon: Any = HALF, bias: bool = True) -> Minimum:
    """Minus (2.5) under (2.7), and under (2.6) if there is a bias."""
    weights = beta[: len(data)]
    terms = [Term(v, (-C, 0, C), (oo, -epsilon * v, epsilon * v, oo)) for v in weights]
    terms += [Term(sum(weights), (0,), (oo, oo))] * bias
    gain = sum(v * y for v, (_, y) in zip(weights, data, strict=True))
    return minimise(form(kernel, [p for p, _ in data], weights) / 2 - gain, terms)


def slope(data: Data) -> Any:
    """(2.8) for K = xz."""
    return sum(v * p for v, (p, _) in zip(beta, data, strict=False))


def network(kernel: Callable[..., Any], data: Data, ridge: Any, null: Sequence[Any] = ()) -> Any:
    """The function with (Gamma + ridge I) beta + T d = y and T' beta = 0."""
    weights, free = beta[: len(data)], sp.symbols(f"d:{len(null)}")
    g: Any = sum(v * kernel(x, p) for v, (p, _) in zip(weights, data, strict=True))
    g += sum(d * n for d, n in zip(free, null, strict=True))
    equations = [g.subs(x, p) + ridge * v - y for v, (p, y) in zip(weights, data, strict=True)]
    equations += [sum(v * sp.S(n).subs(x, p) for v, (p, _) in zip(weights, data, strict=True)) for n in null]
    (solution,) = sp.linsolve(equations, [*weights, *free])
    return g.xreplace(dict(zip([*weights, *free], solution, strict=True)))


def cost(g: Any, data: Data, lam: Any, P: Callable[[Any], Any], breaks: Sequence[Any]) -> Any:
    """(2.12)."""
    return sp.expand(sum((y - g.subs(x, p)) ** 2 for p, y in data) + lam * energy(P, g, breaks))


def support_vector_machine() -> Iterator[Erratum]:
    """Sections 2.1 and 4."""
    soft, soft_dual = primal(S, QUARTER), dual(linear, S, QUARTER)
    firm, firm_dual = primal(S, 1), dual(linear, S, 1)
    yield erratum(
        "(2.3), (3.1), (3.8)",
        "The loss carries the factor C of (2.7).",
        f"{ON_S}, C = 1/4",
        Comparison("primal slope = dual slope", firm[w], "=", soft_dual[slope(S)]),
        Comparison("primal slope = dual slope", soft[w], "=", soft_dual[slope(S)]),
    )

    def optimal(data: Data, C: Any, solved: Minimum, bias: Any) -> Comparison:
        value = value_at({w: solved[slope(data)], b: bias}, w**2 / 2, losses(w * x + b, data, C))
        return Comparison(f"primal value at b = {bias} equals the dual value", value, "=", -solved.value)

    p, y = S[1]
    printed = y - firm_dual[slope(S)] * p
    yield erratum(
        "(2.9)",
        "b = y_s - <w, Phi(x_s)> - eps sign(beta_s).",
        f"{ON_S}, C = 1",
        optimal(S, 1, firm_dual, printed),
        optimal(S, 1, firm_dual, printed - HALF * sp.sign(firm_dual[beta[1]])),
    )

    three = [*S, (0, 0)]
    solved = dual(linear, three, QUARTER)
    residuals = [y - solved[slope(three)] * p for p, y in three]
    weights = [solved[v] for v in beta]
    # A weight that can still fall holds the bias down: b <= r + eps if it is at most 0, else r - eps.
    highest = min(
        r - HALF if v > 0 else r + HALF for r, v in zip(residuals, weights, strict=True) if v > -QUARTER
    )
    yield erratum(
        "(2.9)",
        "x_s must have 0 < |beta_s| < C. If none has, b is any value that the optimality conditions allow.",
        f"{ON_S}, with the point (0, 0) added, C = 1/4",
        optimal(three, QUARTER, solved, residuals[1] - HALF * sp.sign(weights[1])),
        optimal(three, QUARTER, solved, highest),
    )

    error = abs(y - soft[w] * p - sum(soft.span(b)) / 2)
    yield erratum(
        "Section 2.1",
        "eps is not a cap on the error: a point may lie outside the tube, and then |beta| = C.",
        f"{ON_S}, C = 1/4",
        Comparison("error <= eps", error, "<=", HALF),
        Comparison("|beta| at that point = C", abs(soft_dual[beta[1]]), "=", QUARTER),
    )

    def unique(name: str, solved: Minimum, quantity: Any) -> Comparison:
        low, high = solved.span(quantity)
        return Comparison(f"least optimal {name} = greatest", low, "=", high)

    yield erratum(
        "Section 4",
        "w is unique; the bias need not be.",
        f"{ON_S}, C = 1/4",
        unique("b", soft, b),
        unique("w", soft, w),
    )
    repeated = [*S, S[1]]
    solved = dual(linear, repeated, 1)
    yield erratum(
        "Section 4",
        "w is unique; the weights beta need not be.",
        f"{ON_S}, with the point (1, 2) repeated, C = 1",
        unique("beta_2", solved, beta[1]),
        unique("w", solved, slope(repeated)),
    )


def regularization_network() -> Iterator[Erratum]:
    """Section 2.2, and its use in Theorem 3.2."""
    one, line, section = [(0, 1)], (-oo, 0, oo), w * exponential(x, 0)
    least = minimise(cost(section, one, HALF, first_order, line)).value

    def solves(ridge: Any) -> Comparison:
        value = cost(network(exponential, one, ridge), one, HALF, first_order, line)
        return Comparison("J = least J", value, "=", least)

    yield erratum(
        "(2.15)",
        "The matrix is Gamma + lambda I.",
        f"{ON_M}, x = 0, y = 1, lambda = 1/2",
        solves(0),
        solves(HALF),
    )

    weight = minimise(energy(first_order, section, line) / 2, losses(section, one, 1, QUARTER))[w]
    with_bias, without = (dual(exponential, one, 1, QUARTER, bias)[beta[0]] for bias in (True, False))
    yield erratum(
        "(2.10), (2.13)",
        "A free bias, and with it (2.6), belongs on both sides or on neither.",
        f"{ON_M}, x = 0, y = 1, eps = 1/4, C = 1",
        Comparison("SVM weight = network weight", with_bias, "=", weight),
        Comparison("SVM weight = network weight", without, "=", weight),
    )

    def spline(kernel: Callable[..., Any], data: Data, lam: Any, null: Sequence[Any]) -> Comparison:
        value = partial(cost, data=data, lam=lam, P=second_derivative, breaks=(0, 1))
        best_line = minimise(value(w * x + b)).value
        return Comparison("J <= J of the best line", value(network(kernel, data, lam, null)), "<=", best_line)

    level = [(0, 1), (1, 1)]
    yield erratum(
        "(2.13), (2.14)",
        "g has a term from the null space of P, and (2.14) holds modulo that space.",
        "P = D^2 on [0, 1], G = |x - z|^3/12, x = (0, 1), y = (1, 1), lambda = 1/4",
        spline(cubic, level, QUARTER, []),
        spline(cubic, level, QUARTER, [1, x]),
    )

    def is_norm(points: Sequence[Any], weights: Sequence[Any]) -> Comparison:
        g = sum(v * cubic(x, p) for v, p in zip(weights, points, strict=True))
        left, right = form(cubic, points, weights), energy(second_derivative, g, points)
        return Comparison(f"beta' Gamma beta = |Pg|^2 for beta = {weights}", left, "=", right)

    yield erratum(
        "(3.15)",
        "With a null space, G need only be positive on weights that annihilate all of it.",
        "P = D^2 on [0, 1], G = |x - z|^3/12, x = (0, 1), and then (0, 1/2, 1)",
        is_norm((0, 1), (1, -1)),
        is_norm((0, HALF, 1), (1, -2, 1)),
    )

    rising = [(0, 0), (1, 1)]
    yield erratum(
        "(2.6) in Theorem 3.2",
        "There is one constraint for each function of the null space, even if G is positive.",
        "P = D^2 on [0, 1], G clamped at 0, x = y = (0, 1), lambda = 1/3",
        spline(clamped, rising, Rational(1, 3), [1]),
        spline(clamped, rising, Rational(1, 3), [1, x]),
    )


def projected_norm2(g: Any, kernel: Callable[..., Any], points: Sequence[Any]) -> Any:
    """|Pg|^2 of (3.7). The projection in H is the combination of sections that agrees with g at the data."""
    values = sp.Matrix([sp.S(g).subs(x, p) for p in points])
    return form(kernel, points, list(gram(kernel, points).pinv() * values))


def theorem_3_1() -> Iterator[Erratum]:
    # Two sections span the space of K = 1 + xz, so projecting on them changes nothing.
    seen, whole = projected_norm2(x, affine, [0]), projected_norm2(x, affine, [0, 1])
    yield erratum(
        "(3.6)",
        "Adding a function that vanishes at the data leaves J unchanged. Take the least norm, or P_K for P.",
        "K = 1 + xz, x_1 = 0, h = x",
        Comparison("|Ph|^2 > 0", seen, ">", 0),
        Comparison("|P_K h|^2 > 0", whole, ">", 0),
    )

    g, svm = 5 * x**3 - 3 * x, -dual(linear, S, 1).value
    in_l2 = sp.integrate(g * x, (x, -1, 1)) / sp.integrate(x**2, (x, -1, 1))
    in_h = minimise(projected_norm2(w * x, linear, [-1, 1]) / 2, losses(w * x + b, S, 1)).value
    yield erratum(
        "(3.3)",
        "The projection is orthogonal in the inner product of H. In L2 the theorem would fail.",
        f"{ON_S}, C = 1; g = 5x^3 - 3x projected in L2[-1, 1]",
        Comparison("value of g >= SVM value", value_at({}, in_l2**2 / 2, losses(g, S, 1)), ">=", svm),
        Comparison("least value = SVM value", in_h, "=", svm),
    )

    level, f = [(-1, 2), (1, 2)], a + w * x
    penalty, svm = projected_norm2(f, affine, [-1, 1]) / 2, -dual(affine, level, QUARTER).value
    whole_of_g, f_alone = (minimise(penalty, losses(g, level, QUARTER)).value for g in (f, f + b))
    yield erratum(
        "(3.6)-(3.8)",
        "P acts on g - b: the bias is not penalised.",
        "K = 1 + xz, x = (-1, 1), y = (2, 2), eps = 1/2, C = 1/4",
        Comparison("least value = SVM value", whole_of_g, "=", svm),
        Comparison("least value = SVM value", f_alone, "=", svm),
    )

    in_h = form(affine, [1, 0], [1, -1])  # x = K(., 1) - K(., 0)
    in_l2 = sp.integrate(x**2, (x, -1, 1))
    yield erratum(
        "Remark after Theorem 3.1",
        "The operator that acts as the identity is P_K, in the norm of H: not P, and not in L2.",
        f"K = 1 + xz, x_1 = 0, g = x, whose squared norm in L2[-1, 1] is {in_l2}",
        Comparison("|Pg|^2 = |g|^2 in H", seen, "=", in_h),
        Comparison("|P_K g|^2 = |g|^2 in H", whole, "=", in_h),
    )


def best_single_neuron(lam: Any) -> Any:
    """The least J of w G(., c) over w and c, for x = (0, log 2) and y = (1, -1)."""
    u = sp.Symbol("u", positive=True)  # exp(c); G(x, c) is half the lesser of exp(x)/u and u/exp(x)
    penalty, candidates = lam * w**2 * energy(first_order, exponential(x, 0), (-oo, 0, oo)), []
    for low, high in pairwise([sp.S(0), sp.S(1), sp.S(2), oo]):
        first, second = ((u / e if high <= e else e / u) / 2 for e in (1, 2))
        J = sp.expand((1 - w * first) ** 2 + (1 + w * second) ** 2 + penalty)
        best = sp.cancel(J.coeff(w, 0) - J.coeff(w, 1) ** 2 / (4 * J.coeff(w, 2)))
        turning = sp.real_roots(sp.Poly(sp.numer(sp.cancel(best.diff(u))), u))
        candidates += [sp.limit(best, u, v) for v in (low, high, *turning) if low <= v <= high]
    return min(candidates)


def theorem_3_2() -> Iterator[Erratum]:
    def h2(*centres: int) -> Any:
        """The squared norm of the pointwise sum of the h_z."""
        return energy(first_order, sum(exponential(x, z) for z in centres), (-oo, 1, 2, oo))

    yield erratum(
        "(3.11), (3.12)",
        "H is the closed span of the h_z under pointwise operations. The printed ones would make G bilinear.",
        ON_M,
        Comparison("|h_2|^2 = |2 h_1|^2", h2(2), "=", 4 * h2(1)),
        Comparison("|h_1 + h_2|^2 = sum of G(z, t)", h2(1, 2), "=", form(exponential, [1, 2], [1, 1])),
    )

    k, h = sp.symbols("k h", positive=True)
    tent = cost(1 - sp.Abs(x) / h, [(0, 1)], 1, lambda g: g, (-h, 0, h))

    def finite(symbol: Any, d: int) -> Comparison:
        shell = 1 / sp.pi if d == 1 else k / (2 * sp.pi)
        return Comparison(
            f"G(x, x) is finite for {symbol}", sp.integrate(shell / symbol, (k, 0, oo)), "<", oo
        )

    yield erratum(
        "Theorem 3.2",
        "G(x, x) must be finite. Otherwise there is no solution, and Phi(z) has no norm.",
        f"Symbols on R. For P = I, x = 0, y = 1, lambda = 1, a tent of half-width h has J = {tent}",
        finite(sp.S(1), 1),
        finite(1 + k**2, 1),
    )
    yield erratum(
        "Theorem 3.2",
        "In d dimensions this needs P of an order above d/2.",
        "Symbols on R^2",
        finite(1 + k**2, 2),
        finite((1 + k**2) ** 2, 2),
    )

    capped = minimise(w**2, [Term(2 - w, (-sp.sqrt(2), sp.sqrt(2)), (2, (2 - w) ** 2, 2))]).span(w)
    squared = minimise(w**2 + (2 - w) ** 2).span(w)
    yield erratum(
        "Theorem 3.2",
        "The error function must be convex, for the network to be unique and to have a dual.",
        "G(x_1, x_1) = 1, y = 2, lambda = 1, with the loss min(r^2, 2), and then r^2",
        Comparison("least optimal g(x_1) = greatest", capped[0], "=", capped[1]),
        Comparison("least optimal g(x_1) = greatest", squared[0], "=", squared[1]),
    )

    data, breaks = [(0, 1), (sp.log(2), -1)], (-oo, 0, sp.log(2), oo)
    value = partial(cost, data=data, lam=QUARTER, P=first_order, breaks=breaks)
    solved = value(network(exponential, data, QUARTER))
    two = minimise(value(a * exponential(x, 0) + w * exponential(x, sp.log(2)))).value
    yield erratum(
        "(2.11), (3.9)",
        "The minimum is over the whole function space. Fewer than n movable neurons may not reach it.",
        f"{ON_M}, x = (0, log 2), y = (1, -1), lambda = 1/4",
        Comparison("least J of one neuron = J of (2.13)", best_single_neuron(QUARTER), "=", solved),
        Comparison("least J of two neurons = J of (2.13)", two, "=", solved),
    )


def errata() -> Iterator[Erratum]:
    for part in (support_vector_machine, regularization_network, theorem_3_1, theorem_3_2):
        yield from part()
