"""Makes up for lost workers and messages, and clears away old chores."""

from contextlib import AbstractContextManager
from datetime import timedelta

from sqlalchemy import select

from isthmus.app.chores import queue
from isthmus.app.chores.claims import recover_expired
from isthmus.app.chores.tables import Chore
from isthmus.app.database import now
from isthmus.app.jobs.watch import announce_queued, watching
from isthmus.app.service import Service
from isthmus.app.storage import remove

# A stopped training's checkpoints take hundreds of megabytes.
SCRATCH_KEPT_FOR = timedelta(days=14)


def sweep(service: Service) -> None:
    for key in recover_expired(service):
        service.waiters.wake(key)
    announce_queued(service, Chore)
    folders = list(queue.scratch_root(service).glob("*"))
    if folders:
        wanted = Chore.finished_at.is_(None) | (Chore.finished_at > now() - SCRATCH_KEPT_FOR)
        with service.database.read() as session:
            kept = {str(each) for each in session.scalars(select(Chore.id).where(Chore.state != "done", wanted))}
        for folder in folders:
            if folder.name not in kept:
                remove(folder)


def tending(service: Service) -> AbstractContextManager[None]:
    return watching(service, Chore, sweep)
