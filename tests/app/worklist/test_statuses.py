import itertools

from sqlalchemy import select

from isthmus.app.cases.tables import Input
from isthmus.app.jobs.tables import Job
from tests.support.cases import CASES, post_case
from tests.support.databases import on_both_databases

STATES = ("queued", "running", "done", "failed")


@on_both_databases
def test_the_filter_agrees_with_the_status_that_each_case_shows(desk, site):
    for states in itertools.combinations_with_replacement(STATES, 2):
        case_id = post_case(desk, "a.png", "b.png")["id"]
        with site.database.write() as session:
            # The first jobs stay queued, but newer ones replace them. Drawing pictures does not count either.
            inputs = session.scalars(select(Input.id).filter_by(case_id=case_id)).all()
            for input_id, state in zip(inputs, states, strict=True):
                session.add(job := Job(case_id=case_id, input_id=input_id, lane="quick", options={}, state=state))
            session.flush()
            session.add(Job(case_id=case_id, pictures_for=job.id, lane="quick", options={}))
    every = desk.get(CASES).json()["cases"]

    found = {status: desk.get(CASES, params={"status": status}).json()["cases"] for status in STATES}

    assert found == {status: [case for case in every if case["status"] == status] for status in STATES}
    assert [len(found[status]) for status in STATES] == [1, 6, 2, 1]
    assert desk.get(CASES, params={"staus": "done"}).status_code == 422
