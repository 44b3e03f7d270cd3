"""Cookie sessions, for people."""

from datetime import timedelta

from sqlalchemy import delete, update
from sqlalchemy.orm import Session
from starlette.requests import Request

from isthmus.app.accounts.callers import Caller
from isthmus.app.accounts.hashing import digest, new_secret
from isthmus.app.accounts.tables import BrowserSession, User
from isthmus.app.database import Database, now

LONGEST_SESSION = timedelta(hours=12)
# Noting all activity would make each page view a write.
ACTIVITY_NOTED_EVERY = timedelta(seconds=15)


def session_cookie(request: Request) -> str:
    """A browser shares cookies between a host's ports, so a demo under the same name would sign its user out."""
    return "isthmus_demo_session" if request.app.state.service.is_demo else "isthmus_session"


def start_session(session: Session, user: User) -> str:
    """Returns the value of the cookie."""
    session.execute(delete(BrowserSession).where(BrowserSession.expires_at < now()))
    secret = new_secret()
    session.add(BrowserSession(digest=digest(secret), user_id=user.id, expires_at=now() + LONGEST_SESSION))
    return secret


def caller_of_session(database: Database, secret: str, *, idle_limit: timedelta, active: bool) -> Caller | None:
    """`active` says that the person did something, which starts the idle time anew."""
    with database.read() as session:
        found = session.get(BrowserSession, digest(secret))
    if found is None or found.user.disabled or now() > min(found.expires_at, found.last_active_at + idle_limit):
        return None
    if active and now() - found.last_active_at > ACTIVITY_NOTED_EVERY:
        with database.write() as session:
            session.execute(update(BrowserSession).filter_by(digest=found.digest).values(last_active_at=now()))
    return found.user.caller


def end_session(session: Session, secret: str) -> None:
    session.execute(delete(BrowserSession).filter_by(digest=digest(secret)))
