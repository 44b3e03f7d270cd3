"""The people who sign in."""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.accounts.errors import AccountError
from isthmus.app.accounts.names import name_key, tidy_name
from isthmus.app.accounts.tables import BrowserSession, KnownBrowser, PasswordLink, User
from isthmus.app.problems import Problem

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
    raise Problem(404, "There is no such user.")


def require_other_user(session: Session, caller: Caller, user_id: str) -> User:
    if user_id == caller.id:
        raise AccountError("That would lock you out. Another admin has to do it.")
    return require_user(session, user_id)


def user_called(session: Session, id_or_name: str) -> User:
    """Names from a provider need not be unique."""
    wanted = name_key(id_or_name)
    match [user for user in list_users(session) if id_or_name == user.id or wanted == name_key(user.name)]:
        case [user]:
            return user
        case []:
            raise Problem(404, "There is no such user. `isthmus user list` shows them.")
        case several:
            raise AccountError(f"{len(several)} users have this name. Give the id of one.")


def list_users(session: Session) -> Sequence[User]:
    return sorted(session.scalars(select(User)), key=lambda user: (user.disabled, user.name.casefold()))


def set_password(session: Session, user: User, password_hash: str | None) -> None:
    if user.issuer:
        # A link or password would go on working after the provider has closed the account.
        raise AccountError("This user signs in through single sign-on, and can have no password here.")
    user.password_hash = password_hash
    withdraw_secrets(session, user)


def set_role(user: User, role: UserRole) -> None:
    if user.issuer and role != user.role:
        raise AccountError("The single sign-on provider decides this user's role. Change their groups there.")
    user.role = role


def set_disabled(session: Session, user: User, disabled: bool) -> None:
    user.disabled = disabled
    if disabled:
        withdraw_secrets(session, user)


def withdraw_secrets(session: Session, user: User) -> None:
    for table in (BrowserSession, KnownBrowser, PasswordLink):
        session.execute(delete(table).filter_by(user_id=user.id))
