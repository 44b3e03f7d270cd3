"""Ultrasound pictures, stills and loops."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import cv2

from isthmus.models.inputs.formats import format_of
from isthmus.models.inputs.slide.stain import is_stained_field
from isthmus.models.inputs.source import SLIDE, OtherKindError, Source
from isthmus.models.inputs.ultrasound.reader import read_ultrasound
from isthmus.models.inputs.ultrasound.values import Frame, Ultrasound
from isthmus.models.request import Request
from isthmus.models.results import NODULE_TASK, JudgedFrame, Opinion, UltrasoundInspection, UltrasoundResult
from isthmus.models.runtime import Model
from isthmus.models.tasks.answering import RefusalError, ask
from isthmus.models.tasks.classifier.opinion import GLAND_PATTERN, SUBTYPE, classify
from isthmus.models.tasks.intended_use import at_youngest
from isthmus.models.tasks.nodule.opinion import judge


def _read(source: Source) -> Ultrasound:
    """Only its pixels tell a microscope photograph from an ultrasound picture."""
    ultrasound = read_ultrasound(path := source.files[0].path)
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
    name = f"frame-{frame.index}.jpg"
    if folder:
        pixels = frame.picture if frame.picture.ndim == 2 else cv2.cvtColor(frame.picture, cv2.COLOR_RGB2BGR)
        (folder / name).write_bytes(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes())
    height, width = frame.grey.shape
    return JudgedFrame(
        index=frame.index,
        size=(width, height),
        panes=[pane.box for pane in frame.panes],
        picture=name,
        reason=reason,
    )


def analyse(source: Source, models: Mapping[str, Model], request: Request) -> UltrasoundResult:
    ultrasound = _read(source)
    ultrasound = replace(ultrasound, patient=at_youngest(ultrasound.patient, request.patient))
    is_sample = request.options.get("sample") is True
    manifest = models[NODULE_TASK].bundle.manifest
    judgement = judge(ultrasound, models[NODULE_TASK], gated=not is_sample)

    def answer(model: Model) -> Opinion:
        if judgement.refusal:  # A refused file gets no number at all.
            raise RefusalError(judgement.refusal)
        return classify(ultrasound, model, gated=not is_sample)

    requested = request.options.get("tasks")
    questions = [GLAND_PATTERN, *[SUBTYPE] * (isinstance(requested, list) and SUBTYPE in requested)]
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
    ).with_answers([ask(task, models, ultrasound.patient, answer) for task in questions])
