"""The catalogue and the pictures of kernels, against textbook formulas."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from greenkern.symbolic import catalogue, green
from greenkern.symbolic.files import write_whole
from scipy import special, stats

plt.switch_backend("agg")


@pytest.mark.parametrize(("nu", "d"), [(0.5, 1), (1.25, 1), (1, 2), (2.5, 3)])
def test_matern_has_the_textbook_correlation(nu, d):
    k, origin = catalogue.matern(nu, 2, d), [0] * d
    correlation = float(k(origin, [0.7, *origin[1:]]) / k(origin, origin))
    assert correlation == pytest.approx(2 ** (1 - nu) / special.gamma(nu) * 1.4**nu * special.kv(nu, 1.4))


def test_gaussian_and_cauchy_are_the_densities():
    assert float(catalogue.gaussian(2)(1, 4)) == pytest.approx(stats.norm.pdf(3, scale=2))
    assert float(catalogue.cauchy(2)(1, 4)) == pytest.approx(stats.cauchy.pdf(3, scale=2))


@pytest.mark.parametrize(
    "call",
    [
        lambda: catalogue.spline(1.5),
        lambda: catalogue.sobolev(10**9),
        lambda: catalogue.matern(-1),
        lambda: catalogue.brownian_bridge("1], [2"),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(ValueError):
        call()


@pytest.mark.parametrize(
    ("make", "formula"),
    [
        (catalogue.brownian_motion, np.minimum),
        (lambda: green("D + 1000"), lambda x, y: np.exp(-1000 * abs(x - y)) / 2000),
        (lambda: green("D", on="[a, b]", where=["f(a) = 0"]), lambda x, y: np.minimum(x, y) - 1),
        (catalogue.thin_plate, lambda x, y: special.xlogy((x - y) ** 2, abs(x - y)) / (8 * np.pi)),
    ],
)
def test_sections_are_the_kernel(make, formula):
    left = make().plot().axes[0]
    low, high = left.get_xlim()
    x, section = left.lines[1].get_data()
    assert section == pytest.approx(formula(x, (low + high) / 2), rel=1e-6, abs=1e-12)
    assert np.mean(abs(section) > 0.05 * abs(section).max()) > 0.2  # the span suits the kernel
    plt.close("all")


def test_a_span_outside_the_domain_is_refused():
    with pytest.raises(ValueError, match="outside"):
        catalogue.brownian_bridge().plot(span=(0, 2))


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def disk_full(path, data):
        path.write_text("half")
        raise OSError("no space left")

    path = tmp_path / "k.tex"
    write_whole(path, "old")
    monkeypatch.setattr(type(path), "write_bytes", disk_full)
    with pytest.raises(OSError):
        write_whole(path, "new")
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
