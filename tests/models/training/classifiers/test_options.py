"""What the labels and the options of `isthmus train` make of the published ultrasound methods."""

import shutil

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from isthmus.cli.main import app
from isthmus.models.bundle import Bundle
from isthmus.models.simulation.ultrasound_sets import write_dataset
from isthmus.models.training.dataset import read_dataset
from isthmus.models.training.run import Run
from tests.needs import need_torch

need_torch()

import torch  # noqa: E402
from safetensors.torch import load_file, save_file  # noqa: E402

from isthmus.models.networks import pretrained  # noqa: E402
from isthmus.models.networks.vgg import Vgg19  # noqa: E402
from isthmus.models.training.recipes.classifiers import cnn_vgg  # noqa: E402
from isthmus.models.training.recipes.classifiers.examples import finder_bundle  # noqa: E402
from isthmus.models.training.recipes.classifiers.lesson import Settings, plan_lesson  # noqa: E402

TINY = ["--from", "random", "--set", "size=32", "--set", "width=0.125", "--set", "epochs=2", "--set", "batch=4"]


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("frames"), "nodule", cases_per_class=8)


@pytest.fixture
def data(frames, tmp_path):
    return shutil.copytree(frames, tmp_path / "data")


def relabel(data, **new_by_old):
    text = (data / "labels.csv").read_text()
    for old, new in new_by_old.items():
        text = text.replace(old, new)
    (data / "labels.csv").write_text(text)


def train(recipe, data, *options):
    arguments = ["train", recipe, data, "--out", data.with_name("bundle"), *options]
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("recipe", ["cnn-vgg", "vgg16t", "capsule-bonobo"])
def test_without_imagenet_weights_it_stops_and_names_the_ways_on(data, monkeypatch, recipe):
    def unreachable(repository):
        raise FileNotFoundError

    monkeypatch.setattr(pretrained, "load_state_dict_from_hf", unreachable)

    result = train(recipe, data, "--set", "size=32")

    assert result.exit_code == 1
    assert "--weights" in result.stderr and "--random-weights" in result.stderr
    assert not data.with_name("bundle").exists()


def test_vgg19_keeps_the_weights_that_it_was_given(data, tmp_path):
    save_file(Vgg19(2, 32).base.state_dict(), file := tmp_path / "imagenet.safetensors")
    run = Run(checkpoints=tmp_path, initial_weights=file, settings={"size": 32, "epochs": 1, "batch": 4})

    draft = cnn_vgg.train(read_dataset(data), run)

    torch.testing.assert_close(draft.networks["vgg19"].module.base.state_dict(), load_file(file), rtol=0, atol=0)
    assert not any("random weights" in limit for limit in draft.limits)


@pytest.mark.parametrize(
    ("recipe", "labels", "options", "message"),
    [
        ("vgg16t", {}, ["--set", "width=0.5"], "only a width of 1"),
        ("vgg16t", {}, ["--set", "size=big"], "size is not valid"),
        ("vgg16t", {}, ["--set", "colour=red"], "no setting colour"),
        ("vgg16t", {}, ["--set", "task=subtype"], "always train the task nodule"),
        ("vgg16t", {"benign,2,": "bening,2,"}, [], "Line 4 of labels.csv has the label 'bening'"),
        ("capsule-bonobo", {"malignant": "papillary"}, [], "benign cannot be one"),
        ("cnn-vgg", {"benign": "normal", "malignant,1,": "nodular,1,"}, [], "no nodular case in the val split"),
    ],
)
def test_what_cannot_be_followed_is_refused_before_training(data, recipe, labels, options, message):
    relabel(data, **labels)
    result = train(recipe, data, *options)
    assert result.exit_code == 1 and message in result.stderr


def test_other_labels_are_the_classes_of_the_recipes_own_task_and_are_cross_validated(data):
    relabel(data, benign="Follicular", malignant="papillary")

    assert train("vgg16t", data, *TINY, "--folds", 3).exit_code == 0

    bundle = Bundle.open(data.with_name("bundle"))
    manifest = bundle.manifest
    assert (manifest.task, manifest.classes, manifest.zone_edges) == ("subtype", ["follicular", "papillary"], None)
    assert [cohort.name for cohort in bundle.evidence.cohorts] == ["data", "data, 3-fold cross-validation"]
    assert any("random weights" in limit for limit in manifest.limits)
    assert {each.name for each in finder_bundle().manifest.training_data} < {
        each.name for each in manifest.training_data
    }


def test_frames_that_would_mostly_be_refused_are_named_before_training(data):
    (data / "about.json").unlink()
    for number, path in enumerate(data.glob("*.png")):
        cv2.imwrite(str(path), np.zeros((300, 300 + number), np.uint8))

    result = train("cnn-vgg", data, *TINY)

    assert result.exit_code == 1 and "would be refused" in result.stderr and "blank" in result.stderr


def test_a_model_for_real_frames_keeps_the_shipped_gate(data):
    (data / "about.json").unlink()

    draft = plan_lesson(read_dataset(data), Run(checkpoints=data), Settings(), "gland_pattern").draft({}, {})

    assert draft.preprocessing.items() > finder_bundle().manifest.preprocessing.items()
    assert (draft.task, draft.preprocessing["classifier"]["subject"]) == ("nodule", "nodule")
