"""SQLite or PostgreSQL behind two kinds of transaction: one that reads and one that writes."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, DateTime, Dialect, MetaData, TypeDecorator, create_engine, event, make_url
from sqlalchemy.orm import DeclarativeBase, Session

from isthmus.app.settings import Settings
from isthmus.app.storage import Storage

BUSY_SECONDS = 30


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """SQLite keeps no time zone, so both databases store UTC without one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    # Alembic can only alter a SQLite constraint that has a name.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {datetime: UtcTime, dict[str, Any]: JSON(none_as_null=True)}


class Database:
    def __init__(self, settings: Settings) -> None:
        if settings.database_url:
            url = make_url(settings.database_url.get_secret_value())
        else:
            url = make_url("sqlite://").set(database=str(Storage(settings.data_dir).sqlite_file))
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if url.get_backend_name() in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        elif not self.is_sqlite:
            raise ValueError("The database is SQLite or PostgreSQL.")
        self.engine = create_engine(
            url,
            connect_args={"timeout": BUSY_SECONDS} if self.is_sqlite else {"connect_timeout": 5},
            hide_parameters=True,  # They would put patient data into errors.
            pool_pre_ping=not self.is_sqlite,
            pool_size=10,
            max_overflow=10,
        )
        # SQLite lets a second writer poll for its turn; in one process a lock hands over at once.
        self._turn: AbstractContextManager[object] = threading.RLock() if self.is_sqlite else nullcontext()
        if self.is_sqlite:
            event.listen(self.engine, "connect", _prepare_sqlite)

    def read(self) -> Session:
        """Use as `with database.read() as session`. Each statement sees what is committed by then."""
        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Commits durably when the block ends without an error. Keep it short: SQLite has one writer."""
        with self._turn, self.read() as session:
            if self.is_sqlite:
                # Otherwise the transaction would begin only at its first change, after its reads.
                session.connection().exec_driver_sql("BEGIN IMMEDIATE")
            yield session
            session.commit()

    def close(self) -> None:
        self.engine.dispose()


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
