"""Make the gallery page from the catalogue, with its picture and the one in the README.

python examples/gallery.py docs
"""

import inspect
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from greenkern.numeric import SVR
from greenkern.symbolic import catalogue, green
from greenkern.symbolic.rendering import tex

INTRODUCTION = """# Gallery

The entries of `greenkern.symbolic.catalogue`, at their default arguments. Each formula below was derived
from its penalty and checked by `green`. `python examples/gallery.py docs` writes this page.

On $\\mathbb{R}^d$, $r = |x - y|$. On the circle, $r = (x - y) \\bmod$ the period. On the sphere, $t$ is the
cosine of the angle between the points. The picture shows sections $G(\\cdot, y)$, with each parameter at 1.

![Sections of each kernel](gallery.png)
"""


def entry(name):
    make = getattr(catalogue, name)
    k = make()
    title = make.__doc__.partition(":")[0]
    arguments = ", ".join(f"{p.name}={p.default!r}" for p in inspect.signature(make).parameters.values())
    facts = [f"`catalogue.{name}({arguments})` on ${tex(k.domain)}$"]
    facts += [f"${tex(c)} = 0$" for c in k.penalty.where]
    facts += [f"null space $\\lbrace {tex(k.null_space)} \\rbrace$"] * bool(k.null_space)
    formulas = f"\\|f\\|^2 = {tex(k.penalty)}, \\qquad G = {tex(k.expr)}"
    return f"## {title}\n\n{', '.join(facts)}.\n\n```math\n{formulas}\n```\n"


def page():
    return "\n".join([INTRODUCTION, *map(entry, catalogue.__all__)])


def sections():
    figure, axes = plt.subplots(4, 4, figsize=(11, 8), layout="constrained")
    for name, ax in zip(catalogue.__all__, axes.flat, strict=False):
        getattr(catalogue, name)().plot(axes=(ax, None))
        ax.get_legend().remove()
        ax.set(title=name, xlabel="", ylabel="")
    for ax in axes.flat[len(catalogue.__all__) :]:
        ax.remove()
    return figure


def overview():
    k = green("D^2", on="[0, 1]", where=["f(0) = 0", "f(1) = 0"])
    random = np.random.default_rng(1)
    x = random.uniform(0, 1, 50)
    y = np.sin(3 * np.pi * x) * (1 - x / 2) + 0.15 * random.standard_normal(len(x))
    figure, axes = plt.subplots(1, 3, figsize=(11, 3.3), width_ratios=(1, 1, 1.4), layout="constrained")
    k.plot(axes=axes[:2])
    SVR(kernel=k, C=2000, epsilon=0.2).fit(x, y).plot(axes[2])
    axes[2].legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=4, frameon=False, fontsize="small")
    titles = (r"Penalty $\int_0^1 f''^2$, $f(0) = f(1) = 0$", "Its kernel", "An SVM with that kernel")
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title, parse_math=True)
    return figure


def main(folder):
    Path(folder, "gallery.md").write_text(page(), encoding="utf-8")
    sections().savefig(Path(folder, "gallery.png"), dpi=80)
    overview().savefig(Path(folder, "overview.png"), dpi=85)


if __name__ == "__main__":
    main(*sys.argv[1:2] or ["."])
