"""Makes one source of the files of a DICOM slide."""

from collections.abc import Sequence

from isthmus.models.inputs.formats import format_of
from isthmus.models.inputs.grouping import Identity, joined, read_identity
from isthmus.models.inputs.source import SLIDE, Source


def _series_of(source: Source) -> Identity | None:
    is_dicom_slide = source.kind == SLIDE and format_of(source.files[0].path) == "DICOM"
    return read_identity(source.files[0]) if is_dicom_slide else None


def group_slides(sources: Sequence[Source]) -> list[Source]:
    return joined(sources, [_series_of(source) for source in sources], SLIDE)
