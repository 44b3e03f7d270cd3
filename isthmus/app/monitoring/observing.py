"""Notes a result for monitoring, in the transaction that stores it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import Connection, Executable, bindparam, select
from sqlalchemy.dialects import postgresql, sqlite

from isthmus.app.database import now
from isthmus.app.jobs.tables import Job
from isthmus.app.monitoring.tables import ObservedAnswer, ObservedInput
from isthmus.models.evidence.zones import ZONES
from isthmus.models.inputs.scanners import scanner_of
from isthmus.models.inputs.source import Source
from isthmus.models.results import NODULE_TASK, Result, UltrasoundResult

SCORE_STEPS = 1000
MAX_REASON_LENGTH = 200


@cache
def _statements(dialect: str) -> tuple[Executable, Executable]:
    insert: Any = sqlite.insert if dialect == "sqlite" else postgresql.insert
    own_input = select(Job.input_id).where(Job.id == bindparam("job_id")).scalar_subquery()
    answer = insert(ObservedAnswer).values(input_id=own_input)
    # An MRI exam is judged only once it is marked, and lab values once there are enough. A scan needs no help.
    was_waiting = ObservedAnswer.score.is_(None) & (ObservedAnswer.task != NODULE_TASK)
    newer = {name: answer.excluded[name] for name in ("model", "refusal", "score", "zone")}
    return (
        insert(ObservedInput).values(input_id=own_input).on_conflict_do_nothing(),
        answer.on_conflict_do_update(index_elements=["input_id", "task"], set_=newer, where=was_waiting),
    )


def _answer(
    task: str, model: str, *, reason: str | None = None, score: float | None = None, zone: str | None = None
) -> dict[str, Any]:
    return {
        "task": task,
        "model": model,
        "refusal": reason
        and reason.partition(". ")[0].rstrip(".")[:MAX_REASON_LENGTH],  # The cause, without the remedy.
        "score": None if score is None else round(score * SCORE_STEPS),
        "zone": ZONES.index(zone) if zone else None,
    }


def _answers(result: Result) -> Iterator[dict[str, Any]]:
    if isinstance(result, UltrasoundResult) and result.model and result.p_cohort is None:
        yield _answer(NODULE_TASK, result.model, reason=result.reason if result.status == "refused" else None)
    for opinion in result.all_opinions():
        score = opinion.cohort_probabilities.get(opinion.positive_class or "")
        yield _answer(opinion.task, opinion.model, score=score, zone=opinion.zone)
    for unanswered in result.unanswered:
        if unanswered.model:
            yield _answer(unanswered.task, unanswered.model, reason=unanswered.reason)


@dataclass(frozen=True)
class Observation:
    of_input: dict[str, Any]
    answers: list[dict[str, Any]]

    @classmethod
    def of(cls, job_id: int, case_id: str, source: Source, result: Result) -> Observation:
        """Reads a file's header, so make it before the transaction."""
        shared = {"job_id": job_id, "case_id": case_id, "day": now().date()}
        answers = list(_answers(result))
        scanner = scanner_of(source.files) if answers else None
        return cls(
            shared | {"kind": result.kind, "unreadable": result.status == "unreadable"},
            [shared | each | {"scanner": scanner} for each in answers],
        )

    def record(self, connection: Connection) -> None:
        add_input, add_answer = _statements(connection.dialect.name)
        connection.execute(add_input, self.of_input)
        for answer in self.answers:
            connection.execute(add_answer, answer)
