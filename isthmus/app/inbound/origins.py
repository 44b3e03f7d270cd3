"""Who sent an instance, and whose studies it may join."""

from dataclasses import dataclass
from typing import Self

from isthmus.app.accounts.callers import Caller

# Listed nodes and staff share this, so an image that the scanner and then the archive sends makes one case.
HOSPITAL = "hospital"


@dataclass(frozen=True, kw_only=True)
class Origin:
    id: str
    name: str
    scope: str = HOSPITAL

    @classmethod
    def of(cls, caller: Caller) -> Self:
        """A client has a scope to itself, since it sees only its own cases."""
        return cls(id=caller.id, name=caller.name, scope=HOSPITAL if caller.may("physician") else caller.id)
