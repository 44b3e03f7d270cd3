from concurrent.futures import ThreadPoolExecutor

from tests.support.cases import CASES, finished
from tests.support.databases import on_both_databases
from tests.support.observations import FT4, GLUCOSE, bundle, observation
from tests.support.patients import ANNA, header, revision_of, sign, upload

FHIR = "/api/v1/labs/fhir"


def send(client, resource, url=FHIR, **options):
    reply = client.post(url, json=resource, **options)
    assert reply.status_code == 200, reply.text
    return reply.json()


def values_in(client, case_id):
    return {key: each["value"] for key, each in client.get(f"{CASES}/{case_id}").json()["labs"]["tests"].items()}


def test_observations_of_a_patient_and_day_gather_in_one_analysed_case(api):
    [case_id] = send(api, observation(0.01, id="a"))["case_ids"]

    receipt = send(
        api, bundle(observation(0.01, id="a"), observation(2, "ng/dL", loinc=FT4), observation(loinc=GLUCOSE))
    )

    assert receipt["case_ids"] == [case_id]
    assert [each["outcome"] for each in receipt["observations"]] == ["unchanged", "taken", "passed_over"]
    [result] = finished(api, {"id": case_id})["results"]
    assert {key: each["level"] for key, each in result["assessments"].items()} == {"tsh": "low", "ft4": "high"}

    send(api, observation(None, id="a", status="entered-in-error"))
    assert list(finished(api, {"id": case_id})["results"][0]["assessments"]) == ["ft4"]


def test_other_patients_days_and_clients_get_other_cases(desk, bearer):
    several = bundle(observation(1), observation(2, patient="B-200"), observation(3, at="2025-01-01"))

    case_ids = send(desk, several)["case_ids"]

    filed = [desk.get(f"{CASES}/{each}").json() for each in case_ids]
    assert [
        (each["patient"]["identifier"], each["exam_date"], each["labs"]["tests"]["tsh"]["value"]) for each in filed
    ] == [
        ("A-100", "2026-03-27", 1),
        ("B-200", "2026-03-27", 2),
        ("A-100", "2025-01-01", 3),
    ]
    assert not set(send(desk, several, headers=bearer())["case_ids"]) & set(case_ids)
    unnamed = [send(desk, observation(value, patient=None))["case_ids"] for value in (1, 2, 1)]
    assert unnamed[0] == unnamed[2] != unnamed[1]


@on_both_databases
def test_observations_that_arrive_at_once_all_reach_the_one_case(desk):
    resources = [observation(1), observation(2, "pmol/L", loinc=FT4), observation(3, "ng/mL", loinc="3013-0")]

    with ThreadPoolExecutor(3) as pool:
        [case_id] = {each["case_ids"][0] for each in pool.map(lambda each: send(desk, each), resources)}

    assert values_in(desk, case_id) == {"tsh": 1, "ft4": 2, "tg": 3}


def test_a_signed_case_stays_and_a_new_value_opens_the_next(desk):
    [signed] = send(desk, observation(1))["case_ids"]
    sign(desk, {"id": signed})

    assert send(desk, observation(1))["case_ids"] == [signed]
    [following] = send(desk, observation(2, status="corrected"))["case_ids"]

    assert (values_in(desk, signed), values_in(desk, following)) == ({"tsh": 1}, {"tsh": 2})
    assert desk.post(f"{CASES}/{signed}/labs/fhir", json=observation(2, status="corrected")).status_code == 409


def test_values_join_a_named_case_only_if_they_are_its_patients(desk, bearer):
    case = upload(desk, header(**ANNA), labs={"cea": "2 ng/mL"})
    url = f"{CASES}/{case['id']}/labs/fhir"

    assert desk.post(url, json=observation(patient="B-200")).status_code == 409
    assert desk.post(url, json=bundle(observation(), observation(patient="B-200"))).status_code == 422
    assert desk.post(url, json=observation(), headers=bearer()).status_code == 404
    send(desk, bundle(observation(1, at="2020-01-01"), observation(2)), url)

    assert values_in(desk, case["id"]) == {"tsh": 2, "cea": 2}


def test_a_repeated_observation_does_not_undo_a_physicians_correction(desk):
    [case_id] = send(desk, observation(1))["case_ids"]
    desk.put(f"{CASES}/{case_id}/labs", json={"tsh": "1.1 mIU/L"})
    revision = revision_of(desk, {"id": case_id})

    send(desk, observation(1))

    assert (values_in(desk, case_id), revision_of(desk, {"id": case_id})) == ({"tsh": 1.1}, revision)


def test_one_bad_value_or_no_known_test_stores_nothing(desk):
    bad = desk.post(FHIR, json=bundle(observation(), observation(2, "mg/dL", loinc=FT4)))

    assert bad.status_code == 422 and "Bundle.entry[1].resource: FT4: the unit" in bad.json()["detail"]
    assert desk.post(FHIR, json=observation(loinc=GLUCOSE)).status_code == 422
    assert desk.post(FHIR, content=b"[" * 100_000).status_code == 422
    assert desk.get(CASES).json()["cases"] == []
