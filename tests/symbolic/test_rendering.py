"""LaTeX is held against pdflatex itself: it must compile, and no line may reach the margin."""

import os
import random
import re
import shutil
import subprocess

import pytest
import sympy as sp
from greenkern.symbolic import D, Laplacian, f, green, kernel, x, y
from greenkern.symbolic.derivation import Derivation, Equation, Step, Tex, Text
from greenkern.symbolic.rendering import escape, tex
from greenkern.symbolic.rendering.abbreviations import Abbreviations
from greenkern.symbolic.rendering.boxes import parse, source, width
from greenkern.symbolic.rendering.wrapping import wrapped
from greenkern.symbolic.symbols import parameter, r, s
from greenkern.symbolic.text import parse_formula

needs_tex = pytest.mark.skipif(
    not shutil.which("pdflatex") and os.environ.get("CI") != "true", reason="pdflatex is not installed"
)
a, b, c = map(parameter, "abc")
ARTICLE = "\\documentclass{article}\\usepackage{amsmath,amssymb}\\begin{document}\n%s\n\\end{document}"


def compiled(document, folder):
    (folder / "d.tex").write_text(document, encoding="ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "d.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout[-1500:]
    assert not re.findall(r"Overfull.*", done.stdout)
    return done.stdout


def random_formula(draw, depth):
    if depth == 0:
        return draw.choice(
            [a, b, x, y, parameter("kappa"), parameter("W"), sp.Integer(draw.randint(2, 9999))]
        )
    parts = [
        random_formula(draw, draw.randint(max(depth - 2, 0), depth - 1)) for _ in range(draw.randint(2, 4))
    ]
    u, v = sp.Add(*parts[1:]) + x, parts[0] + y
    shapes = [u + v, u * v, u / v, v * sp.exp(-u), sp.sqrt(u) + v, u**v, sp.besselk(v, u, evaluate=False)]
    return draw.choice([*shapes, sp.sinh(u, evaluate=False) * v])


def unwieldy():
    draw = random.Random(0)
    long = sp.expand((a + b + x) ** 7)
    names = [
        "a1",
        "a_1",
        "a_b_c",
        "_",
        "W" * 150,
        "x_" + "m" * 90,
        r"\input{x}%",
        "Alpha",
        "é☃",
        "dot",
        "lambda",
    ]
    values = [
        *(random_formula(draw, 4) for _ in range(2)),
        sp.Rational(7**400, 11**300),
        sp.Add(*map(parameter, names)) ** 2,
        sp.Matrix(3, 3, lambda i, j: long + i - j),
        sp.Matrix(7, 7, lambda i, j: sp.exp(a * i - b * j)),
        sp.Matrix(6, 6, lambda i, j: sp.Float(-0.123456 * (6 * i + j + 1), 6)),
        sp.Matrix(70, 12, lambda i, j: i - j),
        sp.Piecewise((long, long < 1), (1 / long, x < y), (0, True)),
        sp.hyper([long, a], [b], long),
        sp.Integral(sp.Abs(long, evaluate=False), (x, 0, long)),
        sp.expand((a + b + c + x) ** 9),
        Tex(r"{0} \text{" + " so many words" * 20 + "}", long),
    ]
    parts = [part for v in values for part in (Text("Take {0}, say.", v), Equation(v, v, condition=x < y))]
    return Derivation("50% of $_$", (Step("#1 & {0}", [Text("\\end{document} ^~ ☃ " + "m" * 300), *parts]),))


@needs_tex
def test_no_formula_reaches_the_margin(tmp_path):
    derivation = unwieldy()
    compiled(derivation.latex(), tmp_path)
    compiled(ARTICLE % derivation.latex(standalone=False), tmp_path)


@needs_tex
def test_estimated_widths_bound_the_true_ones(tmp_path):
    draw = random.Random(1)
    formulas = [tex(random_formula(draw, 2)) for _ in range(60)]
    probes = "\n".join(rf"\setbox0\hbox{{$\displaystyle {t}$}}\typeout{{width \the\wd0}}" for t in formulas)
    true = [float(w) / 10 for w in re.findall(r"width ([\d.]+)pt", compiled(ARTICLE % probes, tmp_path))]
    ratios = [width(parse(formula)) / w for formula, w in zip(formulas, true, strict=True)]
    assert min(ratios) >= 1 and sorted(ratios)[30] < 1.25


FAMILIES = {
    "line": lambda: green("(D + a)^2"),
    "halfline": lambda: green(["D", "lambda"], on="[0, oo)"),
    "interval": lambda: green(["D^2", "a*D"], on="[0, 1]", where=["f(0) = 0"]),
    "circle": lambda: green("D^2", on="circle(T)"),
    "variable": lambda: green("x*D", on="[1, 2]", where=["f(1) = 0"]),
    "radial": lambda: green("Grad^2", on="R^2"),
    "pseudo": lambda: green(L="exp(-s^2*Laplacian/2)"),
    "sphere": lambda: green(L="Laplacian^2", on="sphere"),
    "formula": lambda: kernel("exp(-r/l)"),
}


@needs_tex
@pytest.mark.parametrize("family", FAMILIES)
def test_a_derivation_of_each_family_compiles(family, tmp_path):
    k = FAMILIES[family]()
    assert k.family == family
    document = k.derivation.latex()
    compiled(document, tmp_path)
    assert "SVM dual" in document
    assert not re.search(r"Subs|Derivative|Dummy|\\", repr(k.derivation) + repr(k))
    assert max(map(len, f"{k}\n{k.derivation}".splitlines())) <= 80
    assert k.derivation.markdown().count("$") % 2 == 0


def test_abbreviations_expand_to_the_formula():
    wide = sp.expand((a + b) ** 9)
    row, definitions = Abbreviations("", 31).shorten(parse(tex(wide / (wide + x) + sp.exp(wide))))
    expanded = source(row)
    assert len(definitions) == 2
    for definition in definitions:
        expanded = expanded.replace(*source(definition).split(" = "))
    assert expanded == source(parse(tex(wide / (wide + x) + sp.exp(wide))))


def test_a_wide_matrix_is_set_in_halves():
    matrix = sp.Matrix(6, 6, lambda i, j: -1234567 - 6 * i - j)
    _, halves = Abbreviations("", 39).shorten(parse(tex(matrix)))
    cells = [sp.Matrix(6, 3, [*map(int, re.findall(r"-\d+", source(half)))]) for half in halves]
    assert sp.Matrix.hstack(*cells) == matrix


def test_notation():
    assert tex(f(x).diff(x).subs(x, 0)) == "f'(0)"
    assert tex(f(x).diff(x, 4) ** 2) == "f^{(4)}(x)^{2}"
    assert tex(x * D) == "x D" and tex(D * x) == "x D + 1"
    assert tex((a**2 - Laplacian) ** 2) == r"\left(a^{2} - \Delta\right)^{2}"
    assert tex(Tex(r"\frac{0}{1}", a, b)) == r"\frac{a}{b}"
    assert escape(r"\a_1") == r"\ensuremath{\backslash}a\_1"


def test_different_symbols_never_look_alike():
    assert tex([parameter("s"), s]) == r"s,\ \tilde{s}"
    assert tex(sp.EulerGamma) != tex(parameter("gamma"))
    assert tex(Tex(r"\lambda^2 {0}", parameter("lambda"))).count(r"\tilde") == 1
    assert len(set(tex([parameter("a1"), parameter("a_1")]).split(r",\ "))) == 2


def test_the_svm_has_one_constraint_for_each_null_function():
    dual = repr(green("D^3").derivation).split("subject to")[-1]
    assert re.findall(r"sum_i beta_i ?(\S*) = 0", dual) == ["", "x_i", "x_i^2"]


def test_printouts():
    assert "Abs(x - y)^5" in repr(green("D^3"))
    k = green(["D^2", "a*D"], on="[0, 1]")
    assert "integral(f''^2 + (a*f')^2)" in repr(k)
    assert "only conditionally positive, modulo {1}" in repr(k)
    assert "f''(1) = 0" in repr(k.penalty)
    for value in (k, k.penalty, D + a, k.penalty.natural[0]):
        shown = value._repr_latex_()
        assert shown[0] == shown[-1] == "$" and source(parse(shown[1:-1])).count("{") == shown.count("{")


@pytest.mark.parametrize(("P", "on"), [(["D^3", "D", "1"], "R"), (["D^2", "k1"], "[0, 1]")])
def test_a_printout_with_named_constants_reads_back_as_the_kernel(P, on):
    k = green(P, on)
    formula, meanings = re.search(r"(?s)  G (.*)  with .*?\|x - y\|(.*?)  penalty", repr(k)).groups()
    pieces = re.split(r"(\w+) = ", meanings)[1:]
    names = [sp.Symbol(name) for name in pieces[::2]]
    assert not {*map(str, names)} & {*map(str, k.parameters)}
    expr = parse_formula(formula, [x, y, r, *names])
    for name, meaning in zip(names, pieces[1::2], strict=True):
        expr = expr.subs(name, parse_formula(meaning, names))
    at = {x: sp.Rational(1, 5), y: sp.Rational(7, 10), r: sp.S.Half, parameter("k1"): 3}
    assert pieces and complex(expr.subs(at)) == pytest.approx(complex(k.expr.subs(at)), rel=1e-12)


def test_a_formula_breaks_between_terms_and_loses_nothing():
    formula = " + ".join(f"exp(-{n}*(x - y))*cos({n}*(x + y))" for n in range(2, 12))
    lines = wrapped(formula, "", "").splitlines()
    assert " ".join(lines) == formula and all(line.startswith("+ exp(") for line in lines[1:])
    assert wrapped("9" * 200 + " + 1", "", " ") == "9" * 200 + "\n + 1"
