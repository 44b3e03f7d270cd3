"""From a slide's files to a `Slide`."""

from collections.abc import Sequence
from pathlib import Path

from isthmus.models.inputs.formats import format_of
from isthmus.models.inputs.slide.photograph import Photograph
from isthmus.models.inputs.slide.values import Slide
from isthmus.models.inputs.source import UnreadableError

_PICTURES = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")


def open_slide(paths: Sequence[Path]) -> Slide:
    """One file, or the files of a DICOM series. Raises UnreadableError, as reading from the slide may too."""
    file_format = format_of(paths[0])
    # OpenSlide and pydicom load only when they are needed.
    if file_format == "DICOM":
        from isthmus.models.inputs.slide.dicom_series import open_series

        return open_series(paths)
    if len(paths) > 1 or file_format not in _PICTURES:
        raise UnreadableError("A slide is one picture, one SVS or TIFF file, or a folder with one DICOM series.")
    if file_format == "TIFF":
        from isthmus.models.inputs.slide.whole import WholeSlide, is_whole_slide

        if is_whole_slide(paths[0]):
            return WholeSlide(paths[0])
    return Photograph(paths[0], file_format)
