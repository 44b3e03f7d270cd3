"""Files of lab values: CSV, xlsx, or JSON for one patient."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from isthmus.models.inputs.labs.json_entry import MAX_JSON_BYTES, is_about_labs, read_json
from isthmus.models.inputs.labs.numbers import LabsError
from isthmus.models.inputs.labs.parsing import require_content
from isthmus.models.inputs.labs.tables import HEADER_HINT, Entry, Reading, is_header, read_entries
from isthmus.models.inputs.labs.values import LABS, Labs
from isthmus.models.inputs.limits import MEGABYTE
from isthmus.models.inputs.source import NamedFile, Source, UnreadableError
from isthmus.models.inputs.table import find_header, read_csv
from isthmus.models.inputs.workbook import expanded_bytes, is_workbook, read_workbook

MAX_TABLE_BYTES = 5 * MEGABYTE
MAX_ROWS = 20_000
MAX_PATIENTS = 2000
_HEAD_BYTES = 16 * 1024
_NAME = "This table"


def _head(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES).decode("utf-8-sig", errors="replace")


def holds_labs(path: Path) -> bool:
    with suppress(OSError, csv.Error):
        if not path.is_file():
            return False
        head = _head(path)
        if head.startswith("PK"):
            return is_workbook(path)
        if head.lstrip().startswith("{"):
            return path.stat().st_size <= MAX_JSON_BYTES and is_about_labs(head)
        return "\0" not in head and find_header(head, is_header) is not None
    return False


def text_bytes(path: Path) -> int:
    """How much there is to parse in a file that `holds_labs`."""
    return expanded_bytes(path) if is_workbook(path) else path.stat().st_size


def read_table_file(path: Path) -> Reading:
    """Raises UnreadableError where the file as a whole is at fault."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise UnreadableError(f"A table holds at most {MAX_TABLE_BYTES // MEGABYTE} MB. Split it.")
    if is_workbook(path):
        tables = read_workbook(path, is_header, name=_NAME, header_hint=HEADER_HINT, max_rows=MAX_ROWS)
    else:
        tables = [read_csv(path, is_header, name=_NAME, header_hint=HEADER_HINT, max_rows=MAX_ROWS)]
    too_many = UnreadableError(f"A table holds at most {MAX_PATIENTS:,} patients and {MAX_ROWS:,} rows. Split it.")
    if sum(len(table.rows) for table in tables) > MAX_ROWS:
        raise too_many
    readings = [read_entries(table) for table in tables]
    entries = [entry for reading in readings for entry in reading.entries]
    if not entries:
        raise UnreadableError(f"{_NAME} has no row with a known lab value or finding.")
    if sum(entry.labs is not None for entry in entries) > MAX_PATIENTS:
        raise too_many
    return Reading(entries, list(dict.fromkeys(name for reading in readings for name in reading.unused)))


def labs_sources(file: NamedFile) -> Iterator[Source]:
    """One for each patient in a file that `holds_labs`, and one for each row at fault."""
    if _head(file.path).lstrip().startswith("{"):
        try:
            entries = [Entry(place="", labs=require_content(read_json(file.path.read_bytes()) or Labs()))]
        except LabsError as error:
            raise UnreadableError(str(error)) from None
    else:
        entries = read_table_file(file.path).entries
    for entry in entries:
        yield Source(
            name=file.name if len(entries) == 1 else f"{file.name}, {entry.place}",
            kind=LABS,
            files=(file,),
            problem=entry.problem and f"{entry.place[0].upper()}{entry.place[1:]}: {entry.problem}",
            content=entry.labs.model_dump_json() if entry.labs else None,
        )
