"""Metrics of one class against the rest.

Each takes `weights`, (resamples, cases), and gives one value per resample: a bootstrap is one call.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from isthmus.models.evidence.summary import CalibrationBin, Estimate

RESAMPLES = 1000
Z_95 = NormalDist().inv_cdf(0.975)


def bootstrap_weights(labels: np.ndarray, resamples: int = RESAMPLES, seed: int = 0) -> np.ndarray:
    """How often each case is drawn. Row 0 is the cohort itself; the others keep its class sizes."""
    rng = np.random.default_rng(seed)
    weights = np.ones((resamples + 1, len(labels)), np.float32)
    for label in np.unique(labels):
        (members,) = np.nonzero(labels == label)
        weights[1:, members] = rng.multinomial(len(members), np.full(len(members), 1 / len(members)), resamples)
    return weights


def estimate(values: np.ndarray) -> Estimate:
    """The percentile interval, from one value per row of `bootstrap_weights`."""
    low, high = np.percentile(values[1:], [2.5, 97.5])
    return Estimate(value=values[0], low=low, high=high)


def auc_estimate(values: np.ndarray, *, rarest_class: int) -> Estimate:
    """Resamples of a perfect ranking are all perfect, so the lower end is held to what so few cases can show.

    That is the exact binomial bound for as many independent pairs as the rarest class has cases, all ranked right.
    """
    plain = estimate(values)
    return Estimate(value=plain.value, low=min(plain.low, 0.025 ** (1 / rarest_class)), high=plain.high)


def proportion(count: int, total: int) -> Estimate:
    """Wilson's interval. A bootstrap would claim certainty for 0 of 20."""
    if not total:
        return Estimate(value=0, low=0, high=1)
    centre = (count + Z_95**2 / 2) / (total + Z_95**2)
    reach = Z_95 * np.sqrt(count * (total - count) / total + Z_95**2 / 4) / (total + Z_95**2)
    return Estimate(value=count / total, low=max(centre - reach, 0), high=min(centre + reach, 1))


@dataclass(frozen=True)
class Ranking:
    """Running counts of the cases at or above each distinct score, highest first: (resamples, thresholds)."""

    thresholds: np.ndarray
    true_positives: np.ndarray
    false_positives: np.ndarray

    @classmethod
    def of(cls, positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> Ranking:
        weights = np.ones((1, len(scores))) if weights is None else weights
        order = np.argsort(-scores)
        last_of_tie = np.append(np.diff(scores[order]) != 0, True)
        counts = (
            np.cumsum(weights[:, order] * side[order], axis=1, dtype=float)[:, last_of_tie]
            for side in (positive, ~positive)
        )
        return cls(scores[order][last_of_tie], *counts)

    @property
    def true_positive_rate(self) -> np.ndarray:
        return self.true_positives / self.true_positives[:, -1:]

    @property
    def false_positive_rate(self) -> np.ndarray:
        return self.false_positives / self.false_positives[:, -1:]

    @property
    def precision(self) -> np.ndarray:
        return self.true_positives / np.maximum(self.true_positives + self.false_positives, 1)

    @property
    def auc(self) -> np.ndarray:
        y, x = (np.pad(rate, ((0, 0), (1, 0))) for rate in (self.true_positive_rate, self.false_positive_rate))
        return np.asarray(np.trapezoid(y, x, axis=1))

    @property
    def average_precision(self) -> np.ndarray:
        return (np.diff(self.true_positive_rate, axis=1, prepend=0) * self.precision).sum(axis=1)

    def sensitivity_at(self, false_positive_rates: np.ndarray) -> np.ndarray:
        """(resamples, rates), along straight lines between the curve's points."""
        return np.array(
            [
                np.interp(false_positive_rates, np.append(0, x), np.append(0, y))
                for x, y in zip(self.false_positive_rate, self.true_positive_rate, strict=True)
            ]
        )

    def precision_at(self, recalls: np.ndarray) -> np.ndarray:
        """(resamples, recalls), at the first threshold that reaches each. All recalls lie above 0."""
        return np.array(
            [
                precision[np.searchsorted(reached, recalls)]
                for reached, precision in zip(self.true_positive_rate, self.precision, strict=True)
            ]
        )


def brier(labels: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Halved, so that it lies between 0 and 1 and is the usual score for two classes."""
    errors = np.square(probabilities - np.eye(probabilities.shape[1])[labels]).sum(axis=1) / 2
    return weights @ errors / weights.sum(axis=1)


def confusion_matrix(labels: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(labels * classes + predicted, minlength=classes**2).reshape(classes, classes)


def calibration_bins(positive: np.ndarray, probabilities: np.ndarray, bins: int = 8) -> list[CalibrationBin]:
    """Bins of equally many cases; equal probabilities stay together."""
    edges = np.quantile(probabilities, np.linspace(0, 1, bins + 1)[1:-1]) if len(probabilities) else np.empty(0)
    index = np.searchsorted(edges, probabilities)
    return [
        CalibrationBin(cases=inside.sum(), predicted=probabilities[inside].mean(), observed=positive[inside].mean())
        for inside in (index == each for each in np.unique(index))
    ]
