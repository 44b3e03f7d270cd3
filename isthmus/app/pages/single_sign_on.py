"""Signing in through the hospital's OpenID Connect provider."""

from collections.abc import Mapping
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from isthmus.app.accounts import provider
from isthmus.app.accounts.hashing import new_secret
from isthmus.app.accounts.provided import provided_user
from isthmus.app.defences.addresses import host_of
from isthmus.app.pages.forms import own_path, set_cookie, signed_in
from isthmus.app.pages.rendering import see
from isthmus.app.pages.sign_in import sign_in_form
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService, Service

ATTEMPT_COOKIE = "isthmus_sign_on"
ATTEMPT_SECONDS = 900
# Outlasts the session. Or on a shared workstation, one click would bring back whoever signed out or walked away.
USED_COOKIE = "isthmus_signed_on_before"


async def _require_provider(service: CurrentService) -> None:
    if not service.settings.oidc_issuer:
        raise Problem(404, "Single sign-on is not set up at this site.")


router = APIRouter(prefix="/sign-in/provider", dependencies=[Depends(_require_provider)])


def _attempt(service: Service, secret: str) -> provider.Attempt:
    return provider.Attempt(secret, f"{service.settings.public_url}{router.prefix}/return")


@router.get("")
async def leave_for_provider(
    request: Request, service: CurrentService, then: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    then, public_url = own_path(then), str(service.settings.public_url)
    if request.url.hostname != host_of(public_url) and "moved" not in request.query_params:
        # The provider sends the browser back to the public name, so the cookie has to be set there.
        return see(f"{public_url}{router.prefix}?moved=1&next={quote(then)}")
    attempt, ask_again = _attempt(service, new_secret()), USED_COOKIE in request.cookies
    try:
        response = see(await provider.authorization_url(service.settings, attempt, ask_again=ask_again))
    except Problem as problem:
        return sign_in_form(request, then, problem=problem)
    set_cookie(request, response, ATTEMPT_COOKIE, f"{attempt.secret}:{then}", seconds=ATTEMPT_SECONDS)
    return response


@router.get("/return")
async def return_from_provider(request: Request, service: CurrentService, state: str = "", code: str = "") -> Response:
    secret, _, then = request.cookies.get(ATTEMPT_COOKIE, "").partition(":")
    attempt = _attempt(service, secret)
    try:
        if not code:
            cause = request.query_params.get("error", "")
            raise Problem(403, f"The provider did not sign you in: {cause if cause.isidentifier() else 'no reason'}.")
        if not secret or state != attempt.value("state"):
            raise Problem(400, "This sign-in took too long, or began in another tab or browser. Start it again.")
        claims = await provider.claims_for(service.settings, attempt, code)
        response = await run_in_threadpool(_admit, request, service, claims, then)
    except Problem as problem:
        response = sign_in_form(request, then, problem=problem)
    response.delete_cookie(ATTEMPT_COOKIE)
    set_cookie(request, response, USED_COOKIE, "1")
    return response


def _admit(request: Request, service: Service, claims: Mapping[str, Any], then: str) -> Response:
    user = provided_user(service, claims)
    with service.database.write() as session:
        return signed_in(session, request, user, then=own_path(then))
