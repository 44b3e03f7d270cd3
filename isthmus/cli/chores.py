"""A command runs its chore in its own process, so it needs no server."""

import time
import uuid
from typing import TYPE_CHECKING, Any

from isthmus.cli.terminal import progress_bars

if TYPE_CHECKING:
    from isthmus.app.chores.views import ChoreView
    from isthmus.app.site import Site

POLL_SECONDS = 0.5


def run_here(site: "Site", chore: "ChoreView") -> dict[str, Any]:
    """Returns its result, or raises its problem. Should a worker be quicker to claim it, this follows along."""
    from isthmus.app.chores import claims, queue
    from isthmus.app.chores.tables import Chore
    from isthmus.worker.chore_runner import ChoreRunner
    from isthmus.worker.lanes import set_priority

    set_priority(chore.lane)
    runner = ChoreRunner(site, None, f"command:{uuid.uuid4().hex[:8]}:", lambda _: None)
    try:
        with progress_bars(transient=chore.lane != "training") as report:
            while not (chore := queue.get(site, chore.id)).ended:
                if not runner.run_oldest(Chore.id == chore.id, report):
                    report(chore.stage or "wait", chore.progress, None)
                    time.sleep(POLL_SECONDS)
                    claims.recover_expired(site)
    except KeyboardInterrupt:
        queue.cancel(site, chore.id)
        raise
    finally:
        runner.stop()
    return chore.outcome()
