"""One installation: its settings, database and files."""

from dataclasses import dataclass
from typing import Self

from isthmus.app.database import Database
from isthmus.app.settings import Settings
from isthmus.app.storage import Storage

DEMO_MARK = "DEMO"
DEMO_NOTICE = "Demo installation, with simulated patients and models. Not for the care of any patient."


@dataclass(frozen=True)
class Site:
    settings: Settings
    database: Database
    storage: Storage

    @property
    def is_demo(self) -> bool:
        """The mark is a file, so that it stays with the data and no stray variable can set or drop it."""
        return (self.storage.root / DEMO_MARK).exists()

    def mark_as_demo(self) -> None:
        (self.storage.root / DEMO_MARK).write_text("This installation is a demo. It may use simulated models.\n")

    @classmethod
    def connect(cls, settings: Settings) -> Self:
        """Touches nothing. `installation.open_site` also sets up what is missing."""
        return cls(settings, Database(settings), Storage(settings.data_dir))
