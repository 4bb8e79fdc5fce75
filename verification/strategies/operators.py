"""Differential operators with constant coefficients."""

from hypothesis import strategies as st

from .choices import among, coefficients, combination, one_in, power, product, rates

orders = among(1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 4)


@st.composite
def operators(draw: st.DrawFn, order: int | None = None) -> str:
    """A polynomial in D, with zero, real, repeated, imaginary or complex roots, or roots with no radicals."""
    left = draw(orders) if order is None else order
    if left == 0:
        return str(draw(rates))
    if draw(one_in(4)):
        lower = [(draw(coefficients), power("D", k)) for k in reversed(range(left))]
        return combination((draw(among(1, 1, 2, -1)), power("D", left)), *lower)
    factors: list[tuple[int, str]] = []
    while left:
        kind = draw(among("zero", "real", "again", *["imaginary", "complex"] * (left > 1)))
        if kind == "again" and factors and factors[-1][0] <= left:
            factor = factors[-1]
        elif kind == "zero":
            factor = 1, "D"
        elif kind in ("real", "again"):
            factor = 1, combination((1, "D"), (draw(among(1, -1)) * draw(rates), ""))
        else:
            damping = 0 if kind == "imaginary" else draw(among(1, -1)) * draw(rates)
            factor = 2, combination((1, "D^2"), (2 * damping, "D"), (damping**2 + draw(rates) ** 2, ""))
        factors.append(factor)
        left -= factor[0]
    return product([text for _, text in factors])


@st.composite
def components(draw: st.DrawFn, order: int) -> list[str]:
    """The list P of a penalty of this order."""
    others = draw(among(0, 0, 0, 1, 1, 2))
    return [draw(operators(order)), *(draw(operators(draw(st.integers(0, order)))) for _ in range(others))]


@st.composite
def symbols(draw: st.DrawFn, order: int) -> tuple[str, int]:
    """A polynomial of this degree in the Laplacian whose symbol is not negative, and its order at zero."""
    if order > 1 and draw(one_in(5)):  # positive coefficients: it seldom factors
        terms = [((-1) ** k * draw(rates), power("Laplacian", k)) for k in reversed(range(order + 1))]
        return combination(*terms), 0
    factors: list[str] = []
    while left := order - sum(2 if "^" in factor else 1 for factor in factors):
        kind = draw(among("zero", "real", "again", *["complex"] * (left > 1)))
        if kind == "again" and factors and "^" not in factors[-1]:
            factors.append(factors[-1])
        elif kind == "complex":
            a = draw(rates)
            factors.append(
                combination((1, "Laplacian^2"), (draw(among(0, 1, -1)) * a, "Laplacian"), (a**2, ""))
            )
        else:
            factors.append("-Laplacian" if kind == "zero" else f"{draw(rates) ** 2} - Laplacian")
    return product(factors), factors.count("-Laplacian")
