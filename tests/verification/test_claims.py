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
