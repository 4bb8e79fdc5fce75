"""An SVM with the thin-plate kernel, which has no width to tune, on two measurements of Fisher's irises.

The null space {1, x1, x2} is free, so the dual has three equality constraints.

    python examples/thin_plate_classifier.py [FOLDER]
"""

import sys
from pathlib import Path

from greenkern.numeric import SVC
from greenkern.symbolic import catalogue
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score


def main(folder):
    """The cross-validated accuracy."""
    iris = load_iris()
    X, y = iris.data[:, 2:], iris.target_names[iris.target]
    model = SVC(kernel=catalogue.thin_plate(), C=10)
    accuracy = cross_val_score(model, X, y).mean()
    print(f"cross-validated accuracy {accuracy:.2f}")
    ax = model.fit(X, y).plot()
    ax.set(xlabel=iris.feature_names[2], ylabel=iris.feature_names[3])
    ax.figure.savefig(Path(folder, "thin_plate_classifier.png"))
    return accuracy


if __name__ == "__main__":
    main(*sys.argv[1:2] or ["."])
