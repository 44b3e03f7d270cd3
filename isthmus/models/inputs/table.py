"""Tables as people save them: any common separator, a title above the header, empty rows, any letter case."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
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
    notes: list[str] = field(default_factory=list)  # The lines that lie outside it, such as a title.


OVERFLOW = "has more cells than the header. Put quotes around a cell that holds the separator."


def column_key(heading: str) -> str:
    """The same for "X min", "x_min" and "XMIN"."""
    return re.sub(r"[\s_-]+", "", heading.casefold())


def header_index(lines: Iterable[Sequence[str]], is_header: IsHeader) -> int | None:
    searched = enumerate(islice(lines, ROWS_SEARCHED_FOR_HEADER))
    return next((index for index, line in searched if is_header([column_key(cell) for cell in line])), None)


def table_below(
    header: int,
    lines: Iterator[Sequence[str]],
    name: str,
    *,
    max_rows: int,
    separator: str | None = None,
    sheet: str | None = None,
) -> Table:
    *above, written = islice(lines, header + 1)
    keys = [column_key(heading) for heading in written]
    if twice := next((key for key, count in Counter(keys).items() if key and count > 1), None):
        raise UnreadableError(f"{name} has two columns named {twice!r}. Remove or rename one.")
    rows = []
    for number, line in enumerate(lines, start=header + 2):
        if not any(map(str.strip, line)) or [column_key(cell) for cell in line] == keys:
            continue
        cells = {key: type(cell)(cell.strip()) for key, cell in zip(keys, line, strict=False) if key and cell.strip()}
        # An unquoted decimal comma shifts the cells, even if all that it pushes out is an empty one.
        beyond = line[len(keys) :]
        overflows = bool(separator) and (any(map(str.strip, beyond)) or (separator == "," and bool(beyond)))
        if cells or overflows:
            rows.append(Row(number, cells, overflows))
        if len(rows) > max_rows:
            raise UnreadableError(f"{name} has more than {max_rows:,} rows. Split it.")
    headings = {key: heading.strip() for key, heading in zip(keys, written, strict=True) if key}
    return Table(headings, rows, separator, sheet, notes=[(separator or ";").join(line) for line in above])


def _lines(text: str, separator: str) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _whole_lines(text: str, separator: str, name: str) -> Iterator[list[str]]:
    """A quote that is never closed swallows all below it, which shows as an added last line going missing."""
    number, last = 1, None
    for line, last in pairwise(_lines(f"{text}\nend", separator)):  # noqa: B007
        number += 1
        yield line
    if last != ["end"]:
        raise UnreadableError(f"Line {number} of {name} opens a quote that is never closed.")


def find_header(text: str, is_header: IsHeader) -> tuple[str, int] | None:
    """The separator is the one that yields a header, which `is_header` knows by its column keys."""
    found = ((separator, header_index(_lines(text, separator), is_header)) for separator in SEPARATORS)
    return next(((separator, index) for separator, index in found if index is not None), None)


def read_csv(path: Path, is_header: IsHeader, *, name: str, header_hint: str, max_rows: int = sys.maxsize) -> Table:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if not (found := find_header(text, is_header)):
            raise UnreadableError(f"{name} has no header row with {header_hint}.")
        separator, header = found
        return table_below(header, _whole_lines(text, separator, name), name, max_rows=max_rows, separator=separator)
    except UnicodeDecodeError as error:
        raise UnreadableError(f'{name} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except csv.Error as error:
        raise UnreadableError(f"{name} is no readable CSV file: {error}.") from error


def read_table(path: Path, is_header: IsHeader, *, name: str, header_hint: str) -> Table:
    """For a file that is of no use without all its rows."""
    table = read_csv(path, is_header, name=name, header_hint=header_hint)
    if shifted := next((row for row in table.rows if row.overflows), None):
        raise UnreadableError(f"Line {shifted.line} of {name} {OVERFLOW}")
    return table
