"""Where the classifier looked, by occlusion: how far its log-odds move when one patch of its view is hidden."""

from collections.abc import Sequence

import cv2
import numpy as np

from isthmus.models.geometry import Box
from isthmus.models.inputs.ultrasound.values import Frame
from isthmus.models.results import Nodule
from isthmus.models.runtime import Model
from isthmus.models.tasks.classifier.preprocessing import nodule_window, view_of
from isthmus.models.tasks.nodule.finding import classifier_logits, ensemble_logit
from isthmus.models.tasks.nodule.outlines import box_around
from isthmus.models.tasks.nodule.preprocessing import NoduleSettings, crop_window, working_scan

CELLS = 8  # Along each side of the view. A patch is two cells square, and moves by one.
FULL_COLOUR_FROM = 0.5  # In log-odds. Smaller changes stay faint, even where they are a finding's largest.
FOR_MALIGNANT, FOR_BENIGN = (255, 140, 0), (40, 150, 255)
MOST_OPACITY = 0.7


def _view(scan: np.ndarray, outline: np.ndarray, pixel_aspect: float, model: Model) -> Box:
    """The part of the scan that the classifier is shown."""
    manifest, whole = model.bundle.manifest, Box(0, 0, scan.shape[1], scan.shape[0])
    if view := view_of(manifest):
        nodule = box_around(outline, whole[2:])
        return whole if view.subject == "scan" else nodule_window(nodule, view, pixel_aspect).intersection(whole)
    settings = NoduleSettings.model_validate(manifest.preprocessing)
    shape = working_scan(scan, settings, pixel_aspect).shape
    window = crop_window(box_around(outline, shape[::-1]), shape, settings)
    return box_around(np.divide(window.corners, shape[::-1]), whole[2:]).intersection(whole)


def influence(scan: np.ndarray, outline: np.ndarray, pixel_aspect: float, model: Model) -> tuple[Box, np.ndarray]:
    """The view, and for each of its cells the mean fall in the log-odds of malignancy when a patch hides the cell."""

    def log_odds(pixels: np.ndarray) -> float:
        return ensemble_logit(classifier_logits(outline, pixels, pixel_aspect, model), model.bundle.manifest)

    view = _view(scan, outline, pixel_aspect, model)
    xs, ys = (np.linspace(view[axis], view[axis + 2], CELLS + 1).round().astype(int) for axis in (0, 1))
    plain, grey = log_odds(scan), view.crop(scan).mean()
    falls, patches = np.zeros((2, CELLS, CELLS), np.float32)
    for row, column in np.ndindex(CELLS - 1, CELLS - 1):
        hidden = scan.copy()
        hidden[ys[row] : ys[row + 2], xs[column] : xs[column + 2]] = grey
        falls[row : row + 2, column : column + 2] += plain - log_odds(hidden)
        patches[row : row + 2, column : column + 2] += 1
    return view, falls / patches


def heat_map(frame: Frame, findings: Sequence[Nodule], pixel_aspect: float, model: Model) -> np.ndarray:
    """RGBA, of the frame's size. Where two findings' views overlap, the stronger colour is shown."""
    heat = np.zeros(frame.grey.shape, np.float32)
    for finding in findings:
        pane = frame.panes[finding.pane].box
        outline = np.divide(finding.box.moved(-pane.xmin, -pane.ymin).corners, (pane.width, pane.height))
        view, cells = influence(pane.crop(frame.grey), outline, pixel_aspect, model)
        own = cv2.resize(cells / max(np.abs(cells).max(), FULL_COLOUR_FROM), (view.width, view.height))
        shown = view.crop(pane.crop(heat))
        np.copyto(shown, own, where=np.abs(own) > np.abs(shown))
    colours = np.array([FOR_BENIGN, FOR_MALIGNANT], np.uint8)[(heat > 0).view(np.uint8)]
    return np.dstack([colours, (np.abs(heat) * 255 * MOST_OPACITY).astype(np.uint8)])
