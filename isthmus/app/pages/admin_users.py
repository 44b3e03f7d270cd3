"""Add and disable users, change their roles and reset their passwords."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.accounts.links import LINK_HOURS, base_url_of, reset_link
from isthmus.app.accounts.users import UserRole, create_user, list_users, require_other_user, set_disabled, set_role
from isthmus.app.pages.forms import Text
from isthmus.app.pages.rendering import render, see
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService, Service

router = APIRouter(prefix="/admin/users")


def _page(request: Request, service: Service, *, problem: Problem | None = None, **values: object) -> Response:
    with service.database.read() as session:
        users = list_users(session)
    return render(request, "admin/users.html", problem=problem, users=users, hours=LINK_HOURS, **values)


@router.get("")
def users_page(request: Request, service: CurrentService) -> Response:
    return _page(request, service)


@router.post("")
def add_user(request: Request, service: CurrentService, role: Annotated[UserRole, Form()], name: Text = "") -> Response:
    try:
        with service.database.write() as session:
            user = create_user(session, name=name, role=role)
            link = reset_link(session, user, base_url_of(request))
    except Problem as problem:
        return _page(request, service, problem=problem, name=name)
    request.state.account_id = user.id
    return _page(request, service, link=link, link_for=user.name)


@router.post("/{user_id}/reset")
def reset_password(request: Request, service: CurrentService, caller: CurrentCaller, user_id: str) -> Response:
    with service.database.write() as session:
        user = require_other_user(session, caller, user_id)
        link = reset_link(session, user, base_url_of(request))
    return _page(request, service, link=link, link_for=user.name)


@router.post("/{user_id}/disable")
def disable(service: CurrentService, caller: CurrentCaller, user_id: str) -> Response:
    with service.database.write() as session:
        set_disabled(session, require_other_user(session, caller, user_id), True)
    return see(router.prefix)


@router.post("/{user_id}/enable")
def enable(service: CurrentService, caller: CurrentCaller, user_id: str) -> Response:
    with service.database.write() as session:
        set_disabled(session, require_other_user(session, caller, user_id), False)
    return see(router.prefix)


@router.post("/{user_id}/role")
def change_role(service: CurrentService, caller: CurrentCaller, user_id: str, role: UserRole) -> Response:
    with service.database.write() as session:
        set_role(require_other_user(session, caller, user_id), role)
    return see(router.prefix)
