"""The results of a campaign, and their one stored form: JSON, format 1."""

import json
import math
import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from ..case import FAMILIES, Case

__all__ = ["Report", "Result", "Tally"]

FORMAT = 1
STATUSES = ("proved", "agrees", "inconclusive", "refuted", "timeout", "crashed")
FAILURES = STATUSES[3:]


@dataclass(frozen=True)
class Result:
    """One claim on one case. A refuted one may have a `shrunk` case, and a few have `curves` to plot."""

    claim: str
    status: str
    distance: float | None
    tolerance: float | None
    route: str
    case: Case
    detail: str = ""
    shrunk: Case | None = None
    curves: dict[str, list[float]] | None = None

    @property
    def family(self) -> str:
        return self.case.recipe.family

    @property
    def failed(self) -> bool:
        return self.status in FAILURES

    @property
    def severity(self) -> tuple[int, float]:
        """Failures come above doubts, and those above agreement; then the share of the tolerance used."""
        used = (self.distance or 0) / self.tolerance if self.tolerance else 0.0
        return max(STATUSES.index(self.status), 1), used

    @property
    def reproduction(self) -> str:
        return (self.shrunk or self.case).reproduction(self.claim)

    def to_dict(self) -> dict[str, Any]:
        values = {"family": self.family} | {f.name: getattr(self, f.name) for f in fields(self)}
        return {
            name: value.to_dict() if isinstance(value, Case) else value
            for name, value in values.items()
            if value or name not in ("detail", "shrunk", "curves")
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Result":
        if stored["status"] not in STATUSES:
            raise ValueError(f"there is no status {stored['status']!r}")
        curves = stored.get("curves")
        return cls(
            str(stored["claim"]),
            stored["status"],
            finite(stored["distance"]),
            finite(stored["tolerance"]),
            str(stored["route"]),
            Case.from_dict(stored["case"]),
            str(stored.get("detail", "")),
            stored.get("shrunk") and Case.from_dict(stored["shrunk"]),
            curves and {name: [*map(float, values)] for name, values in curves.items()},
        )


def finite(value: Any) -> float | None:
    """JSON has no infinity and no NaN."""
    return float(value) if value is not None and math.isfinite(value) else None


def short(value: float | None) -> str:
    return "-" if value is None else f"{value:.0e}" if value else "0"


@dataclass(frozen=True)
class Tally:
    """How a group of results came out."""

    counts: Counter[str]
    median: float | None
    largest: float | None

    @classmethod
    def of(cls, results: Iterable[Result]) -> "Tally":
        results = list(results)
        distances = [r.distance for r in results if r.distance is not None]
        median = statistics.median(distances) if distances else None
        return cls(Counter(r.status for r in results), median, max(distances, default=None))

    @property
    def total(self) -> int:
        return self.counts.total()

    @property
    def held(self) -> int:
        return self.counts["proved"] + self.counts["agrees"]

    @property
    def failed(self) -> int:
        return sum(self.counts[status] for status in FAILURES)

    def __str__(self) -> str:
        counts = ", ".join(f"{self.counts[status]:,} {status}" for status in STATUSES if self.counts[status])
        if self.median is None:
            return counts or "no results"
        return f"{counts}; median distance {short(self.median)}, largest {short(self.largest)}"


@dataclass(frozen=True, repr=False)
class Report:
    """The results, in the order of their cases. `done` of the `planned` problems were run.

    It is true as a bool if nothing failed. `verify` makes one, and `from_json` reads a stored one.

    >>> report = Report.from_json('{"format": 1, "seed": 7, "planned": 0, "done": 0, "results": []}')
    >>> report.seed, report.failures
    (7, [])
    """

    seed: int
    results: tuple[Result, ...]
    planned: int
    done: int

    @property
    def failures(self) -> list[Result]:
        return [r for r in self.results if r.failed]

    def __bool__(self) -> bool:
        """Whether every problem was run, and none was refuted, crashed or hung."""
        return self.done == self.planned and not self.failures

    @property
    def claims(self) -> list[str]:
        return sorted(
            {r.claim for r in self.results}, key=lambda name: (not name.startswith("theorem"), name)
        )

    @property
    def families(self) -> list[str]:
        return sorted({r.family for r in self.results}, key=FAMILIES.index)

    def tally(self, claim: str | None = None, family: str | None = None) -> Tally:
        return Tally.of(r for r in self.results if claim in (None, r.claim) and family in (None, r.family))

    def __repr__(self) -> str:
        count = f"{self.done:,}" if self.done == self.planned else f"{self.done:,} of {self.planned:,}"
        return f"{count} problem{'s' * (self.planned != 1)}, seed {self.seed}: {self.tally()}"

    def json(self) -> str:
        """One result a line."""
        head = json.dumps({"format": FORMAT, "seed": self.seed, "planned": self.planned, "done": self.done})
        lines = ",\n".join(json.dumps(r.to_dict(), allow_nan=False) for r in self.results)
        return f'{head[:-1]}, "results": [\n{lines}\n]}}\n'

    @classmethod
    def from_json(cls, text: str | bytes) -> "Report":
        try:
            stored = json.loads(text)
            if stored["format"] != FORMAT:
                raise ValueError(f"its format is {stored['format']!r}, not {FORMAT}")
            results = tuple(map(Result.from_dict, stored["results"]))
            count = len({repr(r.case) for r in results})
            return cls(
                int(stored["seed"]),
                results,
                int(stored.get("planned", count)),
                int(stored.get("done", count)),
            )
        except KeyError as error:
            raise ValueError(
                f"this is not a report of greenkern verify: it lacks the field {error}"
            ) from error
        except (ValueError, TypeError, AttributeError, IndexError, OverflowError, RecursionError) as error:
            raise ValueError(f"this is not a report of greenkern verify: {error}") from error

    def latex(self, standalone: bool = True) -> str:
        """Tables by claim and by family: a whole document for pdflatex, or a fragment."""
        from .pages import latex

        return latex(self, standalone)

    def html(self) -> str:
        """One page that needs no other file: the tables, distances against tolerances, and the worst fits."""
        from .pages import html

        return html(self)
