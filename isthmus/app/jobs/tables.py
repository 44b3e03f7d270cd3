from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index, String
from sqlalchemy.orm import Mapped, mapped_column

from isthmus.app.database import Base, now

Lane = Literal["quick", "slow", "chores", "training"]
LANES: tuple[Lane, ...] = ("quick", "slow")  # For cases.
CHORE_LANES: tuple[Lane, ...] = ("chores", "training")
JobState = Literal["queued", "running", "done", "failed"]
UNFINISHED: tuple[JobState, ...] = ("queued", "running")


class Leased(Base):
    """Work that a worker claims and holds a lease on. Each table adds a `state` that has queued and running."""

    __abstract__ = True

    id: Mapped[int] = mapped_column(primary_key=True)
    lane: Mapped[Lane] = mapped_column(String(16))
    progress: Mapped[float] = mapped_column(default=0.0)
    attempts: Mapped[int] = mapped_column(default=0)
    strikes: Mapped[int] = mapped_column(default=0)
    # The service stopped during this attempt, so its loss is not the job's fault.
    excused: Mapped[bool] = mapped_column(default=False)
    worker: Mapped[str | None]
    lease_until: Mapped[datetime | None]
    error: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class Job(Leased):
    """One analysis of one input. Or, with no input of its own, the drawing of further pictures for a result."""

    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "lane", "id"), Index(None, "finished_at"), {"sqlite_autoincrement": True})

    case_id: Mapped[str] = mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), index=True)
    input_id: Mapped[int | None] = mapped_column(ForeignKey("inputs.id", ondelete="CASCADE"), index=True)
    pictures_for: Mapped[int | None] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    options: Mapped[dict[str, Any]]
    state: Mapped[JobState] = mapped_column(String(16), default="queued")


class Worker(Base):
    """A process that is ready to take its lane's work."""

    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    lane: Mapped[Lane] = mapped_column(String(16))
    lease_until: Mapped[datetime]
