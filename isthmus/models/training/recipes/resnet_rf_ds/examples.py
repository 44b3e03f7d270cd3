"""The training tiles. They lie on disk, so that all folds share them and memory does not grow with the data."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from isthmus.models.inputs.source import UnreadableError
from isthmus.models.tasks.answering import RefusalError
from isthmus.models.tasks.histology.survey import SlideSettings
from isthmus.models.tasks.histology.tiling import Grid, Tiling, verdict_on
from isthmus.models.training.dataset import Case, DatasetError
from isthmus.models.training.recipes.resnet_rf_ds.cases import specimen_of
from isthmus.models.training.run import Run

MOST_TILES_PER_CASE = 256
_TILE_STEP_PX = 32  # ResNet-50's stride.


@dataclass(frozen=True, kw_only=True)
class _Extent:
    width: int
    height: int
    microns_per_pixel: float | None
    is_whole: bool


@dataclass(frozen=True, kw_only=True)
class Example:
    case: Case
    label: int
    path: Path

    @property
    def tiles(self) -> np.ndarray:
        """uint8 (tiles, rows, columns, RGB), in a shuffled order."""
        return np.load(self.path, mmap_mode="r")


_extents: dict[tuple[str, str], _Extent] = {}


def _extent(case: Case) -> _Extent:
    if (key := (case.fingerprint, repr(case.further))) not in _extents:
        try:
            with specimen_of(case) as specimen:
                _extents[key] = _Extent(
                    width=specimen.region.width,
                    height=specimen.region.height,
                    microns_per_pixel=specimen.microns_per_pixel,
                    is_whole=specimen.slide.is_whole,
                )
        except UnreadableError as error:
            raise case.fault(error) from error
    return _extents[key]


def settings_for(cases: Sequence[Case], wanted: Tiling, run: Run) -> SlideSettings:
    """The wanted tiling, made coarser or smaller where the data allows no more."""
    extents = []
    for case in cases:
        extents.append(_extent(case))
        run.report("read", len(extents) / len(cases), None)
    known = [each.microns_per_pixel for each in extents if each.microns_per_pixel]
    if known and (lacking := [case for case in cases if not _extent(case).microns_per_pixel]):
        raise lacking[0].fault("its pixel size is unknown, unlike others'. Give it under microns_per_pixel.")
    microns = max(wanted.microns_per_pixel or 0, statistics.median_high(known)) if known else None

    scales = [each.microns_per_pixel / microns if each.microns_per_pixel and microns else 1.0 for each in extents]
    sizes = [(round(each.width * by), round(each.height * by)) for each, by in zip(extents, scales, strict=True)]
    tile_px = min(wanted.tile_px, min(map(min, sizes)) // _TILE_STEP_PX * _TILE_STEP_PX)
    if not tile_px:
        raise cases[int(np.argmin(list(map(min, sizes))))].fault("its picture is too small to hold a tile.")
    fields = [size for size, extent in zip(sizes, extents, strict=True) if not extent.is_whole]
    longest = [max(each.width, each.height) for each in extents]
    return SlideSettings(
        tile_px=tile_px,
        microns_per_pixel=microns,
        whole_slides={case.label for case in cases if _extent(case).is_whole} == {case.label for case in cases},
        most_tiles_in_a_field=max(
            (math.prod(math.ceil(side / tile_px) for side in size) for size in fields), default=0
        ),
        longest_sides_px=(min(longest), max(longest)),
    )


def _cut(case: Case, tiling: Tiling, seed: int) -> list[np.ndarray]:
    try:
        with specimen_of(case) as specimen:
            grid = Grid.over(specimen, tiling)
            cells = grid.cells_with_tissue()
            tiles = (grid.read(cells[index]) for index in np.random.default_rng(seed).permutation(len(cells)))
            return list(islice((tile for tile in tiles if verdict_on(tile) == "judged"), MOST_TILES_PER_CASE))
    except (UnreadableError, RefusalError) as error:
        raise case.fault(error) from error


def examples_of(cases: Sequence[Case], classes: Sequence[str], tiling: Tiling, run: Run) -> list[Example]:
    """Leaves out the cases that have no sharp tissue, as serving would."""
    folder = run.checkpoints.parent / f"tiles-{tiling.tile_px}-{tiling.microns_per_pixel}-{run.seed}"
    folder.mkdir(exist_ok=True)
    examples = []
    for case in cases:
        path = folder / f"{case.fingerprint}-{_extent(case).microns_per_pixel}.npy"
        if not path.exists():
            np.save(unfinished := folder / "unfinished.npy", np.array(_cut(case, tiling, run.seed), np.uint8))
            unfinished.replace(path)
        examples.append(Example(case=case, label=classes.index(case.label), path=path))
        run.report("cut tiles", len(examples) / len(cases), None)
    usable = [each for each in examples if len(each.tiles)]
    if 2 * len(usable) < len(examples):
        raise DatasetError("Most of the training files show no sharp H&E tissue. Check that these are the right files.")
    return usable
