"""Which scans of an ultrasound file may be judged, and what the finder sees in them. Every question starts here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from isthmus.models.bundle import Manifest
from isthmus.models.inputs.ultrasound.values import Frame, Ultrasound
from isthmus.models.tasks.intended_use import outside_intended_use
from isthmus.models.tasks.nodule.finding import Found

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

# Called with a scan and its pixel aspect. Gives None where the gate refuses the scan.
Find = Callable[[np.ndarray, float], list[Found] | None]


@dataclass(frozen=True)
class Scan:
    frame: Frame
    pane: int
    found: list[Found]


@dataclass(frozen=True)
class Survey:
    refusal: str | None
    refusal_by_frame: Mapping[int, str]
    frames: list[list[Scan]]  # Those that were not refused.


def _survey_frame(frame: Frame, pixel_aspect: float, find: Find) -> list[Scan] | str:
    """The frame's scans, or why it is refused."""
    if frame.coloured_scene:
        return PHOTOGRAPH
    if frame.colour_doppler:
        return DOPPLER
    if not frame.panes:
        return BLANK
    by_pane = [find(pane.box.crop(frame.grey), pixel_aspect) for pane in frame.panes]
    return [Scan(frame, pane, found) for pane, found in enumerate(by_pane) if found is not None] or NOT_THYROID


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


def survey(ultrasound: Ultrasound, manifest: Manifest, find: Find) -> Survey:
    if reason := outside_intended_use(ultrasound.patient, manifest):
        return Survey(reason, {}, [])
    verdicts = {each.index: _survey_frame(each, ultrasound.pixel_aspect, find) for each in ultrasound.frames}
    refusals = {index: verdict for index, verdict in verdicts.items() if isinstance(verdict, str)}
    if refusal := _refusal_of_file(list(refusals.values()), len(verdicts)):
        return Survey(refusal, refusals, [])
    return Survey(None, refusals, [verdict for verdict in verdicts.values() if not isinstance(verdict, str)])
