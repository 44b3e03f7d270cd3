"""`analyze` and `inspect`: files in, one line each out, with no server."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from isthmus.cli.terminal import AsJson, plain_errors, printable, progress_bars

if TYPE_CHECKING:
    from isthmus.models.inputs.source import Source
    from isthmus.models.results import Inspection

Paths = Annotated[list[Path], typer.Argument(help="Files, folders or zips.", show_default=False, readable=False)]


def _sources(paths: list[Path]) -> Iterator["Source"]:
    from isthmus.models.inputs.intake import files_under, gather_sources

    with TemporaryDirectory() as scratch:
        sources = gather_sources(files_under(paths), Path(scratch))
        if sys.stdout.isatty():  # The lines themselves show the progress.
            yield from sources
            return
        with progress_bars(transient=True) as report:
            for done, source in enumerate(sources):
                report("files", done / len(sources), None)
                yield source


def _print(line: "Inspection", as_json: bool) -> None:
    if as_json:
        typer.echo(line.model_dump_json())
        return
    first, *more = line.in_words() if line.status == "ok" else [f"{line.status}. {line.reason}"]
    typer.echo("\n  ".join(map(printable, [f"{line.file}: {first}", *more])))


def analyze(
    paths: Paths,
    as_json: AsJson = False,
    model: Annotated[
        list[Path] | None, typer.Option(help="A bundle to use instead of the shipped one for its task.")
    ] = None,
    prevalence: Annotated[
        float | None,
        typer.Option(min=0.001, max=0.999, help="The share of nodules that are cancer. [default: 0.1]"),
    ] = None,
) -> None:
    """Give an opinion on each file, with no server."""
    from isthmus.models.analysis import DEFAULT_PREVALENCE, analyse
    from isthmus.models.bundle import Bundle, BundleError, shipped_bundles
    from isthmus.models.request import Request
    from isthmus.models.results import NODULE_TASK
    from isthmus.models.runtime import load_model

    with plain_errors(BundleError):
        bundles = {each.manifest.task: each for each in (*shipped_bundles(), *map(Bundle.open, model or ()))}
        models = {task: load_model(bundle) for task, bundle in bundles.items()}
    prevalences = {**DEFAULT_PREVALENCE, **({NODULE_TASK: prevalence} if prevalence else {})}
    for source in _sources(paths):
        _print(analyse(source, models, Request()).at_prevalence(prevalences), as_json)
    if not as_json:
        typer.echo("For research use; not a cleared medical device.", err=True)


def inspect(paths: Paths, as_json: AsJson = False) -> None:
    """Show what is read from each file."""
    from isthmus.models import analysis

    for source in _sources(paths):
        _print(analysis.inspect(source), as_json)
