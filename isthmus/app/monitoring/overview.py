"""All of monitoring in one reply."""

from datetime import date

from pydantic import BaseModel, Field

from isthmus.app.monitoring.agreement import Agreement, agreement
from isthmus.app.monitoring.drift import ScannerDrift, score_drift
from isthmus.app.monitoring.performance import BIOPSY_BIAS, Performance, performance
from isthmus.app.monitoring.period import Period
from isthmus.app.monitoring.queues import QueueState, queue_states
from isthmus.app.monitoring.volume import Refusals, Volume, refusals, volume
from isthmus.app.own_reads.hiding import get_own_read_first
from isthmus.app.site import Site


class Overview(BaseModel):
    days: int
    first_day: date
    fewest_shown: int = Field(description='Under "own read first", opinions on fewer cases than this are left out')
    volume: Volume
    refusals: list[Refusals]
    drift: list[ScannerDrift]
    agreement: list[Agreement]
    performance: list[Performance] = Field(description="Over all time")
    performance_caveat: str = BIOPSY_BIAS
    queues: list[QueueState]


def overview(site: Site, days: int) -> Overview:
    period, queues = Period.of(days, own_read_first=get_own_read_first(site)), queue_states(site)
    with site.database.read() as session:
        return Overview(
            **vars(period),
            volume=volume(session, period),
            refusals=refusals(session, period),
            drift=score_drift(session, period),
            agreement=agreement(session, period),
            performance=performance(site, session, period.fewest_shown),
            queues=queues,
        )
