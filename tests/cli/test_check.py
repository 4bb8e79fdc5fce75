import pytest
from greenkern.cli import app
from typer.testing import CliRunner


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["exp(-a*r)/(2*a)"], 0, "agrees"),
        (["exp(-a*r)/4", "--set", "a=2"], 0, "agrees"),
        (["exp(-a*r)/a"], 1, "off by a factor of 2"),
        (["exp(-a*r"], 2, "error"),
    ],
)
def test_exit_code_and_message(words, code, said):
    result = CliRunner().invoke(app, ["check", *words, "-P", "D + a"])
    assert result.exit_code == code and said in result.output


def test_a_refutation_is_written_as_latex(tmp_path):
    path = tmp_path / "verdict.tex"
    CliRunner().invoke(app, ["check", "-r", "-P", "D", "--latex", str(path)])
    assert "Verdict: refuted" in path.read_text()
