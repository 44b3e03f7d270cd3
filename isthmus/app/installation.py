"""Bring an installation up to date. Any number of processes may do so at once."""

import fcntl
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.exc import ArgumentError, OperationalError

from isthmus import migrations
from isthmus.app.database import Database
from isthmus.app.problems import SetupError
from isthmus.app.registry.versions import add_shipped
from isthmus.app.settings import Settings, read_settings
from isthmus.app.site import Site


def open_site(settings: Settings | None = None) -> Site:
    """Create the data directory, migrate the database and register the shipped models."""
    try:
        site = Site.connect(settings or read_settings())
    except (ArgumentError, ValueError):
        raise SetupError("ISTHMUS_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME.") from None
    site.storage.prepare(with_sqlite=not site.settings.database_url)
    with (site.storage.root / "setup.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            migrate(site.database)
        except OperationalError as error:
            raise SetupError(f"Cannot use the database: {error.orig}") from None
        add_shipped(site)
    return site


def migrate(database: Database) -> None:
    config = Config()
    config.set_main_option("script_location", str(Path(migrations.__file__).parent).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with database.write() as session:
        config.attributes["connection"] = session.connection()
        if not known.issuperset(MigrationContext.configure(session.connection()).get_current_heads()):
            raise SetupError("The database was written by a newer Isthmus. Upgrade this one to use it.")
        command.upgrade(config, "head")
