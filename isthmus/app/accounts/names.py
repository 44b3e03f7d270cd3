"""The names of users and tokens."""

import unicodedata

from isthmus.app.accounts.errors import AccountError
from isthmus.app.accounts.hashing import digest
from isthmus.app.accounts.tables import MAX_NAME_LENGTH


def tidy_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise AccountError(f"A name needs 1 to {MAX_NAME_LENGTH} visible characters.")
    return name


def name_key(typed: str) -> str:
    """The same for all spellings that differ only in letter case, spacing or Unicode form."""
    return digest(unicodedata.normalize("NFKC", " ".join(typed.split())).casefold())
