from dataclasses import replace

import numpy as np
import pytest
from greenkern.symbolic import green, kernel
from greenkern.verification import RegularizationOperator, Verdict, check_theorem_3_1, check_theorem_3_2
from greenkern.verification.losses import LOSSES
from greenkern.verification.machine import fit_svm
from scipy.interpolate import make_smoothing_spline
from sklearn.svm import SVR

KERNELS = {
    "line": lambda: green("(D + 1)^2"),
    "halfline": lambda: green("D + 1", on="[0, oo)"),
    "interval": lambda: green("D^2", on="[0, 1]", where=["f(0) = 0"], plus=["integral(f)^2"]),
    "circle": lambda: green("D^2", on="circle(2*pi)"),
    "variable": lambda: green("x*D", on="[1, 2]"),
    "radial": lambda: green(L="Laplacian^2", on="R^2"),
    "pseudo": lambda: green(L="(-Laplacian)^(3/4)"),
    "sphere": lambda: green(L="Laplacian*(Laplacian + 2)", on="sphere"),
    "formula": lambda: kernel("exp(-r^2)", on="R^2"),
}
BRIDGE = {"P": "D", "on": "[0, 1]", "where": ["f(0) = 0", "f(1) = 0"]}


def dense(check, *args, **options):
    return check(*args, solver="dense", **options)


def faulty(**changes):
    """Side B, with parts of its task changed."""
    return lambda task: fit_svm(replace(task, **{name: change(task) for name, change in changes.items()}))


@pytest.mark.parametrize("family", KERNELS)
def test_both_theorems_hold_in_every_family(family):
    k = KERNELS[family]()
    assert k.family == family
    for verdict in dense(check_theorem_3_1, k), dense(check_theorem_3_2, k, loss="epsilon_insensitive"):
        assert verdict.status == "agrees", verdict
        assert verdict.distance < 1e-11 and verdict.tolerance < 1e-8


@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_agrees_and_notices_a_wrong_lam(loss):
    k = green("D^2", on="[0, 1]")
    for check in check_theorem_3_1, check_theorem_3_2:
        assert dense(check, k, loss=loss)
        assert dense(check, k, loss=loss, svm=faulty(lam=lambda task: 2 * task.lam)).status == "refuted"


@pytest.mark.parametrize("loss", ["squared", "epsilon_insensitive"])
@pytest.mark.parametrize(
    "fault",
    [
        # Dividing the penalty by c multiplies its Green function by c.
        faulty(kernel=lambda _: green(**BRIDGE | {"P": "integral(f'^2 / 1.000001)"})),
        faulty(kernel=lambda _: green(**BRIDGE | {"where": ["f(0) = 0"]})),
        faulty(lam=lambda task: 2 * task.lam),
        faulty(intercept=lambda _: True),
    ],
    ids=["G times 1 + 1e-6", "wrong boundary condition", "lam doubled", "extra bias"],
)
def test_theorem_3_2_is_refuted_by_a_fault(fault, loss):
    for seed in range(3):
        clean = dense(check_theorem_3_2, green(**BRIDGE), loss=loss, seed=seed)
        planted = dense(check_theorem_3_2, green(**BRIDGE), loss=loss, seed=seed, svm=fault)
        assert clean and planted.status == "refuted"
        assert planted.tolerance == pytest.approx(clean.tolerance, rel=0.01)


@pytest.mark.parametrize("family", ["line", "variable", "radial", "sphere"])
def test_side_a_sees_neither_the_kernel_nor_its_null_space(family):
    k = KERNELS[family]()
    penalty = k.penalty.to_dict()
    key = "L" if "L" in penalty else "P"
    scaled = f"({penalty['L']})/1.000001" if key == "L" else f"({penalty['P'][0]})/1.0000005"
    wrong = [replace(k, form=green(**penalty | {key: scaled}).form)]
    wrong += [replace(k, null_space=k.null_space[:-1])] * (family == "radial")
    for other in wrong:
        # The wrong kernel also chooses the data and the scale of the tolerance.
        verdict = dense(check_theorem_3_2, other, lam=1.0)
        assert verdict.status == "refuted", verdict


@pytest.mark.parametrize("solver", ["state_space", "mixed", "matrix_free"])
def test_fast_routes_are_checked(solver):
    verdict = check_theorem_3_2(green("(D + 1)^2"), solver=solver)
    assert verdict and f"{solver} route" in verdict.route


def test_side_a_is_scipys_smoothing_spline():
    x, y, at = np.array([0, 0.2, 0.3, 0.7, 0.8, 1]), np.array([1, 3, 2, 5, 4, 4]), np.linspace(0, 1, 9)
    side_a = dense(check_theorem_3_2, green("D^2"), x, y, lam=0.01).fits[0]
    np.testing.assert_allclose(side_a(at), make_smoothing_spline(x, y, lam=0.01)(at), atol=1e-12)


def test_side_a_of_theorem_3_1_is_libsvm():
    rng = np.random.default_rng(0)
    X, y, at = rng.normal(size=(12, 2)), rng.normal(size=12), rng.normal(size=(70, 2))
    side_a = dense(check_theorem_3_1, KERNELS["formula"](), X, y, C=0.7, epsilon=0.2).fits[0]
    want = SVR(gamma=1, C=0.7, epsilon=0.2, tol=1e-10).fit(X, y).predict(at)
    np.testing.assert_allclose(side_a(at), want, atol=1e-6)


def test_generated_data_have_zero_free_and_bound_coefficients():
    fits = []
    for seed in range(5):
        keep = lambda task: fits.append(fit_svm(task)) or fits[-1]  # noqa: E731
        dense(check_theorem_3_2, KERNELS["line"](), loss="epsilon_insensitive", seed=seed, svm=keep)
        share = np.abs(2 * fits[-1].task.lam * fits[-1].beta).round(9)
        assert 0 in share and 1 in share and np.any((share > 0) & (share < 1))


@pytest.mark.parametrize("loss", ["squared", "epsilon_insensitive", "huber", "quantile"])
def test_small_instances_are_proved(loss):
    x, y = [0.1, 0.25, 0.5, 0.625, 0.9], [1, -2, 0.5, 3, 1]
    verdict = dense(check_theorem_3_2, green("D^2", on="[0, 1]"), x, y, loss=loss, lam=0.001, quantile=0.3)
    assert verdict.status == "proved" and verdict.bound < 1e-30


def test_a_tie_on_a_kink_is_not_proved():
    # At y = epsilon the one point lies on the tube's edge with a zero coefficient.
    options = {"loss": "epsilon_insensitive", "lam": 1.0, "epsilon": 0.5}
    assert dense(check_theorem_3_2, green(**BRIDGE), [0.5], [0.5], **options).status == "agrees"


def test_an_open_bias_is_compared_modulo_constants_but_must_be_optimal():
    problem = green("D", on="[0, 1]"), [0.25, 0.75], [-2, 2]
    options = {"loss": "epsilon_insensitive", "lam": 2.0, "epsilon": 0.5}

    def shifted(bias):
        return lambda task: replace(fit := fit_svm(task), function=lambda Z: fit(Z) + bias)

    verdict = dense(check_theorem_3_2, *problem, **options, svm=shifted(0.5))
    assert verdict and "modulo" in verdict.detail
    assert dense(check_theorem_3_2, *problem, **options, svm=shifted(2.0)).status == "refuted"


def test_precision_is_raised_where_floats_cannot_decide():
    x = np.r_[np.linspace(0.1, 0.9, 9), 0.5 + 1e-8]
    verdict = dense(check_theorem_3_2, green("D^2", on="[0, 1]"), x, np.cos(9 * np.arange(10)), lam=1e-10)
    assert verdict.status == "agrees" and "ball arithmetic" in verdict.route and verdict.tolerance < 1e-10


def test_the_sum_over_modes_is_raised_in_precision_too():
    k = green(L="exp(-Laplacian/32)", on="circle(1)")
    verdict = dense(check_theorem_3_2, k, lam=1e-10)
    assert verdict.status == "agrees" and "ball arithmetic" in verdict.route and verdict.tolerance < 1e-12


def test_the_projection_of_theorem_3_1():
    k, X = kernel("(1 + x*y)^3"), np.array([-1.0, 0.5])
    P, at = RegularizationOperator(k, X, anchors=[0, 1, 2, 3]), np.linspace(-2, 2, 5)
    gram = (1 + np.outer(X, X)) ** 3
    a = np.linalg.solve(gram, X**3)
    np.testing.assert_allclose(P.Phi(at) @ P.Phi(X).T, (1 + np.outer(at, X)) ** 3, atol=1e-11)
    np.testing.assert_allclose(P.project(X**3)(at), (1 + np.outer(at, X)) ** 3 @ a, atol=1e-12)
    assert P.norm2(lambda Z: Z[:, 0] ** 3) == pytest.approx(a @ gram @ a)
    assert P.norm2(lambda Z: (Z[:, 0] + 1) * (Z[:, 0] - 0.5)) == 0
    assert "rank 2 in a feature space of dimension 4" in repr(P)


@pytest.mark.parametrize("n", [3, 12])
def test_theorem_3_1_below_and_above_the_rank_of_a_polynomial_kernel(n):
    X = np.random.default_rng(n).normal(size=(n, 2))
    assert dense(check_theorem_3_1, kernel("(1 + dot)^2", on="R^2"), X)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"X": [0.5, 2.0]}, "outside"),
        ({"X": [0.2, 0.5], "y": [1, np.nan]}, "NaN"),
        ({"X": [0.2, 0.5], "y": [1]}, "shape"),
        ({"X": [0.2, 0.5], "y": [0, 1], "loss": "hinge"}, "labels"),
        ({"X": np.linspace(0, 1, 301)}, "sample"),
        ({"y": [1, 2]}, "without X"),
        ({"lam": 0}, "positive"),
        ({"loss": "cubic"}, "no loss"),
        ({"epsilon": -1}, "epsilon"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        check_theorem_3_2(green(**BRIDGE), **options)


def test_status_follows_from_distance_and_tolerance():
    cases = [(1e-12, 1e-10), (1e-9, 1e-10), (1e-12, 1e-6), (1e-3, 1e-6), (np.nan, 1e-10)]
    statuses = [Verdict.of("duality", *case, "A route.").status for case in cases]
    assert statuses == ["agrees", "refuted", "inconclusive", "refuted", "inconclusive"]


def test_a_verdict_prints_its_route_and_its_instance():
    verdict = dense(check_theorem_3_2, green("D + a"), loss="huber")
    assert repr(verdict).startswith("Theorem 3.2: agrees") and "generic values a = " in verdict.detail
    assert r"\textbf{agrees}" in verdict._repr_latex_()
    assert all(words in verdict.latex() for words in ("The statement", "The two sides", r"\end{document}"))


@pytest.mark.parametrize("check", [check_theorem_3_1, check_theorem_3_2])
@pytest.mark.parametrize("loss", ["epsilon_insensitive", "huber"])
def test_a_fit_that_nearly_interpolates_raises_no_false_alarm(check, loss):
    x, strength = np.linspace(0, 1, 9), {"C": 5e8} if check is check_theorem_3_1 else {"lam": 1e-9}
    for y in np.full(9, 3.0), 1e6 + np.cos(20 * x):
        assert dense(check, green("D", on="[0, 1]"), x, y, loss=loss, epsilon=0.5, delta=0.5, **strength)


def test_kernels_made_from_others_are_checked_on_their_own_domain():
    plate = KERNELS["radial"]().reproducing([(0, 0), (1, 0), (0, 1)])
    globe = kernel("(1 + t)^2", on="sphere")
    for k in green("D + 1").tensor(green(**BRIDGE)), globe.tensor(green(**BRIDGE)), plate:
        verdict = dense(check_theorem_3_2, k)
        assert verdict and "cannot notice a wrong kernel" in verdict.route


def test_a_symbol_that_vanishes_like_a_logarithm_frees_no_constant():
    assert dense(check_theorem_3_2, green(L="1/besselk(0, sqrt(-Laplacian))", on="R^2"))
