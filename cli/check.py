"""greenkern check: test a formula as the Green function of a penalty."""

from pathlib import Path
from typing import Annotated

import typer

from .command import Status, check_outputs
from .problem import LOption, OnOption, PlusOption, POption, SetOption, WhereOption, derived, read_settings


def check(
    formula: Annotated[
        str, typer.Argument(metavar="FORMULA", help="In x <= y, in the distance r, or in t on the sphere.")
    ],
    P: POption = None,
    L: LOption = None,
    on: OnOption = None,
    where: WhereOption = None,
    plus: PlusOption = None,
    settings: SetOption = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the points and the parameters' values.")] = 0,
    latex: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the verdict as LaTeX.")] = None,
) -> None:
    """Test a formula, say from a paper, as the Green function of a penalty.

    It is compared modulo the null space, at several generic values of any parameters. A wrong formula gets
    a witness and, where that is simple, a diagnosis. Exits 0 if it holds, 1 if it is refuted, and 3 if the
    check is inconclusive.

    Example: `greenkern check "x*(1 - y)" -P D --on "[0, 1]" --where "f(0) = 0" "f(1) = 0"`
    """
    check_outputs(latex)
    kernel = derived(P, L, on, where, plus, settings)

    from ..symbolic.files import write_whole
    from ..symbolic.formulas.reading import parse_kernel
    from ..symbolic.text import parse_formula
    from ..verification import check_theorem_3_2

    values = {parse_formula(name): parse_formula(value) for name, value in read_settings(settings).items()}
    verdict = check_theorem_3_2(
        kernel, claimed=parse_kernel(formula, kernel.domain).xreplace(values), seed=seed
    )
    typer.echo(repr(verdict))
    if latex:
        write_whole(latex, verdict.latex())
    if not verdict:
        raise typer.Exit(Status.REFUTED if verdict.status == "refuted" else Status.INCONCLUSIVE)
