import pytest
import sympy as sp
from greenkern.symbolic import D, GreenkernError, Laplacian, ParseError, green, x
from greenkern.symbolic.reading import read_penalty
from greenkern.symbolic.symbols import parameter
from greenkern.symbolic.text import parse_formula, to_text
from greenkern.symbolic.text.problems import parse_domain, parse_operator
from hypothesis import given, settings
from hypothesis import strategies as st

a, kappa = parameter("a"), parameter("kappa")


@pytest.mark.parametrize(
    ("text", "operator"),
    [
        ("D**2", D**2),
        ("2D + 0.1", 2 * D + sp.Rational(1, 10)),
        ("(κ² − Δ)²", (kappa**2 - Laplacian) ** 2),
        ("∇² + κD", Laplacian + kappa * D),
        (r"\left(\kappa^{2} - \nabla^{2}\right) \cdot D", (kappa**2 - Laplacian) * D),
        ("a|x - 1| D", a * sp.Abs(x - 1) * D),
        ("D*x", x * D + 1),
        ("x d/dx", x * D),
        ("-D^2", -(D**2)),
        ("(D + 1)(D + a)", (D + 1) * (D + a)),
        ("lambda*D", parameter("lambda") * D),
        ("exp(-a*Laplacian)", sp.exp(-sp.Symbol("a") * Laplacian)),
    ],
)
def test_operators_as_people_type_them(text, operator):
    assert parse_operator(text) == parse_operator(operator)


@pytest.mark.parametrize("text", ["[0,inf)", "[0, ∞)", " [ 0 , oo ] ", (0, sp.oo)])
def test_half_line_spellings(text):
    assert parse_domain(text).text == "[0, oo)"


def test_a_penalty_written_in_f_is_the_same_as_its_operators():
    written = read_penalty("integral(f''^2 + a^2*f'(x)^2) + 2*f(0)^2", "[0, 1]", where="f(0) = f(1) = 0")
    listed = read_penalty(["D^2", "a*D"], "[0, 1]", where=["f(0) = 0", "f(1) = 0"], plus="2*f(0)^2")
    assert written.L.coefficients == listed.L.coefficients
    assert (written.where, written.plus, written.natural) == (listed.where, listed.plus, listed.natural)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("D + e", "exp"),
        ("D + i", "imaginary"),
        ("D + y", "variable"),
        ("aD", r"a\*D"),
        ("a(D + 1)", "product"),
        ("coss(x)*D", "did you mean cos"),
        ("D + 1/2a", "ambiguous"),
        ("(D + 1", "brackets"),
        ("integral(f'^2 dx)", "no dx"),
        ("|2|x| - 1|*D", "Abs"),
        ("1 - Laplacain", "the operators are"),
        ("D + 0,5", "decimals with a point"),
        ("D^2, D", "as a list"),
        (r"\frac{1}{2} D", "write a/b"),
        ("D/0", "zero"),
        ("__import__('os')", "unexpected"),
    ],
)
def test_errors_give_a_hint_and_the_place(text, hint):
    with pytest.raises(ParseError, match=rf"(?s){hint}.*\^$"):
        read_penalty(text)


@pytest.mark.parametrize(
    "text",
    [
        "9^9^9*D",
        "D^100000",
        "((D^60)^60)^60",
        "1e999999*D",
        "factorial(10^9)*D",
        "exp(exp(exp(100)))*D",
        "exp(10^9*log(9))*D",
        "(D + a + b + c + d + g + h)^60",
        "(" * 500 + "D" + ")" * 500,
        "-" * 5000 + "D",
        "D + " * 5000 + "1",
    ],
    ids=lambda text: text[:20],
)
def test_input_past_a_limit_is_refused(text):
    with pytest.raises(ParseError, match="limit"):
        read_penalty(text)


TOKENS = """D Laplacian Grad x a f f' f'' f^(3) integral( exp( sqrt( log( Max( gamma( besselk( Piecewise(
    hyper( ( ) ) ) [ ] , + - * / ^ ^2 = < & | 0 1 2 0.5 99 oo I pi ² ∞""".split()
TEXT = st.one_of(st.lists(st.sampled_from(TOKENS), max_size=12).map(" ".join), st.text(max_size=12))
ATOMS = st.sampled_from("D Laplacian Grad x a f f' f(0) f'(1) 0 1 2 1/2 oo I".split())
SHAPES = [
    "({} + {})",
    "({} - {})",
    "{}*{}",
    "{}/{}",
    "({})^({})",
    "exp({})*{}",
    "integral({}*{})",
    "Max({}, {})",
    "({})^2 + {}",
    "{} = {}",
    "f({})*{}",
    "besselk({}, {})",
    "[{}, {}]",
    "Piecewise(({}, {} < 1))",
]
WELL_FORMED = st.recursive(
    ATOMS, lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner), max_leaves=5
)


@settings(max_examples=400)
@given(st.one_of(TEXT, WELL_FORMED), st.sampled_from(["P", "L", "on", "where", "plus", "formula"]))
def test_any_text_is_read_or_refused(text, role):
    problem = {"P": None if role == "L" else "D^2", "on": "[0, 1]", role: text}
    try:
        read = parse_formula(text, [x]) if role == "formula" else read_penalty(**problem)
    except GreenkernError as error:
        assert str(error)
    else:
        assert read is not None


@pytest.mark.parametrize(
    "text", ["exp(1)*x^(-1/2)", "hyper([1/4], [1/2], x^2)", "Piecewise((x, (x < 1) & (x > 0)), (a, True))"]
)
def test_formulas_survive_being_written_out(text):
    formula = parse_formula(text, [x])
    assert parse_formula(to_text(formula), [x]) == formula


@pytest.mark.parametrize(
    "text",
    [
        "Root(a, 1, 1)",
        "Root(0, a)",
        "Mod(3, x)",
        "besselk(x, 2)",
        "floor(Laplacian)",
        "besselk(Laplacian, 2)",
    ],
)
def test_arguments_that_cannot_be_evaluated_are_refused(text):
    with pytest.raises(ParseError):
        read_penalty(text)


def test_a_weighted_gradient_is_written_as_it_is_read():
    text = "integral(((1 - Laplacian) f)^2 + 2*(Grad^2 f)^2)"
    assert read_penalty(text, "R^2").to_dict()["P"] == [text]


def test_a_symbol_that_oscillates_ever_faster_is_refused():
    with pytest.raises(GreenkernError, match="oscillates"):
        green(L="cos(a^(-Laplacian))")
