from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import update

from isthmus.app.database import now
from isthmus.app.jobs.tables import Job
from tests.support.cases import CASES, post_case
from tests.support.databases import on_both_databases
from tests.support.findings import finish_next


def scrape(client, headers):
    reply = client.get("/metrics", headers=headers)
    assert reply.status_code == 200, reply.text
    samples = [sample for family in text_string_to_metric_families(reply.text) for sample in family.samples]
    return {
        (each.name.removeprefix("isthmus_"), *map(each.labels.get, sorted(each.labels))): each.value for each in samples
    }


def test_a_scraper_needs_a_token_which_opens_nothing_else(desk, bearer):
    monitor = bearer("monitor")

    assert desk.get("/metrics", headers={"Authorization": ""}).status_code == 401
    assert desk.get("/metrics", headers=monitor).status_code == 200
    assert desk.get(CASES, headers=monitor).status_code == 403


@on_both_databases
def test_the_figures_follow_from_requests_and_rows(desk, bearer, idle_service):
    monitor, uploads = bearer("monitor"), ("http_requests_total", "POST", CASES, "201")
    before = scrape(desk, monitor)
    post_case(desk, "a.png", "b.png", "c.png", "d.png")
    for job_id, ended_minutes_ago, seconds in ((1, 6, 50), (2, 1, 2), (3, 1, 4)):
        finish_next(idle_service, [])
        end = now() - timedelta(minutes=ended_minutes_ago)
        start = end - timedelta(seconds=seconds)
        times = {"created_at": start - timedelta(seconds=10), "started_at": start, "finished_at": end}
        with idle_service.database.write() as session:
            session.execute(update(Job).filter_by(id=job_id).values(times))

    after = scrape(desk, monitor)

    assert after[uploads] - before.get(uploads, 0) == 1
    assert (before["jobs", "quick", "queued"], after["jobs", "quick", "queued"]) == (0, 1)
    assert (after["recent_jobs", "quick", "done"], after["recent_jobs", "quick", "failed"]) == (2, 0)
    assert after["recent_job_seconds", "quick", "50", "running"] == pytest.approx(3)
    assert after["recent_job_seconds", "quick", "95", "queued"] == pytest.approx(10)
    assert (after["ready",], after["workers", "quick"]) == (0, 0)


def test_an_unexpected_error_is_counted(desk, bearer):
    desk.app.add_api_route("/broken/{words}", lambda: 1 / 0)
    admin = bearer("admin")

    with pytest.raises(ZeroDivisionError):
        desk.get("/broken/Wilhelmina", headers=admin)

    assert scrape(desk, admin)["http_requests_total", "GET", "/broken/{words}", "500"] == 1
