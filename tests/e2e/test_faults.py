"""Faults while cases are arriving, with real processes. Nothing is done to help the service recover.

How strikes are counted is in test_local_worker.py and test_celery_workers.py.
"""

import os
import shutil
import signal
from contextlib import closing, contextmanager

import psycopg
import pytest
import redis
from sqlalchemy import select

from isthmus.app.cases.tables import Case
from isthmus.app.installation import connect_site
from isthmus.app.jobs.recovery import recover_workers
from isthmus.worker.runner import Runner
from tests.support.cases import CASES, FAULTS, begin_upload, finished, holder, post_case, release
from tests.support.disks import small_disk
from tests.support.installations import restored, settings_for
from tests.support.servers import Redis, Server, ServerWithoutWorker, eventually
from tests.support.traffic import Traffic, check_stored

QUICK_RECOVERY = {"PYTHONPATH": FAULTS, "ISTHMUS_LEASE_SECONDS": "4", "ISTHMUS_WORKER_THREADS": "1"}


class Setup:
    """A running service, its traffic, and the cases that tests have added to that."""

    def __init__(self, server, client, data_dir, **parts):
        self.server, self.client, self.data_dir, self.traffic, self.added = server, client, data_dir, Traffic(client), 0
        self.__dict__.update(parts)

    def add_case(self, *names, **options):
        self.added += 1
        return post_case(self.client, *names, **options)

    @contextmanager
    def amid_traffic(self):
        with self.traffic:
            yield
        eventually(lambda: Server.is_ready(self.server), "the service to be healthy")
        self.traffic.check_results()
        eventually(lambda: not any((self.data_dir / "incoming").iterdir()), "the leftovers to go")
        self._check_stored()

    @contextmanager
    def mid_job(self):
        """Gives the worker's process. The job can go on once the block has ended, and must then end well."""
        for name in ("held", "released"):
            (self.server.folder / name).unlink(missing_ok=True)
        case = self.add_case("hold.png")
        try:
            yield holder(self.server)
        finally:
            release(self.server)
        eventually(lambda: Server.is_ready(self.server), "the service to be healthy")
        assert finished(self.client, case)["inputs"][0]["status"] == "done"

    def _check_stored(self):
        # SQLite cannot open a file in another mount namespace, so it gets a copy.
        copy = self.server.folder / "copy"
        shutil.copytree(self.data_dir, copy, ignore=shutil.ignore_patterns("models", "*-shm"))
        site = connect_site(settings_for(copy, self.server.env.get("ISTHMUS_DATABASE_URL")))
        with closing(site.database):
            check_stored(site, cases=len(self.traffic.acknowledged) + self.added)
        shutil.rmtree(copy)


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sqlite")
    with (
        small_disk(folder / "data", megabytes=128) as disk,
        Server(folder, isthmus=disk.isthmus, **QUICK_RECOVERY) as server,
        server.client() as client,
    ):
        yield Setup(server, client, disk.seen_from_here, disk=disk)


@pytest.fixture(scope="module")
def celery(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("celery")
    with small_disk(folder / "data", megabytes=128) as disk, Redis(folder) as broker:
        urls = {"ISTHMUS_DATABASE_URL": postgres.new_database(), "ISTHMUS_BROKER_URL": broker.url}
        with (
            ServerWithoutWorker(folder, isthmus=disk.isthmus, **urls, **QUICK_RECOVERY) as server,
            server.celery_worker(),
            server.client() as client,
        ):
            yield Setup(server, client, disk.seen_from_here, disk=disk, broker=broker)


@pytest.fixture(params=["sqlite", "celery"])
def setup(request):
    return request.getfixturevalue(request.param)


def test_the_worker_is_killed_mid_job(setup):
    with setup.amid_traffic(), setup.mid_job() as worker:
        os.kill(worker, signal.SIGKILL)


def test_the_server_is_killed_mid_upload(setup):
    with setup.amid_traffic(), begin_upload(setup.server, setup.client.headers["Authorization"]) as connection:
        connection.sendall(bytes(3 * 2**20))
        eventually(lambda: any(setup.data_dir.glob("incoming/*/upload-0")), "the upload to reach the disk")
        setup.server.kill()
        setup.server.start()


def test_a_file_that_crashes_its_decoder_fails_alone_and_no_log_names_it(setup):
    with setup.amid_traffic():
        case = setup.add_case("Planted crash.png", "Planted raise.png", "Planted.png", wait=120)
        setup.client.get(f"{CASES}/Planted?name=Planted")
        setup.client.get("/Planted")

    assert [case["status"], *(each["status"] for each in case["inputs"])] == ["done", "failed", "failed", "done"]
    assert "3 times" in case["results"][0]["reason"]
    logs = logs_of(setup.server)
    assert logs.count("ValueError at") == 3 and f"POST {CASES} 201" in logs
    assert "Planted" not in logs


def test_the_disk_fills_mid_job(setup):
    def is_refused():
        setup.disk.fill()
        return setup.traffic.replies[507]

    def errors():
        return logs_of(setup.server).count("met an error")

    before = errors()
    with setup.amid_traffic(), setup.mid_job():
        eventually(is_refused, "an upload to be refused")
        release(setup.server)
        eventually(lambda: is_refused() and errors() > before, "the job to meet the full disk")
        assert setup.server.health().json()["detail"] == "The disk is full."
        assert setup.client.get(CASES).status_code == 200
        setup.disk.clear()


def test_a_backup_made_amid_traffic_holds_every_case_acknowledged_before_it(setup, tmp_path):
    with setup.amid_traffic():
        acknowledged = {case["id"] for case in setup.traffic.acknowledged}
        done = setup.server.run("backup", tmp_path / "backup.tar")
        assert done.returncode == 0, done.stderr

    with restored(tmp_path / "backup.tar", tmp_path / "copy") as copy:
        with copy.database.read() as session:
            case_ids = set(session.scalars(select(Case.id)))
        assert case_ids >= acknowledged
        recover_workers(copy, "", strike=False)
        runner = Runner(copy, "quick", "worker", lambda case_id: None)
        while runner.run_next():
            pass
        runner.stop()
        check_stored(copy, cases=len(case_ids))


def logs_of(server):
    return "".join(log.read_text() for log in server.folder.glob("*.log"))


def test_redis_is_flushed_and_restarted(celery):
    with celery.amid_traffic():
        with celery.mid_job(), redis.Redis.from_url(celery.broker.url) as queues:
            eventually(lambda: queues.llen("isthmus.quick"), "messages to wait")
            queues.flushall()
        with celery.mid_job():
            celery.broker.kill()
            celery.traffic.await_case()
            celery.broker.start()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGQUIT], ids=["stopped", "crashed"])
def test_postgresql_is_restarted(celery, postgres, ending):
    refused = celery.traffic.replies[503]
    with celery.amid_traffic(), celery.mid_job():
        postgres.process.send_signal(ending)
        postgres.process.wait()
        try:
            eventually(lambda: celery.traffic.replies[503] > refused, "an upload to be refused")
            assert celery.server.health().status_code == 503
            release(celery.server)
        finally:
            postgres.start()

    with psycopg.connect(celery.server.env["ISTHMUS_DATABASE_URL"]) as connection:
        held = "SELECT strikes FROM jobs JOIN inputs ON inputs.id = input_id WHERE name = 'hold.png' ORDER BY jobs.id"
        assert connection.execute(held).fetchall()[-1] == (0,)
