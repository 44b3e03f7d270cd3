"""Backup and restore against a bare copy of the same files. Run `python -m benchmarks.backup`."""

import os
import resource
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from isthmus.app.backups.making import make_backup
from isthmus.app.backups.restoring import restore_backup
from isthmus.app.installation import connect_site, open_site
from isthmus.app.service import Service
from tests.support.findings import case_of, finding
from tests.support.installations import settings_for
from tests.support.workers import RecordingDispatcher

SIZES = (300, 3000)


def seconds(work: Callable[[], object]) -> float:
    os.sync()
    started = time.perf_counter()
    work()
    os.sync()
    return time.perf_counter() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, stored = Path(scratch), 0
        site = open_site(settings_for(folder / "data"))
        service = Service(site.settings, site.database, site.storage, RecordingDispatcher())
        for cases in SIZES:
            for _ in range(cases - stored):
                case_of(service, [finding()])
            stored, file = cases, folder / f"{cases}.tar"
            copy = seconds(partial(shutil.copytree, site.storage.root, folder / f"copy-{cases}"))
            backup = seconds(partial(make_backup, site, file))
            restore = seconds(partial(restore_backup, connect_site(settings_for(folder / f"restored-{cases}")), file))
            print(
                f"{cases:5,} cases, {file.stat().st_size / 1e6:4.0f} MB: copy {copy:.1f} s, "
                f"backup {backup:.1f} s ({backup / copy:.1f} times), "
                f"restore {restore:.1f} s ({restore / copy:.1f} times), "
                f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6:.0f} MB"
            )


if __name__ == "__main__":
    main()
