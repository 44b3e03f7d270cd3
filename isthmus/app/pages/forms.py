"""What forms share, those about passwords above all."""

from typing import Annotated

from fastapi import Depends, Form, Request, Response
from sqlalchemy.orm import Session

from isthmus.app.accounts.errors import AccountError
from isthmus.app.accounts.hashing import hash_new_password
from isthmus.app.accounts.sessions import end_session, session_cookie, start_session
from isthmus.app.accounts.tables import User
from isthmus.app.accounts.throttle import BROWSER_KNOWN_FOR, browser_cookie, check_password, remember_browser
from isthmus.app.pages.rendering import see
from isthmus.app.site import Site

Text = Annotated[str, Form()]


async def _fields(request: Request) -> dict[str, str]:
    return {name: value for name, value in (await request.form()).items() if isinstance(value, str)}


Fields = Annotated[dict[str, str], Depends(_fields)]


def user_with_password(site: Site, request: Request, name: str, password: str) -> User:
    return check_password(
        site.database,
        name=name,
        password=password,
        address=request.client.host if request.client else "",
        browser=request.cookies.get(browser_cookie(name), ""),
    )


def hash_repeated(password: str, repeated: str) -> str:
    if password != repeated:
        raise AccountError("The two new passwords differ. Type the same one twice.")
    return hash_new_password(password)


def signed_in(session: Session, request: Request, user: User, *, then: str) -> Response:
    """Starts a fresh session in place of any that the browser had."""
    response = see(then)
    # The browser's Origin tells of HTTPS even where a proxy does not.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    end_session(session, request.cookies.get(session_cookie(request), ""))
    response.set_cookie(session_cookie(request), start_session(session, user), httponly=True, secure=secure)
    known = browser_cookie(user.name)
    secret = remember_browser(session, user, earlier=request.cookies.get(known, ""))
    response.set_cookie(known, secret, int(BROWSER_KNOWN_FOR.total_seconds()), httponly=True, secure=secure)
    return response
