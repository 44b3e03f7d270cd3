"""The decision curve (Vickers and Elkin, Medical Decision Making 26, 2006), at any prevalence."""

from pydantic import Field

from isthmus.models.evidence.prevalence import shift_prevalence
from isthmus.models.evidence.summary import RocCurve, Stored

THRESHOLDS = [percent / 100 for percent in range(1, 100)]


class DecisionCurve(Stored):
    """Net benefit: true positives per case, less false positives weighed by the threshold's odds."""

    prevalence: float
    thresholds: list[float] = Field(description="The probability, at `prevalence`, from which one would act")
    model: list[float]
    act_on_all: list[float]


def decision_curve(roc: RocCurve, *, cohort_prevalence: float, prevalence: float) -> DecisionCurve:
    def net_benefit(threshold: float, false_positive_rate: float, true_positive_rate: float) -> float:
        return true_positive_rate * prevalence - false_positive_rate * (1 - prevalence) * threshold / (1 - threshold)

    places = [roc.place_of(shift_prevalence(each, old=prevalence, new=cohort_prevalence)) for each in THRESHOLDS]
    return DecisionCurve(
        prevalence=prevalence,
        thresholds=THRESHOLDS,
        model=[net_benefit(threshold, *place) for threshold, place in zip(THRESHOLDS, places, strict=True)],
        act_on_all=[net_benefit(threshold, 1, 1) for threshold in THRESHOLDS],
    )
