"""Where a data set's files lie.

`data` is an ordinary data set folder. Each row has a folder of its own in it, so that an erasure can take one whole.
"""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from isthmus.app.site import Site
from isthmus.app.storage import flush
from isthmus.models.training.listing import LABELS

UPLOAD, DATA, ROWS, PICTURE = "upload", "data", "rows", "picture.jpg"


def home_of(site: Site, dataset_id: int) -> Path:
    return site.storage.root / "datasets" / str(dataset_id)


def row_folder(data: Path, line: int) -> Path:
    return data / ROWS / str(line)


def export_folder(site: Site, dataset_id: int, export_id: int) -> Path:
    return home_of(site, dataset_id) / f"export-{export_id}"


def table_of(rows: Sequence[Mapping[str, str]]) -> list[list[str]]:
    """With its header, which has every column that some row fills."""
    columns = list(dict.fromkeys(["label", "split", *(key for row in rows for key, cell in row.items() if cell)]))
    columns.sort(key=lambda key: key != "file")
    return [columns, *([row.get(key, "") for key in columns] for row in rows)]


def write_labels(data: Path, rows: Sequence[Mapping[str, str]], separator: str) -> None:
    """A reader sees the old table or the new one, never a part."""
    draft = data / f".{LABELS}"
    with draft.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(table_of(rows))
    flush([draft])
    draft.replace(data / LABELS)
    flush([data])
