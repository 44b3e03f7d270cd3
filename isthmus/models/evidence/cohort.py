"""From a cohort's held-out scores to its evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from isthmus.models.evidence import metrics
from isthmus.models.evidence.curves import curves_of
from isthmus.models.evidence.prevalence import shift_priors
from isthmus.models.evidence.summary import (
    ClassEvidence,
    CohortEvidence,
    CohortRole,
    Curves,
    Edge,
    EdgeEvidence,
    Estimate,
    ZoneEvidence,
)
from isthmus.models.evidence.zones import ZONES, Zone


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What the whole pipeline made of one case."""

    status: Literal["ok", "refused", "not_found"]
    probabilities: Sequence[float] | None = None  # By class, at the training cohort's priors.
    zone: Zone | None = None
    measures: Mapping[str, float] = field(default_factory=dict)


def probabilities_of(outcomes: Sequence[Outcome], priors: Sequence[float]) -> np.ndarray:
    """(cases, classes). A case with no opinion counts at the prior."""
    return np.array([priors if each.probabilities is None else each.probabilities for each in outcomes])


def at_own_shares(labels: np.ndarray, probabilities: np.ndarray, priors: Sequence[float]) -> np.ndarray:
    return shift_priors(probabilities, old=priors, new=np.bincount(labels) / len(labels))


def _class_evidence(
    positive: np.ndarray, curves: Curves, statuses: np.ndarray, local_probabilities: np.ndarray
) -> ClassEvidence:
    judged = statuses == "ok"
    return ClassEvidence(
        **dict(curves),
        cases=positive.sum(),
        refused=(statuses[positive] == "refused").sum(),
        not_found=(statuses[positive] == "not_found").sum(),
        calibration=metrics.calibration_bins(positive[judged], local_probabilities[judged]),
    )


def _zone_evidence(positive: np.ndarray, inside: np.ndarray) -> ZoneEvidence:
    counts = [(int(inside[side].sum()), int(side.sum())) for side in (positive, ~positive)]
    of_positives, of_negatives = (metrics.proportion(*each) for each in counts)
    # Jeffreys' posterior of each share, which stays uncertain when a zone holds no case of a class.
    rng = np.random.default_rng(0)
    drawn = [rng.beta(count + 0.5, total - count + 0.5, 20 * metrics.RESAMPLES) for count, total in counts]
    low, value, high = np.percentile(drawn[0] / sum(drawn), [2.5, 50, 97.5]).tolist()
    if all(count for count, _ in counts):
        value = of_positives.value / (of_positives.value + of_negatives.value)
    return ZoneEvidence(
        positives=counts[0][0],
        negatives=counts[1][0],
        of_positives=of_positives,
        of_negatives=of_negatives,
        positive_share_at_even_odds=Estimate(value=value, low=low, high=high),
    )


def _edge_evidence(positive: np.ndarray, called: np.ndarray) -> EdgeEvidence:
    return EdgeEvidence(
        sensitivity=metrics.proportion(called[positive].sum(), positive.sum()),
        specificity=metrics.proportion((~called[~positive]).sum(), (~positive).sum()),
    )


def _measures(outcomes: Sequence[Outcome]) -> dict[str, Estimate]:
    estimates = {}
    for name in sorted({name for outcome in outcomes for name in outcome.measures}):
        values = np.array([outcome.measures[name] for outcome in outcomes if name in outcome.measures])
        estimates[name] = metrics.estimate(metrics.bootstrap_weights(np.zeros(len(values))) @ values / len(values))
    return estimates


def summarise_cohort(
    labels: np.ndarray,
    outcomes: Sequence[Outcome],
    *,
    name: str,
    role: CohortRole,
    classes: Sequence[str],
    priors: Sequence[float],
    positive_class: str | None = None,
) -> CohortEvidence:
    """`labels` index `classes`, and every class must occur."""
    statuses = np.array([outcome.status for outcome in outcomes])
    judged = statuses == "ok"
    probabilities = probabilities_of(outcomes, priors)
    local = at_own_shares(labels, probabilities, priors)
    weights = metrics.bootstrap_weights(labels)

    by_class, aucs = {}, []
    for index, label in enumerate(classes):
        curves, resampled_aucs = curves_of(labels == index, probabilities[:, index], weights)
        by_class[label] = _class_evidence(labels == index, curves, statuses, local[:, index])
        aucs.append(resampled_aucs)

    zones: dict[Zone, ZoneEvidence] = {}
    edges: dict[Edge, EdgeEvidence] = {}
    if positive_class:
        positive = labels == classes.index(positive_class)
        placed = np.array([outcome.zone for outcome in outcomes])
        zones = {zone: _zone_evidence(positive, placed == zone) for zone in ZONES}
        edges = {
            "low_below": _edge_evidence(positive[judged], placed[judged] != "low"),
            "high_from": _edge_evidence(positive[judged], placed[judged] == "high"),
        }
    return CohortEvidence(
        name=name,
        role=role,
        n=len(labels),
        auc=metrics.auc_estimate(np.mean(aucs, axis=0), rarest_class=int(np.bincount(labels).min())),
        brier=metrics.estimate(metrics.brier(labels, local, weights)),
        classes=by_class,
        confusion=metrics.confusion_matrix(labels[judged], local[judged].argmax(axis=1), len(classes)).tolist(),
        zones=zones,
        edges=edges,
        measures=_measures(outcomes),
    )
