"""The database's revisions. A released migration never changes, since restoring a backup runs it again."""

from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from isthmus import migrations
from isthmus.app.problems import SetupError


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(migrations.__file__).parent).replace("%", "%%"))
    return config


@cache
def revisions() -> list[str]:
    """Those of this release, oldest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()][::-1]


def revision_of(connection: Connection) -> str | None:
    """None for a database that Isthmus has not set up."""
    heads = MigrationContext.configure(connection).get_current_heads()
    if not set(heads) <= set(revisions()):
        raise SetupError("The database was written by a newer Isthmus. Upgrade this one to use it.")
    return heads[0] if heads else None


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Call within `Database.rebuild`."""
    config = _config()
    config.attributes["connection"] = connection
    command.upgrade(config, revision)
