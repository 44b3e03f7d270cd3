"""Add and disable users, and reset their passwords."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller, CurrentCaller
from isthmus.app.accounts.errors import AccountError
from isthmus.app.accounts.links import LINK_HOURS, reset_link
from isthmus.app.accounts.tables import User
from isthmus.app.accounts.users import UserRole, create_user, disable_user, list_users, require_user
from isthmus.app.pages.forms import Text
from isthmus.app.pages.rendering import render, see
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService, Service

router = APIRouter(prefix="/admin/users")


def _page(request: Request, service: Service, *, problem: Problem | None = None, **values: object) -> Response:
    with service.database.read() as session:
        users = list_users(session)
    return render(request, "admin/users.html", problem=problem, users=users, hours=LINK_HOURS, **values)


def _base_url(request: Request, service: Service) -> str:
    return service.settings.public_url or str(request.base_url)


def _other_user(session: Session, caller: Caller, user_id: str) -> User:
    if user_id == caller.id:
        raise AccountError("That would lock you out. Another admin has to do it.")
    return require_user(session, user_id)


@router.get("")
def users_page(request: Request, service: CurrentService) -> Response:
    return _page(request, service)


@router.post("")
def add_user(request: Request, service: CurrentService, role: Annotated[UserRole, Form()], name: Text = "") -> Response:
    try:
        with service.database.write() as session:
            user = create_user(session, name=name, role=role)
            link = reset_link(session, user, _base_url(request, service))
    except Problem as problem:
        return _page(request, service, problem=problem, name=name)
    return _page(request, service, link=link, link_for=user.name)


@router.post("/{user_id}/reset")
def reset_password(request: Request, service: CurrentService, caller: CurrentCaller, user_id: str) -> Response:
    with service.database.write() as session:
        user = _other_user(session, caller, user_id)
        link = reset_link(session, user, _base_url(request, service))
    return _page(request, service, link=link, link_for=user.name)


@router.post("/{user_id}/disable")
def disable(service: CurrentService, caller: CurrentCaller, user_id: str) -> Response:
    with service.database.write() as session:
        disable_user(session, _other_user(session, caller, user_id))
    return see(router.prefix)
