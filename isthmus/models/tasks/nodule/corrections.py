"""What a physician changes in an ultrasound file's analysis: the boxes, and the scale of an uncalibrated picture."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from isthmus.models.geometry import Box, PixelSpacing
from isthmus.models.inputs.ultrasound.values import Frame, Ultrasound
from isthmus.models.request import Options
from isthmus.models.results import Place, UltrasoundResult
from isthmus.models.tasks.nodule.finding import Found
from isthmus.models.tasks.nodule.outlines import box_around
from isthmus.models.tasks.nodule.survey import Scan, Survey
from isthmus.models.tasks.nodule.views import pair_up

CORRECTIONS = frozenset({"boxes", "removed", "scales"})
MAX_BOXES = 40
SMALLEST_SIDE_PIXELS = 8
LEAST_SHARE_IN_SCAN = 0.5  # A scan's black far field is trimmed off, and a cyst may reach into it.
MOST_SHARE_IN_OTHER_SCANS = 0.1
FINEST_MM_PER_PIXEL, COARSEST_MM_PER_PIXEL = 0.005, 1.0

MmPerPixel = Annotated[float, Field(ge=FINEST_MM_PER_PIXEL, le=COARSEST_MM_PER_PIXEL, strict=True)]


class CorrectionError(ValueError):
    """The text tells the physician what is wrong."""


class UltrasoundOptions(Options):
    boxes: list[Place] = Field([], max_length=MAX_BOXES, description="Each replaces a finding in the same place")
    removed: list[Place] = Field([], max_length=5 * MAX_BOXES, description="The finder's findings to leave out")
    scales: list[MmPerPixel | None] = Field([], max_length=16, description="A pixel's width in mm, for each pane")

    def check(self, result: UltrasoundResult, earlier: UltrasoundOptions) -> None:
        """Against a result of the same file. What was there before passes, so that it can always be undone."""
        for place in self.boxes:
            if place not in earlier.boxes:
                _check_box(place, result)
            if self.boxes.count(place) > 1:
                raise CorrectionError(f"The box {list(place.box)} is there twice.")
        if self.scales and not any(len(frame.panes) == len(self.scales) for frame in result.judged_frames):
            raise CorrectionError("Give one scale, or null, for each pane of the picture.")
        for frame in result.judged_frames:
            for scale, pane in zip(self.scales, frame.scales, strict=False):
                if scale and pane and not pane.by_physician:
                    raise CorrectionError("This file states its own scale, which cannot be replaced.")


def _check_box(place: Place, result: UltrasoundResult) -> None:
    box, frame = place.box, result.frame_nearest(place.frame)
    name, (width, height) = f"The box {list(box)}", frame.size
    if place.frame >= (result.frames or 1):
        raise CorrectionError(f"This file has no frame {place.frame}: it has {result.frames}, counted from 0.")
    if min(box.width, box.height) < SMALLEST_SIDE_PIXELS:
        raise CorrectionError(
            f"{name} is too small: xmin, ymin, xmax, ymax must span {SMALLEST_SIDE_PIXELS} pixels or more each way."
        )
    if box.intersection(Box(0, 0, width, height)) != box:
        raise CorrectionError(f"{name} reaches past the picture, which has {width} × {height} pixels.")
    if reason := result.reason or (frame.index == place.frame and frame.reason):
        raise CorrectionError(f"A box here would get no opinion. {reason}")
    if frame.panes and pane_of(box, frame.panes) is None:
        raise CorrectionError(f"{name} must lie in the scan, and of two scans in one only.")


def pane_of(box: Box, panes: Sequence[Box]) -> int | None:
    shares = [box.intersection(pane).area / box.area for pane in panes]
    most = max(shares, default=0)
    fits = most >= LEAST_SHARE_IN_SCAN and sum(shares) - most <= MOST_SHARE_IN_OTHER_SCANS
    return shares.index(most) if fits else None


def with_scales(ultrasound: Ultrasound, scales: Sequence[float | None]) -> Ultrasound:
    """A frame that divides into another number of panes keeps its unknown scale."""

    def scaled(frame: Frame) -> Frame:
        if len(frame.panes) != len(scales):
            return frame
        panes = tuple(
            replace(pane, spacing=PixelSpacing(x_mm=mm, y_mm=mm * ultrasound.pixel_aspect), scaled_by_physician=True)
            if mm and not pane.spacing
            else pane
            for pane, mm in zip(frame.panes, scales, strict=True)
        )
        return replace(frame, panes=panes)

    frames = tuple(map(scaled, ultrasound.frames))
    first = frames[0].panes[0].spacing if frames[0].panes else None
    return replace(ultrasound, frames=frames, spacing=ultrasound.spacing or first)


def corrected(surveyed: Survey, options: UltrasoundOptions | None) -> Survey:
    """Only scans that may be judged are in a survey, so no box gets round a refusal. Drawn boxes have no votes yet."""
    if not options or not (options.boxes or options.removed):
        return surveyed
    return replace(surveyed, frames=[[_corrected(scan, options) for scan in scans] for scans in surveyed.frames])


def _corrected(scan: Scan, options: UltrasoundOptions) -> Scan:
    panes = [each.box for each in scan.frame.panes]
    pane = panes[scan.pane]
    size = pane.width, pane.height

    def here(places: Sequence[Place]) -> list[Box]:
        boxes = (each.box for each in places if each.frame == scan.frame.index and each.box.area)
        return [box.moved(-pane.xmin, -pane.ymin) for box in boxes if pane_of(box, panes) == scan.pane]

    drawn = here(options.boxes)
    gone = pair_up([box_around(each.outline, size) for each in scan.found], here(options.removed) + drawn)
    found = [Found(outline=np.divide(box.corners, size), score=0, logits={}, drawn=True) for box in drawn]
    return replace(scan, found=found + [each for place, each in enumerate(scan.found) if place not in gone])
