"""A data set: a folder with `labels.csv`, and optionally `about.json` for its credits."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Literal

from pydantic import BaseModel, ValidationError

from isthmus.models.bundle import TrainingData, file_digest
from isthmus.models.geometry import Box
from isthmus.models.inputs.labs.numbers import LabsError, Notation
from isthmus.models.inputs.labs.parsing import read_columns
from isthmus.models.inputs.labs.tables import notation_of
from isthmus.models.inputs.labs.values import Labs
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.inputs.table import Row, read_table

LABELS = "labels.csv"
ABOUT = "about.json"

Split = Literal["train", "val", "test"]
_SPLITS: Mapping[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
_BOX_COLUMNS = ("xmin", "ymin", "xmax", "ymax")
_OWN_COLUMNS = {"file", "label", "patient", "split", "mask", "source", *_BOX_COLUMNS}


class DatasetError(Exception):
    """Says what is wrong with a data set, and where."""


class About(BaseModel):
    simulated: bool = False
    cohort: str | None = None  # Who the patients were. A clinical model shows it beside its number.
    sources: list[TrainingData] = []
    limits: list[str] = []


@dataclass(frozen=True, kw_only=True)
class Case:
    line: int
    folder: Path
    file: Path | None  # None where the row itself is the input, as with lab values.
    label: str
    patient: str | None
    split: Split | None
    source: str  # The hospital or collection.
    mask: Path | None
    box: Box | None
    further: Mapping[str, str]  # The other columns, by `table.column_key`.
    notation: Notation | None = None  # How the table writes its lab values.

    def path_in(self, column: str) -> Path | None:
        return _path(self.folder, self.further.get(column), self.line)

    def fault(self, cause: object) -> DatasetError:
        return DatasetError(f"Line {self.line} of {LABELS}: {cause}")

    @contextmanager
    def blamed_for(self, *kinds: type[Exception]) -> Iterator[None]:
        try:
            yield
        except kinds as error:
            raise self.fault(error) from error

    def labs(self) -> Labs:
        with self.blamed_for(LabsError):
            return read_columns(self.further, self.notation)

    @cached_property
    def fingerprint(self) -> str:
        """Knows a case again under another name, and tells nothing about it."""
        if self.file is None:
            parts = [self.patient or "", *sorted(f"{key}={value}" for key, value in self.further.items())]
        elif self.file.is_file():
            parts = [file_digest(self.file)]
        else:
            parts = sorted(file_digest(path) for path in self.file.rglob("*") if path.is_file())
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Dataset:
    name: str
    cases: tuple[Case, ...]
    about: About

    def split(self, split: Split) -> list[Case]:
        return [case for case in self.cases if case.split == split]


def _path(folder: Path, cell: str | None, line: int) -> Path | None:
    if cell is None:
        return None
    written = PureWindowsPath(cell)  # Reads both kinds of slash.
    if written.anchor or ".." in written.parts:
        raise DatasetError(f"Line {line} of {LABELS}: {cell} lies outside the data set's folder. Use a path within.")
    if not (path := folder.joinpath(*written.parts)).exists():
        raise DatasetError(f"Line {line} of {LABELS}: there is no file {cell}.")
    return path


def _box(row: Row) -> Box | None:
    cells = [row.cells.get(column, "") for column in _BOX_COLUMNS]
    if not any(cells):
        return None
    try:
        box = Box(*(round(float(cell.replace(",", "."))) for cell in cells))
    except (ValueError, OverflowError):
        box = None
    if box is None or not box.area:
        raise DatasetError(
            f"Line {row.line} of {LABELS}: a box needs four numbers with xmin < xmax and ymin < ymax; got {cells}."
        )
    return box


def _case(row: Row, folder: Path, name: str, notation: Notation) -> Case:
    cells = row.cells
    if "label" not in cells:
        raise DatasetError(f"Line {row.line} of {LABELS} has no label. Add one or remove the row.")
    split = cells.get("split", "").casefold()
    if split and split not in _SPLITS:
        raise DatasetError(f"Line {row.line} of {LABELS}: the split is {split!r}; use train, val or test.")
    return Case(
        line=row.line,
        folder=folder,
        # An MRI row may name its series alone, and is then known by the diffusion images.
        file=_path(folder, cells.get("file") or cells.get("dwi"), row.line),
        label=" ".join(cells["label"].casefold().split()),
        patient=cells.get("patient"),
        split=_SPLITS.get(split),
        source=cells.get("source", name),
        mask=_path(folder, cells.get("mask"), row.line),
        box=_box(row),
        further={key: value for key, value in cells.items() if key not in _OWN_COLUMNS},
        notation=notation,
    )


def read_dataset(folder: Path) -> Dataset:
    if not (folder / LABELS).is_file():
        raise DatasetError(f"{folder} has no {LABELS}, which lists each case's file and label.")
    try:
        table = read_table(
            folder / LABELS,
            lambda keys: "label" in keys and len(keys) > 1,
            name=LABELS,
            header_hint="the columns file and label",
        )
        about = About.model_validate_json((folder / ABOUT).read_bytes()) if (folder / ABOUT).exists() else About()
    except UnreadableError as error:
        raise DatasetError(str(error)) from error
    except ValidationError as error:
        raise DatasetError(f"{ABOUT} is not valid: {error}") from error
    if not table.rows:
        raise DatasetError(f"{LABELS} lists no cases.")
    name, notation = folder.resolve().name, notation_of(table)
    return Dataset(name, tuple(_case(row, folder, name, notation) for row in table.rows), about)
