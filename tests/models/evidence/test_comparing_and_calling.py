import numpy as np
import pytest
from scipy.stats import norm
from sklearn import metrics as reference

from isthmus.models.evidence.calibration import Calibration, softmax
from isthmus.models.evidence.calls import NO_CALL, summarise_calls
from isthmus.models.evidence.curves import curves_of, roc_curve
from isthmus.models.evidence.decision import decision_curve
from isthmus.models.evidence.delong import compare_aucs
from isthmus.models.evidence.metrics import Ranking, bootstrap_weights, proportion
from isthmus.models.evidence.prevalence import shift_prevalence
from isthmus.models.evidence.summary import EdgeEvidence


def drawn(seed, classes, cases=60):
    """Labels, and two correlated models' probabilities, with ties."""
    rng = np.random.default_rng(seed)
    labels = np.append(np.arange(2 * classes) % classes, rng.integers(classes, size=cases - 2 * classes))
    shared = np.eye(classes)[labels] + rng.normal(size=(cases, classes))
    return labels, *(softmax((shared + rng.normal(size=shared.shape) * noise).round()) for noise in (0.3, 1))


def delong_by_every_pair(positive, first, second):
    """As the paper states it."""
    wins = [(np.sign(each[positive, None] - each[None, ~positive]) + 1) / 2 for each in (first, second)]
    covariance = sum(np.cov([each.mean(axis) for each in wins]) / wins[0].shape[1 - axis] for axis in (0, 1))
    return wins[0].mean() - wins[1].mean(), np.sqrt(np.array([1, -1]) @ covariance @ [1, -1])


@pytest.mark.parametrize("seed", range(5))
def test_delong_agrees_with_counting_every_pair(seed):
    labels, first, second = drawn(seed, 2)
    first, second = (np.stack([1 - each[:, 1], each[:, 1]], axis=1).round(6) for each in (first, second))
    difference, error = delong_by_every_pair(labels == 1, first[:, 1], second[:, 1])

    found = compare_aucs(labels, first, second)

    assert found.first == pytest.approx(reference.roc_auc_score(labels, first[:, 1]))
    assert (found.difference.low, found.difference.high) == pytest.approx(norm.interval(0.95, difference, error))
    assert found.p_value == pytest.approx(2 * norm.sf(abs(difference) / error))


def test_with_three_classes_the_interval_is_as_wide_as_a_bootstrap():
    labels, first, second = drawn(0, 3, cases=300)
    weights = bootstrap_weights(labels)
    aucs = [np.mean([Ranking.of(labels == k, p[:, k], weights).auc for k in range(3)], axis=0) for p in (first, second)]

    found = compare_aucs(labels, first, second)

    assert found.second == pytest.approx(reference.roc_auc_score(labels, second, multi_class="ovr"))
    assert (found.difference.high - found.difference.low) / 3.92 == pytest.approx((aucs[0] - aucs[1]).std(), rel=0.07)


def test_equally_good_models_are_called_different_about_once_in_twenty():
    rng, labels = np.random.default_rng(0), np.arange(120) % 2
    trials = (softmax(np.eye(2)[labels] + rng.normal(size=(2, 120, 2))) for _ in range(600))

    assert np.mean([compare_aucs(labels, *each).p_value < 0.05 for each in trials]) == pytest.approx(0.05, abs=0.02)


def test_the_same_ranking_is_no_difference_and_its_reverse_is_worse():
    labels = np.arange(20) % 2
    perfect = np.eye(2)[labels]

    assert compare_aucs(labels, perfect, softmax(perfect)).p_value == 1
    assert compare_aucs(labels, 1 - perfect, perfect).first_is_worse
    assert not compare_aucs(labels, perfect, 1 - perfect).first_is_worse


@pytest.mark.parametrize("classes", [2, 4])
def test_calls_agree_with_scikit_learn_and_count_cases_with_no_opinion(classes):
    labels, probabilities, _ = drawn(1, classes, cases=80)
    calls, names = np.where(np.arange(80) % 9, probabilities.argmax(axis=1), NO_CALL), "abcd"[:classes]

    found = summarise_calls(labels, calls, names, bootstrap_weights(labels, 50))

    def own(figures):
        return figures.positive_predictive_value.value, figures.sensitivity.value, figures.f1.value

    for average, figures in (("macro", found.macro), ("micro", found.micro)):
        expected = reference.precision_recall_fscore_support(labels, calls, labels=range(classes), average=average)
        assert own(figures) == pytest.approx(expected[:3])
    assert found.mcc.value == pytest.approx(reference.matthews_corrcoef(labels, calls))
    for index, figures in enumerate(found.classes.values()):
        true, called = labels == index, calls == index
        (npv, ppv), (specificity, sensitivity), (_, f1), _ = reference.precision_recall_fscore_support(
            true, called, average=None
        )
        assert own(figures) == pytest.approx((ppv, sensitivity, f1))
        assert (figures.negative_predictive_value.value, figures.specificity.value) == pytest.approx((npv, specificity))
        assert figures.mcc.value == pytest.approx(reference.matthews_corrcoef(true, called))


def test_a_class_that_is_never_called_has_no_predictive_value():
    labels = np.arange(10) % 2

    found = summarise_calls(labels, np.zeros(10, int), "ab", bootstrap_weights(labels, 20))

    assert found.classes["b"].positive_predictive_value is found.macro.positive_predictive_value is found.mcc is None
    assert found.classes["b"].sensitivity.value == 0 < found.classes["b"].sensitivity.high


def test_micro_averages_agree_with_scikit_learn_in_every_resample():
    labels, probabilities, _ = drawn(2, 3)
    is_label, weights = np.eye(3, dtype=bool)[labels], bootstrap_weights(labels, 70)

    curves, aucs = curves_of(is_label, probabilities, weights)

    for row in (0, 1, 70):
        expected = reference.roc_auc_score(is_label, probabilities, average="micro", sample_weight=weights[row])
        assert aucs[row] == pytest.approx(expected)
    expected = reference.average_precision_score(is_label, probabilities, average="micro")
    assert curves.average_precision.value == pytest.approx(expected)


def test_precision_is_read_where_a_recall_is_first_reached():
    ranking = Ranking.of(np.array([1, 0, 1, 0, 0, 1, 1], bool), -np.arange(7.0))

    assert ranking.precision_at(np.array([0.25, 0.3, 0.5, 1]))[0] == pytest.approx([1, 2 / 3, 2 / 3, 4 / 7])


def test_net_benefit_is_what_counting_a_population_of_that_prevalence_gives():
    rng, positive = np.random.default_rng(0), np.arange(200) < 20
    p_cohort = 1 / (1 + np.exp(-rng.normal(2.0 * positive - 1)))
    p_site = np.array([shift_prevalence(p, old=0.7, new=0.1) for p in p_cohort])

    curve = decision_curve(roc_curve(Ranking.of(positive, p_cohort)), cohort_prevalence=0.7, prevalence=0.1)

    for threshold, benefit in zip(curve.thresholds, curve.model, strict=True):
        acted = p_site >= threshold
        counted = (acted & positive).mean() - (acted & ~positive).mean() * threshold / (1 - threshold)
        assert benefit == pytest.approx(counted, abs=1e-3)
    assert curve.act_on_all[curve.thresholds.index(0.1)] == pytest.approx(0)


def test_two_calibrations_in_a_row_are_one():
    first, second = Calibration(scale=2, biases=[0, 1, -1]), Calibration(scale=0.3, biases=[0, -2, 0.5])
    logits = np.random.default_rng(0).normal(size=(9, 3))

    expected = second.probabilities(np.log(first.probabilities(logits)))

    assert first.followed_by(second).probabilities(logits) == pytest.approx(expected)


@pytest.mark.parametrize(("sensitivity", "specificity"), [(0.5, 0.97), (0.95, 0.3), (0.8, 0.8)])
def test_the_intervals_of_predictive_values_hold_the_truth_even_for_few_cases(sensitivity, specificity):
    rng, cases = np.random.default_rng(0), 30
    true_ppv = 0.1 * sensitivity / (0.1 * sensitivity + 0.9 * (1 - specificity))
    true_npv = 0.9 * specificity / (0.9 * specificity + 0.1 * (1 - sensitivity))
    held = []
    for found, spared in rng.binomial(cases, [sensitivity, specificity], (600, 2)):
        edge = EdgeEvidence(sensitivity=proportion(found, cases), specificity=proportion(spared, cases))
        pairs = zip(edge.predictive_values(0.1), (true_ppv, true_npv), strict=True)
        held.append([each.low <= truth <= each.high for each, truth in pairs])

    assert np.mean(held, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)
