"""greenkern operator"""

from typing import Annotated

import typer

from . import exports
from .command import check_outputs
from .problem import OnOption, SetOption, with_values


def operator(
    formula: Annotated[
        str, typer.Argument(metavar="FORMULA", help="A kernel in r, or in x and y for x <= y.")
    ],
    on: OnOption = None,
    settings: SetOption = None,
    steps: exports.StepsOption = False,
    latex: exports.LatexOption = None,
    fragment: exports.FragmentOption = False,
    markdown: exports.MarkdownOption = None,
) -> None:
    """Find the penalty whose kernel is a given formula.

    Example: `greenkern operator "(1 + a*r)*exp(-a*r)" --latex matern.tex`
    """
    check_outputs(latex, markdown)
    from ..symbolic import kernel

    given = with_values(kernel(formula, on=on or "R"), settings)
    penalty = given.penalty
    files = exports.derivation_files(given, latex, fragment, markdown)
    typer.echo(given.derivation if steps else penalty)
    exports.write_all(files)
