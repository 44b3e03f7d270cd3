"""Logs hold ids, routes and places in the code. They never hold what a user sent."""

import logging
import time
import traceback
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

# These quote file names, tags or request bodies in their warnings.
INDISCREET_LOGGERS = ("pydicom", "PIL", "python_multipart", "py.warnings")

log = logging.getLogger("isthmus.requests")


class DiscreetFormatter(logging.Formatter):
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


def configure_logs() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(DiscreetFormatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("isthmus").setLevel(logging.INFO)
    for name in INDISCREET_LOGGERS:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)


class RequestLog:
    """Logs the pattern of the route that answered, since a path or query holds whatever the caller typed."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def log_and_send(message: Message) -> None:
            await send(message)
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "-")
                if route != "/healthz":
                    milliseconds = 1000 * (time.perf_counter() - started)
                    log.info("%s %s %d %.0f ms", scope["method"], route, message["status"], milliseconds)

        await self.app(scope, receive, log_and_send)
