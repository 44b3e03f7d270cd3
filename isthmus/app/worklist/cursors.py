"""A place in a list that is ordered by a time and then by case. It holds nothing of a patient."""

from contextlib import suppress
from datetime import UTC, date, datetime

from isthmus.app.cases.reading import CASE_ID
from isthmus.app.problems import Problem

_TIME = "%Y%m%d%H%M%S%f"


def cursor_at(time: date, case_id: str) -> str:
    return f"{time:{_TIME}}-{case_id}"


def read_cursor(cursor: str) -> tuple[datetime, str]:
    time, _, case_id = cursor.partition("-")
    with suppress(ValueError):
        if CASE_ID.fullmatch(case_id):
            return datetime.strptime(time, _TIME).replace(tzinfo=UTC), case_id
    raise Problem(422, "The cursor is not one that a list gave as `next_cursor`.")
