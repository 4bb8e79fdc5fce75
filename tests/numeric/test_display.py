"""What a model shows in a terminal and in Jupyter."""

from greenkern.numeric import SVR, RegularizationNetwork, display
from greenkern.symbolic import green


def test_the_kernel_takes_one_line():
    model = SVR(kernel=green("D", on="[0, 1]", where="f(0) = 0"), C=3)
    assert display.text(model) == "SVR(C=3, kernel=<integral(f'^2) on [0, 1], f(0) = 0>)"
    assert model.kernel.family == "interval"


def test_a_parameter_named_lambda_differs_from_lam():
    model = RegularizationNetwork(kernel=green("D + lambda"), lam=0.25).fit(range(6), [0, 1, 2, 2, 1, 0])
    shown = model._repr_latex_()
    assert r"{\tilde{\lambda}} = 0.25" in shown and r"\frac{e^{- \lambda" in shown
