"""PostgreSQL, Redis and Celery, as real processes."""

import os
import signal
from types import SimpleNamespace

import psycopg
import pytest
import redis

from tests.support.cases import FAULTS, finished, holder, post_case, release
from tests.support.servers import Redis, ServerWithoutWorker, eventually


@pytest.fixture
def cluster(tmp_path, postgres):
    with (
        Redis(tmp_path) as broker,
        ServerWithoutWorker(
            tmp_path,
            PYTHONPATH=FAULTS,
            ISTHMUS_DATABASE_URL=postgres.new_database(),
            ISTHMUS_BROKER_URL=broker.url,
            ISTHMUS_LEASE_SECONDS="3",
        ) as server,
        server.client() as client,
    ):
        yield SimpleNamespace(broker=broker, server=server, client=client)
        release(server)


def jobs(server, columns):
    with psycopg.connect(server.env["ISTHMUS_DATABASE_URL"]) as connection:
        return connection.execute(f"SELECT {columns} FROM jobs ORDER BY id").fetchall()


def test_lost_and_repeated_messages_change_nothing(cluster):
    server, client = cluster.server, cluster.client
    queues = redis.Redis.from_url(cluster.broker.url)
    assert server.health().json()["detail"] == "No worker is ready."

    cases = [post_case(client, "a.png", "b.png")]
    eventually(lambda: queues.llen("isthmus.quick") >= 2, "the messages")
    queues.flushall()
    eventually(lambda: queues.llen("isthmus.quick") >= 2, "the messages to be sent again")
    queues.lpush("isthmus.quick", *queues.lrange("isthmus.quick", 0, -1))

    with server.celery_worker(processes=2):
        finished(client, cases[0])
        assert server.health().status_code == 200

        cluster.broker.kill()
        cases.append(post_case(client))
        assert server.health().json()["detail"] == "The broker cannot be reached."
        cluster.broker.start()

        assert [len(finished(client, case)["results"]) for case in cases] == [2, 1]
    assert jobs(server, "state, attempts") == [("done", 1)] * 3
    assert server.health().status_code == 503


def test_a_killed_process_is_a_strike_and_a_stopped_worker_is_none(cluster):
    server, client = cluster.server, cluster.client
    with server.celery_worker() as worker:
        case = post_case(client, "hold.png")
        os.kill(holder(server, 1), signal.SIGKILL)
        holder(server, 2)

        # As a container is stopped whose job takes too long.
        worker.process.terminate()
        eventually(lambda: jobs(server, "excused") == [(True,)], "the worker to take the signal")
        worker.kill()
        release(server)
        worker.start()

        assert finished(client, case)["status"] == "done"
        assert jobs(server, "attempts, strikes") == [(3, 1)]


def test_a_slow_job_holds_up_no_quick_one(cluster):
    server, client = cluster.server, cluster.client
    with server.celery_worker("quick"), server.celery_worker("slow"):
        slow = post_case(client, "slow hold.png")
        holder(server)
        assert post_case(client, wait=60)["status"] == "done"
        release(server)

        assert finished(client, slow)["status"] == "done"
