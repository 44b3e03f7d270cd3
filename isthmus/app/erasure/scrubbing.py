"""Deleting a row leaves its text in the database's files."""

import logging
import shutil
import time
from pathlib import Path

from sqlalchemy import Connection

from isthmus.app.database import BUSY_SECONDS, Database

# Writers wait for as long as a checkpoint waits for readers.
WAIT_FOR_READERS_MS = 500
PAUSE_SECONDS = 0.2
# After the rewrite it is worth waiting longer, since giving up means rewriting again.
SECONDS_BEFORE_REWRITE, SECONDS_AFTER_REWRITE = 3, 120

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
    # A long read, such as a backup's, would hold on to the old pages.
    if not _empty_log(connection, SECONDS_BEFORE_REWRITE):
        return False
    file = Path(str(connection.engine.url.database))
    if shutil.disk_usage(file).free < 2 * file.stat().st_size:
        log.warning("An erasure is waiting for free disk space: twice the size of the database.")
        return False
    connection.exec_driver_sql("VACUUM")
    return _empty_log(connection, SECONDS_AFTER_REWRITE)


def _empty_log(connection: Connection, within_seconds: float) -> bool:
    """A checkpoint fails at once while another runs, and the first commit after a rewrite starts a long one."""
    deadline = time.monotonic() + within_seconds
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_FOR_READERS_MS}")
    try:
        while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy:
            if time.monotonic() >= deadline:
                return False
            time.sleep(PAUSE_SECONDS)
        return True
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * BUSY_SECONDS}")
