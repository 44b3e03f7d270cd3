"""`isthmus models train` and `isthmus models jobs`. They work whether or not a server is running."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from isthmus.cli.audit import audit
from isthmus.cli.chores import run_here
from isthmus.cli.serve import opened_site
from isthmus.cli.terminal import AsJson, print_table, printable
from isthmus.cli.train import Assignments, Folds, Minutes, RecipeName, Seed, Version, evidence_in_words, settings_of
from isthmus.cli.validation import COMMAND_LINE

if TYPE_CHECKING:
    from isthmus.app.chores.views import ChoreView
    from isthmus.app.site import Site

JobId = Annotated[int, typer.Argument(help="See `isthmus models jobs list`.")]
Detach = Annotated[bool, typer.Option("--detach", help="Leave it to a worker, and print the job's id.")]

jobs = typer.Typer(no_args_is_help=True, help="Trainings and other work that runs in the background.")


def _see_through(site: Site, chore: ChoreView, *, detach: bool) -> None:
    from isthmus.app.chores import queue
    from isthmus.app.problems import Problem
    from isthmus.app.registry.versions import stored_bundle

    if detach:
        typer.echo(chore.id)
        return
    typer.echo(f"Job {chore.id}. After Ctrl-C, go on with `isthmus models jobs resume {chore.id}`.", err=True)
    result = run_here(site, chore)
    if chore.kind != queue.TRAINING:
        typer.echo(json.dumps(result))
        return
    typer.echo(evidence_in_words(stored_bundle(site, result["version"])), err=True)
    if validation := result["validation_job"]:
        try:
            run_here(site, queue.get(site, validation))
        except Problem as problem:
            typer.echo(printable(f"It could not be validated. {problem.detail}"), err=True)
    typer.echo("It is a candidate. To use it, run `isthmus models activate` with:", err=True)
    typer.echo(result["version"])


def train(
    recipe: RecipeName,
    dataset: Annotated[str, typer.Argument(help="A stored data set's name or id.")],
    minutes: Minutes = None,
    version: Version = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="VERSION|imagenet|random",
            help="A version to fine-tune, or other initial weights. [default: for `nodule`, the shipped model]",
        ),
    ] = None,
    folds: Folds = None,
    seed: Seed = 0,
    assignments: Assignments = None,
    detach: Detach = False,
) -> None:
    """Train a candidate version on one of this installation's data sets, and print its name."""

    from isthmus.app.chores.workers import require_worker
    from isthmus.app.problems import Problem
    from isthmus.app.training.starting import order_of, start_training
    from isthmus.models.training.catalogue import NEEDS_TORCH, can_train

    asked = {"minutes": minutes, "version": version, "start": start, "folds": folds, "seed": seed}
    with opened_site() as site:
        order = order_of({"recipe": recipe, "dataset": dataset, "settings": settings_of(assignments), **asked})
        if detach:
            require_worker(site, "training")
        elif not can_train():
            raise Problem(409, NEEDS_TORCH)
        chore = start_training(site, order, by=COMMAND_LINE)
        audit(site, "changed", "Start training", job_id=chore.id)
        _see_through(site, chore, detach=detach)


@jobs.command("list")
def list_jobs(as_json: AsJson = False) -> None:
    """List the latest jobs, newest first."""
    from isthmus.app.chores import queue

    with opened_site() as site:
        chores = queue.find(site)
    if as_json:
        typer.echo(json.dumps([each.model_dump(mode="json") for each in chores]))
        return

    def note(chore: ChoreView) -> str:
        return f"{chore.stage} {chore.progress:.0%}" if chore.state == "running" and chore.stage else chore.error or ""

    rows = ([str(each.id), printable(each.title), each.state, printable(note(each))] for each in chores)
    print_table(["Id", "Job", "State", ""], rows)


@jobs.command()
def cancel(job: JobId) -> None:
    """Stop a job at its next step. A training keeps its checkpoints."""
    from isthmus.app.chores import queue

    with opened_site() as site:
        chore = queue.cancel(site, job)
        audit(site, "changed", "Cancel job", job_id=job)
    typer.echo(f"Job {job} is {'stopping' if chore.cancelling else chore.state}.")


@jobs.command()
def resume(job: JobId, detach: Detach = False) -> None:
    """Run a job that was cancelled, failed or lost its process. A training goes on from its checkpoints."""
    from isthmus.app.chores import queue

    with opened_site() as site:
        chore = queue.get(site, job)
        chore = queue.retry(site, job) if chore.ended else chore
        audit(site, "changed", "Retry job", job_id=job)
        _see_through(site, chore, detach=detach)
