import importlib.util
import os
from contextlib import nullcontext
from pathlib import Path

import pytest

from isthmus.app.problems import SetupError
from isthmus.app.settings import Settings
from isthmus.demo.installation import claimed, isolate_environment, prepare
from isthmus.models.bundle import shipped_bundles
from isthmus.models.tasks.catalogue import TASKS
from tests.needs import need_torch


def test_every_task_has_a_shipped_model_or_a_simulated_one():
    need_torch()
    from isthmus.demo.training import TRAINERS

    assert sorted([*TRAINERS, *(each.manifest.task for each in shipped_bundles())]) == sorted(TASKS)


@pytest.mark.parametrize("marked_by_hand", [False, True])
def test_another_installation_is_left_alone(site, marked_by_hand):
    if marked_by_hand:
        site.mark_as_demo()
    before = set(site.storage.root.rglob("*"))

    with pytest.raises(SetupError, match="neither empty nor a demo"), claimed(site.storage.root):
        pass

    assert set(site.storage.root.rglob("*")) == before


@pytest.mark.parametrize("folder", ["isthmus-data", "named", "named/inside"])
def test_the_folder_of_a_real_installation_is_refused_before_it_exists(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ISTHMUS_DATA_DIR", "named")

    with pytest.raises(SetupError, match="real cases"), claimed(tmp_path / folder):
        pass

    assert not any(tmp_path.iterdir())


def test_a_folder_serves_one_demo_at_a_time(tmp_path):
    with claimed(tmp_path), pytest.raises(SetupError, match="already running"), claimed(tmp_path):
        pass
    with claimed(tmp_path):
        assert (tmp_path / "DEMO").exists()


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match="Not a directory"), claimed(tmp_path / "file"):
        pass


def test_no_setting_of_a_real_installation_carries_over(tmp_path, monkeypatch):
    real = {"isthmus_database_url": "x", "ISTHMUS_BROKER_URL": "x", "ISTHMUS_PUBLIC_URL": "x", "Isthmus_Data_Dir": "x"}
    monkeypatch.setattr(os, "environ", real | {"HOME": str(Path.home())})

    isolate_environment(tmp_path)

    assert Settings() == Settings(data_dir=tmp_path, database_url=None, broker_url=None, public_url=None)


def test_without_torch_it_says_what_to_install(site, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name != "torch")

    with pytest.raises(SetupError, match=r"cannot import torch\. Run `make demo`"):
        prepare(site, lambda title: nullcontext())
