"""Make a backup while the service runs.

The rows are those of one moment. Files are durable before their rows and outlive them until the backup ends, so
each file that those rows name is in it. A restore drops the cases and data sets that came later.
"""

import gzip
import tempfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import IO

from sqlalchemy.exc import OperationalError, ProgrammingError

from isthmus.app import schema
from isthmus.app.audit.events import COMMAND, record
from isthmus.app.backups import rows
from isthmus.app.backups.archive import TABLES, Header, Writer
from isthmus.app.backups.files import Packer
from isthmus.app.database import now
from isthmus.app.installation import explaining_database_errors, explaining_file_errors, mark_in_use, require_installed
from isthmus.app.problems import SetupError
from isthmus.app.site import Site
from isthmus.app.storage import flush


def make_backup(site: Site, target: Path, *, replace: bool = False) -> int:
    """Returns the number of files. It migrates nothing, and `target` appears only once it is whole and durable."""
    target = target.resolve()
    with explaining_file_errors("No backup was made"):
        _check_target(site, target, replace=replace)
        require_installed(site)
        mark_in_use(site)
        _record(site)
        with (
            site.storage.keeping_discarded(),
            tempfile.TemporaryDirectory(dir=target.parent, prefix=f"{target.name}.partial-") as scratch,
        ):
            (partial := Path(scratch) / "backup").touch(mode=0o600)
            with partial.open("wb") as file:
                files = _write(site, file, Path(scratch))
            flush([partial])
            partial.replace(target)
        flush([target.parent])
    return files


def _check_target(site: Site, target: Path, *, replace: bool) -> None:
    if target.is_relative_to(site.storage.root):
        raise SetupError(f"A backup cannot lie in the data directory, {site.storage.root}. Put it on another disk.")
    if not target.parent.is_dir():
        raise SetupError(f"There is no folder {target.parent}.")
    if target.exists() and not target.is_file():
        raise SetupError(f"{target} is no plain file. Name the file to write, such as isthmus-backup.tar.")
    if target.exists() and target.stat().st_size and not replace:
        raise SetupError(f"{target} exists already. Choose another name, or add --replace.")


def _record(site: Site) -> None:
    """A database that is full, or too old to have a trail, is the one that most needs its backup."""
    with suppress(OperationalError, ProgrammingError), site.database.write() as session:
        record(session, COMMAND, "exported", "Backup")


def _write(site: Site, file: IO[bytes], scratch: Path) -> int:
    with explaining_database_errors(), site.database.snapshot() as connection:
        revision = schema.revision_of(connection)
        header = Header(
            release=version("isthmus-cds"), revision=revision, created_at=now(), last_ids=rows.last_ids(connection)
        )
        writer = Writer(file, header)
        for table in rows.table_names(connection):
            # A tar member states its size before its content.
            with tempfile.TemporaryFile(dir=scratch) as spool:
                with gzip.GzipFile(fileobj=spool, mode="wb", compresslevel=1) as lines:
                    rows.dump(connection, table, lines)
                size = spool.tell()
                spool.seek(0)
                writer.add_file(f"{TABLES}{table}.jsonl.gz", spool, size)
    packer = Packer(writer)
    packer.add_all(site.storage)
    writer.finish()
    return packer.files
