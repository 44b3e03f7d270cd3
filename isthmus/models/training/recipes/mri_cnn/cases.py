"""A data set's row as an MRI exam, and how the whole pipeline does on it."""

from dataclasses import replace
from pathlib import Path

from isthmus.models.evidence.cohort import Outcome
from isthmus.models.inputs.intake import files_under
from isthmus.models.inputs.mri.marks import mark_from_volumes
from isthmus.models.inputs.mri.masks import Mask
from isthmus.models.inputs.mri.selection import Selection, select_series
from isthmus.models.inputs.mri.values import Exam
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.runtime import Model
from isthmus.models.tasks.mri_malignancy import judge
from isthmus.models.training.dataset import Case


def _exam_at(path: Path) -> Exam:
    from isthmus.models.inputs.mri.exam import read_exam  # Loads pydicom.

    return read_exam(files_under([path]))


def read_case(case: Case) -> tuple[Selection, Mask]:
    """`t2` and `dwi` each name a NIfTI file or a series' folder. Without them, `file` names the exam's folder."""
    t2, dwi = case.path_in("t2"), case.path_in("dwi") or case.file
    if not (dwi and case.mask and case.mask.is_file()):
        raise UnreadableError("It needs a diffusion series in the column dwi, and a NIfTI file in the column mask.")
    t2 = t2 or (case.file if case.file != dwi else None)
    exam = _exam_at(dwi)
    if t2 and t2 != dwi:
        anatomy = _exam_at(t2)
        if anatomy.patient.id and exam.patient.id and anatomy.patient.id != exam.patient.id:
            raise UnreadableError("Its T2 and diffusion series belong to different patients.")
        # The column says that it is T2, whatever its name or echo time.
        named = [replace(anatomy.series[0], kind="t2")] if len(anatomy.series) == 1 else anatomy.series
        series = [each for each in exam.series if each.kind == "dwi"] + [each for each in named if each.kind == "t2"]
        exam = replace(exam, series=tuple(series))
    if not any(each.kind == "dwi" for each in exam.series):
        raise UnreadableError(" ".join(["It has no diffusion series.", *(each.reason for each in exam.unread)]))
    selection, [file] = select_series(exam), _exam_at(case.mask).series
    grids = [each.grid for each in exam.series if each.kind != "mask"]
    return selection, mark_from_volumes(file.grid, file.volumes, grids).placed(exam, selection.shown)


def score_mri_case(case: Case, model: Model) -> Outcome:
    return Outcome(status="ok", probabilities=list(judge(*read_case(case), model).probabilities.values()))
