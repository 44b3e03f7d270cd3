"""Tables as people save them: any common separator, a title above the header, empty rows, any letter case."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from isthmus.models.inputs.source import UnreadableError

SEPARATORS = ",;\t|"
ROWS_SEARCHED_FOR_HEADER = 30

IsHeader = Callable[[Sequence[str]], bool]


class StoredNumber(str):
    """A number that was stored as one, so its point is known to be a decimal point."""


@dataclass(frozen=True)
class Row:
    line: int  # As a spreadsheet counts, from 1.
    cells: dict[str, str]  # By `column_key`; empty cells are left out.
    overflows: bool = False  # It has more cells than the header, so they may stand under the wrong headings.


@dataclass(frozen=True)
class Table:
    headings: dict[str, str]  # As written, by `column_key`.
    rows: list[Row]
    separator: str | None = None
    sheet: str | None = None


OVERFLOW = "has more cells than the header. Put quotes around a cell that holds the separator."


def column_key(heading: str) -> str:
    """The same for "X min", "x_min" and "XMIN"."""
    return re.sub(r"[\s_-]+", "", heading.casefold())


def header_index(lines: Iterable[Sequence[str]], is_header: IsHeader) -> int | None:
    searched = enumerate(islice(lines, ROWS_SEARCHED_FOR_HEADER))
    return next((index for index, line in searched if is_header([column_key(cell) for cell in line])), None)


def table_below(
    header: int, lines: Sequence[Sequence[str]], name: str, *, separator: str | None = None, sheet: str | None = None
) -> Table:
    keys = [column_key(heading) for heading in lines[header]]
    if twice := next((key for key, count in Counter(keys).items() if key and count > 1), None):
        raise UnreadableError(f"{name} has two columns named {twice!r}. Remove or rename one.")
    rows = []
    for number, line in enumerate(lines[header + 1 :], start=header + 2):
        if not any(map(str.strip, line)) or [column_key(cell) for cell in line] == keys:
            continue
        cells = {key: type(cell)(cell.strip()) for key, cell in zip(keys, line, strict=False) if key and cell.strip()}
        # An unquoted decimal comma shifts the cells, even if all that it pushes out is an empty one.
        beyond = line[len(keys) :]
        overflows = bool(separator) and (any(map(str.strip, beyond)) or (separator == "," and bool(beyond)))
        if cells or overflows:
            rows.append(Row(number, cells, overflows))
    headings = {key: heading.strip() for key, heading in zip(keys, lines[header], strict=True) if key}
    return Table(headings, rows, separator, sheet)


def _lines(text: str, separator: str) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def find_header(text: str, is_header: IsHeader) -> tuple[str, int] | None:
    """The separator is the one that yields a header, which `is_header` knows by its column keys."""
    found = ((separator, header_index(_lines(text, separator), is_header)) for separator in SEPARATORS)
    return next(((separator, index) for separator, index in found if index is not None), None)


def read_csv(path: Path, is_header: IsHeader, *, name: str, header_hint: str) -> Table:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if not (found := find_header(text, is_header)):
            raise UnreadableError(f"{name} has no header row with {header_hint}.")
        separator, header = found
        # A quote that is never closed swallows all below it, which shows as this last line going missing.
        *lines, last = _lines(f"{text}\nend", separator)
    except UnicodeDecodeError as error:
        raise UnreadableError(f'{name} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except csv.Error as error:
        raise UnreadableError(f"{name} is no readable CSV file: {error}.") from error
    if last != ["end"]:
        raise UnreadableError(f"Line {len(lines) + 1} of {name} opens a quote that is never closed.")
    return table_below(header, lines, name, separator=separator)


def read_table(path: Path, is_header: IsHeader, *, name: str, header_hint: str) -> Table:
    """For a file that is of no use without all its rows."""
    table = read_csv(path, is_header, name=name, header_hint=header_hint)
    if shifted := next((row for row in table.rows if row.overflows), None):
        raise UnreadableError(f"Line {shifted.line} of {name} {OVERFLOW}")
    return table
