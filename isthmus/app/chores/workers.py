"""Whether anything would run a chore."""

from sqlalchemy import select

from isthmus.app.database import now
from isthmus.app.jobs.tables import Lane, Worker
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.models.training.catalogue import NEEDS_TORCH, can_train

_START_ONE = {
    "chores": "No worker takes these jobs. Start one with `isthmus worker --lane chores`.",
    "training": (
        "No worker can train. Start one with `isthmus worker --lane training`, on a machine that has torch "
        '(pip install "isthmus-cds[train]"); with Compose, `docker compose --profile training up --detach`.'
    ),
}


def obstacle(site: Site, lane: Lane) -> str | None:
    """What stands in the way, with the remedy."""
    if not site.settings.broker_url:  # The server starts a worker when there is work.
        return NEEDS_TORCH if lane == "training" and not can_train() else None
    with site.database.read() as session:
        worker = session.scalar(select(Worker.name).where(Worker.lane == lane, Worker.lease_until > now()))
    return None if worker else _START_ONE[lane]


def require_worker(site: Site, lane: Lane) -> None:
    if why := obstacle(site, lane):
        raise Problem(409, why)
