"""Bundles from and to other installations: as a folder, or as a zip of one."""

import shutil
import stat
import zipfile
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from isthmus.app.problems import Problem
from isthmus.app.registry.tables import ModelVersion
from isthmus.app.registry.versions import add_version, get_version
from isthmus.app.site import Site
from isthmus.app.zips import streamed_zip
from isthmus.models.bundle import MANIFEST, Bundle, BundleError, points_outside
from isthmus.models.inputs.archives import is_litter, open_zip
from isthmus.models.inputs.formats import failing_as_damaged
from isthmus.models.inputs.limits import EXPANSION_ALWAYS_ALLOWED_BYTES, GIGABYTE, MAX_ZIP_RATIO
from isthmus.models.inputs.source import UnreadableError
from isthmus.models.validation.contents import check_contents

MAX_BUNDLE_BYTES = 4 * GIGABYTE
MAX_BUNDLE_FILES = 100
LONGEST_NAME_BYTES = 255


def _members(archive: zipfile.ZipFile, packed_bytes: int) -> dict[str, zipfile.ZipInfo]:
    """By file name. The bundle is the zip itself or one folder in it."""
    members = [each for each in archive.infolist() if not each.is_dir()]
    if any(points_outside(each.filename) or stat.S_ISLNK(each.external_attr >> 16) for each in members):
        raise BundleError("The bundle points outside its folder: the zip holds a link, or a path that leaves it.")
    paths = {each: PureWindowsPath(each.filename) for each in members if not is_litter(each.filename)}
    paths = {each: path for each, path in paths.items() if path.name[:1] not in ("", ".")}
    if not any(path.name == MANIFEST for path in paths.values()):
        raise BundleError(f"This zip is no bundle: it has no {MANIFEST}.")
    if len({path.parent for path in paths.values()}) > 1:
        raise BundleError("A bundle is one folder of plain files, and this zip has files in several. Zip one bundle.")
    if any(len(path.name.encode()) > LONGEST_NAME_BYTES for path in paths.values()):
        raise BundleError("The bundle is damaged: the name of a file is too long.")
    allowed = min(max(packed_bytes * MAX_ZIP_RATIO, EXPANSION_ALWAYS_ALLOWED_BYTES), MAX_BUNDLE_BYTES)
    if len(paths) > MAX_BUNDLE_FILES or sum(each.file_size for each in paths) > allowed:
        raise BundleError(
            f"A bundle holds at most {MAX_BUNDLE_FILES} files and {MAX_BUNDLE_BYTES // GIGABYTE} GB, "
            f"and unpacks to at most {MAX_ZIP_RATIO} times the size of its zip."
        )
    if any(
        each.flag_bits & 1 or each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in paths
    ):
        raise BundleError("This zip is encrypted, or its compression is not supported. Zip the bundle again plainly.")
    return {path.name: each for each, path in paths.items()}


def _unpack(path: Path, folder: Path) -> Path:
    if not zipfile.is_zipfile(path):
        raise BundleError("This file is no zip, or it was cut short. Send a zip of the bundle's folder.")
    folder.mkdir()
    try:
        with open_zip(path) as archive:
            for name, member in _members(archive, path.stat().st_size).items():
                with (folder / name).open("wb") as file, failing_as_damaged("zip"):
                    shutil.copyfileobj(archive.open(member), file)
    except UnreadableError as error:
        raise BundleError(str(error)) from error
    return folder


def import_bundle(site: Site, path: Path, scratch: Path, *, by: str, origin: str) -> ModelVersion:
    """`path` is a folder or a zip."""
    try:
        bundle = check_contents(Bundle.open(path if path.is_dir() else _unpack(path, scratch / "bundle")))
    except BundleError as error:
        raise Problem(422, str(error)) from None
    add_version(site, bundle, by=by, origin=origin)
    return get_version(site, bundle.manifest.version)


def zipped(bundle: Bundle) -> Iterator[bytes]:
    members = ((f"{bundle.manifest.version}/{path.name}", path.open("rb")) for path in sorted(bundle.folder.iterdir()))
    return streamed_zip(members, compressed=True)
