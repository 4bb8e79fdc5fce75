"""Domains, and the constraints and extra squares that can be put on them."""

from hypothesis import strategies as st

from ...symbolic.domains import Circle, Interval
from ...symbolic.functionals import derivative_text
from ...symbolic.text import to_text
from ...symbolic.text.problems import parse_domain
from .choices import among, combination, fractions, nonzero, rates

starts = fractions("0 0 0 1 -1 1/2 -3 10 100")
lengths = fractions("1 1 1 2 3 1/2 5/2 1/10 6")
PLAIN = {
    "line": st.just("R"),
    "halfline": st.one_of(*[starts.map("[{}, oo)".format)] * 3, starts.map("(-oo, {}]".format)),
    "interval": st.builds(lambda a, length: f"[{a}, {a + length}]", starts, lengths)
    | among("[0, 1]", "[0, pi]"),
    "circle": among("1", "2*pi", "2*pi", "2", "pi", "1/2", "7", "12").map("circle({})".format),
    "radial": among(2, 2, 2, 3, 3, 4, 5).map("R^{}".format),
    "sphere": st.just("sphere"),
}


def domains(*kinds: str) -> st.SearchStrategy[str]:
    """A domain of one of the kinds: line, halfline, interval, circle, radial (R^d) and sphere."""
    return among(*(kinds or PLAIN)).flatmap(PLAIN.__getitem__)


def places(on: str) -> list[str]:
    """Points of a one-dimensional domain; ends are listed twice."""
    domain = parse_domain(on)
    if isinstance(domain, Circle):
        return [to_text(domain.period * share / 12) for share in (0, 0, 6, 4, 9)]
    assert isinstance(domain, Interval)
    if len(domain.ends) == 2:
        inner = [domain.a + (domain.b - domain.a) * share / 12 for share in (6, 4)]
    else:
        inner = [domain.a + 1] if domain.a.is_finite else [domain.b - 1] if domain.ends else [0, 0, 1, -1]
    return [to_text(p) for p in (*domain.ends, *domain.ends, *inner)]


@st.composite
def functionals(draw: st.DrawFn, on: str, order: int, integrals: bool = True) -> str:
    """A functional that a penalty of this order bounds: values and lower derivatives, or an integral."""
    domain = parse_domain(on)
    bounded = all(size.is_finite for size in domain.sizes)
    kind = draw(among("one", "one", "one", "one", "two", "two", *["integral"] * (bounded and integrals)))
    if kind == "integral":
        return f"integral({draw(among('f', 'f', *['x*f'] * isinstance(domain, Interval)))})"
    value = st.builds("{}({})".format, st.integers(0, order - 1).map(derivative_text), among(*places(on)))
    first = draw(value)
    second = draw(value) if kind == "two" else first
    return first if second == first else combination((1, first), (-draw(nonzero), second))


def constraints(on: str, order: int, integrals: bool = True) -> st.SearchStrategy[list[str]]:
    """A list for `where`: Dirichlet, Robin, coupled, interior and integral conditions, at times redundant."""
    return _several(
        functionals(on, order, integrals).map("{} = 0".format), among(0, 0, 1, 1, 2, min(order + 1, 4))
    )


def plus_terms(on: str, order: int, integrals: bool = True) -> st.SearchStrategy[list[str]]:
    """A list for `plus`."""
    square = st.builds(
        lambda c, text: combination((c, f"({text})^2")), rates, functionals(on, order, integrals)
    )
    return _several(square, among(0, 0, 0, 0, 1, 2))


def _several(items: st.SearchStrategy[str], counts: st.SearchStrategy[int]) -> st.SearchStrategy[list[str]]:
    return counts.flatmap(lambda count: st.lists(items, min_size=count, max_size=count))
