"""Its settings are fixed beforehand: nothing is tuned, so cross-validation may report every case."""

import numpy as np

from isthmus.models.forest import FOREST, Forest, fit_forest
from isthmus.models.tasks.clinical.features import FEATURES, encode
from isthmus.models.tasks.clinical.opinion import CLINICAL_TASK, MEMBER, Inputs
from isthmus.models.training.dataset import Dataset, DatasetError
from isthmus.models.training.recipe import Draft
from isthmus.models.training.run import Run

POSITIVE = "malignant"
TREES = 200
LEAST_WEIGHT = 0.5  # An opinion needs inputs that carry at least half of what moves the forest.
LEAST_FILLED = 0.25  # A feature that fewer training cases have is left out.
CASES_WEIGHED = 300


def _weights(forest: Forest, rows: np.ndarray) -> np.ndarray:
    """How far each feature moves the forest on its own training cases, as a share of all."""
    sample = rows[np.random.default_rng(0).permutation(len(rows))[:CASES_WEIGHED]]
    moved = np.mean([np.abs(forest.contributions(row)).sum(axis=1) for row in sample], axis=0) + 1e-12
    return moved / moved.sum()


def train(dataset: Dataset, run: Run) -> Draft:
    cases = sorted(dataset.split("train"), key=lambda case: case.fingerprint)
    classes = sorted({case.label for case in cases})
    if len(classes) != 2 or POSITIVE not in classes:
        raise DatasetError(f"Clinical risk needs two labels, {POSITIVE} and one other; got {', '.join(classes)}.")
    rows = np.array([encode(case.labs(), list(FEATURES)) for case in cases])
    kept = np.isfinite(rows).mean(axis=0) >= LEAST_FILLED
    if not kept.any():
        raise DatasetError('No column holds lab values or findings. Name them like "TSH (mIU/L)" or "size_mm".')
    names, rows = np.array(list(FEATURES))[kept].tolist(), rows[:, kept]
    forest = fit_forest(rows, [classes.index(case.label) for case in cases], seed=run.seed, trees=TREES)
    weights = dict(zip(names, _weights(forest, rows).tolist(), strict=True))
    return Draft(
        task=CLINICAL_TASK,
        classes=classes,
        positive_class=POSITIVE,
        networks={},
        members={MEMBER: f"A random forest of {TREES} trees on {', '.join(FEATURES[name].title for name in names)}"},
        preprocessing=Inputs(weights=weights, least_weight=LEAST_WEIGHT).model_dump(),
        intended_use=dataset.about.cohort or f"For adults like those in the data set {dataset.name}.",
        files={FOREST: forest.to_bytes()},
        limits=["The evidence is from cases with the inputs that the data set had. With fewer, the model does worse."],
    )
