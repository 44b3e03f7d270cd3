import numpy as np
import pytest

from isthmus.models.evidence import metrics
from isthmus.models.evidence.cohort import Outcome, summarise_cohort
from isthmus.models.evidence.fusion import TotalConflictError, dempster, fuse


def test_the_rule_on_numbers_that_can_be_checked_by_hand():
    combined = dempster([[0.8, 0.2], [0.6, 0.4]])

    assert combined.conflict == pytest.approx(0.8 * 0.4 + 0.2 * 0.6)
    assert combined.probabilities == pytest.approx([0.48 / 0.56, 0.08 / 0.56])


def test_zadehs_example_picks_what_both_doubt_and_shows_the_conflict():
    combined = dempster([[0.99, 0.01, 0], [0, 0.01, 0.99]])

    assert combined.probabilities == pytest.approx([0, 1, 0])
    assert combined.conflict == pytest.approx(0.9999)


def test_total_conflict_has_no_answer():
    with pytest.raises(TotalConflictError):
        fuse([[1, 0], [0, 1]], [0.7, 0.3])


@pytest.mark.parametrize("masses", [[[0.5, 0.6], [0.5, 0.5]], [[1.5, -0.5], [0.5, 0.5]], [[np.nan, 1]], [0.5, 0.5]])
def test_what_is_no_mass_is_turned_away(masses):
    with pytest.raises(ValueError, match="add up to 1"):
        dempster(masses)


def test_two_sources_that_know_nothing_give_the_prior_where_the_plain_rule_would_not():
    prior = [0.7, 0.3]

    assert fuse([prior, prior], prior).probabilities == pytest.approx(prior)
    assert dempster([prior, prior]).probabilities[0] == pytest.approx(0.49 / 0.58)


@pytest.mark.parametrize("seed", range(20))
def test_fusing_independent_sources_is_bayes_rule_in_any_order(seed):
    rng = np.random.default_rng(seed)
    prior = rng.dirichlet(np.ones(rng.integers(2, 6)))
    likelihoods = rng.random((rng.integers(2, 5), len(prior)))
    alone = prior * likelihoods / (prior * likelihoods).sum(axis=1, keepdims=True)
    joint = prior * likelihoods.prod(axis=0)

    for order in (alone, alone[::-1]):
        assert fuse(order, prior).probabilities == pytest.approx(joint / joint.sum())
        assert fuse(order, prior).conflict == pytest.approx(1 - alone.prod(axis=0).sum())


def test_the_papers_fused_counts_give_its_accuracy_and_with_papillary_as_positive_its_rates_swapped():
    counts = [414, 12, 26, 158]
    labels, called = np.repeat([0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts)
    outcomes = [
        Outcome(status="ok", probabilities=[0.1, 0.9] if other else [0.9, 0.1], zone="low" if other else "high")
        for other in called
    ]

    cohort = summarise_cohort(
        labels,
        outcomes,
        name="paper",
        role="same_hospital",
        classes=["papillary", "other"],
        priors=[426 / 610, 184 / 610],
        positive_class="papillary",
    )

    assert cohort.confusion == [[414, 12], [26, 158]]
    assert metrics.proportion(np.trace(cohort.confusion), cohort.n).value == pytest.approx(0.9377, abs=5e-5)
    assert cohort.edges["high_from"].sensitivity.value == pytest.approx(0.9718, abs=5e-5)
    assert cohort.edges["high_from"].specificity.value == pytest.approx(0.8587, abs=5e-5)
