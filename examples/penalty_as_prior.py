"""The penalty decides what a fit does where there are no data.

Simulated observations of an oscillation about a level have a gap. The cubic spline, whose null space is
the straight lines, cuts across it. P = D (D^2 + w^2) leaves the oscillation free, and bridges it.

    python examples/penalty_as_prior.py [FOLDER]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from greenkern.numeric import RegularizationNetwork
from greenkern.symbolic import green


def truth(x):
    return 10 + np.sin(2 * np.pi * x) + 0.2 * x


def main(folder):
    """The largest error inside the gap, for each penalty."""
    random = np.random.default_rng(0)
    x = np.concatenate([random.uniform(0, 2, 50), random.uniform(3.5, 5.5, 50)])
    y = truth(x) + 0.2 * random.standard_normal(len(x))
    gap = np.linspace(2, 3.5, 100)
    figure, axes = plt.subplots(1, 2, figsize=(10, 3.6), sharey=True, layout="constrained")
    errors = {}
    for P, ax in zip(("D^2", "D*(D^2 + 4*pi^2)"), axes, strict=True):
        model = RegularizationNetwork(kernel=green(P), lam="reml").fit(x, y)
        ax.plot(gap, truth(gap), "k:", label="truth")
        model.plot(ax).set_title(f"P = {P}")
        errors[P] = np.abs(model.predict(gap) - truth(gap)).max()
        print(f"P = {P}: {model.edf_:.1f} degrees of freedom, largest error in the gap {errors[P]:.2f}")
    figure.savefig(Path(folder, "penalty_as_prior.png"))
    return errors


if __name__ == "__main__":
    main(*sys.argv[1:2] or ["."])
