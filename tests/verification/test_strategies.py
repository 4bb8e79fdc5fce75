import json
from dataclasses import replace

import numpy as np
from greenkern.numeric.evaluation import evaluator
from greenkern.symbolic import green
from greenkern.verification.campaign.drawing import draw_case, shrink
from greenkern.verification.case import FAMILIES, Case
from greenkern.verification.claims import check
from greenkern.verification.losses import LOSSES
from greenkern.verification.strategies import cases, datasets
from hypothesis import given, settings
from hypothesis import strategies as st


def test_cases_depend_on_the_seed_and_the_index_alone():
    forwards = [draw_case(5, i) for i in range(4)]
    assert [draw_case(5, i) for i in reversed(range(4))] == forwards[::-1]
    assert draw_case(6, 0).data != forwards[0].data


def test_the_generator_is_wide():
    drawn = [draw_case(0, i) for i in range(90)]
    assert {c.recipe.family for c in drawn} == set(FAMILIES)
    assert {c.data.loss for c in drawn} == set(LOSSES)
    text = " ".join(c.recipe.code for c in drawn)
    assert all(
        part in text for part in ("where=", "plus=", "integral", "L=", "subs", "Grad", "f''", "features")
    )
    assert any(len(np.unique(c.data.X, axis=0)) < len(c.data.X) for c in drawn)
    assert all(Case.from_dict(json.loads(json.dumps(c.to_dict()))) == c for c in drawn)


@settings(max_examples=10)
@given(cases("line", "halfline", "interval", "circle"))
def test_generated_data_lie_in_the_domain_and_determine_the_null_space(case):
    kernel = case.recipe.kernel()
    X = evaluator(kernel).points(case.data.X)
    assert kernel.family == case.recipe.family
    assert not kernel.null_space or np.linalg.matrix_rank(evaluator(kernel).null_basis(X)(X)) == len(
        kernel.null_space
    )


@settings(max_examples=5)
@given(st.data())
def test_a_kernel_of_ones_own_goes_through_a_claim(data):
    kernel = green(["D^2", "3*D"], on="[0, 2]")
    assert check("posterior_mean", kernel, data.draw(datasets(kernel)))


def test_shrinking_finds_a_simpler_case_that_still_fails():
    case = draw_case(0, 2)
    small = shrink(case, lambda c: len(c.data.y) >= 4)
    assert len(case.data.y) > len(small.data.y) == 4
    assert small.recipe.code == "green(P=['D'], on='[0, 1]')"
    edited = replace(case, data=replace(case.data, lam=0.123))
    assert shrink(edited, lambda c: True) == edited
