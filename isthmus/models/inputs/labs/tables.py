"""Lab values in a table: a row per patient, or a row per test as laboratories export them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from isthmus.models.inputs.labs.ages import ages_stated, tells_age
from isthmus.models.inputs.labs.catalogue import AGE, PATIENT_ID, Quantity, plain
from isthmus.models.inputs.labs.headings import PARTS, TEST_NAME_KEYS, Heading, is_triglycerides, read_heading
from isthmus.models.inputs.labs.numbers import LabsError, Notation
from isthmus.models.inputs.labs.parsing import (
    Cell,
    numeric_texts,
    read_columns,
    read_labs,
    require_age,
    require_content,
)
from isthmus.models.inputs.labs.values import Labs
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.inputs.table import OVERFLOW, Row, Table, column_key

HEADER_HINT = 'lab values, such as "Patient, Age, TSH (mIU/L)" or "Patient, Test, Value, Unit"'

_NAMES_A_PATIENT = re.compile("patient|name$|mrn|^p?id$")
_SUMMARIES = {"total", "totals", "subtotal", "sum", "mean", "average", "median", "sd", "min", "max"}
_DESCRIBES_A_TEST = {"comment", "comments", "note", "notes", "method", "assay", "status", "material", "specimen"}


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One patient's values, or why some rows gave none."""

    place: str
    labs: Labs | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Reading:
    entries: list[Entry]
    unused: list[str]  # The columns and tests that name nothing known.


def _name_column(keys: Sequence[str]) -> str | None:
    """The column that names each row's test, in a table with a row per test."""
    by_plain = {plain(key): key for key in keys}
    if not any(PARTS.get(name) == "value" for name in by_plain):
        return None
    return next((by_plain[name] for name in TEST_NAME_KEYS if name in by_plain), None)


def _is_age(name: str) -> bool:
    return bool((heading := read_heading(name)) and heading.field is AGE)


def is_header(keys: Sequence[str]) -> bool:
    known = [heading for key in keys if (heading := read_heading(key))]
    if known and any(_is_age(name) and re.match(r"[0-9]{1,3}(?![0-9])", after) for name, after in pairwise(keys)):
        return False  # A report's own head, such as "Age, 9, Sex, F".
    if _name_column(keys) or len({heading.field.key for heading in known}) > 1:
        return True
    # One known word may be a title, unless it has its unit or a column for that.
    return any(
        each.part == "unit" or (isinstance(each.field, Quantity) and each.field.unit_named(each.unit)) for each in known
    )


def notation_of(table: Table, cells: Sequence[Cell] | None = None) -> Notation:
    """In a file that commas separate, a point is a decimal point unless its numbers show otherwise."""
    if cells is None:
        columns = _columns(table)
        cells = [cell for row in table.rows for cell in _cells(row, columns)]
    otherwise = "." if table.separator == "," else None
    # In a workbook the texts are what someone typed, while a program wrote the numbers of a CSV file.
    return Notation.of(numeric_texts(cells), consistent=table.separator is not None, otherwise=otherwise)


def read_entries(table: Table) -> Reading:
    name_column = _name_column(list(table.headings))
    return _row_per_test(table, name_column) if name_column else _row_per_patient(table)


def _columns(table: Table) -> dict[str, Heading]:
    columns = {key: heading for key, text in table.headings.items() if (heading := read_heading(text))}
    # Beside a column that names the patient, "ID" counts rows.
    ids = sorted((key for key in columns if columns[key].field is PATIENT_ID), key=lambda key: key == "id")
    return {key: heading for key, heading in columns.items() if key not in ids[1:]}


def _cells(row: Row, columns: dict[str, Heading]) -> list[Cell]:
    return [(columns[key], text) for key, text in row.cells.items() if key in columns]


def _place(table: Table, rows: Sequence[Row]) -> str:
    lines = f"line {rows[0].line}" if len(rows) == 1 else f"lines {rows[0].line} to {rows[-1].line}"
    return f"{lines} of “{table.sheet}”" if table.sheet else lines


def _entries(
    table: Table, cases: Sequence[tuple[Sequence[Row], Sequence[Cell]]], notation: Notation, notes: Iterable[str]
) -> list[Entry]:
    """An age in the `notes` around a table is its patient's, if there is but one of each."""
    telling = list(filter(tells_age, notes))
    ages = ages_stated(telling) if len(cases) == 1 else set()
    age = ages.pop() if len(ages) == 1 else None
    return [_entry(table, rows, cells, notation, age, telling[:1]) for rows, cells in cases]


def _entry(
    table: Table, rows: Sequence[Row], cells: Sequence[Cell], notation: Notation, age: str | None, notes: list[str]
) -> Entry:
    try:
        if rows[0].overflows:
            raise LabsError(f"The row {OVERFLOW}")
        if plain(next(iter(rows[0].cells.values()))) in _SUMMARIES:
            raise LabsError("The row sums up others, so it is no patient.")
        labs = require_content(read_labs(cells, notation))
        if age and (years := read_columns({"age": age}).age_years) != labs.age_years:
            if labs.age_years is not None:
                raise LabsError("Age: the table gives another than the text around it. Keep one.")
            labs = labs.model_copy(update={"age_years": years})
        unread = [(table.headings[key], text) for row in rows for key, text in row.cells.items()]
        require_age(labs, [*notes, *(f"{name} {text}" for name, text in unread if not read_heading(name))])
    except LabsError as error:
        return Entry(place=_place(table, rows), problem=str(error))
    return Entry(place=_place(table, rows), labs=labs)


def _units_in(row: Row, columns: dict[str, Heading]) -> dict[str, Heading]:
    """For a second header row that holds the units."""
    cells = {key: text for key, text in row.cells.items() if key in columns}
    if any(re.search("[0-9]", text) for text in cells.values()):
        return {}
    quantities = {key: field for key in cells if isinstance(field := columns[key].field, Quantity)}
    values = {key: field for key, field in quantities.items() if columns[key].part == "value"}
    if not any(field.unit_named(cells[key]) for key, field in values.items()):
        return {}
    for key, field in values.items():
        if columns[key].unit and field.unit_named(columns[key].unit) != field.unit_named(cells[key]):
            raise UnreadableError(f"Line {row.line} gives {field.title} another unit than its heading does. Keep one.")
    return {key: replace(columns[key], unit=cells[key]) for key in values}


def _row_per_patient(table: Table) -> Reading:
    columns, rows = _columns(table), table.rows
    if rows and (units := _units_in(rows[0], columns)):
        columns, rows = columns | units, rows[1:]
    notation = notation_of(table)
    cases = [([row], _cells(row, columns)) for row in rows]
    # A line of text below the table, such as "Age: 9", stands in the first column.
    below = (text for row in rows if len(row.cells) == 1 for text in row.cells.values())
    entries = _entries(table, cases, notation, [*table.notes, *below])
    return Reading(entries, [text for key, text in table.headings.items() if key not in columns])


def _test_cells(row: Row, name_column: str) -> list[Cell]:
    parts = {PARTS[plain(key)]: text for key, text in row.cells.items() if plain(key) in PARTS}
    heading = read_heading(row.cells.get(name_column, ""))
    if not heading or is_triglycerides(heading.field, parts.get("unit", "")):
        return []
    return [(replace(heading, part=part), text) for part, text in parts.items()]


def _telling_apart(table: Table, name_column: str) -> tuple[list[str], list[str]]:
    """The columns that name the patient, and all whose change starts a new case.

    Where none names the patient, any unknown column might, so rows that differ in one are never joined.
    """
    others = [key for key in table.headings if key != name_column and plain(key) not in {*PARTS, *_DESCRIBES_A_TEST}]
    others = [key for key in others if key == "name" or plain(key) not in TEST_NAME_KEYS]
    ids = [key for key, heading in _columns(table).items() if heading.field is PATIENT_ID]
    if not ids:
        return [], others
    return ids, [key for key in others if key in ids or "date" in key or (key != "id" and _NAMES_A_PATIENT.search(key))]


def _row_per_test(table: Table, name_column: str) -> Reading:
    columns = _columns(table)
    ids, telling = _telling_apart(table, name_column)
    cells = {row.line: _test_cells(row, name_column) for row in table.rows}
    notation = notation_of(table, [cell for own in cells.values() for cell in own])
    if not ids:
        _require_one_patient(table, cells)
    groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    entries, unused, notes, cases = [], [], list(table.notes), []
    for row in table.rows:
        if not (cells[row.line] or row.overflows):
            unused.append(row.cells.get(name_column, _place(table, [row])))
            notes.append(";".join(row.cells.values()))
        elif problem := next(_problems(row, cells[row.line], ids, notation), None):
            entries.append(Entry(place=_place(table, [row]), problem=problem))
        else:
            groups[tuple(row.cells.get(key, "") for key in telling)].append(row)
    for rows in groups.values():
        repeated = dict.fromkeys((key, text) for row in rows for key, text in row.cells.items() if key in columns)
        own = [*((columns[key], text) for key, text in repeated), *(cell for row in rows for cell in cells[row.line])]
        cases.append((rows, own))
    return Reading(entries + _entries(table, cases, notation, notes), unused)


def _problems(row: Row, cells: Sequence[Cell], ids: Sequence[str], notation: Notation) -> Iterator[str]:
    if row.overflows:
        yield f"The row {OVERFLOW}"
    if not all(key in row.cells for key in ids):
        yield "The row names no patient. Repeat the patient on each row."
    try:
        read_labs(cells, notation)
    except LabsError as error:
        yield str(error)


def _require_one_patient(table: Table, cells: dict[int, list[Cell]]) -> None:
    """Reports stacked in one sheet show as rows such as "Patient: 17" between the tests."""
    for row in table.rows[1:]:
        first = column_key(next(iter(row.cells.values()), ""))
        is_field = any(heading.field is not PATIENT_ID for heading, _ in cells[row.line])
        if not is_field and re.match(r"patient|name\b|mrn|p?id\b", first):
            raise UnreadableError(f"Line {row.line} seems to start another patient. Give the patient a column.")
