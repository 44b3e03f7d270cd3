"""The recipe `nodule` on simulated frames whose dark nodules are the malignant ones."""

import json

import pytest
from typer.testing import CliRunner

from isthmus.cli.main import app
from isthmus.models.bundle import Bundle
from tests.needs import need_torch
from tests.support.frames import write_frames

SMALL = ["--set", "finder_size=96,64", "--set", "crop_side=42", "--set", "working_pixels=20000"]


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_it_learns_and_its_bundle_serves(tmp_path):
    need_torch()
    data, fresh = write_frames(tmp_path / "data", range(28)), write_frames(tmp_path / "fresh", range(100, 112))
    out = tmp_path / "bundle"
    brief = ["--set", "finder_epochs=100", "--set", "first_nodule_from=0.3"]  # So brief a training stays unsure.

    trained = invoke("train", "nodule", data, "--out", out, "--version", "planted", "--random-weights", *SMALL, *brief)

    assert trained.exit_code == 0, trained.output
    assert Bundle.open(out).verify().manifest.simulated
    measured = json.loads(invoke("evaluate", out, fresh, "--json").stdout)
    assert measured["n"] == 12 and measured["auc"] > 0.9
    assert measured["measures"]["first_box_overlaps"]["value"] > 0.7
    line = json.loads(invoke("analyze", fresh / "101.png", "--model", out, "--json").stdout)
    assert (line["model"], line["simulated_model"], len(line["votes"])) == ("planted", True, 2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bundle", "data", "fresh"]


@pytest.mark.parametrize(
    ("old", "new", "message"), [("benign", "bening", "the label 'bening'"), ("xmin,ymin,xmax,ymax", "a,b,c,d", "where")]
)
def test_a_data_set_that_cannot_be_learnt_from_is_refused_before_training(tmp_path, old, new, message):
    need_torch()
    labels = write_frames(tmp_path / "data", range(2)) / "labels.csv"
    labels.write_text(labels.read_text().replace(old, new))
    result = invoke("train", "nodule", labels.parent, "--out", tmp_path / "bundle", "--from", "imagenet")
    assert result.exit_code == 1 and message in result.stderr


def test_an_existing_bundle_is_never_overwritten(tmp_path):
    (tmp_path / "manifest.json").write_text("kept")
    assert invoke("train", "nodule", tmp_path, "--out", tmp_path).exit_code == 2
    assert (tmp_path / "manifest.json").read_text() == "kept"
