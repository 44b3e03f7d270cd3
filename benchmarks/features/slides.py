"""Whole slides, judged by a ResNet-50 on tiles of the default size. What it has learnt does not matter to its speed."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from benchmarks.features import inputs
from benchmarks.features.desk import Desk
from benchmarks.features.doors import FILE_DOORS, post_files, sending, through
from benchmarks.features.images import each_judged
from benchmarks.features.table import REST, Clock, Row, repeated, warm_up
from isthmus.models.simulation.slides import simulate_section, write_whole_slide
from tests.support.cases import CASES
from tests.support.slides import install, train_on_simulated_slides

MICRONS_PER_PIXEL = 0.25
WHOLE_MEGAPIXELS = 1600
LIMIT_MB = 2000

_section = cache(partial(simulate_section, 0, papillary_share=0.8, side=2048))


def _slide(folder: Path, megapixels: int) -> list[Path]:
    side, path = math.isqrt(megapixels * 10**6), folder / "slide.tiff"
    write_whole_slide(path, _section(), size=(side, side), microns_per_pixel=MICRONS_PER_PIXEL)
    return [path]


def _surveyed(results: list[dict], megapixels: int) -> bool:
    """A megapixel has five tiles, and over half of the section is tissue."""
    return results[0]["tile_map"]["judged"] >= 2 * megapixels


@contextmanager
def _with_model(scratch: Path) -> Iterator[Desk]:
    with Desk(scratch) as desk:
        install(desk.site, train_on_simulated_slides(desk.new_folder(), "histology", tile_px=224, steps=1))
        desk.open()
        yield desk


def sections(data: Path, scratch: Path) -> Iterator[Row]:
    with _with_model(scratch) as desk:
        yield from through(desk, FILE_DOORS, _slide, _surveyed, feature="Slide", usual=4, unit="megapixels")


def whole_slide(data: Path, scratch: Path) -> Iterator[Row]:
    """With a frame every two seconds meanwhile, which the slide must not hold up."""
    with _with_model(scratch) as desk:
        frame = sending(desk, REST, partial(inputs.pictures, data), each_judged)
        warm_up(frame, 1)
        yield Row("A frame, with no slide running", REST, "", repeated(frame))
        paths, slide, meanwhile = _slide(desk.new_folder(), WHOLE_MEGAPIXELS), Clock(), Clock()
        with desk.timing(slide):
            case = post_files(desk, paths)
            while case["status"] in ("queued", "running"):
                frame(1, meanwhile)
                case = desk.get(f"{CASES}/{case['id']}", wait=2)
        assert _surveyed(case["results"], WHOLE_MEGAPIXELS)
        tiles = case["results"][0]["tile_map"]["judged"]
        yield Row("Whole slide", REST, f"{WHOLE_MEGAPIXELS:,} megapixels, {tiles:,} tiles", slide)
        yield Row("A frame meanwhile", REST, "", meanwhile)
        assert slide.peak.mb < LIMIT_MB
