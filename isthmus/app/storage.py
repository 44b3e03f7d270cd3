"""The files under the data directory. No name in it comes from a user."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from isthmus.app.problems import SetupError


@dataclass(frozen=True)
class Storage:
    root: Path

    @property
    def incoming(self) -> Path:
        return self.root / "incoming"

    @property
    def cases(self) -> Path:
        return self.root / "cases"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def sqlite_file(self) -> Path:
        return self.root / "isthmus.db"

    def case_folder(self, case_id: str) -> Path:
        return self.cases / case_id[:2] / case_id

    def derived_folder(self, case_id: str, *, job_id: int, attempt: int) -> Path:
        """One for each attempt, so that a worker which lost its lease cannot touch the next one's files."""
        return self.case_folder(case_id) / f"job-{job_id}-{attempt}"

    def prepare(self, *, with_sqlite: bool) -> None:
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A folder that holds other things may be shared on purpose, so there only ours are closed.
            if self.root.stat().st_uid == os.geteuid() and not any(self.root.iterdir()):
                self.root.chmod(0o700)
            for folder in (self.incoming, self.cases, self.models):
                folder.mkdir(mode=0o700, exist_ok=True)
            if with_sqlite and not self.sqlite_file.exists():
                self.sqlite_file.touch(mode=0o600)  # SQLite gives its journal the same mode.
            flush([self.root])
        except OSError as error:
            raise SetupError(
                f"Cannot use {self.root} as the data directory: {error.strerror}. "
                "Set ISTHMUS_DATA_DIR to a folder that this user owns."
            ) from error


def flush(paths: Iterable[Path]) -> None:
    """Make files, or the names in folders, survive a power cut."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def flush_folder(folder: Path) -> None:
    """The same for a new folder, all that it holds, and its own name."""
    flush([*folder.rglob("*"), folder, folder.parent])


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
