"""Lab values of many patients at once, until each has a case with its result."""

import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sqlalchemy import func, select

from benchmarks.features.desk import WAIT, Desk, open_desk
from benchmarks.features.table import BROWSER, REST, Clock, Row, compare, warm_up
from isthmus.app.cases.tables import StoredResult
from isthmus.models.simulation.labs import simulate_labs
from tests.support.cases import CASES
from tests.support.observations import bundle, observation
from tests.support.servers import eventually

PATIENTS = 20


def _table(folder: Path, patients: int) -> Path:
    rows = [{"patient": f"{folder.name}-{n}"} | simulate_labs(n, malignant=n % 2 == 0) for n in range(patients)]
    with (folder / "labs.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return folder / "labs.csv"


def _results(desk: Desk) -> int:
    with desk.site.database.read() as session:
        return session.scalars(select(func.count()).select_from(StoredResult)).one()


def _wait_for_results(desk: Desk, count: int) -> None:
    desk.get(f"{CASES}/{desk.get(CASES, limit=1)['cases'][0]['id']}", **WAIT)
    eventually(lambda: _results(desk) == count, f"{count} results")


def _by_browser(desk: Desk, patients: int, clock: Clock) -> None:
    before = _results(desk)
    desk.page.goto("/labs/import")
    desk.page.get_by_label("A CSV or xlsx table").set_input_files(_table(desk.new_folder(), patients))
    with desk.timing(clock):
        desk.page.get_by_role("button", name="Import").click()
        desk.see(f"{patients} new cases")
        _wait_for_results(desk, before + patients)


def _by_rest(desk: Desk, patients: int, clock: Clock) -> None:
    before, table = _results(desk), _table(desk.new_folder(), patients).read_bytes()
    with desk.timing(clock):
        desk.rest.post("/api/v1/labs/imports", files={"files": ("labs.csv", table)}).raise_for_status()
        _wait_for_results(desk, before + patients)


def _as_fhir(desk: Desk, patients: int, clock: Clock) -> None:
    before, batch = _results(desk), desk.new_folder().name
    body = bundle(*(observation(patient=f"{batch}-{n}") for n in range(patients)))
    with desk.timing(clock):
        desk.rest.post("/api/v1/labs/fhir", json=body).raise_for_status()
        _wait_for_results(desk, before + patients)


def imports(data: Path, scratch: Path) -> Iterator[Row]:
    with open_desk(scratch) as desk:
        warm_up(partial(_by_rest, desk), 2)
        yield compare("Lab table", BROWSER, partial(_by_browser, desk), PATIENTS, "patients")
        yield compare("Lab table", REST, partial(_by_rest, desk), PATIENTS, "patients")
        yield compare("Lab values as FHIR", REST, partial(_as_fhir, desk), PATIENTS, "patients")
