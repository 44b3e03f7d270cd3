import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
from pydicom import uid

from isthmus.app.database import now
from isthmus.app.inbound import gathering, keeping, receiving
from isthmus.app.inbound.erasure import erase_waiting
from isthmus.app.inbound.instances import read_image
from isthmus.app.inbound.origins import Origin
from isthmus.app.inbound.studies import count_waiting
from isthmus.models.inputs.identity import Identity
from tests.models.inputs.samples import scan
from tests.support.cases import CASES, stored_files
from tests.support.databases import on_both_databases
from tests.support.mri import BLOCK, paper_exam
from tests.support.patients import ANNA, BEN, EXAMS
from tests.support.reports import report_of, sign
from tests.support.studies import image, names_in, paths_by_input, send_case, stow, studies


@pytest.fixture
def physician(client, bearer):
    client.headers.update(bearer("physician"))
    return client


def gather_after(seconds, service, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(gathering, "now", lambda: now() + timedelta(seconds=seconds))
        gathering.gather_due(service)


def cases(client):
    return client.get(CASES).json()["cases"]


@on_both_databases
def test_instances_become_one_case_for_each_study_after_the_quiet_period(desk, idle_service, monkeypatch):
    stow(desk, image(10), image(1, study="1.2.3"))
    stow(desk, image(2))

    gather_after(0, idle_service, monkeypatch)
    assert cases(desk) == []
    with idle_service.database.read() as session:
        assert count_waiting(session) == 3
    gather_after(11, idle_service, monkeypatch)

    [study] = studies(desk)
    case = desk.get(f"{CASES}/{study['case_id']}").json()
    assert (len(cases(desk)), study["waiting"]) == (2, False)
    assert names_in(case) == ["Series 1, image 2", "Series 1, image 10"]
    assert (case["patient"]["identifier"], case["exam_date"]) == ("A-100", "2026-03-27")
    assert [path.read_bytes() for [path] in paths_by_input(idle_service, case["id"])] == [image(2), image(10)]
    assert idle_service.dispatcher.messages == ["quick"] * 3


def test_a_late_instance_joins_the_case_and_a_repeated_one_changes_nothing(desk, idle_service):
    first = send_case(desk, image(1))
    before = studies(desk), stored_files(idle_service.storage.root)

    stow(desk, image(1), image(1, InstitutionName="Edited"), image(1, syntax=uid.ImplicitVRLittleEndian))
    assert (studies(desk), stored_files(idle_service.storage.root)) == before

    later = send_case(desk, image(1), image(2))
    assert (later["id"], names_in(later)) == (first["id"], ["Series 1, image 1", "Series 1, image 2"])
    assert idle_service.dispatcher.messages == ["quick"] * 2


def test_other_pixels_under_a_reused_uid_are_not_lost(desk):
    case = send_case(desk, image(1), image(1, pixels=np.eye(8, dtype=np.uint8)))

    assert len({each["sha256"] for each in case["inputs"]}) == 2


def test_anonymous_images_of_two_days_are_not_taken_for_one_patient(desk):
    stow(desk, image(1, patient={"PatientID": "ANON"}), image(2, patient={"PatientID": "ANON"}, StudyDate="20250101"))

    assert [each["images"] for each in studies(desk)] == [1, 1]


def test_two_patients_with_one_study_uid_get_a_case_each(desk):
    anna = send_case(desk, image(1), image(2, patient={"PatientID": ANNA["PatientID"]}))
    ben = send_case(desk, image(1, patient=BEN))

    nobody = send_case(desk, image(3, patient={}), image(4, patient={}))

    assert [len(each["inputs"]) for each in (anna, ben, nobody)] == [2, 1, 2]
    assert [each["patient"] and each["patient"]["identifier"] for each in (anna, ben, nobody)] == [
        "A-100",
        "B-200",
        None,
    ]


@on_both_databases
def test_senders_and_gatherers_at_once_make_one_case_with_each_image_once(idle_service, desk, tmp_path):
    def send(number):
        (path := tmp_path / str(number)).write_bytes(image(number % 6 + 1))
        study_id = receiving.receive(idle_service, Origin(id="node", name="Node"), read_image(path))
        gathering.gather(idle_service, study_id)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(send, range(12)))
    [study] = studies(desk)
    gathering.gather(idle_service, study["id"])

    assert [each["input_count"] for each in cases(desk)] == [6]
    assert len(stored_files(idle_service.storage.root)) == len(idle_service.dispatcher.messages) == 6


def test_late_mri_files_complete_the_exam_but_never_shift_an_outline(physician, tmp_path):
    files = [path.read_bytes() for path in paper_exam(tmp_path)]
    t2, dwi = files[:4], files[4:]
    send_case(physician, *t2[1:], wait=60)

    case = send_case(physician, t2[0], *dwi[:8], wait=60)
    [exam] = case["results"]
    assert (exam["series"][0]["shape"], exam["b_values"]) == ([4, 40, 40], [0, 500])

    runs = f"{CASES}/{case['id']}/inputs/{case['inputs'][0]['id']}/runs"
    [marked] = physician.post(runs, params={"wait": 60}, json={"mark": BLOCK}).json()["results"]
    kept, whole = send_case(physician, *dwi[8:], wait=60)["results"]
    assert kept == marked and kept["nodule"]
    assert (whole["b_values"], whole["nodule"]) == ([0, 500, 1000], None)


def test_the_levels_of_a_slide_make_one_input_however_late_they_come(desk, site):
    slide = {"SOPClassUID": uid.VLWholeSlideMicroscopyImageStorage, "Modality": "SM"}
    send_case(desk, image(1, **slide))

    case = send_case(desk, image(2, **slide), image(3, **slide, SeriesInstanceUID="1.2.3"))

    assert [len(paths) for paths in paths_by_input(site, case["id"])] == [2, 1]


def test_a_late_image_joins_a_signed_case_and_changes_nothing_that_was_signed(physician, tmp_path):
    t2 = [path.read_bytes() for path in paper_exam(tmp_path, StudyInstanceUID="1.2.3", **ANNA)[:4]]
    case = send_case(physician, *t2[:3], wait=60)
    assert sign(physician, report_of(physician, case)).is_success
    report = report_of(physician, case)

    later = send_case(physician, t2[3], image(9, study="1.2.3", pixels=scan()), wait=60)

    assert (later["id"], later["state"], later["status"]) == (case["id"], "signed", "done")
    assert [each["after_signing"] for each in later["inputs"]] == [False, True, True]
    assert later["inputs"][0] == case["inputs"][0]
    assert report_of(physician, case) | {"revision": report["revision"]} == report
    assert physician.get(f"{EXAMS}/{case['id']}").json()["nodules"] == []
    assert "Images arrived after signing" in physician.get(f"/cases/{case['id']}/report").text
    assert "2 files came later" in physician.get("/").text


def test_a_late_image_that_shows_a_child_runs_each_finished_input_once_more(physician):
    first = send_case(physician, image(1, patient={"PatientID": "C-1"}), wait=60)

    later = send_case(physician, image(2, patient={"PatientID": "C-1", "PatientAge": "009Y"}), wait=60)

    assert later["age_years"] == 9
    assert [each["result_id"] - first["inputs"][0]["result_id"] for each in later["inputs"]] == [1, 2]


def test_after_a_split_a_late_image_joins_the_part_of_its_day(desk, site):
    case = send_case(desk, image(1, StudyDate="20250101"), image(2))
    parts = desk.post(f"{EXAMS}/{case['id']}/split").json()["cases"]

    send_case(desk, late := image(3, StudyDate="20250101"))

    [earlier] = [each for each in parts if each["exam_date"] == "2025-01-01"]
    assert paths_by_input(site, earlier["id"])[1][0].read_bytes() == late


def test_a_file_whose_row_was_never_committed_is_swept_and_no_other(desk, site, monkeypatch):
    stow(desk, image(1))
    acknowledged = stored_files(site.storage.root)
    with monkeypatch.context() as patch:
        patch.setattr(receiving, "stored", lambda identity: 1 / 0)  # Fails once the file is in its folder.
        for content in (image(2), image(1, study="1.2.3")):
            with pytest.raises(ZeroDivisionError):
                stow(desk, content)
    (site.storage.incoming / f"{acknowledged[0].name}.{acknowledged[0].parent.name}").touch()
    assert len(stored_files(site.storage.root)) == 6

    for note in site.storage.incoming.iterdir():
        os.utime(note, (0, 0))
    keeping.sweep_unacknowledged(site)

    assert stored_files(site.storage.root) == acknowledged
    assert list(site.storage.cases.glob("*/*")) == [acknowledged[0].parent]


def test_a_study_that_cannot_be_gathered_holds_up_no_other_and_is_tried_again(desk, idle_service, monkeypatch):
    stow(desk, image(1), image(1, study="1.2.3"))
    real, failures = gathering.file_digest, [OSError()]

    def failing_once(path):
        if failures:
            raise failures.pop()
        return real(path)

    monkeypatch.setattr(gathering, "file_digest", failing_once)

    gather_after(11, idle_service, monkeypatch)
    assert len(cases(desk)) == 1
    gather_after(60, idle_service, monkeypatch)
    assert len(cases(desk)) == 2


def test_erasing_a_patient_takes_their_waiting_instances(desk, site):
    stow(desk, image(1), image(1, study="1.2.3", patient=BEN))

    assert erase_waiting(site, Identity(identifier="a-100")) == 1

    assert studies(desk) == []
    assert [path.read_bytes() for path in stored_files(site.storage.root)] == [image(1, study="1.2.3", patient=BEN)]
