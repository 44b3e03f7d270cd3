import csv
import io
from datetime import timedelta

import pytest
from fastapi import Response
from fastapi.routing import iter_route_contexts
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError, OperationalError

from isthmus.app.accounts.policy import least_role
from isthmus.app.accounts.tokens import create_token
from isthmus.app.audit import export, trail
from isthmus.app.audit.events import COMMAND, record
from isthmus.app.audit.routes import action_of
from isthmus.app.database import now
from tests.support import reports
from tests.support.cases import CASES, post_case
from tests.support.databases import on_both_databases
from tests.support.findings import finish_next
from tests.support.patients import BEN, add_nodule, header, refile, search, upload
from tests.support.people import add_user, new_browser, sign_in
from tests.support.traces import PLANTED, planted_in, tables_with

AUDIT = "/api/v1/admin/audit"
# Written out apart from the code, so that leaving a route out of the trail takes a change in both places.
NOT_BY_ROUTE = {
    "GET /account/session",
    "POST /account/session",
    "GET /metrics",
    *(f"POST /api/v1/guidelines{system}" for system in ("", "/acr", "/eu", "/k", "/ata")),
    # The signature or the new case is recorded instead.
    "POST /api/v1/exams/{case_id}/report/signature",
    "POST /api/v1/exams/{case_id}/report/addenda",
    "POST /cases/{case_id}/report/addenda",
    "POST /api/v1/cases",
    "POST /cases/sample",
    "POST /api/v1/cases/sample",
    "POST /dicomweb/studies",
    "POST /dicomweb/studies/{study_uid}",
}


@pytest.fixture
def read(desk, bearer):
    """The trail as an admin gets it, oldest first and without that admin's own rows."""
    admin = bearer("admin")

    def events(**filters):
        reply = desk.get(AUDIT, params=filters, headers=admin)
        assert reply.status_code == 200, reply.text
        return [each for each in reversed(reply.json()["events"]) if not each["actor"].startswith("admin")]

    events.headers = admin
    return events


def deeds(events):
    return [(each["action"], each["what"]) for each in events]


def test_every_closed_route_is_recorded_unless_left_out_on_purpose(desk):
    closed = [
        (method, route.path)
        for route in iter_route_contexts(desk.app.routes)
        for method in (route.methods or set()) - {"HEAD"}
        if least_role(method, route.path)
    ]

    assert len(closed) > 100
    assert {f"{method} {path}" for method, path in closed if not action_of(method, path)} == NOT_BY_ROUTE
    for method, path in closed:
        # The trail finds the case and the patient of a request by these names.
        assert "/cases/{" not in path.replace("/cases/{case_id}", ""), path
        assert "/exams/{" not in path.replace("/exams/{case_id}", ""), path
        assert "/patients/{" not in path.replace("/patients/{patient_id}", ""), path
        if "{case_id}" in path and method == "GET" and "." in path:
            assert action_of(method, path) == "exported", path


def test_a_route_that_nobody_listed_is_recorded(desk, bearer):
    def new_download():
        return Response(headers={"Content-Disposition": "attachment"})

    desk.app.add_api_route("/new/{thing_id}/{words}", lambda: "", methods=["PUT"], name="new_change")
    desk.app.add_api_route("/new", new_download)
    desk.headers.update(bearer("admin"))

    desk.put("/new/7/Wilhelmina")
    desk.get("/new")

    download, change = desk.get(AUDIT).json()["events"]
    assert deeds([change, download]) == [("changed", "New change"), ("exported", "New download")]
    assert (change["route"], change["ids"]) == ("PUT /new/{thing_id}/{words}", {"thing_id": "7"})


@on_both_databases
def test_a_case_is_followed_from_upload_to_export_with_no_name(desk, bearer, read, idle_service):
    sender = bearer("client")
    case = desk.post(CASES, files={"files": ("Plantedsurname.dcm", header(**PLANTED))}, headers=sender).json()
    finish_next(idle_service, [])
    search(desk, "Wilhelmina")
    add_nodule(desk, case, 12)
    signed = reports.sign(desk, reports.report_of(desk, case)).json()
    reports.add_addendum(desk, signed, "Wilhelmina was told.")
    desk.get(f"{CASES}/{case['id']}/report.txt", headers=sender)

    events = read()
    assert deeds(events) == [
        ("received", "New case"),
        ("searched", "Search"),
        ("viewed", "Get exam"),
        ("changed", "Add nodule"),
        ("changed", "Change nodule"),
        ("signed", "Report"),
        ("signed", "Addendum"),
        ("exported", "Get text"),
    ]
    assert [each["actor"].partition("-")[0] for each in events] == ["client", *["physician"] * 6, "client"]
    patient_id = desk.get(f"{CASES}/{case['id']}").json()["patient"]["id"]
    assert {(each["case_id"], each["patient_id"]) for each in events} == {(case["id"], patient_id), (None, None)}
    assert "audit_events" not in tables_with(idle_service)


def test_polling_and_pictures_make_one_row_in_ten_minutes(desk, bearer, read, idle_service, monkeypatch):
    sender = bearer("client")
    case = post_case(desk, headers=sender)
    url = f"{CASES}/{case['id']}"

    for _ in range(3):
        for headers in (sender, None):
            assert desk.get(url, headers=headers).is_success
        assert desk.get(f"/cases/{case['id']}").is_success
        assert desk.get(f"{url}/inputs/{case['inputs'][0]['id']}/runs").is_success
    assert [each["action"] for each in read()] == ["received", "viewed"]

    later = trail.time.monotonic() + trail.REPEATS_COVERED_SECONDS + 1
    monkeypatch.setattr(trail, "time", type("Clock", (), {"monotonic": lambda: later}))
    desk.get(url, headers=sender)
    assert [each["action"] for each in read()] == ["received", "viewed", "viewed"]


def test_refusals_and_sign_ins_are_recorded_without_what_was_typed(desk, bearer, read, site):
    add_user(site, "ada")
    browser, case_id = new_browser(desk.app), "a" * 32

    sign_in(browser, "Wilhelmina", "wrong")
    sign_in(browser, "ada")
    browser.get("/admin/erasure/patients/QZX-77123")
    browser.get("/cases/Wilhelmina")
    browser.post("/account/sign-out")
    desk.put(f"/api/v1/exams/{case_id}/neck", headers=bearer("client"))

    events = read()
    assert [(each["actor"].partition("-")[0], each["action"], each["case_id"]) for each in events] == [
        ("Not signed in", "refused", None),
        ("ada", "signed_in", None),
        ("ada", "refused", None),
        ("ada", "signed_out", None),
        ("client", "refused", case_id),
    ]
    assert planted_in(str(events)) == []


def test_a_page_that_comes_back_with_an_error_counts_as_seen(desk, bearer, read):
    case = upload(desk, header(**BEN))

    reply = desk.post(f"/cases/{case['id']}/filing?revision=99", headers=bearer("physician"))

    assert (reply.status_code, "Sample" in reply.text) == (409, True)
    assert [each["action"] for each in read(case_id=case["id"])] == ["received", "viewed"]


@on_both_databases
def test_filters_and_pages(desk, read):
    unfiled, other = upload(desk, header()), upload(desk, header(**BEN))
    patient_id = refile(desk, unfiled, identifier="A-1").json()["patient"]["id"]
    everything, today = read(), now().date()

    assert [each["case_id"] for each in read(patient_id=patient_id)] == [unfiled["id"]] * 2
    assert [each["case_id"] for each in read(case_id=other["id"][:8])] == [other["id"]]
    assert deeds(read(action="changed", actor_id=everything[0]["actor_id"])) == [("changed", "File case")]
    assert read(actor_id="command") == read(since=today + timedelta(2)) == read(until=today - timedelta(2)) == []
    assert read(since=today - timedelta(1), until="9999-12-31") == everything
    first = desk.get(AUDIT, params={"action": "received", "limit": 1}, headers=read.headers).json()
    assert [each["case_id"] for each in first["events"]] == [other["id"]]
    assert [each["case_id"] for each in read(action="received", cursor=first["next_cursor"])] == [unfiled["id"]]
    page = desk.get(f"/admin/audit?patient_id={patient_id}&action=", headers=read.headers).text
    assert ("File case" in page, other["id"] in page) == (True, False)
    for url in (f"{AUDIT}?cursor=x", "/admin/audit?case_id=Ben"):
        assert desk.get(url, headers=read.headers).status_code == 422


def test_the_export_holds_every_row_and_no_formula(desk, site, read, monkeypatch):
    monkeypatch.setattr(export, "ROWS_AT_ONCE", 2)
    names = ["=1+1", "+1", "-1", "@SUM(A1)", 'a;"=1+1', "Zoë"]
    for name in names:
        with site.database.write() as session:
            secret = create_token(session, name=name, role="physician")
        desk.get(CASES, headers={"Authorization": f"Bearer {secret}"})

    reply = desk.get(f"{AUDIT}.csv?action=viewed", headers=read.headers)

    rows = list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"), newline="")))
    assert reply.content.startswith(b"\xef\xbb\xbf")
    assert [row["actor"].removesuffix(" (token)") for row in reversed(rows)] == [
        *("'=1+1", "'+1", "'-1", "'@SUM(A1)"),
        *("a;'\"=1+1", "Zoë"),
    ]
    assert deeds(desk.get(AUDIT, headers=read.headers).json()["events"][:1]) == [("exported", "Export audit trail")]


@on_both_databases
def test_the_database_refuses_to_change_or_delete_a_row(site):
    with site.database.write() as session:
        record(session, COMMAND, "changed", "First")
    replace = "INSERT OR REPLACE INTO audit_events (id, at, actor_id, action, what) VALUES (1, 0, '', '', 'Second')"

    for statement in (
        "UPDATE audit_events SET what = 'Second'",
        "DELETE FROM audit_events",
        replace if site.database.is_sqlite else "TRUNCATE audit_events",
    ):
        with pytest.raises(DBAPIError, match="immutable"), site.database.write() as session:
            session.execute(text(statement))

    with site.database.read() as session:
        assert session.scalars(text("SELECT what FROM audit_events")).all() == ["First"]


def test_a_row_that_cannot_be_stored_waits_and_costs_no_reply(desk, read, monkeypatch):
    def full_disk(*_):
        raise OperationalError("INSERT", None, Exception("database or disk is full"))

    with monkeypatch.context() as patch:
        patch.setattr(trail, "append", full_disk)
        assert desk.get(CASES).status_code == 200
    desk.get("/api/v1/follow-ups")

    assert deeds(read()) == [("viewed", "List cases"), ("viewed", "List due")]
