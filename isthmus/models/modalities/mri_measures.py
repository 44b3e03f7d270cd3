"""A marked nodule's volume and ADC statistics."""

import numpy as np

from isthmus.models.inputs.mri.diffusion import adc_maps
from isthmus.models.inputs.mri.marks import Mark
from isthmus.models.inputs.mri.masks import Mask
from isthmus.models.inputs.mri.selection import Selection
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.modalities.mri_result import AdcStatistics, MarkedNodule


def _statistics(name: str, b_values: list[int], values: np.ndarray) -> AdcStatistics:
    values = values[np.isfinite(values)].astype(np.float64)
    quantiles = np.percentile(values, [0, 10, 50, 90, 100]).tolist()
    named = dict(zip(("minimum", "p10", "median", "p90", "maximum"), quantiles, strict=True))
    return AdcStatistics(name=name, b_values=b_values, voxels=len(values), mean=values.mean(), sd=values.std(), **named)


def measure_nodule(mark: Mark, mask: Mask, selection: Selection) -> MarkedNodule:
    """ADC is read from the diffusion series' own voxels: interpolating them would narrow the spread."""
    nodule = MarkedNodule(
        volume_ml=mask.volume_ml, mask_file=bool(mark.mask), own_grid=bool(mark.mask and mark.mask.own_grid), adc=[]
    )
    try:
        dwi, signals = selection.diffusion_under(mask)
    except UnreadableError as error:
        return nodule.model_copy(update={"why_no_adc": str(error)})
    adc = [_statistics(*each) for each in adc_maps(signals, dwi.b_values)]
    return nodule.model_copy(update={"adc": adc, "voxels_without_signal": signals.shape[1] - adc[0].voxels})
