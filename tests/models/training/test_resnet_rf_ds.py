from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.needs import need_torch

need_torch()

from isthmus.models.analysis import analyse  # noqa: E402
from isthmus.models.inputs.labs.parsing import read_columns  # noqa: E402
from isthmus.models.inputs.source import NamedFile, Patient, Source  # noqa: E402
from isthmus.models.request import Request  # noqa: E402
from isthmus.models.runtime import load_model  # noqa: E402
from isthmus.models.simulation.slide_dataset import write_slide_dataset  # noqa: E402
from isthmus.models.simulation.slides import simulate_field, write_whole_slide  # noqa: E402
from isthmus.models.tasks.fusion import feature_row  # noqa: E402
from isthmus.models.tasks.histology.tiling import Tiling  # noqa: E402
from isthmus.models.training.dataset import DatasetError, read_dataset  # noqa: E402
from isthmus.models.training.evaluation import evaluate  # noqa: E402
from isthmus.models.training.recipes.resnet_rf_ds import recipe  # noqa: E402
from isthmus.models.training.recipes.resnet_rf_ds.examples import settings_for  # noqa: E402
from isthmus.models.training.recipes.resnet_rf_ds.resnet import augmented  # noqa: E402
from isthmus.models.training.run import Run  # noqa: E402
from tests.support.slides import trained  # noqa: E402

WANTED = Tiling(tile_px=224, microns_per_pixel=0.5)


@pytest.fixture(scope="module")
def histology(tmp_path_factory):
    return load_model(trained(tmp_path_factory, "histology"))


def read(model, path, settings=None, **request):
    manifest = model.bundle.manifest
    manifest = manifest.model_copy(update={"preprocessing": manifest.preprocessing | (settings or {})})
    model = replace(model, bundle=replace(model.bundle, manifest=manifest))
    source = Source(name="slide", kind="slide", files=(NamedFile(name="slide", path=path),))
    return analyse(source, {manifest.task: model}, Request(**request))


@pytest.fixture
def quarters(tmp_path):
    """Papillary beside other tissue, above blurred tissue beside glass."""
    papillary, other = (simulate_field(3, papillary_share=share, size=(256, 256)) for share in (0.9, 0.05))
    below = np.hstack([cv2.GaussianBlur(other, (0, 0), 6), np.full_like(other, 243)])
    pixels = np.vstack([np.hstack([papillary, other]), below])
    write_whole_slide(path := tmp_path / "slide.tiff", cv2.resize(pixels, (1024, 1024)), microns_per_pixel=0.25)
    return path


@pytest.mark.parametrize("task", ["histology", "fusion"])
def test_it_learns_the_planted_signal(tmp_path_factory, tmp_path, task):
    bundle = trained(tmp_path_factory, task)
    write_slide_dataset(tmp_path, patients=50, paired=task == "fusion", seed=99)

    cohort, left_out = evaluate(bundle, read_dataset(tmp_path))

    assert (bundle.manifest.task, bundle.manifest.positive_class, bundle.manifest.simulated) == (
        task,
        "papillary",
        True,
    )
    assert (cohort.n, left_out) == (50, 0)
    assert cohort.auc.value > 0.9


def test_the_heat_map_and_the_telling_tiles_lie_where_the_signal_does(histology, quarters, tmp_path):
    shares = []

    tiles = read(histology, quarters, derived_folder=tmp_path, report_progress=shares.append).tile_map

    assert tiles.blank == 16 and tiles.judged + tiles.blurred == 48 and tiles.blurred >= 9
    assert len(tiles.tiles_for) == len(tiles.tiles_against) == 4
    assert all(tile.box.xmax <= 512 and tile.box.ymax <= 512 and tile.box.width == 128 for tile in tiles.tiles_for)
    heat = np.asarray(Image.open(tmp_path / tiles.picture)).astype(int)
    warmth = heat[..., 0] - heat[..., 2]
    assert warmth[:4, :4].mean() > 0 > warmth[:4, 4:].mean()
    assert not heat[4:, 4:, 3].any()
    assert shares == sorted(shares) and shares[-1] == pytest.approx(1)


def test_a_model_of_fields_maps_a_large_slide_but_judges_only_a_region_of_it(histology, quarters, monkeypatch):
    monkeypatch.setattr("isthmus.models.tasks.histology.survey._ANY_FIELD_MM2", 0)

    whole = read(histology, quarters)
    left, right = (read(histology, quarters, options={"region": [x, 0, x + 512, 512]}) for x in (0, 512))

    assert not whole.opinions and whole.tile_map
    assert "Choose the region" in whole.unanswered[0].reason
    assert left.opinions[0].probabilities["papillary"] > 0.5 > right.opinions[0].probabilities["papillary"]
    assert read(histology, quarters, {"whole_slides": True}).opinions


@pytest.mark.parametrize(
    ("settings", "request_", "reason"),
    [
        ({}, {"options": {"region": [512, 512, 1024, 1024]}}, "No tile holds enough tissue"),
        ({}, {"options": {"region": [0, 640, 384, 1024]}}, "out of focus"),
        ({}, {"patient": Patient(age_years=12)}, "under 18"),
        ({"microns_per_pixel": None}, {}, "same objective"),
        ({"most_tiles_in_a_field": 0, "whole_slides": True}, {"options": {"region": [0, 0, 512, 512]}}, "whole slides"),
    ],
)
def test_no_number_without_grounds(histology, quarters, settings, request_, reason):
    result = read(histology, quarters, settings, **request_)

    assert not result.opinions
    assert reason in result.unanswered[0].reason


def test_features_are_coded_as_in_the_paper():
    labs = read_columns({"tg": "<0.04 ng/mL", "tgab": "20 IU/mL", "tirads": "4b", "size mm": "12"})

    row = feature_row(labs, recipe.PAPER_RANGES)

    assert row == pytest.approx([1, 0, np.nan, np.nan, np.nan, 12, 4.3], nan_ok=True)


def test_augmenting_makes_one_small_change_at_a_time():
    tile, rng = np.full((64, 64, 3), 100, np.uint8), np.random.default_rng(0)
    tile[28:36, 48:56] = 200
    seen = set()

    for changed in (augmented(tile, rng) for _ in range(200)):
        y, x = np.argwhere(changed[..., 0] > 150).mean(axis=0) - 31.5
        changes = {
            "flip": x < 0,
            "turn": abs(y) > 0.7,
            "enlarge": np.hypot(x, y) > 20.7,
            "light": changed[0, 0, 0] > 100,
        }
        assert sum(changes.values()) <= 1
        assert abs(y) < 4 and np.hypot(x, y) < 22.6 and 100 <= changed[0, 0, 0] <= 120
        seen |= {name for name, made in changes.items() if made}

    assert len(seen) == 4


def cases_with(folder, *pixel_sizes):
    write_slide_dataset(folder, patients=len(pixel_sizes), side=200)
    rows = [f"field-{number}.png;papillary;{cell}" for number, cell in enumerate(pixel_sizes)]
    (folder / "labels.csv").write_text("\n".join(["File;Label;Microns per pixel", *rows]))
    return read_dataset(folder).cases


@pytest.mark.parametrize(("cell", "microns", "tile_px"), [("0,25", 0.5, 96), ("1.0", 1.0, 192), ("", None, 192)])
def test_the_tiling_follows_what_the_data_allows(tmp_path, cell, microns, tile_px):
    settings = settings_for(cases_with(tmp_path, cell, cell), WANTED, Run(checkpoints=tmp_path))

    assert (settings.microns_per_pixel, settings.tile_px) == (microns, tile_px)


@pytest.mark.parametrize(("cell", "message"), [("", "Line 3.*unknown"), ("264", "Line 3.*0.05 to 20")])
def test_a_missing_or_impossible_pixel_size_names_its_line(tmp_path, cell, message):
    with pytest.raises(DatasetError, match=message):
        settings_for(cases_with(tmp_path, "0.5", cell), WANTED, Run(checkpoints=tmp_path))
