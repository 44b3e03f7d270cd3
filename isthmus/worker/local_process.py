"""A worker that the server started. A byte from the server means a job; a line back names a job's case, or a chore."""

import logging
import os
import socket
import sys
import threading
from contextlib import suppress
from queue import Full, Queue
from typing import cast

from isthmus.app.jobs.tables import CHORE_LANES, Lane
from isthmus.app.logs import configure_logs
from isthmus.app.settings import Settings
from isthmus.app.site import Site
from isthmus.models.bundle import BundleError
from isthmus.worker.lanes import LaneRunner, local_jobs_at_once, local_processes, runner_for, set_priority

log = logging.getLogger("isthmus.worker")


def work(lane: Lane, name: str, server: socket.socket) -> None:
    set_priority(lane)
    settings = Settings()
    at_once = local_jobs_at_once(settings, lane)
    announced: Queue[int] = Queue(at_once)  # Each entry wakes one thread.

    def listen() -> None:
        with suppress(OSError):
            while received := server.recv(4096):
                with suppress(Full):
                    for byte in received:
                        announced.put_nowait(byte)
        os._exit(0)  # The server is gone, however it went. Its successor takes up the job.

    def tell_server(key: str) -> None:
        server.sendall(f"{key}\n".encode())

    threading.Thread(target=listen, daemon=True).start()
    side_by_side = at_once * local_processes(settings, lane)
    runner = runner_for(Site.connect(settings), lane, name, tell_server, side_by_side=side_by_side)
    if lane in CHORE_LANES:
        while runner.run_next():
            pass
        return  # The memory goes back until the next chore.
    failures: Queue[BaseException] = Queue()
    for _ in range(at_once):
        threading.Thread(target=_take_jobs, args=[runner, announced, failures], daemon=True).start()
    raise failures.get()


def _take_jobs(runner: LaneRunner, announced: Queue[int], failures: Queue[BaseException]) -> None:
    try:
        while True:
            if not runner.run_next():
                announced.get()
    except BaseException as error:
        failures.put(error)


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
