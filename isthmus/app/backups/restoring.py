"""Restore a backup into either database. It deletes nothing: what it replaces is set aside."""

import fcntl
import gzip
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from sqlalchemy import Connection, inspect

from isthmus.app import schema
from isthmus.app.audit.events import COMMAND, Event, append
from isthmus.app.backups import files, rows
from isthmus.app.backups.archive import TABLES, Header, Reader, too_new
from isthmus.app.database import Database, now
from isthmus.app.installation import explaining_database_errors, explaining_file_errors
from isthmus.app.inventory import missing_files, stray_files
from isthmus.app.problems import SetupError
from isthmus.app.site import Site
from isthmus.app.storage import Storage, flush, lock, remove

_OTHER_CONNECTIONS = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND usename = current_user
"""


@dataclass(frozen=True)
class Checked:
    header: Header
    size_bytes: int


@dataclass(frozen=True)
class Restored:
    header: Header
    missing_files: int  # Lost before the backup was made.
    old_folder: Path | None
    old_schema: str | None


def check_backup(source: Path) -> Checked:
    """Reads all of it, and writes nothing."""
    with explaining_file_errors("The backup cannot be read"), source.open("rb") as file:
        reader, size_bytes = Reader(file), 0
        for entry in reader.entries():
            size_bytes += entry.member.size
            if not entry.member.name.startswith(TABLES):
                files.place_of(entry.member.name)
    if reader.header.revision not in schema.revisions():
        raise too_new()
    return Checked(reader.header, size_bytes)


def restore_backup(site: Site, source: Path, *, replace: bool = False) -> Restored:
    """All of it is built beside what is there, and put in place last."""
    if site.database.is_sqlite and site.settings.database_url:
        raise SetupError("To restore into SQLite, unset ISTHMUS_DATABASE_URL.")
    storage, source = site.storage, source.resolve()
    with explaining_file_errors("The backup was not restored"), explaining_database_errors():
        _require_room(site, source, replace=replace)  # Before the check, which can take hours.
        checked = check_backup(source)
        storage.prepare()
        with _alone(storage), _staging(storage, checked.size_bytes) as staging, source.open("rb") as file:
            _require_room(site, source, replace=replace)
            stamp = f"{now():%Y%m%d_%H%M%S_%f}"
            staged = Database(site.settings.model_copy(update={"data_dir": staging.root}))
            if staged.is_sqlite:
                staging.create_sqlite_file()
            with closing(staged), staged.rebuild() as connection:
                old_schema = None if staged.is_sqlite else _set_schema_aside(connection, f"replaced_{stamp}")
                missing = _fill(connection, staging, file)
                storage.restore_mark.touch()
                flush([storage.root])
            old_folder = _swap(storage, staging, storage.root / f"{files.SET_ASIDE}{stamp}", keep=source)
    return Restored(checked.header, missing, old_folder, old_schema)


def _old_data(storage: Storage, keep: Path) -> list[Path]:
    return [path for path in files.data_in(storage) if path != keep and (path.is_file() or any(path.glob("*")))]


def _require_room(site: Site, source: Path, *, replace: bool) -> None:
    holders = [f"The data directory {site.storage.root}"] if _old_data(site.storage, keep=source) else []
    if not site.database.is_sqlite:
        with closing(site.database), site.database.snapshot() as connection:
            tables = inspect(connection).get_table_names()
            if tables and not {"alembic_version", "cases", "results"} <= set(tables):
                raise SetupError("The database holds another program's tables. Give Isthmus an empty database.")
            if tables and replace and connection.exec_driver_sql(_OTHER_CONNECTIONS).scalar():
                raise SetupError("The database is in use. Stop the server and its workers first.")
        holders += ["The database"] if tables else []
    if holders and not replace:
        raise SetupError(
            f"{holders[0]} already holds data, so nothing was restored. Restore into an empty one, "
            "or add --replace to set that data aside."
        )


@contextmanager
def _alone(storage: Storage) -> Iterator[None]:
    with ExitStack() as held:
        try:
            held.enter_context(lock(storage.use_lock, fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            raise SetupError(f"Isthmus is using {storage.root}. Stop the server and its workers first.") from None
        yield


@contextmanager
def _staging(storage: Storage, needed_bytes: int) -> Iterator[Storage]:
    staging = Storage(storage.root / files.STAGING)
    remove(staging.root)  # Of a restore that was killed.
    if (free := shutil.disk_usage(storage.root).free) < needed_bytes:
        raise SetupError(f"The backup needs {needed_bytes / 1e6:,.0f} MB, and the disk has {free / 1e6:,.0f} MB free.")
    try:
        staging.prepare()
        yield staging
    finally:
        remove(staging.root)


def _set_schema_aside(connection: Connection, aside: str) -> str | None:
    if not inspect(connection).get_table_names():
        return None
    current = connection.exec_driver_sql("SELECT quote_ident(current_schema())").scalar_one()
    connection.exec_driver_sql(f"ALTER SCHEMA {current} RENAME TO {aside}")
    connection.exec_driver_sql(f"CREATE SCHEMA {current}")
    return aside


def _fill(connection: Connection, staging: Storage, file: IO[bytes]) -> int:
    """The rows go into the schema that they came from, and are migrated like any others. Returns the files missing."""
    reader = Reader(file)
    schema.upgrade(connection, reader.header.revision)
    with rows.in_any_order(connection):
        for entry in reader.entries():
            if entry.member.name.startswith(TABLES):
                table = entry.member.name.removeprefix(TABLES).removesuffix(".jsonl.gz")
                rows.load(connection, table, gzip.GzipFile(fileobj=entry.content, mode="rb"))  # type: ignore[call-overload]
            else:
                files.unpack(entry, staging.root)
    rows.continue_ids(connection, reader.header.last_ids)
    schema.upgrade(connection)
    append(connection, [Event(actor_id=COMMAND, action="changed", what="Restore")])
    for path in stray_files(connection, staging):
        staging.discard(path)
    for folder, _, names in os.walk(staging.root):
        flush(Path(folder, name) for name in [*names, "."] if not name.startswith(staging.sqlite_file.name))
    return sum(1 for _ in missing_files(connection, staging))


def _swap(storage: Storage, staging: Storage, aside: Path, *, keep: Path) -> Path | None:
    old = _old_data(storage, keep)
    for path in old:
        aside.mkdir(mode=0o700, exist_ok=True)
        path.rename(aside / path.name)
    for path in files.data_in(staging):
        path.rename(storage.root / path.name)  # Takes the place of an empty folder.
    flush([storage.root])
    storage.restore_mark.unlink()
    flush([storage.root])
    return aside if old else None
