"""A model's pass over a specimen: every tile's logits, and from them the specimen's."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from isthmus.models.inputs.slide.values import Progress
from isthmus.models.results import Opinion
from isthmus.models.runtime import Model, best_device
from isthmus.models.tasks.answering import RefusalError, calibrated_opinion
from isthmus.models.tasks.histology.tiling import Cell, Grid, Specimen, Tiling, network_input, verdict_on

HISTOLOGY_TASK = "histology"
RESNET = "resnet50"
_PIXELS_PER_BATCH = {"cpu": 224**2, "cuda": 8 * 224**2}  # A CPU gains no speed from more, at 17 MB for each.
# A part of a whole slide counts as one field up to the larger of these.
_TIMES_THE_LARGEST_FIELD = 4
_ANY_FIELD_MM2 = 1.0
_CAMERA_SIZE_WITHIN = 0.1


class SlideSettings(Tiling):
    """How a model tiles, and the specimens that its evidence covers."""

    whole_slides: bool = Field(description="It learnt from whole slides of every class")
    most_tiles_in_a_field: int = Field(description="Of the photographs that it learnt from; 0 without any")
    longest_sides_px: tuple[int, int] = Field(description="The least and the most among the training pictures")


@dataclass(frozen=True, kw_only=True)
class Survey:
    grid: Grid
    settings: SlideSettings
    judged: list[Cell]
    blurred: list[Cell]
    tile_logits: np.ndarray  # Judged tiles by classes.

    def logits(self) -> np.ndarray:
        """The specimen's, unless it is of a kind on which the model was never measured."""
        if not self.judged:
            cause = "All its tissue is out of focus" if self.blurred else "No tile holds enough tissue"
            raise RefusalError(f"{cause}, so there is nothing to judge.")
        if reason := self._beyond_evidence():
            raise RefusalError(reason)
        return self.tile_logits.mean(axis=0)

    def _beyond_evidence(self) -> str | None:
        """A mean over a whole slide would drown a small tumour that fills a chosen field."""
        settings = self.settings
        if self.grid.specimen.is_whole_slide and settings.whole_slides:
            return None
        if not settings.most_tiles_in_a_field:
            return "The model was measured on whole slides only, so it gives no probability for a single field."
        tile_mm2 = (settings.tile_px * (settings.microns_per_pixel or math.inf) / 1000) ** 2
        most = max(_TIMES_THE_LARGEST_FIELD * settings.most_tiles_in_a_field, int(_ANY_FIELD_MM2 / tile_mm2))
        if self.grid.specimen.slide.is_whole and len(self.judged) > most:
            return (
                f"The model was measured on single fields, so it gives a probability for at most {most:,} tiles, and "
                f"this has {len(self.judged):,}. Choose the region to judge; the heat map shows where to look."
            )
        return None


def _require_known_scale(specimen: Specimen, settings: SlideSettings) -> None:
    """With no pixel size to go by, only a picture like the training pictures may share their scale."""
    bounds, (least, most) = specimen.slide.bounds, settings.longest_sides_px
    alike = least * (1 - _CAMERA_SIZE_WITHIN) <= max(bounds.width, bounds.height) <= most * (1 + _CAMERA_SIZE_WITHIN)
    if settings.microns_per_pixel is None and not alike:
        raise RefusalError(
            "The model's training data stated no pixel size, so it only judges pictures from the same objective and "
            f"camera, which are about {most:,} pixels long. Train it with a microns_per_pixel column to lift this."
        )


def survey(specimen: Specimen, model: Model, report: Progress = lambda share: None) -> Survey:
    """Holds one batch of tiles at a time, whatever the slide's size."""
    manifest = model.bundle.manifest
    settings = SlideSettings.model_validate(manifest.preprocessing)
    _require_known_scale(specimen, settings)
    grid = Grid.over(specimen, settings)
    cells, batch_size = grid.cells_with_tissue(), max(_PIXELS_PER_BATCH[best_device()] // settings.tile_px**2, 1)
    by_verdict: dict[str, list[Cell]] = {"judged": [], "blank": [], "blurred": []}
    batch, logits = [], [np.empty((0, len(manifest.classes)))]
    for done, cell in enumerate(cells, start=1):
        by_verdict[verdict := verdict_on(tile := grid.read(cell))].append(cell)
        if verdict == "judged":
            batch.append(tile)
        if batch and (len(batch) == batch_size or done == len(cells)):
            logits += model.networks[RESNET](network_input(np.stack(batch)))
            batch = []
        report(done / len(cells))
    return Survey(
        grid=grid,
        settings=settings,
        judged=by_verdict["judged"],
        blurred=by_verdict["blurred"],
        tile_logits=np.concatenate(logits),
    )


def histology_opinion(surveyed: Survey, model: Model) -> Opinion:
    logits = surveyed.logits()
    return calibrated_opinion(model.bundle.manifest, logits, {RESNET: logits})
