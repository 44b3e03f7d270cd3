"""One-time links that set a password, so that nobody else ever knows it."""

from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session
from starlette.requests import Request

from isthmus.app.accounts.errors import AccountError
from isthmus.app.accounts.hashing import digest, new_secret
from isthmus.app.accounts.tables import PasswordLink, User
from isthmus.app.accounts.users import create_user, set_password
from isthmus.app.database import now

LINK_HOURS = 48
SPENT = "This link has been used or has expired. Ask an admin for a new one."


def first_admin_link(session: Session, base_url: str) -> str | None:
    """None once there is an admin."""
    return None if has_admin(session) else _new_link(session, base_url, user_id=None)


def reset_link(session: Session, user: User, base_url: str) -> str:
    """The user's password, sessions and earlier links stop working at once. A disabled user is enabled."""
    user.disabled = False
    set_password(session, user, None)
    return _new_link(session, base_url, user_id=user.id)


def user_of_link(session: Session, secret: str) -> User | None:
    """Whose password the link sets; None where it creates the first admin."""
    link = session.get(PasswordLink, digest(secret))
    if link is None or link.expires_at < now() or (link.user_id is None and has_admin(session)):
        raise AccountError(SPENT)
    return session.get(User, link.user_id) if link.user_id else None


def use_link(session: Session, secret: str, *, name: str, password_hash: str) -> User:
    """`name` counts for the first admin only."""
    user = user_of_link(session, secret)
    # Of two requests at once, only one finds the row to delete.
    spend = delete(PasswordLink).filter_by(user_id=user.id if user else None).returning(PasswordLink.digest)
    if digest(secret) not in session.scalars(spend).all():
        raise AccountError(SPENT)
    user = user or create_user(session, name=name, role="admin")
    set_password(session, user, password_hash)
    return user


def base_url_of(request: Request) -> str:
    return request.app.state.service.settings.public_url or str(request.base_url)


def has_admin(session: Session) -> bool:
    return session.scalar(select(User.id).filter_by(role="admin").limit(1)) is not None


def _new_link(session: Session, base_url: str, *, user_id: str | None) -> str:
    session.execute(delete(PasswordLink).where(PasswordLink.expires_at < now()))
    secret = new_secret()
    expires_at = now() + timedelta(hours=LINK_HOURS)
    session.add(PasswordLink(digest=digest(secret), user_id=user_id, expires_at=expires_at))
    # A browser never sends what follows the #, so no server's or proxy's log can hold it.
    return f"{base_url.rstrip('/')}/welcome#{secret}"
