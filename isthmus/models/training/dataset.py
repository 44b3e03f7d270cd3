"""A data set: a folder with `labels.csv` or a folder per class, and optionally `about.json` for its credits."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ValidationError

from isthmus.models.bundle import TrainingData, file_digest
from isthmus.models.geometry import Box
from isthmus.models.inputs.labs.numbers import LabsError, Notation
from isthmus.models.inputs.labs.parsing import read_columns
from isthmus.models.inputs.labs.tables import notation_of
from isthmus.models.inputs.labs.values import Labs
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.inputs.table import Row, Table
from isthmus.models.training.listing import LABELS, SPLIT_NAMES, Files, Split, folded, read_labels

ABOUT = "about.json"
PATH_COLUMNS = ("file", "mask", "t2", "dwi")
BOX_COLUMNS = ("xmin", "ymin", "xmax", "ymax")
_OWN_COLUMNS = {"file", "label", "patient", "split", "mask", "source", "scanner", "boxby", *BOX_COLUMNS}


class DatasetError(Exception):
    """Says what is wrong with a data set, and where."""


class About(BaseModel):
    name: str | None = None  # Without one, the folder's.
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
    scanner: str | None = None
    box_by_model: bool = False  # Then the box may teach, but cannot show how well a model finds nodules.
    links: tuple[str, ...] = ()  # Cases that share one stay on one side of a split.

    def path_in(self, column: str) -> Path | None:
        return self.folder / self.further[column] if column in self.further else None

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
        return fingerprint_of(parts)


def fingerprint_of(parts: list[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Dataset:
    name: str
    cases: tuple[Case, ...]
    about: About

    def split(self, split: Split) -> list[Case]:
        return [case for case in self.cases if case.split == split]


def _box(row: Row) -> Box | None:
    cells = [row.cells.get(column, "") for column in BOX_COLUMNS]
    if not any(cells):
        return None
    try:
        box = Box(*(round(float(cell.replace(",", "."))) for cell in cells))
    except ValueError, OverflowError:
        box = None
    if box is None or not box.area:
        raise DatasetError(
            f"Line {row.line} of {LABELS}: a box needs four numbers with xmin < xmax and ymin < ymax; got {cells}."
        )
    return box


@dataclass(frozen=True)
class Listing:
    """A data set whose rows are not read yet, so that a bad one can cost that row alone."""

    name: str
    about: About
    table: Table
    files: Files

    @cached_property
    def _notation(self) -> Notation:
        return notation_of(self.table)

    def case(self, row: Row) -> Case:
        cells, folder = row.cells, self.files.folder
        if "label" not in cells:
            raise DatasetError(f"Line {row.line} of {LABELS} has no label. Add one or remove the row.")
        split = cells.get("split", "").casefold()
        if split and split not in SPLIT_NAMES:
            raise DatasetError(f"Line {row.line} of {LABELS}: the split is {split!r}; use train, val or test.")
        try:
            paths = {key: self.files.find(cells[key], anywhere=key == "file") for key in PATH_COLUMNS if key in cells}
        except UnreadableError as error:
            raise DatasetError(f"Line {row.line} of {LABELS}: {error}") from error
        found = cells | {key: path.relative_to(folder).as_posix() for key, path in paths.items()}
        return Case(
            line=row.line,
            folder=folder,
            # An MRI row may name its series alone, and is then known by the diffusion images.
            file=paths.get("file") or paths.get("dwi"),
            label=" ".join(folded(cells["label"]).split()),
            patient=cells.get("patient"),
            split=SPLIT_NAMES.get(split),
            source=cells.get("source", self.name),
            scanner=cells.get("scanner"),
            mask=paths.get("mask"),
            box=_box(row),
            box_by_model=cells.get("boxby", "").casefold() == "model",
            further={key: value for key, value in found.items() if key not in _OWN_COLUMNS},
            notation=self._notation,
        )


def read_listing(folder: Path) -> Listing:
    try:
        table, files = read_labels(folder)
        described = files.folder / ABOUT
        about = About.model_validate_json(described.read_text("utf-8-sig")) if described.is_file() else About()
    except UnreadableError as error:
        raise DatasetError(str(error)) from error
    except (ValidationError, UnicodeDecodeError) as error:
        raise DatasetError(f"{ABOUT} is not valid: {error}") from error
    if not table.rows:
        raise DatasetError(f"{LABELS} lists no cases.")
    return Listing(about.name or folder.resolve().name, about, table, files)


def read_dataset(folder: Path) -> Dataset:
    listing = read_listing(folder)
    return Dataset(listing.name, tuple(map(listing.case, listing.table.rows)), listing.about)
