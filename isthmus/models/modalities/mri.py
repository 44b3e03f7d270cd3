"""MRI exams: always shown, measured once the nodule is marked, and judged where the site has a model."""

from collections.abc import Mapping

from isthmus.models.inputs.mri.marks import Mark, mark_among
from isthmus.models.inputs.mri.masks import Mask
from isthmus.models.inputs.mri.selection import Selection, select_series
from isthmus.models.inputs.mri.values import Exam, Series
from isthmus.models.inputs.source import Source, UnreadableError
from isthmus.models.modalities.mri_measures import measure_nodule
from isthmus.models.modalities.mri_result import MriInspection, MriOptions, MriResult, SeriesSummary, UnreadSummary
from isthmus.models.modalities.mri_view import draw_view
from isthmus.models.request import Request
from isthmus.models.runtime import Model
from isthmus.models.tasks.answering import ask
from isthmus.models.tasks.intended_use import at_youngest
from isthmus.models.tasks.mri_malignancy import MRI_TASK, judge


def _read(source: Source) -> Exam:
    from isthmus.models.inputs.mri.exam import read_exam  # Loads pydicom.

    return read_exam(source.files)


def _summary(series: Series) -> SeriesSummary:
    return SeriesSummary(
        name=series.name,
        kind=series.kind,
        plane=series.grid.plane,
        b_values=series.b_values,
        volumes=len(series.stored_b_values) or 1,
        shape=series.grid.shape,
        voxel_mm=tuple(series.grid.step_mm[::-1].round(6).tolist()),
        index_to_patient=series.grid.index_to_patient.tolist(),
    )


def _inspection(source: Source, exam: Exam, main: Series) -> MriInspection:
    return MriInspection(
        file=source.name,
        kind=source.kind,
        status="ok",
        **_summary(main).model_dump(include={"b_values", "volumes", "shape", "voxel_mm"}),
        series=[_summary(each) for each in exam.series],
        unread_series=[UnreadSummary(name=each.name, reason=each.reason) for each in exam.unread],
    )


def inspect(source: Source) -> MriInspection:
    exam = _read(source)
    main = max(exam.series, key=lambda each: len(each.b_values))
    main.decode()  # Whole headers do not prove whole pixels.
    return _inspection(source, exam, main)


def _marked(exam: Exam, selection: Selection, given: Mark | None) -> tuple[Mark | None, Mask | None, str | None]:
    try:
        mark = given or mark_among(exam)
        return mark, mark.placed(exam, selection.shown) if mark else None, None
    except UnreadableError as error:
        return None, None, str(error)


def analyse(source: Source, models: Mapping[str, Model], request: Request) -> MriResult:
    exam, options = _read(source), MriOptions.model_validate(request.options, extra="ignore")
    selection = select_series(exam, t2=options.t2, dwi=options.dwi)
    _ = selection.shown.volumes, selection.dwi and selection.dwi.volumes  # Damaged pixels end the analysis here.
    mark, mask, mark_problem = _marked(exam, selection, options.mark)
    request.report_progress(0.3)
    result = MriResult(
        **dict(_inspection(source, exam, selection.dwi or selection.shown)),
        t2=selection.t2 and exam.series.index(selection.t2),
        dwi=selection.dwi and exam.series.index(selection.dwi),
        why_no_t2=selection.why_no_t2,
        why_no_dwi=selection.why_no_dwi,
        mark=mark if mark and mark.outlines else None,
        mark_problem=mark_problem,
        nodule=measure_nodule(mark, mask, selection) if mark and mask else None,
        view=request.derived_folder and draw_view(exam, selection, mask, request.derived_folder),
    )
    patient = at_youngest(exam.patient, request.patient)
    return result.with_answers([ask(MRI_TASK, models, patient, lambda model: judge(selection, mask, model))])
