"""Signing in with a password, and the one-time link that sets one."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from isthmus.app.accounts.links import has_admin, use_link, user_of_link
from isthmus.app.pages.forms import Text, hash_repeated, own_path, signed_in, user_with_password
from isthmus.app.pages.rendering import render
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService

router = APIRouter()


def sign_in_form(request: Request, then: str, *, problem: Problem | None = None, **values: object) -> Response:
    has_provider = bool(request.app.state.service.settings.oidc_issuer)
    return render(request, "accounts/sign_in.html", problem=problem, then=then, has_provider=has_provider, **values)


@router.get("/sign-in")
def sign_in_page(
    request: Request,
    service: CurrentService,
    then: Annotated[str, Query(alias="next")] = "/",
    ended: str = "",
) -> Response:
    with service.database.read() as session:
        is_new = not has_admin(session)
    return sign_in_form(request, then, ended=ended, is_new=is_new)


@router.post("/sign-in")
def sign_in(
    request: Request, service: CurrentService, name: Text = "", password: Text = "", then: Text = "/"
) -> Response:
    try:
        user = user_with_password(service, request, name, password)
    except Problem as problem:
        return sign_in_form(request, then, problem=problem, name=name)
    with service.database.write() as session:
        return signed_in(session, request, user, then=own_path(then))


@router.get("/welcome")
def open_link(request: Request) -> Response:
    """The secret follows the link's #, so this page's script has to post it."""
    return render(request, "accounts/open_link.html")


@router.post("/welcome")
def welcome(
    request: Request,
    service: CurrentService,
    secret: Text = "",
    name: Text = "",
    password: Annotated[str | None, Form()] = None,
    repeated: Text = "",
) -> Response:
    with service.database.read() as session:
        owner = user_of_link(session, secret)
    values = {"owner": owner, "secret": secret, "name": name}
    if password is None:
        return render(request, "accounts/welcome.html", problem=None, **values)
    try:
        password_hash = hash_repeated(password, repeated)
        with service.database.write() as session:
            user = use_link(session, secret, name=name, password_hash=password_hash)
            return signed_in(session, request, user, then="/")
    except Problem as problem:
        return render(request, "accounts/welcome.html", problem=problem, **values)
