import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import func, select, update
from sqlalchemy.exc import DBAPIError

from isthmus.app.cases.reading import get_case
from isthmus.app.cases.tables import StoredResult
from isthmus.app.database import now
from isthmus.app.jobs import claims
from isthmus.app.jobs.leases import excuse
from isthmus.app.jobs.recovery import STRUCK_OUT
from isthmus.app.jobs.sweeper import sweep
from isthmus.app.jobs.tables import Job
from isthmus.app.site import Site
from isthmus.models.results import UltrasoundResult
from tests.support.cases import PHYSICIAN, store_case
from tests.support.databases import on_both_databases

pytestmark = on_both_databases
RESULT = UltrasoundResult(file="frame.png", kind="ultrasound", status="ok")


def claim(service):
    return claims.claim_next(service, "quick", "worker")


def expire_leases(service):
    with service.database.write() as session:
        session.execute(update(Job).values(lease_until=now() - timedelta(seconds=1)))


def test_competing_workers_each_get_other_jobs(idle_service):
    store_case(idle_service, *["frame.png"] * 30)

    def claim_all(_):
        site = Site.connect(idle_service.settings)  # Shares no lock with the others.
        taken = []
        while each := claim(site):
            taken.append(each.job_id)
            time.sleep(0.001)
        site.database.close()
        return taken

    with ThreadPoolExecutor(4) as pool:
        taken = [job for jobs in pool.map(claim_all, range(4)) for job in jobs]

    assert sorted(taken) == list(range(1, 31))


def test_a_worker_that_lost_its_lease_cannot_add_a_result(idle_service):
    store_case(idle_service)
    late = claim(idle_service)
    expire_leases(idle_service)
    sweep(idle_service)
    current = claim(idle_service)

    assert not claims.finish(idle_service, late, RESULT, {})
    assert claims.finish(idle_service, current, RESULT, {})
    assert not claims.finish(idle_service, current, RESULT, {})
    with idle_service.database.read() as session:
        assert session.scalar(select(func.count()).select_from(StoredResult)) == 1


def test_a_renewed_lease_keeps_the_job(idle_service):
    store_case(idle_service)
    held = claim(idle_service)
    expire_leases(idle_service)

    claims.renew(idle_service, "worker", "quick", held)
    sweep(idle_service)

    assert claim(idle_service) is None


def test_three_strikes_fail_a_job_and_restarts_are_none(idle_service):
    case_id = store_case(idle_service)
    for restart in (False, True, True, False, True, False):
        assert claim(idle_service)
        if restart:
            excuse(idle_service, Job)
        expire_leases(idle_service)
        sweep(idle_service)

    case = get_case(idle_service, PHYSICIAN, case_id)
    assert claim(idle_service) is None
    assert (case.status, case.results[0].status, case.results[0].reason) == (
        "failed",
        "unreadable",
        STRUCK_OUT,
    )


def test_the_sweeper_sends_just_the_messages_that_are_missing(idle_service):
    store_case(idle_service, "a.png", "b.png", "c.png")
    idle_service.dispatcher.messages.pop()

    sweep(idle_service)
    sweep(idle_service)

    assert idle_service.dispatcher.messages == ["quick"] * 3


def test_the_database_refuses_to_change_a_result(idle_service):
    store_case(idle_service)
    claims.finish(idle_service, claim(idle_service), RESULT, {})

    with pytest.raises(DBAPIError, match="immutable"), idle_service.database.write() as session:
        session.execute(update(StoredResult).values(outcome="low"))
