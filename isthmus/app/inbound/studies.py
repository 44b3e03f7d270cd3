"""How a sender finds the case of its study. A client sees only the studies that it sent."""

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import CASE_ID
from isthmus.app.inbound.gathering import gather
from isthmus.app.inbound.tables import Instance, Study
from isthmus.app.problems import Problem
from isthmus.app.service import Service
from isthmus.app.site import Site
from isthmus.app.worklist.cursors import cursor_at
from isthmus.app.worklist.listing import Paging, newest


class StudyView(BaseModel):
    id: str
    study_uid: str
    sent_by: str = Field(description="Who sent its latest image")
    last_at: datetime = Field(description="When that arrived")
    images: int
    waiting: bool = Field(description="True while it has images that are not yet in its case")
    case_id: str | None = Field(description="Null until its first quiet period has passed")


class StudyPage(BaseModel):
    studies: list[StudyView] = Field(description="By their last arrival, the latest first")
    next_cursor: str | None = Field(description="Send it as `cursor` to get the studies after these")


def list_studies(site: Site, caller: Caller, paging: Paging, *, uid: str | None = None) -> StudyPage:
    """One UID has several where it came for several patients, or from several clients."""
    keys = _visible(caller, select(Study.last_at, Study.id))
    keys = newest(keys if uid is None else keys.where(Study.uid == uid), paging.cursor, paging.limit + 1)
    with site.database.read() as session:
        found = [_view(each) for each in session.scalars(keys.with_only_columns(Study))]
    page = found[: paging.limit]
    return StudyPage(studies=page, next_cursor=cursor_at(page[-1].last_at, page[-1].id) if found != page else None)


def get_study(site: Site, caller: Caller, study_id: str) -> StudyView:
    with site.database.read() as session:
        query = _visible(caller, select(Study).filter_by(id=study_id))
        if not (CASE_ID.fullmatch(study_id) and (study := session.scalar(query))):
            raise Problem(404, "There is no such study.")
    return _view(study)


def get_gathered_study(site: Site, caller: Caller, study_id: str) -> StudyView | None:
    study = get_study(site, caller, study_id)
    return None if study.waiting else study


def complete_study(service: Service, caller: Caller, study_id: str) -> StudyView:
    if get_study(service, caller, study_id).waiting:
        gather(service, study_id)
    return get_study(service, caller, study_id)


def count_waiting(session: Session) -> int:
    """Instances that are acknowledged, and in no case yet."""
    of_due_studies = select(func.count()).select_from(Instance).join(Study).where(Study.due_at.is_not(None))
    return session.scalars(of_due_studies.where(Instance.waiting)).one()


def _visible(caller: Caller, query: Select) -> Select:
    return query if caller.may("physician") else query.where(Study.scope == caller.id)


def _view(study: Study) -> StudyView:
    return StudyView(
        id=study.id,
        study_uid=study.uid,
        sent_by=study.sender_name,
        last_at=study.last_at,
        images=study.instances,
        waiting=study.due_at is not None,
        case_id=study.case_id,
    )
