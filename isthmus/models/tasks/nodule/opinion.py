"""One opinion for an ultrasound file, from the nodules in its frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

import cv2
import numpy as np

from isthmus.models.bundle import Manifest
from isthmus.models.inputs.ultrasound.values import Frame, Ultrasound
from isthmus.models.results import Nodule
from isthmus.models.runtime import Model
from isthmus.models.tasks.nodule.corrections import UltrasoundOptions, corrected
from isthmus.models.tasks.nodule.finding import Found, ensemble_logit, find_nodules, vote_on_drawn
from isthmus.models.tasks.nodule.outlines import box_around
from isthmus.models.tasks.nodule.survey import Scan, survey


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


def _opinion(logits: Mapping[str, float], manifest: Manifest) -> dict[str, Any]:
    """At the training cohort's prevalence."""

    def probability(logit: float) -> float:
        return float(manifest.calibration.probabilities(np.array([0.0, logit]))[1])

    p_cohort = probability(ensemble_logit(logits, manifest))
    return {
        "p_malignant": p_cohort,
        "p_cohort": p_cohort,
        "zone": manifest.zone_edges.zone_of(p_cohort) if manifest.zone_edges else "indeterminate",
        "votes": {member: probability(logit) for member, logit in logits.items()},
    }


def _nodule(placed: _Placed, manifest: Manifest) -> Nodule:
    pane = placed.frame.panes[placed.pane]
    size, corner = (pane.box.width, pane.box.height), pane.box[:2]
    box = box_around(placed.found.outline, size).moved(*corner)
    points = (placed.found.outline * size + corner).astype(np.float32)
    outline = cv2.approxPolyDP(points, max(size) / 400, closed=True)[:, 0].round().astype(int)
    return Nodule(
        frame=placed.frame.index,
        pane=placed.pane,
        box=box,
        outline=box.corners if placed.found.drawn else outline.tolist(),
        drawn=placed.found.drawn,
        scale_by_physician=pane.scaled_by_physician,
        score=placed.found.score,
        size_mm=pane.spacing and (box.width * pane.spacing.x_mm, box.height * pane.spacing.y_mm),
        **_opinion(placed.found.logits, manifest),
    )


def _overall_logits(frames: Sequence[Sequence[_Placed]], manifest: Manifest) -> dict[str, float]:
    """A frame speaks for its most suspicious nodule. Frames are averaged, so a longer loop looks no worse."""
    leading = [
        max((each.found.logits for each in frame), key=partial(ensemble_logit, manifest=manifest)) for frame in frames
    ]
    return {member: fmean(logits[member] for logits in leading) for member in leading[0]}


def _voted(scan: Scan, found: Found, pixel_aspect: float, model: Model) -> _Placed:
    if found.drawn:
        found = vote_on_drawn(found, scan.frame.panes[scan.pane].box.crop(scan.frame.grey), pixel_aspect, model)
    return _Placed(scan.frame, scan.pane, found)


def judge(
    ultrasound: Ultrasound, model: Model, *, gated: bool = True, corrections: UltrasoundOptions | None = None
) -> Judgement:
    manifest = model.bundle.manifest
    surveyed = survey(ultrasound, manifest, partial(find_nodules, model=model, gated=gated))
    placed = (
        [_voted(scan, each, ultrasound.pixel_aspect, model) for scan in scans for each in scan.found]
        for scans in corrected(surveyed, corrections).frames
    )
    frames = [frame for frame in placed if frame]
    nodules = [_nodule(each, manifest) for frame in frames for each in frame]
    return Judgement(
        refusal=surveyed.refusal,
        refusal_by_frame=surveyed.refusal_by_frame,
        nodules=sorted(nodules, key=lambda nodule: -nodule.score),
        overall=_opinion(_overall_logits(frames, manifest), manifest) if frames else {},
    )
