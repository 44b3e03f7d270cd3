"""Records each request before its reply leaves."""

import logging
import time
from collections import OrderedDict, deque
from collections.abc import Hashable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from isthmus.app.audit.events import Event, append
from isthmus.app.audit.milestones import watch_milestones
from isthmus.app.audit.routes import NEW_CASES, event_of
from isthmus.app.database import Database

# Polling, tiles and typing into the search box repeat a look many times a second.
REPEATS_COVERED_SECONDS = 600
MOST_REMEMBERED = 50_000
MOST_UNWRITTEN = 10_000

log = logging.getLogger(__name__)


class Trail:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._covered_until: OrderedDict[Hashable, float] = OrderedDict()
        self.unwritten: deque[Event] = deque(maxlen=MOST_UNWRITTEN)

    async def add(self, event: Event) -> None:
        """A full disk must not hide a result, nor fail a change that is made. Then the row waits for the next one."""
        if self.is_repeat(event):
            return
        events = [*self.unwritten, event]
        self.unwritten.clear()
        try:
            await run_in_threadpool(self._write, events)
        except SQLAlchemyError:
            log.exception("An audit row cannot be stored yet: %s", event)
            self.unwritten.extend(events)

    def is_repeat(self, event: Event) -> bool:
        """Also remembers it, if it is not. Each wrong password counts."""
        if event.action not in ("viewed", "searched", "refused") or event.route == "POST /sign-in":
            return False
        of_what = (event.action == "viewed" and event.case_id) or (event.route, event.case_id, event.patient_id)
        key, moment = (event.actor_id, event.action, of_what, *event.ids.values()), time.monotonic()
        if self._covered_until.get(key, moment) > moment:
            return True
        self._covered_until[key] = moment + REPEATS_COVERED_SECONDS
        self._covered_until.move_to_end(key)
        while self._covered_until and (
            len(self._covered_until) > MOST_REMEMBERED or next(iter(self._covered_until.values())) <= moment
        ):
            self._covered_until.popitem(last=False)
        return False

    def _write(self, events: list[Event]) -> None:
        with self._database.write() as session:
            append(session.connection(), events)


class Recording:
    def __init__(self, app: ASGIApp, trail: Trail) -> None:
        self.app, self.trail = app, trail

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def record_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                await self._record(scope, message["status"], Headers(raw=message["headers"]))
            await send(message)

        await self.app(scope, receive, record_and_send)

    async def _record(self, scope: Scope, status: int, headers: Headers) -> None:
        state, method = scope.get("state", {}), scope["method"]
        caller, route, parameters = state.get("caller"), scope.get("route"), scope.get("path_params", {})
        if "account_id" in state:  # Of the user or token that this request made.
            parameters = {**parameters, "account_id": state["account_id"]}
        if caller and not route and status == HTTPStatus.FORBIDDEN:
            route, parameters = _route_not_reached(scope)
        if not route:
            return
        is_download = headers.get("content-disposition", "").startswith("attachment")
        if event := event_of(caller and caller.id, method, route, parameters, status, is_download=is_download):
            await self.trail.add(event)
        elif caller and status == HTTPStatus.CREATED and f"{method} {route.path}" in NEW_CASES:
            # The row of the upload also covers its sender's polling for the result.
            case_id = headers.get("location", "").rpartition("/")[2]
            self.trail.is_repeat(Event(actor_id=caller.id, action="viewed", what="", case_id=case_id))


def _route_not_reached(scope: Scope) -> tuple[Any, Mapping[str, str]]:
    """The guard refuses a request before it is routed."""
    for route in iter_route_contexts(scope["app"].routes):
        if scope["method"] in (route.methods or ()) and (match := route.path_regex.match(scope["path"])):
            return route, match.groupdict()
    return None, {}


def install(app: FastAPI) -> None:
    watch_milestones()
    app.state.trail = Trail(app.state.service.database)
    app.add_middleware(Recording, trail=app.state.trail)
