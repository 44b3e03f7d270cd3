"""One opinion for an ultrasound file, from the nodules in its frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import cv2
import numpy as np

from isthmus.models.bundle import Manifest
from isthmus.models.geometry import Box
from isthmus.models.inputs.ultrasound.values import Frame, Ultrasound
from isthmus.models.results import Nodule
from isthmus.models.runtime import Model
from isthmus.models.tasks.intended_use import outside_intended_use
from isthmus.models.tasks.nodule.finding import Found, box_around, find_nodules

PHOTOGRAPH = "This looks like a colour photograph, not an ultrasound scan. Upload the scanner's own export."
DOPPLER = (
    "This scan shows colour Doppler or another colour overlay, and the model judges grey-scale scans only. "
    "Upload the same view without colour."
)
BLANK = "This frame is blank: it shows no scan. Upload a frame that shows the thyroid."
NOT_THYROID = (
    "This does not look like a grey-scale ultrasound scan of a thyroid, so the model cannot judge it. "
    "Check that it is the right file."
)


@dataclass(frozen=True)
class _Placed:
    frame: Frame
    pane: int
    found: Found


@dataclass(frozen=True, kw_only=True)
class Judgement:
    refusal: str | None
    refusal_by_frame: Mapping[int, str]
    nodules: list[Nodule]
    overall: Mapping[str, Any]  # The opinion's fields of a result; empty without a nodule.


def _judge_frame(frame: Frame, pixel_aspect: float, model: Model, gated: bool) -> list[_Placed] | str:
    """The frame's nodules, or why it is refused."""
    if frame.coloured_scene:
        return PHOTOGRAPH
    if frame.colour_doppler:
        return DOPPLER
    if not frame.panes:
        return BLANK
    by_pane = [find_nodules(pane.box.crop(frame.grey), pixel_aspect, model, gated=gated) for pane in frame.panes]
    if all(found is None for found in by_pane):
        return NOT_THYROID
    return [_Placed(frame, pane, each) for pane, found in enumerate(by_pane) for each in found or ()]


def _opinion(logits: Mapping[str, float], manifest: Manifest) -> dict[str, Any]:
    """At the training cohort's prevalence."""

    def probability(logit: float) -> float:
        return float(manifest.calibration.probabilities(np.array([0.0, logit]))[1])

    p_cohort = probability(fmean(logits.values()))
    return {
        "p_malignant": p_cohort,
        "p_cohort": p_cohort,
        "zone": manifest.zone_edges.zone_of(p_cohort) if manifest.zone_edges else "indeterminate",
        "votes": {member: probability(logit) for member, logit in logits.items()},
    }


def _nodule(placed: _Placed, manifest: Manifest) -> Nodule:
    pane = placed.frame.panes[placed.pane]
    size, corner = (pane.box.width, pane.box.height), pane.box[:2]
    box = Box(*np.add(box_around(placed.found.outline, size), corner * 2).tolist())
    points = (placed.found.outline * size + corner).astype(np.float32)
    outline = cv2.approxPolyDP(points, max(size) / 400, closed=True)[:, 0].round().astype(int)
    return Nodule(
        frame=placed.frame.index,
        pane=placed.pane,
        box=box,
        outline=outline.tolist(),
        score=placed.found.score,
        size_mm=pane.spacing and (box.width * pane.spacing.x_mm, box.height * pane.spacing.y_mm),
        **_opinion(placed.found.logits, manifest),
    )


def _overall_logits(frames: Sequence[Sequence[_Placed]]) -> dict[str, float]:
    """A frame speaks for its most suspicious nodule. Frames are averaged, so a longer loop looks no worse."""
    leading = [
        max((each.found.logits for each in frame), key=lambda logits: fmean(logits.values())) for frame in frames
    ]
    return {member: fmean(logits[member] for logits in leading) for member in leading[0]}


def judge(ultrasound: Ultrasound, model: Model, *, gated: bool = True) -> Judgement:
    manifest = model.bundle.manifest
    if reason := outside_intended_use(ultrasound.patient, manifest):
        return Judgement(refusal=reason, refusal_by_frame={}, nodules=[], overall={})

    verdicts = {each.index: _judge_frame(each, ultrasound.pixel_aspect, model, gated) for each in ultrasound.frames}
    refusals = {index: verdict for index, verdict in verdicts.items() if isinstance(verdict, str)}
    if refusal := _refusal_of_file(list(refusals.values()), len(verdicts)):
        return Judgement(refusal=refusal, refusal_by_frame=refusals, nodules=[], overall={})

    frames = [verdict for verdict in verdicts.values() if verdict and not isinstance(verdict, str)]
    nodules = [_nodule(placed, manifest) for frame in frames for placed in frame]
    return Judgement(
        refusal=None,
        refusal_by_frame=refusals,
        nodules=sorted(nodules, key=lambda nodule: -nodule.score),
        overall=_opinion(_overall_logits(frames), manifest) if frames else {},
    )


def _refusal_of_file(refusals: list[str], frames: int) -> str | None:
    """Flow comes and goes with the pulse, so one Doppler frame marks a Doppler loop.

    Likewise a few frames that slip past the gate do not make a loop of another organ a thyroid's.
    """
    shown = [refusal for refusal in refusals if refusal != BLANK]
    if DOPPLER in shown:
        return DOPPLER
    if len(shown) >= frames - len(refusals):
        return max(shown, key=shown.count, default=BLANK)
    return None
