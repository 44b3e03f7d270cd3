"""`isthmus models`. It works on the data directory, whether or not a server is running."""

import json
from pathlib import Path
from typing import Annotated

import typer

from isthmus.cli.serve import opened_site
from isthmus.cli.terminal import AsJson, print_table

models = typer.Typer(no_args_is_help=True, help="The model versions of this installation.")


@models.command("list")
def list_models(as_json: AsJson = False) -> None:
    """List every version. One per task is active."""
    from isthmus.app.registry.versions import list_versions

    with opened_site() as site:
        rows = list_versions(site)
    if as_json:
        fields = "task", "version", "active", "simulated"
        typer.echo(json.dumps([{field: getattr(row, field) for field in fields} for row in rows]))
        return
    lines = ([row.task, row.version, "active" * row.active, "SIMULATED" if row.simulated else "real"] for row in rows)
    print_table(["Task", "Version", "State", "Training data"], lines)


@models.command()
def add(folder: Annotated[Path, typer.Argument(help="A bundle's folder.", exists=True, file_okay=False)]) -> None:
    """Check a bundle and copy it into the data directory. Prints its version; nothing uses it until it is activated."""
    from isthmus.app.registry.versions import add_version
    from isthmus.models.bundle import Bundle

    with opened_site() as site:
        bundle = Bundle.open(folder)
        add_version(site, bundle)
    typer.echo(f"Added for the task {bundle.manifest.task}. To use it, run `isthmus models activate` with:", err=True)
    typer.echo(bundle.manifest.version)


@models.command()
def activate(version: Annotated[str, typer.Argument(help="See `isthmus models list`.")]) -> None:
    """Answer this version's task with it from the next case on. Earlier results keep their own model."""
    from isthmus.app.registry import versions

    with opened_site() as site:
        versions.activate(site, version)
        typer.echo(f"{version} now answers the task {versions.get_version(site, version).task}.")
