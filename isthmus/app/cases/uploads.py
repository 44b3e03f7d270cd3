"""Files on their way into a case.

An upload's scratch folder also records that its case's folder may have no row yet. It is locked while in
use, so the sweeper can tell what a killed server left behind from an upload that is merely slow.
"""

import fcntl
import hashlib
import json
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from isthmus.app.cases.tables import Case
from isthmus.app.labs.sources import TYPED_NAME
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.app.storage import remove
from isthmus.models.bundle import file_digest
from isthmus.models.inputs.identity import Identity
from isthmus.models.inputs.labs.values import Labs
from isthmus.models.inputs.limits import MAX_FILES, MAX_UPLOAD_BYTES
from isthmus.models.inputs.source import NamedFile

LOCK = "lock"
SECONDS_TO_LOCK = 5  # A folder this young may not have its lock yet.


class Upload:
    """Any door fills one and hands it to `create_case`. Always `close` it."""

    def __init__(self, site: Site) -> None:
        self.case_id = uuid.uuid4().hex
        self.scratch = site.storage.incoming / self.case_id
        self.files: list[NamedFile] = []
        self.labs: Labs | None = None
        self.labs_name = TYPED_NAME
        self.identity = Identity()  # As typed. Each file states its own.
        # Set while the case's folder may exist without its row.
        self.unsettled = False
        self._bytes = 0
        self._digests: dict[Path, str] = {}
        self._file: BinaryIO | None = None
        self.scratch.mkdir()
        self._lock = (self.scratch / LOCK).open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def begin_file(self, name: str) -> None:
        self.end_file()
        self.require_room()
        self.files.append(NamedFile(name=name, path=self.scratch / f"upload-{len(self.files)}"))
        self._file = self.files[-1].path.open("xb")

    def require_room(self) -> None:
        if len(self.files) == MAX_FILES:
            raise Problem(413, f"A case holds at most {MAX_FILES:,} files. Split the upload into several cases.")

    def write(self, data: bytes) -> None:
        self._bytes += len(data)
        if self._bytes > MAX_UPLOAD_BYTES:
            raise too_large()
        assert self._file
        self._file.write(data)

    def end_file(self) -> None:
        if self._file:
            self._file.close()

    def digest_of(self, path: Path) -> str:
        if path not in self._digests:
            self._digests[path] = file_digest(path)
        return self._digests[path]

    def fingerprint(self) -> str:
        """Equal for two uploads of the same files, names, lab values and typed identity."""
        files = [(file.name, self.digest_of(file.path)) for file in self.files]
        sent = [files, self.labs and self.labs.digest(), self.identity.model_dump_json()]
        return hashlib.sha256(json.dumps(sent).encode()).hexdigest()

    def close(self) -> None:
        with suppress(OSError):  # A full disk refuses the last bytes of a file that is going anyway.
            self.end_file()
        if not self.unsettled:
            remove(self.scratch)
        self._lock.close()


def too_large() -> Problem:
    return Problem(413, f"An upload holds at most {MAX_UPLOAD_BYTES / 2**20:,.0f} MiB. Send fewer files at once.")


def sweep_uploads(site: Site) -> None:
    """Remove what interrupted uploads left behind."""
    for scratch in site.storage.incoming.iterdir():
        with suppress(BlockingIOError, FileNotFoundError, NotADirectoryError):
            if time.time() - scratch.stat().st_mtime < SECONDS_TO_LOCK:
                continue
            with (scratch / LOCK).open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                with site.database.read() as session:
                    if not session.get(Case, scratch.name):
                        remove(site.storage.case_folder(scratch.name))
                remove(scratch)
