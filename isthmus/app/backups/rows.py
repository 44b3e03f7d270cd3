"""Tables as JSON lines that either database can load. It asks the database for its schema, and names no table."""

import base64
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from gzip import GzipFile
from itertools import islice
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection
from sqlalchemy.exc import DataError, IntegrityError

from isthmus.app.problems import SetupError

_ROWS_AT_ONCE = 500


def table_names(connection: Connection) -> list[str]:
    return sorted(set(sa.inspect(connection).get_table_names()) - {"alembic_version"})


def _types(connection: Connection, table: str) -> dict[str, sa.types.TypeEngine]:
    return {column["name"]: column["type"] for column in sa.inspect(connection).get_columns(table)}


def dump(connection: Connection, table: str, file: GzipFile) -> None:
    """The columns' names, then a list of values for each row."""
    types = _types(connection, table)
    # JSON stays text, or its `null` could not be told from SQL's.
    columns = [
        sa.cast(sa.column(name), sa.Text) if isinstance(kind, sa.JSON) else sa.column(name, kind)
        for name, kind in types.items()
    ]
    query = sa.select(*columns).select_from(sa.table(table)).execution_options(yield_per=_ROWS_AT_ONCE)
    encode = json.JSONEncoder(default=_as_text, separators=(",", ":")).encode
    file.write(f"{encode(list(types))}\n".encode())
    for some in connection.execute(query).partitions():
        file.write("".join(f"{encode(tuple(row))}\n" for row in some).encode())


def _as_text(value: date | bytes) -> str:
    return value.isoformat() if isinstance(value, date) else base64.b64encode(value).decode()


def load(connection: Connection, table: str, file: GzipFile) -> None:
    types = _types(connection, table)
    names = json.loads(file.readline())
    columns = [sa.column(name, None if isinstance(types[name], sa.JSON) else types[name]) for name in names]
    insert = sa.table(table, *columns).insert()
    readers = {name: read for name in names if (read := _reader(types[name], connection.dialect.name))}
    while lines := list(islice(file, _ROWS_AT_ONCE)):
        rows = [dict(zip(names, json.loads(line), strict=True)) for line in lines]
        for row in rows:
            row.update({name: read(row[name]) for name, read in readers.items() if row[name] is not None})
        try:
            connection.execute(insert, rows)
        except (DataError, IntegrityError) as error:
            cause = type(error.orig).__name__  # Its message may quote the row.
            raise SetupError(f"The database does not take a row of the table {table}: {cause}.") from None


def _reader(kind: sa.types.TypeEngine, dialect: str) -> Callable[[str], Any] | None:
    match kind:
        case sa.DateTime():
            return datetime.fromisoformat
        case sa.Date():
            return date.fromisoformat
        case sa.LargeBinary():
            return base64.b64decode
        case sa.String() if dialect == "postgresql":
            return lambda text: text.replace("\0", "\N{REPLACEMENT CHARACTER}")  # Its text cannot hold a NUL.
    return None


@contextmanager
def in_any_order(connection: Connection) -> Iterator[None]:
    """Foreign keys are checked once all rows are there. `Database.rebuild` sees to that for SQLite."""
    keys = "SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) FROM pg_constraint"
    ours = "WHERE contype = 'f' AND connamespace = quote_ident(current_schema())::regnamespace"
    found = [] if connection.dialect.name == "sqlite" else connection.exec_driver_sql(f"{keys} {ours}").all()
    for table, name, _ in found:
        connection.exec_driver_sql(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
    yield
    for table, name, definition in found:
        connection.exec_driver_sql(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")


def _sequences(connection: Connection) -> list[tuple[str, str, str]]:
    """PostgreSQL's, each with its table and column."""
    query = """
        SELECT table_name, column_name, pg_get_serial_sequence(quote_ident(table_name), column_name)
        FROM information_schema.columns WHERE table_schema = current_schema() AND column_default LIKE 'nextval(%'
    """
    return [(table, column, sequence) for table, column, sequence in connection.execute(sa.text(query))]


def last_ids(connection: Connection) -> dict[str, int]:
    if connection.dialect.name == "sqlite":
        return dict(connection.exec_driver_sql("SELECT name, seq FROM sqlite_sequence").all())
    return {
        table: connection.exec_driver_sql(f"SELECT last_value - (NOT is_called)::int FROM {sequence}").scalar_one()
        for table, _, sequence in _sequences(connection)
    }


def continue_ids(connection: Connection, last: dict[str, int]) -> None:
    """Call once the rows are loaded."""
    if connection.dialect.name == "sqlite":
        counters = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))
        for table, value in last.items():
            connection.execute(counters.delete().where(counters.c.name == table))
            connection.execute(counters.insert().values(name=table, seq=value))
        return
    for table, column, sequence in _sequences(connection):
        highest = connection.scalar(sa.select(sa.func.max(sa.column(column))).select_from(sa.table(table))) or 0
        connection.exec_driver_sql(f"ALTER SEQUENCE {sequence} RESTART WITH {max(highest, last.get(table, 0)) + 1}")
