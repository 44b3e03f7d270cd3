import json

import pytest
from sqlalchemy import select

from isthmus.app.cases.tables import StoredResult
from tests.support.cases import CASES, finished, picture
from tests.support.databases import on_both_databases
from tests.support.labs import SUSPICIOUS

IMPORTS = "/api/v1/labs/imports"
RANGES = "/api/v1/reference-ranges"
TABLE = "Patient;Age;TSH (mIU/L);Ward\nA;46;<0,01;3\nB;61;-1;3\nC;30;2,5;4\n"


def post(api, labs=None, **files):
    parts = [("files", item) for item in files.items()] + [("labs", (None, json.dumps(labs)))] * bool(labs)
    return api.post(CASES, params={"wait": 60}, files=parts)


def test_lab_values_alone_make_a_case_with_flags_and_an_explained_opinion(api):
    case = post(api, SUSPICIOUS | {"TSH": "<0,01 µIU/mL", "ft4": {"value": 1.2, "unit": "ng/dL"}}).json()

    [result] = case["results"]
    assert case["labs"]["tests"]["ft4"]["value"] == pytest.approx(15.444)
    assert [flag["code"] for flag in result["flags"]] == ["tsh_low"]
    assert (result["opinions"][0]["task"], result["opinions"][0]["prevalence"]) == ("clinical_risk", None)
    assert "surgical cohort" in result["cohort"]
    assert result["explanation"]["influences"]


def test_bad_values_are_all_named_and_nothing_is_stored(api):
    reply = post(api, {"tsh": 0.3, "tg": "1,250 ng/mL"}, frame=picture())

    assert (reply.status_code, reply.headers["content-type"]) == (422, "application/problem+json")
    assert "TSH: the unit is missing" in reply.json()["detail"]
    assert "Tg: “1,250” is ambiguous" in reply.json()["detail"]
    assert not api.get(CASES).json()["cases"]


def test_a_childs_age_stops_every_model(api):
    scan, labs = post(api, SUSPICIOUS | {"age": 12}, frame=picture()).json()["results"]

    assert (scan["p_malignant"], labs["opinions"]) == (None, [])
    assert "under 18" in scan["reason"]
    assert "under 18" in labs["unanswered"][0]["reason"]


@on_both_databases
def test_a_correction_adds_results_for_what_depends_on_it(api, site):
    case = post(api, frame=picture()).json()

    def put(labs):
        return api.put(f"{CASES}/{case['id']}/labs", params={"wait": 60}, json=labs).json()

    adult, same, child = put(SUSPICIOUS), put(SUSPICIOUS), put(SUSPICIOUS | {"age": 12})

    assert adult["inputs"][0] == case["inputs"][0]
    assert same == adult
    assert "under 18" in child["results"][0]["reason"]
    assert child["inputs"][1]["sha256"] != adult["inputs"][1]["sha256"]
    with site.database.read() as session:
        stored = session.scalars(select(StoredResult.content).order_by(StoredResult.job_id)).all()
    assert [each["labs"]["age_years"] for each in stored if each["kind"] == "labs"] == [38, 12]


def test_a_client_cannot_change_anothers_lab_values(api, bearer):
    case = post(api, {"age": 40}).json()

    assert api.put(f"{CASES}/{case['id']}/labs", json={"age": 50}, headers=bearer()).status_code == 404


def test_an_import_makes_a_case_per_patient_and_can_be_sent_again_mended(api):
    first = api.post(IMPORTS, files={"files": TABLE}).json()
    second = api.post(IMPORTS, files={"files": TABLE.replace("-1", "1")}).json()

    assert first["unused"] == ["Ward"]
    assert (first["rows"][1]["place"], first["rows"][1]["case_id"]) == ("line 3", None)
    assert "negative" in first["rows"][1]["problem"]
    assert [row["imported_before"] for row in second["rows"]] == [True, False, True]
    results = [finished(api, {"id": row["case_id"]})["results"] for row in second["rows"]]
    assert [result["labs"]["age_years"] for [result] in results] == [46, 61, 30]
    assert len(api.get(CASES).json()["cases"]) == 3


def test_equal_rows_without_an_id_stay_different_patients(api):
    rows = api.post(IMPORTS, files={"files": "Age,Sex\n40,F\n40,F\n"}).json()["rows"]

    assert len({row["case_id"] for row in rows}) == 2


def test_a_table_among_a_cases_files_counts_only_with_one_patient(api):
    one = post(api, frame=picture(), table="Age,TSH (mIU/L)\n12,2.5\n").json()
    several = post(api, frame=picture(), table=TABLE).json()
    rival = post(api, {"age": 40}, table="Age,TSH (mIU/L)\n50,2.5\n").json()

    assert "under 18" in one["results"][0]["reason"]
    assert (several["labs"], len(several["results"])) == (None, 2)
    assert IMPORTS in several["results"][1]["reason"]
    assert (rival["results"][0]["status"], rival["labs"]["age_years"]) == ("unreadable", 40)


@on_both_databases
def test_an_admins_range_judges_new_results_and_leaves_old_ones(api, bearer):
    admin, new = bearer("admin"), {"low": 1, "high": 2, "unit": "ng/dL"}
    before = post(api, {"ft4": "24 pmol/L"}).json()

    assert api.put(f"{RANGES}/ft4", json=new).status_code == 403
    assert api.put(f"{RANGES}/ft4", json=new | {"unit": "kg"}, headers=admin).status_code == 422
    saved = api.put(f"{RANGES}/ft4", json=new, headers=admin).json()["ft4"]

    assert saved == {"unit": "pmol/L", "low": 12.87, "high": 25.74, "source": "site"}
    assert post(api, {"ft4": "24 pmol/L"}).json()["results"][0]["assessments"]["ft4"]["level"] == "normal"
    assert finished(api, before)["results"][0]["assessments"]["ft4"]["level"] == "high"
    assert api.delete(f"{RANGES}/ft4", headers=admin).json()["ft4"]["source"] == "typical"
