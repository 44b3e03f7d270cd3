from concurrent.futures import ThreadPoolExecutor

import pytest

from isthmus.app.problems import Problem
from tests.models.inputs.samples import dicom, scan
from tests.support.cases import CASES, finished, picture
from tests.support.databases import on_both_databases
from tests.support.patients import ANNA, BEN, EXAMS, header, refile, search, sign, upload


@on_both_databases
def test_a_patient_is_known_by_issuer_and_id_and_never_by_name(desk):
    def patient(**tags):
        return upload(desk, header(**ANNA | tags))["patient"]["id"]

    first = patient(IssuerOfPatientID="North")

    assert patient(IssuerOfPatientID="NORTH", PatientID="a-100", PatientName="Married^Anna") == first
    others = {patient(IssuerOfPatientID="South"), patient(), patient(IssuerOfPatientID="North", PatientID="A-101")}
    assert len(others - {first}) == 3
    assert len(desk.get(f"/api/v1/patients/{first}").json()["same_identifier"]) == 2


@on_both_databases
def test_uploads_at_one_moment_make_one_patient(desk):
    with ThreadPoolExecutor(4) as pool:
        cases = list(pool.map(lambda _: upload(desk, header(**ANNA)), range(4)))
    assert len({case["patient"]["id"] for case in cases}) == 1


def test_the_exam_date_and_the_age_come_from_the_header(desk):
    case = upload(desk, picture(), header(**ANNA, StudyDate="20200501"))
    assert (case["exam_date"], case["exam_date_assumed"], case["age_years"]) == ("2020-05-01", False, 50)
    assert case["patient"]["name"] == "Example Anna"


def test_a_quick_case_and_an_anonymised_one_are_filed_under_nobody(desk):
    for content in (picture(), header(PatientID="ANONYMOUS", PatientName="Anonymous")):
        case = upload(desk, content)
        assert (case["patient"], case["identity"], case["hold"], case["exam_date_assumed"]) == (None, None, None, True)


def test_the_same_id_with_another_birth_date_waits_for_a_physician(desk):
    known = upload(desk, header(**ANNA))["patient"]
    case = upload(desk, header(**ANNA | {"PatientBirthDate": "19850101"}, StudyDate="20200501"))

    assert (case["patient"], case["hold"]) == (None, "conflict")
    assert desk.get(f"{EXAMS}/{case['id']}/filing").json()["candidates"] == [known]
    with pytest.raises(Problem, match="not settled whose"):
        sign(desk, case)
    settled = refile(desk, case, patient_id=known["id"]).json()
    assert (settled["patient"], settled["hold"], settled["age_years"]) == (known, None, 50)


def test_a_typed_identity_files_a_picture_but_never_overrules_a_header(desk):
    typed = {"identifier": 7, "name": " Example  Anna", "sex": "F", "exam_date": "27.3.2020", "birth_date": "19700501"}
    case = upload(desk, picture(), patient=typed)
    assert (case["patient"]["identifier"], case["patient"]["sex"], case["exam_date"]) == ("7", "female", "2020-03-27")

    assert upload(desk, header(**BEN), patient=typed)["hold"] == "conflict"


def test_lab_values_of_another_patient_are_noticed_and_alone_file_nothing(desk):
    assert upload(desk, header(**ANNA), labs={"patient_id": "B-200", "tsh": "1 mIU/L"})["hold"] == "mixed"
    assert upload(desk, header(**ANNA), labs={"patient_id": "A-100", "tsh": "1 mIU/L"})["patient"]
    assert upload(desk, picture(), labs={"patient_id": "A-100", "tsh": "1 mIU/L"})["patient"] is None


def test_a_client_learns_nothing_of_a_patient_by_sending_their_id(desk, bearer):
    patient = upload(desk, header(**ANNA))["patient"]
    desk.headers.update(bearer("client"))

    for typed in ({"identifier": "A-100"}, {"identifier": "A-100", "birth_date": "1999-01-01"}):
        case = upload(desk, picture(), patient=typed)
        assert (case["patient"], case["identity"], case["age_years"], case["hold"]) == (None,) * 4
    listed = desk.get(CASES)
    assert len(listed.json()["cases"]) == 2
    assert "Anna" not in listed.text
    assert desk.get(CASES, params={"needs_filing": True}).status_code == 403
    assert desk.get(f"/api/v1/patients/{patient['id']}").status_code == 403


@on_both_databases
def test_files_of_two_patients_are_analysed_but_held_until_they_are_split(client, bearer):
    client.headers.update(bearer("physician"))
    files = [dicom(scan(), **ANNA), header(**BEN), header(**ANNA), picture()]
    case = upload(client, *files, wait=90)

    assert (case["hold"], case["patient"], len(case["results"])) == ("mixed", None, 4)
    assert refile(client, case, identifier="A-100").status_code == 409
    with pytest.raises(Problem, match="different patients"):
        sign(client, case)

    parts = client.post(f"{EXAMS}/{case['id']}/split").json()["cases"]
    parts = [finished(client, part) for part in parts]

    assert [(part["patient"] or {}).get("identifier") for part in parts] == ["A-100", "B-200", None]
    assert [part["results"] for part in parts] == [[case["results"][i] for i in each] for each in ([0, 2], [1], [3])]
    assert [each["id"] for each in client.post(f"{EXAMS}/{case['id']}/split").json()["cases"]] == [
        p["id"] for p in parts
    ]
    original = finished(client, case)
    assert (original["hold"], original["results"]) == ("split", case["results"])
    assert client.get("/api/v1/worklist/counts").json() == {"new": 3, "in_review": 0, "needs_filing": 0}
    assert search(client, "ben") == [parts[1]["id"]]


def test_two_exams_of_one_patient_can_be_split_and_one_cannot(desk):
    case = upload(desk, header(**ANNA, StudyDate="20210601"), header(**ANNA, StudyDate="20200601"))

    parts = desk.post(f"{EXAMS}/{case['id']}/split").json()["cases"]

    assert [part["exam_date"] for part in parts] == ["2020-06-01", "2021-06-01"]
    exams = desk.get(f"/api/v1/patients/{parts[0]['patient']['id']}").json()["exams"]
    assert [each["id"] for each in exams] == [parts[1]["id"], parts[0]["id"]]
    assert desk.post(f"{EXAMS}/{parts[0]['id']}/split").status_code == 409
