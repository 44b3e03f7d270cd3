"""What a validation finds, beyond the evidence that physicians see."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from isthmus.models.bundle import Manifest
from isthmus.models.evidence import metrics
from isthmus.models.evidence.calls import NO_CALL, Calls, summarise_calls
from isthmus.models.evidence.cohort import at_own_shares, probabilities_of
from isthmus.models.evidence.curves import curves_of
from isthmus.models.evidence.summary import Curves, Edge, EdgeEvidence, Estimate, Stored
from isthmus.models.validation.scores import Score, labels_of, rarest_class_cases, summarise

MOST_SUBGROUPS = 12
WORST_PER_CLASS = 6
NOT_STATED, OTHER_SCANNERS = "Not stated", "Other scanners"


class LeftOut(Stored):
    seen: int = Field(description="They, or another case of their patient, trained or calibrated this version")
    other_labels: int = Field(description="Their label is none of the classes, such as a nodule with no diagnosis")


class Subgroup(Stored):
    scanner: str
    cases: dict[str, int] = Field(description="By class")
    without_opinion: int
    auc: Estimate | None = Field(description="Null unless every class has two cases")
    edges: dict[Edge, EdgeEvidence]


class Findings(Stored):
    left_out: LeftOut
    patients: int = Field(description="A case that names no patient counts as one")
    calls: Calls
    micro: Curves = Field(description="Every case's probability of every class, pooled")
    macro_average_precision: float
    subgroups: list[Subgroup]
    worst_errors: list[Score] = Field(description="Of each class, the wrong calls that were surest")
    unjudged: list[Score] = Field(description="Of each class, some of the cases that got no opinion")


def _subgroup(scanner: str, scores: Sequence[Score], manifest: Manifest) -> Subgroup:
    counts = Counter(each.label for each in scores)
    measurable = rarest_class_cases(scores, manifest.classes) >= 2
    cohort = summarise(scores, manifest, scanner, "other_hospital") if measurable else None
    return Subgroup(
        scanner=scanner,
        cases={label: counts[label] for label in manifest.classes},
        without_opinion=sum(each.outcome.status != "ok" for each in scores),
        auc=cohort.auc if cohort else None,
        edges=cohort.edges if cohort else {},
    )


def _subgroups(scores: Sequence[Score], manifest: Manifest) -> list[Subgroup]:
    if not any(each.scanner for each in scores):
        return []
    scanners = [each.scanner or NOT_STATED for each in scores]
    groups = defaultdict(list, {name: list[Score]() for name, _ in Counter(scanners).most_common(MOST_SUBGROUPS)})
    for scanner, each in zip(scanners, scores, strict=True):
        groups[scanner if scanner in groups else OTHER_SCANNERS].append(each)
    return [_subgroup(scanner, group, manifest) for scanner, group in groups.items()]


def _first_of_each_class(scores: Sequence[Score], classes: Sequence[str]) -> list[Score]:
    return [each for label in classes for each in [s for s in scores if s.label == label][:WORST_PER_CLASS]]


def find(scores: Sequence[Score], manifest: Manifest, left_out: LeftOut) -> Findings:
    classes, labels = manifest.classes, labels_of(scores, manifest.classes)
    at_priors = probabilities_of([each.outcome for each in scores], manifest.priors)
    probabilities = at_own_shares(labels, at_priors, manifest.priors)
    judged = np.array([each.outcome.status == "ok" for each in scores])
    calls = np.where(judged, probabilities.argmax(axis=1), NO_CALL)
    is_label, weights = labels[:, None] == np.arange(len(classes)), metrics.bootstrap_weights(labels)
    wrong = [scores[at] for at in np.argsort(probabilities[is_label]) if calls[at] not in (NO_CALL, labels[at])]
    rankings = (metrics.Ranking.of(*each) for each in zip(is_label.T, at_priors.T, strict=True))
    return Findings(
        left_out=left_out,
        patients=len({each.patient for each in scores}),
        calls=summarise_calls(labels, calls, classes, weights),
        micro=curves_of(is_label, probabilities, weights)[0],
        macro_average_precision=np.mean([each.average_precision[0] for each in rankings]),
        subgroups=_subgroups(scores, manifest),
        worst_errors=_first_of_each_class(wrong, classes),
        unjudged=_first_of_each_class([each for each in scores if each.outcome.status != "ok"], classes),
    )
