"""Claim a job, analyse its input, store the result. Both kinds of worker run this."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext

from sqlalchemy.exc import OperationalError

from isthmus.app.jobs import claims
from isthmus.app.jobs.claims import Claim
from isthmus.app.jobs.recovery import give_back
from isthmus.app.jobs.tables import Lane
from isthmus.app.labs.ranges import get_ranges
from isthmus.app.registry.versions import active_bundles, bundle_of
from isthmus.app.site import Site
from isthmus.app.storage import flush_folder, remove
from isthmus.models.analysis import analyse
from isthmus.models.bundle import BundleError
from isthmus.models.inputs.formats import is_full_disk
from isthmus.models.inputs.source import MRI, ULTRASOUND
from isthmus.models.request import Request
from isthmus.models.runtime import Model, load_model
from isthmus.worker.cores import CoreShare
from isthmus.worker.drawing import draw
from isthmus.worker.time_limits import time_limit

PROGRESS_SECONDS = 0.5

log = logging.getLogger(__name__)


class Runner:
    """Runs a job on each thread that calls `run_next`. Make it after any fork.

    `side_by_side` is how many of its lane's jobs may share this machine's cores.
    """

    def __init__(
        self, site: Site, lane: Lane, name: str, on_job_end: Callable[[str], None], *, side_by_side: int = 1
    ) -> None:
        self._site, self._lane, self._name, self._on_job_end = site, lane, name, on_job_end
        self._cores = CoreShare(1 if site.settings.worker_threads else side_by_side)
        self._models: dict[str, Model] = {}
        self._ready = False
        self._claims: list[Claim] = []
        self._claiming = threading.Lock()
        self._reading_mri = threading.Lock()  # Several exams at once would take too much memory.
        self._stopped = threading.Event()
        self._renewer = threading.Thread(target=self._renew_leases, name="leases", daemon=True)

    def prepare(self) -> None:
        """Load the active models that are not loaded yet. Only with them does this worker count as ready."""
        loaded = {model.bundle.folder: model for model in self._models.values()}
        threads = self._site.settings.worker_threads
        try:
            self._models = {
                task: loaded.get(bundle.folder) or load_model(bundle, threads=threads)
                for task, bundle in active_bundles(self._site).items()
            }
        except BundleError:
            self._ready = False
            raise
        self._ready = True
        if not self._renewer.ident:
            self._renewer.start()

    def stop(self) -> None:
        self._stopped.set()
        self._renewer.join()

    def run_next(self) -> bool:
        """False when there is nothing more to do for now. The sweeper announces whatever is left queued."""
        claim = None
        try:
            with self._claiming:
                self.prepare()
                claim, models = self._claim_next(), self._models
            return self._attempt(claim, models) if claim else False
        except OperationalError:
            log.exception("The database is not available.")
            return False
        finally:
            if claim:
                with self._claiming:
                    self._claims.remove(claim)

    def _claim_next(self) -> Claim | None:
        """A crash is a strike for every job in its process. So a job with a strike runs alone: the next is its own."""
        if any(each.strikes for each in self._claims):
            return None
        if claim := claims.claim_next(self._site, self._lane, self._name, unless_struck=bool(self._claims)):
            self._claims.append(claim)
        return claim

    def _attempt(self, claim: Claim, models: Mapping[str, Model]) -> bool:
        settings, outage = self._site.settings, False
        seconds = settings.slow_job_limit_seconds if self._lane == "slow" else settings.quick_job_limit_seconds
        try:
            with time_limit(seconds):
                self._run(claim, models)
        except Exception as error:
            log.exception("Job %d of case %s met an error.", claim.job_id, claim.case_id)
            outage = _is_outage(error)
            self._give_back(claim, strike=not outage)
        self._on_job_end(claim.case_id)
        return not outage

    def _give_back(self, claim: Claim, *, strike: bool) -> None:
        """Waits for the database. Left to its lease, the job would get a strike for an outage that nobody else saw."""
        while True:
            try:
                return give_back(self._site, claim, strike=strike)
            except OperationalError:
                if self._stopped.wait(self._site.settings.beat_seconds):
                    raise

    def _run(self, claim: Claim, models: Mapping[str, Model]) -> None:
        if claim.attempt > 1:  # Whoever queued the job again may have been killed before clearing up.
            remove(self._site.storage.derived_folder(claim.case_id, job_id=claim.job_id, attempt=claim.attempt - 1))
        claim.derived_folder.mkdir()
        if not (self._draw(claim) if claim.pictures_for else self._analyse(claim, models)):
            remove(claim.derived_folder)

    def _draw(self, claim: Claim) -> bool:
        error = draw(self._site, claim, self._model_of)
        flush_folder(claim.derived_folder)
        return claims.finish_pictures(self._site, claim, error)

    def _model_of(self, version: str) -> Model:
        """An earlier result's model may be active no more."""
        active = (each for each in self._models.values() if each.bundle.manifest.version == version)
        threads = self._site.settings.worker_threads
        return next(active, None) or load_model(bundle_of(self._site, version), threads=threads)

    def _analyse(self, claim: Claim, models: Mapping[str, Model]) -> bool:
        request = Request(
            options=claim.options,
            patient=claim.patient,
            labs=claim.labs,
            reference_ranges=get_ranges(self._site) if claim.labs else {},
            derived_folder=claim.derived_folder,
            report_progress=self._progress_recorder(claim),
        )
        is_crowded = claim.among_others and claim.source.kind == ULTRASOUND
        with self._reading_mri if claim.source.kind == MRI else nullcontext():
            result = analyse(claim.source, self._cores.narrowed(models) if is_crowded else models, request)
        flush_folder(claim.derived_folder)
        bundles = [model.bundle for model in models.values()]
        return claims.finish(self._site, claim, result, {b.manifest.version: b.checksum for b in bundles})

    def _progress_recorder(self, claim: Claim) -> Callable[[float], None]:
        due = time.monotonic() + PROGRESS_SECONDS

        def record(share: float) -> None:
            nonlocal due
            if time.monotonic() >= due:
                claims.record_progress(self._site, claim, share)
                due = time.monotonic() + PROGRESS_SECONDS

        return record

    def _renew_leases(self) -> None:
        while not self._stopped.is_set():
            try:
                if self._ready:
                    for claim in tuple(self._claims) or (None,):
                        claims.renew(self._site, self._name, self._lane, claim)
            except Exception:
                log.exception("The lease could not be renewed.")
            self._stopped.wait(self._site.settings.beat_seconds)


def _is_outage(error: Exception) -> bool:
    """A database that is away, or a full disk, says nothing about the job."""
    return is_full_disk(error) or isinstance(error, OperationalError)
