"""What a picture shows is what the model holds."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from greenkern.numeric import SVC, SVR, RegularizationNetwork
from greenkern.symbolic import green

plt.switch_backend("agg")
X = np.random.default_rng(0).uniform(size=(30, 3))
Y = np.sin(5 * X[:, :2]) + 0.3 * X[:, 2:]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_the_curve_its_tube_and_its_support_vectors():
    model = SVR(kernel=green("D^2"), C=100, epsilon=0.1).fit(X[:, 0], Y[:, 0])
    handles, labels = model.plot().get_legend_handles_labels()
    drawn = dict(zip(labels, handles, strict=True))
    assert drawn["fit"].get_ydata() == pytest.approx(model.predict(drawn["fit"].get_xdata()))
    x, edge = drawn["tube"].get_paths()[0].vertices.T
    assert abs(edge - model.predict(x)) == pytest.approx(0.1)
    assert list(drawn["support vectors"].get_offsets()[:, 0]) == list(X[model.support_, 0])


def test_each_output_has_its_curve_and_its_score():
    model = RegularizationNetwork(kernel=green("D^2")).fit(X[:, 0], Y)
    assert len(model.plot().lines) == 2
    assert [line.get_xdata()[0] for line in model.plot_score().lines[1::2]] == list(model.lam_)
    with pytest.raises(ValueError, match="no score"):
        RegularizationNetwork(lam=1).fit(X, Y).plot_score()


@pytest.mark.parametrize(("d", "label"), [(1, "decision function"), (2, "$x_2$"), (3, "points")])
def test_classifiers_in_each_dimension(d, label):
    assert SVC().fit(X[:, :d], (3 * X[:, 0]).astype(int)).plot().get_ylabel() == label


def test_many_inputs_give_fitted_against_observed():
    model = RegularizationNetwork(lam=0.1).fit(X, Y[:, 0])
    assert np.allclose(model.plot().collections[0].get_offsets().T, [Y[:, 0], model.predict(X)])
