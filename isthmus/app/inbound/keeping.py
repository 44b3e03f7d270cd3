"""Put a received file into its study's folder, so that no crash leaves it there without a row.

A note in the scratch folder names the file from before it is linked until its row is committed. The note is locked
meanwhile, so the sweeper can tell what a killed server left behind.
"""

import fcntl
import os
import time
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

from isthmus.app.cases.uploads import SECONDS_TO_LOCK
from isthmus.app.inbound.tables import Instance
from isthmus.app.site import Site
from isthmus.app.storage import flush, lock

_PREFIX = "instance-"


def keep_file(site: Site, path: Path, study_id: str, until_committed: ExitStack) -> str:
    """Returns its stored name. `path` must be flushed, and `until_committed` must outlast the transaction."""
    stored, folder = _PREFIX + uuid.uuid4().hex, site.storage.case_folder(study_id)
    note = site.storage.incoming / f"{stored}.{study_id}"
    until_committed.enter_context(lock(note, fcntl.LOCK_EX))
    # After an error, only the database knows whether the commit went through.
    until_committed.push(lambda error, *_: None if error else note.unlink())
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    os.link(path, folder / stored)
    flush([folder, folder.parent, site.storage.cases] if is_new else [folder])
    return stored


def sweep_unacknowledged(site: Site) -> None:
    for note in site.storage.incoming.glob(f"{_PREFIX}*.*"):
        with suppress(BlockingIOError, FileNotFoundError):
            if time.time() - note.stat().st_mtime >= SECONDS_TO_LOCK:
                with lock(note, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    _remove_unless_committed(site, *note.name.split("."))
                    note.unlink()


def _remove_unless_committed(site: Site, stored: str, study_id: str) -> None:
    with site.database.read() as session:
        if session.get(Instance, stored):
            return
    folder = site.storage.case_folder(study_id)
    (folder / stored).unlink(missing_ok=True)
    with suppress(OSError):  # It holds other instances.
        folder.rmdir()
