"""A model's evidence as it is stored and shown. Reading it costs no bootstrap."""

import math
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from isthmus.models.evidence.prevalence import positive_share, shift_prevalence
from isthmus.models.evidence.zones import Zone

# A bundle travels, so only a site's own validations speak of "this hospital".
CohortRole = Literal["this_hospital", "same_hospital", "other_hospital"]
ROLE_TITLES: dict[CohortRole, str] = {
    "this_hospital": "This hospital",
    "same_hospital": "Same hospital",
    "other_hospital": "Another hospital",
}
Edge = Literal["low_below", "high_from"]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Estimate(Stored):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def complement(self) -> Estimate:
        return Estimate(value=1 - self.value, low=1 - self.high, high=1 - self.low)


def _least_ratio(above: Estimate, below: Estimate) -> float:
    """The lower limit of a ratio of independent shares, by MOVER-R (Donner and Zou, 2012). It allows a share of 0."""
    top, bottom = above.low * (2 * above.value - above.low), below.high * (2 * below.value - below.high)
    product = above.value * below.value
    return top / (product + math.sqrt(max(product**2 - top * bottom, 0))) if top > 0 else 0.0


def _share_of_first(first: Estimate, second: Estimate, prevalence: float) -> Estimate | None:
    """Within a group that takes these shares of two classes, the first of which has `prevalence`."""
    value = positive_share(of_positives=first.value, of_negatives=second.value, prevalence=prevalence)
    if value is None:
        return None
    low = positive_share(of_positives=_least_ratio(first, second), of_negatives=1, prevalence=prevalence)
    high = positive_share(of_positives=1, of_negatives=_least_ratio(second, first), prevalence=prevalence)
    return Estimate(value=value, low=low, high=high)


class RocCurve(Stored):
    """Point i calls a case positive from the cohort probability `thresholds[i]` on. The origin is left out."""

    thresholds: list[float]
    false_positive_rate: list[float]
    true_positive_rate: list[float]

    def place_of(self, p_cohort: float) -> tuple[float, float]:
        """The false and the true positive rate of calling this probability, and all above it, positive."""
        reached = sum(threshold >= p_cohort for threshold in self.thresholds)
        if not reached:
            return 0.0, 0.0
        return self.false_positive_rate[reached - 1], self.true_positive_rate[reached - 1]


class RocBand(Stored):
    """The 95% interval of the true positive rate at evenly spaced false positive rates."""

    false_positive_rate: list[float]
    low: list[float]
    high: list[float]


class PrecisionRecallCurve(Stored):
    recall: list[float]
    precision: list[float]


class PrecisionBand(Stored):
    """The 95% interval of the precision where evenly spaced recalls are first reached."""

    recall: list[float]
    low: list[float]
    high: list[float]


class CalibrationBin(Stored):
    """Compares at the cohort's own class shares, since those decide how often a class is observed."""

    cases: int
    predicted: float
    observed: float


class Curves(Stored):
    """How well scores rank the positive cases above the others."""

    auc: Estimate
    average_precision: Estimate
    roc: RocCurve
    roc_band: RocBand
    precision_recall: PrecisionRecallCurve
    precision_band: PrecisionBand | None = None


class ClassEvidence(Curves):
    """One class against the rest."""

    cases: int
    refused: int
    not_found: int
    calibration: list[CalibrationBin]


class ZoneEvidence(Stored):
    """Who falls into a zone. Shares are of all cases, so those with no opinion are in no zone."""

    positives: int
    negatives: int
    of_positives: Estimate
    of_negatives: Estimate
    positive_share_at_even_odds: Estimate

    def positive_share(self, prevalence: float) -> Estimate | None:
        """The share of positives among this zone's cases at a site; None if no case fell into the zone."""
        if not self.positives + self.negatives:
            return None
        even = self.positive_share_at_even_odds.model_dump()
        return Estimate(**{key: shift_prevalence(p, old=0.5, new=prevalence) for key, p in even.items()})


class EdgeEvidence(Stored):
    """Calling all from a zone edge upwards positive, among the cases that got an opinion."""

    sensitivity: Estimate
    specificity: Estimate

    def predictive_values(self, prevalence: float) -> tuple[Estimate | None, Estimate | None]:
        """The positive and the negative one; None where no case is called so."""
        return (
            _share_of_first(self.sensitivity, self.specificity.complement(), prevalence),
            _share_of_first(self.specificity, self.sensitivity.complement(), 1 - prevalence),
        )


class CohortEvidence(Stored):
    """The whole pipeline on one set of held-out cases. In curves, a case with no opinion counts at the prior."""

    name: str
    role: CohortRole
    n: int
    auc: Estimate = Field(description="The mean over classes, each against the rest")
    brier: Estimate
    classes: dict[str, ClassEvidence]
    confusion: list[list[int]] = Field(description="True class by likeliest class, of cases with an opinion")
    zones: dict[Zone, ZoneEvidence] = Field(description="Empty for a model without zones")
    edges: dict[Edge, EdgeEvidence]
    measures: dict[str, Estimate] = Field(description="The task's own figures, such as outline overlap")

    @property
    def rarest_class_cases(self) -> int:
        return min(each.cases for each in self.classes.values())


class Evidence(Stored):
    cohorts: list[CohortEvidence]
