"""Ways to compare two installations."""

from contextlib import contextmanager

from sqlalchemy import select

import isthmus.app.factory  # noqa: F401 (imports every table)
from isthmus.app.backups.restoring import restore_backup
from isthmus.app.database import Base
from isthmus.app.installation import connect_site, open_site
from isthmus.app.settings import Settings


def settings_for(folder, database_url=None):
    return Settings(data_dir=folder, database_url=database_url, broker_url=None)


@contextmanager
def restored(backup, folder, database_url=None):
    settings = settings_for(folder, database_url)
    assert restore_backup(connect_site(settings), backup).missing_files == 0
    site = open_site(settings)
    yield site
    site.database.close()


def rows_of(site):
    """By table, as the application's own column types read them."""
    with site.database.snapshot() as connection:
        tables = Base.metadata.tables.values()
        return {table.name: sorted(map(repr, connection.execute(select(table)))) for table in tables}


def files_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
