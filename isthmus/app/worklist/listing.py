"""Lists of cases, newest first."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Boolean, ColumnElement, Row, Select, bindparam, exists, func, literal, or_, select, tuple_
from sqlalchemy.orm import Session, aliased

from isthmus.app.accounts.callers import Caller
from isthmus.app.cases.reading import header_of
from isthmus.app.cases.tables import Case, Input, ReviewState, StoredResult
from isthmus.app.cases.views import CasePage, CaseSummary, case_status
from isthmus.app.database import UtcTime
from isthmus.app.jobs.tables import Job, JobState
from isthmus.app.own_reads.hiding import hidden_among, shown_outcome
from isthmus.app.patients.tables import Patient
from isthmus.app.site import Site
from isthmus.app.worklist.cursors import cursor_at, read_cursor
from isthmus.app.worklist.search import cases_with, has_word, is_among, rare_words, words_to_find
from isthmus.app.worklist.statuses import has_status

MOST_COUNTED = 100
RECENT_CASES = 1000

_NOT_SPLIT = or_(Case.hold.is_(None), Case.hold != "split")
_NEEDS_FILING = Case.hold.in_(("mixed", "conflict"))


class Filters(BaseModel):
    model_config = ConfigDict(frozen=True)

    state: ReviewState | None = None
    status: JobState | None = Field(None, description="Of the analysis")
    needs_filing: bool = Field(False, description="Only cases of several patients, or of a disputed one")
    mine: bool = Field(False, description="Only cases that the caller sent")
    since: date | None = Field(None, description="The first exam date")
    until: date | None = Field(None, description="The last exam date")


class Paging(BaseModel):
    cursor: str | None = Field(None, description="The `next_cursor` of the page before")
    limit: int = Field(50, ge=1, le=200)


class Selection(Filters, Paging, extra="forbid"):  # A misspelt filter must not list everything.
    pass


class Counts(BaseModel):
    """Of the work that waits, without simulated cases unless this is a demo. Counting stops at 100."""

    new: int
    in_review: int
    needs_filing: int


def list_cases(
    site: Site,
    caller: Caller,
    filters: Filters | None = None,
    *,
    search: str | None = None,
    cursor: str | None = None,
    limit: int = 50,
) -> CasePage:
    conditions = _conditions(caller, filters or Filters())
    with site.database.read() as session:
        if search is None:
            keys = select(Case.created_at, Case.id).where(*conditions)
            found = [row[1] for row in session.execute(newest(keys, cursor, limit + 1))]
        else:
            caller.require("physician")
            found = _search(session, words_to_find(search), conditions, cursor, limit + 1)
        cases = summaries(session, caller, found[:limit])
    more = len(found) > limit
    return CasePage(cases=cases, next_cursor=cursor_at(cases[-1].created_at, cases[-1].id) if more else None)


def newest(keys: Select, cursor: str | None, count: int) -> Select:
    created_at, case_id = keys.selected_columns
    if cursor:
        before, last_id = read_cursor(cursor)
        keys = keys.where(tuple_(created_at, case_id) < tuple_(literal(before, UtcTime), last_id))
    return keys.order_by(created_at.desc(), case_id.desc()).limit(count)


def _search(
    session: Session, words: list[str], conditions: list[ColumnElement[bool]], cursor: str | None, count: int
) -> list[str]:
    """Starts from the rarest word's cases. With no rare word, the newest cases may fill a page and spare a sort."""
    rare = rare_words(session, words)
    first, *others = [*rare, *(word for word in words if word not in rare)]
    starts = [(cases_with(first), others)]
    if not rare:
        starts.insert(0, (select(*newest(select(Case.created_at, Case.id), cursor, RECENT_CASES).subquery().c), words))
    for keys, unchecked in starts:
        case_id = keys.selected_columns[1]
        checks = [(is_among if word in rare else has_word)(case_id, word) for word in unchecked]
        checks += [exists().where(Case.id == case_id, *conditions)] if conditions else []
        found = [row[1] for row in session.execute(newest(keys.where(*checks), cursor, count))]
        if len(found) == count:
            break
    return found


def _conditions(caller: Caller, filters: Filters) -> list[ColumnElement[bool]]:
    conditions = []
    if filters.mine or not caller.may("physician"):
        conditions.append(Case.owner_id == caller.id)
    if filters.state:
        conditions += [Case.state == filters.state, _NOT_SPLIT]
    if filters.status:
        conditions.append(has_status(filters.status))
    if filters.needs_filing:
        caller.require("physician")
        conditions.append(_NEEDS_FILING)
    if filters.since or filters.until:
        days, dated = (filters.since or date.min, filters.until or date.max), aliased(Case)
        conditions.append(Case.exam_date.between(*days))
        if filters.until:  # This changes no answer, but spares a walk through all the newer cases.
            last_sent = select(func.max(dated.created_at)).where(dated.exam_date.between(*days))
            conditions.append(Case.created_at <= last_sent.scalar_subquery())
    return conditions


def summaries(session: Session, caller: Caller, case_ids: Sequence[str]) -> list[CaseSummary]:
    """In the order given."""
    newest_jobs: dict[str, dict[int, Row]] = defaultdict(dict)
    for row in session.execute(
        select(Input.case_id, Input.id, Input.name, Input.after_signing, Job.state, StoredResult.outcome)
        .join_from(Input, Job, Job.input_id == Input.id)
        .outerjoin(StoredResult, StoredResult.job_id == Job.id)
        .where(Input.case_id.in_(case_ids))
        .order_by(Input.position, Job.id)
    ):
        newest_jobs[row.case_id][row.id] = row
    by_id, hidden = {}, hidden_among(session, caller, case_ids)
    for case, patient in session.execute(select(Case, Patient).outerjoin(Patient).where(Case.id.in_(case_ids))):
        jobs = list(newest_jobs[case.id].values())
        by_id[case.id] = CaseSummary(
            **header_of(case, patient, caller),
            status=case_status([job.state for job in jobs]),
            first_file=jobs[0].name,
            input_count=len(jobs),
            late_inputs=sum(job.after_signing for job in jobs),
            opinions_hidden=case.id in hidden,
            outcomes=Counter(shown_outcome(job.outcome, case.id in hidden) for job in jobs if job.outcome),
        )
    return [by_id[each] for each in case_ids]


def _count(*conditions: ColumnElement[bool]) -> ColumnElement[int]:
    counted = or_(~Case.simulated, bindparam("demo", type_=Boolean))
    some = select(Case.id).where(*conditions, counted, _NOT_SPLIT).order_by(Case.created_at.desc())
    return select(func.count()).select_from(some.limit(MOST_COUNTED).subquery()).scalar_subquery()


_COUNTS = select(_count(Case.state == "new"), _count(Case.state == "in_review"), _count(_NEEDS_FILING))


def count_waiting(site: Site) -> Counts:
    with site.database.read() as session:
        new, in_review, needs_filing = session.execute(_COUNTS, {"demo": site.is_demo}).one()
    return Counts(new=new, in_review=in_review, needs_filing=needs_filing)
