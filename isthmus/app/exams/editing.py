"""The one way to change a case's clinical content, so that nobody overwrites what they have not seen."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.locking import case_to_change
from isthmus.app.cases.reading import read_case
from isthmus.app.cases.tables import Case
from isthmus.app.cases.views import CaseView
from isthmus.app.exams.neck import Neck
from isthmus.app.exams.reading import nodules_of
from isthmus.app.nodules.findings import Grouping, group
from isthmus.app.nodules.tables import Nodule
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.app.worklist.states import begin_review


@dataclass
class Edit:
    session: Session
    caller: Caller
    case: Case
    nodules: list[Nodule]

    @cached_property
    def results(self) -> CaseView:
        return read_case(self.session, self.caller, self.case)

    def grouping(self) -> Grouping:
        return group(self.results, self.nodules)

    def nodule(self, number: int) -> Nodule:
        for each in self.nodules:
            if each.number == number:
                return each
        raise Problem(404, "The case has no such nodule.")

    def keep(self, nodule: Nodule) -> None:
        self.session.add(nodule)
        self.session.flush()
        self.nodules.append(nodule)
        self.case.grouped = True

    def set_neck(self, neck: Neck) -> None:
        self.case.neck = neck.model_dump(mode="json")


@contextmanager
def editing(site: Site, caller: Caller, case_id: str, revision: int, *, even_if_signed: bool = False) -> Iterator[Edit]:
    """`revision` is the one that the caller last read. The case is at the next one when the block ends."""
    caller.require("physician")
    with site.database.write() as session:
        case = case_to_change(session, caller, case_id, revision=revision, even_if_signed=even_if_signed)
        begin_review(case)
        edit = Edit(session, caller, case, [])
        for nodule in nodules_of(session, case, lambda: edit.results):
            edit.keep(nodule)
        yield edit
