"""Tables as people save them: any common separator, a title above the header, empty rows, any letter case."""

import csv
import io
import re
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


def column_key(heading: str) -> str:
    """The same for "X min", "x_min" and "XMIN"."""
    return re.sub(r"[\s_-]+", "", heading.casefold())


def _header_index(lines: Iterable[Sequence[str]], is_header: IsHeader) -> int | None:
    searched = enumerate(islice(lines, ROWS_SEARCHED_FOR_HEADER))
    return next((index for index, line in searched if is_header([column_key(cell) for cell in line])), None)


def _rows_below(header_index: int, lines: Sequence[Sequence[str]], name: str) -> list[Row]:
    keys = [column_key(heading) for heading in lines[header_index]]
    if twice := next((key for key in keys if key and keys.count(key) > 1), None):
        raise UnreadableError(f"{name} has two columns named {twice!r}. Remove or rename one.")
    rows = []
    for number, line in enumerate(lines[header_index + 1 :], start=header_index + 2):
        if any(cell.strip() for cell in line[len(keys) :]):
            raise UnreadableError(
                f"Line {number} of {name} has more cells than the header. Put quotes around a cell that holds "
                "the separator."
            )
        cells = {key: cell.strip() for key, cell in zip(keys, line, strict=False) if key and cell.strip()}
        if cells and [column_key(cell) for cell in line] != keys:
            rows.append(Row(number, cells))
    return rows


def read_table(path: Path, is_header: IsHeader, *, name: str, header_hint: str) -> list[Row]:
    """The separator is the one that yields a header, which `is_header` knows by its column keys."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        for separator in SEPARATORS:
            header_index = _header_index(csv.reader(io.StringIO(text), delimiter=separator), is_header)
            if header_index is not None:
                lines = list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
                return _rows_below(header_index, lines, name)
    except UnicodeDecodeError as error:
        raise UnreadableError(f'{name} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except csv.Error as error:
        raise UnreadableError(f"{name} is no readable CSV file: {error}.") from error
    raise UnreadableError(f"{name} has no header row with {header_hint}.")
