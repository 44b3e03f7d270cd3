"""What a test needs from its machine. It skips without it, except under `.ci/run`, where it fails."""

import importlib.util
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def need(present, what):
    if present:
        return
    if os.environ.get("ISTHMUS_TESTS_NEED_ALL"):
        pytest.fail(f"Needs {what}.")
    pytest.skip(f"Needs {what}.", allow_module_level=True)


def shared_data(name):
    path = ROOT.parent / "shared" / "data" / name
    need(path.exists(), f"the public data in ../shared/data/{name}")
    return path


def need_torch():
    need(importlib.util.find_spec("torch"), "torch, which `make setup` installs")
