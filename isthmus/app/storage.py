"""The files under the data directory. No name in it comes from a user."""

import fcntl
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.parse import quote, unquote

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
    def discarded(self) -> Path:
        return self.root / "discarded"

    @property
    def backup_lock(self) -> Path:
        return self.root / "backup.lock"

    @property
    def use_lock(self) -> Path:
        """Shared by every process that has the installation open. A restore needs it alone."""
        return self.root / "use.lock"

    @property
    def restore_mark(self) -> Path:
        """There while a restore puts its database and files in place, which is no single step."""
        return self.root / "restore-unfinished"

    @property
    def sqlite_file(self) -> Path:
        return self.root / "isthmus.db"

    def case_folder(self, case_id: str) -> Path:
        return self.cases / case_id[:2] / case_id

    def derived_folder(self, case_id: str, *, job_id: int, attempt: int) -> Path:
        """One for each attempt, so that a worker which lost its lease cannot touch the next one's files."""
        return self.case_folder(case_id) / f"job-{job_id}-{attempt}"

    def prepare(self) -> None:
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A folder that holds other things may be shared on purpose, so there only ours are closed.
            if self.root.stat().st_uid == os.geteuid() and not any(self.root.iterdir()):
                self.root.chmod(0o700)
            for folder in (self.incoming, self.cases, self.models, self.discarded):
                folder.mkdir(mode=0o700, exist_ok=True)
            self.backup_lock.open("a").close()  # So that it is this user's, whoever makes the first backup.
            flush([self.root])
        except OSError as error:
            raise SetupError(
                f"Cannot use {self.root} as the data directory: {error.strerror}. "
                "Set ISTHMUS_DATA_DIR to a folder that this user owns."
            ) from error

    def create_sqlite_file(self) -> None:
        if not self.sqlite_file.exists():
            self.sqlite_file.touch(mode=0o600)  # SQLite gives its journal the same mode.
            flush([self.root])

    def discard(self, path: Path) -> None:
        """Remove a file or folder that rows used to name, once their removal is committed.

        A backup that is running may hold those rows, so then it is only moved to where that backup finds it.
        """
        try:
            with lock(self.backup_lock, fcntl.LOCK_SH | fcntl.LOCK_NB):
                _remove_any(path)
        except BlockingIOError:
            place = quote(path.relative_to(self.root).as_posix(), safe="")
            with suppress(FileNotFoundError):
                path.rename(self.discarded / f"{uuid.uuid4().hex[:8]}-{place}")

    def list_discarded(self) -> Iterator[tuple[Path, str]]:
        """Each with the place under the root that it had."""
        for path in self.discarded.glob("*-*"):
            yield path, unquote(path.name.partition("-")[2])

    def empty_discarded(self) -> None:
        with suppress(BlockingIOError), lock(self.backup_lock, fcntl.LOCK_SH | fcntl.LOCK_NB):
            for path, _ in self.list_discarded():
                _remove_any(path)

    @contextmanager
    def keeping_discarded(self) -> Iterator[None]:
        """For a backup. A second one waits here for the first."""
        self.empty_discarded()
        try:
            with lock(self.backup_lock, fcntl.LOCK_EX):
                yield
        finally:
            self.empty_discarded()


def lock(path: Path, operation: int) -> IO[str]:
    """Held until the file is closed, or its process ends."""
    file = path.open("a+")  # NFS wants a file open for reading to share its lock, and for writing to take it.
    try:
        fcntl.flock(file, operation)
    except BaseException:
        file.close()
        raise
    return file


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


def _remove_any(path: Path) -> None:
    if path.is_dir():
        remove(path)
    else:
        path.unlink(missing_ok=True)
