"""Writes the volumes that the slice viewer shows. Each stays on its own grid, and the page aligns them."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from isthmus.models.inputs.mri.diffusion import adc_maps
from isthmus.models.inputs.mri.grid import Grid
from isthmus.models.inputs.mri.masks import Mask
from isthmus.models.inputs.mri.selection import Selection
from isthmus.models.inputs.mri.values import Exam
from isthmus.models.modalities.mri_result import KEY_SLICE, Layer, View

ADC_UNIT = "× 10⁻³ mm²/s"
ADC_WINDOW = (0.0, 3.5)  # Free water at body temperature lies near 3.
KEY_SLICE_PIXELS = 768
_STEPS = 2**16 - 2


def _write(path: Path, view: Grid, name: str, grid: Grid, values: np.ndarray, unit: str = "") -> Layer:
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    # Whole numbers are kept as they are, which also packs better.
    scale = 1.0 if high - low <= _STEPS and (known == known.round()).all() else (high - low) / _STEPS or 1.0
    stored = np.nan_to_num(np.rint((values - low) / scale) + 1).astype("<u2")
    path.write_bytes(gzip.compress(stored.tobytes(), compresslevel=1))
    darkest, brightest = ADC_WINDOW if unit else (low, float(np.percentile(known[::7], 99.8)))
    return Layer(
        name=name,
        file=path.name,
        unit=unit,
        shape=grid.shape,
        view_to_index=view.index_to_index_of(grid)[:3].tolist(),
        scale=scale,
        offset=low - scale,
        level=(darkest + brightest) / 2,
        window=brightest - darkest or 1,
    )


def _volumes(selection: Selection) -> Iterator[tuple[str, Grid, np.ndarray, str]]:
    shown = selection.shown
    if not shown.b_values:
        yield "T2" if shown is selection.t2 else shown.name, shown.grid, shown.volumes[0], ""
    if dwi := selection.dwi or (shown if shown.b_values else None):
        for b_value, volume in zip(dwi.b_values, dwi.volumes, strict=True):
            yield f"Diffusion, b {b_value}", dwi.grid, volume, ""
    if selection.dwi and len(selection.dwi.b_values) > 1:
        for name, _, values in adc_maps(selection.dwi.volumes, selection.dwi.b_values):
            yield name, selection.dwi.grid, values * 1e3, ADC_UNIT


def _side(direction: np.ndarray) -> str:
    axis = int(np.abs(direction).argmax())
    return ("RL", "AP", "FH")[axis][int(direction[axis] > 0)]


def _write_key_slice(path: Path, view: Grid, layer: Layer, values: np.ndarray, marked: np.ndarray) -> None:
    """With square pixels and the mark's outline, for the report."""
    extent_mm = (np.array(view.shape) * view.step_mm)[:0:-1]
    size = [max(1, round(each)) for each in extent_mm / extent_mm.max() * KEY_SLICE_PIXELS]
    grey = np.nan_to_num((values - layer.level) / layer.window + 0.5).clip(0, 1) * 255
    picture = cv2.cvtColor(cv2.resize(grey.astype(np.uint8), size), cv2.COLOR_GRAY2BGR)
    inside = cv2.resize(marked, size, interpolation=cv2.INTER_NEAREST_EXACT)
    outlines, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, outlines, -1, (240, 224, 95), 2)
    path.write_bytes(cv2.imencode(".jpg", picture)[1].tobytes())


def draw_view(exam: Exam, selection: Selection, mask: Mask | None, folder: Path) -> View:
    view = selection.shown.grid
    layers = [_write(folder / f"layer-{n}.bin", view, *each) for n, each in enumerate(_volumes(selection))]
    mark, first_slice = None, view.shape[0] // 2
    marked = np.zeros(view.shape[1:], np.uint8)
    if mask:
        region, inside = mask.on(view)
        if inside.any():
            mark = _write(folder / "mark.bin", view, "Mark", view.cropped(region), inside.astype(np.float32))
            first_slice = region[0].start + int(inside.sum(axis=(1, 2)).argmax())
            marked[region[1:]] = inside[first_slice - region[0].start]
    _write_key_slice(folder / KEY_SLICE, view, layers[0], selection.shown.volumes[0][first_slice], marked)
    _, down, right = view.steps
    edges = "".join(map(_side, (-right, -down, right, down)))
    return View(
        series=exam.series.index(selection.shown), edges=edges, layers=layers, mark=mark, first_slice=first_slice
    )
