"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

# Excel needs the mark to read UTF-8.
BYTE_ORDER_MARK = "\ufeff"
# Where the list separator is another, a spreadsheet starts a new cell inside ours, whatever the quotes say.
_FORMULA = re.compile(r"(^|[;,\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")


def as_text(cell: object) -> object:
    """An apostrophe keeps a text from being run as a formula."""
    return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    csv.writer(lines := io.StringIO()).writerows(map(as_text, row) for row in rows)
    return lines.getvalue()
