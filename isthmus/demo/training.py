"""A small model on simulated data for each question that ships without one. Nothing is downloaded."""

import os
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from isthmus.models.bundle import Bundle
from isthmus.models.simulation import mri, slide_dataset
from isthmus.models.training import pipeline
from isthmus.models.training.catalogue import RECIPES
from isthmus.models.training.dataset import read_dataset
from isthmus.models.training.recipes.classifiers.miniature import train_miniature
from isthmus.models.training.run import Run

# Fewer would hold out too few cancers to place the low zone's edge.
MRI_PATIENTS, SLIDE_PATIENTS = 150, 460


def _train_on_mri(scratch: Path) -> Bundle:
    dataset = read_dataset(mri.write_mri_dataset(scratch / "simulated", patients=MRI_PATIENTS))
    run = Run(checkpoints=scratch / "checkpoints", settings={**mri.QUICK_SETTINGS, "epochs": 8})
    return pipeline.train(RECIPES["mri-cnn"], dataset, scratch / "bundle", run, "mri-cnn-simulated", folds=3)


def _train_on_slides(scratch: Path, *, paired: bool) -> Bundle:
    slide_dataset.write_slide_dataset(scratch / "simulated", patients=SLIDE_PATIENTS, paired=paired, whole_slides=True)
    settings = slide_dataset.QUICK_SETTINGS
    run = Run(checkpoints=scratch / "checkpoints", initial_weights="random", settings=settings)
    dataset, version = read_dataset(scratch / "simulated"), f"{'fusion' if paired else 'histology'}-simulated"
    return pipeline.train(RECIPES["resnet-rf-ds"], dataset, scratch / "bundle", run, version, folds=1)


# By task. Each works in the folder that it is given, and takes up the checkpoints that it finds there.
TRAINERS: dict[str, Callable[[Path], Bundle]] = {
    "gland_pattern": partial(train_miniature, "cnn-vgg"),
    "subtype": partial(train_miniature, "capsule-bonobo"),
    "mri_malignancy": _train_on_mri,
    "histology": partial(_train_on_slides, paired=False),
    "fusion": partial(_train_on_slides, paired=True),
}


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    folder, *tasks = sys.argv[1:]
    for task in tasks:
        TRAINERS[task](Path(folder, task))
