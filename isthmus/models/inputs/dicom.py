"""What any DICOM file says of itself: its kind of input and its patient."""

import io
import logging
import re
import warnings
from datetime import date
from pathlib import Path
from typing import BinaryIO, Literal

from pydicom import Dataset, uid
from pydicom.filereader import read_dataset, read_partial, read_preamble

from isthmus.models.inputs.formats import SUPPORTED, damaged, failing_as_damaged
from isthmus.models.inputs.source import MRI, SLIDE, ULTRASOUND, Patient, UnreadableError, years_between

# pydicom quotes the values that it finds odd, and those may be a patient's.
logging.getLogger("pydicom").propagate = False
warnings.filterwarnings("ignore", module=r"pydicom\.")

MANUFACTURER = "Isthmus"  # Of every object that Isthmus makes.

_STORAGE = "1.2.840.10008.5.1.4.1.1."
_KIND_BY_MODALITY = {"SM": SLIDE, "US": ULTRASOUND, "MR": MRI}
_UNSTATED_MODALITIES = ("", "OT", "SC")
_MODALITY_NAMES = {
    "CR": "an X-ray",
    "CT": "a CT image",
    "DOC": "a document",
    "DX": "an X-ray",
    "MG": "a mammogram",
    "NM": "a scintigram",
    "PT": "a PET image",
    "SM": "a microscope slide",
    "SR": "a structured report",
}
# Ultrasound stills and loops, current and retired, and the secondary captures.
_MAYBE_ULTRASOUND = {_STORAGE + ending for ending in ("6.1", "6", "3.1", "3", "7", "7.2", "7.3", "7.4")}
_LARGEST_TAG_BYTES = 1024**2
_COLUMNS = 0x00280011
_PIXEL_DATA = {0x7FE00008, 0x7FE00009, 0x7FE00010}
# A tag takes one to three reads. An enhanced series of thousands of frames has a few hundred tags for each.
_MOST_READS, _MOST_BRIEF_READS = 4_000_000, 200_000
_YEARS_PER_UNIT = {"D": 1 / 365.25, "W": 7 / 365.25, "M": 1 / 12, "Y": 1.0}
_SEXES: dict[str, Literal["female", "male", "other"]] = {"F": "female", "M": "male", "O": "other"}


class _Rationed(io.BufferedReader):
    """pydicom would take a gigabyte of zeros, as a broken copy leaves them, for a hundred million tags."""

    reads_left: int
    _blank_tags = 0  # In a row.

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        self.reads_left -= 1
        self._blank_tags = self._blank_tags + 1 if data == bytes(8) else 0
        if self.reads_left < 0 or self._blank_tags > 1000:
            raise ValueError("The header has too many tags.")
        return data


def read_header(path: Path, *, brief: bool = False) -> Dataset:
    """Every tag before the pixels. Values are parsed when first used, and large ones read only then.

    A `brief` header ends once it has told the file's kind and patient, before any tags of single frames.
    """
    ends = _PIXEL_DATA | {_COLUMNS} if brief else _PIXEL_DATA  # By name, since tags are not always in order.
    with failing_as_damaged("DICOM file"), _Rationed(io.FileIO(str(path))) as file:
        file.reads_left = _MOST_BRIEF_READS if brief else _MOST_READS
        _refuse_deflated(file)
        header = read_partial(file, lambda tag, *_: tag in ends, defer_size=_LARGEST_TAG_BYTES, force=True)
        if "TransferSyntaxUID" not in header.file_meta:
            implicit, _ = header.original_encoding
            syntax = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
            header.file_meta.TransferSyntaxUID = syntax
    return header


def pixels_offset(path: Path) -> int:
    """Where the pixel data's element starts, in a file that `read_header` has accepted."""
    with failing_as_damaged("DICOM file"), _Rationed(io.FileIO(str(path))) as file:
        file.reads_left = _MOST_READS
        read_partial(file, lambda tag, *_: tag in _PIXEL_DATA, defer_size=_LARGEST_TAG_BYTES, force=True)
        return file.tell()


def _refuse_deflated(file: BinaryIO) -> None:
    """pydicom would inflate the whole file in memory, however large it turns out."""
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
    file.seek(0)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        raise unsupported_encoding(uid.DeflatedExplicitVRLittleEndian)


def unsupported_encoding(syntax: uid.UID) -> UnreadableError:
    return UnreadableError(
        f"This DICOM file's encoding ({syntax.name}) is not supported. Export it uncompressed or as JPEG."
    )


def is_our_own(header: Dataset) -> bool:
    """A PACS may route our results back to us. Unlike a UID, this tag outlasts most anonymisers."""
    return _text(header, "Manufacturer") == MANUFACTURER


def kind_of(header: Dataset) -> str:
    """Raises UnreadableError for a file that is no input of any kind."""
    with failing_as_damaged("DICOM file"):
        if is_our_own(header):
            raise UnreadableError("This DICOM file is a result that Isthmus made. Send the scanner's own images.")
        modality = _text(header, "Modality").upper()
        sop_class = uid.UID(_text(header, "SOPClassUID") or _text(header.file_meta, "MediaStorageSOPClassUID"))
    if modality in _UNSTATED_MODALITIES and sop_class in _MAYBE_ULTRASOUND:
        modality = "US"
    if modality in _KIND_BY_MODALITY and "Rows" in header:
        return _KIND_BY_MODALITY[modality]
    if modality in _MODALITY_NAMES:
        what = f"{_MODALITY_NAMES[modality]} (modality {modality})"
    elif modality not in (*_UNSTATED_MODALITIES, *_KIND_BY_MODALITY):
        what = f"data of modality {modality[:16]}"
    elif sop_class.keyword and sop_class not in _MAYBE_ULTRASOUND:
        what = f"an object of class {sop_class.name}"
    else:
        raise damaged("DICOM file")
    raise UnreadableError(f"This DICOM file holds {what}, not an ultrasound image. {SUPPORTED}")


def patient_of(header: Dataset) -> Patient:
    born = date_in(header, "PatientBirthDate")
    return Patient(
        id=_text(header, "PatientID") or None,
        issuer=_text(header, "IssuerOfPatientID") or None,
        name=_name(header),
        birth_date=born,
        sex=_SEXES.get(_text(header, "PatientSex").upper()[:1]),
        age_years=_age_years(header, born),
    )


def _age_years(header: Dataset, born: date | None) -> float | None:
    # An age of zero, or a birth on the day of the exam, is what anonymisers and empty forms leave behind.
    stated = re.fullmatch(r"(\d{1,3}) ?([DWMY]?)", _text(header, "PatientAge").upper())
    if stated and int(stated[1]):
        return int(stated[1]) * _YEARS_PER_UNIT[stated[2] or "Y"]
    examined = exam_date_of(header) or date.today()
    return years_between(born, examined) if born and born < examined else None


def exam_date_of(header: Dataset) -> date | None:
    dates = (date_in(header, f"{event}Date") for event in ("Study", "Series", "Acquisition", "Content"))
    return next(filter(None, dates), None)


def _name(header: Dataset) -> str | None:
    """A name has up to three spellings: alphabetic, ideographic and phonetic (PS3.5 6.2.1.2). Any may be empty."""
    spellings = (" ".join(each.replace("^", " ").split()) for each in _text(header, "PatientName").split("="))
    return " / ".join(dict.fromkeys(filter(None, spellings))) or None


def _text(header: Dataset, keyword: str) -> str:
    return str(header.get(keyword) or "").replace("\0", "").strip()


def date_in(header: Dataset, keyword: str) -> date | None:
    try:
        return date.fromisoformat(_text(header, keyword).replace(".", ""))  # Dots are the form before DICOM 3.
    except ValueError:
        return None
