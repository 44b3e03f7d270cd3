"""Logs hold ids, routes and places in the code. They never hold what a user sent."""

import json
import logging
import sys
import threading
import traceback
from datetime import UTC, datetime
from typing import Any

# Their messages are fixed words, or about connections. Any other library could quote a tag, a name or a body.
DISCREET_LOGGERS = ("isthmus", "uvicorn", "celery", "kombu", "alembic")
# They warn of every oddity in a user's file, which tells an operator nothing.
NOISY_LOGGERS = ("pydicom", "pynetdicom", "PIL", "python_multipart", "py.warnings")
WITHHELD = "The message is withheld, since it could quote a patient's data."


class DiscreetFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        # A copy, since another handler may have cached the error's own text on the record.
        copy = logging.makeLogRecord(vars(record) | {"exc_text": None})
        if record.name.partition(".")[0] not in DISCREET_LOGGERS:
            copy.msg, copy.args = f"{WITHHELD} It came from {record.filename}, line {record.lineno}.", None
        return self.format_discreet(copy)

    def format_discreet(self, record: logging.LogRecord) -> str:
        return super().format(record)

    def formatException(self, ei: Any) -> str:
        """The types and places of an error and its causes. Their messages could quote a patient's data."""
        parts, seen = [], set()
        error = ei[1]
        while error and id(error) not in seen:
            seen.add(id(error))
            code = getattr(error, "errno", None) or getattr(error, "sqlstate", None)
            places = "".join(traceback.format_tb(error.__traceback__))
            parts.append(f"{type(error).__name__}{f' {code}' if code else ''} at:\n{places}")
            error = error.__cause__ or error.__context__
        return "Caused by ".join(parts).rstrip()


class JsonFormatter(DiscreetFormatter):
    """One object a line. A call adds to it with `extra={"fields": {...}}`."""

    def format_discreet(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["error"] = self.formatException(record.exc_info)
        return json.dumps(line)


def configure_logs() -> None:
    """Text for a person at a terminal, and JSON for whatever collects the output otherwise."""
    handler = logging.StreamHandler()
    handler.setFormatter(DiscreetFormatter() if sys.stderr.isatty() else JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("isthmus").setLevel(logging.INFO)
    for name in NOISY_LOGGERS:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    threading.excepthook = _log_end_of_thread


def _log_end_of_thread(ended: threading.ExceptHookArgs) -> None:
    """Python's own hook would print the error's message."""
    if ended.exc_type is not SystemExit:
        logging.getLogger("isthmus").error("A thread ended with an error.", exc_info=ended.exc_value)
