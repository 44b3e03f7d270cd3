"""A small file system in memory that a test may fill. Only the processes started through it can see it."""

import shlex
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.needs import need
from tests.support.servers import ISTHMUS


class SmallDisk:
    def __init__(self, holder, folder):
        self.isthmus = folder.with_name("isthmus-on-small-disk")
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials", "--wd=."]
        self.isthmus.write_text(f'#!/bin/sh\nexec {shlex.join([*enter, str(ISTHMUS)])} "$@"\n')
        self.isthmus.chmod(0o700)
        self.seen_from_here = Path(f"/proc/{holder.pid}/root{folder}")
        assert self.seen_from_here.stat().st_dev != folder.stat().st_dev, "This would fill the machine's own disk."

    def fill(self):
        """May be called again, to take the room that has come free."""
        with suppress(OSError), (self.seen_from_here / "filler").open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(2**20))

    def clear(self):
        (self.seen_from_here / "filler").unlink()


@contextmanager
def small_disk(folder, *, megabytes):
    """It is mounted on `folder` in a namespace of its own, so it needs no root and ends with its processes."""
    folder.mkdir()
    script = f'mount -t tmpfs -o size={megabytes}m,mode=700 small "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        need(holder.stdout.readline(), "user namespaces, to mount a small file system")
        yield SmallDisk(holder, folder)
