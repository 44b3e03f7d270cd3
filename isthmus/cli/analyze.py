"""`analyze` and `inspect`: files in, one line each out, with no server."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated
from zipfile import is_zipfile

import typer

from isthmus.cli.serve import explaining_setup_errors, opened_site
from isthmus.cli.terminal import AsJson, printable, progress_bars
from isthmus.models.inputs.source import ULTRASOUND, Source

if TYPE_CHECKING:
    from isthmus.models.bundle import Bundle
    from isthmus.models.results import Inspection, Result
    from isthmus.models.runtime import Model

Paths = Annotated[list[Path], typer.Argument(help="Files, folders or zips.", show_default=False, readable=False)]


@contextmanager
def _gathered(paths: list[Path], *, each_series: bool = False) -> Iterator[list[Source]]:
    from isthmus.models.inputs.intake import files_under, gather_sources

    with TemporaryDirectory() as scratch:
        yield gather_sources(files_under(paths), Path(scratch), each_series=each_series)


def _with_progress[Line](lines: Iterable[Line], count: int) -> Iterator[Line]:
    if sys.stdout.isatty() or not sys.stderr.isatty():  # The lines themselves show it, or nobody would see it.
        yield from lines
        return
    with progress_bars(transient=True) as report:
        report("files", 0, None)
        for done, line in enumerate(lines, 1):
            yield line
            report("files", done / count, None)


def _load(bundles: Iterable[Bundle], *, one_file: bool) -> dict[str, Model]:
    """By task. Ultrasound files take a core each, unless there is only one."""
    from isthmus.models.runtime import load_model
    from isthmus.models.tasks.catalogue import TASKS

    own_core = {task.name: 1 for task in TASKS.values() if task.kind == ULTRASOUND and not one_file}
    return {each.manifest.task: load_model(each, threads=own_core.get(each.manifest.task)) for each in bundles}


def _results(sources: list[Source], analyse: Callable[[Source], Result]) -> Generator[Result]:
    """In order. Slides and MRI exams take too much memory to run beside others."""
    import cv2

    from isthmus.models.parallel import MOST_AT_ONCE, inputs_at_once, map_in_order
    from isthmus.models.runtime import best_device

    # A GPU gets the most whatever the cores, to fill its batches.
    threads = MOST_AT_ONCE if best_device() == "cuda" else inputs_at_once(ULTRASOUND)
    for kind, run in groupby(sources, lambda source: source.kind or ULTRASOUND):
        cv2.setNumThreads(1 if kind == ULTRASOUND else -1)  # Its own threads would only compete. -1 is its default.
        over = partial(map_in_order, threads=threads) if kind == ULTRASOUND else map
        yield from over(analyse, run)


def _site_choices() -> tuple[list[Bundle], Mapping[str, float]]:
    """The active models and the prevalences of the installation, if there is one. None is made."""
    from isthmus.app.settings import read_settings
    from isthmus.app.storage import Storage
    from isthmus.models.bundle import shipped_bundles

    if not Storage(read_settings().data_dir).models.is_dir():
        return shipped_bundles(), {}
    from isthmus.app.registry.prevalence import get_prevalence
    from isthmus.app.registry.versions import active_bundles

    with opened_site() as site:
        return list(active_bundles(site).values()), get_prevalence(site)


def _as_line(result: Result) -> Result:
    """To a script, "ok" with no probability means that no nodule was found, which only ultrasound can show."""
    from isthmus.models.results import OtherResult

    if isinstance(result, OtherResult) and result.status == "ok" and not result.opinions:
        reason = f"This is no ultrasound scan: it was read as {result.kind}. {result.unanswered[0].reason}"
        return result.model_copy(update={"status": "refused", "reason": reason})
    return result


def _answers(result: Result) -> Iterator[str]:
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


def _print(line: Inspection, as_json: bool, answers: Iterable[str] = ()) -> None:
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
    from isthmus.models.bundle import Bundle
    from isthmus.models.results import NODULE_TASK
    from isthmus.models.tasks.catalogue import TASKS

    on_request = [task.name for task in TASKS.values() if task.on_request]
    if not set(ask or ()) <= set(on_request):
        raise typer.BadParameter(f"Choose from {', '.join(on_request)}; the others always run.", param_hint="--ask")
    with explaining_setup_errors(), ThreadPoolExecutor(1) as background:
        active, chosen = _site_choices()
        bundles = {each.manifest.task: each for each in (*active, *map(Bundle.open, model or ()))}
        one_file = len(paths) == 1 and paths[0].is_file() and not is_zipfile(paths[0])
        # The networks load on another core, while this one imports the readers and sorts the files.
        loading = background.submit(_load, bundles.values(), one_file=one_file)
        from isthmus.models.analysis import DEFAULT_PREVALENCE, analyse
        from isthmus.models.request import Request

        prevalences = {**DEFAULT_PREVALENCE, **chosen, **({NODULE_TASK: prevalence} if prevalence else {})}
        request = Request(options={"tasks": [*(ask or ())]})
        with _gathered(paths) as sources:
            models = loading.result()
            with closing(_results(sources, lambda source: analyse(source, models, request))) as results:
                for each in _with_progress(results, len(sources)):
                    result = each.at_prevalence(prevalences)
                    _print(_as_line(result) if as_json else result, as_json, _answers(result))
    if not as_json:
        typer.echo("For research use; not a cleared medical device.", err=True)


def inspect(paths: Paths, as_json: AsJson = False) -> None:
    """Show what is read from each file or MRI series."""
    from isthmus.models import analysis

    with _gathered(paths, each_series=True) as sources:
        for line in _with_progress(map(analysis.inspect, sources), len(sources)):
            _print(line, as_json)
