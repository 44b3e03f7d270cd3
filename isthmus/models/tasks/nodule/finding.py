"""Runs the networks on one scan: the gate, the nodules' outlines and each member's logit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean

import cv2
import numpy as np

from isthmus.models.bundle import Manifest
from isthmus.models.geometry import Box
from isthmus.models.runtime import Model
from isthmus.models.tasks.classifier.preprocessing import CLASSIFIER, view_of
from isthmus.models.tasks.classifier.voting import average_probabilities, member_logits
from isthmus.models.tasks.nodule.preprocessing import (
    MAP_STRIDE,
    NoduleSettings,
    crop_window,
    cut_out,
    network_input,
    working_scan,
)

FINDER, CLOSE_UP = "finder", "close-up"
MAX_NODULES_PER_SCAN = 4
SMALLEST_NODULE_PIXELS = 30  # At the finder's size; below the smallest nodule that it was trained on.


@dataclass(frozen=True, kw_only=True)
class Found:
    outline: np.ndarray  # (points, 2): x and y as shares of the scan's width and height.
    score: float
    logits: dict[str, float]  # Of "malignant", by member.
    drawn: bool = False  # By a physician; then the outline is their box.


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def box_around(outline: np.ndarray, size: tuple[int, ...]) -> Box:
    """`outline` in shares of a picture whose width and height are `size`."""
    low, high = (outline.min(axis=0) * size).round(), (outline.max(axis=0) * size).round()
    return Box(*map(int, low), *map(int, np.maximum(high, low + 1)))


def _regions(nodule: np.ndarray, malignant: np.ndarray, settings: NoduleSettings) -> list[Found]:
    """The likeliest regions of the finder's two maps, each with the finder's own vote."""
    level = min(0.5, float(nodule.max()) / 2)
    contours, _ = cv2.findContours((nodule > level).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    regions = []
    for contour in contours:
        x, y, width, height = cv2.boundingRect(contour)
        box, inside = Box(x, y, x + width, y + height), np.zeros((height, width), np.uint8)
        cv2.drawContours(inside, [contour], -1, 1, cv2.FILLED, offset=(-x, -y))
        weights = box.crop(nodule)[inside > 0]
        if weights.size < SMALLEST_NODULE_PIXELS:
            continue
        # A contour runs through the centres of the outermost pixels; the nodule ends half a pixel further out.
        within = (contour[:, 0] - (x, y)) / np.maximum((width - 1, height - 1), 1)
        regions.append(
            Found(
                outline=((x, y) + within * (width, height)) / nodule.shape[::-1],
                score=float(weights.mean()),
                logits={FINDER: float(np.average(box.crop(malignant)[inside > 0], weights=weights))},
            )
        )
    regions.sort(key=lambda region: -region.score)
    needed = [settings.first_nodule_from] + [settings.further_nodules_from] * (MAX_NODULES_PER_SCAN - 1)
    return [region for region, least in zip(regions, needed, strict=False) if region.score >= least]


def _run_finder(scan: np.ndarray, pixel_aspect: float, model: Model) -> tuple[np.ndarray, np.ndarray, float]:
    """Over the scan, the probability of a nodule and the logit of "malignant"; then the gate's probability."""
    settings = NoduleSettings.model_validate(model.bundle.manifest.preprocessing)
    scan = working_scan(scan, settings, pixel_aspect)
    maps, thyroid = model.networks[FINDER](network_input(scan, settings.finder_size)[None])
    size = scan.shape[1], scan.shape[0]
    width, height = np.maximum(np.round(np.multiply(size, min(np.divide(settings.finder_size, size)))), 1)
    nodule, malignant = (
        cv2.resize(each, None, fx=MAP_STRIDE, fy=MAP_STRIDE)[: int(height), : int(width)] for each in maps[0]
    )
    return _sigmoid(nodule), malignant, float(_sigmoid(thyroid[0]))


def find_regions(scan: np.ndarray, pixel_aspect: float, model: Model, *, gated: bool) -> list[Found] | None:
    """Likeliest first. None if the gate does not take the scan for a thyroid's."""
    settings = NoduleSettings.model_validate(model.bundle.manifest.preprocessing)
    nodule, malignant, thyroid = _run_finder(scan, pixel_aspect, model)
    return None if gated and thyroid < settings.thyroid_from else _regions(nodule, malignant, settings)


def classifier_logits(outline: np.ndarray, scan: np.ndarray, pixel_aspect: float, model: Model) -> dict[str, float]:
    """The votes of every member but the finder."""
    manifest = model.bundle.manifest
    if view := view_of(manifest):
        by_member = member_logits(scan, box_around(outline, scan.shape[::-1]), pixel_aspect, view, model)
        return {member: float(malignant - benign) for member, (benign, malignant) in by_member.items()}
    settings = NoduleSettings.model_validate(manifest.preprocessing)
    scan = working_scan(scan, settings, pixel_aspect)
    crop = cut_out(scan, crop_window(box_around(outline, scan.shape[::-1]), scan.shape, settings))
    (logit,) = model.networks[CLOSE_UP](network_input(crop, settings.crop_size)[None])
    return {CLOSE_UP: float(logit[0])}


def _votes(region: Found, scan: np.ndarray, pixel_aspect: float, model: Model) -> dict[str, float]:
    """In a model of a published method, the finder has no vote."""
    finders = {} if view_of(model.bundle.manifest) else region.logits
    return finders | classifier_logits(region.outline, scan, pixel_aspect, model)


def vote_on_drawn(region: Found, scan: np.ndarray, pixel_aspect: float, model: Model) -> Found:
    """The finder votes with its mean over the ellipse in the box, whether or not it sees a nodule there."""
    nodule, malignant, _ = _run_finder(scan, pixel_aspect, model)
    corners = region.outline * nodule.shape[::-1]
    (x, y), (across, down) = corners.mean(axis=0), np.maximum(np.ptp(corners, axis=0) / 2, 1)
    rows, columns = np.indices(nodule.shape) + 0.5
    inside = np.hypot((columns - x) / across, (rows - y) / down) <= 1
    region = replace(region, score=float(nodule[inside].mean()), logits={FINDER: float(malignant[inside].mean())})
    return replace(region, logits=_votes(region, scan, pixel_aspect, model))


def find_nodules(scan: np.ndarray, pixel_aspect: float, model: Model, *, gated: bool) -> list[Found] | None:
    """The regions, each with every member's vote."""
    regions = find_regions(scan, pixel_aspect, model, gated=gated)
    return regions and [replace(each, logits=_votes(each, scan, pixel_aspect, model)) for each in regions]


def ensemble_logit(logits: Mapping[str, float], manifest: Manifest) -> float:
    """The published methods average their members' probabilities; the recipe `nodule` averages logits."""
    if CLASSIFIER not in manifest.preprocessing:
        return fmean(logits.values())
    benign, malignant = average_probabilities(np.array([0.0, logit]) for logit in logits.values())
    return float(malignant - benign)
