"""Unpacks zips within the limits. A member's name is only ever shown, never used as a path."""

import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from isthmus.models.inputs import limits
from isthmus.models.inputs.formats import HEAD_BYTES, failing_as_damaged, may_be_slide
from isthmus.models.inputs.source import NamedFile, Source, UnreadableError

_LITTER = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini", "dicomdir"}
_ENCRYPTED = 0x1
# The standard library inflates the other methods without a bound on memory, or not at all.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_MAX_BYTES_PER_ENTRY = 1024


def is_litter(name: str) -> bool:
    """Whether a path inside a zip or folder is what an operating system or a DICOM export leaves behind."""
    parts = name.lower().replace("\\", "/").split("/")
    return parts[-1].startswith("._") or not _LITTER.isdisjoint(parts)


@dataclass
class Unpacker:
    """Unpacks the zips of one upload, which share one allowance."""

    scratch: Path
    most_members: int = limits.MAX_ZIP_MEMBERS
    members_taken: int = 0
    bytes_left: int = limits.MAX_EXPANDED_BYTES

    def unpack(self, file: NamedFile) -> list[NamedFile | Source]:
        """Each member as a file, or as a source that says why it could not be unpacked."""
        with open_zip(file.path, self.most_members) as archive:
            members = [each for each in archive.infolist() if not each.is_dir() and not is_litter(each.filename)]
            self._admit(members, packed_bytes=file.path.stat().st_size)
            self.scratch.mkdir(parents=True, exist_ok=True)
            folder = Path(tempfile.mkdtemp(dir=self.scratch))
            return [
                _extract(archive, member, NamedFile(name=f"{file.name}/{member.filename}", path=folder / str(n)))
                for n, member in enumerate(members)
            ]

    def _admit(self, members: list[zipfile.ZipInfo], *, packed_bytes: int) -> None:
        if not members:
            raise UnreadableError("This zip is empty. Add the images to it and upload it again.")
        if self.members_taken + len(members) > self.most_members:
            raise _too_many_members(self.most_members)
        # Stated sizes can be relied on: zipfile stops reading a member at its stated size.
        expanded = sum(each.file_size for each in members if each.file_size <= limits.MAX_SLIDE_BYTES)
        by_ratio = max(packed_bytes * limits.MAX_ZIP_RATIO, limits.EXPANSION_ALWAYS_ALLOWED_BYTES)
        if expanded > min(self.bytes_left, by_ratio):
            raise UnreadableError(
                f"This zip is too large once unpacked: the limit is {limits.MAX_ZIP_RATIO} times its own size, "
                f"and {limits.MAX_EXPANDED_BYTES // limits.GIGABYTE} GB an upload. Upload the images themselves."
            )
        self.members_taken += len(members)
        self.bytes_left -= expanded


def _too_many_members(most: int) -> UnreadableError:
    return UnreadableError(f"This zip holds too many files: the limit is {most:,} an upload. Upload fewer at a time.")


def open_zip(path: Path, most_members: int = limits.MAX_ZIP_MEMBERS) -> zipfile.ZipFile:
    with failing_as_damaged("zip"):
        _check_directory_size(path, most_members)
        return zipfile.ZipFile(path)


def _check_directory_size(path: Path, most_members: int) -> None:
    """ZipFile builds an object for every entry before they can be counted, and has no public way to ask."""
    with path.open("rb") as file:
        end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    if end and end[zipfile._ECD_SIZE] > most_members * _MAX_BYTES_PER_ENTRY:  # type: ignore[attr-defined]
        raise _too_many_members(most_members)


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: NamedFile) -> NamedFile | Source:
    try:
        if member.flag_bits & _ENCRYPTED:
            raise UnreadableError("This file is encrypted. Unpack the zip with its password and upload the files.")
        if member.compress_type not in _METHODS:
            raise UnreadableError("This file's zip compression is not supported. Unpack it and upload it loose.")
        with target.path.open("wb") as unpacked, failing_as_damaged("file in the zip"):
            packed = archive.open(member)
            limits.check_file_size(member.file_size, may_be_slide=may_be_slide(head := packed.read(HEAD_BYTES)))
            unpacked.write(head)
            shutil.copyfileobj(packed, unpacked)
    except UnreadableError as error:
        target.path.unlink(missing_ok=True)
        return Source(name=target.name, kind=None, files=(), problem=str(error))
    return target
