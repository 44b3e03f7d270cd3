"""Which machine made an input. Only DICOM says so."""

from collections.abc import Iterable
from contextlib import suppress

from isthmus.models.inputs.formats import failing_as_damaged, format_of
from isthmus.models.inputs.source import NamedFile, UnreadableError

MAX_SCANNER_LENGTH = 128


def scanner_of(files: Iterable[NamedFile]) -> str | None:
    """The maker and the model. A serial number or a station's name could point to a patient's ward."""
    with suppress(UnreadableError), failing_as_damaged("DICOM file"):
        for file in files:
            if format_of(file.path) == "DICOM":
                from isthmus.models.inputs import dicom  # Loading pydicom takes long.

                header = dicom.read_header(file.path, brief=True)
                stated = (str(header.get(tag) or "") for tag in ("Manufacturer", "ManufacturerModelName"))
                words = " ".join(stated).replace("\0", " ").split()
                return " ".join(filter(str.isprintable, words))[:MAX_SCANNER_LENGTH] or None
    return None
