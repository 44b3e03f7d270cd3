"""Add jobs within a transaction."""

from collections.abc import Mapping, Sequence

from pydantic import JsonValue, ValidationError
from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from isthmus.app.cases.tables import Case, Input
from isthmus.app.jobs.tables import Job, Lane
from isthmus.app.problems import Problem
from isthmus.models.analysis import MODALITIES
from isthmus.models.request import Options
from isthmus.models.tasks.catalogue import TASKS


def queue_first(session: Session, case: Case, inputs: Sequence[Input]) -> list[Lane]:
    """One job for each input of a new case. Announce the lanes once the jobs are committed."""
    lanes, options = [_lane(each.kind) for each in inputs], _options({}, case.simulated)
    jobs = [
        {"case_id": case.id, "input_id": each.id, "lane": lane, "options": options}
        for each, lane in zip(inputs, lanes, strict=True)
    ]
    session.connection().execute(insert(Job), jobs)
    return lanes


def queue_again(session: Session, case: Case, stored: Input, options: Mapping[str, JsonValue]) -> Lane:
    """The options of the input's last run carry over. Announce the lane once the job is committed."""
    chosen, lane = merged_options(session, stored, options), _lane(stored.kind)
    session.add(Job(case_id=case.id, input_id=stored.id, lane=lane, options=_options(chosen, case.simulated)))
    return lane


def last_options(session: Session, stored: Input) -> dict[str, JsonValue]:
    last = session.scalars(select(Job.options).where(Job.input_id == stored.id).order_by(Job.id.desc())).first()
    return {key: value for key, value in (last or {}).items() if key != "sample"}


def merged_options(session: Session, stored: Input, options: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    merged = last_options(session, stored) | dict(options)
    return _checked({key: value for key, value in merged.items() if value is not None}, stored.kind)


def _checked(options: Mapping[str, JsonValue], kind: str | None) -> dict[str, JsonValue]:
    """No modality takes `sample`, so only a simulated case can skip the check that a picture shows a thyroid."""
    try:
        parsed = (MODALITIES[kind].options_type if kind else Options).model_validate(options)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise Problem(422, f"This input cannot take the option `{where}`: {first['msg']}.") from None
    on_request = [task.name for task in TASKS.values() if task.on_request and task.kind == kind]
    if not set(parsed.tasks) <= set(on_request):
        raise Problem(422, f"The tasks that can be requested for this input are: {', '.join(on_request) or 'none'}.")
    return parsed.model_dump(mode="json", exclude_unset=True)


def _lane(kind: str | None) -> Lane:
    return "slow" if kind and MODALITIES[kind].slow else "quick"


def _options(chosen: Mapping[str, JsonValue], simulated: bool) -> dict[str, JsonValue]:
    return {**chosen, "sample": True} if simulated else dict(chosen)
