"""Train a recipe on a stored data set. The bundle becomes a candidate, and its validation is queued."""

import math
import time
from typing import Any

from isthmus.app.datasets.reading import open_dataset
from isthmus.app.problems import Problem
from isthmus.app.registry.versions import add_version, stored_bundle
from isthmus.app.training.starting import IMAGENET, RANDOM, TrainingOrder
from isthmus.app.validation.starting import start_validation
from isthmus.models.bundle import Bundle
from isthmus.models.training.catalogue import NEEDS_TORCH, RECIPES, can_train
from isthmus.models.training.dataset import Dataset
from isthmus.models.training.run import Run
from isthmus.worker.chore_runner import Work


def _train(work: Work, order: TrainingOrder, dataset: Dataset, deadline: float) -> Bundle:
    if (out := work.folder / "bundle").exists():  # An earlier attempt got this far.
        return Bundle.open(out)
    if not can_train():
        raise Problem(409, NEEDS_TORCH)
    from isthmus.models.training import pipeline

    run = Run(
        checkpoints=work.folder / "checkpoints",
        deadline=deadline,
        seed=order.seed,
        initial_weights="random" if order.start == RANDOM else "imagenet",
        parent=None if order.start in (None, IMAGENET, RANDOM) else stored_bundle(work.site, str(order.start)),
        settings=order.settings,
        report=work.report,
    )
    return pipeline.train(RECIPES[order.recipe], dataset, out, run, str(order.version), order.folds)


def run(work: Work) -> dict[str, Any]:
    order, by = TrainingOrder.model_validate(work.arguments), work.started_by or ""
    deadline = time.monotonic() + (order.minutes or math.inf) * 60
    work.report("start", 0)
    dataset = open_dataset(work.site, int(order.dataset))
    bundle = _train(work, order, dataset, deadline)
    version = bundle.manifest.version
    origin = f"Trained on {dataset.name} with the recipe {order.recipe}" + f", from {order.start}" * bool(order.start)
    add_version(work.site, bundle, by=by, origin=origin)
    # It also scores the active version on these cases, which is what shows a candidate to be worse.
    validating = bundle.evidence.cohorts and dataset.split("test")
    validation = start_validation(work.site, version, order.dataset, by=by).id if validating else None
    return {"version": version, "task": bundle.manifest.task, "validation_job": validation}
