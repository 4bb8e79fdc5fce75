"""greenkern fit"""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from . import exports
from .command import Status, check_outputs, option
from .problem import LOption, OnOption, PlusOption, POption, SetOption, WhereOption, derived, with_values

_CLASSIFYING = ("hinge", "squared_hinge", "logistic")
_NAMED = ("rbf", "linear", "poly")
_CRITERIA = ("gcv", "reml", "loo", "cv")
_OWNERS = {"epsilon": "epsilon_insensitive", "delta": "huber", "quantile": "quantile"}

Loss = Literal["squared", "epsilon_insensitive", "huber", "quantile", "hinge", "squared_hinge", "logistic"]
Unit = Literal["second", "minute", "hour", "day", "week", "year"]


def fit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A text table with a header, such as CSV.")],
    x: Annotated[
        list[str], option("Table", "--x", "COLUMN...", "Inputs: numbers, dates, or latitude and longitude.")
    ],
    y: Annotated[str, option("Table", "--y", "COLUMN", "The column to predict.")],
    time_unit: Annotated[
        Unit | None,
        option("Table", "--time-unit", "UNIT", "For dates: second, minute, hour, day, week or year."),
    ] = None,
    date_format: Annotated[
        str | None, option("Table", "--date-format", "FORMAT", "For ambiguous dates, as in %d/%m/%Y.")
    ] = None,
    decimal: Annotated[
        Literal[".", ","] | None,
        option("Table", "--decimal", "MARK", "For ambiguous numbers: a point or a comma."),
    ] = None,
    encoding: Annotated[
        str | None, option("Table", "--encoding", "NAME", "For text that is not Unicode, as in cp1252.")
    ] = None,
    P: POption = None,
    L: LOption = None,
    formula: Annotated[
        str | None,
        option("Problem", "--kernel", "FORMULA", "In place of a penalty: a formula, rbf, linear or poly."),
    ] = None,
    on: OnOption = None,
    where: WhereOption = None,
    plus: PlusOption = None,
    settings: SetOption = None,
    loss: Annotated[
        Loss,
        option(
            "Model",
            "--loss",
            "NAME",
            "squared (the default), epsilon_insensitive, huber, quantile; "
            "for classes hinge, squared_hinge, logistic.",
        ),
    ] = "squared",
    lam: Annotated[
        str | None,
        option("Model", "--lam", "VALUE", "The penalty's weight, or gcv (the default), reml, loo or cv."),
    ] = None,
    edf: Annotated[
        float | None, option("Model", "--edf", "NUMBER", "Set lam by the degrees of freedom.")
    ] = None,
    epsilon: Annotated[float | None, option("Model", "--epsilon", "NUMBER", "The tube's half width.")] = None,
    delta: Annotated[float | None, option("Model", "--delta", "NUMBER", "Huber's threshold.")] = None,
    quantile: Annotated[float | None, option("Model", "--quantile", "NUMBER", "The quantile to fit.")] = None,
    out: Annotated[Path | None, option("Output", "--out", "FILE", "Write the predictions as CSV.")] = None,
    plot: exports.PlotOption = None,
    verify: Annotated[
        bool,
        typer.Option(
            "--verify", help="Check both theorems on a sample of the rows.", rich_help_panel="Output"
        ),
    ] = False,
) -> None:
    """Fit a table's columns with a penalty or a kernel.

    The fit minimises the sum of the losses plus lam times the penalty. With no penalty or kernel given,
    it is a cubic or thin-plate spline.

    Example: `greenkern fit data.csv --x time --y level -P "D^2" --out fitted.csv --plot fitted.png`
    """
    check_outputs(out, plot, inputs=[file])
    exports.prepare_plot(plot)
    if len({*x, y}) <= len(x):
        raise ValueError("--x and --y must name different columns")
    if verify and _weight(lam or "gcv") == 0:
        raise ValueError("--verify needs a positive lam: the theorems take C = 1/(2 lam)")
    model = _model(loss, lam, edf, epsilon=epsilon, delta=delta, quantile=quantile)
    from ..symbolic.rendering import labelled
    from . import results
    from .inputs import is_scale_free, read_inputs
    from .table import read_table

    table = read_table(file, [*x, y], encoding)
    kernel = _kernel(formula, P, L, on or ("R" if len(x) == 1 else f"R^{len(x)}"), where, plus, settings)
    if verify and isinstance(kernel, str):
        raise ValueError('--verify needs a penalty or a formula, such as --kernel "exp(-r^2/2)"')
    is_given = lam not in (None, *_CRITERIA) and float(lam) > 0
    inputs = read_inputs(
        table,
        x,
        y,
        domain=getattr(kernel, "domain", None),
        labelled=loss in _CLASSIFYING,
        time_unit=time_unit or ("day" if is_scale_free(kernel) and not is_given else None),
        date_format=date_format,
        decimal=decimal,
    )
    if time_unit and not inputs.clocks:
        raise ValueError(
            "--time-unit is for dates, but --x holds numbers; if they are dates, give --date-format"
        )
    model.set_params(kernel=kernel).fit(inputs.X, inputs.y)
    fitted = model.predict(inputs.X)
    skipped = f" ({table.skipped} with an empty cell skipped)" if table.skipped else ""
    facts = [
        ("rows", f"{len(fitted)}{skipped}"),
        *((f"{'y' if name == y else 'x'}: {name}", reading) for name, reading in inputs.readings.items()),
        _problem(kernel),
        *results.summary(model, inputs, fitted),
    ]
    typer.echo(labelled(facts))
    files: dict[Path, str | bytes] = {out: results.predictions(model, inputs, fitted)} if out else {}
    if plot:
        files[plot] = exports.picture(results.figure(model, inputs, y), plot)
    size, verdicts = results.verdicts(model, inputs) if verify else (0, [])
    if verify:
        typer.echo("\n".join([f"\nOn a sample of {size} rows:", *map(repr, verdicts)]))
    exports.write_all(files)
    if any(verdict.status == "refuted" for verdict in verdicts):
        raise typer.Exit(Status.REFUTED)


def _model(loss: str, lam: str | None, edf: float | None, **shape: Any) -> Any:
    """The estimator, still without its kernel."""
    given = {name: value for name, value in shape.items() if value is not None}
    for name in given:
        if loss != _OWNERS[name]:
            raise ValueError(f"--{name} belongs to --loss {_OWNERS[name]}")
    if lam is not None and edf is not None:
        raise ValueError("give --lam or --edf, not both")
    weight = _weight(lam or "gcv")
    from ..numeric import SVC, RegularizationNetwork

    if loss not in _CLASSIFYING:
        return RegularizationNetwork(lam=weight, edf=edf, loss=loss, **given)
    if edf is not None or weight in (0, "reml", "loo"):
        raise ValueError("a classifier takes a positive --lam, or chooses it by cross-validation")
    return SVC(C="cv" if isinstance(weight, str) else 1 / (2 * weight), loss=loss)


def _weight(lam: str) -> Any:
    try:
        if lam in _CRITERIA or 0 <= float(lam) < math.inf:
            return lam if lam in _CRITERIA else float(lam)
    except ValueError:
        pass
    raise ValueError(f"--lam takes a number, 0 or more, or one of {', '.join(_CRITERIA)}, not {lam!r}")


def _kernel(formula: str | None, P: Any, L: Any, on: str, where: Any, plus: Any, settings: Any) -> Any:
    if formula is None:
        return derived(P or (None if L else [_spline(on)]), L, on, where, plus, settings)
    if P or L or where or plus:
        raise ValueError("give --kernel or a penalty (-P, -L, --where, --plus), not both")
    if formula in _NAMED:
        if settings or not on.startswith("R"):
            raise ValueError(f"--kernel {formula} takes no --set or --on: write the kernel as a formula")
        return formula
    from ..symbolic import kernel

    given = kernel(formula, on=on)
    if given.expr.free_symbols <= set(given.parameters):  # a name such as "matern" would pass for a constant
        raise ValueError(
            f'--kernel takes {", ".join(_NAMED)} or a formula such as "exp(-r/l)", not a constant'
        )
    return with_values(given, settings)


def _spline(on: str) -> str:
    """Second derivatives, or the lowest higher order that has a kernel in this dimension."""
    from ..symbolic.domains import Sphere
    from ..symbolic.text.problems import parse_domain

    domain = parse_domain(on)
    if isinstance(domain, Sphere):
        return "Laplacian"
    return "D^2" if domain.dimension == 1 else f"Grad^{max(2, domain.dimension // 2 + 1)}"


def _problem(kernel: Any) -> tuple[str, str]:
    from ..symbolic.rendering import headline

    if isinstance(kernel, str):
        return "kernel", kernel
    return "kernel" if kernel.family == "formula" else "penalty", headline(kernel)
