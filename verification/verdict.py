"""The outcome of one check: two computations, how far apart they came out, and how far they may."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import sympy as sp

from ..symbolic.derivation import Derivation, Equation, Step, Tex, Text

__all__ = ["CAP", "Status", "Verdict", "decide", "remarked", "rounded"]

Status = Literal["proved", "agrees", "refuted", "inconclusive"]

CAP = 1e-7  # agreement within a wider tolerance counts for nothing


def decide(distance: float, tolerance: float) -> Status:
    """Refuted beyond the tolerance; otherwise agreement, if the tolerance is at most `CAP`."""
    if distance > tolerance:
        return "refuted"
    return "agrees" if distance <= tolerance <= CAP else "inconclusive"


def rounded(value: float, digits: int = 6) -> sp.Expr:
    """A measured number, for display."""
    return sp.Float(value, digits) if value else sp.S.Zero


@dataclass(frozen=True, repr=False)
class Verdict:
    """Whether a claim held on one instance. True as a bool when `status` is "proved" or "agrees".

    `distance` is the largest difference between the two sides, relative to the size of y, and `tolerance`
    is what rounding and discretisation can explain. `route` says which two computations met and what they
    share. `fits` holds the two fitted functions, and `X`, `y` the data. A proof also has its `bound`.

    >>> from greenkern.symbolic import green
    >>> from greenkern.verification import check_theorem_3_2
    >>> verdict = check_theorem_3_2(green("D + 1"), loss="epsilon_insensitive")
    >>> verdict.status, bool(verdict), verdict.distance <= verdict.tolerance < 1e-9
    ('agrees', True, True)
    """

    claim: str
    status: Status
    distance: float
    tolerance: float
    route: str
    fits: tuple[Callable[[Any], Any], ...] = field(default=(), compare=False)
    detail: str = ""
    bound: float | None = None
    witness: Any = None
    X: Any = field(default=None, compare=False)
    y: Any = field(default=None, compare=False)
    steps: Callable[[], Sequence[Step]] = field(default=tuple, compare=False)

    @classmethod
    def of(cls, claim: str, distance: float, tolerance: float, route: str, **rest: Any) -> "Verdict":
        """The verdict whose status follows from the distance and the tolerance."""
        return cls(claim, decide(distance, tolerance), float(distance), float(tolerance), route, **rest)

    def __bool__(self) -> bool:
        return self.status in ("proved", "agrees")

    @property
    def title(self) -> str:
        """The claim's name in words: theorem_3_2 is Theorem 3.2."""
        first, *rest = self.claim.split("_")
        return f"{first} {('.' if first == 'theorem' else ' ').join(rest)}".strip().capitalize()

    def __repr__(self) -> str:
        import textwrap

        rows = {
            "distance": f"{self.distance:.1e}" if math.isfinite(self.distance) else "",
            "tolerance": f"{self.tolerance:.1e}" if math.isfinite(self.tolerance) else "",
            "bound": "" if self.bound is None else f"{self.bound:.1e}",
            "route": self.route,
            "detail": self.detail,
            "witness": "" if self.witness is None else str(self.witness),
        }
        lines = (
            textwrap.fill(text, 100, initial_indent=f"  {name:<11}", subsequent_indent=" " * 13)
            for name, text in rows.items()
            if text
        )
        return "\n".join([f"{self.title}: {self.status}", *lines])

    def _repr_latex_(self) -> str:
        from ..symbolic.rendering import escape, tex

        line = rf"\text{{{escape(self.title)}: }}\textbf{{{self.status}}}"
        if math.isfinite(self.distance + self.tolerance):
            distance, tolerance = (tex(rounded(v, 2)) for v in (self.distance, self.tolerance))
            line += rf",\quad \text{{distance }} {distance},\quad \text{{tolerance }} {tolerance}"
        return f"${line}$"

    @property
    def derivation(self) -> Derivation:
        """The statement as it holds, this instance worked through, and the outcome."""
        outcome: list[Text | Equation] = [Text(self.route)]
        if math.isfinite(self.distance + self.tolerance):
            sizes = rounded(self.distance, 2), rounded(self.tolerance, 2)
            outcome.append(Equation(Tex(r"\text{distance}"), sizes[0]))
            outcome.append(Equation(Tex(r"\text{tolerance}"), sizes[1]))
        outcome += [Text(self.detail)] * bool(self.detail) + ([self.witness.text] if self.witness else [])
        return Derivation(self.title, (*self.steps(), Step(f"Verdict: {self.status}", outcome)))

    def latex(self, standalone: bool = True) -> str:
        """A whole document for pdflatex, or a fragment to paste into one."""
        return self.derivation.latex(standalone)


def remarked(verdict: Verdict, remark: str) -> Verdict:
    return replace(verdict, detail=f"{verdict.detail} {remark}".strip())
