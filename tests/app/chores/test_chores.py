import sys
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from sqlalchemy import update

from isthmus.app.chores import claims, queue
from isthmus.app.chores.sweeper import sweep
from isthmus.app.chores.tables import Chore
from isthmus.app.database import now
from isthmus.app.problems import Problem
from isthmus.cli.chores import run_here
from isthmus.worker import chore_runner
from tests.support.databases import on_both_databases
from tests.support.workers import run_chores


@pytest.fixture
def start(monkeypatch):
    """Starts a chore whose handler is the given function."""
    monkeypatch.setattr(chore_runner, "PROGRESS_SECONDS", 0)

    def start(site, run, kind="errand", **arguments):
        monkeypatch.setitem(sys.modules, f"isthmus.worker.chores.{kind}", SimpleNamespace(run=run))
        return queue.start(site, kind, arguments, title="An errand")

    return start


def change(site, **columns):
    with site.database.write() as session:
        session.execute(update(Chore).values(**columns))


def lose_the_worker(service):
    attempt = claims.claim(service, Chore.lane == "chores", "gone")
    change(service, lease_until=now() - timedelta(seconds=1))
    sweep(service)
    return attempt


@on_both_databases
def test_a_cancelled_chore_stops_at_its_next_step_and_resumes_with_its_files(site, start):
    def run(work):
        if (checkpoint := work.folder / "checkpoint").exists():
            work.report("learn", 0.5, 0.2)
            return {"from": checkpoint.read_text(), "n": work.arguments["n"]}
        checkpoint.write_text("half")
        for done, loss in (0.25, 0.9), (0.251, 0.7), (0.6, float("nan")), (0.75, 0.4):
            work.report("learn", done, loss)
        queue.cancel(site, work.id)
        work.report("learn", 0.8)
        pytest.fail("It went on.")

    chore = start(site, run, n=3)
    run_chores(site)
    stopped = queue.get(site, chore.id)
    assert (stopped.state, stopped.curves) == ("cancelled", {"learn": [[0.25, 0.8], [0.75, 0.4]]})

    queue.retry(site, chore.id)
    run_chores(site)
    done = queue.get(site, chore.id)
    assert (done.outcome(), done.curves) == ({"from": "half", "n": 3}, {"learn": [[0.25, 0.8], [0.5, 0.2]]})
    assert not queue.scratch_folder(site, chore.id).exists()
    with pytest.raises(Problem, match="is done"):
        queue.retry(site, chore.id)


def test_a_problem_is_passed_on_and_a_surprise_is_not(site, start):
    def refuse(work):
        raise Problem(409, "Too few cases.")

    with pytest.raises(Problem, match="Too few cases") as raised:
        run_here(site, start(site, refuse))
    assert raised.value.status == 409
    with pytest.raises(Problem, match="unexpected error") as raised:
        run_here(site, start(site, lambda work: {}["Jane Doe"]))
    assert "Jane" not in raised.value.detail


@on_both_databases
def test_a_chore_that_loses_three_workers_fails_and_a_late_worker_changes_nothing(idle_service, start):
    chore = start(idle_service, None)
    idle_service.dispatcher.messages.clear()

    late = lose_the_worker(idle_service)
    assert idle_service.dispatcher.messages == ["chores"]
    claims.end(idle_service, late, "done", result={})
    assert queue.get(idle_service, chore.id).state == "queued"

    lose_the_worker(idle_service)
    lose_the_worker(idle_service)
    failed = queue.get(idle_service, chore.id)
    assert (failed.state, failed.error) == ("failed", claims.STRUCK_OUT)


def test_a_stopped_chore_keeps_its_files_for_two_weeks(idle_service, start):
    chore = queue.cancel(idle_service, start(idle_service, None).id)
    (folder := queue.scratch_folder(idle_service, chore.id)).mkdir(parents=True)

    for days, kept in (13, True), (15, False):
        change(idle_service, finished_at=now() - timedelta(days=days))
        sweep(idle_service)
        assert folder.exists() == kept


def test_a_training_holds_up_no_other_chore(client, bearer, service, start):
    released = threading.Event()
    training = start(service, lambda work: {"released": released.wait(60)}, kind="training")
    errand = start(service, lambda work: {"answer": 42})
    assert client.get("/api/v1/admin/jobs", headers=bearer("physician")).status_code == 403
    client.headers.update(bearer("admin"))

    assert client.get(f"/api/v1/admin/jobs/{errand.id}?wait=30").json()["result"] == {"answer": 42}
    assert [each["id"] for each in client.get("/api/v1/admin/jobs?unfinished=true").json()["jobs"]] == [training.id]
    assert client.delete(f"/api/v1/admin/jobs/{training.id}").status_code == 409
    assert "Cancel" in client.get("/admin/jobs").text

    released.set()
    assert client.get(f"/api/v1/admin/jobs/{training.id}?wait=30").json()["result"] == {"released": True}
    assert client.delete(f"/api/v1/admin/jobs/{training.id}").status_code == 204
    assert client.get(f"/api/v1/admin/jobs/{training.id}").status_code == 404
