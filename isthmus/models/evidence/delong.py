"""DeLong's test of two models' AUCs on the same cases (DeLong, DeLong and Clarke-Pearson, Biometrics 44, 1988)."""

import math

import numpy as np
from pydantic import Field

from isthmus.models.evidence.metrics import Z_95
from isthmus.models.evidence.summary import Estimate, Stored

SIGNIFICANCE = 0.05


class AucDifference(Stored):
    first: float
    second: float
    difference: Estimate = Field(description="The first AUC minus the second")
    p_value: float = Field(description="Two-sided")

    @property
    def first_is_worse(self) -> bool:
        return self.p_value < SIGNIFICANCE and self.difference.value < 0

    @property
    def first_is_better(self) -> bool:
        return self.p_value < SIGNIFICANCE and self.difference.value > 0


def _share_below(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each score, the share of `others` below it. A tie counts half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / (2 * len(others))


def _auc_and_influences(labels: np.ndarray, probabilities: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean AUC over classes, and what each case adds to its sampling error."""
    aucs, influences = [], np.zeros(len(labels))
    for index, scores in enumerate(probabilities.T):
        positive = labels == index
        of_positives = _share_below(scores[positive], scores[~positive])
        of_negatives = 1 - _share_below(scores[~positive], scores[positive])
        aucs.append(of_positives.mean())
        influences[positive] += of_positives / len(of_positives)
        influences[~positive] += of_negatives / len(of_negatives)
    return float(np.mean(aucs)), influences / len(aucs)


def compare_aucs(labels: np.ndarray, first: np.ndarray, second: np.ndarray) -> AucDifference:
    """Both are (cases, classes), and every class has two cases or more.

    With more than two classes, DeLong's components are averaged over the classes, each against the rest.
    """
    (first_auc, of_first), (second_auc, of_second) = (_auc_and_influences(labels, each) for each in (first, second))
    by_class = [(of_first - of_second)[labels == index] for index in range(first.shape[1])]
    error = math.sqrt(sum(len(each) * each.var(ddof=1) for each in by_class))
    difference = first_auc - second_auc
    z = abs(difference) / error if error else math.inf if difference else 0.0
    return AucDifference(
        first=first_auc,
        second=second_auc,
        difference=Estimate(
            value=difference, low=max(difference - Z_95 * error, -1), high=min(difference + Z_95 * error, 1)
        ),
        p_value=math.erfc(z / math.sqrt(2)),
    )
