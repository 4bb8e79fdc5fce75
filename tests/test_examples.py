"""The scripts in examples/ run, and show what they say they show."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parent.parent
plt.switch_backend("agg")


def main_of(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["main"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_errors_fall_at_about_the_theoretical_rate(tmp_path):
    slopes = main_of("consistency")(tmp_path, sizes=(25, 200, 1600), repeats=4)
    assert list(slopes.values()) == pytest.approx([-0.4, -0.4], abs=0.15)


def test_the_matching_penalty_bridges_the_gap(tmp_path):
    cubic, matching = main_of("penalty_as_prior")(tmp_path).values()
    assert matching < cubic / 4


def test_quantile_curves_split_the_data(tmp_path):
    shares = main_of("quantile_curves")(tmp_path)
    assert list(shares.values()) == pytest.approx(list(shares), abs=0.02)


def test_the_thin_plate_svm_tells_irises_apart(tmp_path):
    assert main_of("thin_plate_classifier")(tmp_path) > 0.9


def test_the_gallery_is_current(tmp_path):
    main_of("gallery")(tmp_path)
    made, kept = ((folder / "gallery.md").read_text("utf-8") for folder in (tmp_path, ROOT / "docs"))
    assert made == kept, "run: python examples/gallery.py docs"
