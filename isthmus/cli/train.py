"""`recipes`, `train` and `evaluate`."""

import json
import math
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from isthmus.cli.terminal import AsJson, plain_errors, printable, progress_bars
from isthmus.models.training.catalogue import NEEDS_TORCH, RECIPES, can_train
from isthmus.models.training.run import InitialWeights, Run, RunError, parse_settings

if TYPE_CHECKING:
    from isthmus.models.bundle import Bundle
    from isthmus.models.evidence.summary import CohortEvidence, Estimate

DatasetFolder = Annotated[Path, typer.Argument(help="A folder with labels.csv.", exists=True, file_okay=False)]
RecipeName = Annotated[str, typer.Argument(help="See `isthmus recipes`.")]
Minutes = Annotated[float | None, typer.Option(min=0.01, help="Shorten training to end in this time.")]
Version = Annotated[str | None, typer.Option(help="The model's name. [default: recipe, date and time]")]
Folds = Annotated[int | None, typer.Option(min=1, help="Cross-validate; 1 holds out one set. [default: the recipe's]")]
Seed = Annotated[int, typer.Option(min=0)]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change one of the recipe's settings.")
]


def _with_interval(estimate: Estimate) -> str:
    return f"{estimate.value:.3f} ({estimate.low:.3f} to {estimate.high:.3f})"


def _in_words(cohort: CohortEvidence) -> Iterator[str]:
    yield f"{cohort.name}: AUC {_with_interval(cohort.auc)} on {cohort.n} cases, with 95% intervals"
    for name, each in cohort.classes.items():
        yield f"  {name}: {each.cases} cases, {each.refused} refused, {each.not_found} with nothing found"
    for zone, inside in cohort.zones.items():
        shares = f"{inside.of_positives.value:.1%} of positive and {inside.of_negatives.value:.1%} of negative cases"
        yield f"  {zone} zone: {shares}"
    for name, measure in cohort.measures.items():
        yield f"  {name.replace('_', ' ')}: {_with_interval(measure)}"


def _print_cohort(cohort: CohortEvidence) -> None:
    typer.echo("\n".join(map(printable, _in_words(cohort))))


def settings_of(assignments: list[str] | None) -> dict[str, object]:
    try:
        return parse_settings(assignments or [])
    except RunError as error:
        raise typer.BadParameter(str(error), param_hint="--set") from None


def evidence_in_words(bundle: Bundle) -> str:
    lines = [printable(line) for cohort in bundle.evidence.cohorts for line in _in_words(cohort)]
    return "\n".join(lines) or "It has no evidence yet, since its parent had seen these cases. Measure it on others."


def recipes(as_json: AsJson = False) -> None:
    """List the ways of training a model."""
    if as_json:
        typer.echo(json.dumps([{"name": each.name, "summary": each.summary} for each in RECIPES.values()]))
    else:
        typer.echo("\n".join(f"{each.name:16}{each.summary}" for each in RECIPES.values()))


def train(
    recipe: RecipeName,
    dataset: DatasetFolder,
    out: Annotated[Path, typer.Option(help="The new bundle's folder.", file_okay=False, resolve_path=True)],
    minutes: Minutes = None,
    version: Version = None,
    folds: Folds = None,
    seed: Seed = 0,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="BUNDLE|imagenet|random",
            help="A bundle to fine-tune, or other initial weights. [default: for `nodule`, the shipped model]",
        ),
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(exists=True, help="Take the pretrained weights from this file or folder.")
    ] = None,
    random_weights: Annotated[bool, typer.Option("--random-weights", help="Start without pretrained weights.")] = False,
    assignments: Assignments = None,
) -> None:
    """Train, calibrate and evaluate a model, and write its bundle. Run it again to resume."""
    deadline = time.monotonic() + (minutes or math.inf) * 60
    from isthmus.models.bundle import NAME_PATTERN, Bundle, BundleError
    from isthmus.models.training.dataset import DatasetError, read_dataset
    from isthmus.models.training.parents import shipped_parent

    if recipe not in RECIPES:
        raise typer.BadParameter(f"Choose one of {', '.join(RECIPES)}.", param_hint="RECIPE")
    if out.exists() and any(out.iterdir()):
        raise typer.BadParameter("This folder is not empty, and nothing is overwritten.", param_hint="--out")
    if version and not re.fullmatch(NAME_PATTERN, version):
        raise typer.BadParameter("Use small letters, digits, dots and dashes.", param_hint="--version")
    if start == "random":
        start, random_weights = None, True
    if weights and random_weights:
        raise typer.BadParameter("Choose either this or --weights.", param_hint="--random-weights")
    if start and (random_weights or (weights and start != "imagenet")):
        raise typer.BadParameter("Choose either this or the option for weights.", param_hint="--from")
    initial: InitialWeights = weights or ("random" if random_weights else "imagenet")
    settings = settings_of(assignments)
    with plain_errors(BundleError, DatasetError, RunError):
        if not can_train():
            raise RunError(NEEDS_TORCH)
        parent = shipped_parent(RECIPES[recipe]) if not (start or weights or random_weights) else None
        if start and start != "imagenet":
            parent = Bundle.open(Path(start))
        cases = read_dataset(dataset)
        from isthmus.models.training import pipeline

        checkpoints = out.with_name(f"{out.name}.checkpoints")
        with progress_bars() as report:
            run = Run(
                checkpoints=checkpoints,
                deadline=deadline,
                seed=seed,
                initial_weights=initial,
                parent=parent,
                settings=settings,
                report=report,
            )
            name = version or RECIPES[recipe].new_version()
            bundle = pipeline.train(RECIPES[recipe], cases, out, run, name, folds)
    shutil.rmtree(checkpoints)
    typer.echo(f"Wrote {bundle.manifest.version} to {out}")
    typer.echo(evidence_in_words(bundle))


def evaluate(
    bundle: Annotated[Path, typer.Argument(help="A bundle's folder.", exists=True, file_okay=False)],
    dataset: DatasetFolder,
    as_json: AsJson = False,
    split: Annotated[
        Literal["train", "val", "test"] | None, typer.Option(help="[default: test, or all cases without one]")
    ] = None,
) -> None:
    """Measure a model on labelled cases that it has never seen."""
    from isthmus.models.bundle import Bundle, BundleError
    from isthmus.models.training import evaluation
    from isthmus.models.training.dataset import DatasetError, read_dataset

    with plain_errors(BundleError, DatasetError), progress_bars(transient=True) as report:
        opened = Bundle.open(bundle)
        cohort, left_out = evaluation.evaluate(opened, read_dataset(dataset), split, report)
    if as_json:
        auc, manifest = cohort.auc, opened.manifest
        headline = {"auc": auc.value, "auc_ci": [auc.low, auc.high], "n": cohort.n, "left_out": left_out}
        details = cohort.model_dump(include={"name", "brier", "classes", "confusion", "zones", "edges", "measures"})
        typer.echo(json.dumps(headline | {"model": manifest.version, "simulated": manifest.simulated} | details))
        return
    _print_cohort(cohort)
    if left_out:
        typer.echo(f"Left out: {left_out} cases that trained or calibrated this model.")
