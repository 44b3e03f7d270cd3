"""Where on a slide a model saw what: the heat map and the most telling tiles."""

from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import Field

from isthmus.models.bundle import Manifest
from isthmus.models.evidence.calibration import softmax
from isthmus.models.geometry import Box
from isthmus.models.results import Frozen
from isthmus.models.tasks.histology.survey import Survey

TELLING_TILES = 4  # For each side.
# Blue through white to orange stands out from pink and violet, and from each other for colour-blind readers.
_AGAINST, _UNDECIDED, _FOR = (0, 114, 178), (245, 245, 245), (230, 120, 0)
_BLURRED = (60, 60, 60, 255)


class TellingTile(Frozen):
    box: Box = Field(description="xmin, ymin, xmax, ymax in the slide's pixels")
    score: float = Field(description="From 0 to 1, for the map's `target`. It is not calibrated, so no probability")
    picture: str


class TileMap(Frozen):
    model: str
    simulated: bool
    target: str = Field(description="The class that the map shows against the others")
    box: Box = Field(description="What the heat map covers, in the slide's pixels")
    picture: str = Field(description="The heat map, with a pixel for each tile")
    microns_per_pixel: float | None = Field(description="At which the model saw the tiles")
    judged: int
    blank: int
    blurred: int
    tiles_for: list[TellingTile] = Field(description="The most telling first")
    tiles_against: list[TellingTile]


def draw_tile_map(surveyed: Survey, manifest: Manifest, folder: Path | None) -> TileMap:
    classes, grid = manifest.classes, surveyed.grid
    target = manifest.positive_class or classes[int(surveyed.tile_logits.sum(axis=0).argmax())]
    scores = softmax(surveyed.tile_logits)[:, classes.index(target)]
    order = np.argsort(-scores, kind="stable")

    def telling(indices: np.ndarray) -> list[TellingTile]:
        tiles = []
        for index in indices[:TELLING_TILES]:
            cell, name = surveyed.judged[index], f"tile-{index}.jpg"
            if folder:
                Image.fromarray(grid.read(cell)).save(folder / name, quality=90)
            tiles.append(TellingTile(box=grid.box(cell), score=scores[index], picture=name))
        return tiles

    if folder:
        Image.fromarray(_heat(surveyed, scores)).save(folder / "heat.png")
    return TileMap(
        model=manifest.version,
        simulated=manifest.simulated,
        target=target,
        box=grid.specimen.region,
        picture="heat.png",
        microns_per_pixel=surveyed.settings.microns_per_pixel,
        judged=len(surveyed.judged),
        blank=grid.shape[0] * grid.shape[1] - len(surveyed.judged) - len(surveyed.blurred),
        blurred=len(surveyed.blurred),
        tiles_for=telling(order[scores[order] > 0.5]),
        tiles_against=telling(order[scores[order] < 0.5][::-1]),
    )


def _heat(surveyed: Survey, scores: np.ndarray) -> np.ndarray:
    heat = np.zeros((*surveyed.grid.shape, 4), np.uint8)
    channels = [np.interp(scores, (0, 0.5, 1), stops) for stops in zip(_AGAINST, _UNDECIDED, _FOR, strict=True)]
    if surveyed.judged:
        heat[tuple(np.transpose(surveyed.judged))] = np.column_stack([*channels, np.full(len(scores), 255)])
    if surveyed.blurred:
        heat[tuple(np.transpose(surveyed.blurred))] = _BLURRED
    return heat
