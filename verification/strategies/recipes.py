"""Kernels of every family. Each strategy gives a call's arguments, and a bound on the nullity."""

import math
from fractions import Fraction
from typing import Any

from hypothesis import strategies as st

from ...symbolic import Kernel
from ...symbolic.text.problems import parse_domain
from ..case import FAMILIES, Case, Recipe
from .choices import among, coefficients, combination, fractions, nonzero, one_in, power, product, rates
from .domains import constraints, domains, places, plus_terms
from .operators import components, orders, symbols
from .samples import designs

Drawn = tuple[dict[str, Any], int]
scales = fractions("1 1/2 2 1/3 3/2 1/5")


def polynomials_below(degree: Any, d: int) -> int:
    """The dimension of the polynomials of degree < `degree` in d variables."""
    return math.comb(math.ceil(degree) - 1 + d, d) if degree > 0 else 0


@st.composite
def constrained(draw: st.DrawFn, P: list[str], on: str, order: int, integrals: bool = True) -> Drawn:
    extras = {
        "where": draw(constraints(on, order, integrals)),
        "plus": draw(plus_terms(on, order, integrals)),
    }
    return {"P": P, "on": on} | {name: value for name, value in extras.items() if value}, order


@st.composite
def differential(draw: st.DrawFn, kind: str) -> Drawn:
    on, order = draw(domains(kind)), draw(orders)
    if not draw(one_in(6)):
        if order == 1 and draw(one_in(4)):  # with a parameter, to be given its value afterwards
            return draw(constrained(draw(among(["D + a"], ["D", "a"], ["D - a"])), on, order))
        return draw(constrained(draw(components(order)), on, order))
    if kind in ("line", "circle"):
        return {"L": draw(symbols(order))[0], "on": on}, order
    # The textbook form: Dirichlet or Neumann ends, and for a beam clamped or hinged ones.
    order = min(order, 2)
    pairs = [["f"], ["f'"]] if order == 1 else [["f", "f'"], ["f", "f''"]]
    ends = places(on)[: 1 + (kind == "interval")]
    where = [f"{name}({end}) = 0" for end in ends for name in draw(among(*pairs))]
    return {"L": draw(symbols(order))[0], "on": on, "where": where}, order


@st.composite
def variable(draw: st.DrawFn) -> Drawn:
    kind = draw(among("weight", "first order", "Euler", "factored", "Bessel", "Airy", "Hermite", "half-line"))
    on, a, c = draw(among("[1, 2]", "[1, 3]", "[1/2, 2]", "[2, 5/2]")), draw(scales), draw(nonzero)
    weights = among("x", "sqrt(x)", "x^2", "1/x", "exp(x)", "exp(-x/2)", "(1 + x)")
    if kind == "weight":
        P, order = [f"{draw(weights)}*D"], 1
    elif kind == "first order":
        shape = draw(among("x*D + {}", "D + {}/x", "exp(x)*(D + {})", "(1 + x)*D + {}"))
        P, order = [shape.format(c).replace("+ -", "- ")], 1
    elif kind == "Euler":
        P, order = [product([combination((1, "x*D"), (draw(coefficients), "")) for _ in range(2)])], 2
    elif kind == "factored":
        P, order = [draw(among("x*D^2", "D*x*D", "exp(x)*D^2", "D*exp(x)*D", "sqrt(x)*D^2"))], 2
    elif kind == "Bessel":
        weight = draw(among("sqrt(x)", "x"))
        P, order = [f"{weight}*D", combination((a, weight))], 1
    elif kind == "Airy":
        P, order, on = ["D", combination((a, "sqrt(x)"))], 1, draw(among(on, "[0, oo)"))
    elif kind == "Hermite":
        P, order, on = ["D", combination((a, "x"))], 1, draw(among(on, "R"))
    else:
        P, order, on = [f"exp({combination((a / 2, 'x'))})*D"], 1, "[0, oo)"
    # The integrals of special functions have no closed form, and `green` says so.
    return draw(constrained(P, on, order, integrals=kind not in ("Bessel", "Airy", "Hermite")))


@st.composite
def radial(draw: st.DrawFn) -> Drawn:
    on = draw(domains("radial"))
    d = parse_domain(on).dimension
    order = d // 2 + draw(among(1, 1, 1, 2, 2, 3 if d == 2 else 1))
    if draw(one_in(4)):
        lowest = draw(st.integers(0, order))
        P = [combination((draw(rates), power("Grad", k))) for k in sorted({order, lowest}, reverse=True)]
        return {"P": P, "on": on}, polynomials_below(lowest, d)
    L, zeros = draw(symbols(order))
    return {"L": L, "on": on}, polynomials_below(zeros, d)


@st.composite
def nonlocal_symbols(draw: st.DrawFn, d: int) -> tuple[str, Any]:
    """A symbol that is no polynomial, fit for dimension d, and the power of -Laplacian that divides it."""
    exponent = Fraction(d, 2) + draw(fractions("3/4 5/4 1/4 1/3 1/2 1 3/2 7/4"))
    exponent += Fraction(1, 2) * (exponent.denominator == 1)
    a, kind = draw(scales), draw(among("Matern", "Matern", "power", "power", "Gauss", "Cauchy", "mixed"))
    heat = f"exp({combination((-(a**2) / 8, 'Laplacian'))})"
    if kind == "mixed":
        return draw(among((f"-Laplacian*{heat}", 1), (f"{a} + {power('-Laplacian', exponent)}", 0)))
    return {
        "Matern": (power(f"{1 / a**2} - Laplacian", exponent), 0),
        "power": (power("-Laplacian", exponent), exponent),
        "Gauss": (heat, 0),
        "Cauchy": (f"exp({combination((a / 2, '(-Laplacian)^(1/2)'))})", 0),
    }[kind]


@st.composite
def pseudo(draw: st.DrawFn) -> Drawn:
    d = draw(among(1, 1, 2, 2, 3))
    L, zeros = draw(nonlocal_symbols(d))
    return {"L": L, "on": "R" if d == 1 else f"R^{d}"}, polynomials_below(zeros, d)


@st.composite
def circle(draw: st.DrawFn) -> Drawn:
    if not draw(one_in(5)):
        return draw(differential("circle"))
    return {"L": draw(nonlocal_symbols(1))[0], "on": draw(domains("circle"))}, 1


@st.composite
def sphere(draw: st.DrawFn) -> Drawn:
    kind = draw(among("polynomial", "polynomial", "nonlocal", "Poisson", "thin plate"))
    if kind == "thin plate":
        return {"L": draw(among("Laplacian*(Laplacian + 2)", "(Laplacian + 2)^2")), "on": "sphere"}, 4
    if kind == "Poisson":
        return {"L": f"exp({combination((draw(scales), '(1/4 - Laplacian)^(1/2)'))})", "on": "sphere"}, 0
    L, _ = draw(symbols(draw(among(2, 2, 3))) if kind == "polynomial" else nonlocal_symbols(2))
    return {"L": L, "on": "sphere"}, 1


@st.composite
def formula(draw: st.DrawFn) -> Drawn:
    kind, a = draw(among("radial", "radial", "polynomial", "features", "piecewise")), draw(scales)
    if kind == "features":
        pool = among("x", "1", "x^2", "sin(x)", "cos(2*x)", "exp(x/2)", "x^3", "2*x + 1")
        features = draw(st.lists(pool, min_size=1, max_size=5))
        return {"features": features, "weights": [str(draw(rates)) for _ in features], "on": "R"}, 0
    if kind == "piecewise":
        text = draw(among("x", "x*(1 - y)", f"{a} + x", "x^2*(3*y - x)/6", f"sinh({a}*x)*exp(-{a}*y)"))
        return {"formula": text, "on": "[0, 1]"}, 0
    on = draw(among("R", "R^2", "R^2", "R^3", "R^5"))
    if kind == "polynomial":  # its rank may be above or below the number of points
        base = combination((draw(among(1, 0, 2)), ""), (a, "x*y" if on == "R" else "dot"))
        return {"formula": power(base, draw(among(1, 2, 3, 4))), "on": on}, 0
    profiles = among("exp(-{0}*r^2)", "exp(-{0}*r)", "1/(1 + {0}*r^2)", "(1 + {0}*r)*exp(-{0}*r)")
    text = draw(profiles).format(1 / a)
    if draw(one_in(4)):
        text += draw(among(" + ", "*")) + draw(profiles).format(draw(rates))
    return {"formula": text, "on": on}, 0


STRATEGIES = {
    "line": differential("line"),
    "halfline": differential("halfline"),
    "interval": differential("interval"),
    "circle": circle(),
    "variable": variable(),
    "radial": radial(),
    "pseudo": pseudo(),
    "sphere": sphere(),
    "formula": formula(),
}


@st.composite
def _bounded_recipes(draw: st.DrawFn, families: tuple[str, ...]) -> tuple[Recipe, int]:
    family = draw(among(*(families or FAMILIES)))
    arguments, free = draw(STRATEGIES[family])
    has_parameter = any(text.split()[-1] == "a" for text in arguments.get("P", ()))
    return Recipe(family, arguments, {"a": str(draw(rates))} if has_parameter else {}), free


def recipes(*families: str) -> st.SearchStrategy[Recipe]:
    """Calls of `green` or `kernel` that have a kernel, from these families or from all."""
    return _bounded_recipes(families).map(lambda drawn: drawn[0])


def kernels(*families: str) -> st.SearchStrategy[Kernel]:
    """Kernels of these families, or of all."""
    return recipes(*families).map(Recipe.kernel)


@st.composite
def cases(draw: st.DrawFn, *families: str) -> Case:
    """A recipe with data for it. Nothing is derived while drawing, so a failure to derive is a finding."""
    design, (recipe, free) = draw(designs), draw(_bounded_recipes(families))
    return Case(recipe, design.on(parse_domain(recipe.arguments["on"]), free))
