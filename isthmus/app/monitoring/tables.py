"""What monitoring needs of each result, noted when it is stored. Reading the results themselves would take minutes."""

from datetime import date

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.database import Base


class Observed(Base):
    __abstract__ = True

    input_id: Mapped[int] = mapped_column(ForeignKey("inputs.id", ondelete="CASCADE"), primary_key=True, sort_order=-1)
    case_id: Mapped[str] = mapped_column(String(32))
    day: Mapped[date] = mapped_column(index=True)  # In UTC.


class ObservedInput(Observed):
    __tablename__ = "observed_inputs"

    kind: Mapped[str | None] = mapped_column(String(32))
    unreadable: Mapped[bool]


class ObservedAnswer(Observed):
    """A model's first answer on an input. Later ones may owe something to a physician who knows the outcome."""

    __tablename__ = "observed_answers"

    task: Mapped[str] = mapped_column(String(64), primary_key=True)
    model: Mapped[str] = mapped_column(String(64))
    scanner: Mapped[str | None] = mapped_column(String(128))
    refusal: Mapped[str | None]
    # Both are null where it refused, or found no nodule. They count thousandths at the cohort's prevalence, and
    # places in `ZONES`, so that a case's highest is one `max` on either database.
    score: Mapped[int | None]
    zone: Mapped[int | None]
