"""Joins the files that make one input, such as a series. Runs in the web process, so it reads few tags."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import takewhile
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from isthmus.models.inputs.formats import failing_as_damaged
from isthmus.models.inputs.source import NamedFile, Source

if TYPE_CHECKING:
    from pydicom import Dataset

_SERIES_UID = 0x0020000E


class Identity(NamedTuple):
    patient: tuple[str, ...]
    study: str
    series: str


def identity_of(header: Dataset) -> Identity:
    def text(keyword: str) -> str:
        return str(header.get(keyword) or "").strip("\0^ ")

    series = text("SeriesInstanceUID")
    patient = text("PatientID"), text("PatientName").upper(), text("PatientBirthDate")
    return Identity(patient, text("StudyInstanceUID") or series, series)


def read_identity(file: NamedFile) -> Identity:
    """Of a file that `dicom.read_header` has accepted."""
    from pydicom.filereader import read_partial

    with failing_as_damaged("DICOM file"), file.path.open("rb") as opened:
        return identity_of(read_partial(opened, lambda tag, *_: tag > _SERIES_UID, defer_size=1024, force=True))


def joined(sources: Sequence[Source], keys: Sequence[Hashable | None], kind: str) -> list[Source]:
    """The sources with equal keys become one of `kind`, in the place of the first. A key of None changes nothing."""
    groups: dict[Hashable, list[Source]] = {}
    for source, key in zip(sources, keys, strict=True):
        if key is not None:
            groups.setdefault(key, []).append(source)
    folders = {key: _common_folder(members) for key, members in groups.items()}
    uses = Counter(folders.values())
    result = []
    for source, key in zip(sources, keys, strict=True):
        if key is None:
            result.append(source)
        elif members := groups.pop(key, None):
            own_folder = folders[key] if uses[folders[key]] == 1 else ""
            name = _name([each for each in members if each.kind == kind], own_folder)
            result.append(Source(name=name, kind=kind, files=tuple(file for each in members for file in each.files)))
    return result


def _common_folder(members: Sequence[Source]) -> str:
    levels = zip(*(PurePath(each.name).parent.parts for each in members), strict=False)
    parts = [level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels)]
    return str(PurePath(*parts)) if parts else ""


def _name(images: Sequence[Source], own_folder: str) -> str:
    if own_folder and (len(images) > 1 or images[0].files[0].found_in):
        return own_folder
    first = min(each.name for each in images)
    return first if len(images) == 1 else f"{first} and {len(images) - 1} more"
