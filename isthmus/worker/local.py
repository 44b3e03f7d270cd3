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

from isthmus.app.chores.tables import Chore
from isthmus.app.jobs.leases import count_queued
from isthmus.app.jobs.tables import CHORE_LANES, Lane
from isthmus.app.problems import SetupError
from isthmus.app.site import Site
from isthmus.worker.lanes import local_processes, recover_lane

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
        for lane in ("quick", "chores"):  # Each stands for its table. Their workers ended with the last server.
            recover_lane(self._site, lane, NAME_PREFIX, strike=False)
        self.announce("quick", 0)

    def stop(self) -> None:
        for supervisor in chain.from_iterable(self._supervisors.values()):
            supervisor.stop()
        self._sole_server.close()

    def announce(self, lane: Lane, jobs: int) -> None:
        # A lane costs no memory until a site has work for it.
        with self._starting:
            if lane not in self._supervisors:
                count = local_processes(self._site.settings, lane)
                self._supervisors[lane] = [
                    Supervisor(self._site, lane, number, self._on_job_end) for number in range(count)
                ]
        for supervisor in self._supervisors[lane]:
            supervisor.wake(jobs)

    def messages_waiting(self, lane: Lane) -> int:
        return 0


class Supervisor:
    """Keeps one worker process running. In a lane for chores, only while there are any."""

    def __init__(self, site: Site, lane: Lane, number: int, on_job_end: Callable[[str], None]) -> None:
        self._site, self._lane, self._on_job_end = site, lane, on_job_end
        self._name = f"{NAME_PREFIX}{lane}:{number}:"
        self._stopped = threading.Event()
        self._announced = threading.Event()
        self._line: socket.socket | None = None
        self._thread = threading.Thread(target=self._supervise, name=self._name, daemon=True)
        self._thread.start()

    def wake(self, jobs: int) -> None:
        self._announced.set()
        # A worker that is busy or just starting looks for jobs unasked, so these bytes may be dropped.
        if line := self._line:
            with suppress(OSError):
                line.send(b"." * jobs, socket.MSG_DONTWAIT)

    def stop(self) -> None:
        self._stopped.set()
        self._announced.set()
        while self._thread.is_alive():
            if line := self._line:
                with suppress(OSError):
                    line.shutdown(socket.SHUT_RDWR)
            self._thread.join(0.1)

    def _supervise(self) -> None:
        while not self._stopped.is_set():
            next_start = time.monotonic() + MIN_SECONDS_BETWEEN_STARTS
            try:
                self._announced.clear()
                if self._lane in CHORE_LANES and not count_queued(self._site, Chore).get(self._lane):
                    self._announced.wait(self._site.settings.beat_seconds)
                    continue
                if not self._ends_well():
                    self._stopped.wait(next_start - time.monotonic())
            except OSError, SQLAlchemyError:
                log.exception("The %s worker could not be started or cleared up after.", self._lane)
                self._stopped.wait(MIN_SECONDS_BETWEEN_STARTS)

    def _ends_well(self) -> bool:
        exit_status = self._run_process()
        # A service manager stops a service by sending SIGTERM to each of its processes.
        crashed = not self._stopped.is_set() and exit_status not in (0, -signal.SIGTERM)
        if crashed:
            log.warning("The %s worker ended with status %d; starting another.", self._lane, exit_status)
        for key in recover_lane(self._site, self._lane, self._name, strike=crashed):
            self._on_job_end(key)
        return exit_status == 0

    def _run_process(self) -> int:
        self._line, far_end = socket.socketpair()
        with self._line:
            with far_end:
                module = "isthmus.worker.local_process"
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", module, self._lane, self._name, str(far_end.fileno())],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[far_end.fileno()],
                    # Ctrl-C is for the server, which then ends this process. A new session would do that too, but
                    # Linux shares the cores equally between sessions, whatever their priority.
                    process_group=0,
                )
            log.info("The %s worker is process %d.", self._lane, process.pid)
            with suppress(OSError), self._line.makefile() as case_ids:
                for case_id in case_ids:
                    self._on_job_end(case_id.strip())
        if self._stopped.is_set():
            process.kill()
        return process.wait()
