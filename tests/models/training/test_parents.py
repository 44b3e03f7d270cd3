from collections import Counter
from types import SimpleNamespace

import pytest

from isthmus.models.training.dataset import read_dataset
from isthmus.models.training.parents import without_known_held_out
from isthmus.models.training.run import RunError


@pytest.fixture
def dataset(tmp_path):
    """In each split, two patients of each class. The first has two cases."""
    rows = [
        f"{split}-{label}-{patient},{label},{split},{age}"
        for split in ("train", "val", "test")
        for label in ("benign", "malignant")
        for patient, age in ((1, 30), (1, 31), (2, 32))
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["patient,label,split,age", *rows]))
    return read_dataset(tmp_path)


def parent_that_saw(dataset, *ages):
    seen = {case.fingerprint for case in dataset.cases if int(case.further["age"]) in ages}
    return SimpleNamespace(seen=lambda: seen, manifest=SimpleNamespace(version="old", classes=["benign", "malignant"]))


def test_a_patient_whom_the_parent_saw_only_teaches(dataset):
    kept = without_known_held_out(dataset, parent_that_saw(dataset, 30), cross_validating=False)

    assert Counter(case.split for case in kept.cases) == {"train": 14, "val": 2, "test": 2}
    assert {case.further["age"] for case in kept.cases if case.split != "train"} == {"32"}
    assert not kept.about.limits


def test_where_the_parent_saw_all_there_is_no_evidence_and_the_card_says_so(dataset):
    parent = parent_that_saw(dataset, 30, 32)
    kept = without_known_held_out(dataset, parent, cross_validating=False)

    assert Counter(case.split for case in kept.cases) == {"train": 12, "val": 6}
    assert "may be too sure" in kept.about.limits[0] and "without evidence" in kept.about.limits[1]
    with pytest.raises(RunError, match="folds would flatter"):
        without_known_held_out(dataset, parent, cross_validating=True)
