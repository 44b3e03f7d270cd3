"""`analyze` and `inspect`: files in, one line each out, with no server."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from isthmus.cli.serve import explaining_setup_errors, opened_site
from isthmus.cli.terminal import AsJson, printable, progress_bars

if TYPE_CHECKING:
    from isthmus.models.bundle import Bundle
    from isthmus.models.inputs.source import Source
    from isthmus.models.results import Inspection, Result

Paths = Annotated[list[Path], typer.Argument(help="Files, folders or zips.", show_default=False, readable=False)]


def _sources(paths: list[Path], *, each_series: bool = False) -> Iterator["Source"]:
    from isthmus.models.inputs.intake import files_under, gather_sources

    with TemporaryDirectory() as scratch:
        sources = gather_sources(files_under(paths), Path(scratch), each_series=each_series)
        if sys.stdout.isatty():  # The lines themselves show the progress.
            yield from sources
            return
        with progress_bars(transient=True) as report:
            for done, source in enumerate(sources):
                report("files", done / len(sources), None)
                yield source


def _site_choices() -> tuple[list["Bundle"], Mapping[str, float]]:
    """The active models and the prevalences of the installation, if there is one. None is made."""
    from isthmus.app.settings import read_settings
    from isthmus.app.storage import Storage
    from isthmus.models.analysis import DEFAULT_PREVALENCE
    from isthmus.models.bundle import shipped_bundles

    if not Storage(read_settings().data_dir).models.is_dir():
        return shipped_bundles(), DEFAULT_PREVALENCE
    from isthmus.app.registry.prevalence import get_prevalence
    from isthmus.app.registry.versions import active_bundles

    with opened_site() as site:
        return list(active_bundles(site).values()), get_prevalence(site)


def _as_line(result: "Result") -> "Result":
    """To a script, "ok" with no probability means that no nodule was found, which only ultrasound can show."""
    from isthmus.models.results import OtherResult

    if isinstance(result, OtherResult) and result.status == "ok" and not result.opinions:
        reason = f"This is no ultrasound scan: it was read as {result.kind}. {result.unanswered[0].reason}"
        return result.model_copy(update={"status": "refused", "reason": reason})
    return result


def _answers(result: "Result") -> Iterator[str]:
    """A question without a model is mentioned only if the user asked it."""
    from isthmus.models.evidence.wording import percent
    from isthmus.models.tasks.catalogue import TASKS

    for each in result.opinions:
        ranked = sorted(each.probabilities.items(), key=lambda pair: -pair[1])
        shares = [f"{name} {percent(p)}" for name, p in ranked] + [f"{each.zone} zone"] * bool(each.zone)
        yield f"{TASKS[each.task].question} {', '.join(shares)} ({each.model}{', SIMULATED' * each.simulated})"
    for silent in result.unanswered:
        if silent.model or TASKS[silent.task].on_request:
            yield f"{TASKS[silent.task].question} {silent.reason}"


def _print(line: "Inspection", as_json: bool, answers: Iterable[str] = ()) -> None:
    if as_json:
        typer.echo(line.model_dump_json())
        return
    first, *more = [*line.in_words(), *answers] if line.status == "ok" else [f"{line.status}. {line.reason}"]
    typer.echo("\n  ".join(map(printable, [f"{line.file}: {first}", *more])))


def analyze(
    paths: Paths,
    as_json: AsJson = False,
    model: Annotated[
        list[Path] | None, typer.Option(help="A bundle to use instead of the active one for its task.")
    ] = None,
    prevalence: Annotated[
        float | None,
        typer.Option(min=0.001, max=0.999, help="The share of nodules that are cancer. [default: the site's, or 0.1]"),
    ] = None,
    ask: Annotated[
        list[str] | None, typer.Option(metavar="TASK", help="Also ask a question that runs on request: subtype.")
    ] = None,
) -> None:
    """Give an opinion on each file, with no server."""
    from isthmus.models.analysis import analyse
    from isthmus.models.bundle import Bundle
    from isthmus.models.request import Request
    from isthmus.models.results import NODULE_TASK
    from isthmus.models.runtime import load_model
    from isthmus.models.tasks.catalogue import TASKS

    on_request = [task.name for task in TASKS.values() if task.on_request]
    if not set(ask or ()) <= set(on_request):
        raise typer.BadParameter(f"Choose from {', '.join(on_request)}; the others always run.", param_hint="--ask")
    with explaining_setup_errors():
        active, prevalences = _site_choices()
        bundles = {each.manifest.task: each for each in (*active, *map(Bundle.open, model or ()))}
        models = {task: load_model(bundle) for task, bundle in bundles.items()}
    prevalences = {**prevalences, **({NODULE_TASK: prevalence} if prevalence else {})}
    for source in _sources(paths):
        result = analyse(source, models, Request(options={"tasks": [*(ask or ())]})).at_prevalence(prevalences)
        _print(_as_line(result) if as_json else result, as_json, _answers(result))
    if not as_json:
        typer.echo("For research use; not a cleared medical device.", err=True)


def inspect(paths: Paths, as_json: AsJson = False) -> None:
    """Show what is read from each file or MRI series."""
    from isthmus.models import analysis

    for source in _sources(paths, each_series=True):
        _print(analysis.inspect(source), as_json)
