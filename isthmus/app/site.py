"""One installation: its settings, database and files."""

from dataclasses import dataclass
from typing import Self

from isthmus.app.database import Database
from isthmus.app.settings import Settings
from isthmus.app.storage import Storage


@dataclass(frozen=True)
class Site:
    settings: Settings
    database: Database
    storage: Storage

    @classmethod
    def connect(cls, settings: Settings) -> Self:
        """Touches nothing. `installation.open_site` also sets up what is missing."""
        return cls(settings, Database(settings), Storage(settings.data_dir))
