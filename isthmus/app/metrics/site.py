"""Figures of the whole site. They are read from the database, so they hold for any number of workers and machines."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from itertools import product
from typing import Any

import numpy as np
from prometheus_client.metrics_core import GaugeMetricFamily
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from isthmus.app.audit.trail import Trail
from isthmus.app.database import now
from isthmus.app.deliveries.outbox import count_by_state
from isthmus.app.erasure.tables import Erasure
from isthmus.app.health import obstacle
from isthmus.app.inbound.studies import count_waiting
from isthmus.app.jobs.tables import LANES, Job
from isthmus.app.monitoring.queues import queue_states
from isthmus.app.registry.tables import ModelVersion
from isthmus.app.service import Service

RECENT = timedelta(minutes=5)
PERCENTILES = (50, 95)
MOST_TIMED = 1000


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"isthmus_{name}", meaning, value)


def _gauges(name: str, meaning: str, labels: str, values: Mapping[Any, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"isthmus_{name}", meaning, labels=labels.split())
    for key, value in values.items():
        family.add_metric(key, value)
    return family


@dataclass(frozen=True)
class SiteCollector:
    service: Service
    trail: Trail

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield _gauge("ready", "1 if /healthz would give 200.", not obstacle(self.service))
        yield _gauge("disk_free_bytes", "In the data directory.", shutil.disk_usage(self.service.storage.root).free)
        yield _gauge("audit_rows_unwritten", "Held by this process for want of a database.", len(self.trail.unwritten))
        yield from _queues(self.service)
        with self.service.database.read() as session:
            yield from _recent_jobs(session)
            yield from _links_and_models(session)


def _queues(service: Service) -> Iterator[GaugeMetricFamily]:
    lanes = queue_states(service)
    jobs = {(each.lane, state): getattr(each, state) for each in lanes for state in ("queued", "running")}
    yield _gauges("jobs", "Jobs that have not ended.", "lane state", jobs)
    waits = {(each.lane,): each.oldest_wait_seconds or 0 for each in lanes}
    yield _gauges("oldest_queued_job_seconds", "How long it has waited.", "lane", waits)
    yield _gauges("workers", "Live worker processes.", "lane", {(each.lane,): each.workers for each in lanes})


def _recent_jobs(session: Session) -> Iterator[GaugeMetricFamily]:
    """Gauges over a window, since a count of rows would fall with each erasure and so make a false counter."""
    recent = Job.finished_at > now() - RECENT
    kinds = list(product(LANES, ("done", "failed")))
    # With GROUP BY, SQLite would walk an index of all jobs that there ever were.
    counts = select(*(func.count().filter(Job.lane == lane, Job.state == state) for lane, state in kinds))
    ended = dict(zip(kinds, session.execute(counts.where(recent)).one(), strict=True))
    yield _gauges("recent_jobs", "Jobs that ended in the last 5 minutes.", "lane state", ended)
    latest = select(Job.lane, Job.state, Job.created_at, Job.started_at, Job.finished_at).where(recent)
    jobs = session.execute(latest.order_by(Job.finished_at.desc()).limit(MOST_TIMED)).all()
    seconds: dict[tuple[str, str, str], float] = {}
    for lane in LANES:
        if done := [job for job in jobs if (job.lane, job.state) == (lane, "done")]:
            spans = [(job.started_at - job.created_at, job.finished_at - job.started_at) for job in done]
            table = np.percentile([[span.total_seconds() for span in each] for each in spans], PERCENTILES, axis=0)
            for rank, (queued, running) in zip(PERCENTILES, table, strict=True):
                seconds |= {(lane, "queued", str(rank)): queued, (lane, "running", str(rank)): running}
    yield _gauges("recent_job_seconds", "Of the jobs done in the last 5 minutes.", "lane state percentile", seconds)


def _links_and_models(session: Session) -> Iterator[GaugeMetricFamily]:
    yield _gauge("instances_waiting", "DICOM instances that are stored, and in no case yet.", count_waiting(session))
    deliveries = {(state,): count for state, count in count_by_state(session).items()}
    yield _gauges("deliveries", "Rows of the outbox.", "state", deliveries)
    unfinished = session.scalars(select(func.count()).where(Erasure.finished_at.is_(None))).one()
    yield _gauge("erasures_unfinished", "Erasures that are on record, and not done.", unfinished)
    active = session.execute(select(ModelVersion.task, ModelVersion.version).where(ModelVersion.active))
    yield _gauges("active_model", "1 for each active model.", "task version", {tuple(row): 1 for row in active})
