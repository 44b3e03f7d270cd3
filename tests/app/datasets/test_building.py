import pytest
from sqlalchemy import update

from isthmus.app.cases.creation import create_sample_case
from isthmus.app.cases.tables import Input
from isthmus.app.database import now
from isthmus.app.datasets.erasure import erase_from_datasets
from isthmus.app.datasets.reading import open_dataset
from isthmus.models.simulation.mri import write_mri_exam
from isthmus.models.simulation.slides import simulate_field
from tests.models.inputs.samples import encoded
from tests.support.cases import CASES, PHYSICIAN
from tests.support.datasets import DATASETS
from tests.support.outcomes import BOX, add_proven_nodule, exam
from tests.support.patients import upload


@pytest.fixture
def built(admin, checked):
    return lambda name, **plan: checked(admin.post(f"{DATASETS}/from-cases", json={"name": name, **plan}))


def test_only_what_an_outcome_proves_becomes_a_row(admin, site, idle_service, built):
    cases = {
        "benign": [(["II"], [0])],
        "overruled": [(["II", "papillary"], [0, 1])],
        "missed by the finder": [(["VI"], [])],
        "beside an unknown": [(["II"], [0]), ([], [0])],
        "cancer beside an unknown": [(["medullary"], [0]), ([], [0, 1])],
        "indeterminate": [(["III"], [0])],
        "child": [(["VI"], [0])],
        "no outcome": [([], [0])],
    }
    names = {}
    for name, nodules in cases.items():
        files = 1 + max((place for _, places in nodules for place in places), default=0)
        names[case_id := exam(admin, files, PatientAge="012Y" if name == "child" else "050Y", Manufacturer="Acme")] = (
            name
        )
        for results, places in nodules:
            add_proven_nodule(site, case_id, *results, files=places)
    add_proven_nodule(site, exam(admin), "VI", withdrawn_at=now())
    add_proven_nodule(site, create_sample_case(idle_service, PHYSICIAN), "VI")

    dataset = built("own")
    rows = admin.get(f"{DATASETS}/{dataset['id']}/rows").json()["rows"]
    assert [(names[row["case_id"]], row["label"] if row["verdict"] == "kept" else None) for row in rows] == [
        ("benign", "benign"),
        ("overruled", "malignant"),
        ("overruled", "malignant"),
        ("missed by the finder", "malignant"),
        ("beside an unknown", None),
        ("cancer beside an unknown", "malignant"),
        ("indeterminate", None),
        ("child", None),
    ]
    first = open_dataset(site, dataset["id"]).cases[0]
    assert (list(first.box), first.box_by_model, first.scanner) == (BOX, True, "Acme")
    assert built("subtypes", task="subtype")["classes"].keys() == {"papillary carcinoma"}
    assert erase_from_datasets(site, case_ids=[rows[1]["case_id"]]) == 4
    assert len(open_dataset(site, dataset["id"]).cases) == 3


def test_a_patient_keeps_their_split_in_later_data_sets(admin, site, built):
    def splits_after_exams_of(patients):
        for number in patients:
            add_proven_nodule(site, exam(admin, PatientID=f"A-{number}"), "II")
        return {(case.patient, case.split) for case in open_dataset(site, built(str(patients))["id"]).cases}

    first, second = splits_after_exams_of(range(7)), splits_after_exams_of(range(14))
    assert first < second
    assert len(second) == 14
    assert {split for _, split in second - first} == {"train", "val", "test"}


def test_lab_values_mri_and_slides_are_built_too(admin, site, built, tmp_path):
    labs = {"age": 46, "tsh": "<0.01 mIU/L", "size": "1.2 cm"}
    paths = write_mri_exam(tmp_path / "exam", 0, malignant=True, t2_pixel_mm=2)
    mri = admin.post(CASES, files=[("files", (path.name, path.read_bytes())) for path in paths]).json()
    slide = upload(admin, encoded(simulate_field(0, papillary_share=0.8, size=(128, 128))), labs=labs)
    with site.database.write() as session:  # As its analysis would: only the pixels tell that a picture is a slide.
        session.execute(update(Input).filter_by(kind="ultrasound").values(kind="slide"))
    for case in (mri, slide):
        add_proven_nodule(site, case["id"], "papillary", files=())

    (clinical,), (scan,), (fused,) = (
        open_dataset(site, built(task, task=task)["id"]).cases for task in ("clinical_risk", "mri_malignancy", "fusion")
    )
    assert (clinical.label, clinical.labs().size_mm, str(clinical.labs().tests["tsh"])) == (
        "malignant",
        12,
        "<0.01 mIU/L",
    )
    assert (scan.label, scan.mask.name, scan.path_in("t2").is_file()) == ("malignant", "mask.nii.gz", True)
    assert (fused.label, fused.labs().age_years, fused.file.is_file()) == ("papillary", 46, True)
