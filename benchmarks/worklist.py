"""The worklist, searches and a case page with 1,000 and with 100,000 cases. Run `python -m benchmarks.worklist`.

It fails if the large site takes over twice as long for any of them.
"""

import functools
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import httpx
from fastapi.testclient import TestClient
from sqlalchemy import select, text

from isthmus.app.database import Base, now
from isthmus.app.factory import create_app
from isthmus.app.installation import open_site
from isthmus.app.settings import Settings
from isthmus.app.site import Site
from isthmus.app.worklist.cursors import cursor_at
from isthmus.app.worklist.search import terms_of
from isthmus.models.inputs.identity import Identity
from tests.support.cases import picture
from tests.support.loopback import new_token
from tests.support.patients import describe_nodule, link, upload
from tests.support.reports import report_of, sign
from tests.support.servers import running_postgres
from tests.support.workers import ThreadDispatcher

SIZES = (1_000, 100_000)
RUNS = 41
MOST_RATIO = 2
YEARS = 10
TABLES = ("patients", "cases", "inputs", "jobs", "results", "nodules", "follow_ups", "search_terms")
SYLLABLES = ["ba", "de", "fi", "go", "hu", "ka", "le", "mi", "no", "pu", "ra", "se", "ti", "vo", "wu", "za"]
COMMON_FAMILY, COMMON_GIVEN = "Common", "Usual"  # Of 1 patient in 100, and of 1 in 51.

Row = dict[str, object]


def made_up_name(generator: random.Random, number: int) -> str:
    family, given = ("".join(generator.choices(SYLLABLES, k=length)) for length in (4, 3))
    return f"{COMMON_FAMILY if number % 100 == 0 else family} {COMMON_GIVEN if number % 51 == 0 else given}"


def made_up_rows(count: int) -> Iterator[tuple[str, Row]]:
    """Two exams a patient, spread over ten years. The newest tenth wait; a fifth of the rest have a follow-up."""
    generator, end = random.Random(0), now() - timedelta(days=1)
    patients = []
    for number in range(count // 2):
        identity = Identity(identifier=f"MRN{number:07d}", name=made_up_name(generator, number))
        patients.append((patient_id := generator.randbytes(16).hex(), identity))
        keys = {"identifier_key": f"mrn{number:07d}", "identifier": identity.identifier}
        yield "patients", {"id": patient_id, "name": identity.name, **keys}
    for number in range(count):
        case_id, row_id = generator.randbytes(16).hex(), 1000 + number
        patient_id, identity = patients[number % len(patients)]
        at = end - timedelta(days=365 * YEARS * (1 - number / count))
        state = "signed" if number < 0.9 * count else ("new", "in_review")[number % 2]
        case = {"id": case_id, "patient_id": patient_id, "state": state, "owner_id": f"owner-{number % 20}"}
        yield "cases", case | {"created_at": at, "exam_date": at.date()}
        yield "inputs", {"id": row_id, "case_id": case_id}
        yield "jobs", {"id": row_id, "case_id": case_id, "input_id": row_id}
        yield "results", {"job_id": row_id, "content": {}}  # No list reads it, and real ones would fill a gigabyte.
        yield "nodules", {"id": row_id, "case_id": case_id}
        if state == "signed" and number % 5 == 0:
            yield "follow_ups", {"case_id": case_id, "due_on": at.date() + timedelta(days=365)}
        for term in terms_of(case_id, [identity], ""):
            yield "search_terms", {"term": term, "created_at": at, "case_id": case_id}


def fill(site: Site, count: int) -> None:
    """Each row is a copy of a real one with a few columns changed, written by the driver's own bulk call."""
    by_table: dict[str, list[Row]] = defaultdict(list)
    for name, row in made_up_rows(count):
        by_table[name].append(row)
    with site.database.write() as session:
        connection = session.connection()
        cursor = connection.connection.cursor()
        if site.database.is_sqlite:
            cursor.execute("PRAGMA cache_size = -200000")
        for name in TABLES:
            table = Base.metadata.tables[name]
            convert = {
                c.key: c.type.dialect_impl(connection.dialect).bind_processor(connection.dialect) for c in table.c
            }

            def for_driver(row: Row, convert: dict = convert) -> Row:
                return {key: convert[key](value) if convert[key] else value for key, value in row.items()}

            real = for_driver(dict(connection.execute(select(table).limit(1)).one()._mapping))
            rows = (tuple((real | for_driver(row)).values()) for row in by_table.pop(name))
            if site.database.is_sqlite:
                cursor.executemany(
                    f"INSERT INTO {name} ({', '.join(real)}) VALUES ({', '.join('?' * len(real))})", rows
                )
            else:
                with cursor.copy(f"COPY {name} ({', '.join(real)}) FROM STDIN") as copy:
                    for row in rows:
                        copy.write_row(row)
    site.database.engine.dispose()  # With it goes the large cache.
    if not site.database.is_sqlite:
        with site.database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text("VACUUM ANALYZE"))  # As autovacuum would have by now.


def stock(site: Site, client: httpx.Client, count: int) -> dict:
    """Two real exams of one patient, and `count` copies. Returns the later exam."""
    earlier, case = (
        upload(client, picture(), patient={"identifier": "R-1", "name": "Rare Name", "exam_date": day}, wait=120)
        for day in ("2020-06-01", "2021-06-01")
    )
    for each in (earlier, case):
        describe_nodule(client, each, 1, 12, 10, 10)
    link(client, case, earlier).raise_for_status()
    sign(client, report_of(client, earlier)).raise_for_status()
    fill(site, count)
    return case


def requests_to(folder: Path, database_url: str | None, count: int, stack: ExitStack) -> dict[str, Callable]:
    site = open_site(Settings(data_dir=folder, database_url=database_url, broker_url=None))
    stack.callback(site.database.close)
    headers = {"Authorization": f"Bearer {new_token(site, 'physician')}"}
    client = stack.enter_context(TestClient(create_app(site, ThreadDispatcher(site)), headers=headers))
    case = stock(site, client, count)

    def get(url: str, expected: str) -> Callable:
        return functools.partial(checked, expected, client.get, url)

    def search(words: str, expected: str = "/cases/") -> Callable:
        return functools.partial(checked, expected, client.post, "/search", data={"text": words})

    middle = now() - timedelta(days=365 * YEARS / 2)
    return {
        "Worklist": get("/", "Older cases"),
        "Worklist, new": get("/?state=new", "Older cases"),
        "Worklist, halfway down": get(f"/?cursor={cursor_at(middle, '0' * 32)}", "Older cases"),
        "Worklist, one year's signed": get(
            f"/?state=signed&since={middle.date()}&until={middle.date() + timedelta(days=365)}", "Older cases"
        ),
        "REST, analysis done": get("/api/v1/cases?status=done", '"status":"done"'),
        "REST, analysis failed": get("/api/v1/cases?status=failed", '"cases":[]'),
        "Search, rare name": search("rare"),
        "Search, common name": search(COMMON_FAMILY),
        "Search, two common names": search(f"{COMMON_GIVEN} {COMMON_FAMILY}"),
        "Search, two letters": search(SYLLABLES[0]),
        "Search, patient ID": search("MRN0000123"),
        "Search, start of every ID": search("MRN0"),
        "Search, case ID": search(case["id"][:8]),
        "Case page": get(f"/cases/{case['id']}", "no significant growth"),
        "Follow-ups": get("/follow-ups", "Overdue"),
    }


def checked(expected: str, send: Callable, *arguments: object, **options: object) -> None:
    assert expected in send(*arguments, **options).raise_for_status().text


def median_ms(pair: list[Callable]) -> list[float]:
    """The two take turns, so that a busy machine slows both alike."""
    seconds: list[list[float]] = [[] for _ in pair]
    for _ in range(RUNS):
        for work, own in zip(pair, seconds, strict=True):
            started = time.perf_counter()
            work()
            own.append(time.perf_counter() - started)
    return [1000 * statistics.median(each) for each in seconds]


def ratios_on(folder: Path, new_database: Callable[[], str | None]) -> dict[str, float]:
    with ExitStack() as stack:
        sites = [requests_to(folder / str(count), new_database(), count, stack) for count in SIZES]
        times = {name: median_ms([site[name] for site in sites]) for name in sites[0]}
    return {name: large / small for name, (small, large) in times.items()}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        on_sqlite = ratios_on(Path(folder, "sqlite"), lambda: None)
        with running_postgres() as postgres:
            on_postgres = ratios_on(Path(folder, "postgres"), postgres.new_database)
    print(f"| Time with {SIZES[1]:,} cases ÷ time with {SIZES[0]:,} | SQLite | PostgreSQL |\n| --- | ---: | ---: |")
    for name in on_sqlite:
        print(f"| {name} | {on_sqlite[name]:.2f} | {on_postgres[name]:.2f} |")
    if max(*on_sqlite.values(), *on_postgres.values()) > MOST_RATIO:
        sys.exit(f"A request takes over {MOST_RATIO} times as long with {SIZES[1]:,} cases.")


if __name__ == "__main__":
    main()
