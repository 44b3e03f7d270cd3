"""Holds every request to the policy before it is routed, and so before any of its body is read."""

from datetime import timedelta

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from isthmus.app.accounts.callers import Caller
from isthmus.app.accounts.policy import READING_METHODS, least_role
from isthmus.app.accounts.sessions import caller_of_session, session_cookie
from isthmus.app.accounts.tokens import caller_of_token
from isthmus.app.defences.network import address_of
from isthmus.app.defences.rates import Rates
from isthmus.app.problems import Problem
from isthmus.app.site import Site

FORGED = "This request did not come from a page of Isthmus. Reload the page and try again."
# Signed-in users and health checks share these with whoever else is behind the same address.
UNCOUNTED = ("/static/", "/healthz")


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if scope["type"] == "websocket":
            answer = WebSocketClose()
        elif scope["type"] == "http":
            request = Request(scope)
            try:
                await _admit(request)
            except Problem as problem:
                answer = request.app.state.render_problem(request, problem)
        await answer(scope, receive, send)


def wants_page(request: Request) -> bool:
    """True where a person opens a page, and false for what a script or an image asks for."""
    return "text/html" in request.headers.get("accept", "")


async def _admit(request: Request) -> None:
    changes = request.method not in READING_METHODS
    path = request.scope["path"]
    role = least_role(request.method, path)
    rates: Rates = request.app.state.rates
    if role is None:
        if not path.startswith(UNCOUNTED):
            await rates.count_anonymous(address_of(request))
        if changes and _from_own_page(request) is False:
            raise Problem(403, FORGED)
        return
    caller = request.state.caller = await run_in_threadpool(_identify, request, changes)
    if caller is None:
        await rates.count_anonymous(address_of(request))
        raise Problem(
            401,
            "Sign in, or send a valid token as `Authorization: Bearer TOKEN`.",
            headers={"WWW-Authenticate": "Bearer"},
        )
    await rates.count_caller(caller.id, changes=changes)
    caller.require(role)


def _identify(request: Request, changes: bool) -> Caller | None:
    site: Site = request.app.state.service
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return caller_of_token(site.database, token.strip())
    if not (cookie := request.cookies.get(session_cookie(request))):
        return None
    if changes and not _from_own_page(request):
        raise Problem(403, FORGED)
    idle_limit = timedelta(minutes=site.settings.session_idle_minutes)
    # Polling is neither of these, so it cannot keep an unattended session alive.
    active = changes or wants_page(request)
    return caller_of_session(site.database, cookie, idle_limit=idle_limit, active=active)


def _from_own_page(request: Request) -> bool | None:
    """The defence against CSRF: two headers that a browser sets and no page can. None where both are absent.

    Browsers send Sec-Fetch-Site over HTTPS and to localhost only, and Origin with every change.
    """
    if fetch_site := request.headers.get("sec-fetch-site"):
        return fetch_site == "same-origin"
    if origin := request.headers.get("origin"):
        return origin.partition("://")[2] == request.headers.get("host")
    return None
