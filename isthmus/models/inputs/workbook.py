"""The tables in an Excel workbook (xlsx)."""

import warnings
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from isthmus.models.inputs.archives import open_zip
from isthmus.models.inputs.formats import failing_as_damaged
from isthmus.models.inputs.limits import MEGABYTE
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.inputs.table import (
    ROWS_SEARCHED_FOR_HEADER,
    IsHeader,
    StoredNumber,
    Table,
    header_index,
    table_below,
)

MAX_EXPANDED_BYTES = 20 * MEGABYTE
MAX_CELLS = 2_000_000  # Over all sheets, with the empty ones between.


def is_workbook(path: Path) -> bool:
    with suppress(UnreadableError), open_zip(path) as archive:
        return "xl/workbook.xml" in archive.namelist()
    return False


def expanded_bytes(workbook: Path) -> int:
    with open_zip(workbook) as archive:
        return sum(member.file_size for member in archive.infolist())


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return StoredNumber(f"{value:.15g}")
    return "" if value is None else str(value)


def _sheets(path: Path, name: str) -> dict[str, list[list[str]]]:
    import openpyxl  # Slow to load, and seldom needed.

    too_large = UnreadableError(f"{name} is too large. Copy the lab values alone to a new workbook.")
    if expanded_bytes(path) > MAX_EXPANDED_BYTES:
        raise too_large
    sheets: dict[str, list[list[str]]] = {}
    cells = 0
    with (
        warnings.catch_warnings(action="ignore"),  # About styles, and they may quote a cell.
        path.open("rb") as file,  # By its name, a stored upload would not pass as a workbook.
        closing(openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book,
    ):
        for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
            sheet.reset_dimensions()  # Some programs write a wrong size, which would cut the sheet short.
            lines = sheets[sheet.title] = []
            for values in sheet.iter_rows(values_only=True):
                if (cells := cells + len(values) + 1) > MAX_CELLS:
                    raise too_large
                lines.append([_text(value) for value in values])
    return sheets


def read_workbook(path: Path, is_header: IsHeader, *, name: str, header_hint: str, max_rows: int) -> list[Table]:
    """Each visible sheet that has a header. The tops of the other sheets are among its notes."""
    with failing_as_damaged("workbook"):
        sheets = _sheets(path, name)
    headers = {title: header_index(lines, is_header) for title, lines in sheets.items()}
    tables = [
        table_below(at, iter(sheets[title]), name, max_rows=max_rows, sheet=title)
        for title, at in headers.items()
        if at is not None
    ]
    if not tables:
        raise UnreadableError(f"{name} has no header row with {header_hint}.")
    covers = (sheets[title][:ROWS_SEARCHED_FOR_HEADER] for title, at in headers.items() if at is None)
    notes = [";".join(line) for lines in covers for line in lines]
    return [replace(table, notes=table.notes + notes) for table in tables]
