"""Every recipe's way to a bundle: split, train, export, calibrate on `val`, measure on `test`, seal."""

import hashlib
import importlib
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from isthmus.models.bundle import Bundle, Manifest, TrainingData, seal
from isthmus.models.evidence.calibration import Calibration, fit_calibration
from isthmus.models.evidence.cohort import Outcome
from isthmus.models.evidence.summary import Evidence
from isthmus.models.evidence.zones import choose_zone_edges
from isthmus.models.runtime import load_model
from isthmus.models.training import evaluation
from isthmus.models.training.catalogue import Recipe
from isthmus.models.training.dataset import Case, Dataset, DatasetError
from isthmus.models.training.export import export_network
from isthmus.models.training.recipe import Draft
from isthmus.models.training.run import Run
from isthmus.models.training.splits import complete_splits

# The shares of each class that a zone edge may leave on its wrong side: (training hospital, other hospital).
# The low edge aims under its promise of 10% elsewhere, because it is set on few cases.
POSITIVES_IN_LOW_ZONE = (0.025, 0.07)
NEGATIVES_IN_HIGH_ZONE = (0.10, 0.15)
# Kept back from a time budget for all that follows training.
CLOSING_SECONDS, CLOSING_SECONDS_PER_CASE = 8.0, 0.03


def _uncalibrated_manifest(draft: Draft, dataset: Dataset, recipe: Recipe, version: str) -> Manifest:
    training = [case for case in dataset.split("train") if case.label in draft.classes]
    counts = np.bincount(evaluation.label_indices(training, draft.classes))
    unnamed = TrainingData(name=dataset.name, use="Training and evidence", credit="Not stated", terms="Not stated")
    limits = [*draft.limits, *dataset.about.limits]
    if any(case.patient is None for case in training):
        limits.append(
            "The data names no patients, so one may stand on both sides of the split and flatter the evidence."
        )
    return Manifest(
        task=draft.task,
        version=version,
        recipe=recipe.name,
        simulated=dataset.about.simulated,
        classes=list(draft.classes),
        further_labels=list(draft.further_labels),
        priors=(counts / counts.sum()).tolist(),
        positive_class=draft.positive_class,
        members=dict(draft.members),
        networks={name: network.spec for name, network in draft.networks.items()},
        preprocessing=dict(draft.preprocessing),
        calibration=Calibration(scale=1, biases=[0.0] * len(draft.classes)),
        zone_edges=None,
        intended_use=draft.intended_use,
        minimum_age_years=draft.minimum_age_years,
        limits=limits,
        training_data=dataset.about.sources or [unnamed],
    )


def _logits(outcome: Outcome) -> np.ndarray:
    """Of an outcome from the uncalibrated model."""
    return np.log(np.clip(np.asarray(outcome.probabilities), 1e-300, None))


def _calibrated(manifest: Manifest, scored: Sequence[tuple[Case, Outcome]], home: set[str]) -> Manifest:
    judged = [(case, outcome) for case, outcome in scored if case.split == "val" and outcome.status == "ok"]
    cases = [case for case, _ in judged]
    if {case.label for case in cases} != set(manifest.classes):
        raise DatasetError(
            "The trained model gave too few opinions on the val split to be calibrated. "
            "Give it more time or more cases."
        )
    labels = evaluation.label_indices(cases, manifest.classes)
    logits = np.array([_logits(outcome) for _, outcome in judged])
    abroad = np.array([case.source not in home for case in cases], dtype=int)
    calibration = fit_calibration(logits, labels, priors=np.array(manifest.priors), cohorts=abroad)

    edges = None
    if manifest.positive_class:
        index, places = manifest.classes.index(manifest.positive_class), np.unique(abroad)
        p_positive = calibration.probabilities(logits)[:, index]
        edges = choose_zone_edges(
            [(labels[abroad == place] == index, p_positive[abroad == place]) for place in places],
            positives_in_low=[POSITIVES_IN_LOW_ZONE[place] for place in places],
            negatives_in_high=[NEGATIVES_IN_HIGH_ZONE[place] for place in places],
        )
    return manifest.model_copy(update={"calibration": calibration, "zone_edges": edges})


def _evidence(manifest: Manifest, scored: Sequence[tuple[Case, Outcome]], home: set[str]) -> Evidence:
    tested = [(case, outcome) for case, outcome in scored if case.split == "test"]
    cohorts = []
    for at_home in (True, False):
        if cohort := [pair for pair in tested if (pair[0].source in home) == at_home]:
            cases, outcomes = zip(*cohort, strict=True)
            name = ", ".join(sorted({case.source for case in cases}))
            evaluation.require_every_class(cases, manifest.classes, f"the test split of {name}")
            role = "same_hospital" if at_home else "other_hospital"
            cohorts.append(evaluation.cohort_evidence(cases, outcomes, manifest, name, role))  # type: ignore[arg-type]
    return Evidence(cohorts=cohorts)


def _make_bundle(draft: Draft, manifest: Manifest, dataset: Dataset, folder: Path, run: Run) -> None:
    for name, network in draft.networks.items():
        export_network(network.module, network.input_shapes, folder, name)
    model = load_model(seal(folder, manifest, Evidence(cohorts=[])), device="cpu")
    labelled = [case for case in dataset.cases if case.label in manifest.classes]
    held_out = [case for case in labelled if case.split != "train"]
    home = {case.source for case in labelled if case.split == "train"}
    scored = list(zip(held_out, evaluation.score_cases(held_out, model, "evaluate", run.report), strict=True))

    manifest = _calibrated(manifest, scored, home)
    for index, (case, outcome) in enumerate(scored):
        if outcome.status == "ok":
            probabilities = manifest.calibration.probabilities(_logits(outcome)).tolist()
            scored[index] = case, replace(outcome, probabilities=probabilities)
    evaluation.write_scores(folder, scored, manifest.classes)
    seen = sorted({case.fingerprint for case in dataset.cases if case.split != "test"})
    (folder / evaluation.SEEN).write_text("\n".join(seen) + "\n")
    seal(folder, manifest, _evidence(manifest, scored, home))


def _signature(recipe: Recipe, dataset: Dataset, seed: int) -> str:
    """Checkpoints belong to one recipe on one set of training cases; with any other they would leak or mislead."""
    cases = sorted((case.fingerprint, case.label, str(case.box)) for case in dataset.split("train"))
    return hashlib.sha256(repr((recipe.name, seed, cases)).encode()).hexdigest()[:16]


def train(recipe: Recipe, dataset: Dataset, out: Path, run: Run, version: str) -> Bundle:
    """Writes the bundle to the new folder `out`. Called again after an interruption, it resumes."""
    dataset = complete_splits(dataset)
    held_out = len(dataset.cases) - len(dataset.split("train"))
    closing = min(CLOSING_SECONDS + CLOSING_SECONDS_PER_CASE * held_out, run.seconds_left / 2)
    checkpoints = run.checkpoints / _signature(recipe, dataset, run.seed)
    checkpoints.mkdir(parents=True, exist_ok=True)
    training = replace(run, checkpoints=checkpoints, deadline=run.deadline - closing)
    draft = importlib.import_module(recipe.module).train(dataset, training)

    staged = checkpoints / "bundle"
    shutil.rmtree(staged, ignore_errors=True)
    staged.mkdir()
    _make_bundle(draft, _uncalibrated_manifest(draft, dataset, recipe, version), dataset, staged, run)
    if out.exists():
        out.rmdir()
    shutil.move(staged, out)
    return Bundle.open(out)
