"""What the audit trail adds to a request, and how reading it and erasing grow. Run `python -m benchmarks.audit`."""

import functools
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

from fastapi.testclient import TestClient
from sqlalchemy import insert, select, text

from benchmarks.worklist import fill
from isthmus.app.accounts.tokens import create_token
from isthmus.app.audit import milestones, trail
from isthmus.app.audit.tables import AuditEvent
from isthmus.app.database import now
from isthmus.app.factory import create_app
from isthmus.app.installation import open_site
from isthmus.app.patients.tables import Patient
from isthmus.app.settings import Settings
from tests.support.cases import CASES, picture, post_case
from tests.support.patients import describe_nodule, sign, upload
from tests.support.servers import running_postgres
from tests.support.workers import ThreadDispatcher

RUNS = 100
SIZES = (2_000, 20_000)  # Cases.
ROWS_PER_CASE = 10
ADMIN = "/api/v1/admin"


@contextmanager
def admin_of_new_site(database_url: str | None) -> Iterator[TestClient]:
    with tempfile.TemporaryDirectory() as folder:
        site = open_site(Settings(data_dir=Path(folder), database_url=database_url, broker_url=None))
        with site.database.write() as session:
            headers = {"Authorization": f"Bearer {create_token(session, name='benchmark', role='admin')}"}
        with closing(site.database), TestClient(create_app(site, ThreadDispatcher(site)), headers=headers) as client:
            yield client


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


@contextmanager
def without_trail() -> Iterator[None]:
    async def skip(*_: object) -> None:
        pass

    with patch.object(milestones, "append", lambda *_: None), patch.object(trail.Recording, "_record", skip):
        yield


def cost_per_request(client: TestClient) -> None:
    """With and without in turn, so that a busy machine weighs on both alike."""
    url = f"{CASES}/{post_case(client, wait=60)['id']}"

    def first_look() -> None:
        client.app.state.trail._covered_until.clear()
        client.get(url)

    requests = {"Upload to result": lambda: post_case(client, wait=60), "First look": first_look}
    for name, work in (requests | {"Repeated look": lambda: client.get(url)}).items():
        recorded, bare = [], []
        for _ in range(RUNS):
            recorded.append(milliseconds(work))
            with without_trail():
                bare.append(milliseconds(work))
        on, off = statistics.median(recorded), statistics.median(bare)
        print(f"  {name:24} {off:8.1f} ms without, {on:8.1f} ms with: {on / off:.2f} times")


def fill_site(client: TestClient, cases: int) -> None:
    site, chance = client.app.state.service, random.Random(0)
    case = upload(client, picture(), patient={"identifier": "R-1"}, wait=120)
    describe_nodule(client, case, 1, 12, 10, 10)
    sign(client, case)
    fill(site, cases)
    with site.database.write() as session:
        # `fill` leaves results empty, and the size of the file is what erasure depends on.
        real = "SELECT content FROM results ORDER BY job_id LIMIT 1"
        session.execute(text(f"CREATE TABLE ballast AS SELECT id, ({real}) AS content FROM inputs"))
        known = session.execute(text("SELECT id, patient_id FROM cases ORDER BY created_at")).all()
        for start in range(0, len(known), 1000):
            rows = [
                {"actor_id": f"user-{chance.randrange(20)}", "action": "viewed", "what": "Case page"}
                | {"at": now() - timedelta(minutes=len(known) - place), "case_id": case_id, "patient_id": patient_id}
                for place, (case_id, patient_id) in enumerate(known[start : start + 1000], start)
                for _ in range(ROWS_PER_CASE)
            ]
            session.execute(insert(AuditEvent), rows)
        if not site.database.is_sqlite:
            session.execute(text("ANALYZE"))


def times_when_filled(client: TestClient) -> dict[str, float]:
    with client.app.state.service.database.read() as session:
        patients = session.scalars(select(Patient).where(Patient.identifier != "R-1").limit(3)).all()
        oldest = session.scalars(select(AuditEvent).filter_by(what="Case page").order_by(AuditEvent.id).limit(1)).one()
    urls = {
        "Trail": "/admin/audit",
        "Trail of a case": f"/admin/audit?case_id={oldest.case_id[:8]}",
        "Trail of a patient": f"/admin/audit?patient_id={patients[0].id}",
        "Trail of a person": "/admin/audit?actor_id=user-1",
        "Trail of the first day": f"/admin/audit?until={oldest.at.date()}",
        "Metrics": "/metrics",
        "Cases past retention": f"{ADMIN}/retention",
        "Erasure's preview": f"{ADMIN}/patients/{patients[0].id}/erasure",
    }
    client.put(f"{ADMIN}/retention", json={"days": 1826}).raise_for_status()
    times = {}
    for name, url in urls.items():
        times[name] = [milliseconds(lambda url=url: client.get(url).raise_for_status()) for _ in range(5)]

    def erase(patient: Patient) -> None:
        reply = client.post(f"{ADMIN}/patients/{patient.id}/erasure", json={"confirm": patient.identifier})
        assert reply.json()["state"] == "done"

    times["Erasure"] = [milliseconds(functools.partial(erase, each)) for each in patients]
    return {name: statistics.median(each) for name, each in times.items()}


def measure(new_database: Callable[[], str | None]) -> None:
    with admin_of_new_site(new_database()) as client:
        cost_per_request(client)
    by_size = []
    for cases in SIZES:
        with admin_of_new_site(new_database()) as client:
            fill_site(client, cases)
            by_size.append(times_when_filled(client))
            if (file := client.app.state.service.storage.sqlite_file).exists():
                print(f"  {cases:,} cases make a file of {file.stat().st_size / 1e6:.0f} MB")
    small, large = by_size
    for name in small:
        print(f"  {name:24} {small[name]:8.1f} ms, and {large[name]:8.1f} ms: {large[name] / small[name]:.1f} times")


def main() -> None:
    print("SQLite")
    measure(lambda: None)
    print("PostgreSQL")
    with running_postgres() as postgres:
        measure(postgres.new_database)


if __name__ == "__main__":
    main()
