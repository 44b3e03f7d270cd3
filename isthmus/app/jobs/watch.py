"""What the sweepers of jobs and of chores share."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from isthmus.app.jobs import leases
from isthmus.app.jobs.tables import Leased
from isthmus.app.service import Service

log = logging.getLogger(__name__)


def announce_queued(service: Service, table: type[Leased]) -> None:
    """Replaces the messages that were lost, or never sent."""
    for lane, rows in leases.count_queued(service, table).items():
        messages = service.dispatcher.messages_waiting(lane)
        if messages is not None and messages < rows:
            service.dispatcher.announce(lane, rows - messages)


@contextmanager
def watching(service: Service, table: type[Leased], sweep: Callable[[Service], None]) -> Iterator[None]:
    stopped = threading.Event()

    def run() -> None:
        was_away = True  # This process has just started, or could not reach the database.
        while not stopped.is_set():
            try:
                if was_away:
                    leases.excuse(service, table)
                sweep(service)
                was_away = False
            except Exception:
                log.exception("The sweep failed, and will be tried again.")
                was_away = True
            stopped.wait(service.settings.beat_seconds)

    thread = threading.Thread(target=run, name=f"{table.__tablename__}-sweeper", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
