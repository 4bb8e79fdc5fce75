"""From a table's columns to the points of a kernel's domain: numbers, dates, latitude and longitude."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..symbolic.domains import LINE, Sphere
from ..symbolic.symbols import s
from .table import Table

__all__ = ["Clock", "Inputs", "is_scale_free", "read_inputs"]

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800, "year": 31557600}
_LATITUDE, _LONGITUDE = (
    r"(?i)(^|[^a-z])lat(itude)?([^a-z]|$)",
    r"(?i)(^|[^a-z])(lon|long|lng|longitude)([^a-z]|$)",
)


@dataclass(frozen=True)
class Clock:
    """Dates as a number of units since the earliest."""

    dates: np.ndarray
    unit: str

    def count(self, dates: np.ndarray) -> np.ndarray:
        return (dates - self.dates.min()) / np.timedelta64(_SECONDS[self.unit], "s")

    @property
    def labels(self) -> np.ndarray:
        """The dates in ISO 8601, no finer than they need be."""
        exact = (u for u in ("D", "s", "us") if (self.dates.astype(f"datetime64[{u}]") == self.dates).all())
        return self.dates.astype(f"datetime64[{next(exact)}]").astype(str)

    def __str__(self) -> str:
        units = "years of 365.25 days" if self.unit == "year" else f"{self.unit}s"
        return f"{units} since {self.labels[self.dates.argmin()]}"


@dataclass(frozen=True)
class Inputs:
    """The points X and targets y, with each column as it was read and a line on how."""

    X: np.ndarray
    y: np.ndarray
    columns: dict[str, np.ndarray]
    clocks: dict[str, Clock]
    readings: dict[str, str]
    axes: list[str]  # the columns along the axes of a picture


def is_scale_free(kernel: Any) -> bool:
    """Whether a change in the unit of x only multiplies the penalty by a constant, which lam absorbs."""
    if isinstance(kernel, str) or kernel.family == "formula" or kernel.domain != LINE:
        return False
    penalty = kernel.penalty
    if penalty.where or penalty.plus or penalty.symbol is None:
        return False
    return not (s * penalty.symbol.diff(s) / penalty.symbol).cancel().has(s)


def read_inputs(
    table: Table,
    x: list[str],
    y: str,
    *,
    domain: Any,
    labelled: bool,
    time_unit: str | None,
    date_format: str | None,
    decimal: str | None,
) -> Inputs:
    """`labelled` says that y holds classes. A `time_unit` of None refuses dates."""
    numeric = [name for name in x if table.is_numeric(name)]
    if date_format and len(numeric) == len(x):  # dates such as 20240131 look like numbers
        numeric = x[1:]
    clocks = {}
    for name in (name for name in x if name not in numeric):
        dates = table.dates(name, date_format)
        if time_unit is None:
            raise ValueError(
                f"{name} holds dates, and this fit depends on the unit of time: "
                f"give --time-unit ({', '.join(_SECONDS)})"
            )
        clocks[name] = Clock(dates, time_unit)
    wanted = numeric + [y] * (not labelled or table.is_numeric(y))
    numbers = table.numbers(wanted, decimal) if wanted else {}
    values = numbers | {name: clock.count(clock.dates) for name, clock in clocks.items()}
    readings = {name: f"{column.min():.8g} to {column.max():.8g}" for name, column in values.items()}
    for name, clock in clocks.items():
        readings[name] += f", in {clock}"
    columns = numbers | {name: clock.labels for name, clock in clocks.items()}
    if labelled:
        classes, index = np.unique(numbers.get(y, table.cells[y]), return_inverse=True)
        names = [f"{label:.15g}" if y in numbers else label for label in classes]
        if len(names) > max(20, len(index) // 2):
            raise ValueError(f"this loss classifies, but {y} holds {len(names)} different values")
        columns[y], readings[y] = np.array(names)[index], f"classes {', '.join(names)}"
    X, axes = np.column_stack([values[name] for name in x]), x
    if isinstance(domain, Sphere) and len(x) == 2:
        from ..numeric.plotting import unit_vectors

        latitude, longitude = _angles(x, numbers)
        readings[latitude] += ", latitude in degrees"
        readings[longitude] += ", longitude in degrees"
        X, axes = unit_vectors(numbers[latitude], numbers[longitude]), [longitude, latitude]
    elif domain is not None and domain.dimension != len(x):
        raise ValueError(
            f"points of {domain.text} have {domain.dimension} coordinates, but --x names {len(x)}"
        )
    order = [*x, y]
    return Inputs(
        X, columns[y], {n: columns[n] for n in order}, clocks, {n: readings[n] for n in order}, axes
    )


def _angles(x: list[str], numbers: dict[str, np.ndarray]) -> tuple[str, str]:
    """The columns of latitude and longitude: by their names if these tell, otherwise in that order."""
    swapped = re.search(_LONGITUDE, x[0]) or re.search(_LATITUDE, x[1])
    latitude, longitude = x[::-1] if swapped else x
    for name, role, limit in ((latitude, "latitude", 90), (longitude, "longitude", 360)):
        if name not in numbers or np.abs(numbers[name]).max() > limit:
            raise ValueError(
                f"{name} is read as the {role}, so it must lie within {limit} degrees of 0: "
                "on the sphere give --x LATITUDE LONGITUDE"
            )
    return latitude, longitude
