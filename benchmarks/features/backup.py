"""Backup and restore of a site whose cases each hold a frame and its result."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.features.desk import Desk, command
from benchmarks.features.table import COMMAND, Clock, Row, compare
from isthmus.app.service import Service
from tests.support.findings import case_of, finding
from tests.support.workers import RecordingDispatcher

CASES = 50


def round_trip(data: Path, scratch: Path) -> Iterator[Row]:
    def back_up(cases: int, clock: Clock) -> None:
        stored.extend(case_of(service, [finding()]) for _ in range(cases - len(stored)))
        desk.command(clock, "backup", scratch / f"{cases}.tar", "--replace")

    def restore(cases: int, clock: Clock) -> None:
        target = desk.new_folder()
        env = desk.server.env | {"ISTHMUS_DATA_DIR": str(target)}
        command(clock, "restore", scratch / f"{cases}.tar", env=env)
        assert all(any((target / folder).iterdir()) for folder in map(relative_folder, stored[:cases]))

    def relative_folder(case_id: str) -> Path:
        return site.storage.case_folder(case_id).relative_to(site.storage.root)

    with Desk(scratch) as desk:
        site, stored = desk.site, []
        service = Service(site.settings, site.database, site.storage, RecordingDispatcher())
        yield compare("Backup", COMMAND, back_up, CASES, "cases")
        yield compare("Restore", COMMAND, restore, CASES, "cases")
