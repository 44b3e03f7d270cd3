"""What a received file is, by its header. No pixel is decoded here."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from isthmus.app.inbound.conformance import CAPTURES, COMPANIONS, IMAGES, SYNTAXES, Status
from isthmus.models.inputs.formats import failing_as_damaged, format_of
from isthmus.models.inputs.identity import Identity, identity_of
from isthmus.models.inputs.limits import MEGABYTE, check_file_size
from isthmus.models.inputs.source import SLIDE, NamedFile, Source, UnreadableError

if TYPE_CHECKING:
    from pydicom import Dataset

MAX_UID_LENGTH = 64
_COMPARED_PIXEL_BYTES = 16 * MEGABYTE  # Enough to tell two images apart, and quick even for a slide.


class Refusal(Exception):
    """`comment` fits DICOM's Error Comment of 64 characters, and quotes nothing from the file."""

    def __init__(self, status: Status, comment: str) -> None:
        super().__init__(comment)
        self.status, self.comment = status, comment


@dataclass(frozen=True, kw_only=True)
class Label:
    """What a sender knows an instance by. Each is empty where the file states no usable one."""

    sop_class: str = ""
    uid: str = ""
    syntax: str = ""


@dataclass(frozen=True, kw_only=True)
class Image:
    path: Path
    label: Label
    study_uid: str
    identity: Identity
    kind: str
    series_number: int
    number: int
    pixels_sha256: str


def label_of(path: Path) -> Label:
    """From the file meta information, which can be read whatever the encoding of the rest."""
    from pydicom.filereader import read_file_meta_info

    with suppress(UnreadableError), failing_as_damaged("DICOM file"):
        meta = read_file_meta_info(path)
        return Label(
            sop_class=_uid(meta, "MediaStorageSOPClassUID"),
            uid=_uid(meta, "MediaStorageSOPInstanceUID"),
            syntax=_uid(meta, "TransferSyntaxUID"),
        )
    return Label()


def read_image(path: Path) -> Image | None:
    """None for what is taken but starts no analysis. Raises Refusal for what is not taken."""
    from isthmus.models.inputs import dicom  # Loading pydicom takes long.

    try:
        if format_of(path) != "DICOM":
            raise Refusal(Status.CANNOT_UNDERSTAND, "This is no DICOM file")
        if (syntax := label_of(path).syntax) and syntax not in SYNTAXES:
            raise Refusal(Status.SYNTAX_NOT_SUPPORTED, "Transfer syntax not supported: send uncompressed or JPEG")
        header = dicom.read_header(path, brief=True)
        with failing_as_damaged("DICOM file"):
            label = Label(
                sop_class=_uid(header, "SOPClassUID"),
                uid=_uid(header, "SOPInstanceUID"),
                syntax=_uid(header.file_meta, "TransferSyntaxUID"),
            )
            if label.sop_class in COMPANIONS or dicom.is_our_own(header):
                return None
            study_uid = _uid(header, "StudyInstanceUID")
        if not (label.sop_class and label.uid and study_uid):
            raise Refusal(Status.DOES_NOT_MATCH, "SOP Class, SOP Instance or Study Instance UID is missing")
        if not (kind := _kind_of(header, label)):
            return None
        _check_size(path, kind)
        pixels_sha256 = _digest_from(path, dicom.pixels_offset(path))
    except UnreadableError:
        raise Refusal(Status.CANNOT_UNDERSTAND, "The file is damaged or incomplete, or is no DICOM image") from None
    return Image(
        path=path,
        label=label,
        study_uid=study_uid,
        identity=identity_of(Source(name="", kind=kind, files=(NamedFile(name="", path=path),))),
        kind=kind,
        series_number=_number(header, "SeriesNumber"),
        number=_number(header, "InstanceNumber"),
        pixels_sha256=pixels_sha256,
    )


def _kind_of(header: Dataset, label: Label) -> str | None:
    from isthmus.models.inputs import dicom

    if label.sop_class not in IMAGES:
        raise Refusal(Status.CLASS_NOT_SUPPORTED, "SOP class not supported: send ultrasound, MR or slides")
    try:
        return dicom.kind_of(header)
    except UnreadableError:
        if label.sop_class in CAPTURES and "Rows" in header:
            return None  # Such as a scanned request form, whose modality is DOC.
        raise


def _check_size(path: Path, kind: str) -> None:
    try:
        check_file_size(path.stat().st_size, may_be_slide=kind == SLIDE)
    except UnreadableError:
        raise Refusal(Status.OUT_OF_RESOURCES, "The file is too large: send a shorter loop") from None


def _digest_from(path: Path, offset: int) -> str:
    with path.open("rb") as file:
        file.seek(offset)
        if not (pixels := file.read(_COMPARED_PIXEL_BYTES)):
            raise Refusal(Status.DOES_NOT_MATCH, "The image has no pixel data")
    return hashlib.sha256(pixels).hexdigest()


def _uid(tags: Dataset, keyword: str) -> str:
    """Devices break the rules for a UID's digits, and that harms nothing here."""
    text = str(tags.get(keyword) or "").strip("\0 ")
    return text if len(text) <= MAX_UID_LENGTH and text.isascii() and text.isprintable() else ""


def _number(header: Dataset, keyword: str) -> int:
    with suppress(UnreadableError), failing_as_damaged("DICOM file"):
        if 0 <= (number := int(header.get(keyword) or 0)) < 2**31:
            return number
    return 0
