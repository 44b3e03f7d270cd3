"""A physician's mark as JSON, which is how it travels and is stored with its job."""

import base64
import math
import zlib
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from isthmus.models.inputs import limits
from isthmus.models.inputs.formats import failing_as_damaged
from isthmus.models.inputs.mri.grid import Grid
from isthmus.models.inputs.mri.masks import Mask, mask_from_outlines
from isthmus.models.inputs.mri.values import Exam, Series, check_voxel_count
from isthmus.models.inputs.source import UnreadableError

Coordinate = Annotated[float, Field(ge=0)]
Size = Annotated[int, Field(ge=1)]
MatrixRow = tuple[float, float, float, float]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Outline(_Part):
    slice: int = Field(ge=0)
    points: list[tuple[Coordinate, Coordinate]] = Field(
        min_length=3,
        max_length=limits.MAX_OUTLINE_POINTS,
        description="x, y in pixels of a closed line, from the top left corner of the slice",
    )


class PackedMask(_Part):
    """What is kept of a mask file."""

    shape: tuple[Size, Size, Size]
    index_to_patient: tuple[MatrixRow, MatrixRow, MatrixRow]
    bits: str = Field(max_length=2**20, description="One for each voxel, deflated, in base 64")
    own_grid: bool = True

    @classmethod
    def of(cls, mask: Mask, *, own_grid: bool) -> Self:
        bits = base64.b64encode(zlib.compress(np.packbits(mask.inside).tobytes())).decode()
        if len(bits) > 2**20:
            raise UnreadableError("The mask is too scattered to be a nodule's.")
        rows = mask.grid.index_to_patient[:3].tolist()
        return cls.model_validate(
            {"shape": mask.grid.shape, "index_to_patient": rows, "bits": bits, "own_grid": own_grid}
        )

    def unpacked(self) -> Mask:
        check_voxel_count(*self.shape)
        grid, count = (
            Grid(self.shape, np.array([*self.index_to_patient, (0, 0, 0, 1)])).checked(),
            math.prod(self.shape),
        )
        with failing_as_damaged("mask"):
            packed = zlib.decompressobj().decompress(base64.b64decode(self.bits), count // 8 + 1)
            return Mask.of(grid, np.unpackbits(np.frombuffer(packed, np.uint8))[:count].reshape(self.shape) > 0)


class Mark(_Part):
    """Either `outlines` on the slices of one `series`, or a `mask`."""

    series: int | None = Field(None, ge=0, description="A place in the result's `series`, from 0")
    outlines: list[Outline] = Field([], max_length=limits.MAX_OUTLINES)
    mask: PackedMask | None = None

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if bool(self.outlines) == bool(self.mask) or bool(self.outlines) != (self.series is not None):
            raise ValueError("give `outlines` and the `series` that they were drawn on")
        return self

    def placed(self, exam: Exam, measured: Series) -> Mask:
        if self.mask:
            mask = self.mask.unpacked()
            images = [each for each in exam.series if each.kind != "mask"]
            made_on = [each for each in images if mask.grid.is_part_of(each.grid)] or images
            if not all(each.shares_coordinates_with(measured) for each in made_on):
                raise UnreadableError("The mask may be of a series that does not align with the measured one.")
            return mask
        if self.series is None or self.series >= len(exam.series):
            raise UnreadableError("The outlines name a series that this exam lacks.")
        if not exam.series[self.series].shares_coordinates_with(measured):
            raise UnreadableError("The outlines are on a series that does not align with the measured one.")
        return mask_from_outlines(exam.series[self.series].grid, [(each.slice, each.points) for each in self.outlines])


def mark_from_volumes(grid: Grid, volumes: np.ndarray, series_grids: list[Grid]) -> Mark:
    """Of a mask file, which names no patient: only its geometry can show that it is another exam's."""
    inside = np.nan_to_num(volumes[0]) != 0
    labels = volumes[0][inside]
    if len(volumes) > 1 or (labels != labels[:1]).any():
        raise UnreadableError("The mask holds several labels or volumes. Give one nodule as 1, and all else as 0.")
    own_grid = not any(grid.coincides_with(each) for each in series_grids)
    if own_grid and any(sorted(each.shape) == sorted(grid.shape) for each in series_grids):
        raise UnreadableError(
            "The mask has the size of one of the series, but not its place in the patient. It belongs to another "
            "exam, or lost its orientation when it was saved."
        )
    mask = Mask.of(grid, inside)
    if not any(mask.lies_within(each) for each in series_grids):
        raise UnreadableError("The mask marks a place outside these images, so it may belong to another exam.")
    return Mark(mask=PackedMask.of(mask, own_grid=own_grid))


def mark_among(exam: Exam) -> Mark | None:
    """The mask file that came with the exam."""
    masks = [each for each in exam.series if each.kind == "mask"]
    if len(masks) > 1:
        raise UnreadableError(f"The exam came with {len(masks)} masks. Upload the one to measure.")
    grids = [each.grid for each in exam.series if each.kind != "mask"]
    return mark_from_volumes(masks[0].grid, masks[0].volumes, grids) if masks else None
