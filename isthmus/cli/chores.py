"""A command runs its chore in its own process, so it needs no server."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from isthmus.cli.terminal import progress_bars
from isthmus.models.training.run import Report

if TYPE_CHECKING:
    from isthmus.app.chores.views import ChoreView
    from isthmus.app.site import Site

POLL_SECONDS = 0.5


def _until_it_ends(site: Site, chore: ChoreView, report: Report) -> ChoreView:
    from isthmus.app.chores import claims, queue
    from isthmus.app.chores.tables import Chore
    from isthmus.worker.chore_runner import ChoreRunner
    from isthmus.worker.lanes import set_priority

    set_priority(chore.lane)
    runner = ChoreRunner(site, None, f"command:{uuid.uuid4().hex[:8]}:", lambda _: None)
    try:
        while not (chore := queue.get(site, chore.id)).ended:
            if not runner.run_oldest(Chore.id == chore.id, report):
                report(chore.stage or "wait", chore.progress, None)
                time.sleep(POLL_SECONDS)
                claims.recover_expired(site)
    finally:
        runner.stop()
    return chore


def run_here(site: Site, chore: ChoreView) -> dict[str, Any]:
    """Returns its result, or raises its problem. Should a worker be quicker to claim it, this follows along."""
    from isthmus.app.chores import queue

    # In a thread, so that Ctrl-C stops it between two steps, as any cancelling does.
    with progress_bars(transient=chore.lane != "training") as report, ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(_until_it_ends, site, chore, report).result().outcome()
        except KeyboardInterrupt:
            queue.cancel(site, chore.id)
            raise
