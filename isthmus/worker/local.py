"""The default set-up: the server keeps worker processes of its own."""

import fcntl
import logging
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import chain

from sqlalchemy.exc import SQLAlchemyError

from isthmus.app.jobs.recovery import recover_workers
from isthmus.app.jobs.tables import Lane
from isthmus.app.problems import SetupError
from isthmus.app.site import Site

NAME_PREFIX = "local:"
MIN_SECONDS_BETWEEN_STARTS = 2

log = logging.getLogger(__name__)


class LocalDispatcher:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._supervisors: dict[Lane, list[Supervisor]] = {}
        self._starting = threading.Lock()
        self._sole_server = (site.storage.root / "serve.lock").open("w")
        try:
            fcntl.flock(self._sole_server, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(
                f"Another Isthmus is already serving {site.storage.root}. Stop it, or set ISTHMUS_DATA_DIR."
            ) from None

    def start(self, on_job_end: Callable[[str], None]) -> None:
        self._on_job_end = on_job_end
        recover_workers(self._site, NAME_PREFIX, strike=False)  # They ended with the last server.
        self.announce("quick", 0)

    def stop(self) -> None:
        for supervisor in chain.from_iterable(self._supervisors.values()):
            supervisor.stop()
        self._sole_server.close()

    def announce(self, lane: Lane, jobs: int) -> None:
        # The slow lane costs no memory until a site has a slow job.
        with self._starting:
            if lane not in self._supervisors:
                count = self._site.settings.local_workers if lane == "quick" else 1
                self._supervisors[lane] = [
                    Supervisor(self._site, lane, number, self._on_job_end) for number in range(count)
                ]
        for supervisor in self._supervisors[lane]:
            supervisor.wake()

    def messages_waiting(self, lane: Lane) -> int:
        return 0


class Supervisor:
    """Keeps one worker process running."""

    def __init__(self, site: Site, lane: Lane, number: int, on_job_end: Callable[[str], None]) -> None:
        self._site, self._lane, self._on_job_end = site, lane, on_job_end
        self._name = f"{NAME_PREFIX}{lane}:{number}:"
        self._stopped = threading.Event()
        self._line: socket.socket | None = None
        self._thread = threading.Thread(target=self._supervise, name=self._name, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        # A worker that is busy or just starting looks for jobs unasked, so this byte may be dropped.
        if line := self._line:
            with suppress(OSError):
                line.send(b".", socket.MSG_DONTWAIT)

    def stop(self) -> None:
        self._stopped.set()
        while self._thread.is_alive():
            if line := self._line:
                with suppress(OSError):
                    line.shutdown(socket.SHUT_RDWR)
            self._thread.join(0.1)

    def _supervise(self) -> None:
        while not self._stopped.is_set():
            next_start = time.monotonic() + MIN_SECONDS_BETWEEN_STARTS
            try:
                exit_status = self._run_process()
                # A service manager stops a service by sending SIGTERM to each of its processes.
                crashed = not self._stopped.is_set() and exit_status != -signal.SIGTERM
                if crashed:
                    log.warning("The %s worker ended with status %d; starting another.", self._lane, exit_status)
                for case_id in recover_workers(self._site, self._name, strike=crashed):
                    self._on_job_end(case_id)
            except (OSError, SQLAlchemyError):
                log.exception("The %s worker could not be started or cleared up after.", self._lane)
            self._stopped.wait(next_start - time.monotonic())

    def _run_process(self) -> int:
        self._line, far_end = socket.socketpair()
        with self._line:
            with far_end:
                module = "isthmus.worker.local_process"
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", module, self._lane, self._name, str(far_end.fileno())],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[far_end.fileno()],
                    start_new_session=True,  # Ctrl-C is for the server, which then ends this process.
                )
            log.info("The %s worker is process %d.", self._lane, process.pid)
            with suppress(OSError), self._line.makefile() as case_ids:
                for case_id in case_ids:
                    self._on_job_end(case_id.strip())
        if self._stopped.is_set():
            process.kill()
        return process.wait()
