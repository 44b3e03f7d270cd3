"""ROC and precision-recall curves with their bootstrap intervals."""

import numpy as np

from isthmus.models.evidence import metrics
from isthmus.models.evidence.summary import Curves, PrecisionBand, PrecisionRecallCurve, RocBand, RocCurve

_RATES = np.linspace(0, 1, 51)
_RESAMPLES_AT_ONCE = 50  # All at once would take gigabytes for tens of thousands of cases.


def _resample(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """AUC, average precision, sensitivities and precisions, each with one row per row of `weights`.

    A case may have several scores, as in a micro average: `positive` and `scores` are then (cases, classes).
    """
    parts = []
    for start in range(0, len(weights), _RESAMPLES_AT_ONCE):
        some = weights[start : start + _RESAMPLES_AT_ONCE].repeat(scores.size // len(scores), axis=1)
        ranking = metrics.Ranking.of(positive.ravel(), scores.ravel(), some)
        bands = ranking.sensitivity_at(_RATES), ranking.precision_at(_RATES[1:])
        parts.append((ranking.auc, ranking.average_precision, *bands))
    return [np.concatenate(each) for each in zip(*parts, strict=True)]


def roc_curve(ranking: metrics.Ranking) -> RocCurve:
    return RocCurve(
        thresholds=ranking.thresholds.tolist(),
        false_positive_rate=ranking.false_positive_rate[0].round(5).tolist(),
        true_positive_rate=ranking.true_positive_rate[0].round(5).tolist(),
    )


def _band(resampled: np.ndarray) -> dict[str, list[float]]:
    low, high = np.percentile(resampled[1:], [2.5, 97.5], axis=0).round(4)
    return {"low": low.tolist(), "high": high.tolist()}


def curves_of(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[Curves, np.ndarray]:
    """Also gives each resample's AUC, for a mean over classes."""
    aucs, average_precisions, sensitivities, precisions = _resample(positive, scores, weights)
    ranking, rates = metrics.Ranking.of(positive.ravel(), scores.ravel()), _RATES.round(4).tolist()
    roc = roc_curve(ranking)
    curves = Curves(
        auc=metrics.auc_estimate(aucs, rarest_class=min(positive.sum(), (~positive).sum())),
        average_precision=metrics.estimate(average_precisions),
        roc=roc,
        roc_band=RocBand(false_positive_rate=rates, **_band(sensitivities)),
        precision_recall=PrecisionRecallCurve(
            recall=roc.true_positive_rate, precision=ranking.precision[0].round(5).tolist()
        ),
        precision_band=PrecisionBand(recall=rates[1:], **_band(precisions)),
    )
    return curves, aucs
