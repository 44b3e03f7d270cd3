import json
import re

import pytest

from isthmus.app.own_reads.hiding import set_own_read_first
from isthmus.models.results import HIDDEN
from tests.support.cases import CASES
from tests.support.databases import on_both_databases
from tests.support.findings import case_of, finding
from tests.support.labs import SUSPICIOUS
from tests.support.people import signed_in

SETTING = "/api/v1/own-read-first"
TELLING = re.compile(r'(high|low|indeterminate) zone|"(high|low|indeterminate)"[,:}]|0\.8765|44%|No nodule found', re.I)


def read(client, case_id, suspicion, **more):
    reply = client.post(f"/api/v1/exams/{case_id}/reads", json={"suspicion": suspicion}, **more)
    assert reply.status_code == 201, reply.text
    return [(each["suspicion"], each["model_suspicion"], each["agrees"], each["blind"]) for each in reply.json()]


@on_both_databases
def test_no_door_tells_the_opinion_until_the_physician_has_read(app, idle_service):
    admin, browser = signed_in(app, "admin"), signed_in(app)
    assert admin.post("/admin/reading?on=True").status_code == 303
    assert "Turn it off" in admin.get("/admin/reading").text
    case_id = case_of(idle_service, [finding(0.8765, "high")], [])
    [first, _] = browser.get(f"{CASES}/{case_id}").json()["inputs"]
    doors = ["/", f"/cases/{case_id}", f"/cases/{case_id}?file=2", f"/cases/{case_id}?finding=1", CASES]
    doors += [f"{CASES}/{case_id}", f"{CASES}/{case_id}/inputs/{first['id']}/runs", f"/api/v1/exams/{case_id}"]
    read(admin, case_id, "high")

    assert [door for door in doors if TELLING.search(browser.get(door).raise_for_status().text)] == []
    assert [each["reason"] for each in browser.get(f"{CASES}/{case_id}").json()["results"]] == [HIDDEN] * 2
    assert browser.get(f"/api/v1/exams/{case_id}/reads").json() == []
    for path in (
        f"results/{first['result_id']}/heat-maps/0",
        f"results/{first['result_id']}/files/heat.png",
        "report.pdf",
    ):
        assert browser.get(f"{CASES}/{case_id}/{path}").status_code == 409

    assert browser.post(f"/cases/{case_id}/reads", data={"suspicion": "low"}).status_code == 303

    assert [door for door in doors if not TELLING.search(browser.get(door).text)] == []
    assert "<b>Low</b>, by physician, blind." in (page := browser.get(f"/cases/{case_id}").text)
    assert "The model disagreed: high." in page


def test_agreement_is_recorded_either_way_and_only_an_unseen_case_is_read_blind(desk, idle_service, bearer):
    before = case_of(idle_service, [finding(0.1, "low")], [finding(0.9, "high")])
    assert read(desk, before, "high") == [("high", "high", True, False)]

    assert desk.put(SETTING, json={"on": True}).status_code == 403
    desk.put(SETTING, json={"on": True}, headers=bearer("admin")).raise_for_status()
    assert read(desk, before, "low", headers=bearer("physician"))[-1] == ("low", "high", False, False)

    empty, refused = case_of(idle_service, []), case_of(idle_service, [], status="refused", reason="Doppler.")
    assert read(desk, refused, "low") == [("low", None, None, True)]
    read(desk, empty, "no_nodule")
    assert read(desk, empty, "high") == [("no_nodule", "no_nodule", True, True), ("high", "no_nodule", False, False)]


@pytest.mark.parametrize(("role", "hidden"), [("client", False), ("physician", True)])
def test_the_opinion_on_lab_values_is_withheld_from_physicians_only(site, app, client, bearer, role, hidden):
    set_own_read_first(site, True)

    case = client.post(f"{CASES}?wait=90", files={"labs": (None, json.dumps(SUSPICIOUS))}, headers=bearer(role)).json()

    [result] = case["results"]
    assert (case["opinions_hidden"], not result["opinions"], not result["explanation"]) == (hidden,) * 3
    assert result["labs"]
    page = signed_in(app, name="reader").get(f"/cases/{case['id']}").text
    assert "hidden until you have entered your own" in page
    assert 'class="probability"' not in page
