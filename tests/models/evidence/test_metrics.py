import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from isthmus.models.evidence import metrics
from isthmus.models.evidence.cohort import Outcome, summarise_cohort


def scores_with_ties(seed):
    rng = np.random.default_rng(seed)
    positive = np.append([True, False], rng.random(rng.integers(2, 200)) < rng.uniform(0.1, 0.9))
    return positive, (rng.normal(size=len(positive)) + positive).round(rng.integers(0, 4))


@pytest.mark.parametrize("seed", range(25))
def test_curves_and_areas_agree_with_scikit_learn(seed):
    positive, scores = scores_with_ties(seed)
    ranking = metrics.Ranking.of(positive, scores)

    false_rate, true_rate, thresholds = reference.roc_curve(positive, scores, drop_intermediate=False)
    precision, _, _ = reference.precision_recall_curve(positive, scores)
    assert ranking.thresholds == pytest.approx(thresholds[1:])
    assert ranking.false_positive_rate[0] == pytest.approx(false_rate[1:])
    assert ranking.true_positive_rate[0] == pytest.approx(true_rate[1:])
    assert ranking.precision[0] == pytest.approx(precision[-2::-1])
    assert ranking.auc[0] == pytest.approx(reference.roc_auc_score(positive, scores))
    assert ranking.average_precision[0] == pytest.approx(reference.average_precision_score(positive, scores))


@pytest.mark.parametrize("seed", range(10))
def test_a_row_of_weights_is_a_resample_with_the_same_class_sizes(seed):
    positive, scores = scores_with_ties(seed)
    weights = metrics.bootstrap_weights(positive, resamples=3)
    ranking = metrics.Ranking.of(positive, scores, weights)

    for row, counts in enumerate(weights.astype(int)):
        drawn = np.repeat(positive, counts), np.repeat(scores, counts)
        assert drawn[0].sum() == positive.sum()
        assert ranking.auc[row] == pytest.approx(reference.roc_auc_score(*drawn))
        assert ranking.average_precision[row] == pytest.approx(reference.average_precision_score(*drawn))


def test_the_interval_covers_the_true_auc_about_95_times_in_100():
    true_auc = 0.7602  # Two unit normals one apart: Phi(1 / sqrt(2)).
    rng, positive = np.random.default_rng(0), np.arange(120) < 50
    weights = metrics.bootstrap_weights(positive, resamples=400)
    intervals = [
        metrics.estimate(metrics.Ranking.of(positive, rng.normal(size=120) + positive, weights).auc) for _ in range(300)
    ]
    assert 0.91 < np.mean([each.low < true_auc < each.high for each in intervals]) < 0.98


@pytest.mark.parametrize(("count", "total"), [(0, 20), (3, 7), (81, 263), (40, 40)])
def test_shares_get_wilson_intervals(count, total):
    share = metrics.proportion(count, total)
    assert (share.low, share.high) == pytest.approx(binomtest(count, total).proportion_ci(method="wilson"))


def test_calibration_bins_agree_with_scikit_learn():
    rng = np.random.default_rng(1)
    probabilities = rng.random(300)
    positive = rng.random(300) < probabilities
    observed, predicted = calibration_curve(positive, probabilities, n_bins=8, strategy="quantile")
    bins = metrics.calibration_bins(positive, probabilities)
    assert [each.observed for each in bins] == pytest.approx(observed)
    assert [each.predicted for each in bins] == pytest.approx(predicted)


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_a_cohort_of_any_number_of_classes_agrees_with_scikit_learn(classes):
    rng = np.random.default_rng(classes)
    labels = np.arange(150) % classes
    probabilities = np.array([rng.dirichlet(1 + np.eye(classes)[label]) for label in labels])
    outcomes = [Outcome(status="ok", probabilities=row.tolist()) for row in probabilities]

    cohort = summarise_cohort(
        labels, outcomes, name="", role="same_hospital", classes="abcde"[:classes], priors=[1 / classes] * classes
    )

    scores = probabilities[:, 1] if classes == 2 else probabilities
    assert cohort.auc.value == pytest.approx(reference.roc_auc_score(labels, scores, multi_class="ovr"))
    assert cohort.auc.low < cohort.auc.value < cohort.auc.high
    assert cohort.brier.value == pytest.approx(reference.brier_score_loss(labels, scores, scale_by_half=True))
    assert cohort.confusion == reference.confusion_matrix(labels, probabilities.argmax(axis=1)).tolist()
