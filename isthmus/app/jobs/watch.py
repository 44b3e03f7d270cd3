"""What the sweepers of jobs and of chores share."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from isthmus.app.background import repeating
from isthmus.app.jobs import leases
from isthmus.app.jobs.tables import Leased
from isthmus.app.service import Service


def announce_queued(service: Service, table: type[Leased]) -> None:
    """Replaces the messages that were lost, or never sent."""
    for lane, rows in leases.count_queued(service, table).items():
        messages = service.dispatcher.messages_waiting(lane)
        if messages is not None and messages < rows:
            service.dispatcher.announce(lane, rows - messages)


def watching(service: Service, table: type[Leased], sweep: Callable[[Service], None]) -> AbstractContextManager[None]:
    was_away = True  # This process has just started, or could not reach the database.

    def step() -> None:
        nonlocal was_away
        if was_away:
            leases.excuse(service, table)
        was_away = True
        sweep(service)
        was_away = False

    return repeating(f"sweep of {table.__tablename__}", step, pause_seconds=service.settings.beat_seconds)
