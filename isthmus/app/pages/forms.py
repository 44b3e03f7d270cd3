"""What forms share, those about passwords above all."""

import re
from typing import Annotated

from fastapi import Depends, Form, Request, Response
from sqlalchemy.orm import Session

from isthmus.app.accounts.errors import AccountError
from isthmus.app.accounts.hashing import hash_new_password
from isthmus.app.accounts.sessions import end_session, session_cookie, start_session
from isthmus.app.accounts.tables import User
from isthmus.app.accounts.throttle import BROWSER_KNOWN_FOR, browser_cookie, check_password, remember_browser
from isthmus.app.defences.network import address_of, is_https
from isthmus.app.pages.rendering import see
from isthmus.app.site import Site

Text = Annotated[str, Form()]
# Nothing that a browser could read as another host.
OWN_PATH = re.compile(r"(/[\w.-]+)+", re.ASCII)


async def _fields(request: Request) -> dict[str, str]:
    return {name: value for name, value in (await request.form()).items() if isinstance(value, str)}


Fields = Annotated[dict[str, str], Depends(_fields)]


def user_with_password(site: Site, request: Request, name: str, password: str) -> User:
    return check_password(
        site.database,
        name=name,
        password=password,
        address=address_of(request),
        browser=request.cookies.get(browser_cookie(name), ""),
    )


def hash_repeated(password: str, repeated: str) -> str:
    if password != repeated:
        raise AccountError("The two new passwords differ. Type the same one twice.")
    return hash_new_password(password)


def own_path(asked: str) -> str:
    return asked if OWN_PATH.fullmatch(asked) else "/"


def set_cookie(request: Request, response: Response, name: str, value: str, *, seconds: int | None = None) -> None:
    response.set_cookie(name, value, seconds, httponly=True, secure=is_https(request))


def signed_in(session: Session, request: Request, user: User, *, then: str) -> Response:
    """Starts a fresh session in place of any that the browser had."""
    response = see(then)
    request.state.caller = user.caller  # For the audit trail.
    end_session(session, request.cookies.get(session_cookie(request), ""))
    set_cookie(request, response, session_cookie(request), start_session(session, user))
    if user.password_hash:
        known = browser_cookie(user.name)
        secret = remember_browser(session, user, earlier=request.cookies.get(known, ""))
        set_cookie(request, response, known, secret, seconds=int(BROWSER_KNOWN_FOR.total_seconds()))
    return response
