"""Reads the files of one exam into its series. Pixels are decoded when a series is first used."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from pydicom import Dataset

from isthmus.models.bundle import file_digest
from isthmus.models.inputs import dicom
from isthmus.models.inputs.formats import failing_as_damaged, format_of
from isthmus.models.inputs.grouping import identity_of
from isthmus.models.inputs.mri import names
from isthmus.models.inputs.mri.dicom_series import read_dicom_series
from isthmus.models.inputs.mri.values import Exam, Series, UnreadSeries
from isthmus.models.inputs.source import NamedFile, Patient, UnreadableError

Reader = tuple[str, Callable[[], Series]]  # A series' name, and how to read it.


def read_exam(files: Sequence[NamedFile]) -> Exam:
    """A series that cannot be read costs that series alone. Raises UnreadableError when none can."""
    images = [file for file in files if not names.is_sidecar(file.name)]
    headers, others, unread = {}, [], []
    for file in images:
        if format_of(file.path) != "DICOM":
            others.append(file)
            continue
        try:
            headers[file.path] = dicom.read_header(file.path)
        except UnreadableError as error:
            unread.append(UnreadSeries(name=names.file_name(file.name), reason=str(error)))
    with failing_as_damaged("DICOM file"):
        if len({identity_of(header).patient for header in headers.values()}) > 1:
            raise UnreadableError("These series belong to different patients.")
        readers = [*_dicom_readers(headers)]
        patient = dicom.patient_of(next(iter(headers.values()))) if headers else Patient()
    readers += _nifti_readers(others, files)

    series = []
    for name, read in readers:
        try:
            series.append(read())
        except UnreadableError as error:
            unread.append(UnreadSeries(name=name, reason=str(error)))
    if not series:
        reasons = " ".join(f"{each.name}: {each.reason}" for each in unread[:5])
        raise UnreadableError(reasons or "There is no MRI series among these files.")
    return Exam(series=tuple(series), unread=tuple(unread), patient=patient)


def _without_copies(headers: dict[Path, Dataset]) -> dict[Path, Dataset]:
    """Equal bytes decide, since some anonymisers give all images one instance UID."""
    uses = Counter(header.get("SOPInstanceUID") for header in headers.values())
    unique = {file_digest(path) if uses[h.get("SOPInstanceUID")] > 1 else path: path for path, h in headers.items()}
    return {path: headers[path] for path in unique.values()}


def _dicom_readers(headers: dict[Path, Dataset]) -> Iterator[Reader]:
    by_series: dict[tuple[int, str], dict[Path, Dataset]] = {}
    for path, header in headers.items():
        by_series.setdefault((int(header.get("SeriesNumber") or 0), identity_of(header).series), {})[path] = header
    for (number, _), members in sorted(by_series.items()):
        description = str(next(iter(members.values())).get("SeriesDescription") or "").strip()[:64]
        name = f"Series {number}, {description}" if description else f"Series {number}"
        yield name, partial(read_dicom_series, name, _without_copies(members))


def _nifti_readers(images: Sequence[NamedFile], files: Sequence[NamedFile]) -> Iterator[Reader]:
    for image in sorted(images, key=lambda file: file.name):
        yield names.file_name(image.name), partial(_read_nifti, image, files)


def _read_nifti(image: NamedFile, files: Sequence[NamedFile]) -> Series:
    from isthmus.models.inputs.mri.nifti import read_nifti_series  # Spares a DICOM exam the loading of nibabel.

    own = [file.path for file in files if names.holds_b_values_of(file.name, image.name)]
    if len({file_digest(path) for path in own}) > 1:
        raise UnreadableError("Several .bval files have its name. Upload one exam at a time.")
    return read_nifti_series(image, own[0] if own else None)
