"""A zip that is sent while it is written, so that a large one needs neither the memory nor a copy on disk."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO

PIECE_BYTES = 2**20


class _Outlet(io.RawIOBase):
    """Keeps what is written until it is taken. It cannot seek, which zipfile supports."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._parts.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def streamed_zip(members: Iterable[tuple[str, IO[bytes]]], *, compressed: bool) -> Iterator[bytes]:
    """Each member is a name and an open file, which this closes."""
    outlet, method = _Outlet(), zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED
    with zipfile.ZipFile(outlet, "w", method, compresslevel=1) as archive:
        for name, file in members:
            is_large = file.seek(0, io.SEEK_END) > zipfile.ZIP64_LIMIT // 2
            file.seek(0)
            with file, archive.open(name, "w", force_zip64=is_large) as member:
                while piece := file.read(PIECE_BYTES):
                    member.write(piece)
                    yield outlet.take()
    yield outlet.take()
