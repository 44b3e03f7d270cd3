"""Is the marked nodule malignant? Training and serving share this preparation of the network's inputs."""

import re
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from isthmus.models.inputs.mri.diffusion import adc_per_b_value, same_b_value
from isthmus.models.inputs.mri.grid import Grid, Plane, resample, transformed
from isthmus.models.inputs.mri.masks import Mask, region_of
from isthmus.models.inputs.mri.selection import Selection
from isthmus.models.inputs.mri.values import Series
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.results import Opinion
from isthmus.models.runtime import Model
from isthmus.models.tasks.answering import RefusalError, calibrated_opinion

MRI_TASK = "mri_malignancy"
NETWORK = "two-branch"
NOT_MARKED = "No nodule is marked yet. Outline it on its slices, or upload a mask."
# A neck exam is often filed under the region of its coil.
_MAY_SHOW_THE_NECK = re.compile(r"neck|thyr|head|c.?spine|cervical|laryn|pharyn|throat|carotid|whole|unkn|^$", re.I)


class MriSettings(BaseModel):
    b_values: list[int] = Field(min_length=2, description="Ascending; the first is each ADC map's reference")
    plane: Plane
    t2_series: bool = Field(description="False where the image of the lowest b-value stands for T2")
    box: tuple[int, int, int] = Field(description="Slices, rows, columns")
    highest_adc: float = 4e-3  # In mm²/s; it becomes 1.


class NetworkInputs(NamedTuple):
    """Each is (channel, slice, row, column), from 0 to 1, and 0 outside the nodule."""

    t2: np.ndarray
    adc: np.ndarray


def _listed(b_values: list[int]) -> str:
    return ", ".join(map(str, b_values))


def _signals_for(dwi: Series, settings: MriSettings) -> tuple[np.ndarray, list[int]]:
    """An ADC depends on its b-values, so no other can stand in for one that is missing."""
    nearest = [min(dwi.b_values, key=lambda own: abs(own - wanted)) for wanted in settings.b_values]
    if missing := [b for b, own in zip(settings.b_values, nearest, strict=True) if not same_b_value(b, own)]:
        raise RefusalError(
            f"This model was trained on the b-values {_listed(settings.b_values)} s/mm². "
            f"The series has {_listed(dwi.b_values)}, and lacks {_listed(missing)}."
        )
    return dwi.volumes[[dwi.b_values.index(own) for own in nearest]], nearest


def _box_around(mask: Mask, dwi: Grid, shape: tuple[int, int, int]) -> Grid:
    """A square in millimetres that the nodule fills, on the diffusion slices. Only a longer nodule is squeezed."""
    region, inside = mask.on(dwi)
    tight = dwi.cropped(region).cropped(region_of(inside))
    slices, rows, columns = shape
    side_mm = np.multiply(tight.shape, tight.step_mm)[1:].max()
    factors = [max(tight.shape[0] / slices, 1), side_mm / rows / dwi.step_mm[1], side_mm / columns / dwi.step_mm[2]]
    middle = (np.array(tight.shape) - 1) / 2
    first = middle - (np.array(shape) - 1) / 2 * factors
    if factors[0] == 1:
        first[0] = np.floor(first[0])
    steps = tight.steps * np.array(factors)[:, None]
    return Grid.from_steps(shape, origin=transformed(tight.index_to_patient, first), steps=steps)


def _t2_for(selection: Selection, mask: Mask) -> Series:
    if not selection.t2:
        raise RefusalError(f"This model needs a T2-weighted series. {selection.why_no_t2}")
    if not mask.lies_within(selection.t2.grid):
        raise RefusalError("The mark reaches past the T2-weighted series.")
    return selection.t2


def prepare(selection: Selection, mask: Mask | None, settings: MriSettings) -> NetworkInputs:
    """Raises RefusalError for an exam that a model with these settings cannot judge."""
    if not (dwi := selection.dwi):
        raise RefusalError(selection.why_no_dwi)
    signals, b_values = _signals_for(dwi, settings)
    if not _MAY_SHOW_THE_NECK.search(dwi.body_part.strip()):
        raise RefusalError(f"The exam is labelled as {dwi.body_part[:32].lower()}, and this model is for the thyroid.")
    if dwi.grid.plane != settings.plane:
        raise RefusalError(f"This model was trained on {settings.plane} slices, and these are {dwi.grid.plane}.")
    if not mask:
        raise RefusalError(NOT_MARKED)
    try:
        selection.diffusion_under(mask)
    except UnreadableError as error:
        raise RefusalError(str(error)) from error

    box = _box_around(mask, dwi.grid, settings.box)
    inside = resample(mask.inside.view(np.uint8), mask.grid, box)
    if not inside.any():
        raise RefusalError("The mark is too thin to be seen in the diffusion slices.")
    anatomy = _t2_for(selection, mask) if settings.t2_series else None
    t2 = resample(anatomy.volumes[0] if anatomy else signals[0], (anatomy or dwi).grid, box, smooth=True) * inside
    if t2.max() <= 0:
        raise RefusalError("The T2-weighted image has no signal within the mark.")
    maps = adc_per_b_value(signals, b_values).values()
    adc = np.stack([resample(np.nan_to_num(each), dwi.grid, box, smooth=True) * inside for each in maps])
    return NetworkInputs(t2=(t2 / t2.max()).clip(0, 1)[None], adc=(adc / settings.highest_adc).clip(0, 1))


def judge(selection: Selection, mask: Mask | None, model: Model) -> Opinion:
    manifest = model.bundle.manifest
    inputs = prepare(selection, mask, MriSettings.model_validate(manifest.preprocessing))
    [[logits]] = model.networks[NETWORK](*(each[None] for each in inputs))
    return calibrated_opinion(manifest, logits, {NETWORK: logits})
