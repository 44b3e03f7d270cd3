"""Which MRI files make one exam."""

from collections.abc import Container, Hashable, Sequence
from dataclasses import replace

from isthmus.models.inputs.formats import format_of
from isthmus.models.inputs.grouping import joined, read_identity
from isthmus.models.inputs.mri import names
from isthmus.models.inputs.source import MRI, Source, UnreadableError

_LONE_B_VALUES = "This .bval file has no NIfTI file of the same name. Name the two alike, and upload them together."


def group_exams(sources: Sequence[Source], *, each_series: bool = False) -> list[Source]:
    """One source for each exam or, with `each_series`, for each series. Other sources stay as they are."""
    images = {(names.exam_folder(each.name), names.stem(each.name)) for each in sources if each.kind == MRI}
    checked, keys = list(sources), []
    for index, source in enumerate(sources):
        try:
            keys.append(_key(source, images, each_series))
        except UnreadableError as error:
            checked[index] = replace(source, kind=None, problem=str(error))
            keys.append(None)
    # A mask that lies apart from any image belongs to the upload's exam, if there is but one.
    exams = {key for source, key in zip(sources, keys, strict=True) if key and not _is_mask(source, key)}
    if len(exams) == 1 and not each_series:
        keys = [key and next(iter(exams)) for key in keys]
    return joined(checked, keys, MRI)


def _is_mask(source: Source, key: tuple[Hashable, ...]) -> bool:
    return key[0] == "NIFTI" and names.is_mask(source.name)


def _key(source: Source, images: Container[object], each_series: bool) -> tuple[Hashable, ...] | None:
    """DICOM goes by patient and study, wherever its files lie. NIfTI names neither, so it goes by folder."""
    if source.kind == MRI and format_of((file := source.files[0]).path) == "DICOM":
        identity = read_identity(file)
        return "DICOM", identity.patient, identity.study, each_series and (identity.series, file.found_in)
    if source.kind != MRI and not (source.files and names.is_sidecar(source.name)):
        return None
    folder, stem = names.exam_folder(source.name), names.stem(source.name)
    if (folder, stem) in images:
        return "NIFTI", folder, each_series and stem
    if names.is_b_value_file(source.name):
        raise UnreadableError(_LONE_B_VALUES)
    return None
