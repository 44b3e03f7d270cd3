"""The backup's container: a plain tar file that opens with a header and ends with a checksum of all between.

It is written and read as a stream, so memory does not grow with the installation.
"""

import hashlib
import io
import os
import tarfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import IO

from pydantic import BaseModel, ValidationError

from isthmus.app.problems import SetupError

FORMAT = 1
HEADER = "isthmus-backup.json"
CHECKSUM = "sha256"
TABLES = "tables/"
FILES = "files/"
_CHUNK_BYTES = 2**20


class Format(BaseModel):
    """The one field that every format has."""

    format: int = FORMAT


class Header(Format):
    release: str
    revision: str  # Of the database's schema.
    created_at: datetime
    last_ids: dict[str, int]  # By table. The id of an erased row must not be given out again.


def damaged() -> SetupError:
    return SetupError("The backup is damaged or incomplete. Copy it again, or use another one.")


def too_new() -> SetupError:
    return SetupError("The backup was made by a newer Isthmus. Upgrade this one to restore it.")


class _Checksum:
    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def begin(self, member: tarfile.TarInfo, content: IO[bytes] | None) -> None:
        """The member's content counts as it passes through `read`."""
        self._hash.update(os.fsencode(f"{member.type.decode()}\0{member.name}\0{member.linkname}\0{member.size}\0"))
        self._content = content or io.BytesIO()

    def read(self, size: int = -1, /) -> bytes:
        self._hash.update(data := self._content.read(size))
        return data

    def text(self) -> bytes:
        return self._hash.hexdigest().encode()


class Writer:
    def __init__(self, file: IO[bytes], header: Header) -> None:
        self._tar = tarfile.TarFile(fileobj=file, mode="w", format=tarfile.PAX_FORMAT, copybufsize=_CHUNK_BYTES)
        self._checksum = _Checksum()
        self._add_bytes(HEADER, header.model_dump_json(indent=2).encode())

    def add_file(self, name: str, content: IO[bytes], size: int) -> None:
        self._add(name, tarfile.REGTYPE, content=content, size=size)

    def add_folder(self, name: str) -> None:
        self._add(name, tarfile.DIRTYPE)

    def add_link(self, name: str, same_as: str) -> None:
        self._add(name, tarfile.LNKTYPE, same_as=same_as)

    def finish(self) -> None:
        self._add_bytes(CHECKSUM, self._checksum.text())
        self._tar.close()

    def _add_bytes(self, name: str, content: bytes) -> None:
        self.add_file(name, io.BytesIO(content), len(content))

    def _add(
        self, name: str, kind: bytes, *, content: IO[bytes] | None = None, size: int = 0, same_as: str = ""
    ) -> None:
        member = tarfile.TarInfo(name)
        member.type, member.size, member.linkname, member.mtime = kind, size, same_as, int(time.time())
        member.mode = 0o700 if member.isdir() else 0o600
        self._checksum.begin(member, content)
        self._tar.addfile(member, self._checksum)
        _forget_members(self._tar)


@dataclass(frozen=True)
class Entry:
    member: tarfile.TarInfo
    content: _Checksum  # Can be read until the next entry is asked for.


class Reader:
    """Trust nothing that it gave until `entries` has run to its end."""

    def __init__(self, file: IO[bytes]) -> None:
        self._checksum = _Checksum()
        file.seek(0)
        try:
            self._tar = tarfile.TarFile(fileobj=file)
            first = self._next()
        except tarfile.TarError:
            first = None
        if not (first and first.name == HEADER and first.size < _CHUNK_BYTES):
            raise SetupError("This file is no Isthmus backup, or its start is damaged.")
        try:
            if Format.model_validate_json(text := self._checksum.read()).format > FORMAT:
                raise too_new()
            self.header = Header.model_validate_json(text)
        except ValidationError, tarfile.TarError:
            raise damaged() from None

    def entries(self) -> Iterator[Entry]:
        try:
            while True:
                expected = self._checksum.text()
                member = self._next()
                if member and member.name == CHECKSUM and self._checksum.read(_CHUNK_BYTES) == expected:
                    return
                if not (member and _is_ours(member)):
                    raise damaged()
                yield Entry(member, self._checksum)
                while self._checksum.read(_CHUNK_BYTES):
                    pass
        except tarfile.TarError:
            raise damaged() from None

    def _next(self) -> tarfile.TarInfo | None:
        member = self._tar.next()
        _forget_members(self._tar)
        if not member or member.type not in (tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.LNKTYPE):
            return None
        self._checksum.begin(member, self._tar.extractfile(member) if member.isreg() else None)
        return member


def _is_ours(member: tarfile.TarInfo) -> bool:
    if member.name.startswith(TABLES):
        return member.isreg()
    names = [member.name, member.linkname] if member.islnk() else [member.name]
    return all(name.startswith(FILES) and {"", ".", ".."}.isdisjoint(name.split("/")) for name in names)


def _forget_members(tar: tarfile.TarFile) -> None:
    """tarfile keeps a record of each, which for millions of files is gigabytes."""
    tar.members.clear()  # type: ignore[attr-defined]
