"""What differs between a lane for cases and a lane for chores."""

import os
from collections.abc import Callable
from typing import Protocol

from isthmus.app.chores import claims as chore_claims
from isthmus.app.chores.tables import Chore
from isthmus.app.jobs import leases, recovery
from isthmus.app.jobs.tables import CHORE_LANES, Job, Lane
from isthmus.app.settings import Settings
from isthmus.app.site import Site
from isthmus.models.runtime import usable_cores

# A case gets a core before any chore, and a short chore before a training.
NICENESS = {"chores": 10, "training": 19}
MOST_JOBS_UNASKED = 4  # Bounds the memory, and one web process brings no more work than they do.


class LaneRunner(Protocol):
    def prepare(self) -> None: ...

    def run_next(self) -> bool: ...

    def stop(self) -> None: ...


def runner_for(site: Site, lane: Lane, name: str, on_end: Callable[[str], None], *, side_by_side: int) -> LaneRunner:
    # The web process imports this module, and needs neither runner's libraries.
    if lane in CHORE_LANES:
        from isthmus.worker.chore_runner import ChoreRunner

        return ChoreRunner(site, lane, name, on_end)
    from isthmus.worker.runner import Runner

    return Runner(site, lane, name, on_end, side_by_side=side_by_side)


def local_processes(settings: Settings, lane: Lane) -> int:
    return settings.local_workers if lane == "quick" else 1


def local_jobs_at_once(settings: Settings, lane: Lane) -> int:
    """In each of those processes."""
    if lane != "quick":
        return 1
    room = usable_cores() // (settings.local_workers * (settings.worker_threads or 1))
    return settings.worker_jobs or min(max(room, 1), MOST_JOBS_UNASKED)


def set_priority(lane: Lane) -> None:
    """Call it before the work starts threads: on Linux, only new ones inherit it."""
    os.nice(NICENESS.get(lane, 0))


def recover_lane(site: Site, lane: Lane, name_prefix: str, *, strike: bool) -> list[str]:
    recover = chore_claims.recover_workers if lane in CHORE_LANES else recovery.recover_workers
    return recover(site, name_prefix, strike=strike)


def excuse_lane(site: Site, lane: Lane, name_prefix: str) -> None:
    leases.excuse(site, Chore if lane in CHORE_LANES else Job, name_prefix)
