"""Makes the demo's cases through the operations that users have. A step that is done is not taken again."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from sqlalchemy import select

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.creation import create_simulated_case, rerun_input
from isthmus.app.cases.reading import get_case
from isthmus.app.cases.tables import Case
from isthmus.app.cases.uploads import Upload
from isthmus.app.cases.views import CaseView
from isthmus.app.exams.editing import Edit, editing
from isthmus.app.exams.reading import get_exam
from isthmus.app.followup.links import EarlierNodule, link_nodule
from isthmus.app.jobs.recovery import recover_workers
from isthmus.app.jobs.tables import Lane
from isthmus.app.nodules.changes import (
    NewNodule,
    NewView,
    NoduleChange,
    ViewChange,
    add_nodule,
    change_nodule,
    change_view,
)
from isthmus.app.outcomes.recording import add_outcome
from isthmus.app.problems import SetupError
from isthmus.app.reports.changes import Seen, sign
from isthmus.app.reports.reading import get_report
from isthmus.app.service import Service
from isthmus.app.site import Site
from isthmus.demo.exams import Exam, Review
from isthmus.models.inputs.identity import Identity
from isthmus.models.inputs.labs.parsing import read_columns
from isthmus.models.training.run import Report
from isthmus.worker.local import NAME_PREFIX
from isthmus.worker.runner import Runner

PHYSICIAN = Caller(id="demo", name="Simulated physician", role="physician")
STAGE = "cases"
_WORKER = f"{NAME_PREFIX}demo"


class _InlineDispatcher:
    """Runs the jobs itself, so that each result is there when the operation that queued it returns."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._runners: dict[Lane, Runner] = {}

    def start(self, on_job_end: Callable[[str], None]) -> None:
        recover_workers(self._site, _WORKER, strike=False)
        lanes: tuple[Lane, ...] = ("quick", "slow")
        for lane in lanes:
            runner = Runner(self._site, lane, f"{_WORKER}:{lane}", on_job_end)
            runner.prepare()
            self._runners[lane] = runner
            self.announce(lane, 0)

    def stop(self) -> None:
        for runner in self._runners.values():
            runner.stop()
        recover_workers(self._site, _WORKER, strike=False)

    def announce(self, lane: Lane, jobs: int) -> None:
        while self._runners[lane].run_next():
            pass

    def messages_waiting(self, lane: Lane) -> int:
        return 0


def add_cases(site: Site, exams: Sequence[Exam], report: Report) -> None:
    service = Service(site.settings, site.database, site.storage, _InlineDispatcher(site))
    report(STAGE, 0, None)
    try:
        service.dispatcher.start(service.waiters.wake)
        for done, exam in enumerate(exams, 1):
            _add_case(service, exam)
            report(STAGE, done / len(exams), None)
    finally:
        service.dispatcher.stop()


def case_id_of(site: Site, key: str) -> str | None:
    with site.database.read() as session:
        return session.scalar(select(Case.id).filter_by(owner_id=PHYSICIAN.id, idempotency_key=key))


def _add_case(service: Service, exam: Exam) -> None:
    if case_id := case_id_of(service, exam.key):
        _retry_failed(service, case_id)
    case = _analysed(service, case_id or _upload(service, exam))
    first = case.inputs[0]
    if first.result and not set(exam.tasks) <= {each.task for each in first.result.opinions}:
        rerun_input(service, PHYSICIAN, case.id, first.id, {"tasks": list(exam.tasks)})
        _analysed(service, case.id)
    if exam.review and case.state == "new":
        with editing(service, PHYSICIAN, case.id, get_exam(service, PHYSICIAN, case.id)[1].revision) as edit:
            _enter(edit, exam.review, exam.review.seen_in and case_id_of(service, exam.review.seen_in))
    if exam.review and exam.review.signed and case.state != "signed":
        report = get_report(service, PHYSICIAN, case.id)
        with editing(service, PHYSICIAN, case.id, report.revision) as edit:
            sign(edit, service, Seen(seen=report.fingerprint))


def _upload(service: Service, exam: Exam) -> str:
    with closing(Upload(service)) as upload, tempfile.TemporaryDirectory(dir=upload.scratch) as folder:
        for write in exam.files:
            write(Path(folder))
        for path in sorted(Path(folder).rglob("*.*")):
            upload.begin_file(path.relative_to(folder).as_posix())
            upload.write(path.read_bytes())
        upload.labs = read_columns(exam.labs) if exam.labs else None
        upload.identity = Identity(
            identifier=f"SIM-{exam.patient}",
            name=f"Simulated patient {exam.patient}",
            exam_date=date.today() - timedelta(days=exam.days_ago),
        )
        return create_simulated_case(service, PHYSICIAN, upload, idempotency_key=exam.key)


def _retry_failed(service: Service, case_id: str) -> None:
    for each in get_case(service, PHYSICIAN, case_id).inputs:
        if each.status == "failed":
            rerun_input(service, PHYSICIAN, case_id, each.id, {})


def _analysed(site: Site, case_id: str) -> CaseView:
    case = get_case(site, PHYSICIAN, case_id)
    if any(each.status != "done" for each in case.inputs):
        raise SetupError("A simulated case could not be analysed; the log above says why. Start again to resume.")
    return case


def _enter(edit: Edit, review: Review, earlier_case_id: str | None) -> None:
    if not edit.nodules:
        # The finder knows real nodules. In a drawn frame it may see none, or several with its surest first.
        first = edit.results.inputs[0]
        seen = first.result_id and edit.grouping().loose and NewView(result_id=first.result_id, finding=1)
        add_nodule(edit, NewNodule(view=seen or None))
    if edit.nodule(1).views:
        change_view(edit, 1, 1, ViewChange(plane="transverse"))
    length, width, depth = review.size_mm
    size = {"length_mm": length, "width_mm": width, "depth_mm": depth, "confirmed_mm": max(review.size_mm)}
    change_nodule(edit, 1, NoduleChange(side="right", level="middle", descriptors=review.descriptors, **size))
    if earlier_case_id:
        link_nodule(edit, 1, EarlierNodule(case_id=earlier_case_id, number=1))
    if review.outcome:
        add_outcome(edit, 1, review.outcome)
