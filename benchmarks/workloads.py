"""The rows of the benchmark. A contender takes the data and returns what is to be timed.

Libraries are imported inside the contenders, so that each process loads only its own. Kernels are derived
before the clock starts; validation, fitting and prediction are on the clock.
"""

import subprocess
import sys
from collections.abc import Callable
from decimal import Decimal, localcontext
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

OURS = "greenkern"
SVMS = {OURS: "greenkern.numeric", "scikit-learn": "sklearn.svm"}
if find_spec("sklearnex"):  # it is built for x86 only
    SVMS["scikit-learn-intelex"] = "sklearnex.svm"


class Row(NamedTuple):
    n: int
    data: Callable
    contenders: dict[str, Callable]
    tolerance: float
    target: float | None = None
    reference: Callable | None = None
    toy: int = 300


def friedman(n, d=8):
    rng = np.random.default_rng(0)
    U = rng.random((n, d))
    y = 10 * np.sin(np.pi * U[:, 0] * U[:, 1]) + 20 * (U[:, 2] - 0.5) ** 2 + 10 * U[:, 3] + 5 * U[:, 4]
    y += rng.normal(size=n)
    return (U - U.mean(0)) / U.std(0), (y - y.mean()) / y.std()


def signal(X):
    return np.sin(6 * X[:, 0]) * np.cos(3 * X[:, 1:].sum(axis=1))


def scattered(n, d=1):
    """Random points of the unit cube, sorted on the line because the peers insist."""
    rng = np.random.default_rng(0)
    X = rng.random((n, d))
    X = np.sort(X, axis=0) if d == 1 else X
    return X, signal(X) + 0.2 * rng.normal(size=n)


def on_sphere(n):
    X = np.random.default_rng(0).normal(size=(n, 3))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X, X[:, 0] * X[:, 1] + 0.2 * np.random.default_rng(1).normal(size=n)


def probes(X):
    """Up to 200 of the points, so that a row times the fit and not the prediction."""
    return X[:: max(10, len(X) // 200)]


@cache
def derived(name):
    from greenkern.symbolic import green

    return KERNELS[name][0](green) if name in KERNELS else name


KERNELS = {
    "cubic": (lambda green: green("D^2"), scattered, 1e-3),
    "matern": (lambda green: green("(D + 10)^2"), scattered, 1e-5),
    "periodic": (lambda green: green("D^2", on="circle(1)"), scattered, 1e-3),
    "fifth-order": (lambda green: green("D^3*(D^2 + 36)", on="[0, 1]", where=["f(0) = 0"]), scattered, 1e-9),
    "variable": (lambda green: green("(1 + x)*D", on="[0, 1]"), scattered, 0.1),
    "thin-plate": (lambda green: green(L="Laplacian^2", on="R^2"), partial(scattered, d=2), 0.1),
    "bessel": (lambda green: green(L="(25 - Laplacian)^2", on="R^2"), partial(scattered, d=2), 0.01),
    "matern-plane": (
        lambda green: green(L="(25 - Laplacian)^(5/2)", on="R^2"),
        partial(scattered, d=2),
        1e-5,
    ),
    "sphere": (lambda green: green(L="Laplacian^2", on="sphere"), on_sphere, 0.1),
}


def network(kernel, data, at=probes, answer=lambda model, Z: model.predict(Z), **options):
    from greenkern.numeric import RegularizationNetwork

    model, (X, y) = RegularizationNetwork(kernel=derived(kernel), **options), data
    return lambda: answer(model.fit(X, y), at(X))


def everywhere(X):
    """The data's own points: a fitted model has these values already, as celerite2 does."""
    return X


def all_but_one(X):
    """So that the function is evaluated, as the peers' splines are."""
    return X[1:]


def machine(module, kind, C, data):
    X, y = data
    model = getattr(import_module(module), kind)(C=C, gamma=1 / X.shape[1])
    if kind == "SVR":
        return lambda: model.fit(X, y).predict(X[:10])
    labels = (y > 0).astype(int)
    return lambda: model.fit(X, labels).decision_function(X[:10])


def prediction(module, data):
    X, y = data
    model, Z = import_module(module).SVR(gamma=1 / 8).fit(X, y), X[::-1] + 0.1
    return lambda: model.predict(Z)


def csaps_spline(data):
    from csaps import csaps

    x, y = data[0][:, 0], data[1]
    return lambda: csaps(x, y, x[1:], smooth=1 / (1 + 1e-3))


def scipy_spline(data):
    from scipy.interpolate import make_smoothing_spline

    x, y = data[0][:, 0], data[1]
    return lambda: make_smoothing_spline(x, y, lam=1e-3)(x[1:])


def scipy_gcv(data):
    """Its search is for lam in (0, n), so it is given x in units of the mean spacing."""
    from scipy.interpolate import make_smoothing_spline

    x, y = data[0][:, 0] * len(data[1]), data[1]
    return lambda: error(make_smoothing_spline(x, y)(probes(x)), probes(data[0]))


def error(values, Z):
    return np.sqrt(np.mean((values - signal(Z)) ** 2))


def fit_error(model, Z):
    """What is compared where the programs choose lam by different searches or criteria."""
    return error(model.predict(Z), Z)


def exact_spline(data):
    """The fitted values by Reinsch's equations, (R + lam Q'Q) c = Q'y and g = y - lam Q c, to 70 digits."""
    with localcontext(prec=70):
        x, y = (np.array([Decimal(v) for v in column.tolist()]) for column in (data[0][:, 0], data[1]))
        lam, h = Decimal(1e-3), np.diff(x)
        left, right = 1 / h[:-1], 1 / h[1:]
        middle, n = -left - right, len(x) - 2
        main = [*((h[:-1] + h[1:]) / 3 + lam * (left**2 + middle**2 + right**2)), 1, 1]
        near = [*(h[1:-1] / 6 + lam * (middle[:-1] * left[1:] + right[:-1] * middle[1:])), 0, 0]
        far, c = [*(lam * right[:-2] * left[2:]), 0, 0], [*np.diff(np.diff(y) / h), 0, 0]
        for i in range(n):
            a, b = near[i] / main[i], far[i] / main[i]
            main[i + 1] -= a * near[i]
            near[i + 1] -= a * far[i]
            main[i + 2] -= b * far[i]
            c[i + 1] -= a * c[i]
            c[i + 2] -= b * c[i]
        for i in reversed(range(n)):
            c[i] = (c[i] - near[i] * c[i + 1] - far[i] * c[i + 2]) / main[i]
        slopes = np.diff(np.array([0, *c[:n], 0])) / h
        return (y - lam * np.diff(np.array([0, *slopes, 0]))).astype(float)[1:]


def celerite(data):
    """The kernel of (D + 10)^2 is (1 + 10 r) exp(-10 r) / 4000, so lam = 1e-5 is a noise variance of 0.04."""
    from celerite2 import GaussianProcess, terms

    x, y, term = data[0][:, 0], data[1], terms.Matern32Term(sigma=1, rho=3**0.5 / 10, eps=1e-4)
    return lambda: GaussianProcess(term, t=x, diag=0.04).predict(y)


def libsvm_precomputed(data):
    from sklearn.svm import SVR

    X, y = data
    gram = np.empty((len(X), len(X)))
    for row, point in zip(gram, X[:, 0], strict=True):
        row[:] = (1 + (r := 10 * abs(X[:, 0] - point))) * np.exp(-r)
    return lambda: SVR(kernel="precomputed").fit(gram, y).predict(probes(gram))


def green_svr(data, answer=lambda model, Z: model.predict(Z)):
    from greenkern.numeric import SVR

    model, (X, y) = SVR(kernel=derived("matern"), C=4000), data
    return lambda: answer(model.fit(X, y), probes(X))


def kernel_ridge(data):
    from sklearn.kernel_ridge import KernelRidge

    return lambda: KernelRidge(kernel="rbf", gamma=1 / 8, alpha=0.1).fit(*data).predict(probes(data[0]))


def rbf_interpolator(data):
    """Its kernel is r^2 log r, which is 8 pi times the Green function."""
    from scipy.interpolate import RBFInterpolator

    return lambda: RBFInterpolator(*data, smoothing=8 * np.pi * 0.1)(probes(data[0]))


def himalaya(data):
    from himalaya.kernel_ridge import KernelRidgeCV

    model = KernelRidgeCV(alphas=np.logspace(-5, 2, 30), kernel="rbf", kernel_params={"gamma": 5.0})
    return lambda: fit_error(model.fit(*data), probes(data[0]))


def first_fit(module, data):
    code = (
        f"import numpy as np; from {module} import SVR;"
        f"X = np.random.default_rng(0).random(({len(data[1])}, 8));"
        "print(*SVR().fit(X, X.sum(axis=1)).predict(X[:5]))"
    )
    return lambda: np.array(subprocess.check_output([sys.executable, "-c", code]).split(), float)


def stationarity(data, model, Z):
    """The largest y - g - lam beta at some of the points, with g evaluated afresh."""
    beta = np.zeros(len(data[1]))
    beta[model.support_] = model.dual_coef_
    return np.max(abs(probes(data[1]) - model.predict(Z) - model.lam_ * probes(beta)))


def solved(kernel, data):
    return network(kernel, data, answer=partial(stationarity, data), lam=KERNELS[kernel][2])


def relative_gap(model, Z):
    return model.gap_ / len(model.y_fit_)


def method(kernel, name, data):
    """Fit, and then predict, with or without bands, or differentiate, at as many points as were fitted."""
    X = data[0]
    order = (1,) + (0,) * (X.shape[1] - 1)
    at = {"predict": {}, "std": {"return_std": True}, "derivative": {"order": order}}[name]

    def answer(model, Z):
        (model.derivative if name == "derivative" else model.predict)(X[::-1], **at)
        return stationarity(data, model, Z)

    return network(kernel, data, answer=answer, lam=KERNELS[kernel][2])


def with_loss(kernel, loss, data):
    X, y = data
    y = np.sign(y) if loss in ("hinge", "squared_hinge", "logistic") else y
    return network(kernel, (X, y), answer=relative_gap, lam=KERNELS[kernel][2], loss=loss)


def alone(n, data, contender, tolerance=1e-6):
    """A row with no peer. Its answer is a defect, which should be 0."""
    return Row(n, data, {OURS: contender}, tolerance, reference=lambda data: 0.0)


def svms(contender, *options):
    return {name: partial(contender, module, *options) for name, module in SVMS.items()}


ROWS = {}
for kind in "SVR", "SVC":
    for C in 1, 100:
        for n, d, target in (200, 8, 2), (2000, 8, 5), (20_000, 8, 5), (5000, 256, 2):
            row = Row(n, partial(friedman, d=d), svms(machine, kind, C), 0.02, target)
            ROWS[f"{kind.lower()}/C={C}/d={d}/{n}"] = row
ROWS |= {
    "svm-predict": Row(20_000, friedman, svms(prediction), 0.02, 3),
    "spline": Row(
        10**6,
        scattered,
        {
            OURS: partial(network, "cubic", at=all_but_one, lam=1e-3),
            "csaps": csaps_spline,
            "SciPy": scipy_spline,
        },
        1e-10,
        10,
        exact_spline,
    ),
    "gcv": Row(
        10**4, scattered, {OURS: partial(network, "cubic", answer=fit_error), "SciPy": scipy_gcv}, 0.05, 100
    ),
    "matern": Row(
        10**6,
        scattered,
        {
            OURS: partial(network, "matern", at=everywhere, lam=1e-5, fit_intercept=False),
            "celerite2": celerite,
        },
        1e-6,
        3,
    ),
    "green-svr": Row(20_000, scattered, {OURS: green_svr, "LIBSVM": libsvm_precomputed}, 0.02, 50),
    "ridge": Row(
        10**4,
        friedman,
        {
            OURS: partial(network, "rbf", lam=0.1, gamma=1 / 8, fit_intercept=False),
            "KernelRidge": kernel_ridge,
        },
        1e-9,
        4,
    ),
    "thin-plate": Row(
        10**4,
        partial(scattered, d=2),
        {OURS: partial(network, "thin-plate", lam=0.1), "RBFInterpolator": rbf_interpolator},
        1e-9,
        4,
    ),
    "choose-lam": Row(
        2000,
        partial(scattered, d=2),
        {
            OURS: partial(network, "rbf", answer=fit_error, gamma=5.0, fit_intercept=False),
            "himalaya": himalaya,
        },
        0.02,
        15,
    ),
    "first-fit": Row(
        200, friedman, {name: partial(first_fit, SVMS[name]) for name in list(SVMS)[:2]}, 0.02, 0.5
    ),
    "scale/svr": alone(10**6, scattered, partial(green_svr, answer=relative_gap)),
    "scale/spline": alone(10**7, scattered, partial(solved, "cubic")),
    "scale/thin-plate": alone(10**5, partial(scattered, d=2), partial(solved, "thin-plate")),
    "scale/matern": alone(10**5, partial(scattered, d=2), partial(solved, "matern-plane")),
}
for name in "predict", "std", "derivative":
    for n in 10**3, 10**4, 10**5, 10**6:
        ROWS[f"scaling/{name}/{n}"] = alone(n, scattered, partial(method, "cubic", name))
for kernel, (_, data, _) in KERNELS.items():
    n = 10**5 if data is scattered and kernel != "variable" else 2000
    for name in ["predict", "std"] + ["derivative"] * (
        kernel not in ("variable", "thin-plate", "bessel", "sphere")
    ):
        ROWS[f"family/{kernel}/{name}"] = alone(n, data, partial(method, kernel, name))
    for loss in "epsilon_insensitive", "huber", "quantile", "hinge", "squared_hinge", "logistic":
        ROWS[f"family/{kernel}/{loss}"] = alone(n, data, partial(with_loss, kernel, loss))
