"""A report as LaTeX tables, and as one HTML page with its plots drawn in SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jinja2

from ...symbolic.rendering import escape
from .report import STATUSES, Report, Result, short

WIDTH, HEIGHT, LEFT, BOTTOM, MARGIN = 360, 250, 52, 38, 10
FLOOR, CEILING = -18, 2  # decades beyond which distances are drawn at the edge
LISTED = 20  # failures on the page


@dataclass(frozen=True)
class Axis:
    """A map from [low, high] to pixels, with labelled ticks."""

    low: float
    high: float
    start: float
    stop: float
    decades: bool = False

    def __call__(self, value: float) -> float:
        share = min(max((value - self.low) / (self.high - self.low), 0), 1)
        return round(self.start + share * (self.stop - self.start), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        rough = (self.high - self.low) / 5
        unit = 10.0 ** math.floor(math.log10(rough))
        step = math.ceil(rough) if self.decades else min(m * unit for m in (1, 2, 5, 10) if m * unit >= rough)
        values = [i * step for i in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        return [(self(v), f"1e{v}" if self.decades else f"{v:.6g}") for v in values]


def padded(values: Sequence[float]) -> tuple[float, float]:
    low, high = min(values), max(values)
    pad = max(0.05 * (high - low), 1e-4 * max(abs(low), abs(high))) or 1.0
    return low - pad, high + pad


def decade(value: float | None) -> float:
    return CEILING if value is None else min(max(math.log10(value), FLOOR), CEILING) if value > 0 else FLOOR


def scatter(report: Report, claim: str) -> dict[str, Any]:
    """Distances against tolerances, on axes that all claims share."""
    measured = [r for r in report.results if r.distance is not None]
    top = max([-6, *(math.ceil(decade(v)) for r in measured for v in (r.distance, r.tolerance))])
    across, up = Axis(FLOOR, top, LEFT, WIDTH - MARGIN, True), Axis(FLOOR, top, HEIGHT - BOTTOM, MARGIN, True)
    dots = {
        (STATUSES.index(r.status), round(across(decade(r.tolerance))), round(up(decade(r.distance))))
        for r in measured
        if r.claim == claim
    }
    rarest_last = sorted(dots, key=lambda dot: (STATUSES[dot[0]] != "agrees", dot))
    return {"across": across, "up": up, "dots": [(STATUSES[i], u, v) for i, u, v in rarest_last]}


def overlay(result: Result) -> dict[str, Any]:
    """The two fits and the data."""
    curves = result.curves or {}
    across = Axis(*padded(curves["t"]), LEFT, WIDTH - MARGIN)
    up = Axis(*padded([*curves["a"], *curves["b"], *curves["y"]]), HEIGHT - BOTTOM, MARGIN)

    def pixels(first: str, second: str) -> list[tuple[float, float]]:
        return [(across(u), up(v)) for u, v in zip(curves[first], curves[second], strict=True)]

    lines = {side: " ".join(f"{u},{v}" for u, v in pixels("t", side)) for side in "ab"}
    return {"across": across, "up": up, "lines": lines, "data": pixels("x", "y")}


def scientific(value: float | None) -> str:
    mantissa, _, exponent = short(value).partition("e")
    return rf"${mantissa}\cdot 10^{{{int(exponent)}}}$" if exponent else mantissa


def _render(name: str, report: Report, options: dict[str, Any], **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or "", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
    return environment.get_template(name).render(report=report, statuses=STATUSES, **values)


def html(report: Report) -> str:
    worst = sorted((r for r in report.results if r.curves), key=lambda r: r.severity, reverse=True)
    routes = {
        c: list(dict.fromkeys(r.route for r in report.results if r.claim == c and r.route))
        for c in report.claims
    }
    failures = sorted(report.failures, key=lambda r: r.shrunk is None)[:LISTED]
    values = {"worst": worst, "routes": routes, "failures": failures, "size": (WIDTH, HEIGHT)}
    return _render(
        "report.html.jinja",
        report,
        {"autoescape": True},
        **values,
        scatter=scatter,
        overlay=overlay,
        short=short,
    )


def latex(report: Report, standalone: bool) -> str:
    marks = {"variable_start_string": "<<", "variable_end_string": ">>", "comment_start_string": "<#"}
    marks |= {"block_start_string": "<%", "block_end_string": "%>"}
    return _render(
        "report.tex.jinja", report, marks, standalone=standalone, escape=escape, scientific=scientific
    )
