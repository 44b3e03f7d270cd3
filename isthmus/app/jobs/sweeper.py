"""Makes up for whatever was lost: workers, messages and half-stored uploads."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from isthmus.app.background import repeating
from isthmus.app.cases.uploads import sweep_uploads
from isthmus.app.jobs.recovery import recover_expired
from isthmus.app.jobs.tables import Job
from isthmus.app.jobs.watch import announce_queued, watching
from isthmus.app.service import Service


def sweep(service: Service) -> None:
    for case_id in recover_expired(service):
        service.waiters.wake(case_id)
    announce_queued(service, Job)


def sweep_files(service: Service) -> None:
    service.storage.empty_discarded()
    sweep_uploads(service)


@contextmanager
def sweeping(service: Service) -> Iterator[None]:
    """Files are swept apart, since their leftovers may be what fills the disk and keeps rows from changing."""
    clearing = repeating("clearing", partial(sweep_files, service), pause_seconds=service.settings.beat_seconds)
    with clearing, watching(service, Job, sweep):
        yield
