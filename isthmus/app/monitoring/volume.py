"""What arrived, and what of it got no opinion."""

from collections import Counter, defaultdict
from datetime import date, timedelta

from pydantic import BaseModel, Field
from sqlalchemy import Date, func, select
from sqlalchemy.orm import Session

from isthmus.app.cases.tables import Case
from isthmus.app.jobs.tables import Job
from isthmus.app.monitoring.period import REAL_CASE, Period, observed_since
from isthmus.app.monitoring.tables import ObservedAnswer, ObservedInput
from isthmus.models.evidence.metrics import proportion
from isthmus.models.evidence.summary import Estimate

MOST_REASONS = 5


class Volume(BaseModel):
    cases: int
    cases_by_day: dict[date, int] = Field(description="Every day of the period, in UTC")
    inputs: dict[str, int] = Field(description="Those that could be read, by kind")
    unreadable: int
    failed_jobs: int = Field(description="Analyses that were given up after crashing or running out of time")


class Refusals(BaseModel):
    task: str
    scanner: str | None = Field(description="Null for inputs that name none")
    asked: int = Field(description="Inputs that were put to a model")
    refused: int
    share: Estimate
    reasons: dict[str, int] = Field(description="The most frequent")


def volume(session: Session, period: Period) -> Volume:
    day = func.date(Case.created_at, type_=Date)
    arrived = dict(
        session.execute(select(day, func.count()).where(Case.created_at >= period.start, REAL_CASE).group_by(day)).all()
    )
    by_kind = select(ObservedInput.kind, ObservedInput.unreadable, func.count())
    by_kind = by_kind.where(observed_since(ObservedInput, period.first_day))
    inputs = session.execute(by_kind.group_by(ObservedInput.kind, ObservedInput.unreadable)).all()
    failed = select(func.count()).select_from(Job).join(Case).where(REAL_CASE, Job.input_id.is_not(None))
    days = [period.first_day + timedelta(number) for number in range(period.days)]
    return Volume(
        cases=sum(arrived.values()),
        cases_by_day={each: arrived.get(each, 0) for each in days},
        inputs={kind: count for kind, unreadable, count in inputs if not unreadable},
        unreadable=sum(count for _, unreadable, count in inputs if unreadable),
        failed_jobs=session.scalar(failed.where(Job.state == "failed", Job.finished_at >= period.start)),
    )


def refusals(session: Session, period: Period) -> list[Refusals]:
    """The busiest scanners first."""
    columns = ObservedAnswer.task, ObservedAnswer.scanner, ObservedAnswer.refusal
    counted = select(*columns, func.count()).where(observed_since(ObservedAnswer, period.first_day)).group_by(*columns)
    groups: dict[tuple[str, str | None], Counter[str | None]] = defaultdict(Counter)
    for task, scanner, refusal, count in session.execute(counted):
        groups[task, scanner][refusal] = count
    found = []
    for (task, scanner), counts in groups.items():
        asked = counts.total()
        del counts[None]
        found.append(
            Refusals(
                task=task,
                scanner=scanner,
                asked=asked,
                refused=counts.total(),
                share=proportion(counts.total(), asked),
                reasons=dict(counts.most_common(MOST_REASONS)),
            )
        )
    return sorted(found, key=lambda each: (-each.asked, each.task, each.scanner or ""))
