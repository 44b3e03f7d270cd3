"""`isthmus models`. It works on the data directory, whether or not a server is running."""

import json
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from isthmus.cli import datasets, model_training, monitoring, validation
from isthmus.cli.audit import audit
from isthmus.cli.chores import run_here
from isthmus.cli.serve import opened_site
from isthmus.cli.terminal import AsJson, plain_errors, print_table, printable
from isthmus.cli.validation import COMMAND_LINE, Version

models = typer.Typer(no_args_is_help=True, help="The model versions of this installation.")


@models.command("list")
def list_models(as_json: AsJson = False) -> None:
    """List every version. One per task is active."""
    from isthmus.app.registry.versions import list_versions

    with opened_site() as site:
        rows = list_versions(site)
    if as_json:
        fields = "task", "version", "active", "simulated", "state", "checksum"
        typer.echo(json.dumps([{field: getattr(row, field) for field in fields} for row in rows]))
        return
    lines = ([row.task, row.version, row.state, "SIMULATED" if row.simulated else "real"] for row in rows)
    print_table(["Task", "Version", "State", "Training data"], lines)


@models.command()
def add(bundle: Annotated[Path, typer.Argument(help="A bundle's folder, or a zip of it.", exists=True)]) -> None:
    """Check a bundle and copy it into the data directory. Prints its version; nothing uses it until it is activated."""
    from isthmus.app.cases.uploads import Upload
    from isthmus.app.registry.transfer import import_bundle

    with opened_site() as site, closing(Upload(site)) as upload:
        row = import_bundle(site, bundle, upload.scratch, by=COMMAND_LINE, origin="From a file")
        audit(site, "changed", "Add model", version=row.version)
    typer.echo(f"Added for the task {row.task}. To use it, run `isthmus models activate` with:", err=True)
    typer.echo(row.version)


@models.command()
def export(version: Version, file: Annotated[Path, typer.Argument(help="The new zip.", dir_okay=False)]) -> None:
    """Write a version's bundle as a zip, for another installation."""
    from isthmus.app.registry.transfer import zipped
    from isthmus.app.registry.versions import stored_bundle

    with opened_site() as site, plain_errors(OSError):
        bundle = stored_bundle(site, version)
        with file.open("xb") as written:
            written.writelines(zipped(bundle))
        audit(site, "exported", "Download model", version=version)


@models.command()
def history(version: Version) -> None:
    """What has been done with a version, newest first."""
    from isthmus.app.registry.versions import get_version, history_of

    with opened_site() as site:
        events = history_of(site, get_version(site, version).version)
    lines = ([f"{each.at:%Y-%m-%d %H:%M}", each.action, each.actor, each.note, each.reason] for each in events)
    print_table(["When (UTC)", "What", "By", "Details", "Reason"], ([*map(printable, line)] for line in lines))


@models.command()
def preview(
    version: Version,
    inputs: Annotated[int | None, typer.Option(help="How many of the newest. [default: 200, or 10 slides]")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a version on the site's recent cases, and list those that would change zone. No result changes."""
    from isthmus.app.registry.previews import get_preview, start_preview

    with opened_site() as site:
        run_here(site, start_preview(site, version, inputs, by=COMMAND_LINE))
        found = get_preview(site, None, version)
        audit(site, "changed", "Preview model", version=version)
    if as_json:
        typer.echo(found.model_dump_json())
        return
    typer.echo(f"{len(found.changes)} of {found.inputs} inputs would change, against {found.against or 'no model'}.")
    if found.changes:
        print_table(["Case", "Now", version], ([each.case_id, each.before, each.after] for each in found.changes))


@models.command()
def activate(
    version: Version,
    reason: Annotated[str, typer.Option(help="Needed if it is significantly worse than the active version.")] = "",
) -> None:
    """Run a version's self-test, then answer its task with it. Earlier results keep their own model."""
    from isthmus.app.problems import Problem
    from isthmus.app.registry import promotion, versions
    from isthmus.app.validation.starting import running_validations

    with opened_site() as site:
        row = versions.get_version(site, version)
        if not row.active:
            # With no server, nothing else would run them.
            for chore in running_validations(site, version, versions.active_version(site, row.task)):
                with suppress(Problem):
                    run_here(site, chore)
            run_here(site, promotion.start_activation(site, version, reason, by=COMMAND_LINE))
            audit(site, "changed", "Activate model", version=version)
    typer.echo(f"{version} now answers the task {row.task}.")


@models.command()
def rollback(version: Annotated[str, typer.Argument(help="The active version to leave.")]) -> None:
    """Return to what an active version replaced."""
    from isthmus.app.registry.promotion import roll_back

    with opened_site() as site:
        active = roll_back(site, version, by=COMMAND_LINE)
        audit(site, "changed", "Roll back model", version=version)
    typer.echo(f"{active} is active again." if active else "Its task has no model now.")


@models.command()
def retire(version: Version) -> None:
    """Set a candidate aside."""
    from isthmus.app.registry import promotion

    with opened_site() as site:
        promotion.retire(site, version, by=COMMAND_LINE)
        audit(site, "changed", "Retire model", version=version)


for command in (*validation.COMMANDS, model_training.train, monitoring.monitor):
    models.command()(command)
models.add_typer(datasets.datasets, name="datasets")
models.add_typer(model_training.jobs, name="jobs")
