"""Tells file formats apart by their first bytes. A file's name is never asked."""

import errno
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from isthmus.models.inputs.limits import check_file_size
from isthmus.models.inputs.source import UnreadableError

Format = Literal["DICOM", "PNG", "JPEG", "TIFF", "BMP", "WEBP", "NIFTI", "ZIP"]

HEAD_BYTES = 2048
_NIFTI = rb"(\x5c\x01\0\0|\0\0\x01\x5c).{340}n\+1|.{4}n\+2\0"
_SIGNATURES: list[tuple[Format, bytes]] = [
    ("DICOM", rb".{128}DICM"),  # First, since its preamble may hold a TIFF header (PS3.10 7.5).
    ("PNG", rb"\x89PNG\r\n\x1a\n"),
    ("JPEG", rb"\xff\xd8\xff"),
    ("TIFF", rb"II[*+]\0|MM\0[*+]"),
    ("BMP", rb"BM.{13}\0\0\0"),
    ("WEBP", rb"RIFF.{4}WEBP"),
    ("NIFTI", _NIFTI),
    ("ZIP", rb"PK\x03\x04|PK\x05\x06"),
    ("DICOM", rb"[\x02\x08]\0[\0-\x20]\0([A-Z]{2}|.\0\0\0)"),  # No preamble: it opens with a low tag.
]
_UNSUPPORTED = {
    "a PDF document": rb"%PDF",
    "a GIF picture": rb"GIF8[79]a",
    "a HEIC or AVIF picture": rb".{4}ftyp(hei|mif1|avif)",
    "a video": rb".{4}ftyp|RIFF.{4}AVI |\x1aE\xdf\xa3|0&\xb2u",
    "an archive other than a zip": rb"Rar!|7z\xbc\xaf|\x1f\x8b",
}
SUPPORTED = (
    "Upload ultrasound as DICOM, PNG, JPEG, TIFF, BMP or WebP, "
    "slides as photographs, SVS, TIFF or DICOM, and MRI as DICOM or NIfTI, loose or in a zip. "
    "A CSV or xlsx table of lab values needs a header such as Age, TSH (mIU/L)."
)


def format_of(path: Path) -> Format:
    """Raises UnreadableError for a file that is missing, empty, too large or of no supported format."""
    try:
        if path.is_dir():
            raise UnreadableError("This folder holds no files.")
        if not path.is_file():
            raise UnreadableError("There is no such file. Check its name.")
        check_file_size(path.stat().st_size, may_be_slide=True)
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError as error:
        raise UnreadableError(f"This file cannot be opened: {error.strerror}.") from error
    for name, signature in _SIGNATURES:
        if re.match(signature, head, re.DOTALL):
            return name
    with suppress(zlib.error):
        if re.match(_NIFTI, zlib.decompressobj(wbits=31).decompress(head, HEAD_BYTES), re.DOTALL):
            return "NIFTI"  # Gzipped.
    for what, signature in _UNSUPPORTED.items():
        if re.match(signature, head, re.DOTALL):
            raise UnreadableError(f"This file is {what}, which is not supported. {SUPPORTED}")
    raise UnreadableError(f"This file's format is not supported. {SUPPORTED}")


def may_be_slide(head: bytes) -> bool:
    """Whether a file that starts so is of a format that holds whole slides, which alone may be huge."""
    return any(re.match(signature, head, re.DOTALL) for name, signature in _SIGNATURES if name in ("DICOM", "TIFF"))


def damaged(what: str) -> UnreadableError:
    return UnreadableError(f"This {what} is damaged or incomplete. Export or copy it again.")


def is_full_disk(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def failing_as_damaged(what: str) -> Iterator[None]:
    """Decoders answer broken bytes with nearly any exception, so none can be singled out."""
    try:
        yield
    except UnreadableError:
        raise
    except Exception as error:
        if is_full_disk(error):  # That says nothing about the file.
            raise
        raise damaged(what) from error
