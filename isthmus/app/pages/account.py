"""A user's own session and password."""

from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.accounts.sessions import end_session, session_cookie
from isthmus.app.accounts.users import require_user, set_password
from isthmus.app.pages.forms import Text, hash_repeated, signed_in, user_with_password
from isthmus.app.pages.rendering import render, see
from isthmus.app.problems import Problem
from isthmus.app.service import CurrentService

router = APIRouter(prefix="/account")


@router.get("")
def account_page(request: Request, service: CurrentService, caller: CurrentCaller, changed: str = "") -> Response:
    with service.database.read() as session:
        if require_user(session, caller.id).issuer:
            return render(request, "accounts/provided.html")
    return render(request, "accounts/account.html", changed=changed)


@router.post("")
def change_password(
    request: Request,
    service: CurrentService,
    caller: CurrentCaller,
    current: Text = "",
    password: Text = "",
    repeated: Text = "",
) -> Response:
    try:
        user_with_password(service, request, caller.name, current)
        password_hash = hash_repeated(password, repeated)
    except Problem as problem:
        return render(request, "accounts/account.html", problem=problem)
    with service.database.write() as session:
        user = require_user(session, caller.id)
        set_password(session, user, password_hash)
        return signed_in(session, request, user, then="/account?changed=1")


@router.api_route("/session", methods=["GET", "POST"], status_code=HTTPStatus.NO_CONTENT)
async def session_is_alive() -> None:
    """The guard does the work: it refuses an ended session, and takes a POST as a sign of life."""


@router.post("/sign-out")
def sign_out(request: Request, service: CurrentService) -> Response:
    with service.database.write() as session:
        end_session(session, request.cookies.get(session_cookie(request), ""))
    response = see("/sign-in")
    response.delete_cookie(session_cookie(request))
    return response
