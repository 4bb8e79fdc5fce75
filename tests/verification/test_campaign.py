import ctypes
import json
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest
from greenkern.verification import Report, Verdict, replay, verify
from greenkern.verification.claims import Claim

CHEAP = {"seed": 4, "claims": ["feature_map"], "families": ["interval"]}


@pytest.fixture(scope="module")
def clean():
    return verify(10, **CHEAP, jobs=1)


@pytest.fixture(scope="module")
def faulty():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("greenkern.verification.campaign.drawing.ATTEMPTS", 30)
        return verify(1, 1, claims=["theorem_3_2"], families=["circle"], fault="doubled_lam", jobs=1)


def test_a_report_is_stored_whole(clean, faulty):
    assert clean and not faulty
    for report in (clean, faulty):
        assert Report.from_json(report.json()) == report
    stored = json.loads(clean.json())
    assert (stored["format"], stored["seed"], len(stored["results"])) == (1, 4, 10)
    assert set(stored["results"][0]) == {
        "claim",
        "family",
        "status",
        "distance",
        "tolerance",
        "route",
        "case",
    }


def test_replay_on_two_workers_gives_the_same_verdicts(clean):
    marked = replace(
        clean, results=(*clean.results[:7], *(replace(r, status="crashed") for r in clean.results[7:]))
    )
    assert replay(marked, failed=True, jobs=2).results == clean.results[7:]


def test_a_refuted_case_is_shrunk_to_python_that_reproduces_it(faulty, capsys):
    (result,) = faulty.failures
    assert len(result.shrunk.data.y) < len(result.case.data.y)
    exec(result.reproduction, {})
    assert capsys.readouterr().out.startswith("Theorem 3.2: refuted")


def test_crashes_and_hangs_are_reported_and_stop_nothing():
    def unruly(problem):
        print("noise on the worker's output")
        raise KeyError("planted")

    tests = {
        "raises": unruly,
        "dies": lambda problem: ctypes.string_at(0),
        "hangs": lambda problem: time.sleep(600),
        "holds": lambda problem: Verdict.of("holds", 0, 1e-9, "none"),
    }
    claims = [Claim(name, "", test) for name, test in tests.items()]
    report = verify(1, claims=claims, families=["line"], jobs=1, timeout=8)
    assert [r.status for r in report.results] == ["crashed", "crashed", "timeout", "agrees"]
    assert "KeyError: 'planted'" in report.results[0].detail and "string_at" in report.results[1].detail
    assert "in <lambda>" in report.results[2].detail and not report


def test_a_cluster_loses_no_case_when_a_worker_is_killed(clean, tmp_path):
    from distributed import Client

    with ExitStack() as stack:

        def start(*words):
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *words, *local, "--scheduler-file", "scheduler.json"]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".") for _ in range(2)
        ]
        with Client(scheduler_file=str(tmp_path / "scheduler.json"), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address, seen = client.scheduler.address, []

        def kill_half_way(results, planned):
            seen.append(results)
            if len(seen) == planned // 2:
                workers[0].kill()

        assert verify(10, **CHEAP, scheduler=address, progress=kill_half_way) == clean
        assert workers[0].wait() == -signal.SIGKILL and workers[1].poll() is None


def test_the_page_stands_alone_and_keeps_text_as_text(faulty):
    hostile = replace(faulty.results[0], claim="<script>", detail="<img src=x>", route="</li><script>")
    page = replace(faulty, results=(*faulty.results, hostile)).html()
    assert not re.search(r"<(script|img|link)|href=|url\(", page)
    assert page.count("<polyline") == 4 and '<circle class="refuted"' in page and "&lt;script&gt;" in page


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_table_compiles(clean, tmp_path):
    report = replace(clean, results=(*clean.results, replace(clean.results[0], claim=r"50% & \x_#")))
    (tmp_path / "table.tex").write_text(report.latex())
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "table.tex"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0 and b"Overfull" not in done.stdout
    assert "& 0 & 10 & 0 & 0 & 0 &" in report.latex(standalone=False)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text[:-9],
        lambda text: "[]",
        lambda text: text.replace('"format": 1', '"format": 2'),
        lambda text: text.replace('"agrees"', '"fine"'),
        lambda text: text.replace('"on"', '"import os; on"'),
        lambda text: text.replace('"y": [', '"y": ["1", '),
        lambda text: text.replace('"route"', '"road"'),
    ],
)
def test_what_is_not_a_report_is_refused(clean, edit):
    with pytest.raises(ValueError, match="not a report"):
        Report.from_json(edit(clean.json()))


def test_a_stored_report_of_format_1_opens_whole_and_replays():
    text = (Path(__file__).parent / "report_format_1.json").read_text()
    stored = Report.from_json(text)
    assert json.loads(stored.json()) == json.loads(text)
    assert [r.status for r in replay(stored, jobs=1).results] == [r.status for r in stored.results]
