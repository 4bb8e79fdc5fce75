"""The files that commands write: derivations and pictures."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .command import option

if TYPE_CHECKING:
    from ..symbolic import Kernel

_PICTURES = ("png", "pdf", "svg")


LatexOption = Annotated[
    Path | None, option("Output", "--latex", "FILE", "Write the derivation as a LaTeX document.")
]
MarkdownOption = Annotated[
    Path | None, option("Output", "--markdown", "FILE", "Write the derivation as Markdown.")
]
PlotOption = Annotated[Path | None, option("Output", "--plot", "FILE", "Draw a picture: .png, .pdf or .svg.")]
FragmentOption = Annotated[
    bool,
    typer.Option("--fragment", help="With --latex: no preamble, to go in a paper.", rich_help_panel="Output"),
]
StepsOption = Annotated[bool, typer.Option("--steps", help="Print the derivation.", rich_help_panel="Output")]


def prepare_plot(path: Path | None) -> None:
    """Refuse a picture that could not be drawn, before any work is done."""
    if path is None:
        return
    if path.suffix[1:].lower() not in _PICTURES:
        raise ValueError(
            f"--plot writes {', '.join('.' + kind for kind in _PICTURES)} files, not {path.name}"
        )
    from ..symbolic.plotting import pyplot

    pyplot().switch_backend("agg")


def picture(figure: Any, path: Path) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=path.suffix[1:].lower(), dpi=150)
    return buffer.getvalue()


def derivation_files(
    kernel: "Kernel", latex: Path | None, fragment: bool, markdown: Path | None
) -> dict[Path, str | bytes]:
    if fragment and not latex:
        raise ValueError("--fragment goes with --latex FILE")
    files: dict[Path, str | bytes] = {latex: kernel.derivation.latex(not fragment)} if latex else {}
    return files | ({markdown: kernel.derivation.markdown()} if markdown else {})


def write_all(files: dict[Path, str | bytes]) -> None:
    """Commands make every file's content first, so that a refusal leaves nothing behind."""
    from ..symbolic.files import write_whole

    for path, content in files.items():
        write_whole(path, content)
        typer.echo(f"Wrote {path}", err=True)
