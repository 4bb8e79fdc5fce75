"""Quantile splines of disease progression against body mass index, in scikit-learn's diabetes data.

python examples/quantile_curves.py [FOLDER]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from greenkern.numeric import RegularizationNetwork
from greenkern.symbolic import green
from sklearn.datasets import load_diabetes


def main(folder):
    """The share of the observations below each curve."""
    X, y = load_diabetes(return_X_y=True, scaled=False)
    bmi = X[:, 2]
    grid = np.linspace(bmi.min(), bmi.max(), 200)
    figure, ax = plt.subplots(layout="constrained")
    ax.scatter(bmi, y, s=8, color="0.6")
    shares = {}
    for quantile in (0.1, 0.5, 0.9):
        model = RegularizationNetwork(kernel=green("D^2"), lam=1, loss="quantile", quantile=quantile)
        model.fit(bmi, y)
        ax.plot(grid, model.predict(grid), label=f"quantile {quantile}")
        shares[quantile] = np.mean(y < model.predict(bmi))
        print(f"quantile {quantile}: {shares[quantile]:.1%} of the observations lie below")
    ax.set(xlabel="body mass index", ylabel="progression")
    ax.legend()
    figure.savefig(Path(folder, "quantile_curves.png"))
    return shares


if __name__ == "__main__":
    main(*sys.argv[1:2] or ["."])
