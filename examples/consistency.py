"""Consistency as an experiment: the error of a fit falls as the number of observations grows.

With the penalty integral(f''^2) and lam growing like n^(1/5), the root mean square error of the smoothing
spline should fall about as n^(-2/5), or faster for a very smooth function. A plot shows a trend; it is
not a proof.

    python examples/consistency.py [FOLDER]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from greenkern.numeric import RegularizationNetwork
from greenkern.symbolic import green

NOISE = 0.3


def truth(x):
    return np.sin(2 * np.pi * x) + x**2


def error(loss, n, random):
    x = random.uniform(0, 1, n)
    y = truth(x) + NOISE * random.standard_normal(n)
    model = RegularizationNetwork(kernel=green("D^2", on="[0, 1]"), lam=5e-4 * n**0.2, loss=loss).fit(x, y)
    grid = np.linspace(0, 1, 201)
    return np.sqrt(np.mean((model.predict(grid) - truth(grid)) ** 2))


def main(folder, sizes=(25, 100, 400, 1600, 6400), repeats=10):
    """The slope of log error against log n, for each loss."""
    random = np.random.default_rng(0)
    figure, ax = plt.subplots(layout="constrained")
    slopes = {}
    for loss in ("squared", "epsilon_insensitive"):
        errors = [np.mean([error(loss, n, random) for _ in range(repeats)]) for n in sizes]
        slopes[loss] = np.polyfit(np.log(sizes), np.log(errors), 1)[0]
        ax.loglog(sizes, errors, "o-", label=f"{loss}: slope {slopes[loss]:.2f}")
        print(f"{loss}: error {errors[0]:.3f} at n = {sizes[0]}, {errors[-1]:.3f} at n = {sizes[-1]}")
    ax.loglog(sizes, errors[0] * (np.array(sizes) / sizes[0]) ** -0.4, "k:", label="slope -2/5")
    ax.set(xlabel="n", ylabel="root mean square error")
    ax.legend()
    figure.savefig(Path(folder, "consistency.png"))
    return slopes


if __name__ == "__main__":
    main(*sys.argv[1:2] or ["."])
