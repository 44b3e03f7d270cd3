"""Many cases from many clients on each set-up, on Linux. Run `python -m benchmarks.load`.

Each client sends the simulated frame, waits for its result, and sends the next. It exits with 1 if a case is lost,
a reply is no success, or memory grows.
"""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psycopg
from sqlalchemy import func, select

from benchmarks.clients import upload_to_result
from benchmarks.features.memory import family
from isthmus.app.installation import connect_site
from isthmus.app.site import Site
from tests.support.cases import picture
from tests.support.installations import settings_for
from tests.support.servers import Redis, Server, ServerWithoutWorker, eventually, running_postgres
from tests.support.traffic import check_stored

CELERY_WORKERS = {"sqlite": 0, "celery-1": 1, "celery-2": 2}
MOST_GROWTH = 1.1  # From the end of the first fifth, by when caches and pools are full.


@contextmanager
def running(folder: Path, celery_workers: int) -> Iterator[tuple[Server, list[int]]]:
    """Also gives the processes that Isthmus was started as. Each job has one thread."""
    with ExitStack() as parts:
        if not celery_workers:
            server = parts.enter_context(Server(folder, ISTHMUS_WORKER_THREADS="1", ISTHMUS_WORKER_JOBS=""))
            yield server, [server.process.pid]
            return
        server = ServerWithoutWorker(
            folder,
            ISTHMUS_WORKER_THREADS="1",
            ISTHMUS_DATABASE_URL=parts.enter_context(running_postgres()).new_database(),
            ISTHMUS_BROKER_URL=parts.enter_context(Redis(folder)).url,
        )
        ours = [server, *(server.celery_worker() for _ in range(celery_workers))]
        pids = [parts.enter_context(each).process.pid for each in ours]
        with psycopg.connect(server.env["ISTHMUS_DATABASE_URL"], autocommit=True) as connection:
            eventually(lambda: connection.execute("SELECT 1 FROM workers").rowcount == celery_workers, "the workers")
        yield server, pids


def memory_mb(pids: list[int]) -> float:
    """Pages that several processes share are divided among them."""
    rollups = (Path(f"/proc/{each}/smaps_rollup").read_text() for pid in pids for each in family(pid))
    return sum(int(re.findall(r"Pss:\s+(\d+)", rollup)[0]) for rollup in rollups) * 1024 / 1e6


def cpu_seconds(pids: list[int]) -> float:
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")


def machine_cpu_seconds() -> float:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def stored_bytes(site: Site) -> tuple[int, int]:
    """Of the database, and of the cases' files."""
    with site.database.snapshot() as connection:
        if site.database.is_sqlite:
            rows = connection.exec_driver_sql("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        else:
            rows = connection.execute(select(func.pg_database_size(func.current_database())))
        return rows.scalar_one(), sum(path.stat().st_size for path in site.storage.cases.rglob("*") if path.is_file())


def measure(server: Server, site: Site, pids: list[int], *, cases: int, clients: int) -> float:
    """Returns by what factor memory grew."""
    send, memory = upload_to_result(server, [picture()]), []
    fifths = {cases * fifth // 5 - 1 for fifth in range(1, 6)}

    def timed(number: int) -> float:
        started = time.perf_counter()
        send()
        seconds = time.perf_counter() - started
        if number in fifths:
            memory.append(memory_mb(pids))
        return seconds

    def clocks() -> list[float]:
        everyone = [each for pid in pids for each in family(pid)]
        return [time.perf_counter(), cpu_seconds(pids[:1]), cpu_seconds(everyone[1:]), machine_cpu_seconds()]

    stored_before, before = stored_bytes(site), clocks()
    with ThreadPoolExecutor(clients) as pool:
        latencies = list(pool.map(timed, range(cases)))
    wall, web, workers, machine = (1000 * (late - early) / cases for early, late in zip(before, clocks(), strict=True))
    check_stored(site, cases=cases)
    rows_kb, files_kb = (
        (late - early) / cases / 1000 for early, late in zip(stored_before, stored_bytes(site), strict=True)
    )

    cuts = statistics.quantiles(latencies, n=100, method="inclusive")
    print(f"  {cases:,} cases from {clients} clients, each with one result: {1000 / wall:.1f} a second")
    print("  Upload to result: " + ", ".join(f"p{p} {1000 * cuts[p - 1]:,.0f} ms" for p in (50, 95, 99)), end="")
    print(f", at most {1000 * max(latencies):,.0f} ms")
    print(f"  CPU a case: web {web:.1f} ms, workers {workers:.1f} ms, all else {machine - web - workers:.1f} ms")
    print(f"  Memory after each fifth: {', '.join(f'{each:.0f}' for each in memory)} MB")
    print(f"  Stored a case: {rows_kb:.1f} kB of rows, {files_kb:.0f} kB of files", flush=True)
    return memory[-1] / memory[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=5000)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--only", choices=CELERY_WORKERS)
    options = parser.parse_args()
    growth = []
    for name in [options.only] if options.only else CELERY_WORKERS:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder, running(Path(folder), CELERY_WORKERS[name]) as (server, pids):
            site = connect_site(settings_for(server.data_dir, server.env.get("ISTHMUS_DATABASE_URL")))
            with closing(site.database):
                growth.append(measure(server, site, pids, cases=options.cases, clients=options.clients))
    sys.exit(f"Memory grew {max(growth):.2f} times." if max(growth) > MOST_GROWTH else 0)


if __name__ == "__main__":
    main()
