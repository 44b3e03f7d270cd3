"""Makes one source of the files of a DICOM slide. Runs in the web process, so it reads headers alone."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from isthmus.models.inputs.formats import format_of
from isthmus.models.inputs.source import SLIDE, Source


def _series_of(source: Source) -> str | None:
    if source.kind != SLIDE or format_of(source.files[0].path) != "DICOM":
        return None
    from isthmus.models.inputs import dicom

    return str(dicom.read_header(source.files[0].path).get("SeriesInstanceUID") or "")


def group_slides(sources: Sequence[Source]) -> list[Source]:
    """Each series takes the place of its first file."""
    groups: dict[Hashable, list[Source]] = {}
    for position, source in enumerate(sources):
        groups.setdefault(_series_of(source) or position, []).append(source)
    return [_joined(group) if len(group) > 1 else group[0] for group in groups.values()]


def _joined(group: Sequence[Source]) -> Source:
    files = tuple(file for source in group for file in source.files)
    return replace(group[0], name=f"{group[0].name} and {len(group) - 1} more", files=files)
