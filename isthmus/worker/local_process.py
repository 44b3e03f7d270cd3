"""A worker that the server started. A byte from the server means work; a line back names a job's case."""

import logging
import os
import socket
import sys
import threading
from contextlib import suppress
from typing import cast

from isthmus.app.jobs.tables import Lane
from isthmus.app.logs import configure_logs
from isthmus.app.settings import Settings
from isthmus.app.site import Site
from isthmus.models.bundle import BundleError
from isthmus.worker.runner import Runner

log = logging.getLogger("isthmus.worker")


def work(lane: Lane, name: str, server: socket.socket) -> None:
    announced = threading.Event()

    def listen() -> None:
        with suppress(OSError):
            while server.recv(4096):
                announced.set()
        os._exit(0)  # The server is gone, however it went. Its successor takes up the job.

    threading.Thread(target=listen, daemon=True).start()
    runner = Runner(Site.connect(Settings()), lane, name, lambda case_id: server.sendall(f"{case_id}\n".encode()))
    while True:
        announced.clear()
        if not runner.run_next():
            announced.wait()


if __name__ == "__main__":
    configure_logs()
    try:
        work(cast(Lane, sys.argv[1]), sys.argv[2], socket.socket(fileno=int(sys.argv[3])))
    except BundleError as error:
        log.error("An active model cannot be loaded. %s", error)
    except Exception:
        log.exception("The worker cannot go on.")
    sys.exit(1)
