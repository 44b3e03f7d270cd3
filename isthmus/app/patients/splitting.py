"""Make a case of each patient and exam in an upload. The upload itself stays as it was acknowledged."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.locking import case_to_change
from isthmus.app.cases.reading import require_case
from isthmus.app.cases.tables import Case, Input
from isthmus.app.patients.arrival import admit
from isthmus.app.patients.filing import release
from isthmus.app.patients.reading import ultrasound_dates
from isthmus.app.patients.register import Register, identity_on, inputs_of, open_register, stated
from isthmus.app.problems import Problem
from isthmus.app.service import Service
from isthmus.app.storage import Storage, flush
from isthmus.models.inputs.identity import Identity, people_in
from isthmus.models.inputs.labs.values import LABS

MAX_PEOPLE = 1000


def split_case(service: Service, caller: Caller, case_id: str) -> None:
    """The new cases are analysed afresh. Asking again changes nothing."""
    caller.require("physician")
    with open_register(service) as register:
        session = register.session
        case = require_case(session, caller, case_id)
        session.refresh(case, with_for_update=True)
        if case.hold != "split":
            _split(register, caller, case)


def _split(register: Register, caller: Caller, case: Case) -> None:
    case_to_change(register.session, caller, case.id)
    inputs = inputs_of(register.session, case)
    people = _by_person(inputs) if case.hold == "mixed" else [inputs]
    groups = [exam for person in people for exam in _by_exam(person)]
    if len(groups) == 1:
        raise Problem(409, "The files show one patient and one exam, so there is nothing to split.")
    typed = Identity() if case.hold else identity_on(register.session, case).model_copy(update={"age_years": None})
    for number, group in enumerate(groups):
        part = Case(
            # A repeat after a crash finds the folder that the first try left.
            id=hashlib.sha256(f"{case.id}/{number}".encode()).hexdigest()[:32],
            owner_id=case.owner_id,
            owner_name=case.owner_name,
            upload_sha256=case.upload_sha256,
            simulated=case.simulated,
            labs=case.labs if any(each.kind == LABS for each in group) else None,
            split_from=case.id,
        )
        share_files(register.service.storage, case, part, group)
        admit(register, part, [_copy(each) for each in group], typed)
    case.hold = "split"
    release(register, caller, case)
    register.derive(case, inputs)


def _by_person(inputs: Sequence[Input]) -> list[list[Input]]:
    """Files that name nobody are given to nobody: they make a case of their own."""
    people = people_in([stated(each) for each in inputs], at_most=MAX_PEOPLE)
    if len(people) > MAX_PEOPLE:
        raise Problem(422, f"An upload can be split into {MAX_PEOPLE:,} patients at most. Send each on their own.")
    unclaimed = set(range(len(inputs))).difference(*(person.members for person in people))
    groups = [*(person.members for person in people), sorted(unclaimed)]
    return [[inputs[place] for place in group] for group in groups if group]


def _by_exam(inputs: Sequence[Input]) -> list[list[Input]]:
    if len(ultrasound_dates(inputs)) < 2:
        return [list(inputs)]
    by_date = defaultdict(list)
    for each in inputs:
        by_date[stated(each).exam_date or date.max].append(each)
    return [by_date[day] for day in sorted(by_date)]


def _copy(original: Input) -> Input:
    columns = {column.key: getattr(original, column.key) for column in Input.__table__.columns}
    return Input(**columns | {"id": None})


def share_files(storage: Storage, case: Case, part: Case, inputs: Sequence[Input]) -> None:
    """Stored files never change, so a hard link serves as a copy, even of a slide of several gigabytes."""
    folder = storage.case_folder(part.id)
    folder.mkdir(parents=True, exist_ok=True)
    for name in {file["stored"] for each in inputs for file in each.files}:
        with suppress(FileExistsError):
            os.link(storage.case_folder(case.id) / name, folder / name)
    flush([folder, folder.parent, storage.cases])
