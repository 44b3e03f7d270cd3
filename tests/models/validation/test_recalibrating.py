from dataclasses import replace

import numpy as np
import pytest

from isthmus.models.bundle import SHIPPED_FOLDER, Bundle
from isthmus.models.training.dataset import DatasetError, read_dataset
from isthmus.models.training.run import report_nothing
from isthmus.models.validation.contents import check_contents
from isthmus.models.validation.recalibrating import divide, recalibrate
from isthmus.models.validation.scores import scores_by_cohort
from isthmus.models.validation.scoring import score_dataset
from tests.support.versions import CLINICAL, having_seen, variant, write_labs

PARENT = Bundle.open(SHIPPED_FOLDER / CLINICAL)
CLASSES = PARENT.manifest.classes


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return read_dataset(write_labs(tmp_path_factory.mktemp("labs") / "Ours", 160, per_patient=2))


@pytest.fixture(scope="module")
def scores(dataset):
    return score_dataset(PARENT, dataset, report_nothing).scores


def recalibrated(scores, folder, parent=PARENT):
    return recalibrate(parent, scores, folder / "new", version="new", name="Ours", simulated=False)


@pytest.fixture(scope="module")
def made(scores, tmp_path_factory):
    return recalibrated(scores, tmp_path_factory.mktemp("made"))


def test_its_evidence_is_what_running_it_on_the_other_patients_gives(made, dataset):
    served = score_dataset(check_contents(made.bundle), dataset, report_nothing)

    assert served.left_out.seen == made.bundle.evidence.cohorts[0].n == 80
    assert [(each.fingerprint, each.outcome.zone) for each in served.scores] == [
        (each.fingerprint, each.outcome.zone) for each in made.held_out
    ]
    served_p, stored_p = ([each.outcome.probabilities for each in side] for side in (served.scores, made.held_out))
    assert np.allclose(served_p, stored_p)
    assert made.bundle.manifest.calibration != PARENT.manifest.calibration
    assert made.bundle.seen() > PARENT.seen()


def test_the_reported_cases_have_no_say_in_the_fit(made, scores, tmp_path):
    reported = {each.fingerprint for each in made.held_out}
    tampered = [
        each.model_copy(update={"outcome": replace(each.outcome, probabilities=[0.99, 0.01])})
        if each.fingerprint in reported
        else each
        for each in scores
    ]

    other = recalibrated(tampered, tmp_path).bundle

    assert other.manifest == made.bundle.manifest
    assert other.evidence.cohorts[0].auc.value == 0.5 < made.bundle.evidence.cohorts[0].auc.low


def test_the_parents_evidence_is_restated_at_the_new_edges(made):
    (before,), (_, (after, rows)) = PARENT.evidence.cohorts, scores_by_cohort(made.bundle)

    assert (after.name, after.auc.value) == (before.name, pytest.approx(before.auc.value))
    assert after.zones != before.zones
    assert all(each.outcome.zone == made.bundle.manifest.zone_of(each.outcome.probabilities) for each in rows)


def test_a_frozen_test_split_is_never_fitted_on_when_the_rest_is_enough(scores):
    split = [each.model_copy(update={"split": "test" if each.patient < 25 else "train"}) for each in scores]

    fit, held_out = divide(split, CLASSES)

    assert ({each.split for each in fit}, {each.split for each in held_out}) == ({"train"}, {"test"})


def test_too_few_cases_and_swapped_labels_are_refused(scores, tmp_path):
    swapped = [each.model_copy(update={"label": CLASSES[1 - CLASSES.index(each.label)]}) for each in scores]

    with pytest.raises(DatasetError, match="needs 15 cases of each class"):
        recalibrated(scores[:40], tmp_path)
    with pytest.raises(DatasetError, match="no better than chance"):
        recalibrated(swapped, tmp_path)


def test_one_seen_case_leaves_its_whole_patient_out(dataset, tmp_path):
    bundle = variant(tmp_path / "seen", edit=having_seen([dataset.cases[0].fingerprint]))

    scoring = score_dataset(bundle, replace(dataset, cases=dataset.cases[:12]), report_nothing)

    assert scoring.left_out.seen == 2
    assert [each.fingerprint for each in scoring.scores] == [case.fingerprint for case in dataset.cases[2:12]]
