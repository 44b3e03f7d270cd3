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
from isthmus.models.tasks.nodule.outlines import box_around, parts_of
from isthmus.models.tasks.nodule.preprocessing import (
    MAP_STRIDE,
    NoduleSettings,
    crop_window,
    cut_out,
    network_input,
    working_scan,
)
from isthmus.models.tasks.nodule.views import SAME_PLACE_IOU

FINDER, CLOSE_UP = "finder", "close-up"
MAX_NODULES_PER_SCAN = 4
SMALLEST_NODULE_PIXELS = 30  # At the finder's size; below the smallest nodule that it was trained on.
SAME_NODULE_FROM = 0.5  # The share of a box that lies within a likelier one.


@dataclass(frozen=True, kw_only=True)
class Found:
    outline: np.ndarray  # In shares of the scan.
    score: float
    logits: dict[str, float]  # Of "malignant", by member.
    drawn: bool = False  # By a physician; then the outline is their box.


@dataclass(frozen=True, kw_only=True)
class _Overview:
    """What the finder makes of a scan."""

    settings: NoduleSettings
    scan: np.ndarray  # At the working size.
    nodule: np.ndarray  # A map of the probability.
    malignant: np.ndarray  # A map of the logit.
    thyroid: float  # The gate's probability.


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _overview(scan: np.ndarray, pixel_aspect: float, model: Model) -> _Overview:
    settings = NoduleSettings.model_validate(model.bundle.manifest.preprocessing)
    scan = working_scan(scan, settings, pixel_aspect)
    maps, thyroid = model.networks[FINDER](network_input(scan, settings.finder_size)[None])
    size = scan.shape[1], scan.shape[0]
    width, height = np.maximum(np.round(np.multiply(size, min(np.divide(settings.finder_size, size)))), 1)
    nodule, malignant = (
        cv2.resize(each, None, fx=MAP_STRIDE, fy=MAP_STRIDE)[: int(height), : int(width)] for each in maps[0]
    )
    return _Overview(
        settings=settings, scan=scan, nodule=_sigmoid(nodule), malignant=malignant, thyroid=float(_sigmoid(thyroid[0]))
    )


def _regions(overview: _Overview, *, gated: bool) -> list[Found] | None:
    """The likeliest parts of the finder's map, each with the finder's own vote."""
    settings, regions = overview.settings, []
    if gated and overview.thyroid < settings.thyroid_from:
        return None
    for outline, box, inside in parts_of(overview.nodule > min(0.5, overview.nodule.max() / 2)):
        weights = box.crop(overview.nodule)[inside]
        if weights.size >= SMALLEST_NODULE_PIXELS:
            vote = float(np.average(box.crop(overview.malignant)[inside], weights=weights))
            regions.append(Found(outline=outline, score=float(weights.mean()), logits={FINDER: vote}))
    regions.sort(key=lambda region: -region.score)
    needed = [settings.first_nodule_from] + [settings.further_nodules_from] * (MAX_NODULES_PER_SCAN - 1)
    return [region for region, least in zip(regions, needed, strict=False) if region.score >= least]


def find_regions(scan: np.ndarray, pixel_aspect: float, model: Model, *, gated: bool) -> list[Found] | None:
    """By the finder alone, likeliest first. None if the gate does not take the scan for a thyroid's."""
    return _regions(_overview(scan, pixel_aspect, model), gated=gated)


def _look_closely(
    outline: np.ndarray, scan: np.ndarray, settings: NoduleSettings, model: Model
) -> tuple[float, Box, np.ndarray]:
    """The close-up's logit, its window on the working scan, and its map of the nodule's probability there."""
    window = crop_window(box_around(outline, scan.shape[::-1]), scan.shape, settings)
    malignant, nodule = model.networks[CLOSE_UP](network_input(cut_out(scan, window), settings.crop_size)[None])
    return float(malignant[0]), window, _sigmoid(nodule[0])


def _refined(region: Found, overview: _Overview, model: Model) -> Found:
    """With the close-up's vote, and the outline on which both members' maps agree."""
    scan, size = overview.scan, overview.scan.shape[::-1]
    vote, window, close = _look_closely(region.outline, scan, overview.settings, model)
    shown = window.intersection(Box(0, 0, *size))
    close = shown.moved(-window.xmin, -window.ymin).crop(cv2.resize(close, (window.width, window.height)))
    both = (close + shown.crop(cv2.resize(overview.nodule, size))) / 2
    own = box_around(region.outline, size).moved(-shown.xmin, -shown.ymin)
    parts = [(box.iou(own), outline) for outline, box, _ in parts_of(both > overview.settings.outline_from)]
    overlap, outline = max(parts, key=lambda part: part[0], default=(0, region.outline))
    if overlap >= SAME_PLACE_IOU:
        region = replace(region, outline=(outline * (shown.width, shown.height) + shown[:2]) / size)
    return replace(region, logits=region.logits | {CLOSE_UP: vote})


def classifier_logits(outline: np.ndarray, scan: np.ndarray, pixel_aspect: float, model: Model) -> dict[str, float]:
    """The votes of every member but the finder."""
    manifest = model.bundle.manifest
    if view := view_of(manifest):
        by_member = member_logits(scan, box_around(outline, scan.shape[::-1]), pixel_aspect, view, model)
        return {member: float(malignant - benign) for member, (benign, malignant) in by_member.items()}
    settings = NoduleSettings.model_validate(manifest.preprocessing)
    return {CLOSE_UP: _look_closely(outline, working_scan(scan, settings, pixel_aspect), settings, model)[0]}


def vote_on_drawn(region: Found, scan: np.ndarray, pixel_aspect: float, model: Model) -> Found:
    """The finder votes with its mean over the ellipse in the box, whether or not it sees a nodule there."""
    overview = _overview(scan, pixel_aspect, model)
    corners = region.outline * overview.nodule.shape[::-1]
    (x, y), (across, down) = corners.mean(axis=0), np.maximum(np.ptp(corners, axis=0) / 2, 1)
    rows, columns = np.indices(overview.nodule.shape) + 0.5
    inside = np.hypot((columns - x) / across, (rows - y) / down) <= 1
    finders = {} if view_of(model.bundle.manifest) else {FINDER: float(overview.malignant[inside].mean())}
    logits = finders | classifier_logits(region.outline, scan, pixel_aspect, model)
    return replace(region, score=float(overview.nodule[inside].mean()), logits=logits)


def _without_repeats(nodules: list[Found], size: tuple[int, ...]) -> list[Found]:
    """Two regions of the finder can turn out to be one nodule."""
    kept: dict[Box, Found] = {}
    for each in nodules:
        box = box_around(each.outline, size)
        if all(box.intersection(likelier).area < SAME_NODULE_FROM * box.area for likelier in kept):
            kept[box] = each
    return list(kept.values())


def find_nodules(scan: np.ndarray, pixel_aspect: float, model: Model, *, gated: bool) -> list[Found] | None:
    """The regions, each with every member's vote. In a model of a published method, the finder has none."""
    overview = _overview(scan, pixel_aspect, model)
    if not (regions := _regions(overview, gated=gated)):
        return regions
    if view_of(model.bundle.manifest):
        return [replace(each, logits=classifier_logits(each.outline, scan, pixel_aspect, model)) for each in regions]
    return _without_repeats([_refined(each, overview, model) for each in regions], overview.scan.shape[::-1])


def ensemble_logit(logits: Mapping[str, float], manifest: Manifest) -> float:
    """The published methods average their members' probabilities; the recipe `nodule` averages logits."""
    if CLASSIFIER not in manifest.preprocessing:
        return fmean(logits.values())
    benign, malignant = average_probabilities(np.array([0.0, logit]) for logit in logits.values())
    return float(malignant - benign)
