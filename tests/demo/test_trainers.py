import sys

import pytest

from isthmus.app.problems import SetupError
from isthmus.demo import trainers
from isthmus.models.training.run import report_nothing

# Stands in for the training, which takes too long for the suite.
TRAINER = """
import pathlib, signal, sys
for task in sys.argv[2:]:
    if task == "endless":
        sys.exit(sys.stdin.read() == "")
    if task == "killed":
        signal.raise_signal(signal.SIGKILL)
    assert task != "broken"
    pathlib.Path(sys.argv[1], task, "bundle").mkdir(parents=True)
"""


@pytest.fixture(autouse=True)
def two_trainers(monkeypatch):
    monkeypatch.setattr(trainers, "_COMMAND", [sys.executable, "-c", TRAINER])
    monkeypatch.setattr(trainers, "usable_cores", lambda: 2)


def test_each_missing_model_is_trained_once(tmp_path):
    trainers.bundle_folder(tmp_path, "b").mkdir(parents=True)

    trainers.train_missing(tmp_path, list("abcd"), report_nothing)

    assert sorted(each.parent.name for each in tmp_path.glob("*/bundle")) == list("abcd")


@pytest.mark.parametrize(("task", "cause"), [("broken", "the log above"), ("killed", "memory")])
def test_a_failed_training_ends_the_others(tmp_path, task, cause):
    with pytest.raises(SetupError, match=cause):
        trainers.train_missing(tmp_path, ["endless", task], report_nothing)
