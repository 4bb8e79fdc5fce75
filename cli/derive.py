"""greenkern derive"""

from typing import Annotated

import typer

from . import exports
from .command import check_outputs
from .problem import LOption, OnOption, PlusOption, POption, SetOption, WhereOption, derived


def derive(
    operators: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="P...", help="Operators P, or the penalty written out in f.", show_default=False
        ),
    ] = None,
    P: POption = None,
    L: LOption = None,
    on: OnOption = None,
    where: WhereOption = None,
    plus: PlusOption = None,
    settings: SetOption = None,
    steps: exports.StepsOption = False,
    latex: exports.LatexOption = None,
    fragment: exports.FragmentOption = False,
    markdown: exports.MarkdownOption = None,
    plot: exports.PlotOption = None,
) -> None:
    """Derive the kernel of a penalty, and check it.

    Example: `greenkern derive "D^2" --on "[0, 1]" --where "f(0) = 0" "f'(0) = 0" --latex beam.tex`
    """
    check_outputs(latex, markdown, plot)
    exports.prepare_plot(plot)
    kernel = derived([*(operators or ()), *(P or ())], L, on, where, plus, settings)
    files = exports.derivation_files(kernel, latex, fragment, markdown)
    if plot:
        files[plot] = exports.picture(kernel.plot(), plot)
    typer.echo(kernel.derivation if steps else kernel)
    exports.write_all(files)
