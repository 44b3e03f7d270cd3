"""What a data set's folder lists, in `labels.csv` or by its class folders, and the files that it means."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath, PureWindowsPath
from typing import Literal

from isthmus.models.inputs.archives import is_litter
from isthmus.models.inputs.limits import MAX_LABS_BYTES, MEGABYTE
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.inputs.table import Row, Table, read_table

LABELS = "labels.csv"

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")
SPLIT_NAMES: Mapping[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
# A patient's column that went unnoticed would put patients on both sides of a split.
_OTHER_HEADINGS = {
    "file": ("filename", "filepath", "path", "image", "imagename", "imagepath", "imagefile"),
    "patient": ("patientid", "patientno", "patientnumber", "mrn", "subject", "subjectid"),
}
_NO_CLASSES = {"image", "images", "mask", "masks", "labels", "annotations"}
_MASK_ENDING = "_mask"


def folded(name: str) -> str:
    """Windows and macOS ignore letter case, macOS takes accents apart, and East Asian keyboards widen letters."""
    return unicodedata.normalize("NFKC", name).casefold()


def _is_hidden(path: PurePath) -> bool:
    return is_litter(str(path)) or any(part.startswith(".") for part in path.parts)


@dataclass(frozen=True)
class Files:
    folder: Path

    @cached_property
    def paths(self) -> list[Path]:
        """Files and folders, from the folder on."""
        inside = (path.relative_to(self.folder) for path in self.folder.rglob("*"))
        return sorted(path for path in inside if not _is_hidden(path))

    @cached_property
    def _by_path(self) -> Mapping[str, list[Path]]:
        found = defaultdict(list)
        for path in self.paths:
            found[folded(path.as_posix())].append(path)
        return found

    @cached_property
    def _by_name(self) -> Mapping[str, list[Path]]:
        found = defaultdict(list)
        for path in self.paths:
            for name in {path.name, path.stem}:
                found[folded(name)].append(path)
        return found

    def find(self, cell: str, *, anywhere: bool = False) -> Path:
        """With `anywhere`, a bare name, with or without its ending, also finds the only file that has it."""
        written = PureWindowsPath(cell)  # Reads both kinds of slash.
        if written.anchor or ".." in written.parts or not written.parts:
            raise UnreadableError(f"{cell} lies outside the data set's folder. Use a path within.")
        if _exists(path := self.folder.joinpath(*written.parts)):
            return path
        key = folded(written.as_posix())
        match self._by_path.get(key) or (anywhere and self._by_name.get(key)):
            case [only]:
                return self.folder / only
            case [one, other, *_]:
                raise UnreadableError(f"{cell} may be {one} or {other}. Write its whole path.")
        raise UnreadableError(f"there is no file {cell}.")


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # The name is too long.
        return False


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not _is_hidden(PurePath(path.name)))


def read_labels(folder: Path) -> tuple[Table, Files]:
    """A zip often wraps its content in a folder, so the data set may begin further down."""
    entries = _entries(folder) if folder.is_dir() else []
    if labels := [path for path in entries if folded(path.name) == LABELS and path.is_file()]:
        return _from_labels(labels[-1]), Files(folder)
    files, folders = Files(folder), [path for path in entries if path.is_dir()]
    deeper = [path for path in files.paths if folded(path.name) == LABELS]
    if len(deeper) > 1:
        raise UnreadableError(f"There are several tables, {deeper[0]} and {deeper[1]}. Join them in one {LABELS}.")
    if deeper:
        return read_labels(folder / deeper[0].parts[0])
    if len(folders) == 1 and folders[0].name.casefold() not in SPLIT_NAMES:
        return read_labels(folders[0])
    return _from_class_folders(files), files


def _from_labels(path: Path) -> Table:
    if path.stat().st_size > MAX_LABS_BYTES:
        raise UnreadableError(f"{LABELS} is larger than {MAX_LABS_BYTES // MEGABYTE} MB. Split the data set.")
    table = read_table(
        path, lambda keys: "label" in keys and len(keys) > 1, name=LABELS, header_hint="the columns file and label"
    )
    renamed = {}
    for own, others in _OTHER_HEADINGS.items():
        if own not in table.headings and (other := next(filter(table.headings.get, others), None)):
            renamed[other] = own
    # In a table of lab values, as in an upload of one, "ID" names the patient unless another column does.
    if {"file", "dwi", "patient"}.isdisjoint([*table.headings, *renamed.values()]):
        renamed["id"] = "patient"

    def with_own_keys(cells: Mapping[str, str]) -> dict[str, str]:
        return {renamed.get(key, key): value for key, value in cells.items()}

    rows = [replace(row, cells=with_own_keys(row.cells)) for row in table.rows]
    return replace(table, headings=with_own_keys(table.headings), rows=rows)


def _cells_from(path: Path) -> dict[str, str]:
    """From [SPLIT/]CLASS/[PATIENT/]FILE, where the split may also follow the class."""
    folders = list(path.parent.parts)
    split = next((name for name in folders[:2] if name.casefold() in SPLIT_NAMES), "")
    if split:
        folders.remove(split)
    if not folders:
        return {}
    label, *below = folders
    if label.casefold() in _NO_CLASSES or any(name.casefold() in ("mask", "masks") for name in below):
        raise UnreadableError(f"The folder {path.parent} is no class, so a {LABELS} must list each file and its label.")
    patient = next((name for name in below if name.casefold() not in _NO_CLASSES), "")
    cells = {"file": path.as_posix(), "label": label, "patient": patient, "split": split}
    return {key: value for key, value in cells.items() if value}


def _from_class_folders(files: Files) -> Table:
    """Rows are numbered as the lines of a table with a header would be."""
    paths = [path for path in files.paths if (files.folder / path).is_file()]
    stems = {path.with_suffix("") for path in paths}
    masks = {
        frame: path
        for path in paths
        if path.stem.endswith(_MASK_ENDING) and (frame := path.parent / path.stem.removesuffix(_MASK_ENDING)) in stems
    }
    rows: list[Row] = []
    for path in sorted(set(paths) - set(masks.values())):
        if cells := _cells_from(path):
            mask = masks.get(path.with_suffix(""))
            rows.append(Row(len(rows) + 2, cells | ({"mask": mask.as_posix()} if mask else {})))
    if len({row.cells["label"].casefold() for row in rows}) < 2:
        raise UnreadableError(
            f"The data set has no {LABELS}, which lists each case's file and label, and no folder for each class."
        )
    return Table({key: key for row in rows for key in row.cells}, rows)
