"""SQLite and the server's own worker, as real processes."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cases import CASES, FAULTS, begin_upload, finished, holder, post_case, release, stored_files
from tests.support.servers import Server, eventually, is_running


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path, PYTHONPATH=FAULTS, ISTHMUS_LEASE_SECONDS="6") as server:
        yield server


def test_a_job_outlives_restarts_and_killed_workers_and_leaves_no_stray_file(server):
    with server.client() as client:
        case = post_case(client, "hold.png")
        for attempt in (1, 2):
            os.kill(holder(server, attempt), signal.SIGKILL)

        # One more strike would fail it.
        worker = holder(server, 3)
        server.process.kill()
        server.process.wait()
        eventually(lambda: not is_running(worker), "the worker to end with its server")
        server.start()
        holder(server, 4)
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(post_case, client, wait=100)
            eventually(lambda: len(client.get(CASES).json()["cases"]) == 2, "the second case")
            server.stop()
            assert waiting.result()["status"] == "queued"
        release(server)
        server.start()

        assert [each["status"] for each in finished(client, case)["inputs"]] == ["done"]
        assert finished(client, waiting.result())["status"] == "done"
    assert {path.parent.name for path in stored_files(server.data_dir) if path.name == "half-done"} == {"job-1-5"}


def test_a_slow_job_shows_progress_and_holds_up_no_quick_one(server):
    with server.client() as client:
        slow = post_case(client, "slow hold.png")
        eventually(lambda: client.get(f"{CASES}/{slow['id']}").json()["inputs"][0]["progress"] == 0.5, "progress")

        assert post_case(client, wait=60)["status"] == "done"
        assert client.get(f"{CASES}/{slow['id']}").json()["status"] == "running"
        release(server)
        assert finished(client, slow)["status"] == "done"


def test_one_of_two_workers_dies_without_disturbing_the_other(tmp_path):
    with Server(tmp_path, PYTHONPATH=FAULTS, ISTHMUS_LOCAL_WORKERS="2") as server, server.client() as client:
        case = post_case(client, "hold a.png", "hold b.png")
        os.kill(holder(server, 2), signal.SIGKILL)
        holder(server, 3)
        release(server)

        assert finished(client, case)["status"] == "done"
    assert server.output().count("was interrupted") == 1


def test_jobs_run_side_by_side_until_a_crash_and_then_only_its_cause_fails(tmp_path):
    with Server(tmp_path, PYTHONPATH=FAULTS, ISTHMUS_WORKER_JOBS="2") as server, server.client() as client:
        innocent = post_case(client, "hold.png")
        holder(server)
        assert post_case(client, wait=60)["status"] == "done"

        fatal = post_case(client, "crash.png")
        holder(server, 2)
        assert post_case(client, wait=0.5)["status"] == "queued"
        release(server)

        assert [finished(client, each)["status"] for each in (innocent, fatal)] == ["done", "failed"]
    assert server.output().count("Job 1 was interrupted") == 1


def test_a_job_that_hangs_is_given_up(tmp_path):
    with (
        Server(tmp_path, PYTHONPATH=FAULTS, ISTHMUS_QUICK_JOB_LIMIT_SECONDS="0.3") as server,
        server.client() as client,
    ):
        case = post_case(client, "hold.png", wait=90)

    assert case["status"] == "failed"
    assert "ran out of time" in case["inputs"][0]["error"]


def test_unfinished_uploads_leave_nothing(server):
    authorization = f"Bearer {server.token()}"

    def on_disk():
        return any(path.name == "upload-0" for path in stored_files(server.data_dir))

    with begin_upload(server, "Bearer wrong") as connection:
        assert connection.recv(12) == b"HTTP/1.1 401"

    with begin_upload(server, authorization) as connection:
        connection.sendall(bytes(3 * 2**20))
        eventually(on_disk, "the upload to reach the disk")
    eventually(lambda: not stored_files(server.data_dir), "the dropped upload to go")

    second = server.run("serve", "--port", "0")
    assert (second.returncode, "already serving" in second.stderr) == (1, True)
