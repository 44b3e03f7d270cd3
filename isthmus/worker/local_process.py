"""A worker that the server started. A byte from the server means work; a line back names a job's case, or a chore."""

import logging
import os
import socket
import sys
import threading
from contextlib import suppress
from typing import cast

from isthmus.app.jobs.tables import CHORE_LANES, Lane
from isthmus.app.logs import configure_logs
from isthmus.app.settings import Settings
from isthmus.app.site import Site
from isthmus.models.bundle import BundleError
from isthmus.worker.lanes import local_processes, runner_for, set_priority

log = logging.getLogger("isthmus.worker")


def work(lane: Lane, name: str, server: socket.socket) -> None:
    set_priority(lane)
    announced = threading.Event()

    def listen() -> None:
        with suppress(OSError):
            while server.recv(4096):
                announced.set()
        os._exit(0)  # The server is gone, however it went. Its successor takes up the job.

    threading.Thread(target=listen, daemon=True).start()
    site = Site.connect(Settings())
    processes = local_processes(site.settings, lane)
    runner = runner_for(site, lane, name, lambda key: server.sendall(f"{key}\n".encode()), processes=processes)
    if lane in CHORE_LANES:
        while runner.run_next():
            pass
        return  # The memory goes back until the next chore.
    while True:
        announced.clear()
        if not runner.run_next():
            announced.wait()


if __name__ == "__main__":
    configure_logs()
    try:
        work(cast(Lane, sys.argv[1]), sys.argv[2], socket.socket(fileno=int(sys.argv[3])))
        sys.exit(0)
    except BundleError as error:
        log.error("An active model cannot be loaded. %s", error)
    except Exception:
        log.exception("The worker cannot go on.")
    sys.exit(1)
