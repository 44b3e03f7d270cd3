"""An admin asks for an erasure, and sees how far each has come."""

import logging
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, select

from isthmus.app.accounts.callers import Caller
from isthmus.app.audit.reading import actor_names
from isthmus.app.erasure.plans import MOST_MENTIONS, Plan, with_originals
from isthmus.app.erasure.removal import finish_removed, remove_recorded
from isthmus.app.erasure.tables import Erasure
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.models.inputs.identity import key_of

MOST_LISTED = 20

log = logging.getLogger(__name__)


class Confirmation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    confirm: str = Field(description="As the plan gives it")
    also: list[str] = Field([], max_length=MOST_MENTIONS, description="Ids of those `mentions` that are to go too")


class ErasureView(BaseModel):
    id: int
    state: Literal["removing", "scrubbing", "done"] = Field(
        description="`scrubbing`: rows and files are gone, but not yet their traces. It goes on by itself"
    )
    actor: str
    patient_id: str | None
    case_ids: list[str]
    created_at: datetime
    finished_at: datetime | None


def erase(site: Site, caller: Caller, plan: Plan, confirmation: Confirmation) -> ErasureView:
    """Once it is on record it cannot be taken back, and it ends even if this process does not."""
    caller.require("admin")
    if key_of(confirmation.confirm.strip()) != key_of(plan.confirm):
        whose = "this patient's ID" if plan.patient else "the first 8 characters of this case's ID"
        raise Problem(422, f"Nothing was erased. To confirm, give {whose}.")
    if not {each.id for each in plan.mentions if not each.patient}.issuperset(confirmation.also):
        raise Problem(409, "Nothing was erased. Only cases that state this ID and have no patient can go along.")
    with site.database.write() as session:
        case_ids = [each.id for each in plan.cases] + with_originals(session, set(confirmation.also))
        erasure = Erasure(actor_id=caller.id, patient_id=plan.patient and plan.patient.id, case_ids=case_ids)
        session.add(erasure)
    try:
        remove_recorded(site)
        finish_removed(site)
    except Exception:
        log.exception("Erasure %d is on record, and will be finished later.", erasure.id)
    return get_erasure(site, erasure.id)


def get_erasure(site: Site, erasure_id: int) -> ErasureView:
    if not (found := _newest(site, Erasure.id == erasure_id)):
        raise Problem(404, "There is no such erasure.")
    return found[0]


def list_erasures(site: Site) -> list[ErasureView]:
    """The newest. The audit trail has them all."""
    return _newest(site)


def _newest(site: Site, *conditions: ColumnElement[bool]) -> list[ErasureView]:
    query = select(Erasure.__table__).where(*conditions).order_by(Erasure.id.desc()).limit(MOST_LISTED)
    with site.database.read() as session:
        rows = session.execute(query).all()
        names = actor_names(session)
    return [
        ErasureView(
            **row._mapping,
            actor=names.get(row.actor_id, row.actor_id),
            state="done" if row.finished_at else "scrubbing" if row.removed_at else "removing",
        )
        for row in rows
    ]
