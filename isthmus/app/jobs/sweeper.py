"""Makes up for whatever was lost: workers, messages and half-stored uploads."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import func, select

from isthmus.app.cases.uploads import sweep_uploads
from isthmus.app.jobs.recovery import excuse_running, recover_expired
from isthmus.app.jobs.tables import Job
from isthmus.app.service import Service

log = logging.getLogger(__name__)


def sweep(service: Service) -> None:
    for case_id in recover_expired(service):
        service.waiters.wake(case_id)
    with service.database.read() as session:
        queued = session.execute(select(Job.lane, func.count()).where(Job.state == "queued").group_by(Job.lane))
        for lane, jobs in queued.all():
            messages = service.dispatcher.messages_waiting(lane)
            if messages is not None and messages < jobs:
                service.dispatcher.announce(lane, jobs - messages)
    sweep_uploads(service)
    service.storage.empty_discarded()


@contextmanager
def sweeping(service: Service) -> Iterator[None]:
    stopped = threading.Event()

    def run() -> None:
        was_away = True  # This process has just started, or could not reach the database.
        while not stopped.is_set():
            try:
                if was_away:
                    excuse_running(service)
                sweep(service)
                was_away = False
            except Exception:
                log.exception("The sweep failed, and will be tried again.")
                was_away = True
            stopped.wait(service.settings.beat_seconds)

    thread = threading.Thread(target=run, name="sweeper", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
