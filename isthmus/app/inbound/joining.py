"""Add late instances to their study's case, and leave alone whatever a physician has built on the earlier ones."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.audit.events import record
from isthmus.app.cases.locking import case_to_change
from isthmus.app.cases.queueing import last_options, queue_first
from isthmus.app.cases.tables import Case, Input
from isthmus.app.inbound.tables import Study
from isthmus.app.jobs.tables import Job
from isthmus.app.patients.register import Register, inputs_of, stated
from isthmus.app.patients.splitting import share_files


def join_case(register: Register, study: Study, inputs: Sequence[Input]) -> None:
    session = register.session
    original = session.get_one(Case, study.id, with_for_update=True)
    by_case: dict[Case, list[Input]] = {}
    for each in inputs:
        by_case.setdefault(_case_in_use(session, original, each), []).append(each)
    for case, own in by_case.items():
        if case is not original:
            share_files(register.service.storage, original, case, own)
        sender = Caller(id=case.owner_id, name=study.sender_name, role="client")
        _add(register, case_to_change(session, sender, case.id, even_if_signed=True), own)
        record(session, study.sender_id, "received", "Late DICOM instances", case_id=case.id)


def _case_in_use(session: Session, case: Case, late: Input) -> Case:
    """Nobody works on a case that was split, so the input goes to the part of its day, or else to the latest."""
    while case.hold == "split" and (parts := session.scalars(select(Case).filter_by(split_from=case.id)).all()):
        case = max(parts, key=lambda part: (part.exam_date == stated(late).exam_date, part.exam_date))
    return case


def _add(register: Register, case: Case, late: Sequence[Input]) -> None:
    session, signed = register.session, case.state == "signed"
    inputs, changed = list(inputs_of(session, case)), []
    for each in late:
        earlier = _part_of(each, inputs)
        if earlier and _may_grow(session, earlier, signed=signed):
            earlier.name, earlier.files, earlier.sha256 = each.name, each.files, each.sha256
            changed.append(earlier)
        else:
            each.case_id, each.position, each.after_signing = case.id, len(inputs), signed
            session.add(each)
            inputs.append(each)
            changed.append(each)
    session.flush()
    if signed:
        case.grouped = True  # Or a late finding could be proposed as a nodule of the signed exam.
    else:
        register.refresh(case)
    # A job that is still queued, such as one from `refresh`, will read the new files. The lock keeps it queued.
    queued = set(session.scalars(select(Job.input_id).filter_by(case_id=case.id, state="queued").with_for_update()))
    if to_analyse := [each for each in changed if each.id not in queued]:
        register.queued.update(queue_first(session, case, to_analyse))


def _part_of(whole: Input, inputs: Sequence[Input]) -> Input | None:
    """The latest input that is this MRI exam or slide without its late files."""
    names = {file["stored"] for file in whole.files}
    return next((each for each in reversed(inputs) if each.files and each.files[0]["stored"] in names), None)


def _may_grow(session: Session, earlier: Input, *, signed: bool) -> bool:
    """Outlines and chosen series go by their places in the exam, which a late slice or series would shift."""
    return signed == earlier.after_signing and not last_options(session, earlier)
