"""The commands that look after an installation. None of them creates or migrates the one that it reads."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from isthmus.cli.serve import explaining_setup_errors
from isthmus.cli.terminal import AsJson, print_table

if TYPE_CHECKING:
    from isthmus.app.backups.archive import Header
    from isthmus.app.doctor import Verdict
    from isthmus.app.settings import Settings
    from isthmus.app.site import Site


@contextmanager
def _untouched_site(activity: str) -> Iterator[Site]:
    from rich.console import Console

    from isthmus.app.installation import connect_site

    with explaining_setup_errors(), closing((site := connect_site()).database), Console(stderr=True).status(activity):
        yield site


def _described(header: Header) -> str:
    return f"the backup of {header.created_at:%Y-%m-%d %H:%M:%S} UTC, made by Isthmus {header.release}"


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write, outside the data directory.")],
    replace: Annotated[bool, typer.Option("--replace", help="Write over a file of that name.")] = False,
) -> None:
    """Write the database, files and models into one file. The service may keep running."""
    from isthmus.app.backups.making import make_backup

    with _untouched_site("Backing up") as site:
        files = make_backup(site, file, replace=replace)
    typer.echo(f"Wrote the database and {files:,} files to {file} ({file.stat().st_size / 1e6:,.1f} MB).")
    typer.echo("It holds patient data and credentials, unencrypted.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `isthmus backup` wrote.", exists=True, dir_okay=False)],
    replace: Annotated[bool, typer.Option("--replace", help="Set aside the data that is there.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Only check that the file is whole.")] = False,
) -> None:
    """Restore a backup into an empty data directory and database, whichever database it came from."""
    from isthmus.app.backups.restoring import check_backup, restore_backup

    if check:
        with explaining_setup_errors():
            typer.echo(
                f"This is {_described(check_backup(file).header)}. It is whole, and this release can restore it."
            )
        return
    with _untouched_site("Restoring") as site:
        restored = restore_backup(site, file, replace=replace)
    typer.echo(f"Restored {_described(restored.header)}, into {site.storage.root}.")
    if restored.old_folder:
        typer.echo(f"The replaced files are in {restored.old_folder}. Delete that folder once all is well.")
    if restored.old_schema:
        typer.echo(f"The replaced tables remain. Once all is well: DROP SCHEMA {restored.old_schema} CASCADE;")
    if restored.missing_files:
        typer.echo(
            f"Warning: {restored.missing_files:,} uploaded files were lost before the backup was made.", err=True
        )


def doctor(
    thorough: Annotated[bool, typer.Option("--thorough", help="Also look for every stored file.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check the database, broker, disk, models, workers and GPU. Changes nothing; exits with 1 if a check fails."""
    from isthmus.app.doctor import examine

    with _untouched_site("Checking") as site:
        findings = list(examine(site, partial(_check_broker, site.settings), thorough=thorough))
    if as_json:
        typer.echo(json.dumps([asdict(finding) for finding in findings]))
    else:
        print_table(["Check", "Status", "Detail"], ([each.check, each.status, each.detail] for each in findings))
    raise typer.Exit(int(any(finding.status == "failed" for finding in findings)))


def _check_broker(settings: Settings) -> Verdict:
    if not settings.broker_url:
        return "ok", "None is set, so the server runs its own workers."
    from redis import RedisError

    from isthmus.worker.broker import connect_redis

    try:
        with connect_redis(settings) as redis:
            redis.ping()
    except (RedisError, ValueError) as error:
        return "failed", f"Redis does not answer: {error}"
    return "ok", "Redis answers."


COMMANDS = backup, restore, doctor
