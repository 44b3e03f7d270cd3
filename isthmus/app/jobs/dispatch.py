"""What the web process needs from whatever runs its jobs."""

from collections.abc import Callable
from typing import Protocol

from isthmus.app.jobs.tables import Lane


class Dispatcher(Protocol):
    """A message names no job: whichever worker gets it claims the oldest one in its lane.

    So a lost message delays no job for good, and a repeated one changes nothing.
    """

    def start(self, on_job_end: Callable[[str], None]) -> None:
        """`on_job_end` gets the id of the job's case, on any thread."""

    def stop(self) -> None: ...

    def announce(self, lane: Lane, jobs: int) -> None:
        """Call after the commit. It never fails, since the sweeper makes up for lost messages."""

    def messages_waiting(self, lane: Lane) -> int | None:
        """None when the broker cannot be reached."""
