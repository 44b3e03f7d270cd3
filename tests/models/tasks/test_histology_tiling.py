from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from isthmus.models.geometry import Box
from isthmus.models.inputs.slide.reader import open_slide
from isthmus.models.tasks.answering import RefusalError
from isthmus.models.tasks.histology.tiling import Grid, Specimen, Tiling, verdict_on
from tests.needs import shared_data

TILING = Tiling(tile_px=224, microns_per_pixel=0.5)


def grid(region, microns):
    return Grid.over(Specimen(SimpleNamespace(bounds=region), None, region, microns), TILING)


def test_the_papers_field_is_cut_into_tiles_of_112_microns():
    field = grid(Box(0, 0, 3264, 2448), 0.264)

    assert (field.side, field.shape) == (424, (6, 8))


@pytest.mark.parametrize("seed", range(20))
def test_tiles_cover_a_region_and_each_holds_its_cell_of_the_heat_map(seed):
    rng = np.random.default_rng(seed)
    (x, y), (width, height) = rng.integers(0, 999, 2).tolist(), rng.integers(600, 5000, 2).tolist()
    tiles = grid(region := Box(x, y, x + width, y + height), rng.uniform(0.2, 0.7))
    rows, columns = tiles.shape

    for row, column in np.ndindex(rows, columns):
        box = tiles.box((row, column))
        assert box.intersection(region) == box
        assert box.xmin <= x + column * width / columns and x + (column + 1) * width / columns <= box.xmax + 1
        assert box.ymin <= y + row * height / rows and y + (row + 1) * height / rows <= box.ymax + 1


@pytest.mark.parametrize(
    ("side", "microns", "reason"),
    [(3000, None, "State the microns"), (3000, 1.0, "too coarse"), (400, 0.25, "smaller"), (10**6, 0.5, "2,000,000")],
)
def test_what_cannot_be_tiled_at_the_models_scale_is_refused(side, microns, reason):
    with pytest.raises(RefusalError, match=reason):
        grid(Box(0, 0, side, side), microns)


def test_real_tissue_is_judged_until_it_is_out_of_focus_and_noise_does_not_sharpen_it():
    with closing(open_slide([shared_data("formats/slides/CMU-1-Small-Region.svs")])) as slide:
        tiles = Grid.over(Specimen(slide, slide.overview(lambda share: None), slide.bounds, 0.499), TILING)
        pixels = {cell: tiles.read(cell) for cell in np.ndindex(tiles.shape)}
        candidates = tiles.cells_with_tissue()
    verdicts = {cell: verdict_on(tile) for cell, tile in pixels.items()}
    judged = [cell for cell, verdict in verdicts.items() if verdict == "judged"]
    noise = np.random.default_rng(0).integers(0, 7, (224, 224, 3), np.uint8)

    assert set(verdicts.values()) == {"judged", "blank"}
    assert set(judged) <= set(candidates) and 40 < len(judged) < len(candidates) < 0.6 * len(pixels)
    assert {verdict_on(cv2.add(cv2.GaussianBlur(pixels[cell], (0, 0), 4), noise)) for cell in judged} == {"blurred"}
