"""The monitoring page with 10,000 and with 100,000 cases. Run `python -m benchmarks.monitoring`.

All cases lie within the days that it compares, which is its worst case. It fails if ten times the cases take over
twelve times as long.
"""

import random
import statistics
import sys
import tempfile
import timeit
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from sqlalchemy import insert, text

from isthmus.app.database import Base, now
from isthmus.app.installation import open_site
from isthmus.app.monitoring.overview import overview
from isthmus.app.registry.versions import active_bundles
from isthmus.app.settings import Settings
from isthmus.app.site import Site
from tests.support.servers import running_postgres

SIZES = (10_000, 100_000)
MOST_RATIO = 12
DAYS = 210
SCANNERS = ("Acme Echo 9", "Acme Echo 7", "Borealis Sono X", None)
ZONES = ("low", "indeterminate", "high")
REFUSAL = "This scan shows colour Doppler or another colour overlay, and the model judges grey-scale scans only"


def made_up_rows(count: int, model: str) -> Iterator[tuple[str, dict[str, object]]]:
    """Two frames a case. A tenth have an outcome and a fifth an own read. One scanner drifts in the last month."""
    generator, end = random.Random(0), now()
    for number in range(count):
        case_id, days_ago = generator.randbytes(16).hex(), DAYS * (1 - number / count)
        at, scanner, cancer = end - timedelta(days_ago), generator.choice(SCANNERS), generator.random() < 0.2
        owner = {"owner_id": "", "owner_name": "", "upload_sha256": ""}
        yield "cases", {"id": case_id, "simulated": False, "created_at": at, **owner}
        drifted = scanner == SCANNERS[2] and days_ago < 30
        score = round(1000 * generator.betavariate(2 + 2 * cancer + drifted, 3))
        zone = (score > 300) + (score > 700)
        for position in range(2):
            stored = {"name": "", "kind": "ultrasound", "files": [], "sha256": ""}
            yield "inputs", {"id": 2 * number + position, "case_id": case_id, "position": position, **stored}
            seen = {"input_id": 2 * number + position, "case_id": case_id, "day": at.date()}
            yield "observed_inputs", seen | {"kind": "ultrasound", "unreadable": False}
            refused = generator.random() < 0.05
            answer = {"refusal": REFUSAL, "score": None, "zone": None}
            answer = answer if refused else {"refusal": None, "score": score, "zone": zone}
            yield "observed_answers", seen | answer | {"task": "nodule", "model": model, "scanner": scanner}
        if number % 10 == 0:
            yield "nodules", {"id": number, "case_id": case_id, "number": 1, "descriptors": {}}
            yield "nodule_views", {"nodule_id": number, "input_id": 2 * number, "marks": []}
            result = {"kind": "cytology", "result": "VI" if cancer else "II"}
            yield "outcomes", {"nodule_id": number, "note": "", "entered_by": "", **result}
        if number % 5 == 0:
            read = {"suspicion": generator.choice([ZONES[zone], *ZONES]), "model_suspicion": ZONES[zone]}
            reader = {"reader_id": "", "reader_name": "", "blind": True}
            yield "own_reads", {"case_id": case_id, "created_at": at, **read, **reader}


def fill(site: Site, count: int) -> None:
    by_table = defaultdict(list)
    for name, row in made_up_rows(count, active_bundles(site)["nodule"].manifest.version):
        by_table[name].append(row)
    with site.database.write() as session:
        for name, rows in by_table.items():
            session.execute(insert(Base.metadata.tables[name]), rows)
        if not site.database.is_sqlite:
            session.execute(text("ANALYZE"))  # As autovacuum would have by now.


def seconds_for(count: int, database_url: str | None) -> float:
    with tempfile.TemporaryDirectory() as folder:
        site = open_site(Settings(data_dir=Path(folder), database_url=database_url, broker_url=None))
        with closing(site.database):
            fill(site, count)
            assert [each.scanner for each in overview(site, 30).drift if each.drift != "steady"] == [SCANNERS[2]]
            return statistics.median(timeit.repeat(lambda: overview(site, 30), number=1, repeat=5))


def main() -> None:
    ratios = []
    with running_postgres() as postgres:
        for title, new_database in (("SQLite", lambda: None), ("PostgreSQL", postgres.new_database)):
            small, large = (seconds_for(count, new_database()) for count in SIZES)
            ratios.append(large / small)
            print(f"{title:12}{small:6.2f} s{large:7.2f} s   ratio {ratios[-1]:.1f}", flush=True)
    if max(ratios) > MOST_RATIO:
        sys.exit(f"Ten times the cases take over {MOST_RATIO} times as long.")


if __name__ == "__main__":
    main()
