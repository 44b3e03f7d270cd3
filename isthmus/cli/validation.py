"""The commands under `isthmus models` that validate, compare and recalibrate."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from isthmus.cli.audit import audit
from isthmus.cli.chores import run_here
from isthmus.cli.serve import opened_site
from isthmus.cli.terminal import AsJson, print_table, printable

if TYPE_CHECKING:
    from isthmus.app.validation.views import ValidationView
    from isthmus.models.validation.comparison import Comparison

COMMAND_LINE = "command line"
Version = Annotated[str, typer.Argument(help="See `isthmus models list`.")]
DatasetName = Annotated[str, typer.Argument(help="A data set's name or id; see `isthmus models datasets list`.")]


def _print_validation(view: ValidationView, as_json: bool) -> None:
    if as_json:
        typer.echo(view.model_dump_json())
        return
    auc = view.auc
    typer.echo(f"AUC {auc.value:.3f} (95% interval {auc.low:.3f} to {auc.high:.3f}) on {view.cases} cases.")
    lines = (
        [printable(name), *map(str, (*called, each.refused, each.not_found))]
        for (name, each), called in zip(view.cohort.classes.items(), view.cohort.confusion, strict=True)
    )
    called = (printable(f"Called {name}") for name in view.cohort.classes)
    print_table(["True class", *called, "Refused", "Nothing found"], lines)
    typer.echo(f"Left out: {view.findings.left_out.seen} cases of patients who trained or calibrated {view.version}.")
    typer.echo(f"Curves, scanners and errors are on the page /admin/validations/{view.id}")


def validate(
    version: Version,
    dataset: DatasetName,
    local: Annotated[
        bool | None,
        typer.Option("--local/--elsewhere", help="Where the cases come from. [default: as before, or else local]"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure a version on a data set's cases that it has never seen, and the active version beside it."""
    from isthmus.app.validation.reading import get_validation
    from isthmus.app.validation.starting import start_validation

    with opened_site() as site:
        result = run_here(site, start_validation(site, version, dataset, local=local, by=COMMAND_LINE))
        audit(site, "changed", "Validate model", version=version)
        _print_validation(get_validation(site, result["validation_id"]), as_json)
    if cause := result.get("not_compared"):
        typer.echo(printable(f"The active version could not be scored on these cases. {cause}"), err=True)


def validations(as_json: AsJson = False) -> None:
    """List the validations, newest first."""
    from isthmus.app.validation.reading import list_validations

    with opened_site() as site:
        found = list_validations(site)
    if as_json:
        typer.echo(json.dumps([each.model_dump(mode="json") for each in found]))
        return
    lines = (
        [each.version, printable(each.dataset_name), "local" * each.local, str(each.cases), f"{each.auc.value:.3f}"]
        for each in found
    )
    print_table(["Version", "Data set", "From", "Cases", "AUC"], lines)


def recalibrate(
    version: Version,
    dataset: DatasetName,
    name: Annotated[str | None, typer.Option(help="The new version's. [default: VERSION-local-N]")] = None,
) -> None:
    """Fit a version's probabilities and zone edges to a data set. Prints the new candidate's name."""
    from isthmus.app.datasets.reading import find_dataset
    from isthmus.app.validation.reading import list_validations
    from isthmus.app.validation.starting import start_recalibration, start_validation

    with opened_site() as site:
        dataset_id = find_dataset(site, dataset).id
        earlier = next((each.id for each in list_validations(site, version) if each.dataset_id == dataset_id), None)
        source = (
            earlier or run_here(site, start_validation(site, version, dataset_id, by=COMMAND_LINE))["validation_id"]
        )
        made = run_here(site, start_recalibration(site, source, name, by=COMMAND_LINE))["version"]
        audit(site, "changed", "Recalibrate model", version=made)
    typer.echo(made)


def _in_words(comparison: Comparison) -> Iterator[str]:
    from isthmus.app.wording import p_value

    auc, change = comparison.auc, comparison.auc.difference
    yield f"{comparison.name}: {sum(comparison.cases.values())} cases that neither has seen"
    for side, value in ((comparison.first, auc.first), (comparison.second, auc.second)):
        yield f"  {side.version}: AUC {value:.3f}, Brier score {side.brier:.3f}"
    yield f"  difference {change.value:+.3f} ({change.low:+.3f} to {change.high:+.3f}), DeLong's {p_value(auc.p_value)}"
    yield f"  {comparison.changed} cases differ in their zone or class"


def compare(first: Version, second: Version, as_json: AsJson = False) -> None:
    """Compare two versions on the held-out cases that both have scored."""
    from isthmus.app.validation.reading import compare_versions

    with opened_site() as site:
        found = compare_versions(site, first, second)
    if as_json:
        typer.echo(json.dumps([each.model_dump(mode="json") for each in found]))
        return
    lines = [printable(line) for each in found for line in _in_words(each)]
    typer.echo("\n".join(lines) or "They have no held-out cases in common. Validate both on one data set.")


COMMANDS = (validate, validations, compare, recalibrate)
