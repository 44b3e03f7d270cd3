"""Ultrasound pictures, stills and loops."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from isthmus.models.inputs.formats import format_of
from isthmus.models.inputs.slide.stain import is_stained_field
from isthmus.models.inputs.source import SLIDE, OtherKindError, Source
from isthmus.models.inputs.ultrasound.reader import read_ultrasound
from isthmus.models.inputs.ultrasound.values import Frame, Ultrasound
from isthmus.models.modalities.ultrasound_pictures import frame_name, save_frame
from isthmus.models.request import Request
from isthmus.models.results import (
    CORRECTED_BOXES,
    NODULE_TASK,
    JudgedFrame,
    Opinion,
    PaneScale,
    Place,
    UltrasoundInspection,
    UltrasoundResult,
)
from isthmus.models.runtime import Model
from isthmus.models.tasks.answering import RefusalError, ask
from isthmus.models.tasks.classifier.opinion import GLAND_PATTERN, NO_NODULE, SUBTYPE, classify
from isthmus.models.tasks.intended_use import at_youngest
from isthmus.models.tasks.nodule.corrections import UltrasoundOptions, with_scales
from isthmus.models.tasks.nodule.opinion import judge


def _read(source: Source, also: Collection[int] = ()) -> Ultrasound:
    """Only its pixels tell a microscope photograph from an ultrasound picture."""
    ultrasound = read_ultrasound(path := source.files[0].path, also=also)
    if is_stained_field(ultrasound.frames[0].picture) and format_of(path) != "DICOM":
        raise OtherKindError(SLIDE)
    return ultrasound


def _inspection(source: Source, ultrasound: Ultrasound) -> UltrasoundInspection:
    spacing = ultrasound.spacing
    return UltrasoundInspection(
        file=source.name,
        kind=source.kind,
        status="ok",
        frames=ultrasound.frame_count,
        mm_per_pixel=spacing and (spacing.x_mm, spacing.y_mm),
        colour_doppler=ultrasound.colour_doppler,
    )


def inspect(source: Source) -> UltrasoundInspection:
    return _inspection(source, _read(source))


def _judged_frame(frame: Frame, reason: str | None, folder: Path | None) -> JudgedFrame:
    if folder:
        save_frame(frame.picture, frame.index, folder)
    height, width = frame.grey.shape
    return JudgedFrame(
        index=frame.index,
        size=(width, height),
        panes=[pane.box for pane in frame.panes],
        scales=[
            pane.spacing
            and PaneScale(mm_per_pixel=(pane.spacing.x_mm, pane.spacing.y_mm), by_physician=pane.scaled_by_physician)
            for pane in frame.panes
        ],
        picture=frame_name(frame.index),
        reason=reason,
    )


def analyse(source: Source, models: Mapping[str, Model], request: Request) -> UltrasoundResult:
    options = UltrasoundOptions.model_validate(request.options, extra="ignore")
    ultrasound = with_scales(_read(source, also=[place.frame for place in options.boxes]), options.scales)
    ultrasound = replace(ultrasound, patient=at_youngest(ultrasound.patient, request.patient))
    is_sample = request.options.get("sample") is True
    manifest = models[NODULE_TASK].bundle.manifest
    judgement = judge(ultrasound, models[NODULE_TASK], gated=not is_sample, corrections=options)
    judged = [Place(frame=each.frame, box=each.box) for each in judgement.nodules]

    def answer(model: Model) -> Opinion:
        if judgement.refusal:  # A refused file gets no number at all.
            raise RefusalError(judgement.refusal)
        if model.bundle.manifest.task == SUBTYPE and not judgement.nodules:  # Its own finder may still see one.
            raise RefusalError(NO_NODULE)
        return classify(ultrasound, model, gated=not is_sample, corrections=options)

    questions = [GLAND_PATTERN, *[SUBTYPE] * (SUBTYPE in options.tasks)]
    return UltrasoundResult(
        **_inspection(source, ultrasound).model_dump(exclude={"status", "reason"}),
        **judgement.overall,
        status="refused" if judgement.refusal else "ok",
        reason=judgement.refusal,
        model=manifest.version,
        prevalence=manifest.cohort_prevalence,
        cohort_prevalence=manifest.cohort_prevalence,
        nodules=judgement.nodules,
        judged_frames=[
            _judged_frame(frame, judgement.refusal_by_frame.get(frame.index), request.derived_folder)
            for frame in ultrasound.frames
        ],
        pixel_aspect=ultrasound.pixel_aspect,
        simulated_input=is_sample,
        simulated_model=manifest.simulated,
        scale_by_physician=any(pane.scaled_by_physician for frame in ultrasound.frames for pane in frame.panes),
        removed=options.removed,
        unjudged_boxes=[place for place in options.boxes if place not in judged],
        caveat=CORRECTED_BOXES if options.boxes or options.removed else None,
    ).with_answers([ask(task, models, ultrasound.patient, answer) for task in questions])
