import random
from datetime import date, timedelta

import pytest

from isthmus.app.cases.creation import create_sample_case
from isthmus.app.patients.typed import TypedIdentity
from isthmus.app.problems import Problem
from tests.support.cases import CASES, PHYSICIAN, finished, picture
from tests.support.databases import on_both_databases
from tests.support.patients import ANNA, BEN, EXAMS, header, refile, search, sign, upload


def correct(client, patient, **fields):
    return client.put(f"/api/v1/patients/{patient['id']}", params={"revision": patient["revision"]}, json=fields)


@on_both_databases
def test_a_case_moves_and_a_patient_with_no_case_goes(desk):
    ben, case = upload(desk, header(**BEN))["patient"], upload(desk, header(**ANNA))
    sign(desk, case)

    assert refile(desk, case, identifier="b-200").json()["patient"] == ben

    assert desk.get(f"/api/v1/patients/{case['patient']['id']}").status_code == 404
    assert search(desk, "anna") == []
    assert case["id"] in search(desk, "ben")
    filing = desk.get(f"{EXAMS}/{case['id']}/filing").json()
    assert [each["identifier"] for each in filing["others_in_files"]] == ["A-100"]
    assert [(each["before"]["identifier"], each["after_signing"]) for each in filing["changes"]] == [("A-100", True)]


def test_what_would_merge_or_overwrite_is_refused(desk, idle_service):
    ben, case = upload(desk, header(**BEN))["patient"], upload(desk, header(**ANNA, StudyDate="20200101"))
    sample = {"id": create_sample_case(idle_service, PHYSICIAN)}

    assert "another birth date" in refile(desk, case, identifier="B-200", birth_date="1970-05-01").json()["detail"]
    assert "born after" in refile(desk, case, identifier="C", birth_date="2021-01-01").json()["detail"]
    assert "simulated" in refile(desk, sample, patient_id=ben["id"]).json()["detail"]
    assert desk.put(f"{EXAMS}/{case['id']}/filing?revision=9", json={}).status_code == 409
    assert correct(desk, ben, identifier="A-100").status_code == 409
    assert correct(desk, ben | {"revision": 9}, identifier="B-200").status_code == 409
    assert desk.get(f"{CASES}/{case['id']}").json()["patient"] == case["patient"]


@on_both_databases
def test_a_correction_reaches_every_case_of_the_patient(desk):
    cases = [upload(desk, header(**ANNA)) for _ in range(2)]

    correct(desk, cases[0]["patient"], identifier="A-101", name="Married Anna").raise_for_status()

    assert search(desk, "example") == []
    assert search(desk, "married a-101") == [case["id"] for case in reversed(cases)]


def has_number(client, case):
    result = finished(client, case)["results"][0]
    assert result["status"] == "ok" or "for adults" in result["reason"]
    return result["status"] == "ok"


def test_a_child_gets_no_number_whenever_the_age_becomes_known(client, bearer):
    client.headers.update(bearer("physician"))
    case = upload(client, picture(), wait=90)
    assert has_number(client, case)

    refile(client, case, identifier="7", age_years=40, exam_date="2020-06-01").raise_for_status()
    assert finished(client, case)["inputs"] == case["inputs"]  # An adult needs no new run.

    # The birth date comes with a later upload, and makes the earlier exam a child's.
    later = upload(client, picture(), patient={"identifier": "7", "birth_date": "2002-06-02"})
    assert (has_number(client, case), has_number(client, later)) == (False, True)

    refile(client, case, patient_id=later["patient"]["id"], exam_date="2020-06-02").raise_for_status()
    assert has_number(client, case)

    correct(client, later["patient"], identifier="7", birth_date=f"{date.today().year - 12}-01-01").raise_for_status()
    assert not has_number(client, later)


def test_a_typed_age_alone_reaches_every_kind_of_job(client, bearer):
    client.headers.update(bearer("physician"))
    labs = {"tsh": "1 mIU/L", "size_mm": 12, "sex": "female"}
    frame, values = upload(client, picture(), patient={"age_years": 9}, labs=labs, wait=90)["results"]

    assert "for adults" in frame["reason"]
    assert values["opinions"] == []
    assert "for adults" in values["unanswered"][0]["reason"]


def test_any_unambiguous_spelling_gives_the_same_date():
    generator = random.Random(0)
    for _ in range(200):
        day = date(1920, 1, 1) + timedelta(generator.randrange(36000))
        spellings = ["%Y-%m-%d", "%Y%m%d", "%Y/%-m/%-d", "%d.%m.%Y", " %-d. %-m. %Y "]
        spellings += ["%d/%m/%Y", "%m/%d/%Y"] * (day.day > 12)
        assert {TypedIdentity.read({"birth_date": f"{day:{each}}"}).birth_date for each in spellings} == {day}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"birth_date": "03/04/1980"}, "Birth date: either number could be the month"),
        ({"birth_date": "1980-02-30"}, "Birth date: this is no date"),
        ({"birth_date": "1980111"}, "Birth date: this is no date"),
        ({"exam_date": "2999-01-01"}, "Exam date: it must lie between"),
        ({"birth_date": "2001-01-01", "exam_date": "2000-01-01"}, "birth date lies after"),
        ({"identifier": "unknown"}, "placeholder"),
        ({"issuer": "North"}, "needs the patient ID"),
        ({"name": "n" * 201}, "Name: it holds at most 200"),
        ({"age_years": "nan"}, "Age: "),
        ({"mrn": "7"}, "no `mrn`, only identifier"),
        (b"[", "Invalid JSON"),
    ],
)
def test_a_bad_entry_is_explained(fields, cause):
    with pytest.raises(Problem, match=cause):
        TypedIdentity.read(fields)
