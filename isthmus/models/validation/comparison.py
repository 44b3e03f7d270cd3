"""Two versions on the cases that neither has seen."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from isthmus.models.bundle import Manifest
from isthmus.models.evidence import metrics
from isthmus.models.evidence.cohort import at_own_shares, probabilities_of
from isthmus.models.evidence.curves import roc_curve
from isthmus.models.evidence.delong import AucDifference, compare_aucs
from isthmus.models.evidence.summary import RocCurve, Stored
from isthmus.models.validation.scores import Score, labels_of, rarest_class_cases

NO_OPINION = "no_opinion"


@dataclass(frozen=True)
class Scored:
    manifest: Manifest
    scores: Sequence[Score]


class Side(Stored):
    version: str
    brier: float
    roc: dict[str, RocCurve] = Field(description="By class")
    verdicts: dict[str, dict[str, int]] = Field(description="By label: the cases in each zone or likeliest class")


class Comparison(Stored):
    name: str
    cases: dict[str, int] = Field(description="By class, of those that both versions scored")
    auc: AucDifference = Field(description="By DeLong's test")
    first: Side
    second: Side
    changed: int = Field(description="The cases whose zone, or else likeliest class, differs")


def _by_case(scores: Sequence[Score]) -> dict[tuple[str, str, int], Score]:
    """Two nodules of one patient can have the same row of lab values, so repeats are numbered."""
    times, found = Counter[tuple[str, str]](), {}
    for each in scores:
        times[case := (each.fingerprint, each.label)] += 1
        found[*case, times[case]] = each
    return found


def _verdict(score: Score, manifest: Manifest) -> str:
    if score.outcome.probabilities is None:
        return NO_OPINION
    return score.outcome.zone or manifest.classes[np.argmax(score.outcome.probabilities)]


def _probabilities(scored: Scored, classes: Sequence[str]) -> np.ndarray:
    """In the order of `classes`."""
    own = probabilities_of([each.outcome for each in scored.scores], scored.manifest.priors)
    return own[:, [scored.manifest.classes.index(label) for label in classes]]


def _side(scored: Scored) -> Side:
    manifest, classes = scored.manifest, scored.manifest.classes
    labels, probabilities = labels_of(scored.scores, classes), _probabilities(scored, classes)
    at_shares = at_own_shares(labels, probabilities, manifest.priors)
    return Side(
        version=manifest.version,
        brier=metrics.brier(labels, at_shares, np.ones((1, len(labels))))[0],
        roc={
            label: roc_curve(metrics.Ranking.of(labels == at, probabilities[:, at])) for at, label in enumerate(classes)
        },
        verdicts={
            label: Counter(_verdict(s, manifest) for s in scored.scores if s.label == label) for label in classes
        },
    )


def compare(name: str, first: Scored, second: Scored) -> Comparison | None:
    """None unless they have the same classes, and share two cases of each."""
    classes, ours, theirs = first.manifest.classes, _by_case(first.scores), _by_case(second.scores)
    shared = [case for case in ours if case in theirs]
    first = Scored(first.manifest, [ours[case] for case in shared])
    second = Scored(second.manifest, [theirs[case] for case in shared])
    if set(classes) != set(second.manifest.classes) or rarest_class_cases(first.scores, classes) < 2:
        return None
    pairs = zip(first.scores, second.scores, strict=True)
    return Comparison(
        name=name,
        cases={label: sum(each.label == label for each in first.scores) for label in classes},
        auc=compare_aucs(
            labels_of(first.scores, classes), *(_probabilities(each, classes) for each in (first, second))
        ),
        first=_side(first),
        second=_side(second),
        changed=sum(_verdict(one, first.manifest) != _verdict(other, second.manifest) for one, other in pairs),
    )
