"""Record a physician's opinion beside the one that the models held at that moment."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field, computed_field
from sqlalchemy import select
from sqlalchemy.orm import Session

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import read_case, require_case
from isthmus.app.cases.tables import Case
from isthmus.app.cases.views import CaseView
from isthmus.app.jobs.tables import UNFINISHED
from isthmus.app.own_reads.hiding import hides_opinions, hiding_since
from isthmus.app.own_reads.tables import OwnRead, Suspicion
from isthmus.app.problems import Problem
from isthmus.app.site import Site
from isthmus.models.results import UltrasoundResult
from isthmus.models.tasks.comparison import by_task, most_suspicious


class NewRead(BaseModel):
    model_config = ConfigDict(extra="forbid")

    suspicion: Suspicion = Field(description="Of malignancy, for the most suspicious thing in the case")


class ReadView(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    reader_id: str
    reader_name: str
    created_at: datetime
    suspicion: Suspicion
    blind: bool = Field(description="The site had withheld every opinion on this case from the reader until then")
    model_suspicion: Suspicion | None = Field(description="The highest zone at that moment; null without an opinion")
    model: str | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def agrees(self) -> bool | None:
        """Null where no model gave an opinion."""
        return self.suspicion == self.model_suspicion if self.model_suspicion else None


def record_read(site: Site, caller: Caller, case_id: str, new: NewRead) -> None:
    """It overwrites nothing and is no part of the report, so it needs no revision, and a signed case takes one too."""
    caller.require("physician")
    with site.database.write() as session:
        case = require_case(session, caller, case_id)
        session.refresh(case, with_for_update=True)
        results = read_case(session, caller, case)
        if results.status in UNFINISHED:
            raise Problem(409, "The case is still being analysed. Enter your read when that has ended.")
        suspicion, model = _models_read(results)
        session.add(
            OwnRead(
                case_id=case_id,
                reader_id=caller.id,
                reader_name=caller.name,
                suspicion=new.suspicion,
                blind=results.opinions_hidden and _always_hidden(session, caller, case),
                model_suspicion=suspicion,
                model=model,
            )
        )


def _always_hidden(session: Session, caller: Caller, case: Case) -> bool:
    since = hiding_since(session)
    if caller.may("admin") and reads_of(session, case.id):  # It has counted in the totals that an admin sees.
        return False
    if case.split_from:  # Its files were on show with the case that it was split off.
        whole = session.get_one(Case, case.split_from)
        return hides_opinions(session, caller, whole.id) and _always_hidden(session, caller, whole)
    return since is not None and since <= case.created_at


def _models_read(case: CaseView) -> tuple[Suspicion | None, str | None]:
    results = [each.result for each in case.inputs]  # Whole, even where the case's own are withheld.
    if opinion := most_suspicious(by_task(results)):
        return opinion.zone, opinion.model
    for result in results:
        if isinstance(result, UltrasoundResult) and result.status == "ok":
            return "no_nodule", result.model
    return None, None


def reads_of(session: Session, case_id: str) -> list[ReadView]:
    """Oldest first."""
    rows = session.scalars(select(OwnRead).filter_by(case_id=case_id).order_by(OwnRead.id))
    return [ReadView.model_validate(row) for row in rows]


def get_reads(site: Site, caller: Caller, case_id: str) -> list[ReadView]:
    """Colleagues' reads tell the model's opinion, so they are withheld along with it."""
    with site.database.read() as session:
        require_case(session, caller, case_id)
        return [] if hides_opinions(session, caller, case_id) else reads_of(session, case_id)
