"""`isthmus models monitor`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from isthmus.cli.serve import opened_site
from isthmus.cli.terminal import AsJson, print_table, printable

if TYPE_CHECKING:
    from isthmus.app.monitoring.overview import Overview

Section = tuple[str, Iterable[Iterable[object]]]


def _cell(value: object) -> str:
    from isthmus.models.evidence.summary import Estimate

    if isinstance(value, Estimate):
        return f"{value.value:.2f} ({value.low:.2f} to {value.high:.2f})"
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else printable(str(value))


def _sections(figures: Overview) -> Iterator[Section]:
    """Each with its headings, between commas."""
    volume = figures.volume
    counts = {"cases": volume.cases, **volume.inputs, "unreadable": volume.unreadable, "failed": volume.failed_jobs}
    yield f"Since {figures.first_day},Count", counts.items()
    yield (
        "Refusals,Scanner,Inputs,Refused,Share",
        ((each.task, each.scanner, each.asked, each.refused, each.share) for each in figures.refusals),
    )
    yield (
        "Drift,Scanner,Cases,Median,Earlier median,Finding",
        ((d.model, d.scanner, d.recent.cases, d.recent.median, d.earlier.median, d.drift) for d in figures.drift),
    )
    yield (
        "Own reads,Count,Agreed,Kappa",
        (("blind" if each.blind else "not blind", each.reads, each.agreed, each.kappa) for each in figures.agreement),
    )
    yield (
        "Queue,Waiting,Running,Longest wait (s),Workers",
        ((each.lane, each.queued, each.running, each.oldest_wait_seconds, each.workers) for each in figures.queues),
    )
    yield (
        "Outcomes (all time),Cancers,Others,Sensitivity,Specificity,AUC",
        (
            (p.model, sum(p.positives.values()), sum(p.negatives.values()), p.sensitivity, p.specificity, p.auc)
            for p in figures.performance
        ),
    )


def monitor(
    days: Annotated[int, typer.Option(min=1, max=366, help="The period, up to and including today.")] = 30,
    as_json: AsJson = False,
) -> None:
    """Show volume, refusals, drift, agreement with physicians, queues, and performance against outcomes."""
    from isthmus.app.monitoring.overview import overview

    with opened_site() as site:
        figures = overview(site, days)
    if as_json:
        typer.echo(figures.model_dump_json())
        return
    for headings, rows in _sections(figures):
        print_table(headings.split(","), ([*map(_cell, row)] for row in rows))
        typer.echo()
    typer.echo(figures.performance_caveat)
