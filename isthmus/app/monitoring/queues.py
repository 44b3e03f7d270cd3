"""What waits in each lane, and who would take it."""

from pydantic import BaseModel, Field
from sqlalchemy import func, select

from isthmus.app.chores.tables import Chore
from isthmus.app.database import now
from isthmus.app.jobs.tables import CHORE_LANES, LANES, UNFINISHED, Job, Lane, Worker
from isthmus.app.site import Site


class QueueState(BaseModel):
    lane: Lane
    queued: int = 0
    running: int = 0
    oldest_wait_seconds: float | None = Field(None, description="Of the oldest queued job, since it was first queued")
    workers: int = Field(0, description="Those with a current lease")


def queue_states(site: Site) -> list[QueueState]:
    states = {lane: QueueState(lane=lane) for lane in (*LANES, *CHORE_LANES)}
    with site.database.read() as session:
        for table in (Job, Chore):
            columns = table.__table__.c
            unfinished = select(columns.lane, columns.state, func.count(), func.min(columns.created_at))
            unfinished = unfinished.where(columns.state.in_(UNFINISHED)).group_by(columns.lane, columns.state)
            for lane, state, jobs, oldest in session.execute(unfinished):
                if state == "queued":
                    states[lane].queued = jobs
                    states[lane].oldest_wait_seconds = max((now() - oldest).total_seconds(), 0)
                else:
                    states[lane].running = jobs
        alive = select(Worker.lane, func.count()).where(Worker.lease_until > now()).group_by(Worker.lane)
        for lane, workers in session.execute(alive):
            states[lane].workers = workers
    return list(states.values())
