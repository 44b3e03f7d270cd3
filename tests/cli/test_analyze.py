"""The shipped model, through the command line."""

import csv
import json

import cv2
import numpy as np
import pytest
from sklearn.datasets import load_sample_image
from typer.testing import CliRunner

from isthmus.cli.main import app
from isthmus.models.bundle import SHIPPED_FOLDER, Bundle
from isthmus.models.geometry import Box
from tests.models.inputs.samples import SCREEN_X, SCREEN_Y, encoded, on_screen, rgb
from tests.needs import shared_data

SHIPPED = SHIPPED_FOLDER / "nodule-1"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def lines(*arguments):
    return [json.loads(line) for line in run(*arguments, "--json").splitlines()]


@pytest.fixture
def analyze(tmp_path):
    def analyze(*contents):
        paths = [tmp_path / str(number) for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return lines("analyze", *paths)

    return analyze


@pytest.fixture(scope="module")
def frames():
    folder = shared_data("tn5000")
    with (folder / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]
    return [cv2.imread(str(folder / row["file"]), cv2.IMREAD_GRAYSCALE) for row in rows[::25]]


def test_a_line_keeps_the_contract(analyze, frames):
    line, bad = analyze(encoded(frames[0]), b"not a picture")
    assert (line["status"], line["reason"], line["frames"], line["model"]) == ("ok", None, 1, "nodule-1")
    assert (line["mm_per_pixel"], line["nodules"][0]["size_mm"], line["prevalence"]) == (None, None, 0.1)
    assert line["p_malignant"] < line["p_cohort"]
    assert line["nodules"][0].keys() >= {"box", "outline", "score", "p_malignant", "zone"}
    assert (bad["status"], bad["p_malignant"], bad["zone"], bad["nodules"]) == ("unreadable", None, None, [])
    assert bad["reason"]


def test_files_that_are_judged_side_by_side_keep_their_order_and_their_results(tmp_path, frames):
    contents = [encoded(frames[0]), b"no picture", b'{"age": 46, "tsh": "0.3 mIU/L"}', *map(encoded, frames[1:3])]
    paths = [tmp_path / str(number) for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    assert lines("analyze", *paths) == [lines("analyze", path)[0] for path in paths]


def test_prevalence_moves_the_probability_but_not_the_zone(tmp_path, frames):
    (path := tmp_path / "frame.png").write_bytes(encoded(frames[0]))
    (usual,), (referral,) = lines("analyze", path), lines("analyze", path, "--prevalence", 0.5)
    assert referral["p_malignant"] / (1 - referral["p_malignant"]) == pytest.approx(
        9 * usual["p_malignant"] / (1 - usual["p_malignant"])
    )
    assert referral["zone"] == usual["zone"]
    assert f"at a prevalence of 10%, {usual['zone']} zone" in run("analyze", path)


def test_lossless_forms_of_a_picture_get_the_same_opinion(analyze, frames):
    grey = frames[-1]
    opaque = np.dstack([rgb(grey), np.full_like(grey, 255)])
    plain, *others = analyze(
        encoded(grey), encoded(grey.astype(np.uint16) * 257, "TIFF"), encoded(opaque), encoded(rgb(grey), "BMP")
    )
    assert plain["nodules"]
    assert [each["nodules"] for each in others] == [plain["nodules"]] * 3


def test_the_gate_refuses_what_is_no_thyroid_scan(analyze):
    photographs = [load_sample_image(name) for name in ("china.jpg", "flower.jpg")]
    greys = [cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in photographs]
    noise = np.random.default_rng(0).integers(256, size=(480, 640), dtype=np.uint8)
    for line in analyze(*map(encoded, [*photographs, *greys, noise, 0 * noise, 0 * noise + 128])):
        assert (line["status"], line["p_malignant"], line["nodules"]) == ("refused", None, [])


def test_of_the_scanner_samples_only_the_thyroid_gets_a_number():
    folder = shared_data("formats/ultrasound")
    for line in lines("analyze", folder):
        if "thyroid" in line["file"]:
            assert (line["status"], line["mm_per_pixel"]) == ("ok", pytest.approx([0.09537] * 2, abs=1e-5))
        else:
            assert line["p_malignant"] is None, line["file"]


def test_a_frame_inside_a_screen_keeps_its_nodule_and_mostly_its_zone(analyze, frames):
    alone, inside = analyze(*map(encoded, frames)), analyze(*(encoded(on_screen(frame)) for frame in frames))
    same = [
        Box(*np.add(one["nodules"][0]["box"], (SCREEN_X, SCREEN_Y) * 2)).iou(Box(*other["nodules"][0]["box"])) > 0.8
        and one["zone"] == other["zone"]
        for one, other in zip(alone, inside, strict=True)
        if one["nodules"] and other["nodules"]
    ]
    assert sum(same) >= 0.85 * len(frames)


def test_inspect_says_what_was_read():
    path = shared_data("formats/ultrasound/acme-doppler-cine-palette-jpegls.dcm")
    read = {"kind": "ultrasound", "frames": 10, "mm_per_pixel": None, "colour_doppler": True}
    assert lines("inspect", path) == [{"file": str(path), "status": "ok", "reason": None} | read]


@pytest.mark.parametrize(("name", "cohort", "floor"), [("tn5000", 0, 0.94), ("tn3k", 1, 0.80)])
def test_the_shipped_evidence_is_what_the_pipeline_does_today(name, cohort, floor):
    (measured,) = lines("evaluate", SHIPPED, shared_data(name))
    stored = Bundle.open(SHIPPED).evidence.cohorts[cohort]
    assert (measured["n"], measured["auc"]) == (stored.n, pytest.approx(stored.auc.value, abs=0.003))
    assert measured["auc_ci"][0] < measured["auc"] < measured["auc_ci"][1]
    assert measured["auc"] >= floor
    assert measured["zones"]["low"]["of_positives"]["value"] <= 0.10
    if name == "tn5000":
        assert measured["measures"]["first_box_overlaps"]["value"] >= 0.87


def test_cases_that_shaped_a_model_are_no_evidence_for_it():
    result = CliRunner().invoke(app, ["evaluate", str(SHIPPED), str(shared_data("tn3k")), "--split", "val"])
    assert result.exit_code == 1
    assert "187 that trained or calibrated this model" in result.stderr
