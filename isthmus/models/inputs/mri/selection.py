"""Which of an exam's series are measured. Where several would do, the physician chooses."""

from dataclasses import dataclass

import numpy as np

from isthmus.models.inputs.mri.masks import Mask
from isthmus.models.inputs.mri.values import Exam, Series, SeriesKind
from isthmus.models.inputs.source import UnreadableError

_SHOWN_FIRST: tuple[SeriesKind, ...] = ("t2", "dwi", "anatomical", "adc", "derived")


@dataclass(frozen=True, kw_only=True)
class Selection:
    shown: Series  # The viewer's grid.
    t2: Series | None
    dwi: Series | None
    why_no_t2: str | None = None
    why_no_dwi: str | None = None

    def diffusion_under(self, mask: Mask) -> tuple[Series, np.ndarray]:
        """The diffusion series, and its signals as (b-value, voxel). Raises UnreadableError if they give no ADC."""
        if not self.dwi:
            raise UnreadableError(self.why_no_dwi)
        if len(self.dwi.b_values) < 2:
            raise UnreadableError(f"An ADC needs two b-values, and the series has only {self.dwi.b_values[0]} s/mm².")
        if not mask.lies_within(self.dwi.grid):
            raise UnreadableError("The mark reaches past the diffusion series, which would measure only part of it.")
        region, inside = mask.on(self.dwi.grid)
        if not inside.any():
            raise UnreadableError("The mark fills no diffusion voxel by half, so it is too small for an ADC.")
        signals = self.dwi.volumes[:, *region][:, inside]
        if (signals > 0).all(axis=0).mean() < 0.5:
            raise UnreadableError("Most of the mark has no diffusion signal.")
        return self.dwi, signals


def _pick(exam: Exam, candidates: list[Series], chosen: int | None, what: str) -> tuple[Series | None, str | None]:
    if chosen is not None:
        if chosen < len(exam.series) and exam.series[chosen] in candidates:
            return exam.series[chosen], None
        return None, f"The chosen series is no {what} series of this exam."
    if len(candidates) == 1:
        return candidates[0], None
    if candidates:
        return None, f"The exam has {len(candidates)} {what} series. Choose the one to measure."
    return None, f"The exam has no readable {what} series."


def select_series(exam: Exam, *, t2: int | None = None, dwi: int | None = None) -> Selection:
    """`t2` and `dwi` index `exam.series`. Diffusion series are never merged, since their gains may differ."""
    images = [each for each in exam.series if each.kind != "mask"]
    if not images:
        raise UnreadableError("This is a mask without its images. Upload it on the page of its exam.")
    weighted = [each for each in images if each.kind == "dwi"]
    if dwi is None:
        weighted = [each for each in weighted if len(each.b_values) > 1] or weighted
    diffusion, why_no_dwi = _pick(exam, weighted, dwi, "diffusion")

    anatomies = [each for each in images if each.kind == "t2"]
    if t2 is None:
        plane = diffusion.grid.plane if diffusion else "axial"
        anatomies = [each for each in anatomies if each.grid.plane == plane] or anatomies
    anatomy, why_no_t2 = _pick(exam, anatomies, t2, "T2-weighted")
    if anatomy and diffusion and not anatomy.shares_coordinates_with(diffusion):
        anatomy, why_no_t2 = None, "The patient was positioned anew between T2 and diffusion, so they do not align."
    shown = anatomy or diffusion or min(images, key=lambda each: _SHOWN_FIRST.index(each.kind))
    return Selection(shown=shown, t2=anatomy, dwi=diffusion, why_no_t2=why_no_t2, why_no_dwi=why_no_dwi)
