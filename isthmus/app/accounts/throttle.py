"""Checks passwords no faster than a person mistypes them. The counts are rows, so all processes share them.

Wrong passwords are counted per name and per address. A browser in which the user has signed in before has a
count of its own instead, so a stranger who uses up the others does not lock the user out.
"""

from collections import Counter
from collections.abc import Mapping
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from isthmus.app.accounts.errors import AccountError, ThrottledError
from isthmus.app.accounts.hashing import digest, new_secret, password_matches
from isthmus.app.accounts.names import name_key
from isthmus.app.accounts.tables import Attempt, KnownBrowser, User
from isthmus.app.accounts.users import find_user
from isthmus.app.database import Database, now

WINDOW = timedelta(minutes=15)
TRIES_AT_ONE_PLACE = 5
TRIES_PER_NAME = 25
TRIES_PER_ADDRESS = 100
BROWSER_KNOWN_FOR = timedelta(days=180)


def browser_cookie(name: str) -> str:
    """One cookie per user, since workstations are shared."""
    return f"isthmus_known_{name_key(name)[:12]}"


def remember_browser(session: Session, user: User, *, earlier: str) -> str:
    """Returns the value of the cookie, which replaces the `earlier` one."""
    outdated = (KnownBrowser.expires_at < now()) | (KnownBrowser.digest == digest(earlier))
    session.execute(delete(KnownBrowser).where(outdated))
    secret = new_secret()
    session.add(KnownBrowser(digest=digest(secret), user_id=user.id, expires_at=now() + BROWSER_KNOWN_FOR))
    return secret


def check_password(database: Database, *, name: str, password: str, address: str, browser: str) -> User:
    """`browser` is the value of this name's `browser_cookie`."""
    with database.read() as session:
        user = find_user(session, name)
        known = session.get(KnownBrowser, digest(browser))
    if user and known and known.user_id == user.id and known.expires_at > now():
        limits = {known.digest: TRIES_AT_ONE_PLACE}
    else:
        limits = {
            digest(f"name {name_key(name)} at {address}"): TRIES_AT_ONE_PLACE,
            digest(f"name {name_key(name)}"): TRIES_PER_NAME,
            digest(f"address {address}"): TRIES_PER_ADDRESS,
        }
    # The first check spares a flood the writes. The second stops guesses that were sent together.
    _refuse_beyond(database, limits, pending=1)
    attempts = [Attempt(counter=counter) for counter in limits]
    with database.write() as session:
        session.execute(delete(Attempt).where(Attempt.made_at < now() - WINDOW))
        session.add_all(attempts)
    try:
        _refuse_beyond(database, limits, pending=0)
    except ThrottledError:
        _uncount(database, attempts)
        raise
    if not password_matches(password, user.password_hash if user else None) or not user or user.disabled:
        raise AccountError("The name or the password is wrong.")
    _uncount(database, attempts)
    return user


def _refuse_beyond(database: Database, limits: Mapping[str, int], *, pending: int) -> None:
    recent = select(Attempt.counter).where(Attempt.counter.in_(limits), Attempt.made_at >= now() - WINDOW)
    with database.read() as session:
        counts = Counter(session.scalars(recent))
    if any(counts[counter] + pending > limit for counter, limit in limits.items()):
        raise ThrottledError(int(WINDOW.total_seconds()))


def _uncount(database: Database, attempts: list[Attempt]) -> None:
    with database.write() as session:
        session.execute(delete(Attempt).where(Attempt.id.in_([attempt.id for attempt in attempts])))
