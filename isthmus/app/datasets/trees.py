"""Lays uploaded files out under their own paths, since `labels.csv` names them so."""

import os
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from isthmus.models.inputs.archives import Unpacker
from isthmus.models.inputs.formats import format_of, is_full_disk
from isthmus.models.inputs.source import NamedFile, Source, UnreadableError
from isthmus.models.training.dataset import DatasetError
from isthmus.models.training.listing import LABELS

MAX_DATASET_FILES = 50_000
MAX_DEPTH = 20


def lay_out(files: Iterable[NamedFile], tree: Path) -> None:
    """As hard links."""
    for file in files:
        name = file.name.encode(errors="replace").decode()
        written = PureWindowsPath(name)  # Reads both kinds of slash.
        if written.anchor or ".." in written.parts or not 0 < len(written.parts) <= MAX_DEPTH or "\0" in name:
            raise DatasetError(f"The path {name!r} leads outside the data set, or deeper than {MAX_DEPTH} folders.")
        try:
            (target := tree.joinpath(*written.parts)).parent.mkdir(parents=True, exist_ok=True)
            os.link(file.path, target)
        except OSError as error:
            if is_full_disk(error):
                raise
            raise DatasetError(
                f"{name} cannot be stored: {error.strerror}. Give each file a path of its own, or send a zip."
            ) from error


def _is_zip(path: Path) -> bool:
    try:
        return path.is_file() and format_of(path) == "ZIP"
    except UnreadableError:
        return False


def unpacked(upload: Path, scratch: Path) -> Path:
    """The upload itself, or what is in it if it is one zip. A lone table is `labels.csv`, whatever its name."""
    match list(upload.iterdir()):
        case [only] if _is_zip(only):
            try:
                members = Unpacker(scratch / "members", MAX_DATASET_FILES).unpack(NamedFile(name="", path=only))
            except UnreadableError as error:
                raise DatasetError(str(error)) from error
        case [only] if only.is_file() and only.suffix.lower() == ".csv":
            lay_out([NamedFile(name=LABELS, path=only)], scratch / "tree")
            return scratch / "tree"
        case _:
            return upload
    files = [NamedFile(name=each.name[1:], path=each.path) for each in members if isinstance(each, NamedFile)]
    # An empty file costs its own row. Where nothing can be unpacked, the cause is the zip's.
    if not files and isinstance(first := members[0], Source):
        raise DatasetError(first.problem)
    lay_out(files, tree := scratch / "tree")
    return tree
