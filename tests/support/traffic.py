"""Cases that keep arriving, as from a client that sends again with the same key until it is acknowledged."""

import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
from sqlalchemy import func, select

from isthmus.app.cases.tables import Case, StoredResult
from isthmus.app.inventory import missing_files, stray_files
from isthmus.app.jobs.tables import Job
from tests.models.inputs.samples import encoded, scan
from tests.support.cases import CASES, finished
from tests.support.servers import eventually

PAUSE_SECONDS = 0.4


class Traffic:
    def __init__(self, client):
        self.client, self.acknowledged, self.replies = client, [], Counter()
        self._numbers, self._stopped = itertools.count(), threading.Event()
        # Too small to be judged, which spares the cores. It is still read, drawn and given a result.
        self._frame = encoded(scan()[::12, ::12].copy())

    def __enter__(self):
        """The block runs between one acknowledged case and another."""
        self._stopped.clear()
        self._pool = ThreadPoolExecutor(1)
        self._sending = self._pool.submit(self._send)
        self.await_case()
        return self

    def __exit__(self, error, *_):
        try:
            if not error:
                self.await_case()
        finally:
            self._stopped.set()
            self._pool.shutdown()

    def await_case(self):
        before = len(self.acknowledged)
        eventually(
            lambda: len(self.acknowledged) > before or (self._sending.done() and self._sending.result()), "a case"
        )

    def _send(self):
        key = str(next(self._numbers))
        while not self._stopped.is_set():
            files = [("files", (f"{key}-{side}.png", self._frame)) for side in ("left", "right")]
            try:
                reply = self.client.post(CASES, files=files, headers={"Idempotency-Key": key})
            except httpx.TransportError:
                self.replies["none"] += 1
            else:
                self.replies[reply.status_code] += 1
                assert reply.status_code in (201, 503, 507), reply.text
                if reply.status_code == 201:
                    self.acknowledged.append(reply.json())
                    key = str(next(self._numbers))
            self._stopped.wait(PAUSE_SECONDS)

    def check_results(self):
        """Every acknowledged case ends well, with a result for each of its files."""
        for case in self.acknowledged:
            ended = finished(self.client, case)
            assert [each["status"] for each in ended["inputs"]] == ["done", "done"]
            assert [each["file"] for each in ended["results"]] == [each["file"] for each in case["inputs"]]
            assert all(each["frames"] == 1 for each in ended["results"])


def check_stored(site, *, cases):
    """Rows and files agree, and no input was analysed twice. For a service that is idle."""
    with site.database.snapshot() as connection:
        assert connection.scalar(select(func.count(Case.id))) == cases
        jobs = select(func.count(Job.id), func.count(StoredResult.job_id)).outerjoin(StoredResult)
        assert set(map(tuple, connection.execute(jobs.group_by(Job.input_id)))) == {(1, 1)}
        assert [*missing_files(connection, site.storage), *stray_files(connection, site.storage)] == []
    assert list(site.storage.incoming.iterdir()) == []
