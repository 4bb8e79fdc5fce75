from dataclasses import replace

import pytest
from greenkern.symbolic import green, kernel
from greenkern.verification.claims import Data, check, claims
from greenkern.verification.faults import FAULTS

DATA = Data([[0.05], [0.2], [0.3], [0.5], [0.55], [0.7], [0.95]], [1, -0.5, 0.8, 0.1, 0.2, -1, 0.6], seed=3)
BEAM = green("D^2 + 1", on="[0, 1]", where=["f(0) = 0"], plus=["integral(f)^2/2"])
HINGED = green("D^2", on="[0, 1]", where=["f(0) = 0"])
SPHERE = Data([[1, 0, 0], [0, 1, 0], [0, 0.6, 0.8]], [1, 2, 0])


@pytest.mark.parametrize("name", claims())
def test_each_claim_holds_and_can_fail(name):
    verdict = check(name, BEAM, DATA)
    assert verdict and verdict.claim == name and verdict.route and verdict.tolerance < 1e-8
    assert check(name, BEAM, DATA, "scaled_kernel").status == "refuted"


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_refuted_by_theorem_3_2(fault):
    k = HINGED if fault == "dropped_null" else BEAM
    data = replace(DATA, loss="epsilon_insensitive")
    assert check("theorem_3_2", k, data, fault).status == "refuted"


@pytest.mark.parametrize(
    ("problem", "data"),
    [
        ({"P": "D^2 + D + 4"}, DATA),
        ({"P": "D^2", "on": "circle(1)"}, DATA),
        ({"L": "(-Laplacian)^(3/4)"}, DATA),
        ({"L": "exp(-Laplacian/50)", "on": "circle(1)"}, DATA),
        ({"L": "Laplacian^2", "on": "R^3"}, SPHERE),
        ({"L": "Laplacian^2", "on": "sphere"}, SPHERE),
    ],
)
def test_the_reproducing_property_on_other_domains(problem, data):
    assert check("reproducing", green(**problem), data)
    assert check("reproducing", green(**problem), data, "scaled_kernel").status == "refuted"


def test_a_kernel_that_breaks_a_constraint_does_not_reproduce():
    assert check("reproducing", BEAM, DATA, "wrong_boundary").status == "refuted"


def test_what_does_not_apply_gives_no_verdict():
    assert check("feature_map", kernel("exp(-r^2)"), DATA) is None
    assert check("duality", BEAM, DATA, "dropped_null") is None


def test_unknown_names_are_refused():
    with pytest.raises(ValueError, match="choose from duality"):
        check("dualty", BEAM, DATA)
    with pytest.raises(ValueError, match="no fault"):
        check("duality", BEAM, DATA, "none")


@pytest.mark.parametrize("name", ["duality", "posterior_mean", "stability", "feature_map"])
def test_precision_is_raised_where_g_is_mostly_its_null_part(name):
    k = green("D^2", on="[0, 1]")
    padded = replace(k, form=(k.reproducing([0, 1]) + kernel("10^9*(1 + x*y)", on="[0, 1]")).form)
    verdict = check(name, padded, DATA)
    assert verdict.status == "agrees" and "ball arithmetic" in verdict.detail and verdict.tolerance < 1e-10


def test_raised_precision_sees_a_fault_that_floats_cannot():
    k = green(L="exp(-Laplacian/8)", on="circle(1/2)")  # all of G but 1e-8 is its constant
    verdicts = [check("reproducing", k, DATA, fault) for fault in (None, "scaled_kernel")]
    assert [v.status for v in verdicts] == ["agrees", "refuted"]
    assert all("ball arithmetic" in v.detail for v in verdicts)


def test_a_tail_that_rings_for_thousands_of_turns_is_decided():
    k = green(["(D + 5/2)*(D^2 + 16)", "1/10"])
    statuses = [check("feature_map", k, DATA, fault).status for fault in (None, "scaled_kernel")]
    assert statuses == ["agrees", "refuted"]


def test_modes_far_from_the_origin_do_not_overflow():
    data = replace(DATA, X=[[100 + x] for (x,) in DATA.X])
    assert check("weighted_norm", green("D^2", on="[100, 101]"), data)


def test_theorem_3_2_covers_a_formula_if_its_penalty_is_known():
    decaying = kernel("1/(1 + r^2)", on="R^3")  # its symbol vanishes at 0, yet no constant is free
    assert "1/symbol" in (verdict := check("theorem_3_2", decaying, SPHERE)).route and verdict
    assert check("theorem_3_2", decaying, SPHERE, "scaled_kernel").status == "refuted"
    assert check("theorem_3_2", kernel(features=["1", "x"]), DATA) is None
