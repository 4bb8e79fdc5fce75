"""The command line: argument parsing and printing only. A command imports the layers that it needs."""

import typer

from . import check, derive, fit, operator, verify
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


for command in (derive.derive, operator.operator, fit.fit, check.check, verify.verify):
    app.command(cls=Command)(command)


def main() -> None:
    """Run `greenkern`."""
    app(prog_name="greenkern")
