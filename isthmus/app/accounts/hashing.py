"""Random secrets and passwords. Only their hashes are stored."""

import hashlib
import secrets
import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from isthmus.app.accounts.errors import AccountError

MIN_PASSWORD_LENGTH = 12
MAX_PASSWORD_LENGTH = 256

_hasher = PasswordHasher()
# One hash takes 64 MiB, so a burst of sign-ins has to queue.
_hashing = threading.Semaphore(2)


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    """A fast hash is enough for 256 random bits."""
    return hashlib.sha256(secret.encode()).hexdigest()


def hash_new_password(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise AccountError(f"A password needs {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters.")
    with _hashing:
        return _hasher.hash(_normalised(password))


def password_matches(password: str, stored_hash: str | None) -> bool:
    """Takes as long without a stored hash, so that the time does not tell which names exist."""
    with _hashing:
        try:
            return _hasher.verify(stored_hash or _hash_of_nobody(), _normalised(password))
        except VerifyMismatchError:
            return False


@cache
def _hash_of_nobody() -> str:
    return _hasher.hash(new_secret())


def _normalised(password: str) -> str:
    """Keyboards differ in how they compose an accented letter."""
    return unicodedata.normalize("NFKC", password)
