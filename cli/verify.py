"""`greenkern verify`: the claims on generated problems, the errata, and planted faults."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from .command import Status, check_outputs

if TYPE_CHECKING:
    from ..verification.campaign import Report

__all__ = ["verify"]

PRINTED = 5  # failures
# Headings that would take a table past 80 columns.
FOLDED = {
    "halfline": "half-\nline", "interval": "inter-\nval", "variable": "vari-\nable", "formula": "for-\nmula",
    "duality": "dual-\nity", "feature_map": "feat.\nmap", "posterior_mean": "post.\nmean",
    "representer": "repre-\nsenter", "reproducing": "repro-\nducing", "stability": "stabi-\nlity",
    "weighted_norm": "weight.\nnorm",
}  # fmt: skip


def _file(help: str, *names: str) -> Any:
    return typer.Option(*names, metavar="FILE", help=help, show_default=False)


def verify(
    cases: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Problems to generate: 200, or 18 with --faults.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="S", help="The same seed gives the same report.")] = 0,
    claim: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only these claims.")] = None,
    family: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only these families.")] = None,
    json: Annotated[Path | None, _file("Write the report that --replay reads.", "--json")] = None,
    html: Annotated[Path | None, _file("Write a page with plots.", "--html")] = None,
    latex: Annotated[Path | None, _file("Write the table as a LaTeX document.", "--latex")] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Processes; all cores by default.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="The limit for one check.")] = 300,
    replay: Annotated[Path | None, _file("Run the checks of a JSON report again.", "--replay")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Replay only those that failed.")] = False,
    errata: Annotated[bool, typer.Option("--errata", help="Work the counterexamples to the papers.")] = False,
    faults: Annotated[
        bool, typer.Option("--faults", help="Plant faults, and show what catches each.")
    ] = False,
) -> None:
    """Check the theorems, and the claims around them, on generated problems.

    Exits with 1 if a check is refuted, crashes or hangs. Ctrl-C stops the run and reports what was done.

    Example: `greenkern verify --cases 50 --seed 7 --html report.html`
    """
    if errata + faults + bool(replay) > 1:
        raise ValueError("give only one of --errata, --faults and --replay")
    if failed and not replay:
        raise ValueError("--failed goes with --replay FILE")
    if (replay or errata) and (cases or seed or claim or family):
        raise ValueError(
            "--cases, --seed, --claim and --family choose new problems, not with --replay or --errata"
        )
    if errata and (json or html or latex):
        raise ValueError("--errata only prints; it writes no report")
    check_outputs(json, html, latex, inputs=[replay])
    console = Console(highlight=False, markup=False)
    if errata:
        raise typer.Exit(Status.SUCCESS if _print_errata(console) else Status.REFUTED)

    from ..symbolic.files import write_whole
    from ..verification import campaign

    where: dict[str, Any] = {"jobs": jobs, "scheduler": scheduler, "timeout": timeout}
    which: dict[str, Any] = {"seed": seed, "claims": claim or (), "families": family or ()}
    which |= {"cases": cases} if cases else {}
    detections, interrupted = None, False
    try:
        with _progress_bar() as progress:
            if replay:
                stored = campaign.Report.from_json(replay.read_bytes())
                report = campaign.replay(stored, failed=failed, **where, progress=progress)
            elif faults:
                detections, report = campaign.plant_faults(**which, **where, progress=progress)
            else:
                report = campaign.verify(**which, **where, progress=progress)
    except campaign.Interrupted as stop:
        report, interrupted = stop.report, True
    for path, text in ((json, report.json), (html, report.html), (latex, report.latex)):
        if path:
            write_whole(path, text())
    passed = _print_detections(console, detections, report) if detections else _print_report(console, report)
    if interrupted:
        console.print("Interrupted.")
    raise typer.Exit(130 if interrupted else Status.SUCCESS if passed else Status.REFUTED)


@contextmanager
def _progress_bar() -> Iterator[Callable[..., None]]:
    console, failures = Console(stderr=True), []
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Checking", total=None)

        def advance(results: list[Any], planned: int) -> None:
            failures.extend(r for r in results if r.failed)
            label = f"Checking ({len(failures)} failed)" if failures else "Checking"
            bar.update(task, advance=1, total=planned, description=label)

        yield advance


def _table(first: str, columns: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=0, show_edge=False)
    table.add_column(first, no_wrap=True)
    for name in columns:
        table.add_column(FOLDED.get(name, name.replace("_", "\n", 1)), justify="right", no_wrap=True)
    return table


def _show(console: Console, table: Table) -> None:
    """Print a table at its own width: numbers must not be cut short to fit a narrow window."""
    table.width = console.measure(table, options=console.options.update(width=1000)).maximum
    console.print(table, crop=False)
    console.print()


def _print_report(console: Console, report: "Report") -> bool:
    from ..verification.campaign.report import short

    def cell(tally: Any) -> Text:
        if tally.held == tally.total:
            return Text(str(tally.total or "-"))
        fold = "\n" * (tally.total > 99)
        return Text(f"{tally.held}{fold}/{tally.total}", "bold red" if tally.failed else "yellow")

    table = _table("checks\nthat held", [*report.families, "median"])
    for claim in report.claims:
        cells = (cell(report.tally(claim, family)) for family in report.families)
        table.add_row(claim, *cells, short(report.tally(claim).median))
    if report.results:
        _show(console, table)
    _print_failures(console, report.failures)
    console.print(repr(report), style="green" if report else "bold red", soft_wrap=True)
    return bool(report)


def _print_failures(console: Console, failures: list[Any]) -> None:
    by_case = {r.case: r for r in sorted(failures, key=lambda r: r.shrunk is not None)}
    chosen = sorted(by_case.values(), key=lambda r: r.shrunk is None)[:PRINTED]
    for r in chosen:
        sizes = (
            ""
            if None in (r.distance, r.tolerance)
            else f" (distance {r.distance:.1e}, tolerance {r.tolerance:.1e})"
        )
        console.print(f"{r.claim} on {r.family}: {r.status}{sizes}", style="bold red", soft_wrap=True)
        lines = [r.detail, "# Shrunk:" if r.shrunk else "# To reproduce:", r.reproduction]
        console.print("\n".join(filter(None, lines)), soft_wrap=True)
    if len(failures) > len(chosen):
        console.print(f"{len(failures) - len(chosen)} more failed; --json keeps them all.")


def _print_detections(console: Console, detections: list[Any], report: "Report") -> bool:
    names = [name for name in report.claims if name in detections[0].refuted]
    table = _table("refuted/checked", names)
    for found in detections:
        counts = (found.refuted[name] for name in names)
        cells = (Text(f"{hit}/{of}" if of else "-", "green" if hit else "dim") for hit, of in counts)
        table.add_row(Text(found.fault.name, "" if found.caught else "bold red"), *cells)
    _show(console, table)
    for found in detections:
        console.print(f"{found.fault.name}: {found.fault.description}", soft_wrap=True)
    console.print()
    unplanted = [r for r in report.failures if not r.case.fault]
    _print_failures(console, unplanted)
    missed = [found.fault.name for found in detections if not found.caught]
    console.print(
        f"Not caught: {', '.join(missed)}." if missed else f"All {len(detections)} faults were caught."
    )
    return not missed and not unplanted


def _print_errata(console: Console) -> bool:
    from ..verification.errata import errata

    found = errata()
    for erratum in found:
        console.print(f"{erratum.paper}, {erratum.place}", style="bold")
        rows = Table.grid(padding=(0, 1))
        rows.add_row("  repair", "", erratum.repair)
        rows.add_row("  example", "", erratum.example)
        for label, comparison in (("as printed", erratum.printed), ("repaired", erratum.repaired)):
            outcome = Text("holds", "green") if comparison.holds else Text("fails", "red")
            rows.add_row(f"  {label}", outcome, str(comparison))
        console.print(rows, "")
    confirmed = sum(erratum.confirmed for erratum in found)
    console.print(f"{confirmed} of {len(found)} examples fail as printed and hold as repaired.")
    return confirmed == len(found)
