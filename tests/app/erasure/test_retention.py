from datetime import timedelta

from sqlalchemy import select, update

from isthmus.app.cases.tables import Case
from isthmus.app.database import now
from isthmus.app.erasure import retention
from isthmus.app.erasure.tables import RetentionPeriod
from isthmus.app.followup.tables import FollowUp
from tests.support.databases import on_both_databases
from tests.support.patients import ANNA, BEN, header, upload
from tests.support.traces import PLANTED, files_with_planted, tables_with

RETENTION = "/api/v1/admin/retention"


def arrived(admin, site, days_ago, **tags):
    case_id = upload(admin, header(**tags))["id"]
    with site.database.write() as session:
        session.execute(update(Case).filter_by(id=case_id).values(created_at=now() - timedelta(days_ago)))
    return case_id


def cases_after_tending(site):
    retention.tend(site)
    with site.database.read() as session:
        return set(session.scalars(select(Case.id)))


@on_both_databases
def test_a_patient_goes_once_their_newest_case_has_had_its_time(admin, site, monkeypatch):
    monkeypatch.setattr(retention, "CASES_AT_ONCE", 2)
    monkeypatch.setattr(retention, "SECONDS_AT_ONCE", 600)
    going = {arrived(admin, site, 900, **PLANTED), arrived(admin, site, 101, **PLANTED), arrived(admin, site, 101)}
    expected_back = arrived(admin, site, 900, **ANNA)
    staying = {
        expected_back,
        arrived(admin, site, 950, **ANNA),
        arrived(admin, site, 900, **BEN),
        arrived(admin, site, 98, **BEN),
        arrived(admin, site, 98),
    }
    with site.database.write() as session:
        session.add(FollowUp(case_id=expected_back, due_on=now().date(), reasons=[]))

    assert admin.get(RETENTION).json() == {"days": None, "next_run_at": None, "cases_due": 0}
    assert cases_after_tending(site) == going | staying
    assert admin.put(RETENTION, json={"days": 100}).json()["cases_due"] == 3
    assert cases_after_tending(site) == going | staying
    with site.database.write() as session:
        session.get_one(RetentionPeriod, 1).next_run_at -= timedelta(days=1)

    assert cases_after_tending(site) == staying
    assert (tables_with(site), files_with_planted(site.storage.root)) == (set(), set())
    assert retention.get_retention(site).next_run_at > now()
    erased = admin.get("/api/v1/admin/audit?action=erased&actor_id=system").json()["events"]
    assert {each["case_id"] for each in erased} == {None, *going}


def test_the_page_sets_the_period_and_refuses_one_that_was_meant_in_years(admin):
    assert admin.put(RETENTION, json={"days": 10}).status_code == 422
    assert "from 30 to 36,500" in admin.post("/admin/erasure/retention", data={"days": "10"}).text
    assert "3,653 days</span>" in admin.post("/admin/erasure/retention", data={"days": "3653"}).text
    admin.post("/admin/erasure/retention")
    assert admin.get(RETENTION).json()["days"] is None
