"""Where each maker keeps the b-value. The tags are those of the vendor notes in rordenlab/dcm2niix."""

import re
import struct
from typing import Any

from pydicom import Dataset
from pydicom.multival import MultiValue

_GE_OFFSET = 10**9  # Some GE software adds this to the b-value.
_FIRST_BLOCK = 0x1000


def _made_by(header: Dataset, *makers: str) -> bool:
    return str(header.get("Manufacturer") or "").strip().upper().startswith(makers)


def _private(header: Dataset, group: int, element: int, creator: str, *, maker: str) -> Any:
    """Found through its creator. Anonymisers drop those, and then the maker's first block is taken on trust."""
    if creator in header.private_creators(group):
        block = header.private_block(group, creator)
        return block[element].value if element in block else None
    if (group, 0x10) not in header and (group, _FIRST_BLOCK + element) in header and _made_by(header, maker):
        return header[group, _FIRST_BLOCK + element].value
    return None


def _first_number(value: Any) -> float | None:
    """Of a text tag, which arrives as bytes where its value representation was lost."""
    if isinstance(value, bytes):
        value = value.split(b"\\")[0].strip(b" \0").decode("ascii")
    if isinstance(value, MultiValue):
        value = value[0]
    return None if value in (None, "") else float(value)


def siemens_image_value(header: Dataset, name: str) -> list[Any]:
    """The items of a field in the CSA image header."""
    if not (packed := _private(header, 0x0029, 0x10, "SIEMENS CSA HEADER", maker="SIEMENS")):
        return []
    from nibabel.nicom import csareader

    return csareader.read(packed)["tags"].get(name, {}).get("items", [])


def siemens_protocol(header: Dataset) -> dict[str, float]:
    """The slice settings of the protocol, which the CSA series header holds as text."""
    packed = _private(header, 0x0029, 0x20, "SIEMENS CSA HEADER", maker="SIEMENS") or b""
    lines = re.findall(rb"sSliceArray\.([\w.\[\]]+)\s*=\s*(0x[01]|-?[\d.]+(?:e[-+]?\d+)?)\s", packed)
    return {name.decode(): float(value.removeprefix(b"0x")) for name, value in lines}


def siemens_tile_count(header: Dataset) -> int | None:
    value = _private(header, 0x0019, 0x0A, "SIEMENS MR HEADER", maker="SIEMENS")
    return int.from_bytes(value, "little") if isinstance(value, bytes) else value


def _siemens_b_value(header: Dataset) -> float | None:
    if (stated := _first_number(_private(header, 0x0019, 0x0C, "SIEMENS MR HEADER", maker="SIEMENS"))) is not None:
        return stated
    if items := siemens_image_value(header, "B_value"):
        return float(items[0])
    named = re.fullmatch(r"\*?(?:ep|re)_b(\d+)(?:t|#\d+)?", str(header.get("SequenceName") or "").strip())
    return float(named[1]) if named else None


def _ge_b_value(header: Dataset) -> float | None:
    stated = _first_number(_private(header, 0x0043, 0x39, "GEMS_PARM_01", maker="GE"))
    return None if stated is None else stated % _GE_OFFSET


def _philips_b_value(header: Dataset) -> float | None:
    value = _private(header, 0x2001, 0x03, "Philips Imaging DD 001", maker="PHILIPS")
    return struct.unpack("<f", value)[0] if isinstance(value, bytes) else _first_number(value)


def _canon_b_value(header: Dataset) -> float | None:
    if not _made_by(header, "CANON", "TOSHIBA"):
        return None
    comment = re.search(r"\bb=(\d+)", str(header.get("ImageComments") or ""))
    return float(comment[1]) if comment else 0.0  # These makers alone leave the tag off their b = 0 images.


def b_value_of(header: Dataset, diffusion: Dataset) -> float | None:
    """`diffusion` is where the standard's tag belongs: the header itself, or a frame's group. Missing is not 0."""
    if (standard := _first_number(diffusion.get("DiffusionBValue"))) is not None:
        return standard
    readers = _siemens_b_value, _ge_b_value, _philips_b_value, _canon_b_value
    return next((value for read in readers if (value := read(header)) is not None), None)
