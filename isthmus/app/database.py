"""SQLite or PostgreSQL behind the same few kinds of transaction."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, Connection, DateTime, Dialect, MetaData, TypeDecorator, create_engine, event, make_url
from sqlalchemy.orm import DeclarativeBase, Session

from isthmus.app.problems import SetupError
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

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every statement sees the data as the first one did. No writer waits for it."""
        with self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
            yield connection

    @contextmanager
    def rebuild(self) -> Iterator[Connection]:
        """A transaction that changes tables themselves. SQLite checks its foreign keys only at the end.

        It alters a table by dropping it for a copy, which would otherwise delete every row that refers to it.
        """
        with self.engine.connect() as connection:
            connection.detach()  # So that no other transaction inherits its pragma.
            if self.is_sqlite:
                connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.begin()
            yield connection
            if self.is_sqlite and (broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first()):
                raise SetupError(f"Nothing was changed, since rows of {broken[0]} refer to no row of {broken[2]}.")
            connection.commit()

    def close(self) -> None:
        self.engine.dispose()


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
