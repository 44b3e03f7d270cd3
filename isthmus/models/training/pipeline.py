"""Every recipe's way to a bundle: split, train, export, calibrate, measure, seal."""

import hashlib
import importlib
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from isthmus.models.bundle import Bundle, Manifest, TrainingData, file_digest, seal, write_seen
from isthmus.models.evidence.calibration import Calibration
from isthmus.models.evidence.summary import CohortEvidence, CohortRole, Evidence
from isthmus.models.training import evaluation, parents
from isthmus.models.training.calibrating import Scored, calibrate, cross_fit, restate
from isthmus.models.training.catalogue import Recipe
from isthmus.models.training.dataset import Case, Dataset
from isthmus.models.training.export import export_network
from isthmus.models.training.recipe import Draft
from isthmus.models.training.run import Run, RunError
from isthmus.models.training.splits import assign_folds, complete_splits, patient_groups

CLOSING_SECONDS = 5.0  # Kept back from a time budget for the evidence.
FEWEST_FOLDS = 3
NO_PATIENT_IDS = "The data names no patients, so one may stand on both sides of the split and flatter the evidence."


def _uncalibrated_manifest(draft: Draft, dataset: Dataset, recipe: Recipe, parent: Bundle | None) -> Manifest:
    training = [case for case in dataset.split("train") if case.label in draft.classes]
    evaluation.require_every_class(training, draft.classes, "the train split")
    counts = np.bincount(evaluation.label_indices(training, draft.classes))
    unnamed = TrainingData(name=dataset.name, use="Training and evidence", credit="Not stated", terms="Not stated")
    anonymous = any(case.patient is None for case in training)
    borrowed_data = [
        data.model_copy(update={"use": f"Only for the {name} of {lender.manifest.version}, which this model carries"})
        for name, lender in draft.borrowed.items()
        for data in lender.manifest.training_data
    ]
    inherited_data = parents.inherited_data(parent) if parent else []
    return Manifest(
        task=draft.task,
        version=recipe.name,
        recipe=recipe.name,
        simulated=dataset.about.simulated or bool(parent and parent.manifest.simulated),
        classes=list(draft.classes),
        further_labels=list(draft.further_labels),
        priors=(counts / counts.sum()).tolist(),
        positive_class=draft.positive_class,
        members=dict(draft.members),
        networks={name: network.spec for name, network in draft.networks.items()}
        | {name: lender.manifest.networks[name] for name, lender in draft.borrowed.items()},
        preprocessing=dict(draft.preprocessing),
        calibration=Calibration(scale=1, biases=[0.0] * len(draft.classes)),
        zone_edges=None,
        intended_use=draft.intended_use,
        minimum_age_years=draft.minimum_age_years,
        limits=[*draft.limits, *dataset.about.limits, *[NO_PATIENT_IDS] * anonymous],
        training_data=[*(dataset.about.sources or [unnamed]), *borrowed_data, *inherited_data],
    )


def _signature(recipe: Recipe, dataset: Dataset, run: Run) -> str:
    """Checkpoints belong to one recipe on one set of training cases; with any other they would leak or mislead."""
    cases = sorted((case.fingerprint, case.label, str(case.box)) for case in dataset.split("train"))
    weights: object = run.initial_weights
    if isinstance(weights, Path):
        weights = [file_digest(file) for file in (sorted(weights.glob("*.safetensors")) or [weights]) if file.is_file()]
    chosen = recipe.name, run.seed, run.parent.checksum if run.parent else weights, sorted(run.settings.items())
    return hashlib.sha256(repr((chosen, cases)).encode()).hexdigest()[:16]


def _check_options(recipe: Recipe, run: Run) -> None:
    if run.parent:
        parents.require_fitting(recipe, run.parent.verify())
    if run.initial_weights != "imagenet" and not recipe.pretrained:
        raise RunError(f"The recipe {recipe.name} takes neither --weights nor --random-weights.")
    if run.settings and not recipe.settable:
        raise RunError(f"The recipe {recipe.name} has no settings to change.")


def _train_and_score(
    recipe: Recipe, dataset: Dataset, held_out: Sequence[Case], run: Run
) -> tuple[Bundle, list[Scored]]:
    """An uncalibrated bundle from the `train` split, and what its exported graphs make of `held_out`."""
    checkpoints = run.checkpoints / _signature(recipe, dataset, run)
    folder = checkpoints / "bundle"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    scoring_seconds = min(recipe.seconds_per_case * len(held_out), run.seconds_left / 2)
    training = replace(run, checkpoints=checkpoints, deadline=run.deadline - scoring_seconds)
    torch.manual_seed(run.seed)
    draft: Draft = importlib.import_module(recipe.module).train(dataset, training)

    for name, network in draft.networks.items():
        export_network(network.module, network.input_shapes, folder, name, network.quantised)
    for name, lender in draft.borrowed.items():
        for file in (f"{name}.onnx", f"{name}.safetensors"):
            shutil.copyfile(lender.folder / file, folder / file)
    for name, content in draft.files.items():
        (folder / name).write_bytes(content)
    bundle = seal(folder, _uncalibrated_manifest(draft, dataset, recipe, run.parent), Evidence(cohorts=[]))
    cases = [case for case in held_out if case.label in draft.classes]
    outcomes = evaluation.score_cases(cases, bundle, "evaluate", run.report, device="cpu")
    home = {case.source for case in dataset.cases if case.split == "train" and case.label in draft.classes}
    return bundle, [Scored(case, each, case.source not in home) for case, each in zip(cases, outcomes, strict=True)]


def _affordable_folds(recipe: Recipe, dataset: Dataset, run: Run) -> int:
    """The recipe's own scheme, with fewer folds where the time would leave each too little to learn."""
    folds = len(dataset.cases) if recipe.folds == "leave_one_out" else recipe.folds
    folds = int(min(folds, run.seconds_left / recipe.least_seconds_per_fold - 1))
    return folds if folds >= FEWEST_FOLDS else 1


def _out_of_fold(recipe: Recipe, dataset: Dataset, folds: int, run: Run) -> list[Scored]:
    pool = dataset.split("train")
    fold_by_line = dict(zip((case.line for case in pool), assign_folds(pool, folds), strict=True))
    scored = []
    for fold in range(folds):
        rest = tuple(case for case in dataset.cases if fold_by_line.get(case.line) != fold)
        left_out = [case for case in pool if fold_by_line[case.line] == fold]
        share = run.share(1 / (folds + 1 - fold))
        bundle, outcomes = _train_and_score(recipe, replace(dataset, cases=rest), left_out, share)
        shutil.rmtree(bundle.folder)
        scored += [replace(each, other_hospital=False) for each in outcomes]
        run.report("cross-validate", (fold + 1) / folds, None)
    return scored


def _cohort(scored: Sequence[Scored], manifest: Manifest, method: str = "") -> CohortEvidence:
    cases = [each.case for each in scored]
    name = ", ".join(sorted({case.source for case in cases})) + method
    evaluation.require_every_class(cases, manifest.classes, f"the held-out cases of {name}")
    role: CohortRole = "other_hospital" if scored[0].other_hospital else "same_hospital"
    return evaluation.cohort_evidence(cases, [each.outcome for each in scored], manifest, name, role)


def _with_splits(dataset: Dataset, folds: int, parent: Bundle | None) -> Dataset:
    if all(case.split in ("val", "test") for case in dataset.cases):  # Then `val` has to teach as well.
        cases = (replace(case, split="train") if case.split == "val" else case for case in dataset.cases)
        dataset = replace(dataset, cases=tuple(cases))
    dataset = complete_splits(dataset, needed=("test", "val") if folds == 1 else ())
    evaluation.require_training_cases(dataset)
    return parents.without_known_held_out(dataset, parent, cross_validating=folds > 1) if parent else dataset


def train(recipe: Recipe, dataset: Dataset, out: Path, run: Run, version: str, folds: int | None = None) -> Bundle:
    """Writes the bundle to the new folder `out`. Called again after an interruption, it resumes.

    With one fold, `val` calibrates and `test` is the evidence. With more, out-of-fold scores do both, and the
    model that is kept learns from all folds.
    """
    _check_options(recipe, run)
    run = replace(run, deadline=run.deadline - min(CLOSING_SECONDS, run.seconds_left / 4))
    folds = folds or _affordable_folds(recipe, dataset, run)
    dataset = _with_splits(dataset, folds, run.parent)
    patients = len(patient_groups(dataset.split("train")))
    folds = min(folds, patients)
    out_of_fold = _out_of_fold(recipe, dataset, folds, run) if folds > 1 else []
    bundle, held_out = _train_and_score(recipe, dataset, dataset.split("val") + dataset.split("test"), run)

    val = [each for each in held_out if each.case.split == "val"]
    manifest = calibrate(bundle.manifest, [*val, *out_of_fold]).model_copy(update={"version": version})
    scored = [restate(each, manifest) for each in held_out]
    tested = [each for each in scored if each.case.split == "test"]
    by_hospital = ([each for each in tested if each.other_hospital == other] for other in (False, True))
    cohorts = [_cohort(cohort, manifest) for cohort in by_hospital if cohort]
    if out_of_fold:
        scored += (crossed := cross_fit(bundle.manifest, out_of_fold, val))
        scheme = "leave-one-out" if folds == patients else f"{folds}-fold"
        cohorts.append(_cohort(crossed, manifest, f", {scheme} cross-validation"))

    evaluation.write_scores(bundle.folder, [(each.case, each.outcome) for each in scored], manifest.classes)
    seen = {case.fingerprint for case in dataset.cases if case.split != "test"}
    write_seen(bundle.folder, seen | run.parent.seen() if run.parent else seen)
    seal(bundle.folder, manifest, Evidence(cohorts=cohorts))
    if out.exists():
        out.rmdir()
    shutil.move(bundle.folder, out)
    return Bundle.open(out)
