"""Keeps the demo apart from any real installation, and sets up what it still lacks."""

import fcntl
import importlib.util
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from isthmus.app.problems import SetupError
from isthmus.app.registry.versions import activate, active_bundles, add_version
from isthmus.app.settings import NETWORK_SETTINGS, Settings
from isthmus.app.site import DEMO_MARK, Site
from isthmus.app.storage import remove
from isthmus.demo.trainers import bundle_folder, train_missing
from isthmus.models.bundle import Bundle
from isthmus.models.tasks.catalogue import TASKS
from isthmus.models.training.run import Report

# Made first, so that it tells the demo's folder from a test installation that someone marked by hand.
LOCK = "demo.lock"
READY = "demo.ready"
TRAINING = "training"
_TRAINING_MODULES = ("torch", "torchvision", "timm", "onnx", "skimage", "sklearn", "tifffile")

# Announces a step by its title, and shows its progress.
Step = Callable[[str], AbstractContextManager[Report]]


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Marks a new folder as the demo's, and keeps a second demo out of it."""
    try:
        if not (folder / LOCK).exists():
            _check_unused(folder)
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / LOCK).open("w")
    except OSError as error:
        raise SetupError(f"Cannot use {folder} for the demo: {error.strerror}. Choose another --data-dir.") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(f"A demo is already running in {folder}. Stop it, or choose another --data-dir.") from None
        if not (folder / DEMO_MARK).exists():
            Site.connect(Settings.model_construct(data_dir=folder)).mark_as_demo()
        yield


def _check_unused(folder: Path) -> None:
    named = [value for name, value in os.environ.items() if name.upper() == "ISTHMUS_DATA_DIR" and value]
    real = [Path(each).expanduser().resolve() for each in (*named, Settings.model_fields["data_dir"].default)]
    if any(folder.is_relative_to(each) for each in real):
        raise SetupError(f"{folder} is where `isthmus serve` keeps real cases. Choose another --data-dir.")
    if folder.exists() and any(folder.iterdir()):
        raise SetupError(f"{folder} is neither empty nor a demo, so it is left alone. Choose another --data-dir.")


def isolate_environment(folder: Path) -> None:
    """Workers read their settings from the environment, where a real database, broker or address may be named."""
    kept = {f"ISTHMUS_{name.upper()}" for name in NETWORK_SETTINGS}
    for name in [name for name in os.environ if name.upper().startswith("ISTHMUS_") and name.upper() not in kept]:
        del os.environ[name]
    os.environ["ISTHMUS_DATA_DIR"] = str(folder)


def unfinished(site: Site) -> bool:
    return bool(_tasks_without_model(site)) or not (site.storage.root / READY).exists()


def _require_training_packages() -> None:
    if missing := [name for name in _TRAINING_MODULES if not importlib.util.find_spec(name)]:
        raise SetupError(
            f"The demo trains its own models, and cannot import {', '.join(missing)}. "
            'Run `make demo` in a checkout, or install the extra "train": pip install ".[train]"'
        )


def prepare(site: Site, step: Step) -> None:
    """Takes up an interrupted start. Once the cases are complete they are the visitor's, and are left alone."""
    _require_training_packages()
    tasks, scratch = _tasks_without_model(site), site.storage.root / TRAINING
    if tasks:
        with step("Training the simulated models") as report:
            train_missing(scratch, tasks, report)
    for task in tasks:
        add_version(site, bundle := Bundle.open(bundle_folder(scratch, task)))
        activate(site, bundle.manifest.version)
    remove(scratch)
    if not (ready := site.storage.root / READY).exists():
        with step("Analysing the simulated patients") as report:
            from isthmus.demo.cases import add_cases
            from isthmus.demo.exams import EXAMS

            add_cases(site, EXAMS, report)
        ready.touch()


def _tasks_without_model(site: Site) -> list[str]:
    active = active_bundles(site)
    return [task for task in TASKS if task not in active]
