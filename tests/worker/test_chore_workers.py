"""Chores in real worker processes of both kinds."""

import os
import re
import signal

from isthmus.app.chores import queue
from isthmus.app.chores.sweeper import sweep
from isthmus.app.chores.workers import obstacle
from isthmus.app.service import Service
from isthmus.app.settings import Settings
from isthmus.worker.broker import CeleryDispatcher
from isthmus.worker.local import Supervisor
from tests.support.datasets import begin_import
from tests.support.frames import write_frames
from tests.support.servers import ISTHMUS, Process, Redis, eventually, is_running


def test_a_local_worker_yields_to_cases_is_replaced_when_killed_and_leaves_when_done(
    site, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("ISTHMUS_DATA_DIR", str(site.storage.root))
    caplog.set_level("INFO", "isthmus")
    chore, ended = begin_import(site, write_frames(tmp_path / "frames", range(6))), []

    def workers():
        return [int(pid) for pid in re.findall(r"chores worker is process (\d+)", caplog.text)]

    supervisor = Supervisor(site, "chores", 0, ended.append)
    try:
        eventually(lambda: queue.get(site, chore.id).state == "running", "the claim")
        (first,) = workers()
        assert os.getpriority(os.PRIO_PROCESS, first) >= 15
        os.kill(first, signal.SIGKILL)
        eventually(lambda: queue.get(site, chore.id).ended and not is_running(workers()[-1]), "the worker to leave")
    finally:
        supervisor.stop()

    assert (queue.get(site, chore.id).state, len(workers())) == ("done", 2)
    assert set(ended) == {queue.waiting_key(chore.id)}


def test_a_celery_worker_takes_a_chore_that_nobody_announced(site, tmp_path):
    with Redis(tmp_path) as broker:
        settings = Settings(data_dir=site.storage.root, broker_url=broker.url)
        service = Service(settings, site.database, site.storage, CeleryDispatcher(settings))
        chore = begin_import(site, write_frames(tmp_path / "frames", range(6)))
        assert "--lane chores" in obstacle(service, "chores")
        sweep(service)

        env = os.environ | {"ISTHMUS_DATA_DIR": str(site.storage.root), "ISTHMUS_BROKER_URL": broker.url}
        with Process([ISTHMUS, "worker", "--lane", "chores"], tmp_path / "worker.log", env=env):
            eventually(lambda: queue.get(site, chore.id).ended, "the chore")
            eventually(lambda: obstacle(service, "chores") is None, "a process for the next chore")
        service.dispatcher.stop()

    assert queue.get(site, chore.id).state == "done"
    assert "isthmus-cds[train]" in obstacle(service, "training")
