import pytest

from isthmus.models.results import Opinion, Result, UltrasoundResult
from isthmus.models.tasks.comparison import by_task, disagreements


def result(task, zone=None, probabilities=None):
    probabilities = probabilities or {"no": 0.5, "yes": 0.5}
    opinion = Opinion(
        task=task,
        model="m",
        simulated=False,
        probabilities=probabilities,
        cohort_probabilities=probabilities,
        positive_class=zone and "yes",
        cohort_prevalence=zone and 0.5,
        zone=zone,
        votes={},
    )
    return Result(file="f", kind="any", status="ok", opinions=[opinion])


def called_out(*results):
    return list(disagreements(by_task(results)))


def test_an_ultrasound_opinion_is_compared_with_the_others():
    scan = UltrasoundResult(
        file="f", kind="ultrasound", status="ok", model="m", p_malignant=0.6, p_cohort=0.9, zone="high"
    )

    assert called_out(None, scan, result("clinical_risk", "low")) == [
        "Nodule malignancy (file 2) is in the high zone, but Clinical risk (file 3) is in the low zone."
    ]


@pytest.mark.parametrize(
    ("histology", "mri", "disagree"),
    [("high", "low", True), ("low", "high", False), ("high", "indeterminate", False), ("low", "low", False)],
)
def test_not_papillary_does_not_contradict_malignant(histology, mri, disagree):
    assert bool(called_out(result("histology", histology), result("mri_malignancy", mri))) == disagree


def test_two_answers_without_zones_disagree_when_they_favour_different_classes():
    nodular = result("gland_pattern", probabilities={"nodular": 0.8, "normal": 0.2})
    normal = result("gland_pattern", probabilities={"nodular": 0.1, "normal": 0.9})

    assert not called_out(nodular, nodular)
    assert "(file 1) favours nodular, but Gland pattern (file 2) favours normal" in called_out(nodular, normal)[0]


def test_a_harmless_nodule_beside_a_suspicious_one_is_no_disagreement():
    assert called_out(result("nodule", "high"), result("nodule", "low"), result("clinical_risk", "high")) == []
    assert len(called_out(result("nodule", "low"), result("clinical_risk", "high"))) == 1
