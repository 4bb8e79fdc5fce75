import signal
from contextlib import contextmanager
from importlib import import_module

import pytest
from greenkern.cli import app
from greenkern.verification import Report
from typer.testing import CliRunner


def run(*words):
    return CliRunner().invoke(app, ["verify", *map(str, words)])


def test_ctrl_c_leaves_a_valid_report_of_what_was_done(tmp_path, monkeypatch):
    @contextmanager
    def interrupting():
        calls = iter(range(10**6))
        yield lambda results, planned: next(calls) == 2 and signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(import_module("greenkern.cli.verify"), "_progress_bar", interrupting)
    files = [word for kind in ("json", "html", "latex") for word in (f"--{kind}", tmp_path / kind)]
    result = run("--cases", 5000, "--claim", "feature_map", "--family", "line", "--jobs", 1, *files)
    report = Report.from_json((tmp_path / "json").read_text())
    assert result.exit_code == 130 and "3 of 5,000 problems" in result.output
    assert [r.case.origin for r in report.results] == [(0, 0), (0, 1), (0, 2)] and not report
    assert (
        "interrupted" in (tmp_path / "html").read_text() and "3 of 5000" in (tmp_path / "latex").read_text()
    )
    assert run("--replay", tmp_path / "json", "--failed").exit_code == 0
    assert run("--replay", tmp_path / "json", "--json", tmp_path / "json").exit_code == 2


def test_a_fault_that_no_claim_catches_fails_the_run():
    result = run("--faults", "--cases", 1, "--claim", "feature_map", "--family", "line", "--jobs", 1)
    missed = result.output.partition("Not caught:")[2]
    assert result.exit_code == 1 and "doubled_lam" in missed and "scaled_kernel" not in missed


def test_errata():
    result = run("--errata")
    assert result.exit_code == 0 and result.output.count(" fails ") == 30


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--claim nothing", "choose from"),
        ("--family nothing", "choose from"),
        ("--failed", "--replay"),
        ("--errata --faults", "only one"),
        ("--timeout 0", "timeout"),
        ("--replay missing.json", "missing.json"),
        ("--json missing/report.json", "no folder"),
    ],
)
def test_bad_input(words, said):
    result = run(*words.split())
    assert result.exit_code == 2 and said in result.output
