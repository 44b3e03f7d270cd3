"""Create and revoke tokens."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from isthmus.app.accounts.callers import ROLES, Role
from isthmus.app.accounts.tokens import issue_token, list_tokens, revoke_token
from isthmus.app.pages.forms import Text
from isthmus.app.pages.rendering import render, see
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService, Service

router = APIRouter(prefix="/admin/tokens")


def _page(request: Request, service: Service, *, problem: Problem | None = None, secret: str = "") -> Response:
    with service.database.read() as session:
        tokens = list_tokens(session)
    return render(request, "admin/tokens.html", problem=problem, tokens=tokens, roles=ROLES, secret=secret)


@router.get("")
def tokens_page(request: Request, service: CurrentService) -> Response:
    return _page(request, service)


@router.post("")
def add_token(request: Request, service: CurrentService, role: Annotated[Role, Form()], name: Text = "") -> Response:
    try:
        with service.database.write() as session:
            token, secret = issue_token(session, name=name, role=role)
    except Problem as problem:
        return _page(request, service, problem=problem)
    request.state.account_id = token.id
    return _page(request, service, secret=secret)


@router.post("/{token_id}/revoke")
def revoke(service: CurrentService, token_id: str) -> Response:
    with service.database.write() as session:
        revoke_token(session, token_id)
    return see(router.prefix)
