"""Enter and withdraw outcomes. They arrive weeks after the exam, so a signed case takes them too."""

from datetime import date, timedelta
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from isthmus.app.database import now
from isthmus.app.exams.editing import Edit
from isthmus.app.outcomes.tables import Kind, Outcome
from isthmus.app.problems import Problem
from isthmus.models.guidelines.outcomes import BETHESDA, PATHOLOGY, bethesda_category, pathology_diagnosis

MAX_OUTCOMES = 50
_AHEAD_OF_UTC = timedelta(hours=14)


class NewOutcome(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    kind: Kind
    result: str = Field(max_length=100, description="A Bethesda category by numeral or name, or a diagnosis")
    taken_on: date | None = Field(None, description="The day of the biopsy or operation")
    note: Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000, pattern=r"^[^\x00]*$")] = ""


def add_outcome(edit: Edit, number: int, new: NewOutcome) -> None:
    nodule = edit.nodule(number)
    if new.kind == "cytology":
        result, known = bethesda_category(new.result), [f"{key} ({each.name})" for key, each in BETHESDA.items()]
    else:
        result, known = pathology_diagnosis(new.result), list(PATHOLOGY)
    if not result:
        raise Problem(422, f"“{new.result}” is no result of {new.kind}. Give one of: {', '.join(known)}.")
    if new.taken_on and new.taken_on > (now() + _AHEAD_OF_UTC).date():
        raise Problem(422, "The sample's date lies in the future.")
    if len(nodule.outcomes) >= MAX_OUTCOMES:
        raise Problem(422, f"A nodule holds at most {MAX_OUTCOMES} outcomes.")
    nodule.outcomes.append(
        Outcome(kind=new.kind, result=result, taken_on=new.taken_on, note=new.note, entered_by=edit.caller.name)
    )


def withdraw_outcome(edit: Edit, number: int, outcome_id: int) -> None:
    for outcome in edit.nodule(number).outcomes:
        if outcome.id == outcome_id and not outcome.withdrawn_at:
            outcome.withdrawn_by, outcome.withdrawn_at = edit.caller.name, now()
            return
    raise Problem(404, "The nodule has no such outcome, or it is withdrawn already.")
