import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from isthmus.models.evidence.calibration import fit_calibration, softmax
from isthmus.models.evidence.cohort import Outcome, summarise_cohort
from isthmus.models.evidence.prevalence import shift_prevalence, shift_priors
from isthmus.models.evidence.wording import percent
from isthmus.models.evidence.zones import ZoneEdges, choose_zone_edges, edge_sparing


def test_a_shift_keeps_the_likelihood_ratio():
    # Odds of 9 at even odds are a ratio of 9, which turns odds of 1 to 9 into even odds.
    assert shift_prevalence(0.9, old=0.5, new=0.1) == pytest.approx(0.5)
    assert shift_prevalence(0.71, old=0.71, new=0.1) == pytest.approx(0.1)


@pytest.mark.parametrize("seed", range(10))
def test_shifting_there_and_back_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    probabilities, old, new = rng.dirichlet(np.ones(rng.integers(2, 6)), 3)
    shifted = shift_priors(probabilities, old=old, new=new)
    assert shifted.sum() == pytest.approx(1)
    assert shift_priors(shifted, old=new, new=old) == pytest.approx(probabilities)


def test_two_class_calibration_is_logistic_regression():
    rng = np.random.default_rng(0)
    labels = (rng.random(4000) < 0.3).astype(int)
    margins = 3 * (rng.normal(size=4000) + labels)
    fitted = fit_calibration(np.c_[0 * margins, margins], labels, priors=np.bincount(labels) / 4000)
    reference = LogisticRegression(alpha=0).fit(margins[:, None], labels)
    assert (fitted.scale, fitted.biases[1]) == pytest.approx((reference.coef_[0, 0], reference.intercept_[0]), abs=0.01)


def test_calibration_recovers_an_overconfident_models_probabilities_at_the_asked_priors():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 9000, p=[0.6, 0.3, 0.1])
    features = rng.normal(size=(9000, 3)) + np.eye(3)[labels]
    priors = np.array([0.2, 0.3, 0.5])
    fitted = fit_calibration(4 * features + [1, -2, 0], labels, priors=priors)
    assert fitted.probabilities(4 * features + [1, -2, 0]) == pytest.approx(
        softmax(features + np.log(priors)), abs=0.03
    )


def test_four_separable_cases_give_no_certainty():
    logits = np.array([[0, -9.0], [0, -8], [0, 8], [0, 9]])
    fitted = fit_calibration(logits, np.array([0, 0, 1, 1]), priors=np.array([0.5, 0.5]))
    assert 0.6 < fitted.probabilities(logits)[-1, 1] < 0.8


def test_an_edge_keeps_its_promise_on_new_cases():
    rng = np.random.default_rng(0)
    # Of uniform scores, the share below an edge is the edge itself.
    assert np.mean([edge_sparing(rng.random(39), share=0.1) for _ in range(3000)]) == pytest.approx(0.1, abs=0.005)
    assert edge_sparing(rng.random(5), share=0.1) == 0


def test_the_harder_hospital_sets_the_edges():
    positive = np.arange(198) < 99
    easy = np.r_[np.linspace(0.5, 0.99, 99), np.linspace(0.01, 0.5, 99)]
    hard = np.r_[np.arange(1, 100), np.arange(1, 100) * 0.8] / 100
    edges = choose_zone_edges(
        [(positive, easy), (positive, hard)], prior=0.5, positives_in_low=[0.1, 0.1], negatives_in_high=[0.1, 0.1]
    )
    assert (edges.low_below, edges.high_from) == pytest.approx((0.10, 0.72))


def test_a_case_that_the_model_finds_unlikely_is_never_high():
    positive, p = np.arange(83) < 3, np.r_[[0.99] * 3, np.linspace(0.001, 0.02, 80)]
    edges = choose_zone_edges([(positive, p)], prior=0.3, positives_in_low=[0.1], negatives_in_high=[0.1])
    assert [edges.zone_of(each) for each in (0.02, 0.99)] == ["indeterminate", "high"]


def test_two_cancers_ranked_perfectly_prove_little():
    outcomes = [Outcome(status="ok", probabilities=[1 - p, p]) for p in [0.9] * 2 + [0.1] * 50]
    labels = np.array([1] * 2 + [0] * 50)
    auc = summarise_cohort(labels, outcomes, name="", role="same_hospital", classes="ny", priors=[0.5, 0.5]).auc
    assert (auc.value, auc.low) == pytest.approx((1, 0.158), abs=0.001)


@pytest.fixture(scope="module")
def cohort():
    """Cancers: 1 low, 2 indeterminate, 5 high, 1 refused, 1 not found. Benign: 6 low, 3 indeterminate, 1 high."""
    edges = ZoneEdges(low_below=0.2, high_from=0.8)
    scores = [0.1, 0.6, 0.6] + [0.9] * 5 + [0.1] * 6 + [0.4] * 3 + [0.9]
    outcomes = [Outcome(status="refused"), Outcome(status="not_found")]
    outcomes += [Outcome(status="ok", probabilities=[1 - p, p], zone=edges.zone_of(p)) for p in scores]
    labels = np.array([1] * 10 + [0] * 10)
    return summarise_cohort(
        labels, outcomes, name="", role="same_hospital", classes=["no", "yes"], priors=[0.5, 0.5], positive_class="yes"
    )


def test_cases_without_an_opinion_are_counted_and_rank_at_the_prior(cohort):
    cancers = cohort.classes["yes"]
    assert (cancers.cases, cancers.refused, cancers.not_found) == (10, 1, 1)
    assert cohort.auc.value == pytest.approx((3 + 2 * 9 + 2 * 9 + 5 * 9.5) / 100)
    assert [cohort.zones[zone].positives for zone in ("low", "indeterminate", "high")] == [1, 2, 5]


def test_a_zone_is_explained_at_the_sites_prevalence(cohort):
    # Of 100 nodules, 10 are cancer: 5 of those and 9 of the 90 others fall into the high zone.
    share = cohort.zones["high"].positive_share(0.1)
    assert share.low < share.value == pytest.approx(5 / 14) and share.value < share.high
    high, low = cohort.edges["high_from"], cohort.edges["low_below"]
    assert (high.sensitivity.value, high.specificity.value) == pytest.approx((5 / 8, 0.9))
    assert high.predictive_values(0.1)[0].value == pytest.approx(6.25 / (6.25 + 9))
    assert low.predictive_values(0.1)[1].value == pytest.approx(54 / (54 + 1.25))


def test_a_case_has_its_place_on_the_roc_curve(cohort):
    roc = cohort.classes["yes"].roc
    assert [roc.place_of(p) for p in (0.95, 0.9, 0.55, 0.05)] == [(0, 0), (0.1, 0.5), (0.1, 0.7), (1, 1)]


@pytest.mark.parametrize(("p", "words"), [(0, "<0.1%"), (0.034, "3.4%"), (0.0999, "10%"), (0.996, ">99%")])
def test_no_probability_is_worded_as_certain(p, words):
    assert percent(p) == words
