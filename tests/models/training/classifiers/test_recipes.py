"""Each published ultrasound method learns a planted signal, and its bundle serves. Each is trained once."""

import json
import shutil
from functools import cache

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from isthmus.app.registry import versions
from isthmus.cli.main import app as commands
from isthmus.models.analysis import analyse
from isthmus.models.bundle import seal, shipped_bundles
from isthmus.models.inputs.intake import files_under, gather_sources
from isthmus.models.inputs.source import Patient
from isthmus.models.request import Request
from isthmus.models.runtime import load_model
from isthmus.models.tasks.classifier.opinion import NO_NODULE
from isthmus.models.tasks.nodule import survey
from isthmus.models.training.dataset import read_dataset
from isthmus.models.training.evaluation import evaluate
from tests.needs import need_torch
from tests.support.cases import CASES, finished
from tests.support.people import signed_in

need_torch()

from isthmus.models.training.recipes.classifiers.miniature import MINIATURES, train_miniature  # noqa: E402

# A gate that lets every scan through and always finds a nodule, and one that lets none through.
OPEN, SHUT = {"thyroid_from": 0, "first_nodule_from": 0}, {"thyroid_from": 1.1}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return cache(lambda recipe: train_miniature(recipe, tmp_path_factory.mktemp(recipe)))


def dataset_of(bundle):
    return read_dataset(bundle.folder.with_name("simulated"))


def with_gate(bundle, gate, folder):
    changes = {"version": "gated", "preprocessing": bundle.manifest.preprocessing | gate}
    return seal(shutil.copytree(bundle.folder, folder), bundle.manifest.model_copy(update=changes), bundle.evidence)


def nodule_bundle(gate, folder):
    """The shipped gate is for real scans, and these tests must not hang on what it makes of drawn ones."""
    return with_gate(next(each for each in shipped_bundles() if each.manifest.task == "nodule"), gate, folder)


@pytest.fixture
def serve(site, tmp_path, api):
    """Activates a bundle, and gives the case of one unseen frame per class, in the classes' order."""

    def serve(bundle):
        site.mark_as_demo()
        for each in (nodule_bundle(OPEN, tmp_path / "open"), bundle):
            versions.add_version(site, each)
            versions.activate(site, each.manifest.version)
        frames = {case.label: case.file for case in dataset_of(bundle).split("test")}
        files = [("files", ("frame.png", frames[label].read_bytes())) for label in bundle.manifest.classes]
        return finished(api, api.post(CASES, files=files).json())

    return serve


@pytest.mark.parametrize("recipe", MINIATURES)
def test_it_learns_the_planted_signal(trained, recipe):
    bundle = trained(recipe)
    (cohort,) = bundle.evidence.cohorts

    assert bundle.manifest.simulated
    assert cohort.auc.value > 0.7  # On so few cases, it moves by a tenth with the processor's rounding.
    assert np.trace(cohort.confusion) > 0.55 * cohort.n


@pytest.mark.parametrize("recipe", MINIATURES)
def test_torch_rebuilds_what_onnx_runtime_serves(trained, recipe):
    from isthmus.models.networks.serving import TorchNetwork

    bundle = trained(recipe)
    size, served = bundle.manifest.preprocessing["classifier"]["size"], load_model(bundle, device="cpu").networks
    frames = [cv2.imread(str(case.file), cv2.IMREAD_GRAYSCALE) for case in dataset_of(bundle).cases[:3]]
    batch = np.stack([cv2.resize(frame, (size, size))[None] for frame in frames]).astype(np.float32) / 255

    for name in bundle.manifest.members:
        rebuilt = TorchNetwork(bundle.manifest.networks[name], bundle.folder / f"{name}.safetensors", "cpu")
        np.testing.assert_allclose(rebuilt(batch)[0], served[name](batch)[0], atol=0.02)


def test_vgg16t_serves_in_the_shape_of_the_shipped_model(trained, serve):
    benign, malignant = serve(trained("vgg16t"))["results"]

    assert benign["p_malignant"] < malignant["p_malignant"]
    assert (malignant["model"], malignant["simulated_model"], malignant["prevalence"]) == (
        "vgg16t-simulated",
        True,
        0.1,
    )
    assert malignant["votes"] == {"vgg16t": pytest.approx(malignant["p_malignant"])}
    assert list(malignant["nodules"][0]["votes"]) == ["vgg16t"]


def test_cnn_vgg_serves_the_gland_pattern_of_every_frame(trained, serve, api):
    bundle = trained("cnn-vgg")

    opinions = [opinion for result in serve(bundle)["results"] for opinion in result["opinions"]]

    assert [(each["task"], each["simulated"]) for each in opinions] == [("gland_pattern", True)] * 4
    assert list(opinions[0]["votes"]) == ["five-layer-cnn", "vgg19"]
    assert (
        np.mean([each["probabilities"][label] for each, label in zip(opinions, bundle.manifest.classes, strict=True)])
        > 0.5
    )


def test_a_subtype_is_given_only_on_request(trained, serve, api, app):
    case = serve(trained("capsule-bonobo"))
    assert not any(result["opinions"] for result in case["results"])
    first, second = (each["id"] for each in case["inputs"][:2])
    browser, page = signed_in(app), f"/cases/{case['id']}"
    button = f"{page}/inputs/{second}/ask/subtype?file=2"
    assert button in browser.get(f"{page}?file=2").text

    assert api.post(f"{CASES}/{case['id']}/inputs/{first}/runs", json={"tasks": ["subtype"]}).is_success
    assert browser.post(button).status_code == 303

    results = finished(api, case)["results"]
    assert [[each["task"] for each in result["opinions"]] for result in results] == [["subtype"], ["subtype"], [], []]
    probabilities = results[0]["opinions"][0]["probabilities"]
    assert list(probabilities) == ["anaplastic", "follicular", "medullary", "papillary"]
    assert sum(probabilities.values()) == pytest.approx(1)
    shown = browser.get(f"{page}?file=2").text
    assert "If this is a carcinoma" in shown and "Simulated model" in shown and button not in shown


def test_the_command_line_asks_for_a_subtype(trained, tmp_path):
    bundle = trained("capsule-bonobo")
    models = ["--model", str(nodule_bundle(OPEN, tmp_path / "open").folder), "--model", str(bundle.folder)]

    def run(*options):
        return CliRunner().invoke(commands, ["analyze", str(dataset_of(bundle).cases[0].file), *models, *options])

    assert json.loads(run("--json").stdout)["opinions"] == []
    assert "If this is a carcinoma, which subtype is it? anaplastic" in run("--ask", "subtype").stdout
    assert run("--ask", "nodule").exit_code == 2


def test_no_subtype_is_given_where_the_result_shows_no_nodule(trained, tmp_path):
    bundles = nodule_bundle(OPEN | {"first_nodule_from": 1.1}, tmp_path / "blind"), trained("capsule-bonobo")
    (source,) = gather_sources(files_under([dataset_of(bundles[1]).cases[0].file]), tmp_path)
    models = {each.manifest.task: load_model(each) for each in bundles}

    result = analyse(source, models, Request(options={"tasks": ["subtype"]}))

    assert (result.status, result.nodules, result.opinions) == ("ok", [], [])
    assert result.unanswered[-1].reason == NO_NODULE


def doppler(frame):
    return cv2.ellipse(
        cv2.ellipse(frame, (300, 220), (45, 30), 0, 0, 360, (30, 30, 230), -1),
        (400, 260),
        (40, 25),
        0,
        0,
        360,
        (230, 60, 20),
        -1,
    )


def photograph(frame):
    colours = np.random.default_rng(0).integers(40, 256, (6, 8, 3), dtype=np.uint8)
    return cv2.resize(colours, frame.shape[1::-1], interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize(
    ("change", "gate", "age", "reason"),
    [
        (doppler, OPEN, None, survey.DOPPLER),
        (photograph, OPEN, None, survey.PHOTOGRAPH),
        (np.zeros_like, OPEN, None, survey.BLANK),
        (np.copy, SHUT, None, survey.NOT_THYROID),
        (np.copy, OPEN, 9, "under 18"),
    ],
)
def test_a_refusal_holds_for_every_question(trained, tmp_path, change, gate, age, reason):
    bundles = nodule_bundle(gate, tmp_path / "gated"), trained("cnn-vgg"), trained("capsule-bonobo")
    cv2.imwrite(str(path := tmp_path / "frame.png"), change(cv2.imread(str(dataset_of(bundles[2]).cases[0].file))))
    (source,) = gather_sources(files_under([path]), tmp_path)
    request = Request(options={"tasks": ["subtype"]}, patient=Patient(age_years=age))

    result = analyse(source, {each.manifest.task: load_model(each) for each in bundles}, request)

    assert (result.status, result.p_malignant, result.opinions) == ("refused", None, [])
    assert [each.task for each in result.unanswered if reason in each.reason] == ["gland_pattern", "subtype"]


@pytest.mark.parametrize(
    ("recipe", "gate", "count"),
    [("cnn-vgg", SHUT, "refused"), ("capsule-bonobo", {"first_nodule_from": 1.1}, "not_found")],
)
def test_the_evidence_counts_the_frames_that_got_no_opinion(trained, tmp_path, recipe, gate, count):
    bundle = trained(recipe)

    cohort, _ = evaluate(with_gate(bundle, gate, tmp_path / "gated"), dataset_of(bundle))

    assert sum(getattr(each, count) for each in cohort.classes.values()) == cohort.n
    assert cohort.auc.value == pytest.approx(0.5)
