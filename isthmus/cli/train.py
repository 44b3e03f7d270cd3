"""`recipes`, `train` and `evaluate`."""

import importlib.util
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
from isthmus.models.training.catalogue import RECIPES
from isthmus.models.training.run import InitialWeights, Run, RunError

if TYPE_CHECKING:
    from isthmus.models.evidence.summary import CohortEvidence, Estimate

DatasetFolder = Annotated[Path, typer.Argument(help="A folder with labels.csv.", exists=True, file_okay=False)]


def _with_interval(estimate: "Estimate") -> str:
    return f"{estimate.value:.3f} ({estimate.low:.3f} to {estimate.high:.3f})"


def _in_words(cohort: "CohortEvidence") -> Iterator[str]:
    yield f"{cohort.name}: AUC {_with_interval(cohort.auc)} on {cohort.n} cases, with 95% intervals"
    for name, each in cohort.classes.items():
        yield f"  {name}: {each.cases} cases, {each.refused} refused, {each.not_found} with nothing found"
    for zone, inside in cohort.zones.items():
        shares = f"{inside.of_positives.value:.1%} of positive and {inside.of_negatives.value:.1%} of negative cases"
        yield f"  {zone} zone: {shares}"
    for name, measure in cohort.measures.items():
        yield f"  {name.replace('_', ' ')}: {_with_interval(measure)}"


def _print_cohort(cohort: "CohortEvidence") -> None:
    typer.echo("\n".join(map(printable, _in_words(cohort))))


def _settings(assignments: list[str]) -> dict[str, object]:
    """A value with commas, such as 96,64, is a list."""
    if odd := next((each for each in assignments if "=" not in each), None):
        raise typer.BadParameter(f"Write NAME=VALUE; got {odd}.", param_hint="--set")
    pairs = (each.split("=", 1) for each in assignments)
    return {
        name.strip().lower().replace("-", "_"): value.split(",") if "," in value else value.strip()
        for name, value in pairs
    }


def recipes(as_json: AsJson = False) -> None:
    """List the ways of training a model."""
    if as_json:
        typer.echo(json.dumps([{"name": each.name, "summary": each.summary} for each in RECIPES.values()]))
    else:
        typer.echo("\n".join(f"{each.name:16}{each.summary}" for each in RECIPES.values()))


def train(
    recipe: Annotated[str, typer.Argument(help="See `isthmus recipes`.")],
    dataset: DatasetFolder,
    out: Annotated[Path, typer.Option(help="The new bundle's folder.", file_okay=False, resolve_path=True)],
    minutes: Annotated[float | None, typer.Option(min=0.01, help="Shorten training to end in this time.")] = None,
    version: Annotated[str | None, typer.Option(help="The model's name. [default: recipe, date and time]")] = None,
    folds: Annotated[
        int | None, typer.Option(min=1, help="Cross-validate; 1 holds out one set. [default: the recipe's scheme]")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    weights: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Take the ImageNet weights from this file.")
    ] = None,
    random_weights: Annotated[bool, typer.Option("--random-weights", help="Start without ImageNet weights.")] = False,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change one of the recipe's settings.")
    ] = None,
) -> None:
    """Train, calibrate and evaluate a model, and write its bundle. Run it again to resume."""
    deadline = time.monotonic() + (minutes or math.inf) * 60
    from isthmus.models.bundle import NAME_PATTERN
    from isthmus.models.training.dataset import DatasetError, read_dataset

    if recipe not in RECIPES:
        raise typer.BadParameter(f"Choose one of {', '.join(RECIPES)}.", param_hint="RECIPE")
    if out.exists() and any(out.iterdir()):
        raise typer.BadParameter("This folder is not empty, and nothing is overwritten.", param_hint="--out")
    if version and not re.fullmatch(NAME_PATTERN, version):
        raise typer.BadParameter("Use small letters, digits, dots and dashes.", param_hint="--version")
    if weights and random_weights:
        raise typer.BadParameter("Choose either this or --weights.", param_hint="--random-weights")
    initial: InitialWeights = weights or ("random" if random_weights else "imagenet")
    settings = _settings(assignments or [])
    with plain_errors(DatasetError, RunError, ModuleNotFoundError):
        if not all(map(importlib.util.find_spec, ("torch", "timm", "onnx"))):
            raise ModuleNotFoundError('Training needs torch. Run `make setup`, or install the extra "train".')
        cases = read_dataset(dataset)
        from isthmus.models.training import pipeline

        checkpoints = out.with_name(f"{out.name}.checkpoints")
        with progress_bars() as report:
            run = Run(
                checkpoints=checkpoints,
                deadline=deadline,
                seed=seed,
                initial_weights=initial,
                settings=settings,
                report=report,
            )
            name = version or f"{recipe}-{time.strftime('%Y%m%d-%H%M%S')}"
            bundle = pipeline.train(RECIPES[recipe], cases, out, run, name, folds)
    shutil.rmtree(checkpoints)
    typer.echo(f"Wrote {bundle.manifest.version} to {out}")
    for cohort in bundle.evidence.cohorts:
        _print_cohort(cohort)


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
