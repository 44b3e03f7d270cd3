"""The tables of accounts."""

from datetime import datetime
from uuid import uuid4

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column, relationship

from isthmus.app.accounts.callers import Caller, Role
from isthmus.app.database import Base, now

MAX_NAME_LENGTH = 80


def _new_id() -> str:
    return uuid4().hex


class Account(Base):
    __abstract__ = True

    id: Mapped[str] = mapped_column(String(32), primary_key=True, default=_new_id)
    name: Mapped[str] = mapped_column(String(MAX_NAME_LENGTH))
    role: Mapped[Role] = mapped_column(String(16))
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def caller(self) -> Caller:
        return Caller(id=self.id, name=self.name, role=self.role)


class User(Account):
    """Disabled and never deleted, so that what they did keeps its author."""

    __tablename__ = "users"

    # What the user is found by: a hash of the name, or with single sign-on of the issuer and subject.
    name_key: Mapped[str] = mapped_column(String(64), unique=True)
    password_hash: Mapped[str | None] = mapped_column(String(256))
    disabled: Mapped[bool] = mapped_column(default=False)
    issuer: Mapped[str | None]
    subject: Mapped[str | None] = mapped_column(String(255))

    @property
    def state(self) -> str:
        if self.disabled:
            return "disabled"
        if self.issuer:
            return "single sign-on"
        return "active" if self.password_hash else "no password yet"


class Token(Account):
    __tablename__ = "tokens"

    digest: Mapped[str] = mapped_column(String(64), unique=True)
    last_used_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]


class Secret(Base):
    """The hash of a secret that a browser holds for a while."""

    __abstract__ = True

    digest: Mapped[str] = mapped_column(String(64), primary_key=True)
    expires_at: Mapped[datetime]


class BrowserSession(Secret):
    __tablename__ = "browser_sessions"

    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"))
    user: Mapped[User] = relationship(lazy="joined")
    last_active_at: Mapped[datetime] = mapped_column(default=now)


class KnownBrowser(Secret):
    """A browser in which this user has signed in before. It grants nothing but its own count of attempts."""

    __tablename__ = "known_browsers"

    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"))


class PasswordLink(Secret):
    """Sets a user's password once. Without a user, it creates the first admin."""

    __tablename__ = "password_links"

    user_id: Mapped[str | None] = mapped_column(ForeignKey("users.id"))


class Attempt(Base):
    """A password that was wrong, or is being checked."""

    __tablename__ = "password_attempts"

    id: Mapped[str] = mapped_column(String(32), primary_key=True, default=_new_id)
    counter: Mapped[str] = mapped_column(String(64), index=True)
    made_at: Mapped[datetime] = mapped_column(default=now)
