"""The options that state a problem, shared by the commands."""

from typing import TYPE_CHECKING, Annotated

from .command import option

if TYPE_CHECKING:
    from ..symbolic import Kernel

__all__ = [
    "OnOption",
    "LOption",
    "POption",
    "PlusOption",
    "SetOption",
    "WhereOption",
    "derived",
    "read_settings",
    "with_values",
]


POption = Annotated[
    list[str] | None,
    option(
        "Problem",
        "-P",
        "OPERATOR...",
        "The penalty is the sum of the integrals of (P f)^2 over these operators.",
    ),
]
LOption = Annotated[
    str | None, option("Problem", "-L", "OPERATOR", "The operator P*P itself, in place of P.")
]
OnOption = Annotated[
    str | None,
    option("Problem", "--on", "DOMAIN", "R (the default), R^d, [a, b], [a, oo), circle(period) or sphere."),
]
WhereOption = Annotated[
    list[str] | None, option("Problem", "--where", "CONDITION...", 'Constraints, as in "f(0) = 0".')
]
PlusOption = Annotated[
    list[str] | None, option("Problem", "--plus", "TERM...", 'Added terms, as in "f(0)^2".')
]
SetOption = Annotated[
    list[str] | None, option("Problem", "--set", "NAME=VALUE...", "Values of parameters, as in a=2.")
]


def read_settings(settings: list[str] | None) -> dict[str, str]:
    """The text of the value that `--set` gives to each name."""
    values: dict[str, str] = {}
    for setting in settings or ():
        name, _, value = (part.strip() for part in setting.partition("="))
        if not name or not value:
            raise ValueError(f"--set takes NAME=VALUE, as in a=2, not {setting!r}")
        if name in values:
            raise ValueError(f"--set gives {name} twice")
        values[name] = value
    return values


def with_values(kernel: "Kernel", settings: list[str] | None) -> "Kernel":
    """The kernel with the values of `--set` for its parameters."""
    return kernel.subs(read_settings(settings)) if settings else kernel


def derived(
    P: list[str] | None,
    L: str | None,
    on: str | None,
    where: list[str] | None,
    plus: list[str] | None,
    settings: list[str] | None,
) -> "Kernel":
    """The kernel of the problem that the options state."""
    if bool(P) == (L is not None):
        raise ValueError('give the penalty either by its operators P, as in "D^2", or by -L')
    from ..symbolic import green

    operators = P[0] if P and len(P) == 1 else P or None
    return with_values(green(operators, on or "R", L=L, where=where or (), plus=plus or ()), settings)
