"""Chores in real worker processes of both kinds."""

import os
import re

import pytest

from isthmus.app.chores import queue
from isthmus.app.chores.sweeper import sweep
from isthmus.app.chores.workers import obstacle
from isthmus.app.service import Service
from isthmus.app.settings import Settings
from isthmus.worker.broker import CeleryDispatcher
from isthmus.worker.local import Supervisor
from tests.support.servers import ISTHMUS, Process, Redis, eventually, is_running

# Python runs a module of this name when it starts, so each worker knows one more kind of chore.
SITECUSTOMIZE = """
import os, sys, types

def run(work):
    if work.arguments["crash"] and not (mark := work.folder / "crashed").exists():
        mark.touch()
        os.kill(os.getpid(), 9)
    return {"niceness": os.nice(0)}

sys.modules["isthmus.worker.chores.errand"] = types.SimpleNamespace(run=run)
"""


@pytest.fixture(autouse=True)
def workers_know_errands(site, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(SITECUSTOMIZE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("ISTHMUS_DATA_DIR", str(site.storage.root))


def test_a_local_worker_yields_to_cases_is_replaced_when_killed_and_leaves_when_done(site, caplog):
    caplog.set_level("INFO", "isthmus")
    chore, ended = queue.start(site, "errand", {"crash": True}, title="An errand"), []

    def workers():
        return re.findall(r"chores worker is process (\d+)", caplog.text)

    supervisor = Supervisor(site, "chores", 0, ended.append)
    try:
        eventually(lambda: queue.get(site, chore.id).ended and not is_running(workers()[-1]), "the worker to leave")
    finally:
        supervisor.stop()

    assert queue.get(site, chore.id).outcome()["niceness"] >= 10
    assert (len(workers()), set(ended)) == (2, {queue.waiting_key(chore.id)})


def test_a_celery_worker_takes_a_chore_that_nobody_announced(site, tmp_path):
    with Redis(tmp_path) as broker:
        settings = Settings(broker_url=broker.url)
        service = Service(settings, site.database, site.storage, CeleryDispatcher(settings))
        chore = queue.start(site, "errand", {"crash": False}, title="An errand")
        assert "--lane chores" in obstacle(service, "chores")
        sweep(service)

        env = os.environ | {"ISTHMUS_BROKER_URL": broker.url}
        with Process([ISTHMUS, "worker", "--lane", "chores"], tmp_path / "worker.log", env=env):
            eventually(lambda: queue.get(site, chore.id).ended, "the chore")
            eventually(lambda: obstacle(service, "chores") is None, "the worker to count")
        service.dispatcher.stop()

    assert queue.get(site, chore.id).outcome()["niceness"] >= 10
    assert "isthmus-cds[train]" in obstacle(service, "training")
