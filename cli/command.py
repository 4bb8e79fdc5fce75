"""What the commands share: how words are read, how bad input ends, and where output may go."""

import os
from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

__all__ = ["Command", "Status", "check_outputs", "option"]


class Status(IntEnum):
    """The exit codes."""

    SUCCESS = 0
    REFUTED = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3


class Command(TyperCommand):
    """A command whose arguments may start with a minus sign, and which refuses bad input in one message."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Read `-Laplacian` as a formula, and `--x a b` after the command's subject as `--x a --x b`."""
        known = {
            name: option
            for option in self.get_params(ctx)
            if isinstance(option, TyperOption)
            for name in (*option.opts, *option.secondary_opts)
        }
        options: list[str] = []
        arguments: list[str] = []
        repeated = None
        words = iter(args)
        for word in words:
            if word == "--":
                arguments += words
            elif word in known or word.startswith("--"):
                name = word.partition("=")[0]
                options.append(word)
                if word in known and not known[word].is_flag:
                    if (value := next(words, None)) is None:
                        return super().parse_args(ctx, options)  # it reports the missing value
                    options.append(value)
                has_subject = bool(arguments) or "-L" in options
                repeated = name if has_subject and name in known and known[name].multiple else None
            elif repeated:
                options += [repeated, word]
            else:
                arguments.append(word)
        return super().parse_args(ctx, [*options, "--", *arguments])

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ValueError, OSError, ModuleNotFoundError) as error:
            typer.echo(f"error: {error}", err=True)
            raise typer.Exit(Status.BAD_INPUT) from error


def option(panel: str, name: str, metavar: str, text: str) -> Any:
    """An option that takes a value, listed in a panel of the help."""
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def check_outputs(*outputs: Path | None, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace an input."""
    taken = [(path, "the input") for path in inputs if path]
    for path in filter(None, outputs):
        if path.is_dir():
            raise ValueError(f"{path} is a folder: give the name of a file to write")
        if not path.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise ValueError(f"cannot write {path}: permission denied")
        for other, role in taken:
            if path.resolve() == other.resolve() or (
                path.exists() and other.exists() and path.samefile(other)
            ):
                raise ValueError(f"{path} would overwrite {role}: choose another name")
        taken.append((path, "another output"))
