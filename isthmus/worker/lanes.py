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

# A case gets a core before any chore, and a short chore before a training.
NICENESS = {"chores": 10, "training": 19}


class LaneRunner(Protocol):
    def prepare(self) -> None: ...

    def run_next(self) -> bool: ...

    def stop(self) -> None: ...


def runner_for(site: Site, lane: Lane, name: str, on_end: Callable[[str], None], *, processes: int) -> LaneRunner:
    # The web process imports this module, and needs neither runner's libraries.
    if lane in CHORE_LANES:
        from isthmus.worker.chore_runner import ChoreRunner

        return ChoreRunner(site, lane, name, on_end)
    from isthmus.worker.runner import Runner

    return Runner(site, lane, name, on_end, processes=processes)


def local_processes(settings: Settings, lane: Lane) -> int:
    return settings.local_workers if lane == "quick" else 1


def set_priority(lane: Lane) -> None:
    """Call it before the work starts threads: on Linux, only new ones inherit it."""
    os.nice(NICENESS.get(lane, 0))


def recover_lane(site: Site, lane: Lane, name_prefix: str, *, strike: bool) -> list[str]:
    recover = chore_claims.recover_workers if lane in CHORE_LANES else recovery.recover_workers
    return recover(site, name_prefix, strike=strike)


def excuse_lane(site: Site, lane: Lane, name_prefix: str) -> None:
    leases.excuse(site, Chore if lane in CHORE_LANES else Job, name_prefix)
