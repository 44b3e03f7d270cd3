"""What is asked of a slide, and what comes of it."""

from typing import Annotated, Self

from pydantic import Field, field_validator

from isthmus.models.geometry import Box
from isthmus.models.inputs.slide.values import COARSEST_MICRONS_PER_PIXEL, FINEST_MICRONS_PER_PIXEL
from isthmus.models.request import Options
from isthmus.models.results import Inspection, OtherResult
from isthmus.models.tasks.fusion import Fusion
from isthmus.models.tasks.histology.tile_map import TileMap

MicronsPerPixel = Annotated[float, Field(ge=FINEST_MICRONS_PER_PIXEL, le=COARSEST_MICRONS_PER_PIXEL, strict=True)]


class SlideOptions(Options):
    microns_per_pixel: MicronsPerPixel | None = Field(None, description="Replaces what the file says, if anything")
    region: Box | None = Field(None, description="The part to judge: xmin, ymin, xmax, ymax in the slide's pixels")

    @field_validator("region")
    @classmethod
    def _has_an_area(cls, region: Box | None) -> Box | None:
        if region and not region.area:
            raise ValueError("A region needs xmin < xmax and ymin < ymax.")
        return region


class SlideInspection(Inspection):
    microns_per_pixel: float | None = Field(None, description="Null when neither the file nor a user says")
    size: tuple[int, int] | None = Field(None, description="Width and height in pixels")
    whole_slide: bool | None = Field(None, description="False for a microscope photograph")

    def in_words(self) -> list[str]:
        size = "{:,} × {:,} pixels".format(*self.size or (0, 0))
        scale = f"{self.microns_per_pixel:g} µm a pixel" if self.microns_per_pixel else "pixel size unknown"
        return [f"{'whole slide' if self.whole_slide else 'microscope photograph'}, {size}, {scale}"]


class SlideResult(OtherResult, SlideInspection):
    pixel_size_stated: bool = Field(False, description="True if `microns_per_pixel` is a user's word")
    bounds: Box | None = Field(None, description="What was scanned, in the slide's pixels")
    region: Box | None = Field(None, description="The part that a user chose to have judged")
    picture: str | None = Field(None, description="The name of the stored picture of all of `bounds`")
    zoom_steps: list[int] = Field([], description="The reductions at which the slide's tiles are served")
    tissue_share: float | None = Field(None, description="Of the region, or else of the bounds")
    tissue_mm2: float | None = None
    tile_map: TileMap | None = None
    fusion: Fusion | None = Field(None, description="How the fused opinion came about")

    def without_opinions(self) -> Self:
        return super().without_opinions().model_copy(update={"tile_map": None, "fusion": None})
