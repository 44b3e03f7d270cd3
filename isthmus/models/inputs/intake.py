"""From uploaded files to sources. Runs in the web process, so it reads headers and never pixels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from isthmus.models.inputs.archives import Unpacker, is_litter
from isthmus.models.inputs.formats import Format, format_of
from isthmus.models.inputs.labs.files import holds_labs, labs_sources, text_bytes
from isthmus.models.inputs.limits import MAX_LABS_BYTES, MEGABYTE, check_file_size
from isthmus.models.inputs.mri import names
from isthmus.models.inputs.mri.grouping import group_exams
from isthmus.models.inputs.slide.grouping import group_slides
from isthmus.models.inputs.source import MRI, SLIDE, ULTRASOUND, NamedFile, Source, UnreadableError


def files_under(paths: Sequence[Path]) -> list[NamedFile]:
    """Each path, or a folder's files in sorted order. A missing path or empty folder stays, to be reported.

    A NIfTI file brings the .bval file that lies beside it.
    """
    files, given = [], set(paths)
    for path in paths:
        own = [path, *(each for each in _b_values_beside(path) if each not in given)]
        inside = [NamedFile(name=str(each), path=each, found_in=path) for each in _files_in(path)]
        files += inside or [NamedFile(name=str(each), path=each) for each in own]
    return files


def _b_values_beside(path: Path) -> list[Path]:
    if not path.name.lower().endswith((".nii", ".nii.gz")) or not path.is_file():
        return []
    return [each for each in sorted(path.parent.glob("*")) if names.holds_b_values_of(each.name, path.name)]


def _files_in(folder: Path) -> list[Path]:
    return [
        path for path in sorted(folder.rglob("*")) if not path.is_dir() and not is_litter(str(path.relative_to(folder)))
    ]


@dataclass
class _Tables:
    """Reads the tables of one upload, which share one allowance."""

    bytes_left: int = MAX_LABS_BYTES

    def read(self, file: NamedFile) -> Iterator[Source]:
        if (size := text_bytes(file.path)) > self.bytes_left:
            raise UnreadableError(
                f"The tables of one upload hold at most {MAX_LABS_BYTES // MEGABYTE} MB. Send fewer or smaller ones."
            )
        self.bytes_left -= size
        return labs_sources(file)


def gather_sources(files: Sequence[NamedFile], scratch: Path, *, each_series: bool = False) -> list[Source]:
    """One source per input, in upload order. The members of zips are unpacked under `scratch`.

    An MRI exam is one input. With `each_series`, it is one for each of its series.
    """
    unpacker, tables = Unpacker(scratch), _Tables()
    sources = group_slides([source for file in files for source in _sources_in(file, unpacker, tables)])
    return group_exams(sources, each_series=each_series)


def _sources_in(file: NamedFile, unpacker: Unpacker | None, tables: _Tables) -> Iterator[Source]:
    try:
        if holds_labs(file.path):
            yield from tables.read(file)
            return
        file_format = format_of(file.path)
        if file_format != "ZIP":
            kind = _kind_of(file.path, file_format)
            check_file_size(file.path.stat().st_size, may_be_slide=kind == SLIDE)
            yield Source(name=file.name, kind=kind, files=(file,))
        elif unpacker is None:
            raise UnreadableError("This is a zip inside a zip. Unpack it and upload its files.")
        else:
            for member in unpacker.unpack(file):
                yield from [member] if isinstance(member, Source) else _sources_in(member, None, tables)
    except UnreadableError as error:
        files = (file,) if file.path.is_file() else ()
        yield Source(name=file.name, kind=None, files=files, problem=str(error))


def _kind_of(path: Path, file_format: Format) -> str:
    if file_format == "NIFTI":
        return MRI
    if file_format == "TIFF":
        from isthmus.models.inputs.slide.whole import is_whole_slide  # Loads OpenSlide.

        return SLIDE if is_whole_slide(path) else ULTRASOUND
    if file_format != "DICOM":
        return ULTRASOUND
    from isthmus.models.inputs import dicom  # Loading pydicom takes longer than analysing many pictures.

    return dicom.kind_of(dicom.read_header(path, brief=True))
