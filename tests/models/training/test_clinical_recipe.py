import json

import pytest

from isthmus.app.registry.versions import activate, add_version
from isthmus.models.simulation.labs import write_labs_dataset
from isthmus.models.training.catalogue import RECIPES
from isthmus.models.training.dataset import DatasetError, read_dataset
from isthmus.models.training.evaluation import evaluate
from isthmus.models.training.run import Run
from tests.needs import need_torch
from tests.support.cases import CASES
from tests.support.labs import SUSPICIOUS

need_torch()


def train(folder):
    from isthmus.models.training import pipeline

    run = Run(checkpoints=folder / "checkpoints")
    return pipeline.train(RECIPES["clinical"], read_dataset(folder), folder / "bundle", run, "planted", folds=3)


def test_it_learns_a_planted_signal_and_serves_an_opinion(tmp_path, site, api):
    bundle = train(write_labs_dataset(tmp_path / "set"))
    site.mark_as_demo()
    add_version(site, bundle)
    activate(site, "planted")

    case = api.post(CASES, params={"wait": 60}, files={"labs": (None, json.dumps(SUSPICIOUS))}).json()

    assert bundle.evidence.cohorts[0].auc.value > 0.85
    [opinion] = case["results"][0]["opinions"]
    assert (opinion["model"], opinion["simulated"], opinion["zone"]) == ("planted", True, "high")


def test_evaluating_on_the_training_set_gives_only_its_cross_validation(tmp_path):
    labels = write_labs_dataset(tmp_path, patients=60) / "labels.csv"
    bundle = train(tmp_path)

    cohort, _ = evaluate(bundle, read_dataset(tmp_path))
    assert (cohort.name.endswith("3-fold cross-validation"), cohort.n) == (True, 60)

    labels.write_text("\n".join(labels.read_text().splitlines()[:-1]))
    with pytest.raises(DatasetError, match="59 that trained"):
        evaluate(bundle, read_dataset(tmp_path))


def test_a_bad_value_in_a_data_set_is_named_with_its_line(tmp_path):
    labels = write_labs_dataset(tmp_path, patients=12) / "labels.csv"
    labels.write_text(labels.read_text().replace("TSH (mIU/L)", "TSH"))

    with pytest.raises(DatasetError, match=r"Line \d+ of labels.csv: TSH: the unit is missing"):
        train(tmp_path)
