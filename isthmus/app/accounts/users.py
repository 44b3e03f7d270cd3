"""The people who sign in."""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from isthmus.app.accounts.errors import AccountError
from isthmus.app.accounts.names import name_key, tidy_name
from isthmus.app.accounts.tables import BrowserSession, KnownBrowser, PasswordLink, User

# A client is a program, and has a token.
UserRole = Literal["physician", "admin"]


def create_user(session: Session, *, name: str, role: UserRole) -> User:
    """The user cannot sign in until a password is set."""
    user = User(name=tidy_name(name), name_key=name_key(name), role=role)
    session.add(user)
    try:
        session.flush()
    except IntegrityError:
        raise AccountError("A user with this name exists already.") from None
    return user


def find_user(session: Session, name: str) -> User | None:
    return session.scalar(select(User).filter_by(name_key=name_key(name)))


def require_user(session: Session, user_id: str) -> User:
    for user in list_users(session):
        if user.id == user_id:
            return user
    raise AccountError("There is no such user.")


def list_users(session: Session) -> Sequence[User]:
    return sorted(session.scalars(select(User)), key=lambda user: (user.disabled, user.name.casefold()))


def set_password(session: Session, user: User, password_hash: str | None) -> None:
    user.password_hash = password_hash
    _withdraw_secrets(session, user)


def disable_user(session: Session, user: User) -> None:
    user.disabled = True
    _withdraw_secrets(session, user)


def _withdraw_secrets(session: Session, user: User) -> None:
    for table in (BrowserSession, KnownBrowser, PasswordLink):
        session.execute(delete(table).filter_by(user_id=user.id))
