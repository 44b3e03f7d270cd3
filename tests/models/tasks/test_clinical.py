import pytest

from isthmus.models.bundle import SHIPPED_FOLDER, Bundle
from isthmus.models.inputs.labs.parsing import read_columns
from isthmus.models.tasks.answering import RefusalError
from isthmus.models.tasks.clinical.opinion import explain, judge
from tests.support.labs import BLAND, SUSPICIOUS

SHIPPED = Bundle.open(SHIPPED_FOLDER / "clinical-1")


def test_the_shipped_forest_meets_its_promise_without_the_leaking_columns():
    [cohort] = SHIPPED.verify().evidence.cohorts

    assert "cross-validation" in cohort.name
    assert 0.80 <= cohort.auc.value < 0.84  # With the leaking columns it would be higher.
    assert "surgical cohort" in SHIPPED.manifest.intended_use


def test_suspicious_findings_weigh_more_than_bland_ones_with_no_lab_value_at_all():
    suspicious, bland = (judge(read_columns(each), SHIPPED) for each in (SUSPICIOUS, BLAND))

    assert suspicious.zone == "high"
    assert bland.probabilities["malignant"] < bland.cohort_prevalence - 0.2


def test_the_influences_add_up_to_the_opinion_and_name_what_had_no_part():
    labs = read_columns(SUSPICIOUS | {"calcitonin": "500 pg/mL", "shape": "taller than wide"})

    explanation = explain(labs, SHIPPED)

    total = explanation.baseline + sum(each.change for each in explanation.influences)
    assert total == pytest.approx(judge(labs, SHIPPED).probabilities["malignant"], abs=1e-5)
    assert (explanation.influences[0].feature, explanation.influences[0].change > 0) == ("calcification", True)
    assert explanation.not_weighed == ["Calcitonin", "Shape"]
    assert "TSH" in explanation.missing


def test_lab_values_alone_get_no_number():
    labs = read_columns({"age": "46", "sex": "f", "tsh": "2 mIU/L", "ft4": "14 pmol/L", "tpoab": "9 IU/mL"})

    with pytest.raises(RefusalError, match=r"too few inputs.*Calcification"):
        judge(labs, SHIPPED)
