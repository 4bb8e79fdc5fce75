"""derive, operator and fit, as a user runs them."""

import csv
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from greenkern.cli import app
from scipy.interpolate import make_smoothing_spline
from typer.testing import CliRunner

RANDOM = np.random.default_rng(0)
X = np.sort(RANDOM.choice(200, 40, replace=False))
Y = np.sin(X / 20) + 0.1 * RANDOM.standard_normal(40)
DATES = np.datetime64("2024-01-01") + X - X[0]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("d.csv", t=X, day=DATES, v=Y)
    return tmp_path


def write(name, **columns):
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def column(name, path="o.csv"):
    with open(path) as file:
        return [row[name] for row in csv.DictReader(file)]


def predicted():
    return np.array(column("predicted"), float)


def run(line, status=0):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_derive_reads_a_problem_and_writes_its_files():
    output = run(
        'derive D --on "[0, b]" --where "f(0) = 0" "f(b) = 0" --set b=2 '
        "--latex k.tex --markdown k.md --plot k.png"
    )
    assert "Kernel on [0, 2]" in output and "f(0) = 0, f(2) = 0" in output
    assert Path("k.tex").read_text().startswith(r"\documentclass")
    assert "$$" in Path("k.md").read_text() and Path("k.png").read_bytes().startswith(b"\x89PNG")
    assert "Integration by parts" in run("derive D --steps --latex k.tex --fragment")
    assert "documentclass" not in Path("k.tex").read_text()


def test_formulas_may_start_with_a_minus_sign():
    assert run("derive -D+1").splitlines()[1] == run("derive -L -Laplacian+1").splitlines()[1]


def test_operator_finds_the_penalty():
    assert "1 - D^2" in run('operator "exp(-r)/2" --latex o.tex')
    assert "SVM dual" in Path("o.tex").read_text()


def test_fit_is_the_smoothing_spline():
    output = run('fit d.csv --x t --y v -P "D^2" --lam 50 --out o.csv --plot o.svg --verify')
    expected = make_smoothing_spline(X, Y, lam=50)(X)
    assert predicted() == pytest.approx(expected, abs=1e-9)
    residuals = Y - expected
    assert f"{np.sqrt(np.mean(residuals**2)):.4g}" in output
    assert f"{residuals[1:] @ residuals[:-1] / (residuals @ residuals):.2f} (of neighbouring" in output
    assert "Theorem 3.1" in output and "Theorem 3.2" in output and "refuted" not in output


def test_dates_are_counted_in_the_unit():
    run("fit d.csv --x t --y v --out o.csv")
    by_number = predicted()
    assert "days since 2024-01-01" in run("fit d.csv --x day --y v --out o.csv --plot o.png")
    assert predicted() == pytest.approx(by_number, abs=1e-6)
    assert column("day") == list(DATES.astype(str))
    run("fit d.csv --x day --y v --time-unit week --lam 2 --out o.csv")
    assert predicted() == pytest.approx(make_smoothing_spline(X / 7, Y, lam=2)(X / 7), abs=1e-9)


def test_latitude_and_longitude_are_told_by_name():
    lat, lon = RANDOM.uniform(-80, 80, (2, 30))
    phi, theta = np.radians([lat, lon])
    write(
        "s.csv",
        lon=lon,
        lat=lat,
        a=np.cos(phi) * np.cos(theta),
        b=np.cos(phi) * np.sin(theta),
        c=np.sin(phi),
        v=Y[:30],
    )
    run("fit s.csv --x a b c --y v --on sphere --lam 0.01 --out o.csv")
    by_vector = predicted()
    run("fit s.csv --x lon lat --y v --on sphere --lam 0.01 --out o.csv --plot o.png")
    assert predicted() == pytest.approx(by_vector, abs=1e-8)


def test_labels_stay_text():
    labels = np.array(["=1+1", "$b_$", "c;@d"])[X // 67]
    write("c.csv", t=X, label=labels)
    assert "0 of the fitted rows misclassified" in run(
        "fit c.csv --x t --y label --loss hinge --lam 0.001 --out o.csv --plot o.png"
    )
    assert column("predicted") == list(np.array(["'=1+1", "$b_$", "c;'@d"])[X // 67])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("derive", "give the penalty"),
        ("derive D -L D^2", "give the penalty"),
        ("derive D^", "D^"),
        ("derive D+a --set a", "NAME=VALUE"),
        ("derive D+a --set b=1", "not a parameter"),
        ("derive D --latex no/k.tex", "no folder"),
        ("derive D --latex k.tex --markdown k.tex", "another output"),
        ("derive D --latex k.tex --plot k.doc", ".png"),
        ("derive D --fragment", "goes with --latex"),
        ("fit d.csv --x t --y v --lam 0 --verify", "positive lam"),
        ("derive D --on", "--on"),
        ("derive D --latx k.tex", "--latex"),
        ("operator exp(r) --latex k.tex", "positive"),
        ("fit d.csv --x t --y v --out ./d.csv", "overwrite the input"),
        ("fit e.csv --x t --y v", "no file"),
        ("fit d.csv --x dai --y v", "did you mean day"),
        ("fit d.csv --x t --y t", "different columns"),
        ("fit d.csv --x t --y v --lam -1", "--lam takes"),
        ("fit d.csv --x t --y v --epsilon 1", "belongs to --loss"),
        ("fit d.csv --x t --y v --kernel matern", "not a constant"),
        ("fit d.csv --x t --y v --on R^2", "2 coordinates"),
        ("fit d.csv --x t --y v --on [0,1] --out o.csv", "outside"),
        ("fit d.csv --x t --y v --loss hinge", "different values"),
        ("fit d.csv --x t --y v --time-unit day", "holds numbers"),
        ("fit d.csv --x t day --y v", "--time-unit"),
        ("fit d.csv --x day --y v --lam 1", "--time-unit"),
        ("fit d.csv --x day --y v -P D+1", "--time-unit"),
        ("fit d.csv --x t v --y day --on sphere", "not a finite number"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(line, cause, folder):
    before = Path("d.csv").read_bytes()
    assert cause in run(line, status=2)
    assert [path.name for path in folder.iterdir()] == ["d.csv"] and Path("d.csv").read_bytes() == before


@pytest.mark.parametrize("command", ["derive", "operator", "fit", "check", "verify"])
def test_help_has_an_example(command):
    assert f"Example: greenkern {command}" in " ".join(run(f"{command} --help").split())


def test_the_command_line_imports_no_layer_until_it_needs_one():
    code = "import sys, greenkern.cli; print(sorted({'sympy', 'numpy', 'duckdb'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_the_manual_shows_real_output():
    page = (Path(__file__).parents[2] / "docs" / "cli.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    sessions = re.findall(r"^\$ greenkern (.*)\n((?:[^$`].*\n)*)", page, re.MULTILINE)
    assert sessions
    for line, shown in sessions:
        assert run(line).split() == shown.split()
