"""Bring an installation up to date. Any number of processes may do so at once."""

import fcntl
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy.exc import ArgumentError, DBAPIError

from isthmus.app import schema
from isthmus.app.database import Database
from isthmus.app.problems import SetupError
from isthmus.app.registry.versions import add_shipped
from isthmus.app.settings import Settings, read_settings
from isthmus.app.site import Site
from isthmus.app.storage import Storage, lock


def connect_site(settings: Settings | None = None) -> Site:
    """Touches nothing."""
    try:
        return Site.connect(settings or read_settings())
    except ArgumentError, ValueError:
        raise SetupError("ISTHMUS_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME.") from None


def open_site(settings: Settings | None = None) -> Site:
    """Create the data directory, migrate the database and register the shipped models."""
    site = connect_site(settings)
    site.storage.prepare()
    mark_in_use(site)
    with lock(site.storage.root / "setup.lock", fcntl.LOCK_EX):
        if not site.settings.database_url:
            site.storage.create_sqlite_file()
        with explaining_database_errors(), closing(site.database):  # A refused database is not left open.
            migrate(site.database)
        add_shipped(site)
    return site


def mark_in_use(site: Site) -> None:
    """Keeps a restore out for as long as anything refers to the site's database."""
    try:
        weakref.finalize(site.database, lock(site.storage.use_lock, fcntl.LOCK_SH | fcntl.LOCK_NB).close)
    except BlockingIOError:
        raise SetupError(f"A backup is being restored into {site.storage.root}. Wait until that has ended.") from None
    _require_whole(site.storage)


def require_installed(site: Site) -> str:
    """The revision of an installation that must be there already. Connecting to SQLite would make a database."""
    _require_whole(site.storage)
    if not (site.storage.cases if site.settings.database_url else site.storage.sqlite_file).exists():
        raise SetupError(f"There is no installation in {site.storage.root}. Set ISTHMUS_DATA_DIR, or start one.")
    with explaining_database_errors(), site.database.snapshot() as connection:
        if revision := schema.revision_of(connection):
            return revision
    raise SetupError("The database holds no installation. Check ISTHMUS_DATABASE_URL.")


def _require_whole(storage: Storage) -> None:
    if storage.restore_mark.exists():
        raise SetupError(f"A restore into {storage.root} was cut short. Run `isthmus restore --replace` again.")


def migrate(database: Database) -> None:
    """All the missing revisions, or none of them."""
    with database.snapshot() as connection:
        if schema.revision_of(connection) == schema.revisions()[-1]:
            return
    with database.rebuild() as connection:
        schema.upgrade(connection)


@contextmanager
def explaining_database_errors() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        # PostgreSQL's further lines may quote a row.
        cause = str(error.orig).partition("\n")[0]
        raise SetupError(f"Cannot use the database: {cause}") from None


@contextmanager
def explaining_file_errors(outcome: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise SetupError(f"{outcome}: {error.strerror or error}{where}.") from None
