"""The data directory's part of a backup: everything in it but the database and what is only passing through."""

import os
import shutil
from fnmatch import fnmatch
from itertools import chain
from pathlib import Path
from typing import IO

from isthmus.app.backups.archive import FILES, Entry, Writer, damaged
from isthmus.app.storage import Storage

STAGING = "restoring"
SET_ASIDE = "replaced-"
# These belong to the place and not to its data, so a restore leaves them where they are.
_LOCKS = ("backup.lock", "erasure.lock", "models.lock", "serve.lock", "setup.lock", "use.lock")
_FIXTURES = (*_LOCKS, "lost+found", "restore-unfinished", STAGING)
_SCRATCH = ("incoming", "discarded", "chores")


def data_in(storage: Storage) -> list[Path]:
    entries = sorted(storage.root.glob("*"))
    return [path for path in entries if path.name not in _FIXTURES and not path.name.startswith(SET_ASIDE)]


def _is_backed_up(place: str) -> bool:
    top = place.partition("/")[0]
    return not any(fnmatch(top, pattern) for pattern in (*_FIXTURES, *_SCRATCH, f"{SET_ASIDE}*", "isthmus.db*"))


class Packer:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._linked: dict[tuple[int, ...], str] = {}
        self.files = 0

    def add_all(self, storage: Storage) -> None:
        """Call within `keeping_discarded`. What is discarded during the first walk is found by the second."""
        kept = [(path, path.name) for path in data_in(storage)]
        for path, place in chain(kept, storage.list_discarded()):
            if _is_backed_up(place):
                self._add(path, place)

    def _add(self, path: Path, place: str) -> None:
        try:
            inside = sorted(path.iterdir()) if path.is_dir() else None
            file = path.open("rb") if path.is_file() else None
        except FileNotFoundError:
            return
        if inside is not None:
            self._writer.add_folder(FILES + place)
            for each in inside:
                self._add(each, f"{place}/{each.name}")
        elif file:
            with file:
                self._add_file(file, FILES + place)

    def _add_file(self, file: IO[bytes], name: str) -> None:
        """Split cases and data sets share files through hard links, and a backup holds each such file once."""
        self.files += 1
        stat = os.fstat(file.fileno())
        identity = stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns  # An inode alone can be used again.
        if identity not in self._linked:
            self._writer.add_file(name, file, stat.st_size)
            if stat.st_nlink > 1:
                self._linked[identity] = name
        elif self._linked[identity] != name:
            self._writer.add_link(name, self._linked[identity])


def place_of(name: str) -> str:
    """Under the data directory. Refuses one that no backup holds."""
    if not _is_backed_up(place := name.removeprefix(FILES)):
        raise damaged()
    return place


def unpack(entry: Entry, root: Path) -> None:
    member, path = entry.member, root / place_of(entry.member.name)
    if member.isdir():
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.unlink(missing_ok=True)  # A file that was discarded during the backup can come twice.
    if member.islnk():
        path.hardlink_to(root / place_of(member.linkname))
    else:
        path.touch(mode=0o600)
        with path.open("wb") as file:
            shutil.copyfileobj(entry.content, file)
