"""Deleting a row leaves its text in the database's files."""

import logging
import shutil
from pathlib import Path

from sqlalchemy import Connection

from isthmus.app.database import BUSY_SECONDS, Database

# Writers wait for as long as a checkpoint waits for readers.
WAIT_FOR_READERS_MS = 2000

log = logging.getLogger(__name__)


def scrub(database: Database) -> bool:
    """False if it cannot be done now."""
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        if database.is_sqlite:
            return _rewrite_sqlite(connection)
        # The planner's statistics hold sample values. Dead rows are left to autovacuum.
        connection.exec_driver_sql("ANALYZE patients, search_terms, cases, inputs")
        return True


def _rewrite_sqlite(connection: Connection) -> bool:
    """`secure_delete` is not enough: a row that moved to another page before its deletion leaves a copy behind."""
    if not _empty_log(connection):  # A long read, such as a backup's, would hold on to the old pages.
        return False
    file = Path(str(connection.engine.url.database))
    if shutil.disk_usage(file).free < 2 * file.stat().st_size:
        log.warning("An erasure is waiting for free disk space: twice the size of the database.")
        return False
    connection.exec_driver_sql("VACUUM")
    return _empty_log(connection)


def _empty_log(connection: Connection) -> bool:
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_FOR_READERS_MS}")
    try:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * BUSY_SECONDS}")
