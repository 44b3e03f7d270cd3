"""A TIFF file states no count of its pages. Pillow and OpenSlide read them all, however many millions there are."""

import struct
from contextlib import suppress
from pathlib import Path

from isthmus.models.inputs.limits import MAX_FRAMES
from isthmus.models.inputs.source import UnreadableError


def check_page_count(path: Path) -> None:
    """Follows the chain of directories (TIFF 6.0, section 2; BigTIFF widens its fields). Damage is left to readers."""
    pages: set[int] = set()
    with path.open("rb") as file, suppress(struct.error, OSError, ValueError):
        head = file.read(4)
        order = "<" if head.startswith(b"II") else ">"
        first_link, offset, count, entry_bytes = (8, "Q", "Q", 20) if b"+" in head else (4, "I", "H", 12)

        def number(code: str, place: int) -> int:
            file.seek(place)
            return struct.unpack(order + code, file.read(struct.calcsize(code)))[0]

        page = number(offset, first_link)
        while page and page not in pages and len(pages) <= MAX_FRAMES:
            pages.add(page)
            page = number(offset, page + struct.calcsize(count) + entry_bytes * number(count, page))
    if len(pages) > MAX_FRAMES:
        raise UnreadableError(f"This loop is too long: the limit is {MAX_FRAMES:,} frames. Export a shorter loop.")
