"""A line in the log and a count in the metrics for each request."""

import logging
import time
from http import HTTPMethod

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from isthmus.app.api.errors import as_problem
from isthmus.app.metrics.requests import count_request

POLLED_ROUTES = ("/healthz", "/metrics")

log = logging.getLogger("isthmus.requests")


class RequestLog:
    """Logs and counts by the pattern of the route that answered, since a path or query holds whatever was typed."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, answered = time.perf_counter(), False

        async def send_and_note(message: Message) -> None:
            nonlocal answered
            await send(message)
            if message["type"] == "http.response.start":
                answered = True
                _note(scope, message["status"], time.perf_counter() - started)

        try:
            await self.app(scope, receive, send_and_note)
        except Exception as error:
            # Starlette answers an unexpected error outside all middleware.
            if scope["type"] == "http" and not answered:
                _note(scope, as_problem(error).status, time.perf_counter() - started)
            raise


def _note(scope: Scope, status: int, seconds: float) -> None:
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "-"
    route = getattr(scope.get("route"), "path", "-")
    count_request(method, route, status, seconds)
    if route not in POLLED_ROUTES:
        caller, milliseconds = scope.get("state", {}).get("caller"), round(1000 * seconds, 1)
        fields = {
            "method": method,
            "route": route,
            "status": status,
            "ms": milliseconds,
            "actor_id": caller and caller.id,
        }
        log.info("%s %s %d %.0f ms", method, route, status, milliseconds, extra={"fields": fields})
