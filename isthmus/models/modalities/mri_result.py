"""What an MRI exam gives, and what a physician can add to it."""

from typing import Annotated

import numpy as np
from pydantic import Field

from isthmus.models.inputs.mri.grid import Grid, Plane
from isthmus.models.inputs.mri.marks import Mark
from isthmus.models.inputs.mri.values import SeriesKind
from isthmus.models.request import Options
from isthmus.models.results import Frozen, Inspection, OtherResult

KEY_SLICE = "key-slice.jpg"  # The stored picture of a view's first slice.

SeriesIndex = Annotated[int, Field(ge=0, description="A place in the result's `series`, from 0")]


class MriOptions(Options):
    t2: SeriesIndex | None = None
    dwi: SeriesIndex | None = None
    mark: Mark | None = None


class SeriesSummary(Frozen):
    name: str
    kind: SeriesKind
    plane: Plane
    b_values: list[int] = Field(description="In s/mm², ascending; empty unless it is a diffusion series")
    volumes: int = Field(description="As stored, so each diffusion direction counts")
    shape: tuple[int, ...] = Field(description="Slices, rows, columns")
    voxel_mm: tuple[float, ...] = Field(description="x, y, z: between columns, rows and slices")
    index_to_patient: list[list[float]] = Field(description="From slice, row, column to DICOM's patient mm")

    @property
    def grid(self) -> Grid:
        return Grid(self.shape, np.array(self.index_to_patient))

    def in_words(self) -> str:
        b_values = f", b = {', '.join(map(str, self.b_values))} s/mm²" if self.b_values else ""
        size = "{} slices of {} × {}".format(*self.shape), "{:.3g} × {:.3g} × {:.3g} mm".format(*self.voxel_mm)
        return f"{self.name}: {self.kind}, {self.plane}, {', '.join(size)}{b_values}"


class UnreadSummary(Frozen):
    name: str
    reason: str


class MriInspection(Inspection):
    """`b_values`, `volumes`, `shape` and `voxel_mm` are those of the diffusion series, or else of the one shown."""

    b_values: list[int] | None = None
    volumes: int | None = None
    shape: tuple[int, ...] | None = Field(None, description="Slices, rows, columns")
    voxel_mm: tuple[float, ...] | None = Field(None, description="x, y, z: between columns, rows and slices")
    series: list[SeriesSummary] = Field([], description="All that were read, derived ones too")
    unread_series: list[UnreadSummary] = Field([], description="Each costs that series alone")

    def in_words(self) -> list[str]:
        unread = [f"{each.name}: not read. {each.reason}" for each in self.unread_series]
        return ["MRI", *(each.in_words() for each in self.series), *unread]


class AdcStatistics(Frozen):
    """In mm²/s, over the diffusion series' own voxels."""

    name: str
    b_values: list[int]
    voxels: int
    mean: float
    sd: float
    minimum: float
    p10: float
    median: float
    p90: float
    maximum: float


class MarkedNodule(Frozen):
    volume_ml: float
    mask_file: bool = Field(description="False if it was drawn")
    own_grid: bool = Field(description="True for a mask file whose voxels are those of no series")
    adc: list[AdcStatistics] = Field(description="The fit over all b-values, then each against the lowest")
    voxels_without_signal: int = Field(0, description="Left out of the fit")
    why_no_adc: str | None = None


class Layer(Frozen):
    """A volume for the viewer: gzipped little-endian uint16 by slice, row and column."""

    name: str
    file: str
    unit: str
    shape: tuple[int, ...]
    view_to_index: list[list[float]] = Field(description="From the view's slice, row, column to this layer's")
    scale: float = Field(description="A stored 0 is no value. Any other stands for offset + scale × stored")
    offset: float
    level: float
    window: float


class View(Frozen):
    series: SeriesIndex
    edges: str = Field(description="The patient's side at the left, top, right and bottom, as in RALP")
    layers: list[Layer]
    mark: Layer | None
    first_slice: int = Field(description="Where the mark is largest, or else the middle")


class MriResult(OtherResult, MriInspection):
    t2: SeriesIndex | None = None
    dwi: SeriesIndex | None = None
    why_no_t2: str | None = None
    why_no_dwi: str | None = None
    mark: Mark | None = Field(None, description="The outlines that were measured, if the nodule was drawn")
    mark_problem: str | None = Field(None, description="Why the mark could not be measured")
    nodule: MarkedNodule | None = None
    view: View | None = None

    def in_words(self) -> list[str]:
        lines = super().in_words()
        if self.nodule:
            lines.append(f"marked nodule: {self.nodule.volume_ml:.3g} ml")
            lines += [f"{each.name}: median {each.median * 1e3:.2f} × 10⁻³ mm²/s" for each in self.nodule.adc]
            lines += filter(None, [self.nodule.why_no_adc])
        return [*lines, *filter(None, [self.mark_problem])]
