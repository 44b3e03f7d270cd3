"""The physician's reading of a case. Every change names the revision that it rests on, and replies with the exam."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query

from isthmus.app.accounts.callers import CurrentCaller
from isthmus.app.api.cases import RowId
from isthmus.app.exams import reading
from isthmus.app.exams.editing import Edit, editing
from isthmus.app.exams.neck import Neck
from isthmus.app.exams.views import ExamView
from isthmus.app.nodules import changes
from isthmus.app.outcomes import recording
from isthmus.app.service import CurrentService

Revision = Annotated[int, Query(ge=0, description="The exam's `revision` as you last read it; any other gets 409")]


@dataclass
class _Change:
    service: CurrentService
    caller: CurrentCaller
    case_id: str
    revision: Revision

    def apply(self, operation: Callable[..., None], *arguments: object, even_if_signed: bool = False) -> ExamView:
        with editing(self.service, self.caller, self.case_id, self.revision, even_if_signed=even_if_signed) as edit:
            operation(edit, *arguments)
        return get_exam(self.service, self.caller, self.case_id)


Change = Annotated[_Change, Depends()]

router = APIRouter(prefix="/api/v1/exams/{case_id}", tags=["Exams"], max_body_size=64 * 1024)


@router.get("")
def get_exam(service: CurrentService, caller: CurrentCaller, case_id: str) -> ExamView:
    """A case's nodules, lymph nodes, categories and advice."""
    return reading.get_exam(service, caller, case_id)[1]


@router.post("/nodules", status_code=201)
def add_nodule(change: Change, new: changes.NewNodule | None = None) -> ExamView:
    """It is the last of `nodules`. One that the model did not find needs no view."""
    return change.apply(changes.add_nodule, new or changes.NewNodule())


@router.patch("/nodules/{number}")
def change_nodule(change: Change, number: RowId, fields: changes.NoduleChange) -> ExamView:
    return change.apply(changes.change_nodule, number, fields)


@router.delete("/nodules/{number}")
def remove_nodule(change: Change, number: RowId) -> ExamView:
    return change.apply(changes.remove_nodule, number)


@router.post("/nodules/{number}/views", status_code=201)
def add_view(change: Change, number: RowId, new: changes.NewView) -> ExamView:
    return change.apply(changes.add_view, number, new)


@router.patch("/nodules/{number}/views/{place}")
def change_view(change: Change, number: RowId, place: RowId, fields: changes.ViewChange) -> ExamView:
    """`place` counts the nodule's views from 1."""
    return change.apply(changes.change_view, number, place, fields)


@router.delete("/nodules/{number}/views/{place}")
def remove_view(change: Change, number: RowId, place: RowId) -> ExamView:
    return change.apply(changes.remove_view, number, place)


@router.put("/neck")
def set_neck(change: Change, neck: Neck) -> ExamView:
    return change.apply(Edit.set_neck, neck)


@router.post("/nodules/{number}/outcomes", status_code=201)
def add_outcome(change: Change, number: RowId, new: recording.NewOutcome) -> ExamView:
    """A signed case takes outcomes too."""
    return change.apply(recording.add_outcome, number, new, even_if_signed=True)


@router.delete("/nodules/{number}/outcomes/{outcome_id}")
def withdraw_outcome(change: Change, number: RowId, outcome_id: RowId) -> ExamView:
    """It stays on record, and counts no more."""
    return change.apply(recording.withdraw_outcome, number, outcome_id, even_if_signed=True)
