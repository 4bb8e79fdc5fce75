"""The command line: argument parsing and printing only. A command imports the layers that it needs."""

from importlib import import_module
from importlib.util import find_spec

import typer

from .command import Command

__all__ = ["app", "main"]

app = typer.Typer(
    help="Turn a smoothness penalty into its kernel, fit with it, and verify the result.",
    epilog='Example: greenkern derive "D^2" --on "[0, 1]"',
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _group() -> None:
    pass


for name in ("derive", "operator", "fit", "check", "verify"):
    if find_spec(f"{__name__}.{name}"):
        app.command(cls=Command)(getattr(import_module(f"{__name__}.{name}"), name))


def main() -> None:
    """Run `greenkern`."""
    app(prog_name="greenkern")
