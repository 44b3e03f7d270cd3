"""The days and the cases that monitoring counts."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from sqlalchemy import ColumnElement, select

from isthmus.app.cases.tables import Case
from isthmus.app.database import now
from isthmus.app.monitoring.tables import Observed

DEFAULT_DAYS, MAX_DAYS = 30, 366
# Under "own read first", a figure on fewer cases than this would give their opinions away.
FEWEST_SHOWN = 20

# A case that was split lives on in its parts.
REAL_CASE = ~Case.simulated & Case.hold.is_distinct_from("split")


@dataclass(frozen=True)
class Period:
    """Whole days in UTC, up to and including today."""

    days: int
    first_day: date
    fewest_shown: int

    @classmethod
    def of(cls, days: int, *, own_read_first: bool) -> Period:
        return cls(days, now().date() - timedelta(days - 1), FEWEST_SHOWN if own_read_first else 0)

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first_day, time(), UTC)


def observed_since(table: type[Observed], first_day: date) -> ColumnElement[bool]:
    """Simulated cases are never observed."""
    return (table.day >= first_day) & table.case_id.not_in(select(Case.id).where(Case.hold == "split"))
