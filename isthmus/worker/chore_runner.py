"""Claim a chore, run its handler, store the outcome. Both kinds of worker run this, and so do commands."""

import importlib
import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from statistics import fmean
from typing import Any

from sqlalchemy import ColumnElement
from sqlalchemy.exc import OperationalError

from isthmus.app.chores import claims, queue
from isthmus.app.chores.tables import Chore
from isthmus.app.chores.views import Curves
from isthmus.app.jobs.claims import renew
from isthmus.app.jobs.tables import Lane
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.app.storage import remove
from isthmus.models.bundle import BundleError
from isthmus.models.inputs.formats import is_full_disk
from isthmus.models.training.dataset import DatasetError
from isthmus.models.training.run import Report, RunError, report_nothing

PROGRESS_SECONDS = 1.0
SECONDS_TO_STOP = 60  # A handler that is told to stop and hangs for this long loses its process.
CURVE_POINTS = 100
SURPRISE = "This job met an unexpected error. The worker's log says where."

log = logging.getLogger(__name__)


class Stopped(BaseException):
    """The chore was cancelled, or given to another worker. No `except Exception` in a handler swallows this."""


class Work:
    """What a handler gets. It may run again after a crash, with its scratch `folder` as it was left."""

    def __init__(self, site: Site, chore: Chore, also_report: Report = report_nothing) -> None:
        self.site, self.id, self.arguments, self.started_by = site, chore.id, chore.arguments, chore.started_by
        self.folder = queue.scratch_folder(site, chore.id)
        self.told_to_stop_at: float | None = None
        self._chore, self._also_report = chore, also_report
        self._curves: Curves = dict(chore.curves)
        self._stage, self._due = "", 0.0
        self._losses: list[float] = []

    def report(self, stage: str, done: float, loss: float | None = None) -> None:
        self._also_report(stage, done, loss)
        if stage != self._stage:
            self._stage, self._due, self._losses = stage, 0.0, []
        if loss is not None:
            self._plot(done, loss)
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + PROGRESS_SECONDS
            self.record(stage=stage, progress=min(max(done, 0.0), 1.0), curves=self._curves)
        if self.told_to_stop_at:
            raise Stopped

    def record(self, **columns: Any) -> None:
        with suppress(OperationalError):  # An hour's work outlasts a moment without the database.
            if not claims.record(self.site, self._chore, **columns):
                self.told_to_stop_at = self.told_to_stop_at or time.monotonic()

    def _plot(self, done: float, loss: float) -> None:
        """A point is the mean loss over a hundredth of the stage. A stage that goes back draws over its end."""
        share = round(done * CURVE_POINTS) / CURVE_POINTS
        points = self._curves.get(self._stage, [])
        self._losses = [*self._losses, loss] if points and points[-1][0] == share else [loss]
        if abs(mean := fmean(self._losses)) < float("inf"):  # JSON has no NaN.
            self._curves[self._stage] = [*(each for each in points if each[0] < share), [share, round(mean, 5)]]

    def run(self) -> None:
        site, chore = self.site, self._chore
        try:
            self.folder.parent.mkdir(mode=0o700, exist_ok=True)
            self.folder.mkdir(exist_ok=True)
            result = importlib.import_module(f"isthmus.worker.chores.{chore.kind}").run(self)
            claims.end(site, chore, "done", result=result, progress=1.0, curves=self._curves)
            remove(self.folder)
        except Stopped:
            claims.end(site, chore, "cancelled")
        except OperationalError:
            claims.give_back(site, chore)
            raise
        except Exception as error:
            problem = self._explain(error)
            claims.end(site, chore, "failed", error=problem.detail, error_status=problem.status)

    def _explain(self, error: Exception) -> Problem:
        if isinstance(error, Problem):
            return error
        if isinstance(error, DatasetError | BundleError | RunError):
            return Problem(422, str(error))
        if is_full_disk(error):
            return Problem(507, "The disk is full. Make room, then run this job again.")
        log.exception("Chore %d (%s) met an error.", self.id, self._chore.kind)
        return Problem(500, SURPRISE)


class ChoreRunner:
    """Takes one chore at a time. Make it after any fork. Without a lane, it does not count as a worker."""

    def __init__(self, site: Site, lane: Lane | None, name: str, on_end: Callable[[str], None]) -> None:
        self._site, self._lane, self._name, self._on_end = site, lane, name, on_end
        self._work: Work | None = None
        self._stopped = threading.Event()
        self._renewer = threading.Thread(target=self._renew_leases, name="chore-leases", daemon=True)

    def prepare(self) -> None:
        if not self._renewer.ident:
            self._renewer.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._renewer.ident:
            self._renewer.join()
        claims.recover_workers(self._site, self._name, strike=False)

    def run_next(self) -> bool:
        """False when the lane is empty."""
        return self.run_oldest(Chore.lane == self._lane)

    def run_oldest(self, among: ColumnElement[bool], report: Report = report_nothing) -> bool:
        self.prepare()
        chore = claims.claim(self._site, among, self._name)
        if not chore:
            return False
        self._work = Work(self._site, chore, report)
        try:
            self._work.run()
        finally:
            self._work = None
        self._on_end(queue.waiting_key(chore.id))
        return True

    def _renew_leases(self) -> None:
        while not self._stopped.is_set():
            try:
                if self._lane:
                    renew(self._site, self._name, self._lane, None)
                if work := self._work:
                    work.record()
                    if work.told_to_stop_at and time.monotonic() > work.told_to_stop_at + SECONDS_TO_STOP:
                        log.error("Chore %d does not stop, so its process ends.", work.id)
                        os._exit(1)
            except Exception:
                log.exception("The lease could not be renewed.")
            self._stopped.wait(self._site.settings.beat_seconds)
